package archive

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"scrollback/archive/clients"
	"scrollback/archive/transcript"
)

// An assembly is the catalog's files sorted into sessions.
type assembly struct {
	sessions []*Session // newest first
	byKey    map[sessionKey]*Session
	loose    []*File              // the files that are no session's own
	users    map[*File]*Session   // for a loose file, the newest session that names it
	projects map[folderKey]string // the project directory that each of a client's folders stands for
}

type folderKey struct{ client, folder string }

type sessionKey struct{ client, id string }

// assembly returns the catalog's sessions, which it works out on first use.
func (a *Archive) assembly() *assembly {
	a.assembling.Lock()
	defer a.assembling.Unlock()
	if a.derived.assembled == nil {
		a.derived.assembled = a.assemble()
	}
	return a.derived.assembled
}

// forgetSessions drops the sessions that were assembled, since the catalog has changed.
func (a *Archive) forgetSessions() { a.derived = &derived{} }

// assemble groups all the catalog's files into sessions, and describes each. It
// uses only the summaries in the catalog, and so never opens the store.
func (a *Archive) assemble() *assembly {
	all := &assembly{users: map[*File]*Session{}, projects: map[folderKey]string{}}
	members := map[sessionKey][]*File{}
	titles := map[recordHash]string{}
	for _, f := range a.Files() {
		for _, title := range f.Best().summary.rare().foreignTitles {
			titles[title.of] = title.text
		}
		if key := f.sessionKey(); key.id != "" {
			members[key] = append(members[key], f)
		} else {
			all.loose = append(all.loose, f)
		}
	}
	all.byKey = make(map[sessionKey]*Session, len(members))
	for key, files := range members {
		all.byKey[key] = describeSession(key, files, func(record recordHash) string { return titles[record] })
	}
	a.applyRefilings(all.byKey)
	all.sessions = slices.SortedFunc(maps.Values(all.byKey), newestFirst)
	all.findProjects()
	shortenIDs(all.sessions)
	all.attachSharedFiles()
	all.keep(a.derived.assembledAlone)
	return all
}

// keep puts sessions that are already in use in place of their equals.
func (all *assembly) keep(inUse map[sessionKey]*Session) {
	if len(inUse) == 0 {
		return
	}
	maps.Copy(all.byKey, inUse)
	for i, s := range all.sessions {
		all.sessions[i] = all.byKey[s.key()]
	}
	for f, s := range all.users {
		all.users[f] = all.byKey[s.key()]
	}
}

func newestFirst(a, b *Session) int {
	if order := b.Ended.Compare(a.Ended); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Client, b.Client))
}

// describeSession returns the session that has these files. It lacks what depends on other sessions and
// files: its ShortID, what it shares, and any project that its records do not name.
// TitleFor returns the title that another file gives to the conversation that ends in a record.
func describeSession(key sessionKey, files []*File, titleFor func(recordHash) string) *Session {
	s := &Session{ID: key.id, Client: key.client, Files: files}
	s.sortFiles()
	s.describe(titleFor)
	s.judgeEmpty()
	return s
}

// sortFiles sorts a session's Files by role into its other fields, and takes
// from them its size, folder and host.
func (s *Session) sortFiles() {
	for _, f := range s.Files {
		switch f.Role {
		case transcript.Main:
			s.Parts = append(s.Parts, f)
			s.InlineAgents += len(f.Best().summary.rare().inlineAgents)
		case transcript.Subagent:
			if choreOf(f) != "" {
				s.Chores = append(s.Chores, f)
			} else {
				s.Agents = append(s.Agents, f)
			}
		case transcript.Prompts:
			if s.Prompts == nil || s.Prompts.Best().summary.opening.rank < vaguePrompt {
				s.Prompts = f
			}
			continue // the history is a file of all sessions, and so adds nothing to the size of one
		}
		s.Bytes += f.Best().Size
		s.Folder = cmp.Or(s.Folder, f.Folder)
	}

	slices.SortFunc(s.Agents, func(a, b *File) int {
		return cmp.Or(
			a.Best().summary.started.Compare(b.Best().summary.started),
			cmp.Compare(a.Agent, b.Agent),
			b.Best().Time.Compare(a.Best().Time),
		)
	})
	// Some subagents' keys include their folder. One that moved then has two keys, and the newer file is kept.
	s.Agents = slices.CompactFunc(s.Agents, func(a, b *File) bool {
		return a.Agent == b.Agent && path.Base(a.Key) == path.Base(b.Key)
	})

	slices.SortFunc(s.Parts, func(a, b *File) int { return cmp.Compare(a.Key, b.Key) })
	if len(s.Parts) > 0 {
		s.Transcript = s.Parts[len(s.Parts)-1]
	}
	main := cmp.Or(s.Transcript, s.Files[0])
	newestPlace := slices.MaxFunc(main.Places, func(a, b Place) int { return a.Time.Compare(b.Time) })
	s.Host = newestPlace.Host
	s.Folder = cmp.Or(main.Folder, s.Folder)
}

