//go:build e2e

package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"scrollback/cmd/internal/rig"
	"scrollback/internal/evidence"
)

var seed = flag.Uint64("seed", 1, "varies the series of changes to files")

// A watchedFile is one that a client works on, with every state that it has had.
type watchedFile struct {
	path             string
	mark, end, final string // its byte order mark, its line end, and what follows its last line
	lines            int

	mu       sync.Mutex
	had      map[string]bool
	recorded map[string]bool // the states that the client saw whole
}

// look notes the file's state, and returns it.
func (f *watchedFile) look() string {
	data, _ := os.ReadFile(f.path) // a missing file shows as a state that nothing matches
	f.mu.Lock()
	defer f.mu.Unlock()
	f.had[string(data)] = true
	return string(data)
}

func (f *watchedFile) record(states ...string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, state := range states {
		f.recorded[state] = true
	}
}

// text returns new contents in the file's form. Each line has a key for an edit to find.
func (f *watchedFile) text(rng *rand.Rand) string {
	lines := make([]string, f.lines)
	for i := range lines {
		lines[i] = fmt.Sprintf("\tkey%d: สวัสดี $& often %d", i, rng.Int())
	}
	return f.mark + strings.Join(lines, f.end) + f.final
}

// fileTools makes the calls of one client.
type fileTools struct {
	read  func(path string, whole bool) rig.Step
	write func(path, text string) rig.Step
	edit  func(path, old, replacement string, all bool) rig.Step
}

func jsonCall(tool string, input map[string]any) rig.Step {
	encoded, _ := json.Marshal(input) // strings and numbers always encode
	return rig.Call(tool, string(encoded))
}

var claudeFileTools = fileTools{
	read: func(path string, whole bool) rig.Step {
		if whole {
			return jsonCall("Read", map[string]any{"file_path": path})
		}
		return jsonCall("Read", map[string]any{"file_path": path, "limit": 2})
	},
	write: func(path, text string) rig.Step {
		return jsonCall("Write", map[string]any{"file_path": path, "content": text})
	},
	edit: func(path, old, replacement string, all bool) rig.Step {
		return jsonCall("Edit", map[string]any{"file_path": path, "old_string": old, "new_string": replacement, "replace_all": all})
	},
}

var geminiFileTools = fileTools{
	read: func(path string, whole bool) rig.Step {
		if whole {
			return jsonCall("read_file", map[string]any{"file_path": path})
		}
		return jsonCall("read_file", map[string]any{"file_path": path, "start_line": 1, "end_line": 2})
	},
	write: func(path, text string) rig.Step {
		return jsonCall("write_file", map[string]any{"file_path": path, "content": text})
	},
	edit: func(path, old, replacement string, all bool) rig.Step {
		return jsonCall("replace", map[string]any{
			"file_path": path, "old_string": old, "new_string": replacement, "allow_multiple": all, "instruction": "edit",
		})
	},
}

// do is a step that runs work between two of the client's calls.
func do(work func()) rig.Step { return rig.Until(func() bool { work(); return true }) }

// A fileSeries makes random steps on some files.
type fileSeries struct {
	t     *testing.T
	rng   *rand.Rand
	tools fileTools
	files []*watchedFile
}

func newFileSeries(t *testing.T, h *rig.Home, seed uint64, tools fileTools) fileSeries {
	s := fileSeries{t: t, rng: rand.New(rand.NewPCG(seed, 0)), tools: tools}
	for _, f := range []*watchedFile{
		{path: "lf.txt", end: "\n", final: "\n", lines: 6},
		{path: "crlf.txt", end: "\r\n", final: "\r\n", lines: 6},
		{path: "ไม่จบ.txt", end: "\n", lines: 6},
		{path: "bom.txt", mark: evidence.ByteOrderMark, end: "\r\n", final: "\r\n", lines: 6},
		{path: "large.txt", end: "\n", final: "\n", lines: 300}, // too large for Claude Code to record its original
	} {
		f.path = filepath.Join(h.Work, f.path)
		f.had, f.recorded = map[string]bool{}, map[string]bool{}
		check(t, os.WriteFile(f.path, []byte(f.text(s.rng)), 0o600))
		f.look()
		s.files = append(s.files, f)
	}
	return s
}

// steps returns n random actions. WithOriginals says that the client records what a small file held before a change.
func (s fileSeries) steps(n int, withOriginals bool) []rig.Step {
	var steps []rig.Step
	for range n {
		f := s.files[s.rng.IntN(len(s.files))]
		read := []rig.Step{s.tools.read(f.path, true), do(func() { f.record(f.look()) })}
		// change notes the states around a call, if it had an effect.
		change := func(call rig.Step, recordsBefore, recordsAfter bool) {
			var before string
			steps = append(steps, do(func() { before = f.look() }), call, do(func() {
				if after := f.look(); after != before && recordsBefore {
					f.record(before, after)
				} else if after != before && recordsAfter {
					f.record(after)
				}
			}))
		}
		hasOriginal := withOriginals && f.lines < 100
		key := fmt.Sprintf("key%d:", s.rng.IntN(6))
		switch stamp := fmt.Sprint(" ใหม่", s.rng.Int()); s.rng.IntN(9) {
		case 0:
			steps = append(steps, read...)
		case 1:
			steps = append(steps, s.tools.read(f.path, false))
		case 2:
			change(s.tools.write(f.path, f.text(s.rng)), hasOriginal, true)
		case 3: // an edit that follows a whole read is recoverable, with or without its original
			steps = append(steps, read...)
			change(s.tools.edit(f.path, key, key+stamp+"\n\tand a line", false), hasOriginal, true)
		case 4:
			change(s.tools.edit(f.path, key, key+stamp, false), hasOriginal, false)
		case 5:
			change(s.tools.edit(f.path, "often", "often"+stamp[:14], true), hasOriginal, false)
		case 6:
			change(s.tools.edit(f.path, "often", "once", false), hasOriginal, false) // it fails, having many matches
		default:
			steps = append(steps, do(func() {
				changed := strings.Replace(f.look(), key, key+" outside"+stamp, 1)
				if err := os.WriteFile(f.path, []byte(changed), 0o600); err != nil {
					s.t.Error(err)
				}
				f.look()
			}))
		}
	}
	return steps
}

