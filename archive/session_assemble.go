package archive

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"scrollback/archive/clients"
	"scrollback/archive/transcript"
)

// An assembly is the catalog's files sorted into sessions.
type assembly struct {
	sessions []*Session
	loose    []*File
	owners   map[*File]*Session
	projects map[folderKey]string
}

type folderKey struct{ client, folder string }

type sessionKey struct{ client, id string }

func (a *Archive) assembly() *assembly {
	a.assembling.Lock()
	defer a.assembling.Unlock()
	if a.assembled == nil {
		a.assembled = a.assemble()
	}
	return a.assembled
}

func (a *Archive) assemble() *assembly {
	all := &assembly{owners: make(map[*File]*Session, len(a.catalog.files)), projects: map[folderKey]string{}}
	byID := map[sessionKey]*Session{}
	captions := map[recordHash]string{}
	for _, f := range a.catalog.files {
		for _, c := range f.Best().summary.captions {
			captions[c.of] = c.text
		}
		id := f.Session
		if id == "" && f.Role == transcript.Subagent {
			id = "agent-" + f.Agent // its parent is unknown
		}
		if id == "" {
			all.loose = append(all.loose, f)
			continue
		}
		s := byID[sessionKey{f.Client, id}]
		if s == nil {
			s = &Session{ID: id, Client: f.Client}
			byID[sessionKey{f.Client, id}], all.sessions = s, append(all.sessions, s)
		}
		s.Files, all.owners[f] = append(s.Files, f), s
	}
	for _, s := range all.sessions {
		a.describe(s, captions)
	}
	a.applyRefilings(byID)
	slices.SortFunc(all.sessions, func(a, b *Session) int { return cmp.Or(b.Ended.Compare(a.Ended), cmp.Compare(a.ID, b.ID)) })
	all.findProjects()
	all.share()
	shortenIDs(all.sessions)
	return all
}

// describe fills in a session from its files.
func (a *Archive) describe(s *Session, captions map[recordHash]string) {
	var label string
	for _, f := range s.Files {
		switch f.Role {
		case transcript.Main:
			s.Parts = append(s.Parts, f)
		case transcript.Subagent:
			s.Agents = append(s.Agents, f)
		case transcript.Prompts:
			if label = cmp.Or(f.Best().summary.name, label); s.Prompts == nil || s.Prompts.Best().summary.prompt == "" {
				s.Prompts = f
			}
			continue
		case transcript.Label:
			label = cmp.Or(f.Best().summary.name, label)
		}
		s.Bytes += f.Best().Size
		s.Folder = cmp.Or(s.Folder, f.Folder)
	}
	slices.SortFunc(s.Agents, func(a, b *File) int {
		return cmp.Or(a.Best().summary.started.Compare(b.Best().summary.started), cmp.Compare(a.Agent, b.Agent), b.Best().Time.Compare(a.Best().Time))
	})
	// Where an agent's key holds its folder, one that was moved is there twice.
	s.Agents = slices.CompactFunc(s.Agents, func(a, b *File) bool { return a.Agent == b.Agent && path.Base(a.Key) == path.Base(b.Key) })
	if slices.SortFunc(s.Parts, func(a, b *File) int { return cmp.Compare(a.Key, b.Key) }); len(s.Parts) > 0 {
		s.Transcript = s.Parts[len(s.Parts)-1]
	}
	lead := cmp.Or(s.Transcript, s.Files[0])
	s.Host, s.Folder = slices.MaxFunc(lead.Places, func(a, b Place) int { return a.Time.Compare(b.Time) }).Host, cmp.Or(lead.Folder, s.Folder)

	// What the transcript leaves open, its other versions may say, then the prompt history, then the subagents.
	var about summary
	var generated string
	for _, f := range slices.Concat(s.Parts, []*File{s.Prompts}, s.Agents) {
		if f == nil {
			continue
		}
		ownTimes := about.ended.IsZero() || f.Role == transcript.Main || f.Role == transcript.Subagent && s.Transcript == nil
		for _, v := range append([]*Version{f.Best()}, f.Versions...) {
			next := &v.summary
			about.dir, about.branch = cmp.Or(about.dir, next.movedTo, next.dir), cmp.Or(about.branch, next.branch)
			if f.Role != transcript.Subagent || about.command == "" && s.Transcript == nil {
				about.prompt, about.command = cmp.Or(about.prompt, next.prompt), cmp.Or(about.command, next.command)
			}
			if ownTimes {
				about.addTimes(next.started, next.ended)
			}
			if f.Role == transcript.Main {
				s.ForkedFrom = cmp.Or(s.ForkedFrom, next.forkedFrom)
				about.name, generated = cmp.Or(about.name, next.name), cmp.Or(generated, next.title, captions[next.lastMessage])
			}
		}
	}
	s.Name = cmp.Or(about.name, label)
	s.Title = cmp.Or(s.Name, generated, about.prompt, about.command)
	s.Project, s.Branch, s.Started, s.Ended = about.dir, about.branch, about.started, about.ended
}

