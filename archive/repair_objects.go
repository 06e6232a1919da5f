package archive

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"slices"

	"scrollback/archive/transcript"
	"scrollback/objects"
)

// An objectRepairer stores again those damaged objects of a report whose content
// it is offered. An object's id is the hash of its content, so content from
// anywhere will do. It takes the writer lock for one batch at a time.
type objectRepairer struct {
	archive *Archive
	report  *Report
	wanted  map[objects.ID]objects.Health // not offered yet
	stored  int

	batch     []objects.Object
	batchIDs  int // an object with a replica is in the batch twice
	batchSize int
	recent    []objects.Base // the last that were offered
}

func newObjectRepairer(a *Archive, report *Report) *objectRepairer {
	return &objectRepairer{archive: a, report: report, wanted: maps.Clone(report.damaged)}
}

// stillWanted lists the damaged objects that have not been offered, with bases first.
func (r *objectRepairer) stillWanted() []objects.ID {
	return slices.DeleteFunc(slices.Clone(r.report.damagedInOrder), func(id objects.ID) bool {
		return r.wanted[id] == objects.Sound
	})
}

// searchHere looks for the damaged objects in every place on this machine, and stores what it finds.
func (r *objectRepairer) searchHere(sources []Source) error {
	for _, search := range []func() error{
		r.searchOtherCopies,
		r.searchSetAsideStores,
		func() error { return r.searchSources(sources) },
		r.searchLaterVersions,
	} {
		if len(r.wanted) == 0 {
			break
		}
		if err := search(); err != nil {
			return err
		}
	}
	return r.flush()
}

// searchOtherCopies offers what the archive has twice: objects with a replica, and the catalog's chunk lists.
func (r *objectRepairer) searchOtherCopies() error {
	for _, id := range r.stillWanted() {
		if r.wanted[id] != objects.Weakened {
			continue
		}
		content, err := r.archive.store.Get(id, nil)
		if err != nil {
			return err
		}
		if err := r.offer(content); err != nil {
			return err
		}
	}
	for _, f := range r.affectedFiles() {
		for _, v := range f.Versions {
			if err := r.offer(encodeChunkList(v.chunks)); err != nil {
				return err
			}
		}
	}
	return nil
}

// searchSetAsideStores offers what the set-aside stores have. One that cannot be read is passed over.
func (r *objectRepairer) searchSetAsideStores() error {
	for _, dir := range r.report.SetAside {
		var offerErr error
		_ = r.archive.store.ReadSetAside(dir, r.stillWanted(), func(content []byte) error {
			offerErr = r.offer(content)
			return offerErr
		})
		if offerErr != nil || len(r.wanted) == 0 {
			return offerErr
		}
	}
	return nil
}

// searchSources offers the clients' own copies of the affected files, in sources
// and in every directory that this machine has archived. One that cannot be read is passed over.
func (r *objectRepairer) searchSources(sources []Source) error {
	rules := r.archive.catalog.redactions.Set()
	for _, found := range r.archive.scanAll(sources) {
		lost := r.report.affected[FileKey{found.Client, found.Key}]
		if len(lost) == 0 {
			continue
		}
		err := found.Use(func(in Input) error {
			if err := r.offerPrefixes(in.Content, lost); err != nil || rules == nil {
				return err
			}
			return r.offerPrefixes(rules.Seekable(in.Content), lost) // the file may still hold a redacted value
		})
		if _, unreadable := errors.AsType[ReadError](err); err != nil && !unreadable {
			return err
		}
	}
	return nil
}

// scanAll lists the files of sources, and of every other directory that this machine has archived.
func (a *Archive) scanAll(sources []Source) []Found {
	sources = slices.Clone(sources)
	for _, f := range a.Files() {
		for _, p := range f.Places {
			source := Source{Client: f.Client, Dir: p.Dir}
			if a.Here(p) && !slices.Contains(sources, source) {
				sources = append(sources, source)
			}
		}
	}
	var all []Found
	for _, source := range sources {
		files, _ := source.Scan() // what cannot be read repairs nothing
		for _, file := range files {
			parts := []Found{file}
			if file.Role == transcript.PromptLog {
				parts, _ = file.Parts()
			}
			all = append(all, parts...)
		}
	}
	return all
}

