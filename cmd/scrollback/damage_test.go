package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"scrollback/archive/transcript"
	"scrollback/objects"
)

// flip changes one bit of a file, at a fraction of its length.
func (m *machine) flip(path string, at float64) {
	m.Helper()
	data, err := os.ReadFile(path)
	m.must(err)
	data[int(at*float64(len(data)))] ^= 1
	m.must(os.WriteFile(path, data, 0o600))
}

func (m *machine) storeFiles(pattern string) []string {
	m.Helper()
	paths, err := filepath.Glob(m.inArchive("store/" + pattern))
	if m.must(err); len(paths) == 0 {
		m.Fatalf("the store has no %s", pattern)
	}
	return paths
}

func TestADamagedObjectIsNamedAndHealed(t *testing.T) {
	m := newMachine(t)
	hurt := m.talk("hurt", 1500_000)
	m.expect(0, "snapshot")
	log := m.storeFiles("*.vlog")[0]
	sound := m.talk("sound", 2000)
	m.expect(0, "snapshot")
	m.flip(log, 0.95)

	output := m.expect(1, "verify")
	if m.wantIn(output, "damaged: session hurt", "no version is intact"); strings.Contains(output, "sound") {
		t.Fatal(output)
	}
	if stdout, _, status := m.try("show", "--raw", "hurt"); status != 1 || !strings.HasPrefix(hurt, stdout) {
		t.Fatalf("show gave status %d, or bytes that were never written", status)
	}
	m.wantIn(m.expect(2, "grep", "-c", "said"), "sound:1", "hurt.jsonl: object")

	// Beyond repair, everything else still restores.
	m.must(os.Rename(m.path(".claude"), m.path("away")))
	m.wantIn(m.expect(1, "verify", "--repair"), "beyond repair")
	m.expect(3, "restore", "--all", "--to", "restored")
	if files, err := readTree(m.path("restored")); err != nil || len(files) != 1 || files["projects/-src/sound.jsonl"] != sound {
		t.Fatalf("restored %d files: %v", len(files), err)
	}

	// The source has grown since, and still holds the lost bytes.
	m.must(os.Rename(m.path("away"), m.path(".claude")))
	grown := m.talk("hurt", 2000)
	m.wantIn(m.expect(0, "verify", "--repair"), "stored 1 damaged object again")
	m.wantArchived("hurt", hurt)
	m.expect(0, "snapshot")
	m.wantArchived("hurt", grown)
	m.expect(0, "verify")
}

func TestRehashHeals(t *testing.T) {
	m := newMachine(t)
	content := m.talk("s", 1500_000)
	m.expect(0, "snapshot")
	m.flip(m.storeFiles("*.vlog")[0], 0.5)
	m.wantIn(m.expect(0, "snapshot", "--rehash"), "was repaired")
	m.wantArchived("s", content)
}

func TestRepairRestoresWhatSurroundsALostChunk(t *testing.T) {
	m := newMachine(t)
	content := m.talk("s", 2200_000)
	m.expect(0, "snapshot")
	m.must(os.RemoveAll(m.path(".claude")))
	m.flip(m.storeFiles("*.vlog")[0], 0.4)
	m.wantIn(m.expect(1, "restore", "s"), "restore --repair s")
	m.wantIn(m.expect(3, "restore", "s", "--repair"), "lacks 52", "kB that the archive has lost")
	rest := m.add("s", "")
	for line := range strings.Lines(rest) {
		m.wantIn(content, line)
	}
	if lost := len(content) - len(rest); lost > 540_000 {
		t.Fatalf("one chunk cost %d bytes", lost)
	}
}

