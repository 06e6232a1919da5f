package export

import (
	"bufio"
	"cmp"
	"io"
	"os"
	"slices"
	"strings"

	"scrollback/cmd/scrollback/internal/narrate"
	"scrollback/cmd/scrollback/internal/when"
	"scrollback/cmd/scrollback/internal/wording"
	"scrollback/internal/anypath"
	"scrollback/internal/conversation"
)

// A projectGroup is the part of the index for one project.
type projectGroup struct {
	project string
	name    string // the end of the project's path
	rows    []indexRow
	empty   []indexRow // the sessions in which nobody worked, which are folded away
}

// An indexRow stands for one document.
type indexRow struct{ file, id, time, client, title, agents string }

// SaveIndex writes the list of the documents in dir, and returns its name.
func (e *Export) SaveIndex(dir *os.Root) (name string, err error) {
	name = "index." + string(e.format)
	return name, replace(dir, name, func(to io.Writer) error {
		w := bufio.NewWriter(to)
		out := e.layout(w, nil)
		out.begin("Sessions", false)
		out.index(e.groupByProject())
		out.end()
		return w.Flush()
	})
}

// groupByProject sorts the documents into projects. Both come newest first.
func (e *Export) groupByProject() []projectGroup {
	documents := slices.Clone(e.order)
	slices.SortStableFunc(documents, func(a, b *conversation.Conversation) int {
		return b.Session.Ended.Compare(a.Session.Ended)
	})
	var groups []projectGroup
	positions := map[string]int{}
	for _, c := range documents {
		project := c.Text(cmp.Or(c.Session.Project, c.Session.Folder, "No known project"))
		key := project
		if anypath.IsWindows(project) {
			key = strings.ToLower(project)
		}
		if _, known := positions[key]; !known {
			positions[key] = len(groups)
			groups = append(groups, projectGroup{project: project, name: lastNames(project, 1)})
		}
		group := &groups[positions[key]]
		if c.Session.Empty && !c.IsAgent() {
			group.empty = append(group.empty, e.indexRow(c))
		} else {
			group.rows = append(group.rows, e.indexRow(c))
		}
	}
	uses := map[string]int{}
	for _, group := range groups {
		uses[group.name]++
	}
	for i, group := range groups {
		if uses[group.name] > 1 {
			groups[i].name = lastNames(group.project, 2)
		}
	}
	return groups
}

// lastNames returns the last n names of a path from any system.
func lastNames(path string, n int) string {
	slash := len(path)
	for range n {
		slash = strings.LastIndexAny(path[:max(0, slash)], `/\`)
	}
	return cmp.Or(path[slash+1:], path)
}

func (e *Export) indexRow(c *conversation.Conversation) indexRow {
	s := c.Session
	row := indexRow{file: e.names[c], id: c.Handle(), client: c.Client(), title: c.Text(wording.Title(s))}
	if !s.Ended.IsZero() {
		row.time = when.Minute(s.Ended)
	}
	if c.IsAgent() {
		header, _ := narrate.Introduce(c) // writing its document has reported any damage
		row.title = cmp.Or(header.Title, row.title)
	} else if s.AgentCount() > 0 {
		row.agents = wording.Count(s.AgentCount(), "subagent")
	}
	return row
}
