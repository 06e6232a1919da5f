//go:build e2e

package e2e

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"scrollback/cmd/internal/rig"
)

const giteaPassword = "made-up-password"

// giteaConfig is the server's app.ini. Its gaps take its directory and its port.
const giteaConfig = `RUN_USER = nobody
WORK_PATH = %[1]s
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %[2]d
ROOT_URL = http://127.0.0.1:%[2]d/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[repository]
ROOT = %[1]s/repositories
ENABLE_PUSH_CREATE_USER = true
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Error
`

// A gitea is a real Gitea on loopback, with one user, ada.
type gitea struct {
	t   *testing.T
	dir string
	url string
}

func newGitea(t *testing.T) *gitea {
	h := rig.NewHome(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	port := listener.Addr().(*net.TCPAddr).Port
	check(t, listener.Close())
	g := &gitea{t: t, dir: h.Dir, url: fmt.Sprintf("http://127.0.0.1:%d", port)}
	h.WriteFile("app.ini", fmt.Sprintf(giteaConfig, g.dir, port))
	command := func(args ...string) *exec.Cmd {
		cmd := h.Command("gitea", append([]string{"--config", h.Path("app.ini")}, args...)...)
		cmd.Env = append(slices.Clone(h.Env), "USER=nobody")
		// Gitea must run as an ordinary user, and the tests are root in their namespace.
		const nobody = 65534
		cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{ContainerID: nobody, HostID: os.Getuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{ContainerID: nobody, HostID: os.Getgid(), Size: 1}}
		return cmd
	}
	for _, args := range [][]string{
		{"migrate"},
		{"admin", "user", "create", "--username", "ada", "--password", giteaPassword, "--email", "ada@example.com", "--must-change-password=false"},
	} {
		if out, err := command(args...).CombinedOutput(); err != nil {
			t.Fatalf("gitea %s: %v\n%s", args[0], err, out)
		}
	}
	// The server outlives the limit on one command, so it gets the test's context.
	template := command("web")
	server := exec.CommandContext(t.Context(), template.Path, template.Args[1:]...)
	server.Dir = template.Dir
	server.Env = template.Env
	server.SysProcAttr = template.SysProcAttr
	check(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // it reports the signal
	h.Await("Gitea to start", func() bool { return g.call(http.MethodGet, "/user", "") == http.StatusOK })
	return g
}

// call makes a request to the API as ada, and returns its status, or zero if there is no answer.
func (g *gitea) call(method, path, body string) int {
	request, err := http.NewRequestWithContext(g.t.Context(), method, g.url+"/api/v1"+path, strings.NewReader(body))
	check(g.t, err)
	request.SetBasicAuth("ada", giteaPassword)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body)
	return response.StatusCode
}

// newHome returns a machine whose credential helper has ada's password.
func (g *gitea) newHome() *rig.Home {
	h := rig.NewHome(g.t)
	h.WriteFile(".gitconfig", "[credential]\nhelper = store\n")
	h.WriteFile(".git-credentials", strings.Replace(g.url, "//", "//ada:"+giteaPassword+"@", 1)+"\n")
	h.Env = append(h.Env, "SCROLLBACK_PASSPHRASE="+remotePassphrase)
	return h
}

// blobs returns the ids of the files in a repository: those that a branch leads to, or all that lie on the disk.
func (g *gitea) blobs(repository string, all bool) []string {
	list := `git rev-list --objects --no-object-names --branches | git cat-file --batch-check`
	if all {
		list = `git cat-file --batch-all-objects --batch-check`
	}
	var ids []string
	for line := range strings.Lines(runTool(g.t, g.path(repository), "sh", "-c", list)) {
		if fields := strings.Fields(line); fields[1] == "blob" {
			ids = append(ids, fields[0])
		}
	}
	return ids
}

func (g *gitea) path(repository string) string {
	return filepath.Join(g.dir, "repositories", "ada", repository+".git")
}

// wantPurged calls remove, which is to rewrite the repository, and then purges that as docs/remote.md says.
// The files that were taken out of the branches must be there until then, and gone afterwards.
func (g *gitea) wantPurged(repository string, remove func()) {
	t := g.t
	t.Helper()
	before := g.blobs(repository, false)
	remove()
	kept := g.blobs(repository, false)
	dropped := slices.DeleteFunc(before, func(id string) bool { return slices.Contains(kept, id) })
	if len(dropped) == 0 {
		t.Fatal("no file was taken out of the branches")
	}
	served := func() int { return g.call(http.MethodGet, "/repos/ada/"+repository+"/git/blobs/"+dropped[0], "") }
	runTool(t, g.path(repository), "git", "gc", "--quiet", "--prune=now")
	if status := served(); status != http.StatusOK {
		t.Fatalf("the reflogs were expected to keep what was dropped, but Gitea answers %d", status)
	}

	documented := regexp.MustCompile("(?s)To purge them.*?```sh\n(.*?)```").FindStringSubmatch(contents(t, "../../docs/remote.md"))
	if documented == nil {
		t.Fatal("docs/remote.md no longer says how to purge")
	}
	runTool(t, g.path(repository), "sh", "-ec", documented[1])
	if left := g.blobs(repository, true); len(left) != len(kept) || served() == http.StatusOK {
		t.Fatalf("after the purge %d files are left, of which the branches need %d; Gitea answers %d", len(left), len(kept), served())
	}
}

func TestABackupOnGiteaIsSharedAndPurged(t *testing.T) {
	t.Parallel()
	g := newGitea(t)
	url := g.url + "/ada/backup.git"
	const kept, forgotten = "aaaaaaaa-1111-4111-8111-111111111111", "bbbbbbbb-1111-4111-8111-111111111111"
	const pasted = "quince-orchard-7741"
	transcript := func(id string) string { return ".claude/projects/-src-shop/" + id + ".jsonl" }
	prompt := func(text string) string {
		return `{"type":"user","uuid":"` + text[:4] + `","cwd":"/src/shop","message":{"role":"user","content":"` + text + `"}}` + "\n"
	}
	fails := func(h *rig.Home, want string, args ...string) {
		t.Helper()
		out, err := h.Command("scrollback", args...).CombinedOutput()
		if err == nil || !bytes.Contains(out, []byte(want)) {
			t.Fatalf("%q: %v, want a failure with %q\n%s", args, err, want, out)
		}
	}

	wantNoMatch := func(h *rig.Home, text string) {
		t.Helper()
		grep := h.Command("scrollback", "grep", "--raw", "-F", text)
		if out, _ := grep.CombinedOutput(); grep.ProcessState.ExitCode() != 1 {
			t.Fatalf("grep %q: %v\n%s", text, grep.ProcessState, out)
		}
	}

	// The first push creates the repository, so an add that fails before it leaves none.
	laptop := g.newHome()
	fails(laptop, "the passphrase is empty", "remote", "add", url, "--passphrase-file", os.DevNull)
	if status := g.call(http.MethodGet, "/repos/ada/backup", ""); status != http.StatusNotFound {
		t.Fatalf("the repository was created: %d", status)
	}
	fails(laptop, "refused the login", "remote", "add", strings.Replace(url, "//", "//ada:mistyped@", 1))
	laptop.WriteFile(transcript(kept), prompt("add a retry budget, and log in with "+pasted))
	laptop.WriteFile(transcript(forgotten), prompt("draft my resignation"))
	wantAll(t, "remote add", laptop.Run("scrollback", "remote", "add", url), "started an encrypted backup")
	wantAll(t, "push", laptop.Run("scrollback", "push"), "pushed 1 commit")

	desktop := g.newHome()
	desktop.Run("scrollback", "clone", url)
	desktop.Run("scrollback", "grep", "my resignation")

	// Gitea redirects from a repository's former name.
	if status := g.call(http.MethodPatch, "/repos/ada/backup", `{"name":"vault"}`); status != http.StatusOK {
		t.Fatalf("renaming the repository: %d", status)
	}
	g.wantPurged("vault", func() {
		laptop.Run("scrollback", "forget", "--yes", forgotten)
		wantAll(t, "push", laptop.Run("scrollback", "push"), "rewrote 1 branch")
	})
	desktop.Run("scrollback", "pull")
	wantNoMatch(desktop, "my resignation")

	desktop.Run("scrollback", "grep", "--raw", pasted)
	g.wantPurged("vault", func() {
		redact := laptop.Command("scrollback", "redact", "--stdin", "--yes")
		redact.Stdin = strings.NewReader(pasted + "\n")
		if out, err := redact.CombinedOutput(); err != nil {
			t.Fatalf("redact: %v\n%s", err, out)
		}
		wantAll(t, "push", laptop.Run("scrollback", "push"), "rewrote 1 branch")
	})
	desktop.Run("scrollback", "pull")
	wantNoMatch(desktop, pasted)

	fresh := g.newHome()
	fresh.Run("scrollback", "clone", g.url+"/ada/vault.git")
	fresh.Run("scrollback", "verify", "--remote")
	wantNoMatch(fresh, pasted)
	fresh.Run("scrollback", "restore", "--all")
	wantAll(t, "the transcript", contents(t, fresh.Path(transcript(kept))), "add a retry budget, and log in with [redacted]")
	if contents(t, fresh.Path(transcript(kept))) != contents(t, laptop.Path(transcript(kept))) || exists(fresh.Path(transcript(forgotten))) {
		t.Fatal("a new machine does not get just the session that was kept")
	}

	// A repository that takes no pushes is refused in Gitea's own words.
	if status := g.call(http.MethodPatch, "/repos/ada/vault", `{"archived":true}`); status != http.StatusOK {
		t.Fatalf("archiving the repository: %d", status)
	}
	fails(g.newHome(), "the server said: This repo is archived", "remote", "add", url)
}
