package goose

import (
	"testing"

	"github.com/tidwall/gjson"
)

// joined is two versions of a session. Its first message has no id, and is there twice in each.
const joined = `{"type":"messages","row":{"role":"user","created_timestamp":1,"content_json":[{"type":"text","text":"yes"}]}}
{"type":"messages","row":{"role":"user","created_timestamp":1,"content_json":[{"type":"text","text":"yes"}]}}
{"type":"messages","row":{"message_id":"a","role":"assistant","content_json":[{"type":"text","text":"taken back"}]}}
{"type":"sessions","row":{"name":"First"}}
{"type":"messages","row":{"role":"user","created_timestamp":1,"content_json":[{"type":"text","text":"yes"}],"metadata_json":{"x":1}}}
{"type":"messages","row":{"message_id":"b","role":"assistant","content_json":"[cut sho"}}
{"type":"sessions","row":{"name":"Second","goose_mode":"approve"}}
`

func TestImportDocument(t *testing.T) {
	document, err := importDocument([]byte(joined), "1@20260301T100000", "/srv/lake")
	const fields = `[name,goose_mode,working_dir,extension_data.*.session,conversation.#.content.0.text,conversation.0.metadata]`
	const want = `["Second","approve","/srv/lake","1@20260301T100000",["yes","yes","taken back"],{"x":1}]`
	if got := gjson.GetBytes(document, fields).Raw; err != nil || got != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func FuzzImportDocument(f *testing.F) {
	f.Add([]byte(joined))
	f.Fuzz(func(t *testing.T, export []byte) {
		document, err := importDocument(export, "1@20260301T100000", "/")
		if counts := gjson.GetManyBytes(document, "message_count", "conversation.#"); err == nil && counts[0].Int() != counts[1].Int() {
			t.Errorf("got %s", document)
		}
	})
}
