//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"scrollback/cmd/internal/rig"
	"scrollback/internal/sqlite/sqlitetest"
)

// A databaseClient is how a test drives a client that keeps its sessions in SQLite.
type databaseClient struct {
	name     string
	database string // under the home
	shell    string // the name of its tool for commands
	sessions string // a query for the number of the person's sessions
	// work returns the steps of a turn that writes pond.txt in dir, edits it, and gives a subagent a task.
	work func(dir, task string) []rig.Step
	// run returns the arguments for one turn. An empty id starts a session.
	run func(id, prompt string) []string
}

func opencodeLike(name string) databaseClient {
	return databaseClient{
		name:     name,
		database: ".local/share/" + name + "/" + name + ".db",
		shell:    "bash",
		sessions: "SELECT count(*) FROM session WHERE parent_id IS NULL",
		work: func(dir, task string) []rig.Step {
			file := filepath.Join(dir, "pond.txt")
			return []rig.Step{
				rig.Call("write", fmt.Sprintf(`{"filePath":%q,"content":"one\ntwo\n"}`, file)),
				rig.Call("edit", fmt.Sprintf(`{"filePath":%q,"oldString":"two","newString":"three"}`, file)),
				rig.Call("task", fmt.Sprintf(`{"description":"Count","prompt":%q,"subagent_type":"general"}`, task)),
			}
		},
		run: func(id, prompt string) []string {
			if id == "" {
				return []string{"run", prompt}
			}
			return []string{"run", "--session", id, prompt}
		},
	}
}

var gooseClient = databaseClient{
	name:     "goose",
	database: ".local/share/goose/sessions/sessions.db",
	shell:    "shell",
	sessions: "SELECT count(*) FROM sessions WHERE session_type = 'user'",
	work: func(_, task string) []rig.Step {
		return []rig.Step{
			rig.Call("write", `{"path":"pond.txt","content":"one\ntwo\n"}`),
			rig.Call("edit", `{"path":"pond.txt","before":"two","after":"three"}`),
			rig.Call("delegate", fmt.Sprintf(`{"instructions":%q}`, task)),
		}
	},
	run: func(id, prompt string) []string {
		if id == "" {
			return []string{"run", "--text", prompt}
		}
		return []string{"run", "--resume", "--session-id", id, "--text", prompt}
	},
}

// A databaseHome is a home in which a databaseClient has its hook.
type databaseHome struct {
	*rig.Home
	t      *testing.T
	client databaseClient
}

func newDatabaseHome(t *testing.T, client databaseClient) databaseHome {
	h := databaseHome{rig.NewHome(t), t, client}
	h.Add(client.name)
	check(t, os.MkdirAll(filepath.Dir(h.Path(client.database)), 0o700))
	h.Run("scrollback", "install", "--client", client.name)
	return h
}

// turn runs one turn, and waits until the hook has archived it.
func (h databaseHome) turn(id, prompt string) {
	h.t.Helper()
	h.Run(h.client.name, h.client.run(id, prompt)...)
	h.Await("the hook to archive "+prompt, func() bool {
		return h.Command("scrollback", "grep", "--in", "reply", "Mock reply.*"+prompt).Run() == nil
	})
}

// resume has scrollback restore a session, and runs a turn under the id that it says the client has for it.
func (h databaseHome) resume(session, prompt string, flags ...string) {
	h.t.Helper()
	words := strings.Fields(h.Run("scrollback", append([]string{"resume", "--print", session}, flags...)...))
	h.turn(words[len(words)-1], prompt)
}

// loseDatabase deletes the database, so that an import has to make one.
func (h databaseHome) loseDatabase() {
	for _, suffix := range []string{"", "-wal", "-shm"} {
		check(h.t, os.RemoveAll(h.Path(h.client.database+suffix)))
	}
}

func (h databaseHome) wantSessions(want string) {
	h.t.Helper()
	db, err := sqlitetest.Open(h.Path(h.client.database))
	check(h.t, err)
	got, err := db.Text(h.client.sessions)
	check(h.t, err)
	check(h.t, db.Close())
	if got != want {
		h.t.Fatalf("the client has %s sessions, want %s", got, want)
	}
}

// firstTurn makes a session with an edit and a subagent, and returns its id in the archive.
func (h databaseHome) firstTurn(more ...rig.Step) string {
	h.t.Helper()
	h.Script("heron", append(h.client.work(h.Work, "count-the-frogs"), more...)...)
	h.turn("", "heron")
	session := findSession(h.t, h.Home, "heron")
	wantAll(h.t, "the subagent", h.Run("scrollback", "grep", "--json", "--in", "reply", "count-the-frogs"), `"agent":"`)
	if got, want := h.Run("scrollback", "cat", "pond.txt"), contents(h.t, filepath.Join(h.Work, "pond.txt")); got != want {
		h.t.Fatalf("cat gives %q, want %q", got, want)
	}
	return session
}

