package qwen

import (
	"os"
	"path/filepath"
	"time"

	"scrollback/archive/transcript"
	"scrollback/internal/anypath"
	"scrollback/internal/osutil"
)

// maxRuntimeBytes is far above any real ID.runtime.json.
const maxRuntimeBytes = 1 << 20

// Processes implements clients.Registry. An interactive client notes its pid in chats/ID.runtime.json, and leaves
// that file when it exits. So an entry says nothing unless its process runs here, and only those are listed.
func (Client) Processes(configDir string) []transcript.Process {
	pattern := filepath.Join(anypath.EscapeGlob(configDir), projects, "*", "chats", "*.runtime.json")
	entries, _ := filepath.Glob(pattern) // which is valid
	host, _ := os.Hostname()             // without it, no entry is known to be from here
	var found []transcript.Process
	for _, entry := range entries {
		if info, err := os.Stat(entry); err != nil || !info.Mode().IsRegular() || info.Size() > maxRuntimeBytes {
			continue
		}
		data, _ := os.ReadFile(entry) // which leaves nothing to parse
		v, err := transcript.ParseJSON(data)
		if err != nil || str(v, "hostname") != host {
			continue
		}
		started := time.Unix(int64(v.GetFloat64("started_at")), 0)
		if alive, _ := osutil.RanSince(v.GetInt("pid"), started); alive {
			found = append(found, transcript.Process{
				Session: str(v, "session_id"), PID: v.GetInt("pid"), Alive: true, Started: started, Entry: entry,
			})
		}
	}
	return found
}
