package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/zstd"

	"scrollback/internal/sqlite/sqlitetest"
)

// An opencodeDatabase is the database of a made-up opencode, which stays open as the running client's does.
type opencodeDatabase struct {
	*sqlitetest.Writer
	g    *generator
	rows int // how many it has made; it numbers and dates the next
}

// nextRow returns an id that has a counter and a random part, as the client's do, and a time.
func (db *opencodeDatabase) nextRow(prefix string) (id string, created int64) {
	db.rows++
	return fmt.Sprintf("%s_%012x%014x", prefix, db.rows, db.g.rng.Uint64()>>8), 1767225600000 + 700*int64(db.rows)
}

// addSession adds a session of about size bytes, and returns its id.
func (db *opencodeDatabase) addSession(size int) string {
	id, created := db.nextRow("ses")
	check(db.Exec(fmt.Sprintf(`INSERT INTO session (id, directory, title, time_created, time_updated)
		VALUES ('%s', '/src/bench', %s, %d, %[3]d)`, id, sqlitetest.Quote(db.g.text(30)), created)))
	for size > 0 {
		size -= len(db.addTurn(id, min(6, size/4000)))
	}
	return id
}

// addTurn adds a prompt, some tool calls and a reply, and returns the text of their rows.
func (db *opencodeDatabase) addTurn(session string, calls int) (text string) {
	var values []string
	statements := []string{"BEGIN"}
	insert := func(table, prefix, owners, data string) string {
		id, created := db.nextRow(prefix)
		values = append(values, fmt.Sprintf("'%s', %s, %d, %[3]d, %s", id, owners, created, sqlitetest.Quote(data)))
		statements = append(statements, "INSERT INTO "+table+" VALUES ("+values[len(values)-1]+")")
		return id
	}
	addMessage := func(role string, parts ...string) {
		id := insert("message", "msg", "'"+session+"'", `{"role":"`+role+`","agent":"build","modelID":"bench"}`)
		for _, part := range parts {
			insert("part", "prt", "'"+id+"', '"+session+"'", part)
		}
	}
	const (
		start, finish = `{"type":"step-start"}`, `{"type":"step-finish","reason":"stop","cost":0}`
		callFormat    = `{"type":"tool","tool":"bash","callID":"call_%x",` +
			`"state":{"status":"completed","input":{"command":%s},"output":%s}}`
	)
	addMessage("user", `{"type":"text","text":`+db.g.text(150)+`}`)
	for range calls {
		call := fmt.Sprintf(callFormat, db.g.rng.Uint64(), db.g.text(40), db.g.text(200+db.g.rng.IntN(6000)))
		addMessage("assistant", start, call, finish)
	}
	addMessage("assistant", start, `{"type":"text","text":`+db.g.text(300)+`}`, finish)
	update := "UPDATE session SET time_updated = time_updated + 9000, tokens_input = tokens_input + 4321 WHERE id = '" + session + "'"
	check(db.Exec(strings.Join(append(statements, update, "COMMIT"), ";")))
	return strings.Join(values, "\n")
}

// measureDatabase compares two homes with a short Claude Code history, of which one also has a large opencode database.
func (b *bench) measureDatabase() {
	const sessions, liveSize, turns = 2000, 3e6, 30
	with, without := b.newHome("with-database"), b.newHome("without-database")
	with.writePast(100, 1, 0)
	without.writePast(100, 1, 0)
	without.shell("scrollback snapshot")

	path := with.path(".local/share/opencode/opencode.db")
	db := &opencodeDatabase{Writer: must(sqlitetest.Open(path)), g: with.g}
	defer func() { check(db.Close()) }()
	for range sessions - 1 {
		db.addSession(b.databaseMB * 1e6 / sessions)
	}
	live := db.addSession(liveSize)
	snapshot := task{command: "scrollback snapshot"}
	began := time.Now()
	memory := with.peakMemory(snapshot)
	b.rows = append(b.rows, row{
		work: fmt.Sprintf("2,000 sessions in %d MB of opencode's rows: first snapshot", b.databaseMB),
		ours: time.Since(began).Seconds(), memory: memory,
	})

	with.shell("scrollback snapshot && sync")
	idle := row{work: "An idle snapshot", beside: "without the database", memory: with.peakMemory(snapshot)}
	idle.ours, idle.theirs = medians(30, with.timer(snapshot), without.timer(snapshot))

	compressor := must(zstd.NewWriter(nil))
	var worst row
	var times []float64
	for turn := range turns {
		own := len(compressor.EncodeAll([]byte(db.addTurn(live, turn%7)), nil))
		began := time.Now()
		var result struct {
			Stored float64 `json:"bytes_stored"`
		}
		check(json.Unmarshal([]byte(with.shell("scrollback snapshot --json")), &result))
		times = append(times, time.Since(began).Seconds())
		if limit := float64(3*own + 2000); turn == 0 || result.Stored/limit > worst.ours/worst.theirs {
			worst = row{ours: result.Stored, theirs: limit}
		}
	}
	worst.work = "Stored for the costliest of 30 turns in a 3 MB session"
	worst.beside = "3× its rows under zstd, plus 2 kB"
	worst.unit = inBytes
	db.addTurn(live, 3)
	afterTurn := row{work: "A snapshot of all sessions after a turn", ours: median(times), memory: with.peakMemory(snapshot)}

	// A worker runs several such snapshots, and stays for eight seconds.
	const input = `{"hook_event_name":"Stop","transcript_path":%s}`
	writeFile(with.path("stop.json"), fmt.Appendf(nil, input, jsonString(path+"/"+live+".jsonl")))
	db.addTurn(live, 3)
	var worker usage
	with.use(&worker, "scrollback __hook snapshot --hook --client opencode <stop.json")
	with.shell(`scrollback snapshot --dry-run --json | grep -q '"files_changed":0'`)
	b.rows = slices.Concat(b.rows, []row{idle, worst, afterTurn, {work: "CPU time of a hook's worker", ours: worker.cpu.Seconds()}})
}
