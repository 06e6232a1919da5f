package git

import (
	"bytes"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
)

func TestAddressesAreReadAsGitReadsThem(t *testing.T) {
	for raw, want := range map[string]address{
		"git@example.com:ada/backup.git":     {host: "git@example.com", path: "ada/backup.git"},
		"vault:22:backup":                    {host: "vault", path: "22:backup"},
		"ada@[::1]:/srv/backup":              {host: "ada@::1", path: "/srv/backup"},
		"ssh://ada@example.com:2222/~/a%20b": {host: "ada@example.com", port: "2222", path: "~/a b"},
		"./odd:name":                         {dir: "./odd:name"},
		"file:///srv/backup.git":             {dir: "/srv/backup.git"},
	} {
		if got, err := parseAddress(raw); err != nil || got != want {
			t.Errorf("%s: %+v, %v", raw, got, err)
		}
	}
}

func FuzzParseAddress(f *testing.F) {
	for _, raw := range []string{"-oX=y:path", "ssh://-oX/path", "host:--upload-pack", "https://ada:p/w@example.com/r", "https://ada:1/w@example.com/r", "[]:", "a\nb:c"} {
		f.Add(raw)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		a, err := parseAddress(raw)
		if err == nil && (strings.HasPrefix(a.host, "-") || strings.HasPrefix(a.path, "-") || a.httpURL == nil && a.host+a.dir == "") {
			t.Fatalf("%+v", a)
		}
	})
}

// A pack yields an object only under the hash that it really has.
func FuzzReadPack(f *testing.F) {
	out := NewOutgoing(0)
	out.Blob(bytes.Repeat([]byte("blob"), 20))
	tree, _ := out.Tree(File{"name", out.Blob(nil)})
	if _, err := out.Commit(Commit{Tree: tree, Message: "message\n"}); err != nil {
		f.Fatal(err)
	}
	whole := out.pack()
	f.Add(whole)
	f.Add(whole[:len(whole)/2])
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, data []byte) {
		p := NewDownload(dir)
		defer p.Close()
		err := p.receive(bytes.NewReader(data), func(int, int) {})
		if bytes.Equal(data, whole) && (err != nil || len(p.Hashes()) != 4) {
			t.Fatal("a sound pack was not read: ", err)
		}
		for _, hash := range p.Hashes() {
			_, _ = p.Commit(hash)
			_, _ = p.Tree(hash)
			if blob, err := p.Blob(hash); err == nil && plumbing.ComputeHash(plumbing.BlobObject, blob) != hash {
				t.Fatalf("blob %s has another hash", hash)
			}
		}
	})
}
