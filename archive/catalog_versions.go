package archive

import (
	"errors"
	"hash/maphash"
	"slices"

	"scrollback/archive/transcript"
	"scrollback/objects"
)

// A fileAnalysis works out what the versions of one file hold, and how they
// relate to each other. The package's documentation describes the states that it
// takes a version through. Damage is noted on the version, and stops nothing.
//
// It changes only its own file, so several can run at once.
type fileAnalysis struct {
	archive *Archive
	blocks  *blockIndexer
	file    *File
}

func (fa *fileAnalysis) run() error {
	f := fa.file
	slices.SortStableFunc(f.Versions, func(a, b *Version) int { return a.Time.Compare(b.Time) })
	at := locate(f.Client, fa.archive.Latest(f).Path)
	at.Key = f.Key // which a commit gave, if this release does not know the path
	f.Location = at
	grewFrom := onlyGrewFrom(f)

	if err := fa.eachVersion(fa.listChunks); err != nil {
		return err
	}
	if err := fa.eachVersion(fa.findPrefixes); err != nil {
		return err
	}
	// A prefix holds nothing of its own. The newest is kept all the same, since it is what the disk has.
	newest := f.newest()
	f.Versions = slices.DeleteFunc(f.Versions, func(v *Version) bool { return v.prefix && v != newest })
	if err := fa.eachVersion(fa.summarize); err != nil {
		return err
	}
	if f.Role.IsTranscript() {
		if err := fa.compareRecords(grewFrom); err != nil {
			return err
		}
		f.Location = locationByRecords(f.Location, f.Versions)
	}
	f.dropSuperseded()
	return nil
}

