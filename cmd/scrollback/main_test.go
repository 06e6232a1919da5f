package main

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/rogpeppe/go-internal/testscript"
)

// Scripts run with a cleared environment, a throw-away home, and stand-ins for
// every program that could reach outside it.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"scrollback":  main,
		"crontab":     standInCrontab,
		"launchctl":   standInLaunchctl,
		"systemctl":   standInRecorder("systemctl"),
		"claude":      standInRecorder("claude"),
		"codex":       standInRecorder("codex"),
		"gemini":      standInRecorder("gemini"),
		"opencode":    standInOpencode("opencode"),
		"kilo":        standInOpencode("kilo"),
		"goose":       standInGoose,
		"onterminal":  onTerminal,
		"clientpaths": printClientPaths,
	})
}

// scriptCommands are the scripts' own commands. Other test files may add to them.
var scriptCommands = map[string]func(*testscript.TestScript, bool, []string){
	"status":   cmdStatus,
	"sametree": cmdSameTree,
	"append":   cmdAppend,
	"write":    cmdWrite,
	"copytree": cmdCopyTree,
	"capture":  cmdCapture,
	"await":    cmdAwait,
}

func TestScripts(t *testing.T) { runScripts(t, "testdata/script") }

// runScripts runs the scripts in dir, with some NAME=value pairs added to their environment.
func runScripts(t *testing.T, dir string, variables ...string) {
	testscript.Run(t, testscript.Params{
		Dir:                 dir,
		RequireExplicitExec: true,
		Cmds:                scriptCommands,
		Condition: func(condition string) (bool, error) {
			name, ok := strings.CutPrefix(condition, "env:")
			if !ok {
				return false, fmt.Errorf("unknown condition %q", condition)
			}
			return slices.ContainsFunc(variables, func(pair string) bool { return strings.HasPrefix(pair, name+"=") }), nil
		},
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, variables...)
			home := filepath.Join(env.WorkDir, "home")
			env.Setenv("HOME", home)
			env.Setenv("TZ", "UTC")
			env.Setenv("ARCHIVE", filepath.Join(home, ".local/share/scrollback"))
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return os.MkdirAll(home, 0o700)
		},
	})
}

// standInRecorder prints how it was called, and appends that to ~/NAME.calls.
func standInRecorder(name string) func() {
	return func() {
		dir, _ := os.Getwd()
		line := fmt.Sprintf("%s %q in %s\n", name, os.Args[1:], dir)
		fmt.Print(line)
		if err := appendFile(filepath.Join(os.Getenv("HOME"), name+".calls"), line); err != nil {
			os.Exit(1)
		}
	}
}

// standInCrontab keeps the table in ~/crontab.
func standInCrontab() {
	path := filepath.Join(os.Getenv("HOME"), "crontab")
	var table bytes.Buffer
	if os.Args[1] != "-l" {
		if _, err := table.ReadFrom(os.Stdin); err != nil || os.WriteFile(path, table.Bytes(), 0o600) != nil {
			os.Exit(1)
		}
	} else if data, err := os.ReadFile(path); err == nil {
		fmt.Printf("%s", data)
	} else {
		fmt.Fprintln(os.Stderr, "no crontab for tester")
		os.Exit(1)
	}
}

// onTerminal runs its arguments on an 80-column terminal, types its standard
// input there, and prints what the terminal was sent.
func onTerminal() {
	cmd := exec.Command(os.Args[1], os.Args[2:]...)
	cmd.Env = append([]string{"PAGER=", "TERM=xterm"}, os.Environ()...)
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 40, Cols: 80})
	if err != nil {
		panic(err)
	}
	go func() { _, _ = terminal.ReadFrom(os.Stdin) }()
	var screen bytes.Buffer
	_, _ = screen.ReadFrom(terminal) // it ends with EIO
	fmt.Print(strings.ReplaceAll(screen.String(), "\r\n", "\n"))
	_ = cmd.Wait()
	os.Exit(cmd.ProcessState.ExitCode())
}

// status N program args... runs a program that must exit with N.
func cmdStatus(ts *testscript.TestScript, _ bool, args []string) {
	got, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
}

// [!] sametree A B compares the names and bytes of two directories' files.
func cmdSameTree(ts *testscript.TestScript, neg bool, args []string) {
	a, errA := readTree(ts.MkAbs(args[0]))
	b, errB := readTree(ts.MkAbs(args[1]))
	ts.Check(errors.Join(errA, errB))
	if difference := treeDifference(a, b); len(a) == 0 || (difference != "") != neg {
		ts.Fatalf("%s has %d files; difference from %s: %q", args[0], len(a), args[1], difference)
	}
}

func readTree(dir string) (map[string]string, error) {
	files := map[string]string{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			var data []byte
			data, err = os.ReadFile(filepath.Join(dir, path))
			files[path] = string(data)
		}
		return err
	})
	return files, err
}

func treeDifference(a, b map[string]string) string {
	for path, content := range a {
		if other, ok := b[path]; !ok || other != content {
			return path
		}
	}
	for path := range b {
		if _, ok := a[path]; !ok {
			return path
		}
	}
	return ""
}

// append FILE TEXT... adds text, in which Go's escapes such as \n and \x00 count.
// A TEXT of the form <NAME stands for that file's bytes.
func cmdAppend(ts *testscript.TestScript, _ bool, args []string) {
	var content strings.Builder
	for _, text := range args[1:] {
		if name, ok := strings.CutPrefix(text, "<"); ok {
			content.WriteString(ts.ReadFile(name))
			continue
		}
		unquoted, err := strconv.Unquote(`"` + strings.ReplaceAll(text, `"`, `\"`) + `"`)
		ts.Check(err)
		content.WriteString(unquoted)
	}
	ts.Check(os.MkdirAll(filepath.Dir(ts.MkAbs(args[0])), 0o700))
	ts.Check(appendFile(ts.MkAbs(args[0]), content.String()))
}

// write FILE TEXT... is append to a file that is emptied first.
func cmdWrite(ts *testscript.TestScript, neg bool, args []string) {
	if err := os.Truncate(ts.MkAbs(args[0]), 0); !errors.Is(err, fs.ErrNotExist) {
		ts.Check(err)
	}
	cmdAppend(ts, neg, args)
}

func appendFile(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}

// copytree FROM TO copies a directory.
func cmdCopyTree(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(os.CopyFS(ts.MkAbs(args[1]), os.DirFS(ts.MkAbs(args[0]))))
}

// capture NAME REGEXP sets $NAME to the first group of a match in the last output.
func cmdCapture(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile("(?m)" + args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if match == nil {
		ts.Fatalf("no match for %s", args[1])
	}
	ts.Setenv(args[0], match[1])
}

// await program args... runs a program again and again until it succeeds.
func cmdAwait(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(time.Minute); ts.Exec(args[0], args[1:]...) != nil; time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			ts.Fatalf("it never succeeded")
		}
	}
}
