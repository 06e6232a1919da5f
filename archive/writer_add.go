package archive

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"time"

	"scrollback/archive/clients"
	"scrollback/archive/transcript"
	"scrollback/objects"
)

const (
	batchLimit   = 16 << 20 // encoded bytes written under one hold of the store's lock
	changesLimit = 10_000   // in one commit
)

// A ReadError is a failure to read an Input, after which a Writer can go on.
type ReadError struct{ Err error }

func (e ReadError) Error() string { return e.Err.Error() }
func (e ReadError) Unwrap() error { return e.Err }

type inputReader struct{ io.Reader }

func (r inputReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = ReadError{err}
	}
	return n, err
}

type pendingStamp struct {
	key       FileKey
	dir, path string
	stamp     Stamp
}

// Unchanged reports whether this machine last saw a file with that stamp.
// Only one goroutine at a time may call it.
func (a *Archive) Unchanged(source Source, path string, stamp Stamp) bool {
	place := a.fileAt(source, path).place(a.machine, source.Dir, path)
	if place == nil {
		return slices.Contains(a.catalog.logs, readLog{filepath.Join(source.Dir, path), stamp})
	}
	return stamp != Stamp{} && place.stamp == stamp
}

// FinishLog notes that all of parts, the Parts of a prompt log, are committed,
// so that the log is Unchanged from now on.
func (w *Writer) FinishLog(log Found, parts []Found) {
	if len(parts) == 0 || parts[0].part.Stamp == (Stamp{}) {
		return
	}
	if read := (readLog{log.Abs(), parts[0].part.Stamp}); !slices.Contains(w.catalog.logs, read) {
		w.catalog.logs = append(slices.DeleteFunc(w.catalog.logs, func(l readLog) bool { return l.path == read.path }), read)
		w.unsaved = true
	}
}

func (a *Archive) fileAt(source Source, path string) *File {
	return a.catalog.file(FileKey{source.Client, locate(source.Client, path).Key})
}

// A difference is how an Input stands to what this machine last had at its path.
type difference struct {
	file     *File  // nil if new
	place    *Place // nil if new
	was      *Version
	chunks   []chunk
	list     []byte
	content  objects.ID
	size     int64
	newBytes int64
	extends  bool
}

func (d *difference) changed() bool {
	return d.place == nil || d.place.Gone || d.place.content != d.content || d.was != nil && d.was.unreadable
}

// differ hashes all of in, and passes each chunk that is not known to store,
// with the chunk that was at its position, if any.
func (a *Archive) differ(in Input, known map[objects.ID]bool, store func(c chunk, data []byte, d *difference, was chunk) error) (*difference, error) {
	d := &difference{file: a.fileAt(in.Source, in.Path), extends: true}
	if d.place = d.file.place(a.machine, in.Dir, in.Path); d.place != nil {
		d.was = d.file.version(d.place.content)
	}
	if d.was == nil && d.file != nil {
		d.was = d.file.Best()
	}
	var old []chunk
	if d.was != nil {
		old = d.was.chunks
	}
	err := cutChunks(inputReader{in.Content}, func(c chunk, data []byte) error {
		var was chunk
		grown := false
		if i := len(d.chunks); i < len(old) {
			was = old[i]
			grown = was == c || i == len(old)-1 && was.starts(data)
			// A note whose last line has changed is searched in both versions.
			d.extends = d.extends && grown && (d.file.Role != transcript.Note || c.continues() || data[was.size-1] == '\n')
		}
		d.chunks, d.size = append(d.chunks, c), d.size+int64(c.size)
		if known[c.id] {
			return nil
		}
		if known[c.id], d.newBytes = true, d.newBytes+int64(c.size); grown && was != c {
			d.newBytes -= int64(was.size)
		}
		return store(c, data, d, was)
	})
	d.list = encodeChunkList(d.chunks)
	d.content = objects.Sum(d.list)
	d.extends = d.extends && d.was != nil && d.was.Err() == nil && d.size > d.was.Size
	return d, err
}

func (a *Archive) knownChunks() map[objects.ID]bool {
	known := map[objects.ID]bool{}
	for _, f := range a.catalog.files {
		for _, v := range f.Versions {
			for _, c := range v.chunks {
				known[c.id] = known[c.id] || !v.unreadable
			}
		}
	}
	return known
}

// A Preview counts what a Writer would add, and changes nothing.
type Preview struct {
	archive *Archive
	known   map[objects.ID]bool
	totals  Totals
}

// Preview starts a count.
func (a *Archive) Preview() *Preview { return &Preview{archive: a, known: a.knownChunks()} }

// Totals returns the count so far.
func (p *Preview) Totals() Totals { return p.totals }

// Add reads in, and reports whether it has changed.
func (p *Preview) Add(in Input) (changed bool, err error) {
	d, err := p.archive.differ(in, p.known, func(chunk, []byte, *difference, chunk) error { return nil })
	if err != nil || !d.changed() {
		return false, err
	}
	p.totals.FilesChanged++
	p.totals.BytesNew += d.newBytes
	return true, nil
}

