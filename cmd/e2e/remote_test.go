//go:build e2e

package e2e

import (
	"encoding/base64"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"testing"

	"github.com/creack/pty"

	"scrollback/cmd/internal/rig"
)

const remotePassphrase = "five words nobody would guess"

// toolIn prepares one of the system's programs to run with nothing of the caller's environment.
func toolIn(t *testing.T, dir, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), "/usr/bin/env", append([]string{program}, args...)...)
	cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir, "PATH=/usr/bin:/bin:/usr/local/bin"}
	return cmd
}

func runTool(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	out, err := toolIn(t, dir, program, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", program, args, err, out)
	}
	return string(out)
}

// An sshHost is OpenSSH's server on loopback, with a bare repository. Its ssh
// config reaches it as "vault", through a jump host, with a key file.
type sshHost struct{ dir, url, repository string }

func newSSHHost(t *testing.T) *sshHost {
	dir := t.TempDir()
	s := &sshHost{dir: dir, repository: filepath.Join(dir, "it's a backup.git")}
	s.url = "vault:" + s.repository
	runTool(t, dir, "git", "init", "--quiet", "--bare", s.repository)
	for name, passphrase := range map[string]string{"host": "", "key": "", "locked": "needs a person"} {
		runTool(t, dir, "ssh-keygen", "-q", "-t", "ed25519", "-N", passphrase, "-f", name)
	}
	account, err := user.Current()
	check(t, err)
	if os.Getuid() == 0 {
		check(t, os.MkdirAll("/run/sshd", 0o755))
	}
	write := func(name, content string) { check(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600)) }
	write("authorized", contents(t, dir+"/key.pub")+contents(t, dir+"/locked.pub"))
	write("known", "* "+contents(t, dir+"/host.pub"))
	write("sshd_config", strings.ReplaceAll(
		"HostKey DIR/host\nAuthorizedKeysFile DIR/authorized\nStrictModes no\nUsePAM no\nPermitUserRC no\nSetEnv HOME=DIR\n", "DIR", dir))

	port := serve(t, func(conn *net.TCPConn) {
		socket, err := conn.File()
		if err == nil {
			defer socket.Close()
			sshd := toolIn(t, dir, "/usr/sbin/sshd", "-i", "-E", dir+"/sshd.log", "-f", dir+"/sshd_config")
			sshd.Stdin, sshd.Stdout = socket, socket
			_ = sshd.Run() // the client reports what went wrong
		}
	})
	silent := serve(t, func(conn *net.TCPConn) { _, _ = io.Copy(io.Discard, conn) })
	write("ssh_config", fmt.Sprintf(`Host vault
  ProxyJump gate
Host silent
  Port %[3]d
Match originalhost locked
  IdentityFile %[1]s/locked
Host vault gate silent
  IdentityFile %[1]s/key
Host *
  HostName 127.0.0.1
  Port %[2]d
  User %[4]s
  IdentitiesOnly yes
  UserKnownHostsFile %[1]s/known
  GlobalKnownHostsFile /dev/null
  UpdateHostKeys no
`, dir, port, silent, account.Username))
	return s
}

// serve handles connections to a port on loopback until the test ends.
func serve(t *testing.T, handle func(*net.TCPConn)) (port int) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.AcceptTCP()
			if err != nil {
				return
			}
			go func() {
				handle(conn)
				_ = conn.Close()
			}()
		}
	}()
	return listener.Addr().(*net.TCPAddr).Port
}

// newHome gives ssh its config through git's, since ssh looks in the account's real home.
func (s *sshHost) newHome(t *testing.T) *rig.Home {
	h := rig.NewHome(t)
	h.WriteFile(".gitconfig", "[core]\nsshCommand = ssh -F "+s.dir+"/ssh_config\n")
	h.Env = append(h.Env, "SCROLLBACK_PASSPHRASE="+remotePassphrase)
	return h
}

