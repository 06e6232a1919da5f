package setup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// These are the templates of a job's two unit files. The command goes through
// a shell, since systemd refuses a program whose path has quotes in it.
const (
	execPrefix  = `ExecStart=/bin/sh -c "`
	serviceUnit = `[Unit]
Description=Archive coding-agent transcripts

[Service]
Type=oneshot
` + execPrefix + `%s"
SuccessExitStatus=3
Nice=10
`
	timerUnit = `[Unit]
Description=Archive coding-agent transcripts every hour

[Timer]
OnCalendar=*-*-* *:%02d:00
Persistent=true

[Install]
WantedBy=timers.target
`
)

// timers is the Scheduler that keeps a service and a timer for each job among the user's systemd units.
type timers struct {
	dir  string
	jobs []Job
}

// readTimers finds the jobs in the user's unit files, without asking systemd.
func readTimers() *timers {
	config := os.Getenv("XDG_CONFIG_HOME")
	if !filepath.IsAbs(config) {
		home, _ := os.UserHomeDir() // without one there is no systemd user instance either
		config = filepath.Join(home, ".config")
	}
	t := &timers{dir: filepath.Join(config, "systemd", "user")}
	unescape := strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\n`, "\n", `\r`, "\r", "%%", "%", "$$", "$")
	names, _ := fs.Glob(os.DirFS(t.dir), "scrollback-*.service") // the pattern is well formed
	for _, name := range names {
		unit, _ := os.ReadFile(filepath.Join(t.dir, name)) // one that cannot be read does not run either
		_, command, _ := strings.Cut(string(unit), execPrefix)
		command, _, _ = strings.Cut(command, "\"\n")
		if job, ours := parseJob(unescape.Replace(command), scheduledArguments); ours {
			t.jobs = append(t.jobs, job)
		}
	}
	return t
}

func systemctl(args ...string) error {
	_, err := runTool("", append([]string{"systemctl", "--user"}, args...)...)
	return err
}

func unitName(job Job, kind string) string { return "scrollback-" + job.ID() + "." + kind }

// available reports whether the user has a systemd instance that answers.
func (*timers) available() bool { return systemctl("show-environment") == nil }

func (*timers) Name() string { return "your systemd timers" }

func (t *timers) Jobs() []Job { return t.jobs }

func (*timers) Running(job Job) bool {
	timer := unitName(job, "timer")
	return systemctl("is-enabled", timer) == nil && systemctl("is-active", timer) == nil
}

func (t *timers) Set(job Job) error {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`, "%", "%%", "$", "$$")
	service := fmt.Sprintf(serviceUnit, escape.Replace(job.ScheduledCommand()))
	timer := fmt.Sprintf(timerUnit, job.minute())
	err := errors.Join(
		replaceFile(filepath.Join(t.dir, unitName(job, "service")), service),
		replaceFile(filepath.Join(t.dir, unitName(job, "timer")), timer),
	)
	if err != nil {
		return err
	}
	if err := systemctl("daemon-reload"); err != nil {
		return err
	}
	return systemctl("enable", "--now", unitName(job, "timer"))
}

// Remove implements Scheduler. It succeeds even where systemd does not answer,
// as over ssh: a timer without its files runs nothing after the next login.
func (t *timers) Remove(job Job) error {
	timer := unitName(job, "timer")
	_ = systemctl("disable", "--now", timer)
	for _, name := range []string{filepath.Join("timers.target.wants", timer), timer, unitName(job, "service")} {
		if err := os.Remove(filepath.Join(t.dir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	_ = systemctl("daemon-reload")
	return nil
}
