package archive

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"scrollback/archive/transcript"
	"scrollback/internal/redact"
	"scrollback/objects"
)

// Unchanged reports whether this machine last saw a file with that stamp, so that a snapshot need not read it.
func (a *Archive) Unchanged(source Source, path string, stamp Stamp) bool {
	if locate(source.Client, path).Role == transcript.PromptLog {
		return stamp != Stamp{} && a.Progress(Found{Source: source, Path: path}).stamp == stamp
	}
	place := a.FileAt(source, path).place(a.machine, source.Dir, path)
	return stamp != Stamp{} && place != nil && place.stamp == stamp
}

// Stamps returns the stamps of the files that this machine last saw in source,
// by their paths. It gives the paths that start with prefix, and with none of except.
func (a *Archive) Stamps(source Source, prefix string, except ...string) map[string]Stamp {
	return a.catalog.stamps(a.machine, source, prefix, except)
}

// A ReadError is a failure to read an Input, after which a Writer can go on.
type ReadError struct{ Err error }

func (e ReadError) Error() string { return e.Err.Error() }
func (e ReadError) Unwrap() error { return e.Err }

// An inputReader turns the errors of its Reader into ReadErrors.
type inputReader struct{ io.Reader }

func (r inputReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = ReadError{err}
	}
	return n, err
}

// A difference is how an Input compares with what the archive has of it.
type difference struct {
	file     *File    // nil if the archive has nothing under its key
	place    *Place   // nil if this machine has never had it at this path
	previous *Version // what was last at the place, or else the file's best version; nil if there is no file

	chunks   []chunk
	list     []byte     // chunks, encoded
	content  objects.ID // of list
	size     int64
	newBytes int64 // that the archive lacked
	extends  bool  // previous is a prefix of it
}

// changed reports whether the Input needs a new version.
func (d *difference) changed() bool {
	if d.place == nil || d.place.Gone || d.place.content != d.content {
		return true
	}
	return d.previous != nil && d.previous.damaged // storing it again repairs it
}

// A newChunk is a chunk that the archive lacks.
type newChunk struct {
	chunk
	data          []byte // valid only until the next chunk is read
	position      int    // among the chunks of its file
	startsMidLine bool
	replaces      chunk // the chunk that was at its position, or the zero chunk
	grownFrom     int   // the size of that if this one starts with it, or else 0
}

// wholeLines reports whether no line runs into the chunk or out of it, so that it is a block by itself.
func (c newChunk) wholeLines() bool { return !c.startsMidLine && !c.continues() }

// compare cleans in of redacted values, cuts it into chunks, and works out its difference. It passes each
// chunk that is not in known to store, and adds it to known.
func (a *Archive) compare(in Input, known *chunkSet, store func(newChunk) error) (*difference, error) {
	d := &difference{file: a.FileAt(in.Source, in.Path), extends: true}
	d.place = d.file.place(a.machine, in.Dir, in.Path)
	if d.place != nil {
		d.previous = d.file.version(d.place.content)
	}
	if d.previous == nil && d.file != nil {
		d.previous = d.file.Best()
	}
	err := cutChunks(inputReader{a.Cleaned(in.Content)}, func(c chunk, data []byte) error {
		startsMidLine := len(d.chunks) > 0 && d.chunks[len(d.chunks)-1].continues()
		old, grown := d.appendChunk(c, data)
		if old == c && !d.previous.damaged || !known.add(c.id) {
			return nil
		}
		grownFrom := 0
		if grown && old != c {
			grownFrom = old.size
		}
		d.newBytes += int64(c.size - grownFrom)
		return store(newChunk{
			chunk:         c,
			data:          data,
			position:      len(d.chunks) - 1,
			startsMidLine: startsMidLine,
			replaces:      old,
			grownFrom:     grownFrom,
		})
	})
	if errors.Is(err, redact.ErrBrokenCompression) {
		err = ReadError{fmt.Errorf("%s: %w", filepath.Join(in.Dir, in.Path), err)}
	}
	d.list = encodeChunkList(d.chunks)
	d.content = objects.Sum(d.list)
	d.extends = d.extends && d.previous != nil && d.previous.Err() == nil && d.size > d.previous.Size
	return d, err
}

// appendChunk adds the Input's next chunk. It returns the previous version's
// chunk at that position, if any, and whether c is that chunk or has grown from it.
func (d *difference) appendChunk(c chunk, data []byte) (old chunk, grown bool) {
	position := len(d.chunks)
	d.chunks = append(d.chunks, c)
	d.size += int64(c.size)
	if d.previous == nil || position >= len(d.previous.chunks) {
		return chunk{}, false
	}
	old = d.previous.chunks[position]
	wasLast := position == len(d.previous.chunks)-1
	grown = old == c || wasLast && old.starts(data)
	// A note whose last line has changed is searched in both versions, so it does not count as extended.
	lastLineChanged := grown && d.file.Role == transcript.Note && !c.continues() && data[old.size-1] != '\n'
	if !grown || lastLineChanged {
		d.extends = false
	}
	return old, grown
}

// A chunkSet is the chunks that a catalog says are stored and sound, and those added since.
type chunkSet struct {
	catalog *catalog
	added   map[objects.ID]bool
}

func newChunkSet(c *catalog) *chunkSet { return &chunkSet{catalog: c, added: map[objects.ID]bool{}} }

// add puts a chunk in the set, and reports whether it is new.
func (s *chunkSet) add(id objects.ID) bool {
	inVersion := func(v *Version) bool {
		return !v.damaged && slices.ContainsFunc(v.chunks, func(c chunk) bool { return c.id == id })
	}
	inFile := func(f *File) bool { return slices.ContainsFunc(f.Versions, inVersion) }
	if s.added[id] || s.catalog.firstListed(chunkTerm(id), inFile) != nil {
		return false
	}
	s.added[id] = true
	return true
}

// knownChunks returns all the chunks that the catalog says are stored and sound.
func (a *Archive) knownChunks() map[objects.ID]bool {
	known := map[objects.ID]bool{}
	for _, f := range a.Files() {
		for _, v := range f.Versions {
			if v.damaged {
				continue
			}
			for _, c := range v.chunks {
				known[c.id] = true
			}
		}
	}
	return known
}

// A Preview counts what a Writer would add, and changes nothing.
type Preview struct {
	archive *Archive
	known   *chunkSet
	totals  Totals
}

// Preview starts a count.
func (a *Archive) Preview() *Preview { return &Preview{archive: a, known: newChunkSet(a.catalog)} }

// Totals returns the count so far.
func (p *Preview) Totals() Totals { return p.totals }

// Add reads in, and reports whether it has changed.
func (p *Preview) Add(in Input) (changed bool, err error) {
	d, err := p.archive.compare(in, p.known, func(newChunk) error { return nil })
	if err != nil || !d.changed() {
		return false, err
	}
	p.totals.FilesChanged++
	p.totals.BytesNew += d.newBytes
	return true, nil
}
