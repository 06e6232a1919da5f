package main

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"scrollback/objects"
)

var randomFaults = flag.Int("faults", 8, "how many random faults each test of the hourly check tries; `make soak` asks for 150")

// hourly does what the line that `install` schedules does, and returns its output and exit status.
func (m *machine) hourly() (output string, status int) {
	stdout, stderr, status := m.try("snapshot", "--push", "--quiet", "--archive", m.inArchive(""), "--claude-dir", m.path(".claude"))
	return stdout + stderr, status
}

// installAndSweep installs, archives a history with bulk and small writes, and
// deletes the client's files. It returns what those were.
func (m *machine) installAndSweep() map[string]string {
	m.talk("large", 1300_000)
	m.expect(0, "install", "--no-hooks")
	for turn := range 6 {
		m.talk("large", 3000)
		m.talk(fmt.Sprint("small", turn%3), 5000)
		m.expect(0, "snapshot")
	}
	files, err := readTree(m.path(".claude"))
	m.must(err)
	m.must(os.RemoveAll(m.path(".claude/projects")))
	m.expect(0, "snapshot")
	return files
}

// restoresAll reports whether every file comes back as it is in want.
func (m *machine) restoresAll(want map[string]string) bool {
	m.must(os.RemoveAll(m.path("restored")))
	_, _, status := m.try("restore", "--all", "--to", "restored")
	got, _ := readTree(m.path("restored"))
	return status == 0 && treeDifference(want, got) == ""
}

// addLocalRemote adds a remote in the home, and pushes to it.
func (m *machine) addLocalRemote() {
	m.lendGit()
	m.expect(0, "remote", "add", "--no-encryption", m.path("remote.git"))
	m.expect(0, "push")
}

// keepCopy copies directories, and returns a function that puts their contents back as they were.
func (m *machine) keepCopy(dirs ...string) (putBack func()) {
	saved := m.TempDir()
	for i, dir := range dirs {
		m.must(os.CopyFS(filepath.Join(saved, fmt.Sprint(i)), os.DirFS(dir)))
	}
	return func() {
		for i, dir := range dirs {
			entries, err := os.ReadDir(dir)
			m.must(err)
			for _, entry := range entries { // the directory itself stays, since the machine id goes by its inode
				m.must(os.RemoveAll(filepath.Join(dir, entry.Name())))
			}
			m.must(os.CopyFS(dir, os.DirFS(filepath.Join(saved, fmt.Sprint(i)))))
		}
	}
}

// damageAtRandom damages one of the archive's files, and says how. Half of the
// time it picks by size, as a failing disk would, and otherwise any file.
func (m *machine) damageAtRandom() string {
	var paths, bySize []string
	m.must(filepath.WalkDir(m.inArchive(""), func(path string, entry fs.DirEntry, err error) error {
		info, infoErr := os.Stat(path)
		if err == nil && infoErr == nil && !entry.IsDir() && info.Size() > 0 {
			paths = append(paths, path)
			if entry.Name() != "DISCARD" { // a megabyte of nothing
				bySize = append(bySize, slices.Repeat([]string{path}, int(info.Size()>>12))...)
			}
		}
		return errors.Join(err, infoErr)
	}))
	if m.rng.IntN(2) == 0 {
		paths = bySize
	}
	path := paths[m.rng.IntN(len(paths))]
	data, err := os.ReadFile(path)
	m.must(err)
	at := m.rng.IntN(len(data))
	how := []string{"flipped a bit", "zeroed a page", "cut", "deleted"}[m.rng.IntN(4)]
	switch how {
	case "flipped a bit":
		data[at] ^= 1 << m.rng.IntN(8)
	case "zeroed a page":
		clear(data[at&^4095 : min(len(data), at|4095+1)])
	case "cut":
		data = data[:at]
	}
	m.must(os.WriteFile(path, data, 0o600))
	if how == "deleted" {
		m.must(os.Remove(path))
	}
	return fmt.Sprintf("%s: %s at %d", strings.TrimPrefix(path, m.inArchive("")), how, at)
}

