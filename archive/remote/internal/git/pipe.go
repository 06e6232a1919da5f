package git

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"

	"scrollback/internal/osutil"
)

// A pipeTransport talks to git's server program, run here or through the system's
// ssh. go-git's own transports will not do: its ssh ignores most of the user's
// ssh config, and its local server does not check a ref's old value.
type pipeTransport struct {
	cmd      *exec.Cmd
	watchdog *watchdog
	in       io.WriteCloser
	out      io.ReadCloser
	stderr   messageBuffer
	asked    bool // a request has been sent
}

// dialPipe starts the program for service. The shell command ssh stands for ssh.
func (c *Client) dialPipe(watchdog *watchdog, a address, ssh string, service Service) (transport, error) {
	var cmd *exec.Cmd
	if a.dir != "" {
		cmd = localCommand(watchdog.ctx, a.dir, service)
	} else {
		cmd = c.sshCommand(watchdog.ctx, a, ssh, service)
	}
	if !c.Interactive {
		detach(cmd)
	} else if a.dir == "" {
		watchdog.start(4 * c.Timeout) // a person may be answering ssh
	}
	in, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	// A child of the program may keep the pipes open after it is killed.
	context.AfterFunc(watchdog.ctx, func() {
		in.Close()
		out.Close()
	})
	p := &pipeTransport{cmd: cmd, watchdog: watchdog, in: in, out: out}
	cmd.Stderr = &p.stderr
	return p, cmd.Start()
}

// localCommand returns git's program for service, on the repository in dir.
func localCommand(ctx context.Context, dir string, service Service) *exec.Cmd {
	return command(ctx, "git",
		"-c", "pack.window=0", "-c", "core.compression=0", // nothing that is sent compresses further
		"-c", "core.fsync=all", "-c", "core.fsyncMethod=fsync", // by default git does not wait for the disk
		strings.TrimPrefix(string(service), "git-"), dir)
}

// sshCommand returns a command that runs git's program for service on another machine.
func (c *Client) sshCommand(ctx context.Context, a address, ssh string, service Service) *exec.Cmd {
	args := []string{"-c", "exec env " + ssh + ` "$@"`, "ssh"}
	if !c.Interactive {
		args = append(args, "-o", "BatchMode=yes")
	}
	if a.port != "" {
		args = append(args, "-p", a.port)
	}
	// git-shell accepts only this way of quoting.
	quoted := "'" + strings.NewReplacer("'", `'\''`, "!", `'\!'`).Replace(a.path) + "'"
	args = append(args, a.host, string(service)+" "+quoted)
	return command(ctx, "/bin/sh", args...)
}

// detach keeps cmd and its children, such as a jump host's ssh, from prompting.
// Cancelling cmd then ends the children too.
func detach(cmd *exec.Cmd) {
	cmd.Env = append(cmd.Env,
		"SSH_ASKPASS_REQUIRE=never", "GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=", "GCM_INTERACTIVE=never")
	osutil.CutOffTerminal(cmd)
}

func (p *pipeTransport) Read(b []byte) (int, error)  { return p.watchdog.read(p.out, b) }
func (p *pipeTransport) Write(b []byte) (int, error) { return p.watchdog.write(p.in, b) }

func (p *pipeTransport) advertisement() (*packp.AdvRefs, error) {
	advertised := packp.NewAdvRefs()
	err := advertised.Decode(p)
	if errors.Is(err, packp.ErrEmptyInput) {
		err = errors.New("no git repository answered")
	}
	return advertised, err
}

func (p *pipeTransport) upload(request *packp.UploadPackRequest) (io.Reader, error) {
	p.asked = true
	w := bufio.NewWriter(p)
	if err := errors.Join(encodeFetch(w, request), w.Flush()); err != nil {
		return nil, err
	}
	return decodeFetchAnswer(p, request)
}

func (p *pipeTransport) receive(request *packp.ReferenceUpdateRequest) (*packp.ReportStatus, error) {
	p.asked = true
	// A server that stops reading may still say why.
	sendErr := errors.Join(request.Encode(p), p.in.Close())
	report, err := decodePushAnswer(p, request)
	if err != nil && sendErr != nil {
		err = errors.New("the connection was closed")
	}
	return report, err
}

// probe has nothing to do: a host that is reached by ssh checks the right to write before it lists the refs.
func (p *pipeTransport) probe() error { return nil }

func (p *pipeTransport) finish(err error) error {
	if !p.asked {
		_, _ = p.in.Write(pktline.FlushPkt) // says that nothing is wanted, if anyone listens
	}
	// The program's exit status adds nothing to what the protocol has said.
	_ = p.in.Close()
	_, _ = io.Copy(io.Discard, p.out)
	_ = p.cmd.Wait()
	said := p.stderr.String()
	if err != nil && said != "" {
		return fmt.Errorf("%w: %s", err, said)
	}
	return err
}
