package goose

import (
	"encoding/json"
	"slices"
	"time"

	"scrollback/internal/rows"
	"scrollback/internal/sqlite"
)

// Tables implements rows.Client. The columns of sessions that are left out can hold an MCP server's environment, with
// its tokens. Those of messages change whenever the client writes a conversation again, as it does to compact it.
// Nothing marks a message that was changed in place, so all of each is read.
func (Client) Tables() []rows.Table {
	return []rows.Table{{
		Name:     "sessions",
		Owner:    "id",
		Required: []string{"id", "working_dir", "created_at", "updated_at"},
		Optional: []string{
			"name", "description", "user_set_name", "session_type", "parent_session_id", "project_id", "schedule_id",
			"provider_name", "goose_mode", "archived_at", "total_tokens", "input_tokens", "output_tokens",
			"cache_read_tokens", "cache_write_tokens", "accumulated_total_tokens", "accumulated_input_tokens",
			"accumulated_output_tokens", "accumulated_cache_read_tokens", "accumulated_cache_write_tokens", "accumulated_cost",
		},
		LeftOut: []string{"extension_data", "recipe_json", "user_recipe_values_json", "model_config_json"},
	}, {
		Name:     "messages",
		Owner:    "session_id",
		Required: []string{"role", "created_timestamp", "content_json"},
		Optional: []string{"message_id", "metadata_json", "tokens"},
		JSON:     []string{"content_json", "metadata_json"},
		LeftOut:  []string{"id", "timestamp"},
	}}
}

// markerExpression takes from extension_data the marker of a restore, and nothing else.
const markerExpression = `CASE WHEN instr(extension_data, '` + markerKey + `') AND json_valid(extension_data)
	THEN extension_data -> '$."` + markerKey + `"' END`

// Sessions implements rows.Client.
func (Client) Sessions(db *rows.DB) ([]rows.Session, error) {
	columns, err := db.ColumnsOf("sessions")
	if err != nil {
		return nil, err
	}
	ifPresent := func(column, expression string) string {
		if slices.Contains(columns, column) {
			return expression
		}
		return "NULL"
	}
	query := "SELECT id, unixepoch(created_at, 'auto'), unixepoch(updated_at, 'auto'), " +
		ifPresent("session_type", "session_type = 'sub_agent'") + ", " +
		ifPresent("parent_session_id", "parent_session_id") + ", " +
		ifPresent("extension_data", markerExpression) + " FROM sessions ORDER BY rowid"
	var all []*sessionRow
	err = db.Query(query, nil, func(values sqlite.Row) error {
		row := &sessionRow{
			id:         values.Text(0),
			created:    time.Unix(values.Int(1), 0),
			updated:    time.Unix(values.Int(2), 0),
			isSubagent: values.Int(3) != 0,
			parentID:   values.Text(4),
		}
		if text := values.Bytes(5); len(text) > 0 {
			_ = json.Unmarshal(text, &row.marker) // one that is damaged names no session
		}
		all = append(all, row)
		return nil
	})
	return nameSessions(all), err
}

// Unread implements rows.Client.
func (Client) Unread(*rows.DB) (string, error) { return "", nil }

// Export implements rows.Client. The messages are in the order in which the client loads them.
func (Client) Export(db *rows.DB, s rows.Session, w *rows.Writer) error {
	id := []string{s.ID}
	write := func(row rows.Row) error { return w.Row(rows.About{}, row) }
	err := db.Select("sessions", "WHERE id = ?", id, func(session rows.Row) error {
		return w.Header(rows.About{}.Text("directory", session.Text("working_dir")).Text("session", s.Parent))
	})
	if err != nil {
		return err
	}
	if err := db.Select("messages", "WHERE session_id = ? ORDER BY created_timestamp, rowid", id, write); err != nil {
		return err
	}
	return db.Select("sessions", "WHERE id = ?", id, write)
}
