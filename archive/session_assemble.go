package archive

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"scrollback/archive/clients"
	"scrollback/archive/transcript"
)

// An assembly is the catalog's files sorted into sessions.
type assembly struct {
	sessions []*Session           // newest first
	loose    []*File              // the files that are no session's own
	owners   map[*File]*Session   // for a shared file, the newest session that names it
	projects map[folderKey]string // the project directory that each of a client's folders stands for
}

type folderKey struct{ client, folder string }

type sessionKey struct{ client, id string }

// assembly returns the catalog's sessions, which it works out on first use.
func (a *Archive) assembly() *assembly {
	a.assembling.Lock()
	defer a.assembling.Unlock()
	if a.assembled == nil {
		a.assembled = a.assemble()
	}
	return a.assembled
}

// assemble groups the catalog's files into sessions, and describes each. It
// uses only the summaries in the catalog, and so never opens the store.
func (a *Archive) assemble() *assembly {
	all := &assembly{
		owners:   make(map[*File]*Session, len(a.catalog.files)),
		projects: map[folderKey]string{},
	}
	byID := map[sessionKey]*Session{}
	titlesByRecord := map[recordHash]string{}
	for _, f := range a.catalog.files {
		for _, title := range f.Best().summary.foreignTitles {
			titlesByRecord[title.of] = title.text
		}
		key := sessionKey{f.Client, f.Session}
		if key.id == "" && f.Role == transcript.Subagent {
			key.id = "agent-" + f.Agent // its parent is unknown
		}
		if key.id == "" {
			all.loose = append(all.loose, f)
			continue
		}
		s := byID[key]
		if s == nil {
			s = &Session{ID: key.id, Client: key.client}
			byID[key] = s
			all.sessions = append(all.sessions, s)
		}
		s.Files = append(s.Files, f)
		all.owners[f] = s
	}
	for _, s := range all.sessions {
		s.sortFiles()
		s.describe(titlesByRecord)
		s.judgeEmpty()
	}
	a.applyRefilings(byID)
	slices.SortFunc(all.sessions, func(a, b *Session) int {
		return cmp.Or(b.Ended.Compare(a.Ended), cmp.Compare(a.ID, b.ID))
	})
	all.findProjects()
	all.attachSharedFiles()
	shortenIDs(all.sessions)
	return all
}

// sortFiles sorts a session's Files by role into its other fields, and takes
// from them its size, folder and host.
func (s *Session) sortFiles() {
	for _, f := range s.Files {
		switch f.Role {
		case transcript.Main:
			s.Parts = append(s.Parts, f)
			s.InlineAgents += len(f.Best().summary.inlineAgents)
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
	return about.chore
}

// describe fills in a session's title, project, branch and times. It asks the
// transcript first, then its other versions, the prompt history and the subagents.
func (s *Session) describe(titlesByRecord map[recordHash]string) {
	var about summary
	for _, f := range slices.Concat(s.Parts, []*File{s.Prompts}, s.Agents, s.Chores) {
		if f == nil {
			continue
		}
		standsIn := f.Role == transcript.Subagent && s.Transcript == nil
		givesTimes := about.ended.IsZero() || f.Role == transcript.Main || standsIn
		best := f.Best()
		for _, v := range append([]*Version{best}, f.Versions...) {
			next := &v.summary
			about.dir = cmp.Or(about.dir, next.movedTo, next.dir)
			if givesTimes {
				about.addTimes(next.started, next.ended)
			}
			if v != best && isNamesake(next, &best.summary) {
				continue
			}
			about.branch = cmp.Or(about.branch, next.branch)
			if f.Role == transcript.Main {
				about.forkedFrom = cmp.Or(about.forkedFrom, next.forkedFrom)
				about.name = cmp.Or(about.name, next.name)
				about.title = cmp.Or(about.title, next.title, titlesByRecord[next.lastMessage])
			}
			if f.Role != transcript.Subagent {
				about.opening.offer(next.opening)
				about.task.offer(next.task)
			} else if standsIn && choreOf(f) == "" {
				about.task.offer(next.task)
				about.task.offer(next.opening)
			}
		}
	}
	s.Name = cmp.Or(about.name, s.nameInSideFiles())
	s.Title = cmp.Or(s.Name, about.title, about.opening.text, about.task.text)
	s.Project = about.dir
	s.Branch = about.branch
	s.ForkedFrom = about.forkedFrom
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
			if f.Role == transcript.Subagent || about.chore == transcript.Review && !about.aside {
				continue
			}
			unread := v.damaged || about.damage != 0
			worked = worked || unread || about.opening.rank > bareCommand || about.replied && about.chore == ""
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
			name = cmp.Or(f.Best().summary.name, name)
		}
	}
	return name
}

// applyRefilings gives each session the project under which `restore --project-dir`
// last filed it. This machine's choice wins over any other's. A refiling no
// longer counts once the client has moved the session to another folder.
func (a *Archive) applyRefilings(byID map[sessionKey]*Session) {
	refilings := slices.Clone(a.catalog.refilings)
	slices.SortStableFunc(refilings, func(x, y datedRefiling) int { return x.time.Compare(y.time) })
	for _, madeHere := range []bool{false, true} {
		for _, r := range refilings {
			s := byID[sessionKey{r.Client, r.Session}]
			client := clients.Named(r.Client)
			if s == nil || client == nil || madeHere != (r.machine == a.machine) {
				continue
			}
			_, folderNamesVary := client.(clients.Filer)
			if folderNamesVary || s.Folder == "" || s.Folder == client.Folder(r.Project) {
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
		s.Shared = slices.Clone(labels[folderKey{s.Client, s.Folder}])
		for _, own := range s.Files {
			for _, v := range own.Versions {
				for _, path := range v.summary.related {
					f := loose[FileKey{s.Client, path}]
					if f != nil && !slices.Contains(s.Shared, f) {
						s.Shared = append(s.Shared, f)
						all.owners[f] = cmp.Or(all.owners[f], s)
					}
				}
			}
		}
	}
}

// shortenIDs gives each session the shortest ShortID that starts no other session's id.
func shortenIDs(sessions []*Session) {
	const shortest = 8
	sorted := slices.SortedFunc(slices.Values(sessions), func(a, b *Session) int { return cmp.Compare(a.ID, b.ID) })
	for i, s := range sorted {
		n := shortest
		for _, neighbour := range sorted[max(0, i-1):min(len(sorted), i+2)] {
			for neighbour != s && n < len(s.ID) && strings.HasPrefix(neighbour.ID, s.ID[:n]) {
				n++
			}
		}
		for n < len(s.ID) && (s.ID[n-1] == '-' || !utf8.RuneStart(s.ID[n])) {
			n++
		}
		s.ShortID = s.ID[:min(n, len(s.ID))]
	}
}