func TestClaudeResumesOnANewMachineFromAnSSHRemote(t *testing.T) {
	t.Parallel()
	server := newSSHHost(t)
	lost := server.newHome(t)
	lost.WriteFile(".local/share/scrollback/config.toml", `host = "attic-laptop"`)
	scriptBusyTurn(lost, "first turn")
	lost.Run("claude", claudeTools, "--session-id", claudeID, "-p", "first turn")
	lost.Run("scrollback", "snapshot")
	lost.Run("scrollback", "remote", "add", server.url)
	lost.Run("scrollback", "push")
	patterns := []string{claudeTranscript, claudeSubagent, claudeSpill}
	var want []string
	for _, pattern := range patterns {
		want = append(want, contents(t, onlyFile(t, lost, pattern)))
	}
	check(t, os.RemoveAll(lost.Dir))

	h := server.newHome(t)
	h.Work = lost.Work
	h.Run("scrollback", "clone", server.url)
	h.Run("scrollback", "restore", "--all")
	for i, pattern := range patterns {
		if contents(t, onlyFile(t, h, pattern)) != want[i] {
			t.Fatalf("%s is not what the client wrote", pattern)
		}
	}
	h.Run("claude", "--resume", claudeID, "-p", "next turn")
	wantAll(t, "the request", h.Sent("next turn"), rig.Reply("first turn"), rig.Reply("count the frogs"), "100001")

	// A third machine, with the project elsewhere, picks up that turn as it resumes.
	third := server.newHome(t)
	third.Run("scrollback", "clone", server.url)
	h.Run("scrollback", "snapshot")
	h.Run("scrollback", "push")
	third.Run("scrollback", "resume", claudeID, "--project-dir", third.Work, "--", "-p", "third turn")
	wantAll(t, "the request", third.Sent("third turn"), rig.Reply("first turn"), rig.Reply("next turn"))

	runTool(t, server.repository, "git", "fsck", "--strict", "--full")
	everything := runTool(t, server.repository, "git", "cat-file", "--batch-all-objects", "--batch")
	for _, private := range []string{"first turn", "attic-laptop", claudeID, lost.Work, ".claude"} {
		if strings.Contains(everything, private) {
			t.Errorf("the host can read %q", private)
		}
	}
}

func TestSSHNeitherPromptsNorHangs(t *testing.T) {
	t.Parallel()
	server := newSSHHost(t)
	h := server.newHome(t)
	h.WriteFile(".claude/plans/plan.md", "a plan")
	h.Run("scrollback", "snapshot")
	// It has a terminal on which ssh could prompt, but nobody at its input.
	fails := func(variable, want string, args ...string) {
		t.Helper()
		terminal, tty, err := pty.Open()
		check(t, err)
		defer terminal.Close()
		defer tty.Close()
		cmd := h.Command("scrollback", args...)
		cmd.Env, cmd.ExtraFiles = append(cmd.Env, variable), []*os.File{tty}
		cmd.SysProcAttr.Setctty, cmd.SysProcAttr.Ctty = true, 3
		out, _ := cmd.CombinedOutput()
		if wantAll(t, "the output", string(out), want); cmd.ProcessState.ExitCode() != 1 {
			t.Fatalf("%q: %v", args, cmd.ProcessState)
		}
	}
	const patient = "SCROLLBACK_TIMEOUT=1m"
	fails(patient, "Permission denied", "remote", "add", "locked:"+server.repository)
	fails(patient, "does not appear to be a git repository", "remote", "add", server.url+"-missing")
	fails("SCROLLBACK_TIMEOUT=1s", "no answer for 1s", "remote", "add", "silent:"+server.repository)
	fails("GIT_SSH_COMMAND=ssh -F "+server.dir+"/ssh_config -o UserKnownHostsFile=/dev/null", "Host key verification failed", "remote", "add", "gate:"+server.repository)

	h.Run("scrollback", "remote", "add", "--no-encryption", "ssh://vault"+server.repository)
	hook := filepath.Join(server.repository, "hooks", "pre-receive")
	check(t, os.MkdirAll(filepath.Dir(hook), 0o700))
	for script, want := range map[string]string{"echo over quota; exit 1": "over quota", "kill -9 $PPID": "the push broke off"} {
		check(t, os.WriteFile(hook, []byte("#!/bin/sh\n"+script+"\n"), 0o700))
		fails(patient, want, "push")
	}
	check(t, os.Remove(hook))
	wantAll(t, "push", h.Run("scrollback", "push"), "pushed 1 commit")
}

