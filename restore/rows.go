package restore

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"io/fs"

	"github.com/dustin/go-humanize/english"

	"scrollback/archive"
	"scrollback/archive/transcript"
	"scrollback/internal/rows"
	"scrollback/internal/source"
)

// A session that is rows of a database goes back through its client's import command. That writes the rows in the
// client's own way, so the two sides are compared by their messages, and not by their bytes. An import only adds, and
// so nothing here can destroy what the client has.

// An importing is the part of a Step that is particular to an import.
type importing struct {
	project string // the directory under which the client is to file the session
	moves   bool   // the client has all of the session, but under another directory
}

// planRows is planFile for version v of f, whose client keeps a database. Moved says
// that the session is to go under the outcome's Project, wherever the client has it now.
func (r *run) planRows(outcome *Outcome, t *target, f *archive.File, v *archive.Version, moved bool) {
	if _, copies := t.client.(rows.Copier); copies && f.Role != transcript.Main {
		return
	}
	path := source.ImportPath(t.client.(source.Database), t.Dir, r.archive.Latest(f).Path)
	step := &Step{Path: path, Action: Create, Size: v.Size, file: f, version: v, rows: &importing{project: outcome.Project}}
	if copies := t.copiesOf(f); len(copies) > 0 {
		step.existing = &copies[0]
		step.Path = copies[0].Path
	}
	if _, allowed := t.locate(step.Path); allowed {
		step.Err = r.decideRows(t, step, moved)
	} else {
		step.Err = fmt.Errorf("%q is not a path that %s uses", step.Path, t.client.Title())
	}
	if r.claim(t, step.Path) {
		outcome.Steps = append(outcome.Steps, step)
	}
}

// decideRows compares the database with the archive, and sets the step's action.
func (r *run) decideRows(t *target, step *Step, moved bool) (err error) {
	if r.Repair || r.mustJoin(t, step.file, step.version) {
		if step.repair, err = r.planRepair(step.file, step.version, false); err != nil {
			return err
		}
	}
	if step.repair != nil {
		step.Action = Mend
		step.Lost = step.repair.lost
	}
	present, err := r.messagesAt(t, step)
	if step.existing == nil && errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err // a database that cannot be read may well have the session
	}
	if step.existing == nil {
		return errors.New("it changed during the restore; try again")
	}
	wanted, err := readMessages(t, step, func(w io.Writer) error { return r.writeContent(w, step) })
	if err != nil {
		return err
	}
	if !moved || source.SameFile("", present.project, step.rows.project) { // the client may have resolved a symlink
		step.rows.project = cmp.Or(present.project, step.rows.project)
	}
	missing, changed := present.lacks(wanted)
	extra, _ := wanted.lacks(present)
	if step.repair != nil {
		changed = 0 // joined versions have every form that a message has had
	}
	_, copies := t.client.(rows.Copier)
	mayDiverge := r.Force || r.lost[step.file] || step.repair != nil && r.point == nil
	switch {
	case missing+changed == 0 && present.project == step.rows.project:
		step.Action = Keep
		step.repair = nil
	case missing+changed == 0:
		step.Action = Extend
		step.rows.moves = true
	case (extra > 0 || changed > 0) && !mayDiverge:
		step.Action = Extend
		return fmt.Errorf("%s %w", step.existing.Abs(), ErrDiverged)
	case changed > 0 && !copies:
		return fmt.Errorf("%s has another form of %s, which its import cannot replace; "+
			"run `scrollback snapshot`, delete the session in %[1]s, and restore it with --at",
			t.client.Title(), english.Plural(changed, "message", ""))
	case step.repair == nil:
		step.Action = Extend
	}
	return nil
}

// importRows has the client import a job's session, and checks that the database then has every message.
func (r *run) importRows(j job) error {
	// Two imports at once would contend for the database, and might both try to create it.
	j.target.importing.Lock()
	defer j.target.importing.Unlock()
	var export bytes.Buffer
	var err error
	if j.rows.moves {
		err = r.copyCleaned(&export, *j.existing)
	} else {
		err = r.writeContent(&export, j.Step)
	}
	if err != nil {
		return err
	}
	wanted, err := readMessages(j.target, j.Step, func(w io.Writer) error {
		_, err := w.Write(export.Bytes())
		return err
	})
	if err != nil {
		return err
	}
	if _, err := source.Open(j.target.client, j.target.Dir).Stat(j.Path); j.existing == nil && err == nil {
		return errors.New("it came back during the restore; try again")
	}
	in := rows.Import{ConfigDir: j.target.Dir, Path: j.Path, Project: j.rows.project, Export: export.Bytes()}
	note, err := source.Import(j.target.client.(source.Database), in)
	if err != nil {
		return err
	}
	present, err := r.messagesAt(j.target, j.Step)
	if err != nil {
		return fmt.Errorf("the import reported no failure, but the session cannot be read back: %w", err)
	}
	if missing, _ := present.lacks(wanted); missing > 0 {
		return fmt.Errorf("the import reported no failure, but left out %s", english.Plural(missing, "message", ""))
	}
	j.outcome.Caveat = cmp.Or(j.outcome.Caveat, note)
	return nil
}

// copyFound writes the content of a client's file to w.
func copyFound(w io.Writer, found archive.Found) error {
	return found.Use(func(in archive.Input) error {
		_, err := io.Copy(w, in.Content)
		return err
	})
}

// copyCleaned writes the content of a client's file to w, without the values that have been redacted.
func (r *run) copyCleaned(w io.Writer, found archive.Found) error {
	return found.Use(func(in archive.Input) error {
		_, err := io.Copy(w, r.archive.Cleaned(in.Content))
		return err
	})
}

// A messageSet is what one side has of a session. Messages and events are known by their hashes.
type messageSet struct {
	project string
	events  map[uint64]map[uint64]bool // by message
}

var messageSeed = maphash.MakeSeed()

// messagesAt reads what the target's database has at the step's path.
func (r *run) messagesAt(t *target, step *Step) (*messageSet, error) {
	found := archive.Found{Source: t.Source, Path: step.Path}
	found.Location, _ = t.client.Locate(step.Path)
	return readMessages(t, step, func(w io.Writer) error { return r.copyCleaned(w, found) })
}

// readMessages reads the exported session that write writes.
func readMessages(t *target, step *Step, write func(io.Writer) error) (*messageSet, error) {
	set := &messageSet{events: map[uint64]map[uint64]bool{}}
	reader, writer := io.Pipe()
	go func() {
		buffered := bufio.NewWriter(writer)
		writer.CloseWithError(cmp.Or(write(buffered), buffered.Flush()))
	}()
	err := source.ReadRecords(t.client, step.file.Location, reader, func(record *transcript.Record) bool {
		set.add(record)
		return true
	})
	return set, err
}

func (s *messageSet) add(record *transcript.Record) {
	s.project = cmp.Or(s.project, record.Dir)
	if !record.Message {
		return
	}
	id := record.Identity(messageSeed)
	if s.events[id] == nil {
		s.events[id] = map[uint64]bool{}
	}
	for _, event := range record.Events {
		if event.Call != nil {
			event.Text = "" // an import may put the arguments in another order
		}
		s.events[id][event.Identity(messageSeed, id)] = true
	}
}

// lacks counts the messages of other that s does not have, and those of which it lacks some event.
func (s *messageSet) lacks(other *messageSet) (missing, changed int) {
	for id, events := range other.events {
		if s.events[id] == nil {
			missing++
			continue
		}
		for event := range events {
			if !s.events[id][event] {
				changed++
				break
			}
		}
	}
	return missing, changed
}
