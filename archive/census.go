package archive

import (
	"slices"
	"time"

	"scrollback/archive/clients"
	"scrollback/archive/transcript"
	"scrollback/internal/source"
)

// A Census sums up what an archive holds.
type Census struct {
	Sessions int   // that are Listed
	Bytes    int64 // of every file's best version
	// Unreadable lists the files whose best version has lost its chunk list.
	Unreadable []*File
	// Flawed lists, newest first, the sessions with a transcript whose best version has some Damage or Lacks a message.
	Flawed []*Session
	// Sources lists the directories from which this machine has archived a file, and LastArchived says when it last did.
	Sources      []Source
	LastArchived time.Time
}

// Census counts what the archive holds. The catalog keeps the counts, so this does not read every file.
func (a *Archive) Census() Census {
	census := Census{
		Sessions:   a.catalog.counts.listed,
		Bytes:      a.catalog.counts.bytes,
		Unreadable: a.catalog.listed(unreadableTerm),
		Flawed:     a.sessionsFor(a.catalog.ownersUnder(flawedTerm)),
	}
	census.Flawed = slices.DeleteFunc(census.Flawed, func(s *Session) bool { return !s.Listed() })
	for _, source := range a.catalog.sourcesOf(a.machine) {
		census.Sources = append(census.Sources, source.Source)
		if source.last.After(census.LastArchived) {
			census.LastArchived = source.last
		}
	}
	return census
}

// CountGone returns how many sessions have a transcript and are not OnDisk. It starts
// from what the clients have, so the sessions that they have deleted cost nothing.
func (a *Archive) CountGone(sources []Source) int {
	gone := a.catalog.counts.withTranscript
	for _, s := range a.mayBeOnDisk(sources) {
		if s.Listed() && s.Transcript != nil && a.OnDisk(s, sources) {
			gone--
		}
	}
	return gone
}

// mayBeOnDisk lists at least the sessions of which this machine has a transcript. They may lack what complete adds.
func (a *Archive) mayBeOnDisk(sources []Source) []*Session {
	// Past this share of all sessions, it takes less time and memory to assemble them all together.
	const share = 4
	transcripts, complete := a.transcriptsOnDisk(sources)
	if !complete || len(transcripts) > a.catalog.counts.sessions/share {
		return a.Sessions()
	}
	var sessions []*Session
	seen := map[sessionKey]bool{}
	for _, key := range transcripts {
		f := a.catalog.file(key)
		if f == nil || seen[f.sessionKey()] {
			continue
		}
		seen[f.sessionKey()] = true
		if s := a.catalog.described(f.sessionKey()); s != nil {
			sessions = append(sessions, s)
		}
	}
	return sessions
}

// transcriptsOnDisk lists the sessions' transcripts in sources, and in all others from which
// this machine has archived. It reports false if some directory cannot be read.
func (a *Archive) transcriptsOnDisk(sources []Source) (transcripts []FileKey, complete bool) {
	sources = slices.Clone(sources)
	for _, archived := range a.catalog.sourcesOf(a.machine) {
		if !slices.Contains(sources, archived.Source) {
			sources = append(sources, archived.Source)
		}
	}
	complete = true
	for _, in := range sources {
		source.LoadListings(clients.Named(in.Client), in.Dir, a.dir)
		files, unreadable := in.Scan()
		complete = complete && len(unreadable) == 0
		for _, found := range files {
			if found.Role == transcript.Main {
				transcripts = append(transcripts, FileKey{found.Client, found.Key})
			}
		}
	}
	return transcripts, complete
}