// choreOf returns the kind of errand that a transcript is, or "" if it is somebody's work.
func choreOf(f *File) transcript.Chore {
	about := &f.Best().summary
	// Some releases recorded only the reply to a warm-up, in a file whose path names no session.
	if about.loneReply && f.Role == transcript.Subagent && locate(f.Client, f.Best().Path).Session == "" {
		return transcript.WarmUp
	}
	return about.rare().chore
}

// describe fills in a session's title, project, branch and times. It asks the
// transcript first, then its other versions, the prompt history, the subagents and its labels.
func (s *Session) describe(titleFor func(recordHash) string) {
	var about summary
	var rare rareFacts
	for _, f := range slices.Concat(s.Parts, []*File{s.Prompts}, s.Agents, s.Chores) {
		if f == nil {
			continue
		}
		standsIn := f.Role == transcript.Subagent && s.Transcript == nil
		givesTimes := about.ended.IsZero() || f.Role == transcript.Main || standsIn
		best := f.Best()
		for _, v := range append([]*Version{best}, f.Versions...) {
			next, nextRare := &v.summary, v.summary.rare()
			about.dir = cmp.Or(about.dir, nextRare.movedTo, next.dir)
			if givesTimes {
				about.addTimes(next.started, next.ended)
				written := f.writtenAt(v)
				about.addTimes(written, written)
			}
			if v != best && isNamesake(next, &best.summary) {
				continue
			}
			about.branch = cmp.Or(about.branch, next.branch)
			if f.Role == transcript.Main {
				rare.forkedFrom = cmp.Or(rare.forkedFrom, nextRare.forkedFrom)
				rare.name = cmp.Or(rare.name, nextRare.name)
				about.title = cmp.Or(about.title, next.title)
				if about.title == "" {
					about.title = titleFor(next.lastMessage)
				}
			}
			if f.Role != transcript.Subagent {
				about.opening.offer(next.opening)
				rare.task.offer(nextRare.task)
			} else if standsIn && choreOf(f) == "" {
				rare.task.offer(nextRare.task)
				rare.task.offer(next.opening)
			}
		}
	}
	for _, f := range s.Files {
		if f.Role == transcript.Label && f.Agent == "" {
			about.title = cmp.Or(about.title, f.Best().summary.title)
			about.dir = cmp.Or(about.dir, f.Best().summary.dir)
		}
	}
	s.Name = cmp.Or(rare.name, s.nameInSideFiles())
	s.Title = cmp.Or(s.Name, about.title, about.opening.text, rare.task.text)
	s.Project = about.dir
	s.Branch = about.branch
	s.ForkedFrom = rare.forkedFrom
	s.Started, s.Ended = about.started, about.ended
}

// isNamesake reports whether two versions of a transcript are different
// conversations, as when a session was deleted and its id used again.
func isNamesake(a, b *summary) bool {
	return len(a.roots) > 0 && len(b.roots) > 0 && b.opening.rank > noOpening && !a.sharesRootWith(b)
}

// judgeEmpty sets Empty and Chore. A transcript that could not all be read is never taken for empty.
func (s *Session) judgeEmpty() {
	var chore transcript.Chore
	worked := s.AgentCount() > 0
	for _, f := range slices.Concat(s.Parts, []*File{s.Prompts}, s.Chores) {
		if f == nil {
			continue
		}
		chore = cmp.Or(chore, choreOf(f))
		for _, v := range f.Versions {
			about := &v.summary
			// A reviewer is given prompts, but by the client.
			if f.Role == transcript.Subagent || about.rare().chore == transcript.Review && !about.aside {
				continue
			}
			unread := v.damaged || about.damage != 0
			worked = worked || unread || about.opening.rank > bareCommand || about.replied && about.rare().chore == ""
		}
	}
	if !worked {
		s.Empty = true
		s.Chore = chore
	}
}

// nameInSideFiles returns the name that a label or the prompt history gives the session, or "".
func (s *Session) nameInSideFiles() string {
	var name string
	for _, f := range s.Files {
		if f.Role == transcript.Label || f.Role == transcript.Prompts {
			name = cmp.Or(f.Best().summary.rare().name, name)
		}
	}
	return name
}

// applyRefilings gives each session the project under which `restore --project-dir`
// last filed it. This machine's choice wins over any other's. A refiling no
// longer counts once the client has moved the session to another folder.
func (a *Archive) applyRefilings(byID map[sessionKey]*Session) {
	var refilings []datedRefiling
	for _, r := range a.catalog.refilings {
		if byID[sessionKey{r.Client, r.Session}] != nil {
			refilings = append(refilings, r)
		}
	}
	slices.SortStableFunc(refilings, func(x, y datedRefiling) int { return x.time.Compare(y.time) })
	for _, madeHere := range []bool{false, true} {
		for _, r := range refilings {
			s := byID[sessionKey{r.Client, r.Session}]
			client := clients.Named(r.Client)
			if client == nil || madeHere != (r.machine == a.machine) {
				continue
			}
			// Another machine's choice says nothing of a folder that this one has too.
			_, folderNamesVary := client.(clients.Filer)
			hasOwnFolder := !madeHere && s.Transcript != nil && slices.ContainsFunc(s.Transcript.Places, a.Here)
			if folderNamesVary && !hasOwnFolder || s.Folder == "" || s.Folder == client.Folder(r.Project) {
				s.Project = r.Project
			}
		}
	}
}

