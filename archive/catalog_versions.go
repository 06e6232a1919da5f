package archive

import (
	"errors"
	"hash/maphash"
	"maps"
	"slices"

	"scrollback/archive/clients"
	"scrollback/archive/internal/parallel"
	"scrollback/archive/transcript"
	"scrollback/objects"
)

// settle works out what commits do not say of files that got new versions:
// what those hold, and how they stand to each other. Damage is noted on the
// version, and stops nothing.
func (w *Writer) settle(files map[*File]bool) error {
	for err := range parallel.Map(maps.Keys(files), func(f *File) error { return (&settling{w, f}).run() }) {
		if err != nil {
			return err
		}
	}
	w.flushIndex()
	w.assembled, w.unsaved = nil, true
	return nil
}

// A settling is the work on one file. Of the Writer, it changes only the index.
type settling struct {
	*Writer
	file *File
}

func (s *settling) run() error {
	f := s.file
	slices.SortStableFunc(f.Versions, func(a, b *Version) int { return a.Time.Compare(b.Time) })
	f.Location = locate(f.Client, s.Latest(f).Path)
	grew := onlyGrew(f)
	for _, step := range []func(*Version) error{s.listChunks, s.findPrefixes, s.summarize} {
		for _, v := range f.Versions {
			if err := step(v); errors.Is(err, objects.ErrDamaged) {
				v.unreadable = true
				suspect(s.dir, v.Commit, err)
			} else if err != nil {
				return err
			}
		}
		newest := f.Versions[len(f.Versions)-1]
		f.Versions = slices.DeleteFunc(f.Versions, func(v *Version) bool { return v.prefix && v != newest })
	}
	if f.Role.IsTranscript() {
		if err := s.compareRecords(grew); err != nil {
			return err
		}
		f.Location = placeByRecords(f.Location, f.Versions)
	}
	return nil
}

// onlyGrew returns what the newest version grew from, if that is the file's only change.
func onlyGrew(f *File) *Version {
	last := len(f.Versions) - 1
	if from := f.Versions[last].grownFrom; from != nil && !from.Covered && !slices.ContainsFunc(f.Versions[:last], func(v *Version) bool { return !v.compared || v.Time.After(from.Time) }) {
		return from
	}
	return nil
}

// placeByRecords completes a transcript's location where its path leaves it open.
func placeByRecords(at transcript.Location, versions []*Version) transcript.Location {
	for _, v := range slices.Backward(versions) {
		switch about := &v.summary; {
		case about.session == "":
			continue
		case at.Session == "":
			at.Session = about.session
		case at.Role == transcript.Main && about.aside && about.session != at.Session:
			at.Role, at.Agent, at.Session = transcript.Subagent, at.Session, about.session
		}
		break
	}
	return at
}

func (s *settling) listChunks(v *Version) (err error) {
	if v.derived {
		return nil
	}
	v.unreadable = false
	if known, ok := s.chunkLists[v.content]; ok {
		v.chunks = known
		return nil
	}
	v.chunks, err = s.readChunkList(v.content)
	return err
}

// findPrefixes compares a new version with its neighbours in time. A prefix
// that it misses is only searched for nothing.
func (s *settling) findPrefixes(v *Version) error {
	const reach = 8
	skip := v.compared || v.Err() != nil || s.file.Role == transcript.Note // a note's last line may have changed
	if v.compared = true; skip {
		return nil
	}
	versions := s.file.Versions
	at := slices.Index(versions, v)
	for _, other := range versions[max(0, at-reach):min(len(versions), at+1+reach)] {
		short, long := v, other
		if short.Size > long.Size {
			short, long = long, short
		}
		if short.Size == long.Size || other.Err() != nil || long.unreadable || short.prefix {
			continue
		}
		if prefix, err := s.isPrefix(short.chunks, long.chunks); prefix {
			short.prefix, short.Covered = true, true
		} else if err != nil && !errors.Is(err, objects.ErrDamaged) {
			return err
		}
	}
	return nil
}

