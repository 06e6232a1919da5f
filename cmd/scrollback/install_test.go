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
