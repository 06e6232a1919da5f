package claude

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"scrollback/archive/transcript"
	"scrollback/internal/osutil"
)

// Processes implements clients.Registry. A client that is killed leaves its
// entry behind, so most entries of a real registry are stale, and some are torn.
func (Client) Processes(configDir string) []transcript.Process {
	dir := filepath.Join(configDir, "sessions")
	entries, _ := os.ReadDir(dir) // older clients have no registry
	here := thisSystem()
	var found []transcript.Process
	for _, entry := range entries {
		if !entry.Type().IsRegular() || filepath.Ext(entry.Name()) != ".json" {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		data, err := os.ReadFile(path)
		if err != nil {
			continue
		}
		v, err := transcript.ParseJSON(data)
		if err != nil || str(v, "sessionId") == "" {
			continue
		}
		process := transcript.Process{
			Session: str(v, "sessionId"),
			PID:     v.GetInt("pid"),
			Busy:    str(v, "status") == "busy",
			Started: transcript.Time(v, "startedAt"),
			Updated: transcript.Time(v, "updatedAt"),
			Entry:   path,
		}
		noted := notedProcess{
			pid:      process.PID,
			domain:   str(v, "pidDomain"),
			cwd:      str(v, "cwd"),
			lastSeen: process.Started,
		}
		if process.Updated.After(noted.lastSeen) {
			noted.lastSeen = process.Updated
		}
		if field := v.Get("procStart"); field != nil {
			noted.start = strings.Trim(field.String(), `"`)
		}
		if ticks, err := strconv.ParseUint(noted.start, 10, 40); err == nil && !process.Started.IsZero() {
			const tick = 10 * time.Millisecond
			process.Booted = process.Started.Add(-time.Duration(ticks) * tick)
		}
		state := here.stateOf(noted)
		process.Alive = state == alive
		process.Unknown = state == unknown
		found = append(found, process)
	}
	return found
}

// A notedProcess is what a registry entry says of the process that wrote it. Older clients give only the pid.
type notedProcess struct {
	pid int
	// domain says where the pid has its meaning: "darwin", "win32:HOST", or "linux:MACHINE-ID:PID-NAMESPACE".
	domain string
	// start is in clock ticks since boot on Linux. On macOS it is what `ps -o lstart=` prints in UTC.
	start    string
	cwd      string
	lastSeen time.Time
}

// A processState says whether a process still runs.
type processState string

const (
	alive   processState = "alive"
	dead    processState = "dead"
	unknown processState = "unknown"
)

// A system is the one that scrollback runs on, as far as that decides whether a client's process runs.
type system struct {
	os, machineID, pidNamespace string
	booted                      time.Time // zero if unknown
	startOf                     func(pid int) (osutil.ProcessStart, error)
}

func thisSystem() system {
	id, _ := osutil.SystemID() // the client, too, goes on without it
	s := system{
		os:           runtime.GOOS,
		machineID:    strings.TrimSpace(string(id)),
		pidNamespace: osutil.PIDNamespace(),
		startOf:      osutil.StartOfProcess,
	}
	if booted, err := osutil.BootTime(); err == nil {
		s.booted = booted
	}
	return s
}

// stateOf says whether the process that wrote an entry still runs.
func (s system) stateOf(noted notedProcess) processState {
	if !s.canSee(noted) {
		// WSL and containers may get another namespace at each boot, and no process outlives one.
		sameMachine := s.machineID != "" && strings.HasPrefix(noted.domain, s.os+":"+s.machineID+":")
		if sameMachine && noted.predates(s.booted) {
			return dead
		}
		return unknown
	}
	start, err := s.startOf(noted.pid)
	switch {
	case errors.Is(err, osutil.ErrNoProcess):
		return dead
	case err != nil && noted.predates(s.booted):
		return dead
	case err != nil:
		return unknown
	case noted.beganAt(start):
		return alive
	}
	return dead // another process has its id now
}

// canSee reports whether the entry's pid is one of this system's, and not a container's or another machine's.
func (s system) canSee(noted notedProcess) bool {
	switch {
	case noted.domain == "":
		onWindows := noted.cwd != "" && !strings.HasPrefix(noted.cwd, "/")
		return !onWindows
	case s.os == "linux":
		return noted.domain == s.os+":"+s.machineID+":"+s.pidNamespace
	}
	return noted.domain == s.os
}

// clockSlack is how far two readings of one moment may differ, since some are rounded and clocks get adjusted.
const clockSlack = 2 * time.Second

// beganAt reports whether the process that wrote the entry can be one that began at start.
func (noted notedProcess) beganAt(start osutil.ProcessStart) bool {
	if printed, err := time.Parse(time.ANSIC, noted.start); err == nil {
		return start.Time.Sub(printed).Abs() < clockSlack
	}
	if noted.start != "" && start.Ticks != "" {
		return noted.start == start.Ticks
	}
	return !noted.predates(start.Time)
}

// predates reports whether the entry is known to have been last written before t.
func (noted notedProcess) predates(t time.Time) bool {
	return !noted.lastSeen.IsZero() && noted.lastSeen.Add(clockSlack).Before(t)
}
