package archive

import (
	"encoding/binary"
	"strings"
	"time"

	"scrollback/archive/internal/index"
	"scrollback/archive/internal/wire"
	"scrollback/archive/transcript"
	"scrollback/internal/anchors"
	"scrollback/objects"
)

// This file lists the entries of the catalog's table. Any change needs a new cacheVersion.
//
// Files are numbered in the order in which they came. Each has a record, and is
// listed under some terms: an entry whose key is a term and then the file's
// number. Sessions are not stored, but each has entries by which it is found.

// The first byte of a key says what its entry is.
const (
	rulesKey     = "!" // the tombstones and the like
	recordPrefix = "F" // and a file's number: the file and its places; and then a position: one of its versions

	progressPrefix = "P" // and the place of a prompt log: how much of it is archived
	withheldPrefix = "W" // and the same: which of its parts were left out

	anchorPrefix     = "A" // and an anchor: its holder
	dependentsPrefix = "D" // and a holder's id: how many chunks rest on it

	// The terms under which files are listed.
	keyPrefix      = "k" // and the hash of its key
	memberPrefix   = "m" // and the hash of its session
	chunkPrefix    = "c" // and the start of a chunk's id
	rootPrefix     = "r" // and a record with which a fork of it may begin
	forkPrefix     = "f" // and the hash of the session that it was forked from
	titlePrefix    = "t" // and a record of another file, for which it has a title
	folderPrefix   = "d" // and the hash of a folder, for a loose file that describes that
	relatedPrefix  = "l" // and the hash of a path that its records name
	agentPrefix    = "a" // and its subagent's id in lower case
	presentPrefix  = "p" // and a place that it has not left; the value is its stamp there
	flawedTerm     = "w" // it is a transcript that may have been damaged at its source
	unreadableTerm = "u" // the chunk list of its best version is lost

	// The entries of sessions. Each ends in the session's id and client, and its value is a sessionEntry.
	sessionPrefix = "S"
	endedPrefix   = "E" // and when it ended, so that the newest comes first
	lowerIDPrefix = "I" // and its id in lower case, if that differs
	namePrefix    = "N" // and its folded name, if it has one
)

// A fileNumber is a file's position among all files.
type fileNumber uint32

const fileNumberSize = 4

func (n fileNumber) String() string { return string(binary.BigEndian.AppendUint32(nil, uint32(n))) }

// numberAtEndOf returns the number with which a key ends.
func numberAtEndOf(key string) fileNumber {
	return fileNumber(binary.BigEndian.Uint32([]byte(key[len(key)-fileNumberSize:])))
}

func recordKey(n fileNumber) string { return recordPrefix + n.String() }

// hashedTerm returns a short term for some names. Others may share it, so its files must be looked at.
func hashedTerm(prefix string, names ...string) string {
	sum := objects.Sum([]byte(strings.Join(names, "\x00")))
	return prefix + string(sum[:8])
}

func keyTerm(key FileKey) string             { return hashedTerm(keyPrefix, key.Client, key.Key) }
func memberTerm(s sessionKey) string         { return hashedTerm(memberPrefix, s.client, s.id) }
func forkTerm(parent sessionKey) string      { return hashedTerm(forkPrefix, parent.client, parent.id) }
func folderTerm(f folderKey) string          { return hashedTerm(folderPrefix, f.client, f.folder) }
func relatedTerm(client, path string) string { return hashedTerm(relatedPrefix, client, path) }
func chunkTerm(id objects.ID) string         { return chunkPrefix + string(id[:8]) }

func dependentsKey(id objects.ID) string { return dependentsPrefix + string(id[:]) }

func anchorKey(anchor anchors.Hash) string {
	return string(binary.BigEndian.AppendUint64([]byte(anchorPrefix), uint64(anchor)))
}

func recordTerm(prefix string, record recordHash) string {
	return string(binary.BigEndian.AppendUint64([]byte(prefix), uint64(record)))
}

// placeTerm returns a term for a place, of which the path comes last.
func placeTerm(prefix, machine string, source Source, path string) string {
	return hashedTerm(prefix, machine, source.Client, source.Dir) + path
}

