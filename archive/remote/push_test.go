package remote

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"scrollback/archive"
	"scrollback/snapshot"
)

// BenchmarkPushOneTurn pushes to a local repository, at first and after 1,000
// pushes. Run it with -benchtime 20x, so that it does not push many more.
func BenchmarkPushOneTurn(b *testing.B) {
	home := b.TempDir()
	b.Setenv("HOME", home)
	b.Setenv("XDG_CONFIG_HOME", home)
	dir, source := filepath.Join(home, "archive"), archive.Source{Client: "claude", Dir: filepath.Join(home, "claude")}
	project := filepath.Join(source.Dir, "projects", "-src")
	if err := os.MkdirAll(project, 0o700); err != nil {
		b.Fatal(err)
	}
	transcript := must(os.Create(filepath.Join(project, "session.jsonl")))
	defer transcript.Close()
	passphrase := func(bool) (string, error) { return "a passphrase", nil }
	must(Add(b.Context(), dir, Setup{URL: filepath.Join(home, "remote.git"), Passphrase: passphrase}, Options{}))

	turns, random := 0, rand.NewChaCha8([32]byte{})
	turn := func() (stored int64) {
		text := make([]byte, 2000)
		turns++
		must(random.Read(text))
		must(fmt.Fprintf(transcript, `{"type":"user","uuid":"r%d","message":{"content":"%x"}}`+"\n", turns, text))
		return must(snapshot.Take(b.Context(), dir, snapshot.Options{Sources: []archive.Source{source}})).BytesStored
	}
	for _, earlier := range []int{1, 1000} {
		b.Run(fmt.Sprint("after ", earlier), func(b *testing.B) {
			for turns < earlier {
				turn()
				must(Push(b.Context(), dir, Options{}))
			}
			var extra int64
			for b.Loop() {
				b.StopTimer()
				stored := turn()
				b.StartTimer()
				extra += must(Push(b.Context(), dir, Options{})).BytesSent - stored
			}
			b.ReportMetric(float64(extra)/float64(b.N), "extra-B/op")
		})
	}
}
