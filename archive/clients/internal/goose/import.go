package goose

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"scrollback/archive/transcript"
	"scrollback/internal/rows"
)

// ImportsCopy implements rows.Copier. The client would make a subagent a session of its own.
func (Client) ImportsCopy() {}

// Import implements rows.Client.
func (c Client) Import(in rows.Import) (string, error) {
	variable, ok := variableFor(in.ConfigDir)
	if !ok {
		return "", errors.New("the directory must be named goose or data, or Goose cannot use it")
	}
	at, _ := c.Locate(in.Path)
	document, err := importDocument(in.Export, identity(at.Session), in.Project)
	if err != nil {
		return "", err
	}
	env := slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, rootVariable+"=") })
	command := rows.Command{Args: []string{"goose", "session", "import"}, Dir: in.ConfigDir, Env: append(env, variable)}
	name := at.Session + rows.Extension
	earlier := c.currentID(in.ConfigDir, name)
	if err := command.Run(document); err != nil {
		return "", err
	}
	note := "Goose has given it the new id " + c.currentID(in.ConfigDir, name)
	if earlier != "" {
		note += fmt.Sprintf(", since it cannot change a session; `goose session remove --session-id %s` removes the earlier copy", earlier)
	}
	return note, nil
}

// A document is what the client's import command takes. The client replaces the id and the times.
type document struct {
	ID            string            `json:"id"`
	Name          string            `json:"name"`
	UserSetName   bool              `json:"user_set_name"`
	WorkingDir    string            `json:"working_dir"`
	Mode          string            `json:"goose_mode,omitempty"`
	CreatedAt     time.Time         `json:"created_at"`
	UpdatedAt     time.Time         `json:"updated_at"`
	ExtensionData map[string]marker `json:"extension_data"`
	MessageCount  int               `json:"message_count"`
	Conversation  []documentMessage `json:"conversation"`
}

type documentMessage struct {
	ID       string          `json:"id"`
	Role     string          `json:"role"`
	Created  int64           `json:"created"`
	Content  json.RawMessage `json:"content"`
	Metadata json.RawMessage `json:"metadata"`
}

// importDocument returns the document for an exported session. It leaves out the messages whose content is damaged.
func importDocument(export []byte, id identity, project string) (json.RawMessage, error) {
	var session gjson.Result
	var messages rows.Latest[documentMessage]
	repeats := map[string]int{} // one version may have several messages that are alike
	for table, row := range rows.Rows(export) {
		if table == "sessions" { // it ends a version
			session = row
			clear(repeats)
		} else if message, ok := messageIn(row); ok {
			key := fmt.Sprint(message.ID, message.Role, message.Created, string(message.Content))
			repeats[key]++
			messages.Put(fmt.Sprint(key, repeats[key]), message)
		}
	}
	now := time.Now().UTC()
	return json.Marshal(document{
		ID:            id.clientID(),
		Name:          cmp.Or(session.Get("name").Str, session.Get("description").Str),
		UserSetName:   session.Get("user_set_name").Bool(),
		WorkingDir:    project,
		Mode:          session.Get("goose_mode").Str,
		CreatedAt:     now,
		UpdatedAt:     now,
		ExtensionData: map[string]marker{markerKey: {Session: id, Restore: rand.Text()}},
		MessageCount:  len(messages.Values),
		Conversation:  append([]documentMessage{}, messages.Values...),
	})
}

// messageIn returns the document's form of a message's row, and false if its content is damaged.
func messageIn(row gjson.Result) (documentMessage, bool) {
	content := rows.RawValue(row, "content_json")
	parsed, err := transcript.ParseJSON([]byte(content.Raw))
	if err != nil || !content.IsArray() {
		return documentMessage{}, false
	}
	message := documentMessage{
		ID:       row.Get("message_id").Str,
		Role:     row.Get("role").Str,
		Created:  row.Get("created_timestamp").Int(),
		Content:  json.RawMessage(content.Raw),
		Metadata: json.RawMessage(`{"userVisible":true,"agentVisible":true}`),
	}
	if message.ID == "" {
		message.ID = madeUpID(parsed)
	}
	if metadata := rows.RawValue(row, "metadata_json"); metadata.IsObject() {
		message.Metadata = json.RawMessage(metadata.Raw)
	}
	return message, true
}