// resumeHereAndMoved resumes a session that the client has lost, and again after its project has moved.
func (h databaseHome) resumeHereAndMoved(session, sessionsAfterMove string) {
	h.t.Helper()
	h.resume(session, "egret")
	wantAll(h.t, "the request", h.Sent("egret"), rig.Reply("heron"), "three", "count-the-frogs")
	wantAll(h.t, "a second restore", h.Run("scrollback", "restore", session), "already on disk")
	h.wantSessions("1")

	moveProject(h.t, h.Home)
	h.Script("crane", rig.Call(h.client.shell, `{"command":"touch crane.txt","description":"Mark the directory"}`))
	h.resume(session, "crane", "--project-dir", h.Work)
	wantAll(h.t, "the request", h.Sent("crane"), rig.Reply("heron"), rig.Reply("egret"))
	if !exists(filepath.Join(h.Work, "crane.txt")) {
		h.t.Fatal("the client's tools do not run in the moved project")
	}
	wantAll(h.t, "a second move", h.Run("scrollback", "restore", session, "--project-dir", h.Work), "already on disk")
	h.wantSessions(sessionsAfterMove)
	if log := h.Run("scrollback", "log", "--all", "--json"); strings.Count(log, "\n") != 1 {
		h.t.Fatalf("want one session in the archive, got:\n%s", log)
	}
	wantAll(h.t, "the session", h.Run("scrollback", "show", session), h.Work, rig.Reply("heron"), rig.Reply("crane"))
	if h.Command("scrollback", "grep", "--raw", "-F", rig.Key).Run() == nil {
		h.t.Fatal("the archive has the API key")
	}
}

func TestOpencode(t *testing.T) {
	t.Parallel()
	h := newDatabaseHome(t, opencodeLike("opencode"))

	// Snapshots run beside the client, into another archive so that only the hook fills the usual one. The model
	// answers once there have been some, and the first failure of any ends them.
	const enough = 10
	var snapshots atomic.Int64
	var turnEnded atomic.Bool
	failure := make(chan error, 1)
	snapshot := []string{"snapshot", "--rehash", "--archive", h.Path("beside")}
	go func() {
		defer snapshots.Add(enough)
		for !turnEnded.Load() {
			if output, err := h.Command("scrollback", snapshot...).CombinedOutput(); err != nil {
				failure <- fmt.Errorf("a snapshot beside the client: %w\n%s", err, output)
				return
			}
			snapshots.Add(1)
			time.Sleep(100 * time.Millisecond) // the client needs the processor too
		}
		failure <- nil
	}()
	t.Cleanup(func() { turnEnded.Store(true) })
	session := h.firstTurn(rig.Until(func() bool { return snapshots.Load() >= enough }))
	turnEnded.Store(true)
	check(t, <-failure)

	database := h.Path(h.client.database)
	wantSame := keepContents(t, database, database+"-wal")
	h.Run("scrollback", snapshot...)
	wantSame()

	h.Run("opencode", "session", "delete", session)
	h.wantSessions("0")
	h.resumeHereAndMoved(session, "1")

	// A session from release 1.2, whose schema has fewer columns, and whose edits have another form.
	old := h.Path(".local/share/opencode/opencode-old.db")
	check(t, sqlitetest.Exec(old, strings.ReplaceAll(olderOpencodeSession, "PROJECT", h.Work)))
	h.Run("scrollback", "snapshot")
	check(t, os.Remove(old))
	h.resume("ses_older", "stork")
	wantAll(t, "the request", h.Sent("stork"), "an older prompt", "an older edit")
}

const olderOpencodeSession = `
ALTER TABLE session DROP COLUMN cost;
ALTER TABLE session DROP COLUMN tokens_input;
ALTER TABLE session DROP COLUMN model;
INSERT INTO session (id, directory, title, version, time_created, time_updated)
  VALUES ('ses_older', 'PROJECT', 'Older', '1.2.15', 1772359200000, 1772359203000);
INSERT INTO message VALUES
  ('msg_01', 'ses_older', 1772359201000, 1, '{"role":"user","time":{"created":1772359201000},"agent":"build",
    "model":{"providerID":"mock","modelID":"mock-model"},
    "summary":{"diffs":[{"file":"a","before":"x","after":"y","additions":1,"deletions":1,"status":"modified"}]}}'),
  ('msg_02', 'ses_older', 1772359202000, 1, '{"role":"assistant","time":{"created":1772359202000,"completed":1772359203000},
    "parentID":"msg_01","modelID":"mock-model","providerID":"mock","mode":"build","agent":"build","finish":"stop","cost":0,
    "path":{"cwd":"PROJECT","root":"/"},"tokens":{"input":1,"output":1,"reasoning":0,"cache":{"read":0,"write":0}}}');
INSERT INTO part VALUES
  ('prt_01', 'msg_01', 'ses_older', 1, 1, '{"type":"text","text":"an older prompt"}'),
  ('prt_02', 'msg_02', 'ses_older', 1, 1, '{"type":"tool","tool":"edit","callID":"c1","state":{"status":"completed",
    "input":{"filePath":"a","oldString":"x","newString":"y"},"output":"an older edit","title":"a",
    "metadata":{"filediff":{"file":"a","before":"x","after":"y"}},"time":{"start":1,"end":2}}}');`

func TestKilo(t *testing.T) {
	t.Parallel()
	h := newDatabaseHome(t, opencodeLike("kilo"))
	session := h.firstTurn()
	h.loseDatabase()
	h.resumeHereAndMoved(session, "1")
}

func TestGoose(t *testing.T) {
	t.Parallel()
	h := newDatabaseHome(t, gooseClient)
	session := h.firstTurn()
	h.loseDatabase()
	h.resumeHereAndMoved(session, "2") // Goose cannot move a session, nor delete one without asking
}
