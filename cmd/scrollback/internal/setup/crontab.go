package setup

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// cronSuffix ends each of this program's lines, and so identifies them. It
// discards the output, since failures belong in the log and not in hourly mail.
const cronSuffix = " >/dev/null 2>&1 # scrollback"

// A crontab is the Scheduler that edits the user's cron table.
type crontab struct{ lines []string }

func readCrontab() (*crontab, error) {
	text, err := runTool("", "crontab", "-l")
	// If any other failure were taken for an empty table, Set would wipe the real one.
	if failure, ok := errors.AsType[*toolError](err); ok && !meansNoTable(failure.said) {
		return nil, err
	}
	return &crontab{slices.Collect(strings.Lines(text))}, nil
}

// meansNoTable reports whether a complaint of crontab says that the user has no
// table yet. It knows the wording of Vixie cron and its descendants, and of BusyBox.
func meansNoTable(said string) bool {
	fromBusyBox := strings.Contains(said, "can't open") && strings.Contains(said, "No such file")
	return fromBusyBox || strings.Contains(said, "no crontab")
}

// parseCronLine returns the time fields and the job of one of this program's lines.
func parseCronLine(line string) (times string, job Job, ours bool) {
	line, marked := strings.CutSuffix(strings.TrimSpace(line), cronSuffix)
	if !marked || strings.HasPrefix(line, "#") {
		return "", Job{}, false
	}
	timeFields := 5
	if strings.HasPrefix(line, "@") { // such as @hourly
		timeFields = 1
	}
	command := line
	for range timeFields {
		fieldEnd := max(0, strings.IndexAny(command, " \t"))
		command = strings.TrimLeft(command[fieldEnd:], " \t")
	}
	job, ours = parseJob(command, scheduledArguments)
	return line[:len(line)-len(command)], job, ours
}

func (*crontab) Name() string { return "your crontab" }

func (*crontab) Running(Job) bool { return true }

func (c *crontab) Jobs() []Job {
	var jobs []Job
	for _, line := range c.lines {
		if _, job, ours := parseCronLine(line); ours {
			jobs = append(jobs, job)
		}
	}
	return jobs
}

// Set implements Scheduler. A line that is already there keeps its position and
// its times, which its owner may have chosen.
func (c *crontab) Set(job Job) error {
	command := job.ScheduledCommand()
	if strings.ContainsAny(command, "\r\n") {
		return fmt.Errorf("a crontab cannot hold a path with a line break: %q", command)
	}
	times := fmt.Sprintf("%d * * * * ", job.minute())
	lines := c.without(job)
	at := slices.IndexFunc(c.lines, isLineFor(job))
	if at >= 0 {
		times, _, _ = parseCronLine(c.lines[at])
	} else {
		at = len(lines)
	}
	return c.write(slices.Insert(lines, at, times+command+cronSuffix))
}

func (c *crontab) Remove(job Job) error { return c.write(c.without(job)) }

// without returns the table's lines, apart from those for job's client directory.
func (c *crontab) without(job Job) []string {
	return slices.DeleteFunc(slices.Clone(c.lines), isLineFor(job))
}

func isLineFor(job Job) func(string) bool {
	return func(line string) bool {
		_, other, ours := parseCronLine(line)
		return ours && other.ClientDir == job.ClientDir
	}
}

// write replaces the user's table with lines.
func (*crontab) write(lines []string) error {
	var table strings.Builder
	for _, line := range lines {
		table.WriteString(strings.TrimSuffix(line, "\n") + "\n")
	}
	_, err := runTool(table.String(), "crontab", "-")
	return err
}