// eachVersion calls step for each version, and marks those in which it meets damage.
func (fa *fileAnalysis) eachVersion(step func(*Version) error) error {
	for _, v := range fa.file.Versions {
		err := step(v)
		if errors.Is(err, objects.ErrDamaged) {
			v.damaged = true
			suspect(fa.archive.dir, v.Commit, err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// onlyGrewFrom returns the version that the newest has grown from, if that is
// the only change to the file since it was last analyzed. Otherwise it returns nil.
func onlyGrewFrom(f *File) *Version {
	from := f.newest().grownFrom
	if from == nil || from.Covered {
		return nil
	}
	for _, older := range f.Versions[:len(f.Versions)-1] {
		if !older.compared || older.Time.After(from.Time) {
			return nil
		}
	}
	return from
}

// listChunks reads the chunk list of a version that has not been summarized yet.
func (fa *fileAnalysis) listChunks(v *Version) (err error) {
	if v.summarized {
		return nil
	}
	v.damaged = false
	v.chunks, err = fa.blocks.chunkList(v.content)
	return err
}

// findPrefixes compares a new version with its neighbours in time, and marks
// whichever is a prefix of the other. Missing a prefix is harmless: a search
// reads that version too, and finds nothing new.
func (fa *fileAnalysis) findPrefixes(v *Version) error {
	const neighbours = 8 // on each side
	if v.compared {
		return nil
	}
	v.compared = true
	// A shorter note is no mere prefix, since its last line may have changed.
	if v.Err() != nil || fa.file.Role == transcript.Note {
		return nil
	}
	versions := fa.file.Versions
	at := slices.Index(versions, v)
	for _, other := range versions[max(0, at-neighbours):min(len(versions), at+1+neighbours)] {
		short, long := v, other
		if short.Size > long.Size {
			short, long = long, short
		}
		if short.Size == long.Size || other.Err() != nil || long.damaged || short.prefix {
			continue
		}
		isPrefix, err := fa.archive.isPrefix(short.chunks, long.chunks)
		if err != nil && !errors.Is(err, objects.ErrDamaged) {
			return err
		}
		if isPrefix {
			short.prefix = true
			short.Covered = true
		}
	}
	return nil
}

// summarize makes a version's summary, and indexes its blocks. Of one that has
// grown, it reads only the blocks that differ. It goes on past damage, and then returns that.
func (fa *fileAnalysis) summarize(v *Version) (damage error) {
	if v.summarized {
		return nil
	}
	grownFrom := v.grownFrom
	v.grownFrom = nil
	v.summarized = true
	v.summary = summary{}
	if fa.file.Role == transcript.Opaque {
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
		facts, err := fa.blocks.factsOf(fa.file, block)
		if errors.Is(err, objects.ErrDamaged) {
			damage = err
			continue
		} else if err != nil {
			return err
		}
		v.summary.merge(facts, block.firstChunk == 0)
	}
	return damage
}

// compareRecords sets Lacks and Covered on the versions of a transcript.
// grewFrom is the result of onlyGrewFrom.
func (fa *fileAnalysis) compareRecords(grewFrom *Version) error {
	f := fa.file
	// A version stays Covered for good. Once it is not the newest, it is never read again.
	var contenders []*Version
	for _, v := range f.Versions {
		if !v.Covered || v == f.newest() {
			contenders = append(contenders, v)
		} else {
			v.Lacks = max(v.Lacks, 1)
			v.summary = summary{session: v.summary.session, aside: v.summary.aside} // the newer ones may not say whose it is
		}
	}
	f.newest().Lacks = 0
	if len(contenders) == 1 || grewFrom != nil && grewFrom.Lacks == 0 {
		return nil
	}
	if err := fa.countLacking(contenders); err != nil {
		return err
	}
	// A prefix will not be kept, so it can cover nothing, and growth seldom covers another version.
	if f.Best().prefix || grewFrom != nil {
		return nil
	}
	return fa.markCovered(f.Best(), contenders)
}

// countLacking sets each version's Lacks to the number of messages that only the others have.
func (fa *fileAnalysis) countLacking(versions []*Version) error {
	all := map[uint64]bool{}
	counts := make([]int, len(versions))
	for i, v := range versions {
		own := map[uint64]bool{}
		err := fa.eachHash(v, func(hash uint64, isMessage bool) {
			if isMessage {
				own[hash] = true
				all[hash] = true
			}
		})
		if err != nil {
			return err
		}
		counts[i] = len(own)
	}
	for i, v := range versions {
		v.Lacks = len(all) - counts[i]
	}
	return nil
}

// markCovered sets Covered on those of versions whose every message and text best has too.
func (fa *fileAnalysis) markCovered(best *Version, versions []*Version) error {
	inBest := map[uint64]bool{}
	if err := fa.eachHash(best, func(hash uint64, _ bool) { inBest[hash] = true }); err != nil {
		return err
	}
	for _, v := range versions {
		if v == best || v.Covered {
			continue
		}
		covered := true
		if err := fa.eachHash(v, func(hash uint64, _ bool) { covered = covered && inBest[hash] }); err != nil {
			return err
		}
		v.Covered = covered && !v.damaged
	}
	return nil
}

var hashSeed = maphash.MakeSeed()

// eachHash calls each with a hash of every message of v, and of every text of every record.
func (fa *fileAnalysis) eachHash(v *Version, each func(hash uint64, isMessage bool)) error {
	for block := range v.Blocks() {
		damage, err := fa.archive.BlockRecords(fa.file, block, func(r *transcript.Record) bool {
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
			v.damaged = true
		} else if err != nil {
			return err
		}
		// What is too long to read counts as a text that only the same block has.
		if damage&transcript.Oversized != 0 {
			key := fa.file.BlockKey(block)
			each(maphash.Bytes(hashSeed, key[:]), false)
		}
	}
	return nil
}

// locationByRecords completes a transcript's location from its newest version
// that names a session, where the path leaves open whose it is.
func locationByRecords(at transcript.Location, versions []*Version) transcript.Location {
	for _, v := range slices.Backward(versions) {
		named := v.summary.session
		if named == "" {
			continue
		}
		if at.Session == "" {
			at.Session = named
		} else if at.Role == transcript.Main && v.summary.aside && named != at.Session {
			// Its path is like a session's, but its records say that it is a subagent of another.
			at.Role = transcript.Subagent
			at.Agent = at.Session
			at.Session = named
		}
		break
	}
	return at
}
