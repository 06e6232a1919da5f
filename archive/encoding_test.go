package archive

import (
	"bytes"
	"io"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/iotest"

	"scrollback/archive/internal/wire"
	"scrollback/objects"
)

func chunksOf(t *testing.T, r io.Reader) (chunks []chunk, joined []byte) {
	t.Helper()
	if err := cutChunks(r, func(c chunk, data []byte) error {
		chunks, joined = append(chunks, c), append(joined, data...)
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	return chunks, joined
}

func TestCutsDependOnContentAlone(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	lengths := []int{0, 80, 100 << 10, usualChunk - 1, usualChunk, maxChunk - 1, maxChunk, 2*maxChunk + 7}
	for range 12 {
		var content []byte
		for range rng.IntN(7) {
			content = append(append(content, bytes.Repeat([]byte{byte('a' + rng.IntN(26))}, lengths[rng.IntN(len(lengths))])...), '\n')
		}
		whole, joined := chunksOf(t, bytes.NewReader(content))
		if !bytes.Equal(joined, content) {
			t.Fatal("the chunks are not the content")
		}
		at := 0
		for _, c := range whole {
			if at += c.size; c.size > maxChunk || !c.continues() && content[at-1] != '\n' {
				t.Fatalf("a chunk of %d bytes ends inside a line", c.size)
			}
		}
		if fitful, _ := chunksOf(t, iotest.DataErrReader(iotest.HalfReader(bytes.NewReader(content)))); !slices.Equal(fitful, whole) {
			t.Fatal("the cuts depend on the size of reads")
		}
		earlier, _ := chunksOf(t, bytes.NewReader(content[:rng.IntN(len(content)+1)]))
		if n := max(0, len(earlier)-1); !slices.Equal(earlier[:n], whole[:n]) {
			t.Fatal("growing changed more than the last chunk")
		}
	}
}

func TestExcluding(t *testing.T) {
	for _, c := range []struct {
		pattern, project string
		want             bool
	}{
		{"/work/acme", "/work/acme", true},
		{"/work/acme/", "/work/acme/api", true},
		{"/work/acme", "/work/acme-site", false},
		{"/work/*/secret", "/work/a/secret/x", true},
		{"/work/*/secret", "/work/a/b/secret", false},
		{"/work/**/secret", "/work/a/b/secret", true},
		{"*secret*", "/home/a/top-secret/x", true},
		{"acme", `C:\src\acme`, true},
		{"/work/[a]", "/work/[a]", true},
		{"acme", "/work/acmes", false},
		{"*", "", false},
	} {
		if got := (Config{Exclude: []string{c.pattern}}).Excluding(c.project) != ""; got != c.want {
			t.Errorf("%q on %q: got %v", c.pattern, c.project, got)
		}
	}
}

func FuzzChunkList(f *testing.F) {
	f.Add(encodeChunkList([]chunk{{objects.Sum(nil), 5, 1}, {objects.Sum([]byte("x")), maxChunk, 0}}))
	f.Fuzz(func(t *testing.T, list []byte) {
		if chunks, err := decodeChunkList(list); err == nil {
			if again, err := decodeChunkList(encodeChunkList(chunks)); err != nil || !slices.Equal(again, chunks) {
				t.Fatalf("%v became %v, %v", chunks, again, err)
			}
		}
	})
}

func FuzzCommit(f *testing.F) {
	f.Add([]byte(`{"machine":"ab","seq":1,"changes":[{"path":"a\u0000ffb\u0000"}]}`), "projects/caf\xe9/\x00.jsonl")
	f.Fuzz(func(t *testing.T, encoded []byte, path string) {
		if c, err := decodeCommit(encoded); err == nil && c.ID != objects.Sum(encoded) {
			t.Fatal("wrong id")
		}
		c := Commit{Machine: "ab", Seq: 1, Changes: []Change{{Path: path}}}
		if err := c.seal(); err != nil {
			t.Fatal(err)
		}
		if again, err := decodeCommit(c.encoded); err != nil || again.Changes[0].Path != path || c.Changes[0].Path != path {
			t.Fatalf("%q became %+v, %v", path, again, err)
		}
	})
}

func FuzzCatalog(f *testing.F) {
	f.Add(string(wire.Encode(nil, (&catalog{heads: []head{{machine: "ab", seq: 2}}}).codeState)))
	f.Add(string(wire.Encode(nil, (&File{Client: "claude", Places: []Place{{Path: "p"}}}).code)))
	f.Add(string(wire.Encode(nil, (&Version{Size: 3, chunks: []chunk{{size: 3}}}).code)))
	f.Fuzz(func(t *testing.T, value string) {
		c := new(catalog)
		for _, code := range []func(*wire.Codec){c.codeState, c.codeRules, new(File).code, new(Version).code, new(sessionEntry).code} {
			if wire.Decode(value, code) && len(wire.Encode(nil, code)) > 10*len(value) {
				t.Fatal("decoding made something of nothing")
			}
		}
	})
}
