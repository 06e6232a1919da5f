package main

import (
	"bufio"
	"flag"
	"fmt"
	"maps"
	"os"
	"strings"
	"sync"
	"testing"
	"time"
)

var kills = flag.Int("kills", 12, "how many runs the crash test kills; `make soak` asks for 200")

// killSometime reports whether the run was killed, at a random moment within
// its usual time, rather than finishing.
func (m *machine) killSometime(usual map[string]time.Duration, args ...string) bool {
	cmd, started := m.command(args...), time.Now()
	if limit := usual[args[0]]; limit > 0 {
		var out strings.Builder
		cmd.Stdout, cmd.Stderr = &out, &out
		m.must(cmd.Start())
		defer time.AfterFunc(time.Duration(m.rng.Int64N(int64(limit))), func() { _ = cmd.Process.Kill() }).Stop()
		if err := cmd.Wait(); !cmd.ProcessState.Exited() {
			usual[args[0]] += limit / 10
			return true
		} else if err != nil {
			m.Fatalf("%q: %v\n%s", args, err, &out)
		}
	} else {
		m.expect(0, args...)
	}
	usual[args[0]] = time.Since(started)
	return false
}

func TestKillAtAnyMomentLosesNothing(t *testing.T) {
	m := newMachine(t)
	written, acknowledged := map[string]string{"s0": m.talk("s0", 1000)}, map[string]string{}
	m.expect(0, "snapshot")
	usual, killed := map[string]time.Duration{}, map[string]int{}
	for round, total := 0, 0; total < *kills; round++ {
		session := fmt.Sprint("s", m.rng.IntN(3))
		written[session] = m.talk(session, []int{2000, 2000, 20_000, 20_000, 1200_000}[m.rng.IntN(5)]/(1+round/40))
		args := []string{"snapshot"}
		switch round % 4 {
		case 2:
			args = []string{"restore", "--all", "--to", fmt.Sprint("restored", round)}
		case 3: // upkeep: forgetting rewrites the whole store
			m.talk(fmt.Sprint("doomed", round, "x"), 1000)
			m.expect(0, "snapshot")
			maps.Copy(acknowledged, written)
			args = []string{"forget", "--yes", fmt.Sprint("doomed", round, "x")}
		}
		if !m.killSometime(usual, args...) {
			if args[0] == "snapshot" {
				maps.Copy(acknowledged, written)
			}
			continue
		}
		total, killed[args[0]] = total+1, killed[args[0]]+1
		m.expect(0, [][]string{{"log", "--all"}, {"grep", "-c", "said"}, {"verify"}, {"snapshot"}, {"versions", "s0"}}[m.rng.IntN(5)]...)
		m.expect(0, "verify")
		for session, content := range acknowledged {
			if got := m.expect(0, "show", "--raw", session); !strings.HasPrefix(got, content) || !strings.HasPrefix(written[session], got) {
				t.Fatalf("after killing %q, %s has %d bytes of the %d acknowledged", args, session, len(got), len(content))
			}
		}
		if args[0] == "restore" {
			m.wantRestoreToFinish(args)
		} else {
			m.wantCachesToBeTrue()
		}
	}
	m.expect(0, "snapshot")
	for session, content := range written {
		m.wantArchived(session, content)
	}
	if output := m.expect(0, "verify"); strings.Contains(output, "set aside") {
		t.Fatalf("a kill was taken for damage:\n%s", output)
	}
	t.Logf("killed: %v", killed)
}

// wantCachesToBeTrue checks that the caches give the answers that new ones would, and leaves them as they were.
func (m *machine) wantCachesToBeTrue() {
	answers := func() string { return m.expect(0, "log", "--all", "--json") + m.expect(0, "grep", "-c", "said") }
	cache, aside := m.inArchive("cache"), m.path("cache-aside")
	cached := answers()
	m.must(os.Rename(cache, aside))
	if fresh := answers(); fresh != cached {
		m.Fatalf("after a kill the caches give\n%s\nand new ones\n%s", cached, fresh)
	}
	m.must(os.RemoveAll(cache))
	m.must(os.Rename(aside, cache))
}

// wantRestoreToFinish checks that a killed restore left only whole files, and that the next leaves nothing else.
func (m *machine) wantRestoreToFinish(args []string) {
	dir := m.path(args[len(args)-1])
	m.must(os.MkdirAll(dir, 0o700))
	left, err := readTree(dir)
	m.must(err)
	m.expect(0, args...)
	finished, err := readTree(dir)
	m.must(err)
	for path, content := range left {
		if strings.HasSuffix(path, ".jsonl") && !strings.HasSuffix(content, "}\n") || !strings.Contains(path, ".scrollback-") && !strings.HasPrefix(finished[path], content) {
			m.Fatalf("%s was left half written", path)
		}
	}
	for path := range finished {
		if !strings.HasSuffix(path, ".jsonl") {
			m.Fatalf("%s was left behind", path)
		}
	}
	m.must(os.RemoveAll(dir))
}

func TestManySnapshotsAtOnceBesideAStalledReader(t *testing.T) {
	m := newMachine(t)
	m.talk("long", 3<<20)
	m.expect(0, "snapshot")
	stalled := m.command("grep", "said")
	pipe, err := stalled.StdoutPipe()
	m.must(err)
	m.must(stalled.Start())
	_, err = bufio.NewReader(pipe).ReadString('\n')
	m.must(err)

	// The grep cannot end before the pipe is read, so whatever finishes was not waiting for it.
	var running sync.WaitGroup
	written := map[string]string{}
	for i := range 16 {
		session := fmt.Sprintf("s%02d", i)
		written[session] = m.talk(session, 5000)
		for _, args := range [][]string{{"snapshot"}, [][]string{{"log", "--all"}, {"grep", "-l", "said"}, {"verify"}, {"show", "--raw", "long"}}[i%4]} {
			running.Go(func() {
				if stdout, stderr, status := m.try(args...); status != 0 {
					t.Errorf("%q: exit status %d\n%.500s%s", args, status, stdout, stderr)
				}
			})
		}
	}
	running.Wait()
	for session, content := range written {
		m.wantArchived(session, content)
	}
	m.expect(0, "verify")
	m.must(pipe.Close())
	m.must(stalled.Wait()) // a closed pipe is no failure
}
