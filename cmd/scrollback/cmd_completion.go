package main

import (
	"cmp"
	"embed"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
	"github.com/kballard/go-shellquote"

	"scrollback/archive"
	"scrollback/archive/clients"
	"scrollback/archive/transcript"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/cmd/scrollback/internal/when"
)

type completionCmd struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"One of bash, zsh and fish."`
}

func (completionCmd) Help() string {
	return `Add one line to the shell's start-up file:

    ~/.bashrc                   eval "$(scrollback completion bash)"
    ~/.zshrc, after compinit    eval "$(scrollback completion zsh)"
    ~/.config/fish/config.fish  scrollback completion fish | source`
}

//go:embed completions
var completionScripts embed.FS

func (c *completionCmd) Run(a *app) error {
	script, err := completionScripts.ReadFile("completions/scrollback." + c.Shell)
	a.out.Printf("%s", script)
	return err
}

// completeVerb is the hidden verb that the shells' scripts call. Its arguments
// are the words after the program's name, up to and including the one under the
// cursor. It prints a value, a tab and a description on each line, or else the
// one line wantPaths, which asks the shell to complete a path.
const (
	completeVerb = "__complete"
	wantPaths    = ":paths"
)

// A candidate is a word that could come next.
type candidate struct{ value, description string }

// complete prints the candidates for the last of the typed words.
func (a *app) complete(typed []string) {
	if len(typed) == 0 {
		return
	}
	words := make([]string, len(typed))
	for i, word := range typed {
		if unquoted, err := shellquote.Split(word); err == nil && len(unquoted) == 1 {
			word = unquoted[0]
		}
		words[i] = word
	}
	before := slices.Clone(words[:len(words)-1])
	current := words[len(words)-1]
	var flagPrefix string
	if name, value, joined := strings.Cut(current, "="); joined && strings.HasPrefix(name, "--") {
		// Complete --flag=value as if it were two words.
		before = append(before, name)
		current = value
		flagPrefix = name + "="
	}
	at := findPosition(new(commandLine).parser(nil).Model.Node, before)
	var candidates []candidate
	value := at.value()
	switch {
	case at.flag == nil && !at.flagsEnded && strings.HasPrefix(current, "-"):
		for _, flag := range at.flags() {
			candidates = append(candidates, candidate{"--" + flag.Name, flag.Help})
		}
	case value == nil:
		for _, verb := range at.node.Children {
			candidates = append(candidates, candidate{verb.Name, verb.Help})
		}
	case takesPath(value):
		a.out.Printf("%s\n", wantPaths)
	case value.Name == "id" || value.Name == "session":
		_ = a.configure(skim(words).globals) // without a directory there are no sessions to offer
		candidates = sessionCandidates(a.dir, current)
	default:
		candidates = fixedCandidates(value)
	}
	for _, c := range candidates {
		if strings.HasPrefix(c.value, current) {
			a.out.Printf("%s%s\t%s\n", flagPrefix, c.value, term.Line(c.description))
		}
	}
}

// A position is the state of the command line's grammar after some words.
type position struct {
	node       *kong.Node // the verb, or the root if there is none yet
	flag       *kong.Flag // one that is waiting for its value
	arguments  int        // how many the verb has been given
	flagsEnded bool       // by --
}

// findPosition follows words through the grammar that starts at root.
func findPosition(root *kong.Node, words []string) position {
	at := position{node: root}
	for _, word := range words {
		verb := slices.IndexFunc(at.node.Children, func(n *kong.Node) bool { return n.Name == word })
		switch {
		case at.flag != nil:
			at.flag = nil
		case word == "--":
			at.flagsEnded = true
		case !at.flagsEnded && strings.HasPrefix(word, "-"):
			for _, flag := range at.flags() {
				named := word == "--"+flag.Name || word == "-"+string(flag.Short)
				if named && !flag.IsBool() && !flag.IsCounter() {
					at.flag = flag
				}
			}
		case verb >= 0:
			at.node = at.node.Children[verb]
		default:
			at.arguments++
		}
	}
	return at
}

// flags lists the flags that may be given here.
func (p position) flags() []*kong.Flag { return slices.Concat(p.node.AllFlags(true)...) }

// value returns the flag or argument that the next word fills, or nil.
func (p position) value() *kong.Value {
	n := len(p.node.Positional)
	switch {
	case p.flag != nil:
		return p.flag.Value
	case p.arguments < n:
		return p.node.Positional[p.arguments]
	case n > 0 && p.node.Positional[n-1].IsCumulative():
		return p.node.Positional[n-1]
	}
	return nil
}

// takesPath reports whether the help shows a flag or argument as some kind of path.
func takesPath(value *kong.Value) bool {
	kind := strings.ToUpper(cmp.Or(value.Tag.PlaceHolder, value.Name))
	return slices.Contains([]string{"DIR", "CONFIG_DIR", "PATH", "FILE", "GLOB", "URL"}, kind)
}

// fixedCandidates lists the values of a flag or argument that takes one of a few words.
func fixedCandidates(value *kong.Value) []candidate {
	var candidates []candidate
	switch {
	case value.Name == "client" || value.Tag.PlaceHolder == "CLIENT":
		for _, client := range clients.All() {
			candidates = append(candidates, candidate{client.Name(), client.Title()})
		}
	case value.Name == "in":
		for _, kind := range transcript.Kinds() {
			candidates = append(candidates, candidate{value: string(kind)})
		}
	case value.Enum != "":
		for _, word := range value.EnumSlice() {
			candidates = append(candidates, candidate{value: word})
		}
	}
	return candidates
}

// sessionCandidates lists the ids of the sessions in the archive in dir. They are
// the short ids that listings print, unless more than that has been typed. It
// adds the subagents, whose ids start with "agent-", once "ag" has been typed.
func sessionCandidates(dir, typed string) []candidate {
	var candidates []candidate
	offer := func(id, description string) {
		if quote(id) == id { // an id comes from a file's name, so it could hold shell syntax
			candidates = append(candidates, candidate{id, description})
		}
	}
	for _, s := range archive.Peek(dir) {
		if !s.Listed() {
			continue
		}
		about := when.Minute(s.Ended) + " " + term.Cut(title(s), 50)
		if len(typed) > len(s.ShortID) {
			offer(s.ID, about)
		} else {
			offer(s.ShortID, about)
		}
		for _, agent := range s.Agents {
			if strings.HasPrefix(typed, "ag") {
				offer("agent-"+agent.Agent, "of "+s.ShortID)
			}
		}
	}
	return candidates
}
