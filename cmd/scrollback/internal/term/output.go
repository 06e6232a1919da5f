package term

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"

	xterm "golang.org/x/term"
)

// IsTerminal reports whether file is a terminal.
func IsTerminal(file *os.File) bool { return xterm.IsTerminal(int(file.Fd())) }

// An Output is buffered standard output. After a write fails, later ones do
// nothing, and Err and Close return the failure.
type Output struct {
	*bufio.Writer
	Terminal bool
	Columns  int // 0 unless Terminal

	colour bool
	sink   *sink
}

// Stdout returns standard output, with colour if it is a terminal and NO_COLOR is not set.
func Stdout() *Output {
	o := &Output{Terminal: IsTerminal(os.Stdout), sink: &sink{to: os.Stdout}}
	o.Writer = bufio.NewWriterSize(o.sink, 64<<10)
	if o.Terminal {
		columns, _, _ := xterm.GetSize(int(os.Stdout.Fd())) // 0 on failure
		o.Columns = cmp.Or(columns, 80)
		o.colour = os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	}
	return o
}

// Paint returns text in a style, if there is colour.
func (o *Output) Paint(style Style, text string) string {
	if !o.colour || style == Plain || text == "" {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[m"
}

// Printf writes formatted text. The caller must have passed any untrusted part through Safe.
func (o *Output) Printf(format string, args ...any) { _, _ = fmt.Fprintf(o, format, args...) }

// JSON writes v on one line.
func (o *Output) JSON(v any) {
	var line strings.Builder
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		o.sink.err = cmp.Or(o.sink.err, err)
	}
	// The encoder leaves some control characters as they are. Safe replaces those with escapes that are valid JSON.
	_, _ = o.WriteString(Safe(line.String()))
}

// Err returns the first failure to write.
func (o *Output) Err() error { return o.sink.err }

// Page sends what follows through the user's pager, on a terminal. The pager
// starts at the first byte of output, so a verb that prints nothing starts none.
func (o *Output) Page() { o.sink.wantsPager = o.Terminal }

// Close flushes, and waits for the person to leave the pager.
func (o *Output) Close() error {
	_ = o.Flush() // the sink keeps the error
	if s := o.sink; s.pager != nil {
		signal.Ignore(os.Interrupt) // Ctrl-C is for the pager now
		_ = s.to.Close()            // the pager may have gone
		_ = s.pager.Wait()          // its exit status says nothing about the verb
		s.pager = nil
		s.to = os.Stdout
	}
	return o.sink.err
}

// A sink is where the buffered output goes: standard output, or a pager. It keeps the first error.
type sink struct {
	to         io.WriteCloser
	wantsPager bool
	pager      *exec.Cmd
	err        error
}

func (s *sink) Write(p []byte) (n int, err error) {
	if s.wantsPager {
		s.wantsPager = false
		s.startPager()
	}
	if s.err == nil {
		n, s.err = s.to.Write(p)
	}
	return n, s.err
}

// startPager starts $PAGER, or else less, and sends the output there. If there
// is no such program, the output goes on to the terminal.
func (s *sink) startPager() {
	command, chosen := os.LookupEnv("PAGER")
	if !chosen {
		command = "less"
	}
	words := strings.Fields(command)
	if len(words) == 0 {
		return
	}
	onlyShellKnows := strings.ContainsAny(words[0], `="'$~\(`)
	if _, err := exec.LookPath(words[0]); err != nil && !onlyShellKnows {
		return
	}
	pager := exec.Command("/bin/sh", "-c", command) //nolint:gosec // PAGER is a shell command by convention
	pager.Stdout = os.Stdout
	pager.Stderr = os.Stderr
	if _, set := os.LookupEnv("LESS"); !set {
		pager.Env = append(os.Environ(), "LESS=FRX")
	}
	input, err := pager.StdinPipe()
	if err != nil {
		return
	}
	if err := pager.Start(); err != nil {
		return
	}
	s.to = input
	s.pager = pager
}