func TestForgetNamesTheStoreThatItSetsAside(t *testing.T) {
	m := newMachine(t)
	m.talk("hurt", 1500_000)
	m.expect(0, "snapshot")
	m.flip(m.storeFiles("*.vlog")[0], 0.5)
	m.talk("secret", 100)
	m.talk("another", 100)
	m.expect(0, "snapshot")
	m.wantIn(m.expect(3, "forget", "--yes", "secret"), "may hold it until you delete them", "store.damaged-")
	m.expect(3, "forget", "--yes", "another")
	if dirs, _ := filepath.Glob(m.inArchive("store.damaged-*")); len(dirs) != 1 {
		t.Fatalf("the same damage set aside %v", dirs)
	}
}

func TestNewBytesNeverDependOnDamagedOnes(t *testing.T) {
	m := newMachine(t)
	m.talk("filler", 1500_000)
	onlyChunk := objects.Sum([]byte(m.talk("s", 100_000)))
	m.expect(0, "snapshot")
	log, err := os.ReadFile(m.storeFiles("*.vlog")[0])
	m.must(err)
	m.flip(m.storeFiles("*.vlog")[0], float64(bytes.Index(log, onlyChunk[:])+1000)/float64(len(log)))
	grown := m.talk("s", 2000)
	m.expect(0, "snapshot")
	m.wantArchived("s", grown)
	m.wantIn(m.expect(1, "verify"), "the default version is intact")
	m.must(os.RemoveAll(m.path(".claude")))
	m.expect(0, "verify", "--repair")
}

func TestABrokenStoreIsReportedAndSetAside(t *testing.T) {
	for name, hurt := range map[string]func(*machine){
		"no MANIFEST":   func(m *machine) { m.must(os.Remove(m.inArchive("store/MANIFEST"))) },
		"bad MANIFEST":  func(m *machine) { m.flip(m.inArchive("store/MANIFEST"), 0.9) },
		"bad table end": func(m *machine) { m.flip(m.storeFiles("*.sst")[1], 0.999) },
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			swept := m.talk("swept", 1500_000)
			m.expect(0, "snapshot")
			swept += m.talk("swept", 2000)[len(swept):]
			m.expect(0, "snapshot")
			m.must(os.Remove(m.transcript("swept")))
			hurt(m)
			before, err := readTree(m.inArchive("store"))
			m.must(err)
			m.wantIn(m.expect(1, "verify"), "the object store is broken", "verify --repair")
			m.wantIn(m.expect(2, "grep", "said"), "the object store is broken")

			fresh := m.talk("fresh", 2000)
			m.wantIn(m.expect(0, "snapshot"), "set aside")
			m.wantArchived("fresh", fresh)
			m.wantArchived("swept", swept)
			m.wantIn(m.expect(0, "verify"), "a damaged store is set aside")
			dirs, _ := filepath.Glob(m.inArchive("store.damaged-*"))
			after, err := readTree(dirs[0])
			if m.must(err); treeDifference(before, after) != "" {
				t.Fatalf("%s changed in the damaged store", treeDifference(before, after))
			}
		})
	}
}

func TestALostCommitHidesNoOther(t *testing.T) {
	m := newMachine(t)
	written := map[string]string{}
	for _, session := range []string{"first", "middle", "last"} {
		written[session] = m.talk(session, 2000)
		m.expect(0, "snapshot")
	}
	m.must(os.RemoveAll(m.path(".claude")))

	// Either copy is enough.
	m.flip(m.inArchive("commits"), 0.5)
	m.must(os.RemoveAll(m.inArchive("cache")))
	m.wantArchived("middle", written["middle"])
	m.wantIn(m.expect(1, "verify"), "damaged lines")
	m.expect(0, "verify", "--repair")

	m.flip(m.inArchive("commits"), 0.5)
	m.flip(m.storeFiles("*.sst")[1], 0.5)
	m.wantIn(m.expect(1, "verify", "--repair"), "1 of the 3 commits of machine")
	m.wantArchived("first", written["first"])
	m.wantArchived("last", written["last"])
	m.expect(0, "restore", "--all")
	m.expect(0, "snapshot")
}