// Add reads in, stores what is new in it, and reports whether it has changed.
// Only after a ReadError can the Writer go on.
func (w *Writer) Add(in Input) (changed bool, err error) {
	if w.failed != nil {
		return false, w.failed
	}
	changed, err = w.add(in)
	if _, survivable := errors.AsType[ReadError](err); !survivable {
		w.failed = err
	}
	return changed, err
}

func (w *Writer) add(in Input) (bool, error) {
	client := clients.Named(in.Client)
	if client == nil {
		return false, fmt.Errorf("unknown client %q", in.Client)
	}
	at, allowed := client.Locate(in.Path)
	if !allowed || at.Role == transcript.PromptLog {
		return false, fmt.Errorf("%q is not a file that is archived for %s", in.Path, client.Title())
	}
	key := FileKey{in.Client, at.Key}
	// One commit names one version of a file, or --at could not reach the other.
	if _, twice := w.nextKeys[key]; twice || len(w.next.Changes) >= changesLimit {
		if err := w.Commit(); err != nil {
			return false, err
		}
	}
	if w.known == nil {
		w.known = w.knownChunks()
	}
	w.openEarly(w.catalog.file(key))
	encoder := fileEncoder{Writer: w, client: client, at: at}
	d, err := w.differ(in, w.known, encoder.store)
	if err != nil {
		return false, err
	}
	if !d.changed() {
		w.unsaved = w.unsaved || d.place.stamp != in.Stamp
		d.place.stamp = in.Stamp
		return false, nil
	}
	if err := w.storeChunkList(d); err != nil {
		return false, err
	}
	change := Change{Client: in.Client, Dir: in.Dir, Path: in.Path, Link: in.Link, Content: d.content, Size: d.size, Mode: in.Mode.Perm(), ModTime: encodableTime(in.ModTime)}
	if d.extends {
		change.Extends = d.was.content
	}
	w.next.Changes, w.nextKeys[key] = append(w.next.Changes, change), d.content
	w.stamps = append(w.stamps, pendingStamp{key, in.Dir, in.Path, in.Stamp})
	if encoder.root != 0 {
		w.nextRoots[encoder.root] = true
	}
	w.totals.FilesChanged++
	w.totals.BytesNew += d.newBytes
	return true, nil
}

// openEarly opens the store while a long file is hashed, since its new end will need a base.
func (w *Writer) openEarly(f *File) {
	if f == nil || len(f.Best().chunks) <= 2 {
		return
	}
	list := f.Best().content
	w.encoding.Go(func() error {
		_, _ = w.store.Get(list, nil) // the reads that count will report any failure
		return nil
	})
}

// encodableTime keeps one file with a wild mtime from failing the whole commit.
func encodableTime(t time.Time) time.Time {
	if t = t.UTC(); t.Year() < 1 || t.Year() > 9999 {
		return time.Time{}
	}
	return t
}

func (w *Writer) storeChunkList(d *difference) error {
	w.chunkLists[d.content] = d.chunks
	var bases []objects.Base
	if d.was != nil && len(d.was.chunks) > 2 && d.was.content != d.content {
		var err error
		if bases, err = w.appendBase(nil, d.was.content); err != nil {
			return err
		}
	}
	return w.encode(d.content, d.list, bases...)
}

// Vanished records that a file is no longer at a place on this machine.
func (w *Writer) Vanished(f *File, p Place) error {
	if len(w.next.Changes) >= changesLimit {
		if err := w.Commit(); err != nil {
			return err
		}
	}
	w.next.Changes = append(w.next.Changes, Change{Client: f.Client, Dir: p.Dir, Path: p.Path, Gone: true})
	if f.Role != transcript.Prompts {
		w.totals.FilesGone++
	}
	return nil
}

// Refile records that a session now belongs to another project directory.
func (w *Writer) Refile(s *Session, project string) {
	w.next.Refilings = append(w.next.Refilings, Refiling{s.Client, s.ID, project})
}

func (w *Writer) encode(id objects.ID, content []byte, bases ...objects.Base) error {
	object, err := objects.Encode(id, content, bases...)
	if err == nil {
		w.enqueue(object)
	}
	return err
}

func (w *Writer) enqueue(object objects.Object) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.batch, w.batchSize = append(w.batch, object), w.batchSize+len(object.Encoded)
}

// storeFullBatch writes the batch if it has grown large. The encoders go on meanwhile.
func (w *Writer) storeFullBatch() error {
	w.mu.Lock()
	batch, full := w.batch, w.batchSize >= batchLimit
	if full {
		w.batch, w.batchSize = nil, 0
	}
	w.mu.Unlock()
	if !full {
		return nil
	}
	stored, err := w.store.Put(batch)
	w.totals.BytesStored, w.sinceLast = w.totals.BytesStored+stored, w.sinceLast+stored
	return err
}
