//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"scrollback/cmd/internal/rig"
)

// oddDirectory is a name that a shell, cron and XML would each misread if it were not escaped.
const oddDirectory = `it's <50%> "a" & $b \%c\\ é`

// wantHourlyRun waits until a run that scrollback did not start has archived a note with text, and has finished.
func wantHourlyRun(t *testing.T, h *rig.Home, archive, text string) {
	t.Helper()
	h.Await("the hourly run", func() bool {
		out, _ := h.Command("scrollback", "status", "--json", "--archive", archive).Output() // it may find no scheduler
		var status struct {
			LastFullCheck *time.Time `json:"last_full_check"`
		}
		return json.Unmarshal(out, &status) == nil && status.LastFullCheck != nil
	})
	// With no client directory to look at, the search can find only what was archived before.
	check(t, os.RemoveAll(h.Path(".claude")))
	h.Run("scrollback", "grep", "--archive", archive, "--raw", "-F", text)
}

// inPrivateSystem prepares a shell script to run in a mount namespace whose /etc, /run and
// /var/spool are those in system. Cron then sees no table, account or home of this machine.
func inPrivateSystem(h *rig.Home, system, script string, args ...string) *exec.Cmd {
	const mounts = `for dir in run var/spool etc; do mount -n --bind "$0/$dir" "/$dir" || exit; done; `
	cmd := h.Command("cron")
	cmd.Path = "/bin/sh"
	cmd.Args = append([]string{"sh", "-c", mounts + script, system}, args...)
	cmd.SysProcAttr.Unshareflags = syscall.CLONE_NEWNS // which also keeps the mounts from spreading
	return cmd
}

// newPrivateSystem makes the directories for inPrivateSystem. Its only account has h's home.
func newPrivateSystem(t *testing.T, h *rig.Home) string {
	system := t.TempDir()
	machineID, _ := os.ReadFile("/etc/machine-id") // without the same one, the archive would take itself for a copy
	for _, dir := range []string{"etc/cron.d", "etc/pam.d", "run", "var/spool/cron/crontabs", "bin"} {
		check(t, os.MkdirAll(filepath.Join(system, dir), 0o755))
	}
	for name, content := range map[string]string{
		"passwd":     "root:x:0:0::" + h.Dir + ":/bin/sh\n",
		"group":      "root:x:0:\n",
		"machine-id": string(machineID),
		"pam.d/cron": "auth required pam_permit.so\naccount required pam_permit.so\nsession required pam_permit.so\n",
	} {
		check(t, os.WriteFile(filepath.Join(system, "etc", name), []byte(content), 0o644))
	}
	check(t, os.Symlink(h.Command("real-crontab").Path, filepath.Join(system, "bin", "crontab")))
	return system
}

func TestARealCronRunsTheInstalledLine(t *testing.T) {
	t.Parallel()
	if setgroups, _ := os.ReadFile("/proc/self/setgroups"); strings.HasPrefix(string(setgroups), "deny") {
		t.Skip("cron starts no job without real root")
	}
	h := rig.NewHome(t)
	system := newPrivateSystem(t, h)
	archive := h.Path(oddDirectory)
	run := func(script string) string {
		t.Helper()
		out, err := inPrivateSystem(h, system, `PATH="$0/bin:$PATH"; `+script, archive).CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", script, err, out)
		}
		return string(out)
	}
	h.WriteFile(".claude/plans/first.md", "before the install")
	wantAll(t, "install", run(`scrollback install --no-hooks --archive "$1"`), "added an hourly run to your crontab")
	h.WriteFile(".claude/plans/second.md", "for cron to find")

	// The line stays as it was installed. The daemon gets a time zone in which its minute is about to come.
	minute, err := strconv.Atoi(strings.Fields(run("crontab -l"))[0])
	check(t, err)
	soon := time.Now().UTC().Add(75 * time.Second).Minute()
	daemon := inPrivateSystem(h, system, `TZ="$1" exec cron -f`, fmt.Sprintf("XXX-0:%02d", (minute-soon+60)%60))
	check(t, daemon.Start())
	defer func() {
		_ = daemon.Cancel()
		_ = daemon.Wait() // it reports the signal
	}()
	wantHourlyRun(t, h, archive, "for cron to find")
	wantAll(t, "status", run(`scrollback status --archive "$1"`), "in your crontab, last ran")
	run(`scrollback uninstall`)
	if table := run("crontab -l"); table != "" {
		t.Fatalf("the table still has %q", table)
	}
}

func TestTheLaunchAgentIsAPropertyListWhoseCommandWorks(t *testing.T) {
	t.Parallel()
	h := rig.NewHome(t)
	h.WriteFile("bin/launchctl", "#!/bin/sh\necho \"$*\" >>\"$HOME/launchctl.calls\"\n")
	check(t, os.Chmod(h.Path("bin/launchctl"), 0o700))
	bin := filepath.Dir(h.Command("scrollback").Path)
	archive := h.Path(oddDirectory)
	h.Env = append(h.Env, "PATH="+h.Path("bin")+":"+bin+":/usr/bin:/bin", "CODEX_HOME="+archive+" codex")
	h.WriteFile(".claude/plans/first.md", "before the install")
	h.Run("scrollback", "install", "--no-hooks", "--archive", archive)
	path := onlyFile(t, h, "Library/LaunchAgents/*")

	const toJSON = `import json, plistlib, sys; json.dump(plistlib.load(open(sys.argv[1], "rb")), sys.stdout)`
	var agent struct {
		Label                 string
		ProgramArguments      []string
		EnvironmentVariables  map[string]string
		StartCalendarInterval map[string]int
	}
	check(t, json.Unmarshal([]byte(runTool(t, h.Dir, "python3", "-c", toJSON, path)), &agent))
	minute, hourly := agent.StartCalendarInterval["Minute"]
	if !hourly || minute > 59 || len(agent.StartCalendarInterval) != 1 || agent.Label+".plist" != filepath.Base(path) ||
		agent.EnvironmentVariables["CODEX_HOME"] != archive+" codex" {
		t.Fatalf("%s holds %+v", path, agent)
	}
	wantAll(t, "launchctl's calls", contents(t, h.Path("launchctl.calls")), fmt.Sprintf("bootstrap gui/%d %s\n", os.Getuid(), path))

	// launchd gives the program the home and these variables, and nothing else.
	h.WriteFile(".claude/plans/second.md", "for launchd to find")
	cmd := exec.CommandContext(t.Context(), agent.ProgramArguments[0], agent.ProgramArguments[1:]...)
	cmd.Dir = "/"
	cmd.Env = []string{"HOME=" + h.Dir}
	for name, value := range agent.EnvironmentVariables {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%q: %v\n%s", agent.ProgramArguments, err, out)
	}
	wantHourlyRun(t, h, archive, "for launchd to find")
	wantAll(t, "status", h.Run("scrollback", "status", "--archive", archive), "in your LaunchAgents, last ran")
}
