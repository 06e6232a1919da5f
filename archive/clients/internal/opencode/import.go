package opencode

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"scrollback/internal/rows"
)

// Import implements rows.Client. The client files the session under the directory in which the command runs.
func (c Client) Import(in rows.Import) (string, error) {
	if info, err := os.Stat(in.Project); err != nil || !info.IsDir() {
		return "", fmt.Errorf("%s takes a session back only in its project, and there is no directory %s; "+
			"create it or, if the project has moved, add --project-dir DIR", c.title, in.Project)
	}
	document, err := importDocument(in.Export)
	if err != nil {
		return "", err
	}
	database, _, _ := strings.Cut(in.Path, "/")
	command := rows.Command{
		Args: []string{c.name, "import"},
		Dir:  in.Project,
		Env:  append(os.Environ(), c.databaseVariable()+"="+filepath.Join(in.ConfigDir, database)),
	}
	return "", command.Run(document)
}

// A document is what the client's import command takes.
type document struct {
	Info     json.RawMessage   `json:"info"`
	Messages []documentMessage `json:"messages"`
}

type documentMessage struct {
	Info  json.RawMessage   `json:"info"`
	Parts []json.RawMessage `json:"parts"`
}

// importDocument returns the document for an exported session. It leaves out the rows whose data is damaged.
func importDocument(export []byte) (json.RawMessage, error) {
	var session gjson.Result
	var messages, parts rows.Latest[gjson.Result]
	for table, row := range rows.Rows(export) {
		switch {
		case table == "session":
			session = row
		case !rows.RawValue(row, "data").IsObject():
		case table == "message":
			messages.Put(row.Get("id").Str, row)
		case table == "part":
			parts.Put(row.Get("id").Str, row)
		}
	}
	if !session.Exists() {
		return nil, errors.New("the archive has lost the row that describes the session, without which it cannot be imported")
	}
	// The client keeps a row's ids in columns, and takes them as part of its data.
	withIDs := func(row gjson.Result) string {
		return with(with(rows.RawValue(row, "data").Raw, "id", row.Get("id")), "sessionID", session.Get("id"))
	}
	partsOf := map[string][]json.RawMessage{}
	for _, part := range parts.Values {
		message := part.Get("message_id")
		partsOf[message.Str] = append(partsOf[message.Str], json.RawMessage(with(withIDs(part), "messageID", message)))
	}
	d := document{Info: json.RawMessage(sessionInfo(session)), Messages: []documentMessage{}}
	for _, message := range messages.Values {
		d.Messages = append(d.Messages, documentMessage{
			Info:  json.RawMessage(withIDs(message)),
			Parts: append([]json.RawMessage{}, partsOf[message.Get("id").Str]...),
		})
	}
	return json.Marshal(d)
}

// infoFields says where the document has each column of a session's row.
var infoFields = []struct {
	column, path string
	isJSON       bool
}{
	{"id", "id", false}, {"parent_id", "parentID", false}, {"project_id", "projectID", false},
	{"slug", "slug", false}, {"directory", "directory", false}, {"title", "title", false}, {"version", "version", false},
	{"agent", "agent", false}, {"model", "model", true}, {"permission", "permission", true},
	{"metadata", "metadata", true}, {"revert", "revert", true}, {"cost", "cost", false},
	{"time_created", "time.created", false}, {"time_updated", "time.updated", false},
	{"time_archived", "time.archived", false},
}

// sessionInfo returns the document's form of a session's row.
func sessionInfo(session gjson.Result) string {
	info := "{}"
	for _, field := range infoFields {
		value := session.Get(field.column)
		if field.isJSON {
			value = rows.RawValue(session, field.column)
		}
		info = with(info, field.path, value)
	}
	// Each of these groups must be whole.
	count := func(column string) string { return cmp.Or(session.Get(column).Raw, "0") }
	if session.Get("summary_files").Exists() {
		info = with(info, "summary", gjson.Parse(fmt.Sprintf(`{"additions":%s,"deletions":%s,"files":%s}`,
			count("summary_additions"), count("summary_deletions"), count("summary_files"))))
	}
	return with(info, "tokens", gjson.Parse(fmt.Sprintf(`{"input":%s,"output":%s,"reasoning":%s,"cache":{"read":%s,"write":%s}}`,
		count("tokens_input"), count("tokens_output"), count("tokens_reasoning"),
		count("tokens_cache_read"), count("tokens_cache_write"))))
}

// with returns a JSON object with value at a path in it, or unchanged if there is no value.
func with(object, path string, value gjson.Result) string {
	if value.Type == gjson.Null {
		return object
	}
	changed, _ := sjson.SetRaw(object, path, value.Raw) // it fails only for an empty path, or in an array
	return changed
}