// summarize reads the blocks that the version has beyond the one that it grew from.
func (s *settling) summarize(v *Version) (damaged error) {
	if v.derived {
		return nil
	}
	grownFrom := v.grownFrom
	v.summary, v.derived, v.grownFrom = summary{}, true, nil
	if s.file.Role == transcript.Opaque {
		return nil
	}
	if grownFrom != nil && !v.Whole {
		v.summary = grownFrom.summary.clone()
	}
	for block := range v.Blocks() {
		last := block.firstChunk + len(block.chunks) - 1
		if grownFrom != nil && last < len(grownFrom.chunks) && grownFrom.chunks[last] == v.chunks[last] {
			continue
		}
		facts, err := s.blockFacts(s.file, block)
		if errors.Is(err, objects.ErrDamaged) {
			damaged = err
			continue
		} else if err != nil {
			return err
		}
		v.summary.merge(facts, block.firstChunk == 0)
	}
	return damaged
}

func (w *Writer) blockFacts(f *File, block Block) (*blockFacts, error) {
	key := f.BlockKey(block)
	if facts := w.pendingFacts[key]; facts != nil {
		return facts, nil
	}
	client := clients.Named(f.Client)
	if client == nil {
		return &blockFacts{}, nil
	}
	return w.readFacts(key, client, func(use func(Lines) bool) (transcript.Damage, error) {
		return w.BlockLines(f, block, use)
	})
}

// compareRecords sets Lacks and Covered on the versions of a transcript.
// A version stays Covered for good, and is not read again once it is superseded.
func (s *settling) compareRecords(grewFrom *Version) error {
	f := s.file
	newest := f.Versions[len(f.Versions)-1]
	var contenders []*Version
	for _, v := range f.Versions {
		if !v.Covered || v == newest {
			contenders = append(contenders, v)
		} else {
			v.Lacks, v.summary = max(v.Lacks, 1), summary{}
		}
	}
	if newest.Lacks = 0; len(contenders) == 1 || grewFrom != nil && grewFrom.Lacks == 0 {
		return nil
	}
	all := map[uint64]bool{}
	for _, v := range contenders {
		own := map[uint64]bool{}
		if err := s.eachHash(v, func(hash uint64, message bool) {
			if message {
				own[hash], all[hash] = true, true
			}
		}); err != nil {
			return err
		}
		v.Lacks = -len(own)
	}
	for _, v := range contenders {
		v.Lacks += len(all)
	}
	best, held := f.Best(), map[uint64]bool{}
	if best.prefix || grewFrom != nil { // a prefix will not be kept, and growth seldom covers another version
		return nil
	}
	if err := s.eachHash(best, func(hash uint64, _ bool) { held[hash] = true }); err != nil {
		return err
	}
	for _, v := range contenders {
		if v == best || v.Covered {
			continue
		}
		covered := true
		if err := s.eachHash(v, func(hash uint64, _ bool) { covered = covered && held[hash] }); err != nil {
			return err
		}
		v.Covered = covered && !v.unreadable
	}
	return nil
}

var hashSeed = maphash.MakeSeed()

// eachHash passes on a hash for each message, and for each text of each record.
func (s *settling) eachHash(v *Version, each func(hash uint64, message bool)) error {
	for block := range v.Blocks() {
		damage, err := s.BlockRecords(s.file, block, func(r *transcript.Record) bool {
			identity := r.Identity(hashSeed)
			if r.Message {
				each(identity, true)
			}
			for i := range r.Events {
				each(r.Events[i].Identity(hashSeed, identity), false)
			}
			return true
		})
		if errors.Is(err, objects.ErrDamaged) {
			v.unreadable = true
		} else if err != nil {
			return err
		}
		if damage&transcript.Oversized != 0 {
			key := s.file.BlockKey(block)
			each(maphash.Bytes(hashSeed, key[:]), false)
		}
	}
	return nil
}
