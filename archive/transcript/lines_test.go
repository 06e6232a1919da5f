package transcript

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/valyala/fastjson"
)

func decodeForTest(v *fastjson.Value, r *Record) bool {
	r.ID = String(v, "id")
	r.Add(Other, String(v, "text"))
	return r.ID != ""
}

// read returns "line:id:text" for each record.
func read(block string) (records []string, damage Damage) {
	damage = ReadJSONLines([]byte(block), decodeForTest, func(r *Record) bool {
		text := ""
		for _, e := range r.Events {
			text += e.Text
		}
		records = append(records, fmt.Sprintf("%d:%s:%s", r.Line, r.ID, text))
		return true
	})
	return records, damage
}

func TestReadsPastDamage(t *testing.T) {
	const a, b = `{"id":"a"}`, `{"id":"b"}`
	for _, c := range []struct {
		block, want string
		damage      Damage
	}{
		{"", "", 0},
		{a + "\n\n" + b, "1:a: 3:b:", 0},
		{"\ufeff" + a + "\r\n" + b + "\r\n", "1:a: 2:b:", 0},
		{"// a comment\n" + ` { "text" : "x" , "id" : "a" } ` + "\n", "2:a:x", 0},
		{a + "\n\x00\x00\x00", "1:a:", Broken},
		{a + "\x00\x00" + b + "\n", "1:a: 1:b:", Broken},
		{a + b + "\n", "1:a: 1:b:", Broken},
		{a + "\n" + `{"id":"b","te`, "1:a:", Torn},
		{`{"id":"x","text":"cut {" ` + a + b + "\n", "1:a: 1:b:", Broken},
		{`{"id":"x","text":"cut` + "\x00" + `off"}` + "\n" + a, "2:a:", Broken},
		{`{"id":"x","blocks":[{"text":"only a piece"}` + "\n" + a, "2:a:", Broken},
		{"[1]\nnull\n" + a, "3:a:", Broken},
		{`{"id":"a","text":"\u0e44\ud83d\ude80` + "\u2028\xff" + `"}`, "1:a:ไ🚀\u2028\xff", 0},
		{`{"id":"a","text":"x\ud83d\u0041 \ude80 \\ud83d"}`, "1:a:x\ufffdA \ufffd \\ud83d", 0},
	} {
		if got, damage := read(c.block); strings.Join(got, " ") != c.want || damage != c.damage {
			t.Errorf("%q: got %q with damage %d, want %q with %d", c.block, got, damage, c.want, c.damage)
		}
	}
}

func TestTimeSpellings(t *testing.T) {
	for _, spelling := range []string{
		`"2026-03-01T10:00:00.000Z"`, `"2026-03-01 10:00:00Z"`, `"2026-03-01t12:00:00+02:00"`, `"2026-03-01T12:00:00+0200"`, `"2026-03-01T10:00:00"`, `1772359200000`,
	} {
		if got := Time(fastjson.MustParse(spelling)); got.Unix() != 1772359200 {
			t.Errorf("%s: got %v", spelling, got)
		}
	}
}

func TestWholeRecordsSurviveAnyJunkBetweenThem(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	pieces := []string{`{`, `}`, `"`, `\`, "\n", "ก", "🚀", "\x00", `{"id":"z"}`, " ", "word"}
	for range 2000 {
		var block strings.Builder
		var want []string
		for id := range 1 + rng.IntN(4) {
			var text string
			for range rng.IntN(6) {
				text += pieces[rng.IntN(len(pieces))]
			}
			record, _ := json.Marshal(map[string]string{"id": fmt.Sprint(id), "text": text})
			junk := []string{"", "\x00\x00", string(record[:rng.IntN(len(record)-1)]), "\r\n"}[rng.IntN(4)]
			block.WriteString(junk + string(record) + []string{"\n", "\r\n", "\x00"}[rng.IntN(3)])
			want = append(want, fmt.Sprintf("%d:%s", id, text))
		}
		got, _ := read(block.String())
		for i := range got {
			_, got[i], _ = strings.Cut(got[i], ":")
		}
		if !slices.Equal(got, want) {
			t.Fatalf("%q: got %q, want %q", block.String(), got, want)
		}
	}
}

func FuzzReadJSONLines(f *testing.F) {
	f.Add([]byte("{\"id\":\"a\",\"text\":\"\\ud83d\"}{\"id\":\"b\"}\x00{\"id\n"))
	f.Fuzz(func(t *testing.T, block []byte) {
		original, lines := bytes.Clone(block), bytes.Split(block, []byte("\n"))
		ReadJSONLines(block, decodeForTest, func(r *Record) bool {
			if !bytes.Contains(lines[r.Line-1], r.Raw) || r.Raw[0] != '{' {
				t.Fatalf("line %d does not hold %q", r.Line, r.Raw)
			}
			return true
		})
		if !bytes.Equal(block, original) {
			t.Fatal("reading changed the bytes")
		}
	})
}

func FuzzUnescape(f *testing.F) {
	f.Add(`a\n\"\\\u00e9\ud83d\ude80\ud83d\u0041\`)
	f.Add(`\/\ude80\t`)
	f.Fuzz(func(t *testing.T, escaped string) {
		got := Unescape(escaped)
		var want string
		if json.Unmarshal([]byte(`"`+escaped+`"`), &want) == nil && utf8.ValidString(escaped) && got != want {
			t.Fatalf("%q: got %q, want %q", escaped, got, want)
		}
	})
}
