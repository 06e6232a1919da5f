package main

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"scrollback/archive"
)

var redactSeeds = flag.Int("redact-seeds", 2, "how many random histories of three machines are tested; `make soak` asks for 100")

// A fleet is three machines that share a remote, and what they have been promised.
type fleet struct {
	*gitHost
	peers  []*peer
	random *rand.Rand
	values []string

	written      map[hostSession]string // all that was ever appended, before any redaction
	acknowledged map[hostSession]string // as of the last snapshot that ended well
	redacting    map[string]*peer       // the values of which a redaction has been tried, and where
	forgetting   map[string]bool        // the sessions of which a forget has been tried, and whether one ended well
	usual        map[string]time.Duration
	killed       int
}

type hostSession struct{ host, session string }

func hostOf(i int) string { return fmt.Sprint("host", i) }

func TestThreeMachinesRedactInAnyOrder(t *testing.T) {
	for seed := range *redactSeeds {
		t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) {
			f := newFleet(t, uint64(seed))
			for range 60 {
				f.step()
			}
			f.settle()
			f.check()
			t.Logf("%d values redacted, %d sessions forgotten, %d runs killed", len(f.redacting), len(f.forgetting), f.killed)
		})
	}
}

func newFleet(t *testing.T, seed uint64) *fleet {
	f := &fleet{
		gitHost: newGitHost(t), random: rand.New(rand.NewPCG(seed, 16)),
		values:  []string{leaked, otherLeaked, "pomegranate-2718-harp"},
		written: map[hostSession]string{}, acknowledged: map[hostSession]string{},
		redacting: map[string]*peer{}, forgetting: map[string]bool{}, usual: map[string]time.Duration{},
	}
	start := `{"type":"user","uuid":"r0","message":{"content":"` + strings.Join(f.values, " ") + `"}}` + "\n"
	for i := range 3 {
		p := f.newPeer(hostOf(i))
		p.add("shared", start) // each machine continues it in its own way
		f.written[hostSession{hostOf(i), "shared"}] = start
		p.run(0, "remote", "add", f.url, "--no-encryption")
		f.peers = append(f.peers, p)
	}
	return f
}

// step has a random machine do a random thing.
func (f *fleet) step() {
	i := f.random.IntN(len(f.peers))
	p := f.peers[i]
	value := f.values[f.random.IntN(len(f.values))]
	switch choice := f.random.IntN(20); {
	case choice < 4:
		f.appendTo(i, value)
	case choice < 9:
		f.appendTo(i, value)
		f.archive(i, "snapshot")
	case choice < 14:
		f.archive(i, "push")
	case choice < 16:
		f.attempt(p, "", "pull")
	case choice < 19:
		f.redacting[value] = p
		f.attempt(p, value, append([]string{"redact", "--stdin", "--yes"}, []string{"--archive-only"}[:f.random.IntN(2)]...)...)
	default:
		session := fmt.Sprintf("own%d%d", i, f.random.IntN(2))
		if _, tried := f.forgetting[session]; !tried && f.acknowledged[hostSession{hostOf(i), session}] != "" {
			f.forgetting[session] = f.attempt(p, "", "forget", "--yes", session)
		}
	}
}

// appendTo adds a value and other text to one of a machine's sessions.
func (f *fleet) appendTo(i int, value string) {
	p := f.peers[i]
	session := []string{"shared", fmt.Sprintf("own%d0", i), fmt.Sprintf("own%d1", i)}[f.random.IntN(3)]
	had := len(p.add(session, ""))
	p.say(session, "use "+value)
	now := p.talk(session, []int{100, 100, 3000, 3000, 300_000}[f.random.IntN(5)])
	f.written[hostSession{hostOf(i), session}] += now[had:]
}

// archive runs a verb that takes a snapshot.
func (f *fleet) archive(i int, verb string) {
	if !f.attempt(f.peers[i], "", verb) {
		return
	}
	for key, content := range f.written {
		if key.host == hostOf(i) {
			f.acknowledged[key] = content
		}
	}
}

