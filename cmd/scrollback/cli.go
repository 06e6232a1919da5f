package main

import (
	"slices"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"

	"scrollback/cmd/scrollback/internal/brief"
)

const description = "Keeps every transcript of Claude Code, Codex CLI and other coding agents, finds anything in them, " +
	"and puts a session back so that it resumes.\n\n" +
	`Start with "scrollback install". On a terminal, "scrollback" alone opens a picker.`

// A verb is one command of the program.
type verb struct {
	name    string
	heading string // under which the help lists it
	// command points to a struct in cmd_NAME.go. The parser fills in its flags and arguments, and calls its Run method.
	command any
	help    string
}

// verbs lists every verb, in the order of the help.
func verbs() []verb {
	const (
		find    = "Find a session:"
		read    = "Read it:"
		getBack = "Get it back:"
		keep    = "Keep everything:"
		share   = "Back up, and share between machines:"
		remove  = "Remove:"
		tools   = "Use it from other programs:"
	)
	return []verb{
		{"log", find, &logCmd{}, "List a project's sessions, newest first."},
		{"search", find, &searchCmd{}, "Rank sessions by a few half-remembered words."},
		{"pick", find, &pickCmd{}, "Choose a session from a list that is ranked as you type, and resume it."},
		{"grep", find, &grepCmd{}, "Search the text of every session, subagent and version."},
		{"blame", find, &blameCmd{}, "List the sessions that read, wrote or edited a file."},
		{"versions", find, &versionsCmd{}, "List the archived versions of a session."},

		{"show", read, &showCmd{}, "Print a session or subagent."},
		{"brief", read, &briefCmd{}, "Sum up a session, to paste into a new one of any client."},
		{"export", read, &exportCmd{}, "Write sessions as web pages, Markdown or their exact files."},

		{"resume", getBack, &resumeCmd{}, "Restore a session if need be, and continue it in its client."},
		{"handoff", getBack, &handoffCmd{}, "Go on with a session in another client, from its brief."},
		{"restore", getBack, &restoreCmd{}, "Put sessions back where the client looks for them."},
		{"cat", getBack, &catCmd{}, "Print a file as a session last saw it, or as it was before then."},

		{"install", keep, &installCmd{}, "Take a snapshot now, after every turn and every hour."},
		{"status", keep, &statusCmd{}, "Say whether everything is safe, and what needs a look."},
		{"snapshot", keep, &snapshotCmd{}, "Archive what is new in the clients' directories."},
		{"uninstall", keep, &uninstallCmd{}, "Remove the hooks and the hourly run, and keep the archive."},
		{"verify", keep, &verifyCmd{}, "Read and hash the whole archive."},

		{"remote", share, &remoteCmd{}, "Add, show or remove the git repository that holds the backup."},
		{"push", share, &pushCmd{}, "Take a snapshot, and send what the remote lacks."},
		{"pull", share, &pullCmd{}, "Bring in other machines' snapshots."},
		{"clone", share, &cloneCmd{}, "Rebuild the archive from a remote."},

		{"secrets", remove, &secretsCmd{}, "List the tokens, keys and passwords that the archive holds."},
		{"redact", remove, &redactCmd{}, "Overwrite a secret wherever it occurs, and keep the sessions."},
		{"forget", remove, &forgetCmd{}, "Remove sessions or files for good, and keep them out."},
		{"prune", remove, &pruneCmd{}, "Remove old sessions that the client no longer has."},
		{"exclude", remove, &excludeCmd{}, "Keep project directories out of future snapshots."},

		{"mcp", tools, &mcpCmd{}, "Let an agent search and read the archive, as an MCP server."},
		{"completion", tools, &completionCmd{}, "Print a script that completes verbs, flags and session ids."},
	}
}

// globals are the flags that every verb takes.
type globals struct {
	Archive   string           `placeholder:"DIR" help:"The archive. The default is $SCROLLBACK_DIR, else ~/.local/share/scrollback."`
	ClaudeDir string           `placeholder:"DIR" help:"Claude Code's directory. The default is $CLAUDE_CONFIG_DIR, else ~/.claude."`
	Version   kong.VersionFlag `help:"Print the version."`
}

// A commandLine receives the flags that belong to no one verb.
type commandLine struct {
	Globals globals `embed:"" group:"Flags of every verb:"`
}

// parser returns a parser for args that fills in c. If args start with a verb,
// the parser knows only that one: preparing all would add milliseconds to every run.
func (c *commandLine) parser(args []string) *kong.Kong {
	known := verbs()
	if i := slices.IndexFunc(known, func(v verb) bool { return len(args) > 0 && v.name == args[0] }); i >= 0 {
		known = known[i : i+1]
	}
	help := kong.HelpOptions{Compact: true, FlagsLast: true, NoExpandSubcommands: true, WrapUpperBound: 100}
	options := []kong.Option{
		kong.Name("scrollback"),
		kong.Description(description),
		kong.Vars{"version": version(), "brief_chars": strconv.Itoa(brief.Usual)},
		kong.ConfigureHelp(help),
	}
	for _, v := range known {
		heading := v.heading
		if len(known) == 1 {
			heading = "" // the verb's own help would show it above any subcommands
		}
		options = append(options, kong.DynamicCommand(v.name, v.help, heading, v.command))
	}
	return kong.Must(c, options...)
}

// verbOf returns the verb that was parsed, such as "log" or "remote add", or "" if there is none.
func verbOf(parsed *kong.Context) string {
	if parsed == nil {
		return ""
	}
	var words []string
	for _, step := range parsed.Path {
		if step.Command != nil {
			words = append(words, step.Command.Name)
		}
	}
	return strings.Join(words, " ")
}
