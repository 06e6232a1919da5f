package main

import (
	"cmp"
	"errors"
	"iter"
	"maps"
	"slices"
	"strconv"
	"time"

	"scrollback/archive"
	"scrollback/cmd/scrollback/internal/cutoff"
	"scrollback/cmd/scrollback/internal/query"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/cmd/scrollback/internal/when"
	"scrollback/cmd/scrollback/internal/wording"
)

type logCmd struct {
	Dir         string `arg:"" optional:"" name:"project" help:"A directory, which includes those below it, or a project's name. The default is the current directory, with its other git worktrees."`
	All         bool   `short:"a" help:"List the sessions of every project."`
	Gone        bool   `help:"Only sessions that the client no longer has."`
	Interrupted bool   `help:"Only sessions that were open at the latest crash, in all projects. With --since, at any since then."`
	Empty       bool   `help:"Also list the sessions in which nobody worked: empty ones, warm-ups and reviewers."`
	MaxCount    uint   `short:"n" placeholder:"N" help:"List at most N."`
	Snapshots   bool   `help:"List the archive's commits instead."`
	filterFlags
	jsonFlag
}

func (logCmd) Help() string {
	return `The last column is empty while the client has the session. ` +
		`"gone" means that only the archive has it, and "history" that only its prompts survive. ` +
		`"interrupted" means that it was open at the latest crash.`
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
	Empty       bool       `json:"empty"`
	Interrupted bool       `json:"interrupted"`
}

func (c *logCmd) Run(a *app) error {
	filter, err := c.filter()
	if err != nil {
		return err
	}
	if c.Snapshots && (c.Gone || c.Interrupted || c.Client != "") {
		return errors.New("--snapshots lists whole commits, so --gone, --interrupted and --client do not apply")
	}
	if c.All && c.Dir != "" {
		return errors.New("give a directory or --all, not both")
	}
	opened, err := a.open()
	if err != nil {
		return err
	}
	a.out.Page()
	if c.Snapshots {
		return c.listCommits(a, opened, filter)
	}
	if !holdsSessions(opened) {
		a.notef("the archive holds no sessions yet, here or with --all")
		return nil
	}
	c.All = c.All || c.Interrupted && c.Dir == "" // a crash is not of one project
	byName := c.Dir != "" && query.IsName(c.Dir) && !isDir(c.Dir)
	if !c.All {
		if filter.Projects, err = a.projects(opened, cmp.Or(c.Dir, ".")); err != nil {
			return c.explainNoProject(a, opened, err)
		}
	}
	list := c.list(a, opened, filter)
	switch {
	case c.JSON:
		for _, s := range list.sessions {
			a.out.JSON(a.newSessionJSON(s, list))
		}
	case len(list.sessions) > 0:
		a.printSessions(list, c.All || byName)
	}
	if list.folded > 0 {
		a.notef("%s not shown; --empty lists them too", wording.Folded(list.folded))
	} else if len(list.sessions) == 0 {
		a.notef("no sessions match")
	}
	return nil
}

// holdsSessions reports whether the archive has any session to list.
func holdsSessions(opened *archive.Archive) bool {
	for s := range opened.NewestSessions() {
		if s.Listed() {
			return true
		}
	}
	return false
}

// A sessionList is what log has to print.
type sessionList struct {
	sessions    []*archive.Session
	onDisk      map[*archive.Session]bool
	interrupted map[*archive.Session]bool
	folded      int // how many empty sessions were left out from among these
}

// list returns the sessions that the filter and the other flags select. Only a table folds any away.
func (c *logCmd) list(a *app, opened *archive.Archive, filter archive.Filter) sessionList {
	finder := cutoff.Read(opened, a.sources, nil)
	interrupted := finder.Interrupted()
	if c.Interrupted && c.Since != "" {
		interrupted = finder.LeftOpen()
	}
	list := sessionList{onDisk: map[*archive.Session]bool{}, interrupted: archivedAmong(interrupted)}
	for s := range c.candidates(opened, list.interrupted) {
		if c.MaxCount > 0 && uint(len(list.sessions)) == c.MaxCount {
			break
		}
		if !s.Listed() || !opened.Selects(filter, s) {
			continue
		}
		list.onDisk[s] = opened.OnDisk(s, a.sources)
		switch {
		case c.Gone && list.onDisk[s]:
		case s.Empty && !c.Empty && !c.JSON:
			list.folded++
		default:
			list.sessions = append(list.sessions, s)
		}
	}
	return list
}

