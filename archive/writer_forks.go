package archive

import (
	"scrollback/archive/transcript"
	"scrollback/objects"
)

// A fork starts as a copy of its parent's records, with small changes to each.
// So its chunks are compressed against the parent's chunks that hold the same
// records. The parent is found by the id of the fork's first record.

// forksWithoutReplica is how many forks may rest on a parent's chunks before those are stored twice.
const forksWithoutReplica = 2

// A forkIndex finds sessions by the records with which a fork of them may begin.
type forkIndex struct {
	catalog     *catalog
	uncommitted map[recordHash]bool // the first records of sessions that are added but not in the catalog yet
}

// sessionsWith returns the main transcripts of which record may begin a fork.
func (index *forkIndex) sessionsWith(record recordHash) []*File {
	return index.catalog.listed(recordTerm(rootPrefix, record))
}

// added notes the first record of a session that is on its way into the archive.
func (index *forkIndex) added(record recordHash) {
	if record == 0 {
		return
	}
	if index.uncommitted == nil {
		index.uncommitted = map[recordHash]bool{}
	}
	index.uncommitted[record] = true
}

// A forkParent is the session that a new one repeats.
type forkParent struct {
	remaining    []chunk // those that the fork has not yet gone past
	needsReplica bool
}

// findParent looks for a session that holds the record with which data, a file's first chunk, begins.
func (e *encoder) findParent(file *fileEncoding, data []byte) error {
	file.client.Read(file.at, data, func(r *transcript.Record) bool {
		if r.ID != "" {
			file.firstRecord = hashRecordID(r.ID)
		}
		return r.ID == ""
	})
	// A parent that came in this same snapshot can be a base only once it is stored.
	if e.forks.uncommitted[file.firstRecord] {
		if err := e.commit(); err != nil {
			return err
		}
	}
	// The longest of the family is likely to share the most.
	family := e.forks.sessionsWith(file.firstRecord)
	var longest *Version
	for _, f := range family {
		if v := f.Best(); longest == nil || v.Size > longest.Size+longest.Size/4 {
			longest = v
		}
	}
	if longest != nil {
		file.parent = forkParent{remaining: longest.chunks, needsReplica: len(family) > forksWithoutReplica}
	}
	return nil
}

// parentBases returns the run of the parent's chunks that share records with
// data. Once a chunk shares none, the fork has gone its own way, and later ones get none.
func (e *encoder) parentBases(file *fileEncoding, data []byte) ([]objects.Base, error) {
	candidates := file.parent.remaining
	if len(candidates) == 0 {
		return nil, nil
	}
	ids := file.recordIDs(data)
	if len(ids) == 0 { // the middle of a giant line
		return nil, nil
	}
	file.parent.remaining = nil
	var bases []objects.Base
	size := 0
	for i, candidate := range candidates {
		if size+candidate.size > largestDictionary {
			break
		}
		read, err := e.appendBase(nil, candidate.id)
		if err != nil || len(read) == 0 {
			return bases, err
		}
		if !file.holdsAny(read[0].Content, ids) {
			if len(bases) > 0 {
				break // the end of the run
			}
			continue
		}
		bases = append(bases, read[0])
		size += candidate.size
		file.parent.remaining = candidates[i:] // the next chunk may start in this one
		if file.parent.needsReplica {
			if err := e.batch.addReplica(read[0]); err != nil {
				return nil, err
			}
		}
	}
	return bases, nil
}

// recordIDs has an entry for each record in data, which is true unless the record has no id.
func (file *fileEncoding) recordIDs(data []byte) map[string]bool {
	ids := map[string]bool{}
	file.client.Read(file.at, data, func(r *transcript.Record) bool {
		ids[r.ID] = r.ID != ""
		return true
	})
	return ids
}

// holdsAny reports whether data has a record with one of ids.
func (file *fileEncoding) holdsAny(data []byte, ids map[string]bool) (found bool) {
	file.client.Read(file.at, data, func(r *transcript.Record) bool {
		found = ids[r.ID]
		return !found
	})
	return found
}
