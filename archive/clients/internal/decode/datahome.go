package decode

import (
	"os"
	"path/filepath"
)

// DataHomeVariable moves DataHome.
const DataHomeVariable = "XDG_DATA_HOME"

// DataHome returns the directory in which programs that follow the XDG rules keep their data, on macOS too.
func DataHome(home string) string {
	if dir := os.Getenv(DataHomeVariable); filepath.IsAbs(dir) {
		return dir
	}
	return filepath.Join(home, ".local", "share")
}