// candidates yields the sessions that log must look at, newest first.
func (c *logCmd) candidates(opened *archive.Archive, interrupted map[*archive.Session]bool) iter.Seq[*archive.Session] {
	switch {
	case c.Interrupted:
		return slices.Values(slices.SortedFunc(maps.Keys(interrupted), func(a, b *archive.Session) int {
			return cmp.Or(b.Ended.Compare(a.Ended), cmp.Compare(a.ID, b.ID))
		}))
	case c.MaxCount > 0:
		return opened.NewestSessions()
	}
	return slices.Values(opened.Sessions()) // quicker than one by one, when all are needed
}

// archivedAmong returns the archived sessions among some whose clients died.
func archivedAmong(sessions []cutoff.Session) map[*archive.Session]bool {
	set := map[*archive.Session]bool{}
	for _, s := range sessions {
		set[s.Archived] = true
	}
	return set
}

func (a *app) newSessionJSON(s *archive.Session, list sessionList) sessionJSON {
	return sessionJSON{
		ID: s.ID, Client: s.Client, Host: s.Host, Project: a.projectOf(s), Title: s.Title, Branch: s.Branch,
		Started: jsonTime(s.Started), Ended: jsonTime(s.Ended), Bytes: s.Bytes, Subagents: s.AgentCount(),
		OnDisk: list.onDisk[s], HistoryOnly: historyOnly(s), Empty: s.Empty, Interrupted: list.interrupted[s],
	}
}

// historyOnly reports whether all that is left of s is its lines of the prompt history.
func historyOnly(s *archive.Session) bool {
	return s.Transcript == nil && s.Prompts != nil && len(s.Agents) == 0
}

// explainNoProject turns the error for a directory that has no sessions into a
// note, since its empty list is a true answer. An unknown name stays an error.
func (c *logCmd) explainNoProject(a *app, opened *archive.Archive, err error) error {
	unknown, ok := errors.AsType[*query.NoProjectError](err)
	if !ok || query.IsName(unknown.Typed) && !isDir(unknown.Typed) {
		return err
	}
	listed := 0
	for _, s := range opened.Sessions() {
		if s.Listed() && !s.Empty {
			listed++
		}
	}
	a.notef("no sessions in %s; `scrollback log --all` lists the %s of all projects",
		a.tilde(unknown.Path), count(listed, "session"))
	if c.Dir != "" && len(unknown.Nearest) > 0 {
		a.notef("%s", unknown.Suggestion())
	}
	return nil
}

// printSessions prints the table of sessions. The client and the host get a column
// only if they differ between rows, and so does the project unless withProject is set.
func (a *app) printSessions(list sessionList, withProject bool) {
	sessions := list.sessions
	client := ifVarying(sessions, func(s *archive.Session) string { return s.Client })
	host := ifVarying(sessions, func(s *archive.Session) string { return s.Host })
	project := func(s *archive.Session) string { return cmp.Or(a.tilde(a.projectOf(s)), s.Folder) }
	if !withProject {
		project = ifVarying(sessions, project)
	}
	var rows [][]string
	for _, s := range sessions {
		rows = append(rows, []string{
			s.ShortID, when.Minute(s.Ended), client(s), host(s), project(s), term.Cut(title(s), 80),
			s.Branch, size(s.Bytes), a.agentsCell(s.AgentCount()), sessionState(s, list.onDisk[s], list.interrupted[s]),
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

// sessionState returns the word for a session that needs care, or "".
func sessionState(s *archive.Session, onDisk, interrupted bool) string {
	switch {
	case historyOnly(s):
		return "history"
	case !onDisk:
		return "gone"
	case interrupted:
		return "interrupted"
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
