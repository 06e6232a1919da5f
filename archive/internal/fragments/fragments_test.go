package fragments

import (
	"bytes"
	"slices"
	"testing"

	"scrollback/archive/clients"
	"scrollback/archive/transcript"
)

const record = `{"type":"user","uuid":"a","message":{"content":"whole"}}`

func TestFind(t *testing.T) {
	tests := map[string][]Fragment{
		record + "\n":                        nil,
		record + record + "\n":               nil,
		record + "\x00\x00\n":                nil,
		record + "\n" + `{"a":"caf\u00e9 au`: {{2, `{"a":"café au`}},
		`{"a":"torn` + record + "\n":         {{1, `{"a":"torn`}},
		record + `{"a":"torn` + "\n":         {{1, `{"a":"torn`}},
	}
	for data, want := range tests {
		got := Find(clients.Named("claude"), transcript.Location{Role: transcript.Main}, []byte(data))
		if !slices.Equal(got, want) {
			t.Errorf("%q: got %v, want %v", data, got, want)
		}
	}
}

func FuzzFind(f *testing.F) {
	f.Add([]byte(`{"a":"torn`+record+"\n\x00"), false)
	f.Add([]byte(`{"sessionId":"s","messages":[{"id":"m","type":"user"},{"id":`), true)
	f.Fuzz(func(t *testing.T, data []byte, whole bool) {
		lines := 1 + bytes.Count(data, []byte{'\n'})
		for _, client := range clients.All() {
			for _, fragment := range Find(client, transcript.Location{Role: transcript.Main, Whole: whole}, data) {
				if fragment.Text == "" || fragment.Line < 1 || fragment.Line > lines {
					t.Errorf("%s found %+v in %d lines", client.Name(), fragment, lines)
				}
			}
		}
	})
}