// applyRefilings lets this machine's last --project-dir win, and else any
// other's. One is void once the client has moved the session on from there.
func (a *Archive) applyRefilings(byID map[sessionKey]*Session) {
	refilings := slices.Clone(a.catalog.refilings)
	slices.SortStableFunc(refilings, func(x, y datedRefiling) int { return x.time.Compare(y.time) })
	for _, here := range []bool{false, true} {
		for _, r := range refilings {
			s, client := byID[sessionKey{r.Client, r.Session}], clients.Named(r.Client)
			if s == nil || client == nil || here != (r.machine == a.machine) {
				continue
			}
			if _, namesVary := client.(clients.Filer); namesVary || s.Folder == "" || s.Folder == client.Folder(r.Project) {
				s.Project = r.Project
			}
		}
	}
}

// findProjects gives a project to sessions whose records name none, from others in their folder.
func (all *assembly) findProjects() {
	for _, s := range all.sessions {
		key, client := folderKey{s.Client, s.Folder}, clients.Named(s.Client)
		if s.Project == "" || client == nil || all.projects[key] == s.Project {
			continue
		}
		own := client.Folder(s.Project)
		if key.folder = cmp.Or(s.Folder, own); key.folder != "" && (all.projects[key] == "" || own == s.Folder) {
			all.projects[key] = s.Project
		}
	}
	for _, f := range all.loose {
		if dir := f.Best().summary.dir; dir != "" && f.Folder != "" {
			all.projects[folderKey{f.Client, f.Folder}] = dir
		}
	}
	for _, s := range all.sessions {
		s.Project = cmp.Or(s.Project, all.projects[folderKey{s.Client, s.Folder}])
	}
}

// share gives each session the loose files that it names, and its folder's labels.
func (all *assembly) share() {
	loose := make(map[FileKey]*File, len(all.loose))
	labels := map[folderKey][]*File{}
	for _, f := range all.loose {
		if loose[f.key()] = f; f.Role == transcript.Label && f.Folder != "" {
			labels[folderKey{f.Client, f.Folder}] = append(labels[folderKey{f.Client, f.Folder}], f)
		}
	}
	for _, s := range all.sessions {
		s.Shared = slices.Clone(labels[folderKey{s.Client, s.Folder}])
		for _, own := range s.Files {
			for _, v := range own.Versions {
				for _, path := range v.summary.related {
					if f := loose[FileKey{s.Client, path}]; f != nil && !slices.Contains(s.Shared, f) {
						s.Shared, all.owners[f] = append(s.Shared, f), cmp.Or(all.owners[f], s)
					}
				}
			}
		}
	}
}

func shortenIDs(sessions []*Session) {
	sorted := slices.SortedFunc(slices.Values(sessions), func(a, b *Session) int { return cmp.Compare(a.ID, b.ID) })
	for i, s := range sorted {
		n := 8
		for _, neighbour := range sorted[max(0, i-1):min(len(sorted), i+2)] {
			for neighbour != s && n < len(s.ID) && strings.HasPrefix(neighbour.ID, s.ID[:n]) {
				n++
			}
		}
		for n < len(s.ID) && (s.ID[n-1] == '-' || s.ID[n]&0xc0 == 0x80) {
			n++
		}
		s.ShortID = s.ID[:min(n, len(s.ID))]
	}
}