// The steps are those of docs/remote.md.
func TestTheRecoveryScriptNeedsOnlyGitAgeAndZstd(t *testing.T) {
	t.Parallel()
	frozen, err := filepath.Abs("../../testdata/format-1")
	check(t, err)
	script, err := filepath.Abs("../../docs/recover.py")
	check(t, err)
	h := rig.NewHome(t)
	h.Env = append(h.Env, "SCROLLBACK_PASSPHRASE="+remotePassphrase)
	dir := t.TempDir()

	// This build's remote: the frozen one's commits, and a file of several chunks that grew.
	check(t, os.CopyFS(h.Path(".local/share/scrollback"), os.DirFS(frozen+"/archive")))
	h.Run("scrollback", "remote", "add", dir+"/remote.git")
	var long strings.Builder
	for _, lines := range []int{200_000, 10} {
		for i := range lines {
			fmt.Fprintln(&long, "line number", i*i)
		}
		h.WriteFile(".claude/plans/caf\xe9.md", long.String())
		h.Run("scrollback", "snapshot")
		h.Run("scrollback", "push")
	}
	// And an image in two files, so that one is stored as copies from the other.
	picture := make([]byte, 200_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(picture) // it never fails
	withImage := "before\n" + base64.StdEncoding.EncodeToString(picture) + "\nafter\n"
	h.WriteFile(".claude/plans/one.md", withImage)
	h.WriteFile(".claude/plans/two.md", "other "+withImage+withImage)
	h.Run("scrollback", "push")

	runTool(t, dir, "git", "clone", "--quiet", "--mirror", "remote.git", "mirror.git")
	unwrap := toolIn(t, dir, "sh", "-c", "git -C mirror.git show scrollback:key.age >key.age && age --decrypt --output key.txt key.age")
	terminal, err := pty.Start(unwrap)
	check(t, err)
	defer terminal.Close()
	_, err = fmt.Fprintln(terminal, remotePassphrase)
	check(t, err)
	screen, _ := io.ReadAll(terminal) // it ends with EIO
	if err := unwrap.Wait(); err != nil {
		t.Fatalf("age: %v\n%s", err, screen)
	}
	if stanza := strings.Split(contents(t, dir+"/key.age"), "\n")[1]; !strings.HasPrefix(stanza, "-> scrypt ") || !strings.HasSuffix(stanza, " 18") {
		t.Errorf("a guess at the passphrase must cost 2^18, but the key is wrapped with %q", stanza)
	}
	runTool(t, dir, "python3", script, "mirror.git", "key.txt", "out")

	wanted := map[string]string{"plans/caf\xe9.md": long.String(), "projects/-src-shop/memory/MEMORY.md.~1~": contents(t, frozen+"/memory-before.md")}
	wanted["plans/one.md"] = withImage
	wanted["plans/two.md"] = "other " + withImage + withImage
	for _, name := range strings.Fields(runTool(t, frozen+"/want", "find", ".", "-type", "f", "-printf", "%P\n")) {
		wanted[name] = contents(t, filepath.Join(frozen, "want", name))
	}
	machines, err := filepath.Glob(dir + "/out/*/claude")
	check(t, err)
	for name, want := range wanted {
		found := false
		for _, machine := range machines {
			got, err := os.ReadFile(filepath.Join(machine, name))
			found = found || err == nil && string(got) == want
		}
		if !found {
			t.Errorf("no machine of %q has %s as it was", machines, name)
		}
	}
	if names := runTool(t, dir, "find", "out"); len(wanted) < 6 || strings.Contains(names, "dddddddd") {
		t.Errorf("%d files were compared; the forgotten session must not be among:\n%s", len(wanted), names)
	}
}