// searchLaterVersions offers the start of each affected file's best version, as far as that can be read.
func (r *objectRepairer) searchLaterVersions() error {
	const largestInMemory = 64 << 20
	for _, f := range r.affectedFiles() {
		if f.Best().Size > largestInMemory {
			continue
		}
		var content bytes.Buffer
		if err := r.archive.copyChunks(&content, f.Best().chunks); err != nil && !errors.Is(err, objects.ErrDamaged) {
			return err
		}
		if err := r.offerPrefixes(bytes.NewReader(content.Bytes()), r.report.affected[f.key()]); err != nil {
			return err
		}
	}
	return nil
}

func (r *objectRepairer) affectedFiles() []*File {
	var files []*File
	for key := range r.report.affected {
		if f := r.archive.catalog.file(key); f != nil {
			files = append(files, f)
		}
	}
	return files
}

// offerPrefixes offers the chunks and the chunk list that each lost version
// would have if it were a prefix of content, as it is when a file has only grown.
func (r *objectRepairer) offerPrefixes(content io.ReadSeeker, lost []datedChange) error {
	// A growing file keeps all its chunks but the last, so each version is read from where the one before it ended.
	var finished []chunk
	for _, size := range distinctSizes(lost) {
		start := totalSize(finished)
		if _, err := content.Seek(start, io.SeekStart); err != nil {
			return ReadError{Err: err}
		}
		chunks := slices.Clone(finished)
		err := cutChunks(inputReader{io.LimitReader(content, size-start)}, func(c chunk, data []byte) error {
			chunks = append(chunks, c)
			return r.offerAs(c.id, data)
		})
		if err != nil {
			return err
		}
		if err := r.offer(encodeChunkList(chunks)); err != nil {
			return err
		}
		finished = finishedChunks(chunks)
	}
	return nil
}

// distinctSizes lists the sizes of versions, smallest first.
func distinctSizes(versions []datedChange) []int64 {
	var sizes []int64
	for _, version := range versions {
		sizes = append(sizes, version.Size)
	}
	slices.Sort(sizes)
	return slices.Compact(sizes)
}

// finishedChunks returns the first of chunks that stay as they are when the file
// grows, up to a point from which cutting can start afresh.
func finishedChunks(chunks []chunk) []chunk {
	n := max(0, len(chunks)-1)
	for n > 0 && chunks[n-1].continues() {
		n--
	}
	return chunks[:n]
}

// offer queues content to be stored, if it is that of a damaged object.
func (r *objectRepairer) offer(content []byte) error { return r.offerAs(objects.Sum(content), content) }

// offerAs is offer for content whose id is known.
func (r *objectRepairer) offerAs(id objects.ID, content []byte) error {
	health, wanted := r.wanted[id]
	if !wanted {
		return nil
	}
	delete(r.wanted, id)
	object, err := objects.Encode(id, content, r.basesFor(content)...)
	if err != nil {
		return err
	}
	r.remember(object.AsBase(slices.Clone(content)))
	r.batchIDs++
	r.queue(object)
	if health == objects.Weakened {
		replica, err := object.AsBase(content).Spare()
		if err != nil {
			return err
		}
		r.queue(replica)
	}
	if r.batchSize < batchLimit {
		return nil
	}
	return r.flush()
}

// basesFor returns the last object offered that content extends, if any. Without
// it, a long run of lost turns would each be stored whole.
func (r *objectRepairer) basesFor(content []byte) []objects.Base {
	for _, base := range slices.Backward(r.recent) {
		if len(base.Content) > 0 && bytes.HasPrefix(content, base.Content) {
			return []objects.Base{base}
		}
	}
	return nil
}

func (r *objectRepairer) remember(base objects.Base) {
	const remembered = 16
	if len(base.Content) > maxChunk {
		return
	}
	if len(r.recent) == remembered {
		r.recent = slices.Delete(r.recent, 0, 1)
	}
	r.recent = append(r.recent, base)
}

func (r *objectRepairer) queue(object objects.Object) {
	r.batch = append(r.batch, object)
	r.batchSize += len(object.Encoded)
}

// flush stores the batch. It fails with errOvertaken rather than bring back what has since been forgotten.
func (r *objectRepairer) flush() error {
	if len(r.batch) == 0 {
		return nil
	}
	w, err := Lock(r.archive.dir)
	if err != nil {
		return err
	}
	err = w.checkNotOvertaken(r.report)
	if err == nil {
		err = w.suspectAgain(r.report.affectedFiles())
	}
	if err == nil {
		_, err = w.store.Put(r.batch)
	}
	if err == nil {
		r.stored += r.batchIDs
	}
	r.batch, r.batchIDs, r.batchSize = nil, 0, 0
	return errors.Join(err, w.Close())
}
