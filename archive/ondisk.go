package archive

import (
	"errors"
	"io/fs"
	"slices"
	"time"

	"scrollback/archive/clients"
	"scrollback/archive/transcript"
	"scrollback/internal/source"
)

// OnDisk reports whether a client on this machine still has the session's conversation: where it last lay, or at the
// same path in one of sources. A file that is only what remains of it does not count: see LostParts. For a session
// with no transcript, any of its files will do.
func (a *Archive) OnDisk(s *Session, sources []Source) bool {
	copies := func(f *File) []Found { return a.findCopies(f, sources) }
	if len(s.Parts) == 0 {
		return slices.ContainsFunc(s.Files, func(f *File) bool { return len(copies(f)) > 0 })
	}
	return len(a.LostParts(s, copies)) == 0
}

// CopiesOnDisk lists the absolute paths at which this machine has a file for f now, whatever it holds, and those at
// which it cannot look.
func (a *Archive) CopiesOnDisk(f *File, sources []Source) []string {
	var paths []string
	for _, found := range a.findCopies(f, sources) {
		paths = append(paths, found.Abs())
	}
	return paths
}

// findCopies is CopiesOnDisk with the files' stamps. That of a file which cannot be looked at is zero.
// Location is left empty, since listings call this for every session and seldom need it.
func (a *Archive) findCopies(f *File, sources []Source) []Found {
	type place struct{ dir, path string }
	tried := make([]place, 0, 4)
	var copies []Found
	try := func(dir, path string) {
		if slices.Contains(tried, place{dir, path}) {
			return
		}
		tried = append(tried, place{dir, path})
		source := Source{Client: f.Client, Dir: dir}
		if stamp, err := source.store().Stat(path); !errors.Is(err, fs.ErrNotExist) {
			copies = append(copies, Found{Source: source, Path: path, Stamp: Stamp(stamp)})
		}
	}
	for _, p := range f.Places {
		if a.Here(p) && !p.Gone {
			try(p.Dir, p.Path)
		}
		for _, source := range sources {
			if source.Client == f.Client {
				try(source.Dir, p.Path)
			}
		}
	}
	return copies
}

// LostParts returns those of a session's transcripts that the client has lost, given a way to find the copies that it
// has of each. A transcript is lost if there is no copy, and also if each copy
//
//   - has none of the conversation, as when it was emptied, filled with NULs, or begun again with only new lines; or
//   - has shrunk on this machine to less than half, and lacks the conversation's end.
//
// A part with no messages, such as an empty twin, matters only if the session has no other. A copy is read only if it
// has changed since it was archived or is known to lack messages, and as a rule only its first lines.
func (a *Archive) LostParts(s *Session, copies func(*File) []Found) []*File {
	var lost []*File
	hasConversation := false
	for _, f := range s.Parts {
		original := f.original()
		if original == nil {
			continue
		}
		hasConversation = true
		if !slices.ContainsFunc(copies(f), func(found Found) bool { return a.holds(found, f, original) }) {
			lost = append(lost, f)
		}
	}
	if !hasConversation && s.Transcript != nil && len(copies(s.Transcript)) == 0 {
		return []*File{s.Transcript}
	}
	return lost
}

// original returns the version that holds a transcript's conversation: one that has all its messages, or else the one
// that began first, and of those the largest. It returns nil if no version has a message.
func (f *File) original() *Version {
	var original *Version
	for _, v := range slices.Backward(f.Versions) {
		switch {
		case !v.hasConversation():
		case v.Lacks == 0:
			return v
		case original == nil || v.beganBefore(original):
			original = v
		}
	}
	return original
}

// hasConversation reports whether the version has a message other than those with which the client starts every session.
func (v *Version) hasConversation() bool {
	return v.summary.lastMessage != 0 && (len(v.summary.roots) > 0 || v.summary.opening != opening{})
}

// beganBefore orders versions by their first message, and then by size. One whose messages have no times comes last.
func (v *Version) beganBefore(other *Version) bool {
	started, otherStarted := v.summary.started, other.summary.started
	if started.Equal(otherStarted) {
		return v.Size >= other.Size
	}
	return otherStarted.IsZero() || !started.IsZero() && started.Before(otherStarted)
}

// holds reports whether a copy of f on disk has the conversation of its original version. What cannot be read is not
// taken for lost.
func (a *Archive) holds(found Found, f *File, original *Version) bool {
	if found.Stamp == (Stamp{}) {
		return true
	}
	place := f.place(a.machine, found.Dir, found.Path)
	known := f.versionAt(found, place)
	if known != nil && (known == original || known.Lacks == 0) {
		return true
	}
	found.Location = locate(f.Client, found.Path)
	// Any one of these records shows that the conversation is there.
	wanted := []recordHash{original.summary.lastMessage}
	if !a.hasShrunk(found, f, original, place) {
		wanted = append(wanted, original.summary.roots...)
	}
	isWanted := func(record recordHash) bool { return slices.Contains(wanted, record) }
	if known != nil && slices.ContainsFunc(known.summary.roots, isWanted) {
		return true
	}
	seen := false
	err := found.Use(func(in Input) error {
		return source.ReadRecords(clients.Named(f.Client), found.Location, in.Content, func(r *transcript.Record) bool {
			seen = r.ID != "" && isWanted(hashRecordID(r.ID))
			return !seen
		})
	})
	return seen || err != nil && !errors.Is(err, fs.ErrNotExist)
}

// versionAt returns the version that a copy of f on disk is, going by its stamp alone, or nil if that does not tell.
// Place is what the archive knows of the copy, and may be nil.
func (f *File) versionAt(found Found, place *Place) *Version {
	if place != nil && place.stamp != (Stamp{}) {
		if place.stamp != found.Stamp {
			return nil
		}
		return f.version(place.content)
	}
	// The stamps are a cache, which the next snapshot fills in again.
	for _, v := range slices.Backward(f.Versions) {
		if v.Size == found.Stamp.Size && v.ModTime.Equal(time.Unix(0, found.Stamp.Modified)) {
			return v
		}
	}
	return nil
}

// hasShrunk reports whether a copy is less than half of what this machine had. A copy that is only behind another
// machine's has not shrunk.
func (a *Archive) hasShrunk(found Found, f *File, original *Version, place *Place) bool {
	isMuchLarger := func(v *Version) bool { return v != nil && v.Whole == found.Whole && v.Size > 2*found.Stamp.Size }
	if !slices.ContainsFunc(f.Places, func(p Place) bool { return !a.Here(p) }) {
		return isMuchLarger(original)
	}
	return place != nil && isMuchLarger(f.version(place.content))
}
