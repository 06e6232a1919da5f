package archive

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"scrollback/internal/durable"
	"scrollback/objects"
)

// Every commit is kept twice, in ways that fail apart: in the store, under a
// ref, and as a line of the journal, after its id and a space.

func journalPath(dir string) string { return filepath.Join(dir, "commits") }

// parseJournalLine returns the commit on a line of the journal, or nil if the line is damaged.
func parseJournalLine(line []byte) *Commit {
	id, encoded, _ := bytes.Cut(bytes.TrimSuffix(line, []byte("\n")), []byte(" "))
	c, err := decodeCommit(encoded)
	if err != nil || c.ID.String() != string(id) {
		return nil
	}
	return c
}

// A history is every commit that either copy yields.
type history struct {
	commits      []*Commit // oldest first
	notInJournal []*Commit
	notInStore   []*Commit
	badLines     int
	journalEnd   int64 // a crash can leave an unfinished line after this
}

// Commits lists every machine's commits, oldest first.
func (a *Archive) Commits() ([]*Commit, error) {
	h, err := a.readHistory()
	if err != nil {
		return nil, err
	}
	return h.commits, nil
}

func (a *Archive) readHistory() (*history, error) {
	journal, err := os.ReadFile(journalPath(a.dir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	h := &history{journalEnd: int64(bytes.LastIndexByte(journal, '\n') + 1)}
	onlyInJournal := map[objects.ID]bool{}
	for line := range bytes.Lines(journal[:h.journalEnd]) {
		c := parseJournalLine(line)
		if c == nil {
			h.badLines++
		} else if !onlyInJournal[c.ID] {
			h.commits, onlyInJournal[c.ID] = append(h.commits, c), true
		}
	}
	refs, err := a.store.Refs()
	if err != nil {
		return nil, err
	}
	for _, ref := range refs {
		if onlyInJournal[ref.ID] || !strings.HasPrefix(ref.Name, "commit/") {
			delete(onlyInJournal, ref.ID)
			continue
		}
		encoded, err := a.store.Get(ref.ID, nil)
		if errors.Is(err, objects.ErrDamaged) {
			continue // the gap in the sequence shows it
		} else if err != nil {
			return nil, err
		}
		c, err := decodeCommit(encoded)
		if err != nil {
			return nil, err
		}
		h.commits, h.notInJournal = append(h.commits, c), append(h.notInJournal, c)
	}
	for _, c := range h.commits {
		if onlyInJournal[c.ID] {
			h.notInStore = append(h.notInStore, c)
		}
	}
	sortCommits(h.commits)
	markRemoved(h.commits)
	return h, nil
}

func sortCommits(commits []*Commit) {
	slices.SortFunc(commits, func(a, b *Commit) int {
		return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Machine, b.Machine), cmp.Compare(a.Seq, b.Seq))
	})
}

func journalLines(commits []*Commit) []byte {
	var lines []byte
	for _, c := range commits {
		lines = fmt.Appendf(lines, "%s %s\n", c.ID, c.encoded)
	}
	return lines
}

// storeCommits writes batch, then both copies of commits, and returns the bytes added to the store.
func (w *Writer) storeCommits(batch []objects.Object, commits ...*Commit) (int64, error) {
	var refs []objects.Ref
	for _, c := range commits {
		object, err := objects.Encode(c.ID, c.encoded)
		if err != nil {
			return 0, err
		}
		batch, refs = append(batch, object), append(refs, objects.Ref{Name: c.refName(), ID: c.ID})
	}
	stored, err := w.store.Put(batch, refs...)
	if err != nil {
		return 0, err
	}
	return stored, w.appendJournal(commits)
}

func (w *Writer) appendJournal(commits []*Commit) error {
	lines := journalLines(commits)
	file, err := durable.WriteAt(journalPath(w.dir), w.catalog.journalEnd, lines)
	if err != nil {
		return err
	}
	if err := errors.Join(file.Sync(), file.Close()); err != nil {
		return err
	}
	if w.catalog.journalEnd == 0 {
		err = durable.SyncDir(w.dir)
	}
	w.catalog.journalEnd += int64(len(lines))
	return err
}
