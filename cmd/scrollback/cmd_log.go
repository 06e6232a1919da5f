package main

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"time"

	"scrollback/archive"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/cmd/scrollback/internal/when"
)

type logCmd struct {
	Dir       string `arg:"" optional:"" help:"The project's directory, which includes those below it. The default is the current one."`
	All       bool   `short:"a" help:"List the sessions of every project."`
	Gone      bool   `help:"Only sessions that the client no longer has."`
	MaxCount  uint   `short:"n" placeholder:"N" help:"List at most N."`
	Snapshots bool   `help:"List the archive's commits instead."`
	filterFlags
	jsonFlag
}

func (logCmd) Help() string {
	return `The last column is empty while the client has the session. ` +
		`"gone" means that only the archive has it, and "history" that only its prompts survive.`
}

type sessionJSON struct {
	ID          string     `json:"id"`
	Client      string     `json:"client"`
	Host        string     `json:"host"`
	Project     string     `json:"project"`
	Title       string     `json:"title"`
	Branch      string     `json:"branch"`
	Started     *time.Time `json:"started"`
	Ended       *time.Time `json:"ended"`
	Bytes       int64      `json:"bytes"`
	Subagents   int        `json:"subagents"`
	OnDisk      bool       `json:"on_disk"`
	HistoryOnly bool       `json:"history_only"`
}

func (c *logCmd) Run(a *app) error {
	filter, err := c.filter()
	if err != nil {
		return err
	}
	if c.Snapshots && (c.Gone || c.Client != "") {
		return errors.New("--snapshots lists whole commits, so --gone and --client do not apply")
	}
	if c.All && c.Dir != "" {
		return errors.New("give a directory or --all, not both")
	}
	if !c.All {
		if filter.Projects, err = a.spellings(cmp.Or(c.Dir, ".")); err != nil {
			return err
		}
	}
	opened, err := a.open()
	if err != nil {
		return err
	}
	a.out.Page()
	if c.Snapshots {
		return c.listCommits(a, opened, filter)
	}
	var sessions []*archive.Session
	onDisk := map[*archive.Session]bool{}
	for _, s := range opened.Sessions() {
		if !s.Listed() || !filter.Match(s) || c.MaxCount > 0 && uint(len(sessions)) == c.MaxCount {
			continue
		}
		onDisk[s] = opened.OnDisk(s, a.sources)
		if !c.Gone || !onDisk[s] {
			sessions = append(sessions, s)
		}
	}
	switch {
	case len(sessions) == 0:
		c.explainNone(a, opened, filter)
	case c.JSON:
		for _, s := range sessions {
			a.out.JSON(sessionJSON{
				ID: s.ID, Client: s.Client, Host: s.Host, Project: s.Project, Title: s.Title, Branch: s.Branch,
				Started: jsonTime(s.Started), Ended: jsonTime(s.Ended), Bytes: s.Bytes, Subagents: len(s.Agents),
				OnDisk: onDisk[s], HistoryOnly: historyOnly(s),
			})
		}
	default:
		a.printSessions(sessions, onDisk, c.All)
	}
	return nil
}

// historyOnly reports whether all that is left of s is its lines of the prompt history.
func historyOnly(s *archive.Session) bool {
	return s.Transcript == nil && s.Prompts != nil && len(s.Agents) == 0
}

// explainNone says why there is nothing to list.
func (c *logCmd) explainNone(a *app, opened *archive.Archive, filter archive.Filter) {
	inProject := archive.Filter{Projects: filter.Projects}
	listed := slices.DeleteFunc(slices.Clone(opened.Sessions()), func(s *archive.Session) bool { return !s.Listed() })
	switch {
	case len(listed) == 0:
		a.notef("the archive holds no sessions yet, here or with --all")
	case !slices.ContainsFunc(listed, inProject.Match):
		a.notef("no sessions in %s; `scrollback log --all` lists the %s of all projects",
			a.tilde(filter.Projects[0]), count(len(listed), "session"))
	default:
		a.notef("no sessions match")
	}
}

// printSessions prints the table of sessions. The client and the host get a column
// only if they differ between rows, and so does the project unless withProject is set.
func (a *app) printSessions(sessions []*archive.Session, onDisk map[*archive.Session]bool, withProject bool) {
	client := ifVarying(sessions, func(s *archive.Session) string { return s.Client })
	host := ifVarying(sessions, func(s *archive.Session) string { return s.Host })
	project := func(s *archive.Session) string { return cmp.Or(a.tilde(s.Project), s.Folder) }
	if !withProject {
		project = ifVarying(sessions, project)
	}
	var rows [][]string
	for _, s := range sessions {
		rows = append(rows, []string{
			s.ShortID, when.Minute(s.Ended), client(s), host(s), project(s), term.Cut(title(s), 80),
			s.Branch, size(s.Bytes), a.agentsCell(len(s.Agents)), sessionState(s, onDisk[s]),
		})
	}
	a.out.Table([]term.Column{
		{Heading: "ID", Style: term.Yellow},
		{Heading: "LAST ACTIVE"},
		{Heading: "CLIENT"},
		{Heading: "HOST", Least: 6},
		{Heading: "PROJECT", Style: term.Blue, Least: 12, KeepEnd: true},
		{Heading: "TITLE", Least: 20},
		{Heading: "BRANCH", Style: term.Green, Least: 6, Optional: true},
		{Heading: "SIZE", Right: true, Optional: true},
		{Heading: "AGENTS", Right: true, Optional: true},
		{Style: term.Red},
	}, rows)
}

// agentsCell words a number of subagents. Only a terminal has a heading that says what the number counts.
func (a *app) agentsCell(agents int) string {
	switch {
	case agents == 0:
		return ""
	case a.out.Terminal:
		return strconv.Itoa(agents)
	}
	return count(agents, "agent")
}

// sessionState returns the word for a session that the client no longer has, or "".
func sessionState(s *archive.Session, onDisk bool) string {
	switch {
	case historyOnly(s):
		return "history"
	case !onDisk:
		return "gone"
	}
	return ""
}

// ifVarying returns field, or a function that returns "" if field is the same for all sessions.
func ifVarying(sessions []*archive.Session, field func(*archive.Session) string) func(*archive.Session) string {
	if slices.ContainsFunc(sessions, func(s *archive.Session) bool { return field(s) != field(sessions[0]) }) {
		return field
	}
	return func(*archive.Session) string { return "" }
}
