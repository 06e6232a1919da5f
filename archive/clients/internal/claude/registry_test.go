package claude

import (
	"io/fs"
	"os"
	"testing"
	"time"

	"scrollback/internal/osutil"
)

func TestAProcessIsAliveDeadOrUnknown(t *testing.T) {
	booted := time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
	began := booted.Add(time.Hour + 700*time.Millisecond)
	yesterday, later := booted.Add(-24*time.Hour), began.Add(time.Minute)
	const running, ended, hidden = 10, 11, 12
	processes := func(ticks string) func(int) (osutil.ProcessStart, error) {
		return func(pid int) (osutil.ProcessStart, error) {
			switch pid {
			case running:
				return osutil.ProcessStart{Time: began, Ticks: ticks}, nil
			case hidden:
				return osutil.ProcessStart{}, fs.ErrPermission
			}
			return osutil.ProcessStart{}, osutil.ErrNoProcess
		}
	}
	mac := system{os: "darwin", booted: booted, startOf: processes("")}
	linux := system{os: "linux", machineID: "ab", pidNamespace: "pid:[1]", booted: booted, startOf: processes("360070")}
	for name, c := range map[string]struct {
		system system
		noted  notedProcess
		want   processState
	}{
		"Mac, same start":      {mac, notedProcess{pid: running, domain: "darwin", start: "Mon Mar  2 10:00:00 2026"}, alive},
		"Mac, id reused":       {mac, notedProcess{pid: running, domain: "darwin", start: "Sun Mar  1 10:00:00 2026"}, dead},
		"Mac, no start":        {mac, notedProcess{pid: running, lastSeen: later}, alive},
		"Mac, no start, old":   {mac, notedProcess{pid: running, lastSeen: yesterday}, dead},
		"Mac, ended":           {mac, notedProcess{pid: ended, domain: "darwin"}, dead},
		"Mac, container":       {mac, notedProcess{pid: ended, domain: "linux::pid:[7]", lastSeen: yesterday}, unknown},
		"same ticks":           {linux, notedProcess{pid: running, domain: "linux:ab:pid:[1]", start: "360070"}, alive},
		"clock set forward":    {linux, notedProcess{pid: running, start: "360070", lastSeen: yesterday}, alive},
		"other ticks":          {linux, notedProcess{pid: running, start: "5", lastSeen: later}, dead},
		"reused since boot":    {linux, notedProcess{pid: running, lastSeen: booted.Add(time.Minute)}, dead},
		"only a pid":           {linux, notedProcess{pid: running}, alive},
		"hidden":               {linux, notedProcess{pid: hidden, lastSeen: later}, unknown},
		"hidden, before boot":  {linux, notedProcess{pid: hidden, lastSeen: yesterday}, dead},
		"container":            {linux, notedProcess{pid: ended, domain: "linux:ab:pid:[7]", lastSeen: later}, unknown},
		"container, rebooted":  {linux, notedProcess{pid: running, domain: "linux:ab:pid:[7]", lastSeen: yesterday}, dead},
		"another machine":      {linux, notedProcess{pid: ended, domain: "linux:cd:pid:[1]", lastSeen: yesterday}, unknown},
		"Windows":              {linux, notedProcess{pid: ended, domain: "win32:desk", lastSeen: yesterday}, unknown},
		"Windows, old release": {linux, notedProcess{pid: running, cwd: `C:\shop`}, unknown},
	} {
		if got := c.system.stateOf(c.noted); got != c.want {
			t.Errorf("%s: %s, want %s", name, got, c.want)
		}
	}
}

var testsBegan = time.Now()

func TestTheSystemKnowsWhenThisProcessBegan(t *testing.T) {
	here := thisSystem()
	for want, lastSeen := range map[processState]time.Time{alive: testsBegan, dead: testsBegan.Add(-time.Hour)} {
		if got := here.stateOf(notedProcess{pid: os.Getpid(), lastSeen: lastSeen}); got != want {
			t.Errorf("last seen at %v: %s, want %s", lastSeen, got, want)
		}
	}
}