// checkCopies fails the test unless the copies that cat offers are states that the files had, and
// include all that the client recorded. The files are deleted first, so that only the archive tells.
// Unless strict is set, a copy that says that its form is assumed need only have the right text.
func checkCopies(t *testing.T, h *rig.Home, files []*watchedFile, strict bool) {
	t.Helper()
	h.Run("scrollback", "snapshot")
	sources := map[string]int{}
	for _, f := range files {
		check(t, os.Remove(f.path))
		plainHad, offered := map[string]bool{}, map[string]bool{}
		for state := range f.had {
			plainHad[evidence.Plain(state)] = true
		}
		list, _ := h.Command("scrollback", "cat", "--list", "--json", f.path).Output() // it fails if there is no copy
		for row := range strings.Lines(string(list)) {
			content := h.Run("scrollback", "cat", "--copy", gjson.Get(row, "copy").Str, f.path)
			doubt := gjson.Get(row, "doubt").Str
			sources[strings.TrimSpace(gjson.Get(row, "source").Str+" "+doubt)]++
			if !f.had[content] && (strict || doubt != "form-assumed" || !plainHad[evidence.Plain(content)]) {
				t.Errorf("the file never held this copy: %s%.300q", row, content)
			}
			offered[evidence.Plain(content)] = true
		}
		for state := range f.recorded {
			if !offered[evidence.Plain(state)] {
				t.Errorf("%s: no copy has the recorded state %.300q", f.path, state)
			}
		}
	}
	if len(sources) < 3 {
		t.Error("the series gave too few kinds of copy to show anything")
	}
	t.Log("copies by source:", sources)
}

func TestCatOffersWhatClaudeRecordedAndNothingElse(t *testing.T) {
	// Without a terminal the client makes no backups unless it is asked to, and then nothing may show a file's first form.
	for name, backups := range map[string]bool{"with backups": true, "without": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := rig.NewHome(t)
			if backups {
				h.Env = append(h.Env, "CLAUDE_CODE_ENABLE_SDK_FILE_CHECKPOINTING=1")
			}
			series := newFileSeries(t, h, *seed, claudeFileTools)
			agent := rig.Call("Agent", `{"subagent_type":"general-purpose","description":"Edit","prompt":"help out","run_in_background":false}`)
			h.Script("first turn", append(series.steps(45, true), agent)...)
			h.Script("help out", series.steps(30, false)...)
			h.Script("second turn", series.steps(35, true)...)
			const tools = "--allowedTools=Read,Write,Edit,Agent"
			h.Run("claude", tools, "--permission-mode=acceptEdits", "--session-id", claudeID, "-p", "first turn")
			h.Run("claude", tools, "--permission-mode=acceptEdits", "--resume", claudeID, "-p", "second turn")
			checkCopies(t, h, series.files, backups)
		})
	}
}

func TestCatOffersWhatGeminiRecordedAndNothingElse(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t)
	series := newFileSeries(t, h, *seed, geminiFileTools)
	// After 30 calls the client asks its model whether it is in a loop, and the mock has no answer to that.
	h.Script("first turn", series.steps(22, true)...)
	h.Run("gemini", "--yolo", "-p", "first turn")
	checkCopies(t, h, series.files, false)
}

func TestCatReplaysCodexPatchesOnlyWithinATurn(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t)
	f := &watchedFile{path: filepath.Join(h.Work, "pond.txt"), had: map[string]bool{}, recorded: map[string]bool{}}
	patch := func(action, body string) rig.Step {
		return rig.Call("apply_patch", "*** Begin Patch\n*** "+action+" File: pond.txt\n"+body+"*** End Patch\n")
	}
	recorded, unrecorded := do(func() { f.record(f.look()) }), do(func() { f.look() })
	h.Script("first turn",
		patch("Add", "+นกยาง\n+frog\n+newt\n+pike\n"), recorded,
		patch("Update", "@@\n-absent\n+refused\n"),
		patch("Update", "@@\n-frog\n+\ttoad\n"), recorded,
		rig.Call("exec_command", `{"cmd":"echo eel | tee -a *.txt"}`), unrecorded,
		patch("Update", "@@\n-นกยาง\n+egret\n"), recorded, // its deletion records it
		patch("Delete", ""),
		patch("Add", "+one\n+two\n+three\n"), recorded)
	id := codexSession(h, "first turn")
	check(t, os.WriteFile(f.path, []byte(f.look()+"outside\n"), 0o600))
	h.Script("second turn", unrecorded, patch("Update", "@@\n-one\n+1\n"), unrecorded)
	codexExec(h, "resume", id, "second turn")
	checkCopies(t, h, []*watchedFile{f}, true)
}
