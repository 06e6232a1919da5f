package opencode

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

const exported = `{"type":"header","about":{"directory":"/srv/pond"}}
{"type":"part","row":{"id":"p1","message_id":"m1","data":{"type":"text","text":"first form"}}}
{"type":"part","row":{"id":"p2","message_id":"m1","data":"{\"cut sho"}}
{"type":"part","row":{"id":"p1","message_id":"m1","data":"{\n\"type\":\"text\",\"text\":\"\\ud83d\"}"}}
{"type":"message","row":{"id":"m1","data":{"role":"user"}}}
{"type":"message","row":{"id":"m2","data":{"role":"assistant"}}}
{"type":"session","row":{"id":"s","title":"T","revert":{"messageID":"m2"},"tokens_input":7,"time_created":1,"time_updated":2}}
`

func TestImportDocument(t *testing.T) {
	const want = `{"info":{"id":"s","title":"T","revert":{"messageID":"m2"},"time":{"created":1,"updated":2},` +
		`"tokens":{"input":7,"output":0,"reasoning":0,"cache":{"read":0,"write":0}}},"messages":[` +
		`{"info":{"role":"user","id":"m1","sessionID":"s"},` +
		`"parts":[{"type":"text","text":"\ud83d","id":"p1","sessionID":"s","messageID":"m1"}]},` +
		`{"info":{"role":"assistant","id":"m2","sessionID":"s"},"parts":[]}]}`
	if got, err := importDocument([]byte(exported)); err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func FuzzImportDocument(f *testing.F) {
	f.Add([]byte(exported))
	f.Fuzz(func(t *testing.T, export []byte) {
		if got, err := importDocument(export); err == nil && !gjson.GetBytes(got, "messages").IsArray() {
			t.Errorf("got %s", got)
		}
	})
}

func TestOnlyAWholeReadGivesTheFile(t *testing.T) {
	const whole = "<path>a</path>\n<type>file</type>\n<content>\n1: one\n2: \n3: 4: x\n\n(End of file - total 3 lines)\n</content>"
	if facts := readFacts(whole); len(facts) != 1 || facts[0].Text != "one\n\n4: x\n" {
		t.Errorf("got %v", facts)
	}
	for old, replacement := range map[string]string{
		"1: one\n":              "",
		"total 3":               "total 30",
		"one":                   "one... (line truncated to 2000 chars)",
		"End of file - total 3": "Showing lines 1-3 of 9",
	} {
		if facts := readFacts(strings.Replace(whole, old, replacement, 1)); facts != nil {
			t.Errorf("with %q for %q, got %v", replacement, old, facts)
		}
	}
}
