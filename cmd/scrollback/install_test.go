package main

import (
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() {
	scriptCommands["hasmode"] = cmdHasMode
	scriptCommands["capturefile"] = cmdCaptureFile
	scriptCommands["findprogram"] = cmdFindProgram
	scriptCommands["runcron"] = cmdRunCron
	scriptCommands["age"] = cmdAgeFile
	scriptCommands["awaitfile"] = cmdAwaitFile
	scriptCommands["awaitoutput"] = cmdAwaitOutput
}

// hasmode FILE OCTAL checks a file's permissions.
func cmdHasMode(ts *testscript.TestScript, _ bool, args []string) {
	info, err := os.Stat(ts.MkAbs(args[0]))
	ts.Check(err)
	if got := strconv.FormatUint(uint64(info.Mode().Perm()), 8); got != args[1] {
		ts.Fatalf("mode %s, want %s", got, args[1])
	}
}

// capturefile NAME FILE REGEXP is capture for a file.
func cmdCaptureFile(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile("(?m)" + args[2]).FindStringSubmatch(ts.ReadFile(args[1]))
	if match == nil {
		ts.Fatalf("no match for %s", args[2])
	}
	ts.Setenv(args[0], match[1])
}

// findprogram NAME PROGRAM sets $NAME to the path of one of TestMain's programs.
func cmdFindProgram(ts *testscript.TestScript, _ bool, args []string) {
	path, err := exec.LookPath(args[1])
	ts.Check(err)
	ts.Setenv(args[0], path)
}

// runcron FILE runs a one-line crontab as Debian's cron would: a backslash
// escapes % and itself, a bare % ends the command, and only HOME is set.
func cmdRunCron(ts *testscript.TestScript, _ bool, args []string) {
	command := strings.SplitN(ts.ReadFile(args[0]), " ", 6)[5]
	command, _, _ = strings.Cut(strings.NewReplacer(`\\`, `\`, `\%`, "%", "%", "\n").Replace(command), "\n")
	cmd := exec.Command("/bin/sh", "-c", command)
	cmd.Env = []string{"HOME=" + ts.Getenv("HOME")}
	ts.Check(cmd.Run())
}

// age FILE DAYS dates a file that many days back.
func cmdAgeFile(ts *testscript.TestScript, _ bool, args []string) {
	days, err := strconv.Atoi(args[1])
	ts.Check(err)
	then := time.Now().AddDate(0, 0, -days)
	ts.Check(os.Chtimes(ts.MkAbs(args[0]), then, then))
}

// awaitfile TEXT FILE waits until the file holds text.
func cmdAwaitFile(ts *testscript.TestScript, _ bool, args []string) {
	awaitText(ts, args[0], func() string {
		data, _ := os.ReadFile(ts.MkAbs(args[1])) // it may not be there yet
		return string(data)
	})
}

// awaitoutput TEXT program args... runs a program again and again until it prints text.
func cmdAwaitOutput(ts *testscript.TestScript, _ bool, args []string) {
	awaitText(ts, args[0], func() string {
		ts.Check(ts.Exec(args[1], args[2:]...))
		return ts.ReadFile("stdout")
	})
}

func awaitText(ts *testscript.TestScript, text string, read func() string) {
	for deadline := time.Now().Add(time.Minute); !strings.Contains(read(), text); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			ts.Fatalf("%q never came", text)
		}
	}
}
