package setup

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// cronSuffix ends this program's lines. Failures go to the log, not to hourly mail.
const cronSuffix = " >/dev/null 2>&1 # scrollback"

// A crontab is the user's table.
type crontab struct{ lines []string }

func readCrontab() (*crontab, error) {
	text, err := runTool("", "crontab", "-l")
	// Taking any other failure for an empty table would have Set wipe the real one.
	if failure, ok := errors.AsType[*toolError](err); ok && !meansNoTable(failure.said) {
		return nil, err
	}
	return &crontab{slices.Collect(strings.Lines(text))}, nil
}

// meansNoTable knows the words of Vixie cron's heirs, and of BusyBox.
func meansNoTable(said string) bool {
	return strings.Contains(said, "no crontab") || strings.Contains(said, "can't open") && strings.Contains(said, "No such file")
}

// parseCronLine returns the time fields and the job of one of this program's lines.
func parseCronLine(line string) (times string, job Job, ours bool) {
	line, marked := strings.CutSuffix(strings.TrimSpace(line), cronSuffix)
	if !marked || strings.HasPrefix(line, "#") {
		return "", Job{}, false
	}
	fields, command := 5, line
	if strings.HasPrefix(line, "@") {
		fields = 1
	}
	for range fields {
		command = strings.TrimLeft(command[max(0, strings.IndexAny(command, " \t")):], " \t")
	}
	job, ours = parseJob(command, scheduledArguments)
	return line[:len(line)-len(command)], job, ours
}

func (*crontab) Name() string { return "your crontab" }

func (*crontab) Running(Job) bool { return true }

func (c *crontab) Jobs() (jobs []Job) {
	for _, line := range c.lines {
		if _, job, ours := parseCronLine(line); ours {
			jobs = append(jobs, job)
		}
	}
	return jobs
}

// Set keeps the place and the times of a line that is there, which its owner may have chosen.
func (c *crontab) Set(job Job) error {
	command := job.ScheduledCommand()
	if strings.ContainsAny(command, "\r\n") {
		return fmt.Errorf("a crontab cannot hold a path with a line break: %q", command)
	}
	times, lines := fmt.Sprintf("%d * * * * ", job.minute()), c.without(job)
	at := slices.IndexFunc(c.lines, isLineFor(job))
	if at >= 0 {
		times, _, _ = parseCronLine(c.lines[at])
	} else {
		at = len(lines)
	}
	return c.write(slices.Insert(lines, at, times+command+cronSuffix))
}

func (c *crontab) Remove(job Job) error { return c.write(c.without(job)) }

func (c *crontab) without(job Job) []string {
	return slices.DeleteFunc(slices.Clone(c.lines), isLineFor(job))
}

func isLineFor(job Job) func(string) bool {
	return func(line string) bool {
		_, other, ours := parseCronLine(line)
		return ours && other.ClientDir == job.ClientDir
	}
}

func (*crontab) write(lines []string) error {
	var table strings.Builder
	for _, line := range lines {
		table.WriteString(strings.TrimSuffix(line, "\n") + "\n")
	}
	_, err := runTool(table.String(), "crontab", "-")
	return err
}
