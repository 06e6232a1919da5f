package redact

import (
	"bytes"
	"encoding/json"
	"errors"
	"html"
	"io"
	"net/url"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/zstd"
)

const plainValue = "tangerine-4711"

func setFor(values ...string) *Set {
	var rules []Rule
	for _, value := range values {
		rules = append(rules, NewRule(value))
	}
	return NewSet(rules)
}

func cleaned(set *Set, text string) (string, Count) {
	lines, tally := []byte(text), Tally{}
	set.Clean(lines, tally)
	return string(lines), tally.Total()
}

func quoted(text string) string {
	encoded, _ := json.Marshal(text)
	return string(encoded)
}

func TestCleanFindsAValueHoweverItIsEscaped(t *testing.T) {
	const value = `p"a\ss/wörd <&> it's 🔑`
	set := setFor(value)
	for name, spelling := range map[string]string{
		"plain":   value,
		"JSON":    quoted(value),
		"twice":   quoted(quoted(value)),
		"ASCII":   `p\"a\\ss\/w\u00F6rd <&> it's \ud83d\udd11`,
		"URL":     url.PathEscape(value),
		"form":    url.QueryEscape(value),
		"HTML":    html.EscapeString(value),
		"shell":   strings.ReplaceAll(value, "'", `'\''`),
		"colours": "\x1b[1m" + value[:4] + "\x1b[m\x1b[K" + value[4:],
	} {
		before := `{"before":1,"text":` + quoted("is "+spelling+" so") + `,"after":2}` + "\n"
		after, count := cleaned(set, before)
		var record struct{ Text string }
		if err := json.Unmarshal([]byte(after), &record); err != nil || len(after) != len(before) || count != (Count{Copies: 1}) {
			t.Errorf("%s: %+v, %v: %s", name, count, err, after)
		}
		if rest := strings.NewReplacer(Marker, "", "*", "", `"`, "", `\`, "", "\x1b[1m", "").Replace(record.Text); rest != "is  so" {
			t.Errorf("%s: %q", name, record.Text)
		}
	}
}

func TestCleanChangesOnlyWhatItMust(t *testing.T) {
	set := setFor(plainValue, "12345678")
	for _, c := range []struct {
		before, after string
		count         Count
	}{
		{"a tangerine-4711 b\r\ntangerine-4711", "a [redacted]**** b\r\n[redacted]****", Count{Copies: 2}},
		{`{"pin":12345678,"as":"12345678"}`, `{"pin":99999999,"as":"********"}`, Count{Copies: 2}},
		{`{"text":"torn tangerine-4711`, `{"text":"torn [redacted]****`, Count{Copies: 1}},
		{`    "text": "tangerine-4711",`, `    "text": "[redacted]****",`, Count{Copies: 1}},
		{`{"uuid":"tangerine-4711"}`, `{"uuid":"[redacted]****"}`, Count{Copies: 1, Structural: 1}},
		{`{"signature":"Eq12345678x"}`, `{"signature":"Eq12345678x"}`, Count{Kept: 1}},
		{`{"encrypted_content":"g12345678"}`, `{"encrypted_content":"g12345678"}`, Count{Kept: 1}},
		{
			`[{"type":"thinking","thinking":"tangerine-4711","signature":"Eq"},{"type":"thinking","thinking":"b","signature":"Er"}]`,
			`[{"type":"text"    ,"text"    :"[redacted]****"                 },{"type":"thinking","thinking":"b","signature":"Er"}]`,
			Count{Copies: 1},
		},
		{
			`{"signature":"Eq","thinking":"tangerine-4711","type":"thinking"}`,
			`{                 "text"    :"[redacted]****","type":"text"    }`,
			Count{Copies: 1},
		},
		{
			`[{"type":"reasoning","text":"tangerine-4711","metadata":{"a":{"signature":"Eq"}}},{"x":{"signature":"Er"}}]`,
			`[{"type":"reasoning","text":"[redacted]****","metadata":{"a":{                }}},{"x":{"signature":"Er"}}]`,
			Count{Copies: 1},
		},
		{
			`{"reasoningOpaque":"Eq","reasoningText":"tangerine-4711"}`,
			`{                       "reasoningText":"[redacted]****"}`,
			Count{Copies: 1},
		},
		{`{"text":"tangerine-4711","thoughtSignature":"Eq"}`, `{"text":"[redacted]****"                        }`, Count{Copies: 1}},
		{`{"text":"tangerine-4711","signature":"Eq"}`, `{"text":"[redacted]****","signature":"Eq"}`, Count{Copies: 1}},
	} {
		if after, count := cleaned(set, c.before); after != c.after || count != c.count {
			t.Errorf("%s\ngot  %s %+v\nwant %s %+v", c.before, after, count, c.after, c.count)
		}
	}
}

func TestFileFindsAValueWhereAVeryLongLineIsCut(t *testing.T) {
	for _, at := range []int{longestRun - pieceOverlap - 5, longestRun - 5} {
		line := strings.Repeat("x", at) + plainValue + strings.Repeat("y", 100) + "\n"
		got, err := io.ReadAll(setFor(plainValue).File(strings.NewReader(line), Tally{}))
		if err != nil || string(got) != strings.Replace(line, plainValue, Marker+"****", 1) {
			t.Errorf("at %d: it was not cleaned: %v", at, err)
		}
	}
}

func TestFileCleansTheContentOfACompressedFile(t *testing.T) {
	encoder, _ := zstd.NewWriter(nil)
	decoder, _ := zstd.NewReader(nil)
	file := encoder.EncodeAll([]byte("is "+plainValue+"\n"), nil)
	read := func(value string, file []byte) ([]byte, error) {
		return io.ReadAll(setFor(value).File(bytes.NewReader(file), Tally{}))
	}
	got, _ := read(plainValue, file)
	if plain, err := decoder.DecodeAll(got, nil); err != nil || string(plain) != "is [redacted]****\n" {
		t.Errorf("got %q, %v", plain, err)
	}
	if got, err := read("another value", file); err != nil || !bytes.Equal(got, file) {
		t.Errorf("a file without the value changed: %v", err)
	}
	if _, err := read(plainValue, append(file, "rubbish"...)); !errors.Is(err, ErrBrokenCompression) {
		t.Errorf("got %v", err)
	}
}

func FuzzClean(f *testing.F) {
	f.Add(`{"a":"x\n`, `","b":[1]}`)
	f.Add(`{"type":"thinking","signature":"s","thinking":"\\`, `"}`)
	f.Add(`{"type":"thinking","thinking":"`, `","signature":"`)
	set := setFor(plainValue)
	f.Fuzz(func(t *testing.T, start, end string) {
		before := start + plainValue + end
		after, count := cleaned(set, before)
		if len(after) != len(before) || strings.Count(after, "\n") != strings.Count(before, "\n") {
			t.Errorf("the size or the lines changed: %q", after)
		}
		if count.Kept == 0 && strings.Contains(after, plainValue) {
			t.Errorf("the value stays: %q", after)
		}
		if !strings.Contains(before, "\n") && strings.HasPrefix(before, "{") && json.Valid([]byte(before)) && !json.Valid([]byte(after)) {
			t.Errorf("it is no longer JSON: %q", after)
		}
		if streamed, _ := io.ReadAll(set.Lines(iotest.OneByteReader(strings.NewReader(before)), Tally{})); string(streamed) != after {
			t.Errorf("as a stream: %q", streamed)
		}
	})
}