func TestAfterRandomFaultsStatusIsGreenOnlyIfEverythingRestores(t *testing.T) {
	m := newMachine(t)
	want := m.installAndSweep()
	putBack := m.keepCopy(m.inArchive(""))
	green, red := 0, 0
	for trial := range *randomFaults {
		putBack()
		fault := m.damageAtRandom()
		if trial%2 == 0 {
			m.hourly()
		} else {
			m.try("verify")
		}
		stdout, stderr, status := m.try("status")
		restores := m.restoresAll(want)
		switch {
		case status == 0 && !restores:
			t.Errorf("%s: not everything restores, and status says:\n%s", fault, stdout)
		case status == 0:
			green++
		case status != 1 || !strings.Contains(stdout, "NOT PROTECTED"):
			t.Errorf("%s: status exits %d:\n%s%s", fault, status, stdout, stderr)
		default:
			red++
		}
	}
	t.Logf("status was green after %d faults, and red after %d", green, red)
	if green == 0 || red == 0 {
		t.Error("the faults were all harmless, or none was")
	}
}

func TestWithARemoteHourlyRunsRepairEveryRandomFault(t *testing.T) {
	m := newMachine(t)
	want := m.installAndSweep()
	m.addLocalRemote()
	putBack := m.keepCopy(m.inArchive(""), m.path("remote.git"))
	for range *randomFaults {
		putBack()
		fault := m.damageAtRandom()
		first, _ := m.hourly()
		second, _ := m.hourly()
		stdout, _, status := m.try("status")
		_, _, verified := m.try("verify")
		if status != 0 || verified != 0 || !m.restoresAll(want) {
			t.Errorf("%s: status exits %d and verify %d after these runs:\n%s\n%s\n%s", fault, status, verified, first, second, stdout)
		}
	}
}

func TestLossKeepsStatusRedUntilItIsAccepted(t *testing.T) {
	for name, finder := range map[string][]string{
		"verify":  {"verify"},
		"show":    {"show", "--raw", "large"},
		"grep":    {"grep", "-c", "said"},
		"restore": {"restore", "large", "--to", "elsewhere"},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			m.installAndSweep()
			m.expect(0, "status")
			log := m.storeFiles("*.vlog")[0]
			m.flip(log, 0.2)
			m.try(finder...)
			m.wantIn(m.expect(1, "status"), "verify --repair")

			m.hourly()
			m.must(os.RemoveAll(m.inArchive("cache")))
			if output, status := m.hourly(); status != 0 || output != "" {
				t.Fatalf("the same loss again gives status %d and %q", status, output)
			}
			m.wantIn(m.expect(1, "status"), "session large", "verify --accept-loss")

			m.wantIn(m.expect(0, "verify", "--accept-loss"), "damaged: session large", "accepted")
			m.try(finder...)
			m.hourly()
			m.expect(0, "status")

			m.must(os.Remove(m.storeFiles("*.sst")[2]))
			m.hourly()
			m.wantIn(m.expect(1, "status"), "session small")
		})
	}
}

func TestForgettingALostSessionEndsItsLoss(t *testing.T) {
	m := newMachine(t)
	m.installAndSweep()
	m.flip(m.storeFiles("*.vlog")[0], 0.2)
	m.expect(1, "verify")
	m.try("forget", "--yes", "large")
	m.hourly()
	m.expect(0, "status")
}

func TestTheHourlyRunRepairsFromTheClientsFiles(t *testing.T) {
	m := newMachine(t)
	m.talk("s", 1300_000)
	m.expect(0, "install", "--no-hooks")
	content := m.talk("s", 3000)
	m.expect(0, "snapshot")
	m.flip(m.storeFiles("*.vlog")[0], 0.2)
	output, status := m.hourly()
	if m.wantIn(output, "was repaired"); status != 0 {
		t.Fatalf("exit status %d", status)
	}
	m.must(os.RemoveAll(m.path(".claude/projects")))
	m.wantArchived("s", content)
	m.expect(0, "verify")
}

