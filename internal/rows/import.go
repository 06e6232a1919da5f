package rows

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"scrollback/internal/textutil"
)

// An Import is an exported session on its way back to its client.
type Import struct {
	ConfigDir string
	Path      string // the session's, which starts with that of its database
	Project   string // the directory in which the session is to go on
	Export    []byte
}

// A Command is a client's import command.
type Command struct {
	Args []string // the program's name comes first, and the path of the document is added last
	Dir  string   // where it runs
	Env  []string // all of its environment
}

// Run gives the command a document, which is in a file that only the user can read, and only for that long.
func (c Command) Run(document json.RawMessage) error {
	program, err := exec.LookPath(c.Args[0])
	if err != nil {
		return fmt.Errorf("only `%s` can put it back, and %s is not on PATH; "+
			"`scrollback show` and `scrollback export` read it without that", strings.Join(c.Args, " "), c.Args[0])
	}
	dir, err := os.MkdirTemp("", "scrollback-import-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	file, err := filepath.Abs(filepath.Join(dir, "session.json"))
	if err != nil {
		return err
	}
	if err := os.WriteFile(file, document, 0o600); err != nil {
		return err
	}
	command := exec.Command(program, append(c.Args[1:], file)...)
	command.Dir = c.Dir
	command.Env = slices.Concat(c.Env, []string{"PWD=" + c.Dir})
	command.WaitDelay = time.Second // a server that the client leaves running may hold on to its output
	output, err := command.CombinedOutput()
	if err == nil || errors.Is(err, exec.ErrWaitDelay) {
		return nil
	}
	const longestOutput = 500
	said, _ := textutil.Clip(strings.Join(strings.Fields(ansi.Strip(string(output))), " "), longestOutput)
	return fmt.Errorf("`%s` failed (%w): %s", strings.Join(c.Args, " "), err, said)
}

// A Latest collects values by their ids. It keeps the last value for each, in the place of the first.
// A session that was joined from several versions has a row once for each form that it has had.
type Latest[T any] struct {
	Values   []T
	position map[string]int
}

// Put adds or replaces the value that has an id.
func (l *Latest[T]) Put(id string, value T) {
	if i, known := l.position[id]; known {
		l.Values[i] = value
		return
	}
	if l.position == nil {
		l.position = map[string]int{}
	}
	l.position[id] = len(l.Values)
	l.Values = append(l.Values, value)
}