// attempt runs a command, and reports whether it ended well. One in three is killed, at some moment within its usual time.
func (f *fleet) attempt(p *peer, input string, args ...string) bool {
	var output bytes.Buffer
	cmd := p.command(args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &output, &output
	moment := time.Duration(f.random.Float64() * float64(f.usual[args[0]]))
	kill := f.random.IntN(3) == 0 && moment > 0
	started := time.Now()
	f.must(cmd.Start())
	if kill {
		defer time.AfterFunc(moment, func() { _ = cmd.Process.Kill() }).Stop()
	}
	if err := cmd.Wait(); !cmd.ProcessState.Exited() {
		f.killed++
		return false
	} else if err != nil && !strings.Contains(output.String(), "occurs nowhere") { // as settle explains
		f.Fatalf("%q: %v\n%s", args, err, &output)
	}
	f.usual[args[0]] = time.Since(started)
	return true
}

// settle finishes the redactions that may have been killed too early to count, and lets every machine hear of everything.
func (f *fleet) settle() {
	f.redacting[f.values[0]] = f.peers[0]
	for value, p := range f.redacting {
		cmd := p.command("redact", "--stdin", "--yes", "--archive-only")
		cmd.Stdin = strings.NewReader(value)
		if stdout, stderr, status := outcomeOf(cmd); status != 0 && !strings.Contains(stderr, "occurs nowhere") {
			f.Fatalf("redact: %s%s", stdout, stderr)
		} else if status != 0 { // the killed run had cleaned the only copies, which were on disk
			p.say("again", value)
			f.written[hostSession{hostOf(slices.Index(f.peers, p)), "again"}] += lastLine(p.add("again", ""))
			p.redact(0, value)
		}
	}
	for range 2 {
		for _, p := range f.peers {
			p.run(0, "push")
		}
	}
	for _, p := range f.peers {
		p.run(0, "push")
		p.run(0, "redact", "--reapply", "--yes")
		p.wantIn(p.run(0, "push"), "up to date")
	}
}

func lastLine(text string) string { return text[strings.LastIndex(text[:len(text)-1], "\n")+1:] }

func (f *fleet) check() {
	var values []string
	everyone := append(slices.Clone(f.peers), f.clone("fresh", "--no-encryption"))
	for value := range f.redacting {
		values = append(values, value)
		f.wantNowhere(value, everyone...)
	}
	for key, content := range f.written {
		if f.peers[key.host[len("host")]-'0'].add(key.session, "") != redacted(content, values...) {
			f.Fatalf("the client's file of %v is not as written, less the values", key)
		}
	}
	for _, p := range everyone {
		f.checkVersions(p, values)
	}
}

// checkVersions fails unless every version in p's archive is the start of what its machine wrote, less the
// values, and all that was acknowledged and not forgotten is there.
func (f *fleet) checkVersions(p *peer, values []string) {
	a, err := archive.Open(p.inArchive(""))
	f.must(err)
	defer func() { f.must(a.Close()) }()
	commits, err := a.Commits()
	f.must(err)
	longest := map[hostSession]int{}
	for _, c := range commits {
		for _, change := range c.Changes {
			if change.Removed || change.Gone {
				continue
			}
			key := hostSession{c.Host, strings.TrimSuffix(path.Base(change.Path), ".jsonl")}
			point, err := a.At(c.ID.String())
			f.must(err)
			version, err := point.Version(a.FileAt(archive.Source{Client: "claude"}, change.Path))
			f.must(err)
			var content strings.Builder
			f.must(a.Copy(&content, version))
			if !strings.HasPrefix(redacted(f.written[key], values...), content.String()) || f.forgetting[key.session] {
				f.Fatalf("commit %s has a version of %v that was never written, or was forgotten", c.ID.Short(), key)
			}
			longest[key] = max(longest[key], content.Len())
		}
	}
	for key, content := range f.acknowledged {
		if _, tried := f.forgetting[key.session]; !tried && longest[key] < len(content) {
			f.Fatalf("%v has %d bytes of the %d acknowledged", key, longest[key], len(content))
		}
	}
}
