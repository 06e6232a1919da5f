package git

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"syscall"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
)

// A pipeTransport talks to git's server program, run here or through the system's ssh.
// go-git's own ssh ignores most of the user's ssh config, and its local server
// does not check a ref's old value.
type pipeTransport struct {
	cmd      *exec.Cmd
	watchdog *watchdog
	in       io.WriteCloser
	out      io.ReadCloser
	stderr   messageBuffer
	asked    bool
}

func (c *Client) dialPipe(watchdog *watchdog, a address, ssh string, service Service) (_ transport, err error) {
	p := &pipeTransport{watchdog: watchdog}
	if a.dir != "" {
		// Nothing sent compresses further, and by default git does not wait for the disk.
		p.cmd = command(watchdog.ctx, "git", "-c", "pack.window=0", "-c", "core.compression=0",
			"-c", "core.fsync=all", "-c", "core.fsyncMethod=fsync",
			strings.TrimPrefix(string(service), "git-"), a.dir)
	} else {
		args := []string{"-c", "exec env " + ssh + ` "$@"`, "ssh"}
		if !c.Interactive {
			args = append(args, "-o", "BatchMode=yes")
		}
		if a.port != "" {
			args = append(args, "-p", a.port)
		}
		// git-shell accepts only this way of quoting.
		quoted := "'" + strings.NewReplacer("'", `'\''`, "!", `'\!'`).Replace(a.path) + "'"
		p.cmd = command(watchdog.ctx, "/bin/sh", append(args, a.host, string(service)+" "+quoted)...)
	}
	if !c.Interactive {
		detach(p.cmd)
	} else if a.dir == "" {
		watchdog.watch(4 * c.Timeout) // a person may be answering ssh
	}
	p.cmd.Stderr = &p.stderr
	if p.in, err = p.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if p.out, err = p.cmd.StdoutPipe(); err != nil {
		return nil, err
	}
	// A child of the program may keep the pipes open after it is killed.
	context.AfterFunc(watchdog.ctx, func() { _, _ = p.in.Close(), p.out.Close() })
	return p, p.cmd.Start()
}

// detach leaves cmd and its children, such as a jump host's ssh, no way to prompt.
func detach(cmd *exec.Cmd) {
	cmd.Env = append(cmd.Env, "SSH_ASKPASS_REQUIRE=never", "GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=", "GCM_INTERACTIVE=never")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
}

func (p *pipeTransport) Read(b []byte) (int, error) { return p.watchdog.moved(p.out.Read(b)) }

func (p *pipeTransport) Write(b []byte) (int, error) { return writeInSteps(p.watchdog, p.in, b) }

// writeInSteps lets the watchdog see a long write move.
func writeInSteps(watchdog *watchdog, w io.Writer, b []byte) (written int, err error) {
	for written < len(b) && err == nil {
		var n int
		n, err = watchdog.moved(w.Write(b[written:min(len(b), written+32<<10)]))
		written += n
	}
	return written, err
}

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
	err := errors.Join(request.UploadRequest.Encode(w), request.UploadHaves.Encode(w, false), pktline.NewEncoder(w).EncodeString("done\n"), w.Flush())
	if err != nil {
		return nil, err
	}
	response := packp.NewUploadPackResponse(request)
	return response, response.Decode(io.NopCloser(p))
}

func (p *pipeTransport) receive(request *packp.ReferenceUpdateRequest) (*packp.ReportStatus, error) {
	p.asked = true
	// A server that stops reading may still say why.
	sendErr := errors.Join(request.Encode(p), p.in.Close())
	var stream io.Reader = p
	if request.Capabilities.Supports(capability.Sideband64k) {
		demuxer := sideband.NewDemuxer(sideband.Sideband64k, p)
		demuxer.Progress, stream = request.Progress, demuxer
	}
	report := packp.NewReportStatus()
	if err := report.Decode(stream); err != nil {
		if sendErr != nil {
			err = errors.New("the connection was closed")
		}
		return nil, err
	}
	return report, nil
}

func (p *pipeTransport) finish(err error) error {
	if !p.asked {
		_, _ = p.in.Write(pktline.FlushPkt) // says that nothing is wanted, if anyone listens
	}
	// The protocol has already told how it went.
	_ = p.in.Close()
	_, _ = io.Copy(io.Discard, p.out)
	_ = p.cmd.Wait()
	if said := p.stderr.String(); err != nil && said != "" {
		return fmt.Errorf("%w: %s", err, said)
	}
	return err
}
