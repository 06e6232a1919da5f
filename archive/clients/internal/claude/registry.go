package claude

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"scrollback/archive/transcript"
)

// Processes implements clients.Registry. A client that is killed leaves its
// entry behind, so most entries of a real registry are stale, and some are torn.
func (Client) Processes(configDir string) []transcript.Process {
	dir := filepath.Join(configDir, "sessions")
	entries, _ := os.ReadDir(dir) // older clients have no registry
	var found []transcript.Process
	for _, entry := range entries {
		if !entry.Type().IsRegular() || filepath.Ext(entry.Name()) != ".json" {
			continue
		}
		data, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			continue
		}
		v, err := transcript.ParseJSON(data)
		if err != nil || str(v, "sessionId") == "" {
			continue
		}
		var start string
		if field := v.Get("procStart"); field != nil {
			start = strings.Trim(field.String(), `"`)
		}
		found = append(found, transcript.Process{
			Session: str(v, "sessionId"),
			PID:     v.GetInt("pid"),
			Alive:   alive(v.GetInt("pid"), start),
			Busy:    str(v, "status") == "busy",
			Started: transcript.Time(v, "startedAt"),
			Updated: transcript.Time(v, "updatedAt"),
		})
	}
	return found
}

// alive reports whether pid is still the process that began at start, in
// clock ticks since boot. Without /proc, a reused pid passes for the client.
func alive(pid int, start string) bool {
	if pid <= 0 || errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) {
		return false
	}
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return true
	}
	// Fields 3 (state) and 22 (start time), counted after the command name, which may hold spaces.
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	return len(fields) > 19 && fields[0] != "Z" && (start == "" || fields[19] == start)
}