// tableEntries holds some entries of the table, by their keys.
type tableEntries map[string]string

// entries returns all that the table holds for f.
func (f *File) entries() tableEntries {
	number := f.number.String()
	entries := tableEntries{recordKey(f.number): string(wire.Encode(nil, f.code))}
	// Each version is an entry of its own, so that a new one does not write the others again.
	for i, v := range f.Versions {
		key := binary.BigEndian.AppendUint32([]byte(recordKey(f.number)), uint32(i))
		entries[string(key)] = string(wire.Encode(nil, v.code))
	}
	for _, p := range f.Places {
		if !p.Gone {
			term := placeTerm(presentPrefix, p.Machine, Source{f.Client, p.Dir}, p.Path)
			entries[term+"\x00"+number] = string(wire.Encode(nil, p.stamp.code))
		}
	}
	for _, term := range f.terms() {
		entries[term+number] = ""
	}
	return entries
}

// terms lists the terms under which f is listed, other than those of its places.
func (f *File) terms() []string {
	terms := []string{keyTerm(f.key())}
	best := f.Best()
	if session := f.sessionKey(); session.id != "" {
		terms = append(terms, memberTerm(session))
	} else if f.describesFolder() {
		terms = append(terms, folderTerm(folderKey{f.Client, f.Folder}))
	}
	for _, v := range f.Versions {
		for _, c := range v.chunks {
			terms = append(terms, chunkTerm(c.id))
		}
	}
	for _, path := range f.Related() {
		terms = append(terms, relatedTerm(f.Client, path))
	}
	for _, title := range best.summary.rare().foreignTitles {
		terms = append(terms, recordTerm(titlePrefix, title.of))
	}
	if f.Role == transcript.Main {
		for _, root := range best.summary.roots {
			terms = append(terms, recordTerm(rootPrefix, root))
		}
		if parent := best.summary.rare().forkedFrom; parent != "" {
			terms = append(terms, forkTerm(sessionKey{f.Client, parent}))
		}
	}
	if f.Role == transcript.Subagent {
		terms = append(terms, agentPrefix+strings.ToLower(f.Agent)+"\x00")
	}
	if f.Role.IsTranscript() && (best.Lacks > 0 || best.Damage() != 0) {
		terms = append(terms, flawedTerm)
	}
	if best.Err() != nil {
		terms = append(terms, unreadableTerm)
	}
	return terms
}

// A sessionEntry is what the table says of a session: enough to find, order and count it.
type sessionEntry struct {
	sessionKey
	ended                 time.Time
	name                  string
	listed, hasTranscript bool
}

func entryOf(s *Session) sessionEntry {
	return sessionEntry{
		sessionKey:    sessionKey{s.Client, s.ID},
		ended:         s.Ended,
		name:          s.Name,
		listed:        s.Listed(),
		hasTranscript: s.Transcript != nil,
	}
}

// keyUnder returns the key of one of the session's entries.
func (s sessionKey) keyUnder(prefix string) string { return prefix + s.id + "\x00" + s.client }

// nameTerm returns the start of the keys of the sessions that have a name, in any letter case.
func nameTerm(name string) string { return string(index.Fold([]byte(namePrefix), name)) + "\x00" }

// entries returns all that the table holds for the session.
func (s sessionEntry) entries() tableEntries {
	value := string(wire.Encode(nil, s.code))
	const signBit = 1 << 63
	ended := binary.BigEndian.AppendUint64([]byte(endedPrefix), ^(uint64(s.ended.Unix()) ^ signBit))
	ended = binary.BigEndian.AppendUint32(ended, ^uint32(s.ended.Nanosecond()))

	entries := tableEntries{s.keyUnder(sessionPrefix): value, s.keyUnder(string(ended)): value}
	if lower := strings.ToLower(s.id); lower != s.id {
		entries[s.keyUnder(lowerIDPrefix+lower+"\x00")] = value
	}
	if s.name != "" {
		entries[s.keyUnder(nameTerm(s.name))] = value
	}
	return entries
}