func TestNoStoredNameLeavesTheTarget(t *testing.T) {
	m := newMachine(t)
	m.talk("s", 100)
	m.expect(0, "snapshot")
	journal, err := os.ReadFile(m.inArchive("commits"))
	m.must(err)
	_, genuine, _ := bytes.Cut(bytes.TrimSpace(journal), []byte(" "))
	for i, path := range []string{"../escaped", "projects/../../escaped", "plans/../settings.json", m.path("escaped"), "settings.json", "history.jsonl", "projects/../t.jsonl"} {
		forged := strings.NewReplacer("projects/-src/s.jsonl", path, `"seq":1`, `"seq":`+string(rune('2'+i))).Replace(string(genuine))
		m.must(appendFile(m.inArchive("commits"), objects.Sum([]byte(forged)).String()+" "+forged+"\n"))
	}
	m.wantIn(m.expect(3, "restore", "--all", "--to", "deep/target"), `"../escaped" is not a path that Claude Code uses`)
	files, err := readTree(m.path("deep"))
	m.must(err)
	delete(files, "target/projects/-src/s.jsonl")
	if _, err := os.Stat(m.path("escaped")); err == nil || len(files) > 0 {
		t.Fatalf("it wrote %v, or outside the target", files)
	}
}

func TestLongLines(t *testing.T) {
	m := newMachine(t)
	record := func(id string, size int) string {
		return `{"type":"user","uuid":"` + id + `","message":{"content":"marker ` + id + `\n` + strings.Repeat("x", size) + `\nend of ` + id + `"}}` + "\n"
	}
	long := m.add("long", record("a", 10)+record("b", 20<<20)+record("c", 10))
	tooLong := m.add("toolong", record("d", 10)+record("e", transcript.MaxLine+2<<20)+record("f", 10))
	m.expect(0, "snapshot")
	m.wantArchived("long", long)
	m.wantArchived("toolong", tooLong)
	want := "long:1:prompt:end of a\nlong:2:prompt:end of b\nlong:3:prompt:end of c\ntoolong:1:prompt:end of d\ntoolong:3:prompt:end of f\n" +
		"scrollback: projects/-src/toolong.jsonl: skipped a line of over 64 MiB\n"
	if got := m.expect(0, "grep", "end of "); got != want {
		t.Fatalf("got:\n%s", got)
	}
	m.wantIn(m.expect(1, "grep", "in no filter at all"), "skipped a line")
}

func TestAnUnreadableFileIsNamedAndTheRestArchived(t *testing.T) {
	m := newMachine(t)
	m.talk("locked", 100)
	readable := m.talk("readable", 100)
	m.must(os.Chmod(m.transcript("locked"), 0))
	run := func(args ...string) *exec.Cmd { return m.command(args...) }
	if os.Geteuid() == 0 { // root can read anything
		const nobody = 65534
		program, err := os.ReadFile(m.command().Path)
		m.must(err)
		syscall.ForkLock.RLock() // a child that inherited the open file would make it "text file busy"
		err = os.WriteFile(m.path("scrollback"), program, 0o700)
		syscall.ForkLock.RUnlock()
		m.must(err)
		m.must(os.Chmod(filepath.Dir(m.home), 0o755))
		m.must(filepath.Walk(m.home, func(path string, _ os.FileInfo, _ error) error { return os.Chown(path, nobody, nobody) }))
		run = func(args ...string) *exec.Cmd {
			cmd := m.command(args...)
			cmd.Path, cmd.SysProcAttr = m.path("scrollback"), &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
			return cmd
		}
	}
	if stdout, stderr, status := outcomeOf(run("snapshot")); status != 3 || !strings.Contains(stderr, "locked.jsonl: permission denied") || !strings.Contains(stdout, "1 file changed") {
		t.Fatalf("exit status %d\n%s%s", status, stdout, stderr)
	}
	if stdout, stderr, _ := outcomeOf(run("show", "--raw", "readable")); stdout != readable {
		t.Fatalf("the readable file was not archived: %s", stderr)
	}
}
