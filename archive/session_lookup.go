package archive

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"scrollback/archive/transcript"
)

// A session can be assembled alone, from a few entries of the catalog. The
// result is the same as when all are (session_assemble.go), and each is assembled once.

// Session returns the session of a client that has exactly this id, or nil.
func (a *Archive) Session(client, id string) *Session {
	a.assembling.Lock()
	defer a.assembling.Unlock()
	key := sessionKey{client, id}
	if s := a.derived.assembledAlone[key]; s != nil {
		return s
	}
	if a.derived.assembled != nil {
		return a.derived.assembled.byKey[key]
	}
	s := a.catalog.described(key)
	if s == nil {
		return nil
	}
	if !a.complete(s) {
		a.derived.assembled = a.assemble()
		return a.derived.assembled.byKey[key]
	}
	if a.derived.assembledAlone == nil {
		a.derived.assembledAlone = map[sessionKey]*Session{}
	}
	a.derived.assembledAlone[key] = s
	return s
}

// complete fills in what a session's own files do not say. It reports false if
// that takes all other sessions, which it does if nothing in its folder names its project.
func (a *Archive) complete(s *Session) bool {
	a.applyRefilings(map[sessionKey]*Session{s.key(): s})
	folder := folderKey{s.Client, s.Folder}
	var labels []*File
	var folderProject string
	for _, f := range a.catalog.listed(folderTerm(folder)) {
		if (folderKey{f.Client, f.Folder}) != folder {
			continue
		}
		folderProject = cmp.Or(f.Best().summary.dir, folderProject)
		if f.Role == transcript.Label {
			labels = append(labels, f)
		}
	}
	s.Project = cmp.Or(s.Project, folderProject)
	s.Shared = slices.Concat(labels, s.namedFiles(labels, a.looseFile))
	s.ShortID = shortID(s.ID, func(start string) bool {
		return slices.ContainsFunc(a.catalog.sessionsUnder(sessionPrefix+start, 2), func(other sessionKey) bool {
			return other != s.key() && strings.HasPrefix(other.id, start)
		})
	})
	return s.Project != "" || s.Folder == ""
}

// looseFile returns the file with key if it is no session's own, or else nil.
func (a *Archive) looseFile(key FileKey) *File {
	if f := a.catalog.file(key); f != nil && f.sessionKey().id == "" {
		return f
	}
	return nil
}

// NewestSessions yields what Sessions lists. A caller that stops early pays only for the sessions that it has seen.
func (a *Archive) NewestSessions() iter.Seq[*Session] {
	return func(yield func(*Session) bool) {
		// Past this share of all sessions, it is quicker to assemble the rest together.
		const share = 16
		seen := map[sessionKey]bool{}
		for limit := 4; limit <= a.catalog.counts.sessions/share; limit *= 2 {
			for _, key := range a.catalog.sessionsUnder(endedPrefix, limit) {
				if seen[key] {
					continue
				}
				seen[key] = true
				if s := a.Session(key.client, key.id); s != nil && !yield(s) {
					return
				}
			}
		}
		for _, s := range a.Sessions() {
			if !seen[s.key()] && !yield(s) {
				return
			}
		}
	}
}

// sessionsFor returns the sessions that have these keys, once each and newest first.
func (a *Archive) sessionsFor(keys []sessionKey) []*Session {
	var sessions []*Session
	for _, key := range keys {
		if s := a.Session(key.client, key.id); s != nil {
			sessions = append(sessions, s)
		}
	}
	slices.SortFunc(sessions, newestFirst)
	return slices.Compact(sessions)
}

// ownersUnder returns the sessions of the files under the terms that start with term.
func (c *catalog) ownersUnder(term string) []sessionKey {
	var keys []sessionKey
	for _, f := range c.listed(term) {
		keys = append(keys, f.sessionKey())
	}
	return keys
}
