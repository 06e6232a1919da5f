package archive

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"os"
	"slices"

	"scrollback/archive/transcript"
	"scrollback/internal/durable"
	"scrollback/objects"
)

// RepairOptions says where Repair may find lost bytes. Any field may be nil.
type RepairOptions struct {
	Sources []Source
	// Fetch calls found with the content of any of lost that it can get
	// elsewhere. It may be called again for what that content refers to.
	// No lock is held while it runs.
	Fetch    func(lost []objects.ID, found func(content []byte) error) error
	Progress func(done, total int)
}

// Repair mends what it can in the archive in dir, discards nothing, rebuilds
// the caches, and reports what is still wrong. A store whose own files are
// damaged is set aside, and replaced with all that can be read from it.
func Repair(dir string, options RepairOptions) (report *Report, err error) {
	if err = checkFormat(dir); errors.Is(err, errFormatDamaged) {
		err = mendFormat(dir, err)
	}
	if err != nil {
		return nil, err
	}
	report, err = repairFromHere(dir, options)
	// A chunk list that is fetched can show more damage.
	for round := 0; err == nil && options.Fetch != nil && len(report.unsound) > 0 && round < repairRounds; round++ {
		fetched, fetchErr := fetchLost(dir, report, options)
		if !errors.Is(fetchErr, errOvertaken) && (fetchErr != nil || fetched == 0) {
			return report, fetchErr
		}
		healed := report.Healed + fetched
		if report, err = repairFromHere(dir, options); err == nil {
			report.Healed += healed
		}
	}
	return report, err
}

const repairRounds = 5

func repairFromHere(dir string, options RepairOptions) (report *Report, err error) {
	w, err := lockWriter(dir)
	if err != nil {
		return nil, err
	}
	if report, err = w.repair(options); err != nil {
		w.failed = err
	}
	return report, errors.Join(err, w.Close())
}

// mendFormat returns cause unless the journal shows that dir is an archive that this release can read.
func mendFormat(dir string, cause error) error {
	if h, err := unopened(dir).readHistory(); err != nil || len(h.commits) == 0 || h.badLines > 0 {
		return cause
	}
	return writeFormat(dir)
}

func (w *Writer) repair(options RepairOptions) (*Report, error) {
	err := w.store.CheckFiles()
	if errors.Is(err, objects.ErrBroken) {
		err = w.store.Salvage()
	}
	if err != nil {
		return nil, err
	}
	if err := w.load(); err != nil {
		return nil, err
	}
	if err := w.mendCommits(); err != nil {
		return nil, err
	}
	var report *Report
	healed := 0
	// A chunk list that is healed can show more damage, and a base that is healed less.
	for before, round := -1, 0; healed > before && round < repairRounds; round++ {
		if report, err = w.Verify(options.Progress); err != nil {
			return nil, err
		}
		h := healer{Writer: w, unsound: maps.Clone(report.unsound)}
		if err := h.heal(report, options.Sources); err != nil {
			return nil, err
		}
		before, healed = healed, healed+len(report.unsound)-len(h.unsound)
	}
	report.Healed, report.IndexDamaged = healed, false
	return report, w.rebuild(report)
}

// mendCommits gives every commit both its copies again.
func (w *Writer) mendCommits() error {
	h, err := w.readHistory()
	if err != nil {
		return err
	}
	mend := h.notInStore
	for _, c := range h.commits {
		if _, err := w.store.Get(c.ID, nil); errors.Is(err, objects.ErrDamaged) {
			mend = append(mend, c)
		} else if err != nil {
			return err
		}
	}
	if len(mend) == 0 && h.badLines == 0 {
		return nil
	}
	if h.badLines > 0 { // a damaged line may be all that is left of a commit
		journal, err := os.ReadFile(journalPath(w.dir))
		if err != nil {
			return err
		}
		if err := durable.WriteFile(journalPath(w.dir)+".damaged-"+objects.Sum(journal).Short(), journal); err != nil {
			return err
		}
	}
	if _, err := w.storeCommits(nil, mend...); err != nil {
		return err
	}
	lines := journalLines(h.commits)
	w.catalog.journalEnd = int64(len(lines))
	return durable.WriteFile(journalPath(w.dir), lines)
}

