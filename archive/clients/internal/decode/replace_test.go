package decode

import (
	"bytes"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// Marking some objects must keep the record valid, and unmarking them must give back every byte.
func FuzzReplaceObjects(f *testing.F) {
	f.Add(` {"a": [1, {"x":1} , "{\"x\":1}", [{"b" : {"x":1}}]], "c":{"x":1}} `)
	f.Add(`{"a":{"x":1`)
	f.Fuzz(func(t *testing.T, record string) {
		const mark = `{"marked":true}`
		if strings.Contains(record, mark) {
			return
		}
		replaced, count := ReplaceObjects([]byte(record), func(object gjson.Result) string {
			if object.Raw == `{"x":1}` {
				return mark
			}
			return ""
		})
		if bytes.Count(replaced, []byte(mark)) != count || strings.ReplaceAll(string(replaced), mark, `{"x":1}`) != record {
			t.Errorf("%d replacements gave %s", count, replaced)
		}
	})
}
