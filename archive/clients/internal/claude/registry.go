package claude

import (
	"os"
	"path/filepath"
	"strings"

	"scrollback/archive/transcript"
	"scrollback/internal/osutil"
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
			Alive:   osutil.ProcessAlive(v.GetInt("pid"), start),
			Busy:    str(v, "status") == "busy",
			Started: transcript.Time(v, "startedAt"),
			Updated: transcript.Time(v, "updatedAt"),
		})
	}
	return found
}