// rebuild makes the caches afresh, and marks what is lost, so that a snapshot
// stores it again should it ever come back.
func (w *Writer) rebuild(report *Report) error {
	h, err := w.readHistory()
	if err != nil {
		return err
	}
	old := w.catalog
	w.catalog = nil
	if err := w.replay(h); err != nil {
		return err
	}
	for _, head := range old.heads { // never use a lost commit's number again
		w.catalog.advance(head)
	}
	for key, changes := range report.damaged {
		for _, change := range changes {
			if v := w.catalog.file(key).version(change.Content); v != nil {
				v.unreadable = true
			}
		}
	}
	return w.enforceTombstones()
}

// A healer stores again, alone, whatever content it is offered that is unsound.
type healer struct {
	*Writer
	unsound map[objects.ID]objects.Health
	onDisk  map[FileKey][]Found
}

func (h *healer) heal(report *Report, sources []Source) error {
	for id, health := range report.unsound {
		if health == objects.Weakened {
			content, err := h.store.Get(id, nil)
			if err = errors.Join(err, h.offer(content)); err != nil {
				return err
			}
		}
	}
	if len(report.damaged) > 0 {
		h.findCopies(sources)
	}
	for key, changes := range report.damaged {
		if err := h.healFile(h.catalog.file(key), changes); err != nil {
			return err
		}
	}
	if len(h.batch) == 0 {
		return nil
	}
	_, err := h.store.Put(h.batch)
	h.batch, h.batchSize = nil, 0
	return err
}

// findCopies scans sources, and every directory that this machine has archived.
func (h *healer) findCopies(sources []Source) {
	sources = slices.Clone(sources)
	for _, f := range h.catalog.files {
		for _, p := range f.Places {
			if source := (Source{f.Client, p.Dir}); h.Here(p) && !slices.Contains(sources, source) {
				sources = append(sources, source)
			}
		}
	}
	h.onDisk = map[FileKey][]Found{}
	for _, source := range sources {
		files, _ := source.Scan() // what cannot be read heals nothing
		for _, file := range files {
			parts := []Found{file}
			if file.Role == transcript.PromptLog {
				parts, _ = file.Parts()
			}
			for _, part := range parts {
				key := FileKey{source.Client, part.Key}
				h.onDisk[key] = append(h.onDisk[key], part)
			}
		}
	}
}

func (h *healer) healFile(f *File, changes []datedChange) error {
	if f == nil {
		return nil
	}
	for _, v := range f.Versions {
		if err := h.offer(encodeChunkList(v.chunks)); err != nil {
			return err
		}
	}
	// A version that was later extended is the start of what the file holds now.
	fromCopy := func(copied io.ReadSeeker) error {
		for _, change := range changes {
			if _, err := copied.Seek(0, io.SeekStart); err != nil {
				return ReadError{err}
			}
			var chunks []chunk
			err := cutChunks(inputReader{io.LimitReader(copied, change.Size)}, func(c chunk, data []byte) error {
				chunks = append(chunks, c)
				return h.offerAs(c.id, data)
			})
			if err = errors.Join(err, h.offer(encodeChunkList(chunks))); err != nil {
				return err
			}
		}
		return nil
	}
	for _, found := range h.onDisk[f.key()] {
		err := found.Use(func(in Input) error { return fromCopy(in.Content) })
		if _, unreadable := errors.AsType[ReadError](err); err != nil && !unreadable {
			return err
		}
	}
	const largestInMemory = 64 << 20
	var own bytes.Buffer
	if v := f.Best(); v.Size > largestInMemory || h.Copy(&own, v) != nil && own.Len() == 0 {
		return nil
	}
	return fromCopy(bytes.NewReader(own.Bytes()))
}

func (h *healer) offer(content []byte) error { return h.offerAs(objects.Sum(content), content) }

func (h *healer) offerAs(id objects.ID, content []byte) error {
	health, wanted := h.unsound[id]
	if !wanted {
		return nil
	}
	delete(h.unsound, id)
	if health == objects.Weakened {
		spare, err := objects.Base{ID: id, Content: content}.Spare()
		if err != nil {
			return err
		}
		h.enqueue(spare)
	}
	return errors.Join(h.encode(id, content), h.storeFullBatch())
}
