package opencode

import (
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"scrollback/internal/rows"
	"scrollback/internal/sqlite"
)

// changeMarkers stand for a message or a part. The client sets time_updated with every write to one.
const changeMarkers = "octet_length(data), time_updated, rowid"

// Tables implements rows.Client. Other tables hold tokens, and so does the link of a shared session.
func (Client) Tables() []rows.Table {
	return []rows.Table{{
		Name:     "session",
		Owner:    "id",
		Required: []string{"id", "parent_id", "directory", "title", "time_created", "time_updated"},
		Optional: []string{
			"project_id", "workspace_id", "slug", "path", "version", "agent", "model", "permission", "metadata", "revert",
			"summary_additions", "summary_deletions", "summary_files", "summary_diffs", "cost", "tokens_input",
			"tokens_output", "tokens_reasoning", "tokens_cache_read", "tokens_cache_write", "time_compacting", "time_archived",
		},
		JSON:    []string{"model", "permission", "metadata", "revert", "summary_diffs"},
		LeftOut: []string{"share_url"},
	}, {
		Name:     "message",
		Owner:    "session_id",
		Required: []string{"id", "time_created", "time_updated", "data"},
		JSON:     []string{"data"},
		Markers:  changeMarkers,
	}, {
		Name:     "part",
		Owner:    "session_id",
		Required: []string{"id", "message_id", "time_created", "time_updated", "data"},
		JSON:     []string{"data"},
		Markers:  changeMarkers,
	}, {
		Name:     "todo",
		Owner:    "session_id",
		Optional: []string{"position", "content", "status", "priority", "time_created", "time_updated"},
	}}
}

// Sessions implements rows.Client. A subagent's own subagents belong to the same session as it does.
func (Client) Sessions(db *rows.DB) ([]rows.Session, error) {
	var sessions []rows.Session
	parents := map[string]string{}
	err := db.Query("SELECT id, parent_id, time_updated FROM session", nil, func(row sqlite.Row) error {
		s := rows.Session{ID: row.Text(0), Updated: time.UnixMilli(row.Int(2))}
		parents[s.ID] = row.Text(1)
		sessions = append(sessions, s)
		return nil
	})
	for i := range sessions {
		s := &sessions[i]
		s.Root = rows.RootOf(s.ID, parents)
		s.Name = rows.Escape(s.ID) + rows.Extension
		if s.Root != s.ID {
			s.Name = rows.Escape(s.Root) + "/" + s.Name
		}
	}
	return sessions, err
}

// Unread implements rows.Client. The client has tables for a next format, in which the
// present releases note only a switch of the agent or the model.
func (Client) Unread(db *rows.DB) (string, error) {
	for _, table := range []string{"session_message", "session_input"} {
		columns, err := db.ColumnsOf(table)
		if err != nil {
			return "", err
		}
		if len(columns) == 0 {
			continue
		}
		query := "SELECT 1 FROM " + table
		if slices.Contains(columns, "type") {
			query += " WHERE type NOT IN ('agent-switched', 'model-switched')"
		}
		if found, err := db.Any(query); found || err != nil {
			return "its table " + table + " has rows, which this release does not read: upgrade scrollback", err
		}
	}
	return "", nil
}

// Export implements rows.Client. A message's row follows its parts, since the client finishes it last.
func (Client) Export(db *rows.DB, s rows.Session, w *rows.Writer) error {
	id := []string{s.ID}
	write := func(row rows.Row) error { return w.Row(rows.About{}, row) }
	err := db.Select("session", "WHERE id = ?", id, func(session rows.Row) error {
		return w.Header(rows.About{}.Text("directory", session.Text("directory")).Int("time", session.Int("time_created")))
	})
	if err != nil {
		return err
	}
	err = db.Select("message", "WHERE session_id = ? ORDER BY time_created, id", id, func(message rows.Row) error {
		about := aboutParts(message)
		writePart := func(part rows.Row) error { return w.Row(about, part) }
		if err := db.Select("part", "WHERE message_id = ? ORDER BY id", []string{message.Text("id")}, writePart); err != nil {
			return err
		}
		return write(message)
	})
	if err != nil {
		return err
	}
	const orphans = "WHERE session_id = ?1 AND message_id NOT IN (SELECT id FROM message WHERE session_id = ?1) ORDER BY id"
	if err := db.Select("part", orphans, id, write); err != nil {
		return err
	}
	if err := db.Select("todo", "WHERE session_id = ? ORDER BY rowid", id, write); err != nil {
		return err
	}
	return db.Select("session", "WHERE id = ?", id, write)
}

// summaryRole stands for the role of the message in which the model sums up a session for a compaction.
const summaryRole = "summary"

// aboutParts returns what the lines of a message's parts repeat from it. They take
// its time because an import keeps that, and gives each part the time of the import.
func aboutParts(message rows.Row) rows.About {
	data := gjson.Parse(message.Text("data"))
	role := data.Get("role").Str
	if role == "assistant" && data.Get("summary").Type == gjson.True {
		role = summaryRole
	}
	return rows.About{}.Text("role", role).Int("time", message.Int("time_created"))
}