func TestLostCommitsComeBackFromTheRemote(t *testing.T) {
	m := newMachine(t)
	want := m.installAndSweep()
	m.addLocalRemote()
	m.must(os.RemoveAll(m.inArchive("store")))
	m.must(os.Remove(m.inArchive("commits")))
	m.hourly()
	m.expect(0, "status")
	if !m.restoresAll(want) {
		t.Fatal("not everything restores")
	}
}

// setStoreAside does what an earlier release did after a passing failure to
// read: it leaves the sound store set aside, and an empty one in its place.
func (m *machine) setStoreAside() string {
	dir := m.inArchive("store.damaged-20260101-000000.000")
	m.must(os.Rename(m.inArchive("store"), dir))
	m.must(objects.At(m.inArchive("")).Create())
	return dir
}

func (m *machine) storeSize() int64 {
	size, err := objects.At(m.inArchive("")).Size()
	m.must(err)
	return size
}

func TestARepairDrawsOnSetAsideStores(t *testing.T) {
	for name, journalToo := range map[string]bool{"objects": false, "commits too": true} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			want := m.installAndSweep()
			before := m.storeSize()
			dir := m.setStoreAside()
			if journalToo {
				m.must(os.Remove(m.inArchive("commits")))
				m.must(os.RemoveAll(m.inArchive("cache")))
			}
			if stdout, _, _ := m.try("status"); strings.Contains(stdout, "safe to delete") || !strings.Contains(stdout, "keep") {
				t.Fatalf("before any check, status says:\n%s", stdout)
			}
			m.wantIn(m.expect(1, "verify"), "keep it")
			m.hourly()
			m.wantIn(m.expect(0, "verify"), "you may delete it")
			m.must(os.RemoveAll(dir))
			if !m.restoresAll(want) {
				t.Fatal("not everything restores")
			}
			// Stored whole, the turns would more than double it. As deltas, they cost one more chunk for each file.
			if after := m.storeSize(); after > before+before/2 {
				t.Fatalf("the store took %d bytes, and takes %d after the repair", before, after)
			}
		})
	}
}

func TestASetAsideStoreBringsNothingForgottenBack(t *testing.T) {
	m := newMachine(t)
	m.add("secret", `{"type":"user","uuid":"s","message":{"content":"hazel-4417"}}`+"\n")
	m.installAndSweep()
	m.must(os.CopyFS(m.inArchive("store.damaged-1"), os.DirFS(m.inArchive("store"))))
	m.try("forget", "--yes", "secret")
	m.setStoreAside()
	m.expect(0, "verify", "--repair")
	m.expect(1, "grep", "--raw", "hazel-4417")
}

func TestAFileThatCannotBeReadStartsNoSalvage(t *testing.T) {
	for _, pattern := range []string{"*.vlog", "*.sst", "MANIFEST", "KEYREGISTRY"} {
		t.Run(pattern, func(t *testing.T) {
			m := newMachine(t)
			want := m.installAndSweep()
			// A link to itself can be listed but not opened, even by root.
			path := m.storeFiles(pattern)[0]
			m.must(os.Rename(path, m.path("hidden")))
			m.must(os.Symlink(path, path))
			for range 2 {
				if output, status := m.hourly(); status != 1 || strings.Contains(output, "broken") {
					t.Fatalf("exit status %d:\n%s", status, output)
				}
			}
			m.expect(1, "verify", "--repair")
			m.expect(1, "status")

			m.must(os.Rename(m.path("hidden"), path))
			m.hourly()
			m.expect(0, "status")
			if dirs, _ := filepath.Glob(m.inArchive("store.*")); len(dirs) > 0 || !m.restoresAll(want) {
				t.Fatalf("not everything restores, or it left %v", dirs)
			}
		})
	}
}
