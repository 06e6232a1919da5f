package main

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// This file measures whether a long history costs more than a short one. Each
// row has two homes that differ only in their past, and that take turns.

// blockSize is the unit in which the kernel counts blocks.
const blockSize = 512

// A usage is what some runs of a command cost together.
type usage struct {
	cpu     time.Duration
	written int64 // bytes, as the kernel counts them; it counts none on tmpfs
}

// use runs a command that must succeed, and adds its cost to total.
func (w *workspace) use(total *usage, command string) {
	cmd := w.command("exec " + command)
	if output, err := cmd.CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%s: %v\n%s", command, err, output))
	}
	total.cpu += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	total.written += cmd.ProcessState.SysUsage().(*syscall.Rusage).Oublock * blockSize
}

// A home is a workspace in which one session is going on.
type home struct {
	*workspace
	g *generator
}

func (b *bench) newHome(name string) home {
	w := newWorkspace(b.current.path(name), b.program)
	w.corpus = w.path("claude")
	return home{w, newGenerator()}
}

// sessionID returns ids that are scattered, as real ones are.
func sessionID(n int) string {
	return fmt.Sprintf("%08x-0000-4000-8000-000000000000", uint32(n+1)*0x9e3779b9)
}

const liveSession = "live"

func (h home) liveTranscript() string {
	return filepath.Join(h.corpus, "projects", "-src-bench", liveSession+".jsonl")
}

// promptLine returns a line of the prompt history.
func (h home) promptLine(session string) []byte {
	const format = `{"display":%s,"pastedContents":{},"timestamp":1767225600000,"project":"/src/bench","sessionId":%q}` + "\n"
	return fmt.Appendf(nil, format, h.g.text(60), session)
}

// writePast writes sessions of about 3 kB, each with a number of lines in the prompt history and of side files.
func (h home) writePast(sessions, prompts, sideFiles int) {
	var history []byte
	for n := range sessions {
		id := sessionID(n)
		writeFile(filepath.Join(h.corpus, "projects", fmt.Sprint("-src-project", n%72), id+".jsonl"), h.g.transcript(id, 1500))
		for range prompts {
			history = append(history, h.promptLine(id)...)
		}
		for i := range sideFiles {
			writeFile(filepath.Join(h.corpus, "file-history", id, fmt.Sprint("backup@v", i)), []byte(h.g.text(200)))
		}
	}
	writeFile(filepath.Join(h.corpus, "history.jsonl"), history)
}

// takeTurn adds a short prompt to the live session and to the prompt history.
func (h home) takeTurn() {
	appendFile(h.liveTranscript(), h.g.record(liveSession, "user", h.g.text(20), ""))
	appendFile(filepath.Join(h.corpus, "history.jsonl"), h.promptLine(liveSession))
}

// measureSwept compares archives of many and of few sessions that the client has deleted. Their prompts stay in its history.
func (b *bench) measureSwept() {
	const many, few, turns = 50_000, 100, 100
	beside := fmt.Sprint("with ", few)
	homes := []home{b.newHome("many-swept"), b.newHome("few-swept")}
	var firstMemory [2]int64
	for i, sessions := range []int{many, few} {
		h := homes[i]
		h.writePast(sessions, 1, 0)
		firstMemory[i] = h.peakMemory(task{command: "scrollback snapshot"})
		check(os.RemoveAll(filepath.Join(h.corpus, "projects")))
		h.takeTurn()
		h.shell("scrollback snapshot && scrollback install --no-schedule && sync")
	}
	var used [2]usage
	for range turns {
		for i, h := range homes {
			h.takeTurn()
			h.use(&used[i], "scrollback snapshot")
		}
	}
	homes[0].takeTurn()
	b.rows = append(b.rows, row{
		work: "50,000 swept sessions: bytes written by the snapshot after a turn", unit: inBytes, beside: beside,
		ours: float64(used[0].written) / turns, theirs: float64(used[1].written) / turns,
	}, row{
		work: "Its CPU time", beside: beside, memory: homes[0].peakMemory(task{command: "scrollback snapshot"}),
		ours: used[0].cpu.Seconds() / turns, theirs: used[1].cpu.Seconds() / turns,
	})
	for _, verb := range []struct{ name, line string }{
		{"log --all -n 20", "log --all -n 20"}, {"show", "show " + sessionID(few / 2)[:8]}, {"status", "status"},
	} {
		t := task{command: "scrollback " + verb.line}
		r := row{work: "`" + verb.name + "`", beside: beside, memory: homes[0].peakMemory(t)}
		r.ours, r.theirs = medians(20, homes[0].timer(t), homes[1].timer(t))
		b.rows = append(b.rows, r)
	}
	for _, verb := range []string{"log --all", "grep -c nowhere", "search the and to of is"} { // these read the whole catalog
		b.rows = append(b.rows, row{work: "`" + verb + "`", memory: homes[0].peakMemory(search("scrollback " + verb))})
	}
	forget := task{command: "scrollback forget --yes " + sessionID(0)}
	rebuild := task{command: "scrollback snapshot", prepare: "rm -r archive/cache"}
	b.rows = append(b.rows,
		row{work: "`forget` of one", memory: homes[0].peakMemory(forget)},
		row{work: "A snapshot that must make the caches again", memory: homes[0].peakMemory(rebuild)},
		row{work: "Their first snapshot", memory: firstMemory[0]})
	b.current.shell("rm -rf many-swept few-swept")
}

// measureCrowdedHook compares all the work of a hook in a home with many files and prompts, and in one with few.
func (b *bench) measureCrowdedHook() {
	const hooks = 3 // each worker stays for eight seconds
	homes := []home{b.newHome("crowded"), b.newHome("small")}
	var firstMemory [2]int64
	for i, sessions := range []int{20_000, 20} {
		h := homes[i]
		h.writePast(sessions, 5, 4)
		h.takeTurn()
		firstMemory[i] = h.peakMemory(task{command: "scrollback snapshot"})
		const input = `{"hook_event_name":"Stop","session_id":%q,"transcript_path":%s}`
		writeFile(h.path("stop.json"), fmt.Appendf(nil, input, liveSession, jsonString(h.liveTranscript())))
	}
	var used [2]usage
	for range hooks {
		for i, h := range homes {
			h.takeTurn()
			// A detached process's time is not reported. So the hook starts a worker that
			// does nothing, and the real one is run as the hook would have run it.
			h.use(&used[i], "scrollback snapshot --hook --dry-run <stop.json")
			h.use(&used[i], "scrollback __hook snapshot --hook <stop.json")
			h.shell(`scrollback snapshot --dry-run --json | grep -q '"files_changed":0'`)
		}
	}
	b.rows = append(b.rows, row{
		work: "100,000 files and 100,000 prompts on disk: CPU time of a hook and its worker", beside: "with 100 of each",
		ours: used[0].cpu.Seconds() / hooks, theirs: used[1].cpu.Seconds() / hooks,
	}, row{
		work: "`status`", memory: homes[0].peakMemory(task{command: "scrollback status", mayExitOne: true}),
	}, row{work: "Their first snapshot", memory: firstMemory[0]})
	b.current.shell("rm -rf crowded small")
}
