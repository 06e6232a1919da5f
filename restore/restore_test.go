package restore_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"scrollback/archive"
	"scrollback/internal/osutil"
	"scrollback/restore"
	"scrollback/snapshot"
)

func line(id, parent string) string {
	return fmt.Sprintf(`{"type":"user","uuid":%q,"parentUuid":%q,"cwd":"/src","message":{"content":"x"}}`+"\n", id, parent)
}

// A home is a config directory, and an archive of its one session.
type home struct {
	*testing.T
	archive, config, transcript string
}

var archived = line("1", "") + line("2", "1") + line("3", "2")

func newHome(t *testing.T) *home {
	dir := t.TempDir()
	h := &home{T: t, archive: filepath.Join(dir, "archive"), config: filepath.Join(dir, "claude")}
	h.transcript = filepath.Join(h.config, "projects/-src/s.jsonl")
	h.must(os.MkdirAll(filepath.Dir(h.transcript), 0o700))
	h.must(os.WriteFile(h.transcript, []byte(archived), 0o600))
	_, err := snapshot.Take(t.Context(), h.archive, snapshot.Options{Sources: h.sources()})
	h.must(err)
	h.must(os.Remove(h.transcript))
	return h
}

func (h *home) must(err error) {
	h.Helper()
	if err != nil {
		h.Fatal(err)
	}
}

func (h *home) sources() []archive.Source { return []archive.Source{{Client: "claude", Dir: h.config}} }

// decide runs a restore, and words what it did with the transcript.
func (h *home) decide(options restore.Options) string {
	options.Sources = h.sources()
	if !options.Gone {
		options.IDs = []string{"s"}
	}
	outcomes, err := restore.Run(h.archive, options)
	h.must(err)
	switch {
	case len(outcomes) == 0:
		return "skip"
	case errors.Is(outcomes[0].Err, restore.ErrDiverged):
		return "refuse"
	}
	h.must(outcomes[0].Err)
	var actions []string
	for _, step := range outcomes[0].Steps {
		h.must(step.Err)
		actions = append(actions, string(step.Action))
	}
	return strings.Join(actions, "+")
}

// isArchived reports whether some version of the transcript starts with content.
func (h *home) isArchived(content string) bool {
	a, err := archive.Open(h.archive)
	h.must(err)
	defer func() { h.must(a.Close()) }()
	for _, v := range a.Files()[0].Versions {
		var stored strings.Builder
		h.must(a.Copy(&stored, v))
		if strings.HasPrefix(stored.String(), content) {
			return true
		}
	}
	return false
}

func TestDecisions(t *testing.T) {
	const absent = "no file"
	options := []struct {
		name string
		restore.Options
	}{
		{"plain", restore.Options{}},
		{"force", restore.Options{Force: true}},
		{"repair", restore.Options{Repair: true}},
		{"recover", restore.Options{Recover: true}},
		{"gone", restore.Options{Gone: true}},
		{"move", restore.Options{ProjectDir: "/moved"}},
	}
	for _, disk := range []struct{ name, content, decisions string }{
		// The decisions are in the order of the options above.
		{"absent", absent, "create create create create create create"},
		{"same", archived, "keep keep keep keep skip create+remove"},
		{"longer", archived + line("4", "3"), "keep keep keep keep skip create+remove"},
		{"prefix", line("1", "") + line("2", "1"), "extend extend extend extend skip create+remove"},
		{"short prefix", line("1", ""), "extend extend extend extend extend create+remove"},
		{"empty", "", "extend extend extend extend extend create+remove"},
		{"branched", line("1", "") + line("8", "1"), "refuse replace repair refuse skip create+remove"},
		{"stub", `{"type":"ai-title","aiTitle":"x"}` + "\n", "refuse replace replace replace replace create+remove"},
		{"NULs", strings.Repeat("\x00", len(archived)), "refuse replace replace replace replace create+remove"},
		{"begun again", line("9", ""), "refuse replace repair repair repair create+remove"},
	} {
		for i, want := range strings.Fields(disk.decisions) {
			t.Run(disk.name+"/"+options[i].name, func(t *testing.T) {
				t.Parallel()
				h := newHome(t)
				if disk.content != absent {
					h.must(os.WriteFile(h.transcript, []byte(disk.content), 0o600))
				}
				read := func() string {
					content, err := os.ReadFile(h.transcript)
					if err != nil {
						return absent
					}
					return string(content)
				}
				dry := options[i].Options
				dry.DryRun = true
				h.decide(dry)
				if read() != disk.content {
					t.Fatal("a dry run changed the transcript")
				}

				if got := h.decide(options[i].Options); got != want {
					t.Errorf("got %s, want %s", got, want)
				}
				now := read()
				switch want {
				case "keep", "skip", "refuse":
					if now != disk.content {
						t.Errorf("the transcript changed to %q", now)
					}
				case "extend", "replace":
					if now != archived {
						t.Errorf("the transcript is %q", now)
					}
				case "repair":
					if !strings.HasPrefix(now, archived) || strings.Count(now, "\n") != 4 {
						t.Errorf("the transcript is %q", now)
					}
				}
				if disk.content != absent && now != disk.content && !h.isArchived(disk.content) {
					t.Error("what the disk had is lost")
				}
			})
		}
	}
}

func TestRootDoesNotWriteToAnotherUsersDirectory(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can write to another user's directory")
	}
	h := newHome(t)
	h.must(os.Chown(h.config, 65534, 65534))
	for _, to := range []string{"", filepath.Join(h.config, "new")} {
		_, err := restore.Run(h.archive, restore.Options{All: true, Sources: h.sources(), To: to})
		if !errors.Is(err, osutil.ErrOtherUser) {
			t.Errorf("--to %q: got %v", to, err)
		}
	}
	for _, path := range []string{h.transcript, filepath.Join(h.config, "new")} {
		if _, err := os.Stat(path); err == nil {
			t.Errorf("%s was written", path)
		}
	}
}
