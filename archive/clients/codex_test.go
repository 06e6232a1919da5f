package clients_test

import (
	"bytes"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"scrollback/archive/clients"
	"scrollback/archive/transcript"
	"scrollback/internal/lockfile"
)

func compress(t testing.TB, data []byte) []byte {
	t.Helper()
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest))
	if err != nil {
		t.Fatal(err)
	}
	return encoder.EncodeAll(data, nil)
}

func TestCodexCompressedTranscript(t *testing.T) {
	codex := clients.Named("codex")
	files := located(t, codex)
	plain := files[slices.IndexFunc(files, func(f file) bool { return f.at.Role == transcript.Main })]
	want, _ := read(codex, plain.at, plain.data)
	at, ok := codex.Locate("archived_sessions/" + path.Base(plain.path) + ".zst")
	if !ok || !at.Whole || at.Key != plain.at.Key || at.Session != plain.at.Session {
		t.Fatalf("the compressed form of %+v is %+v", plain.at, at)
	}
	whole := compress(t, plain.data)
	megabyteLine := compress(t, append(bytes.Repeat([]byte(" "), 1<<20), '\n'))
	for _, c := range []struct {
		name   string
		rest   []byte
		damage transcript.Damage
	}{
		{"whole", nil, 0},
		{"cut short", whole[:len(whole)/2], transcript.Broken},
		{"100 MB", bytes.Repeat(megabyteLine, 100), 0},
	} {
		if got, damage := read(codex, at, slices.Concat(whole, c.rest)); damage != c.damage || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %d records of %d, damage %d", c.name, len(got), len(want), damage)
		}
	}
	got, _ := read(codex, at, slices.Concat(bytes.Repeat(megabyteLine, 100), whole))
	if len(got) != len(want) || got[0].Line != 101 {
		t.Errorf("after 100 MB: %d records of %d, or they start on the wrong line", len(got), len(want))
	}
}

func TestCodexRunsWhileItHoldsTheLock(t *testing.T) {
	dir := t.TempDir()
	name := filepath.Join(dir, "thread-writer-locks", "the-id.lock")
	if err := os.Mkdir(filepath.Dir(name), 0o700); err != nil {
		t.Fatal(err)
	}
	var lock *lockfile.File
	take := func() (err error) {
		lock, err = lockfile.Lock(name)
		return err
	}
	release := func() error { return lock.Close() }
	for _, step := range []struct {
		do    func() error
		alive bool
	}{{take, true}, {release, false}} {
		if err := step.do(); err != nil {
			t.Fatal(err)
		}
		got := clients.Named("codex").(clients.Registry).Processes(dir)
		if want := []transcript.Process{{Session: "the-id", Alive: step.alive, Entry: name}}; !slices.Equal(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestCodexLocksAreNotTriedWhileItOpensASession(t *testing.T) {
	dir := t.TempDir()
	locks := filepath.Join(dir, "thread-writer-locks")
	if err := os.Mkdir(locks, 0o700); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{".coordination.lock", "the-id.lock"} {
		lock, err := lockfile.Lock(filepath.Join(locks, name))
		if err != nil {
			t.Fatal(err)
		}
		defer lock.Close()
	}
	if got := clients.Named("codex").(clients.Registry).Processes(dir); len(got) != 1 || !got[0].Unknown {
		t.Errorf("got %+v", got)
	}
}

func TestCodexLogsKeepApart(t *testing.T) {
	logger := clients.Named("codex").(clients.PromptLogger)
	for line, log := range map[string]string{
		`{"session_id":"a","ts":1,"text":"id"}`:  "history.jsonl",
		`{"id":"a","thread_name":"session_id"}`:  "session_index.jsonl",
		`{"id":"a","thread_name":"torn in the m`: "session_index.jsonl",
	} {
		if got := logger.PromptsPath([]byte(line)); !strings.HasPrefix(got, log) || !strings.HasSuffix(got, "=a") {
			t.Errorf("%s is kept in %s", line, got)
		}
	}
}
