package archive

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"scrollback/internal/durable"
	"scrollback/objects"
)

// Every commit is kept twice, so that one fault cannot take both copies: in the
// store, under a ref, and in the journal. That is the plain file "commits", with
// a line for each commit: its id, a space and its JSON.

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

// A history is every commit that has a sound copy in the store or the journal.
type history struct {
	commits      []*Commit // oldest first
	notInJournal []*Commit
	notInStore   []*Commit
	badLines     int
	journalEnd   int64 // a crash can leave an unfinished line after this
}

// takeCommits yields the commits, oldest first, and takes each out of the history,
// so that its memory is freed as soon as the caller is done with it.
func (h *history) takeCommits(yield func(*Commit) bool) {
	for len(h.commits) > 0 {
		c := h.commits[0]
		h.commits[0] = nil
		h.commits = h.commits[1:]
		if !yield(c) {
			return
		}
	}
}

// Commits lists every machine's commits, oldest first.
func (a *Archive) Commits() ([]*Commit, error) {
	h, err := a.readHistory()
	if err != nil {
		return nil, err
	}
	return h.commits, nil
}

// readJournal returns the history as far as the journal alone has it, in the journal's order.
func readJournal(dir string) (*history, error) {
	lines, err := readFinishedLines(journalPath(dir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	h := &history{}
	seen := map[objects.ID]bool{}
	for _, line := range lines {
		h.journalEnd += int64(len(line))
		c := parseJournalLine(line)
		if c == nil {
			h.badLines++
		} else if !seen[c.ID] {
			seen[c.ID] = true
			h.commits = append(h.commits, c)
		}
	}
	return h, nil
}

// readFinishedLines returns those of a file's lines that end in a newline. Each
// has memory of its own, so that to keep one commit is not to keep the whole journal.
func readFinishedLines(path string) (lines [][]byte, _ error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	reader := bufio.NewReaderSize(file, 256<<10)
	for {
		line, err := reader.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return lines, nil
		} else if err != nil {
			return nil, err
		}
		lines = append(lines, line)
	}
}

// readHistory reads both copies of the commits, sorts them, and marks the changes that were removed.
func (a *Archive) readHistory() (*history, error) {
	h, err := readJournal(a.dir)
	if err != nil {
		return nil, err
	}
	refs, err := a.store.Refs()
	if err != nil {
		return nil, err
	}
	inJournal := make(map[objects.ID]bool, len(h.commits))
	for _, c := range h.commits {
		inJournal[c.ID] = true
	}
	inStore := make(map[objects.ID]bool, len(refs))
	for _, ref := range refs {
		if !strings.HasPrefix(ref.Name, "commit/") {
			continue
		}
		inStore[ref.ID] = true
		if inJournal[ref.ID] {
			continue
		}
		c, err := a.readCommit(ref.ID)
		if errors.Is(err, objects.ErrDamaged) {
			continue // the gap in the sequence shows it
		} else if err != nil {
			return nil, err
		}
		h.notInJournal = append(h.notInJournal, c)
	}
	for _, c := range h.commits {
		if !inStore[c.ID] {
			h.notInStore = append(h.notInStore, c)
		}
	}
	h.commits = append(h.commits, h.notInJournal...)
	sortCommits(h.commits)
	markRemoved(h.commits)
	return h, nil
}

// readCommit reads the store's copy of a commit.
func (a *Archive) readCommit(id objects.ID) (*Commit, error) {
	encoded, err := a.store.Get(id, nil)
	if err != nil {
		return nil, err
	}
	return decodeCommit(encoded)
}

// journalLines returns commits as they stand in the journal.
func journalLines(commits []*Commit) []byte {
	var lines []byte
	for _, c := range commits {
		lines = fmt.Appendf(lines, "%s %s\n", c.ID, c.encoded)
	}
	return lines
}

// appendJournal durably adds commits to the journal, in place of any unfinished
// line at its end. The caller holds the writer lock.
func (a *Archive) appendJournal(commits []*Commit) error {
	lines := journalLines(commits)
	file, err := durable.WriteAt(journalPath(a.dir), a.catalog.journalEnd, lines)
	if err != nil {
		return err
	}
	if err := errors.Join(file.Sync(), file.Close()); err != nil {
		return err
	}
	isNewFile := a.catalog.journalEnd == 0
	a.catalog.journalEnd += int64(len(lines))
	if isNewFile {
		return durable.SyncDir(a.dir)
	}
	return nil
}

// replaceJournal durably replaces the journal with one that lists commits. The
// caller holds the writer lock, and must then load or replay the catalog.
func replaceJournal(dir string, commits []*Commit) error {
	return durable.WriteFile(journalPath(dir), journalLines(commits))
}