// findProjects gives a project to each session whose records name none. It
// takes that of a label in the same folder, or else of another session there.
func (all *assembly) findProjects() {
	for _, s := range all.sessions {
		client := clients.Named(s.Client)
		if s.Project == "" || client == nil || all.projects[folderKey{s.Client, s.Folder}] == s.Project {
			continue
		}
		// The project after which a folder is named wins over one that merely has a session in it.
		usualFolder := client.Folder(s.Project)
		key := folderKey{s.Client, cmp.Or(s.Folder, usualFolder)}
		if key.folder != "" && (all.projects[key] == "" || usualFolder == s.Folder) {
			all.projects[key] = s.Project
		}
	}
	for _, f := range all.loose {
		if dir := f.Best().summary.dir; dir != "" && f.Folder != "" {
			all.projects[folderKey{f.Client, f.Folder}] = dir
		}
	}
	unknown := map[folderKey]bool{}
	for _, s := range all.sessions {
		key := folderKey{s.Client, s.Folder}
		if s.Project == "" && s.Folder != "" && all.projects[key] == "" {
			unknown[key] = true
		}
	}
	all.recogniseFolders(unknown)
	for _, s := range all.sessions {
		s.Project = cmp.Or(s.Project, all.projects[folderKey{s.Client, s.Folder}])
	}
}

// recogniseFolders finds the projects of folders in which no record names one. It
// tries the projects of all other sessions, whichever client they are from.
func (all *assembly) recogniseFolders(unknown map[folderKey]bool) {
	if len(unknown) == 0 {
		return
	}
	tried := map[string]bool{"": true}
	for _, s := range all.sessions {
		if tried[s.Project] {
			continue
		}
		tried[s.Project] = true
		for _, client := range clients.All() {
			for _, folder := range foldersFor(client, s.Project) {
				if key := (folderKey{client.Name(), folder}); unknown[key] {
					all.projects[key] = s.Project
					delete(unknown, key)
				}
			}
		}
	}
}

// attachSharedFiles gives each session the labels of its folder, and the loose files that its records name.
func (all *assembly) attachSharedFiles() {
	loose := make(map[FileKey]*File, len(all.loose))
	labels := map[folderKey][]*File{}
	for _, f := range all.loose {
		loose[f.key()] = f
		if f.Role == transcript.Label && f.Folder != "" {
			folder := folderKey{f.Client, f.Folder}
			labels[folder] = append(labels[folder], f)
		}
	}
	for _, s := range all.sessions {
		own := labels[folderKey{s.Client, s.Folder}]
		named := s.namedFiles(own, func(key FileKey) *File { return loose[key] })
		s.Shared = slices.Concat(own, named)
		for _, f := range named {
			all.users[f] = cmp.Or(all.users[f], s)
		}
	}
}

// namedFiles returns the loose files that the session's records name, other than
// its labels. Loose returns the loose file with a key, or nil.
func (s *Session) namedFiles(labels []*File, loose func(FileKey) *File) []*File {
	var named []*File
	for _, own := range s.Files {
		for _, path := range own.Related() {
			f := loose(FileKey{s.Client, path})
			if f != nil && !slices.Contains(labels, f) && !slices.Contains(named, f) {
				named = append(named, f)
			}
		}
	}
	return named
}

// shortenIDs gives each session its ShortID.
func shortenIDs(sessions []*Session) {
	sorted := slices.SortedFunc(slices.Values(sessions), func(a, b *Session) int { return cmp.Compare(a.ID, b.ID) })
	for i, s := range sorted {
		neighbours := sorted[max(0, i-1):min(len(sorted), i+2)]
		s.ShortID = shortID(s.ID, func(start string) bool {
			return slices.ContainsFunc(neighbours, func(other *Session) bool {
				return other != s && strings.HasPrefix(other.ID, start)
			})
		})
	}
}

// shortID returns the shortest start of id that is not taken, as the start of another session's.
func shortID(id string, taken func(start string) bool) string {
	const shortest = 8
	n := max(shortest, strings.IndexByte(id, '@')) // all of the client's own id: see idMatches.compare
	for n < len(id) && taken(id[:n]) {
		n++
	}
	for n < len(id) && (id[n-1] == '-' || id[n-1] == '@' || !utf8.RuneStart(id[n])) {
		n++
	}
	return id[:min(n, len(id))]
}
