package archive

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"scrollback/archive/clients"
	"scrollback/archive/transcript"
)

// A Selection is what a person has asked to forget, or to have back.
type Selection struct {
	IDs []string
	// Paths are files or directories, absolute or within a config directory.
	Paths []string
	// Projects are directories, each with all below it.
	Projects []string
}

// A Plan is what Forget will remove and bar.
type Plan struct {
	Sessions []*Session // that go whole
	Files    []*File    // all that go, the sessions' included

	tombstones []Tombstone
	taken      map[*File]bool
}

// PlanForget fails if an id names nothing. A path or project that names nothing adds nothing.
func (a *Archive) PlanForget(selection Selection) (*Plan, error) {
	p := &Plan{taken: map[*File]bool{}}
	for _, id := range selection.IDs {
		t, err := a.Resolve(id)
		if err != nil {
			return nil, err
		}
		if t.Agent == nil {
			p.addSession(t.Session, Tombstone{})
			continue
		}
		for _, f := range t.Session.Files {
			if f.Agent == t.Agent.Agent {
				p.addFile(f, Tombstone{Session: "agent-" + f.Agent})
			}
		}
	}
	for _, project := range selection.Projects {
		for _, s := range a.Sessions() {
			if Within(s.Project, project) {
				p.addSession(s, Tombstone{Project: project})
			}
		}
		for _, f := range a.Loose() {
			if a.inProject(f, project) {
				p.addFile(f, Tombstone{Project: project})
			}
		}
	}
	for _, f := range a.Files() {
		if slices.ContainsFunc(selection.Paths, f.liesAt) {
			p.addFile(f, Tombstone{})
		}
	}
	a.addShared(p, false)
	return p, nil
}

// inProject leaves a plan to the sessions that use it.
func (a *Archive) inProject(f *File, project string) bool {
	if client := clients.Named(f.Client); client != nil && f.Folder != "" && f.Folder == client.Folder(project) && a.ProjectOf(f) == "" {
		return true
	}
	return (f.Role == transcript.Label || a.SessionOf(f) == nil) && Within(a.ProjectOf(f), project)
}

// liesAt takes the name of a prompt log for those of its lines that have no session.
func (f *File) liesAt(path string) bool {
	return slices.ContainsFunc(f.Places, func(p Place) bool {
		return pathNames(path, p.Path, f.Session == "") || pathNames(path, filepath.Join(p.Dir, p.Path), f.Session == "")
	})
}

func pathNames(path, own string, orPart bool) bool {
	return path != "" && (Within(own, path) || orPart && strings.HasPrefix(own, path+"#"))
}

// PlanPrune plans to remove the sessions that were last active before cutoff,
// and returns apart those that it spares because they are still on disk.
func (a *Archive) PlanPrune(cutoff time.Time, sources []Source) (p *Plan, onDisk []*Session) {
	p = &Plan{taken: map[*File]bool{}}
	present := map[FileKey]bool{} // wherever the client has moved them since the last snapshot
	for _, source := range sources {
		files, _ := source.Scan() // OnDisk takes what it cannot look at as present
		for _, file := range files {
			present[FileKey{source.Client, file.Key}] = true
		}
	}
	for _, s := range a.Sessions() {
		switch {
		case !s.lastActivity().Before(cutoff):
		case a.OnDisk(s, sources) || s.Transcript != nil && present[s.Transcript.key()]:
			onDisk = append(onDisk, s)
		default:
			p.addSession(s, Tombstone{Pruned: true})
		}
	}
	a.addShared(p, true)
	return p, onDisk
}

// lastActivity goes by the files' times where no message has one.
func (s *Session) lastActivity() time.Time {
	var messages, files []time.Time
	for _, f := range s.Files {
		for _, v := range f.Versions {
			messages, files = append(messages, v.summary.ended), append(files, v.ModTime)
		}
	}
	if last := slices.MaxFunc(messages, time.Time.Compare); !last.IsZero() {
		return last
	}
	return slices.MaxFunc(files, time.Time.Compare)
}

func (p *Plan) addSession(s *Session, t Tombstone) {
	if slices.Contains(p.Sessions, s) {
		return
	}
	t.Client, t.Session = s.Client, s.ID
	p.Sessions, p.tombstones = append(p.Sessions, s), append(p.tombstones, t)
	for _, f := range s.Files {
		if f.Session == "" { // nothing in it names the session
			p.addFile(f, t)
		}
		p.take(f)
	}
}

func (p *Plan) addFile(f *File, t Tombstone) {
	if t.Client, t.Key = f.Client, f.Key; p.take(f) && !t.Pruned {
		p.tombstones = append(p.tombstones, t)
	}
}

func (p *Plan) take(f *File) bool {
	if p.taken[f] {
		return false
	}
	p.taken[f], p.Files = true, append(p.Files, f)
	return true
}

// addShared takes the plans that no remaining session uses.
func (a *Archive) addShared(p *Plan, pruned bool) {
	needed := map[*File]bool{}
	for _, s := range a.Sessions() {
		if len(s.Shared) > 0 && !slices.Contains(p.Sessions, s) {
			for _, f := range s.Shared {
				needed[f] = true
			}
		}
	}
	for _, t := range slices.Clone(p.tombstones) {
		i := slices.IndexFunc(p.Sessions, func(s *Session) bool { return t.Key == "" && s.ID == t.Session && s.Client == t.Client })
		if i < 0 {
			continue
		}
		for _, f := range p.Sessions[i].Shared {
			if f.Role == transcript.Note && !needed[f] {
				p.addFile(f, Tombstone{Session: t.Session, Project: t.Project, Pruned: pruned})
			}
		}
	}
}

// TombstonesFor returns those that Lift must lift for the selection to be archived again.
func (a *Archive) TombstonesFor(selection Selection, sources []Source) ([]Tombstone, error) {
	var found []Tombstone
	for _, id := range selection.IDs {
		named := slices.DeleteFunc(slices.Clone(a.Tombstones()), func(t Tombstone) bool {
			prefix := strings.TrimPrefix(strings.ToLower(id), "agent-")
			return prefix == "" || !strings.HasPrefix(strings.TrimPrefix(strings.ToLower(t.Session), "agent-"), prefix)
		})
		if len(named) == 0 {
			return nil, fmt.Errorf("no forgotten session has the id %q", id)
		}
		if i := slices.IndexFunc(named, func(t Tombstone) bool { return t.Session != named[0].Session }); i >= 0 {
			return nil, fmt.Errorf("%q could be %s or %s", id, named[0].Session, named[i].Session)
		}
		found = append(found, named...)
	}
	keys := slices.Clone(selection.Paths)
	for _, path := range selection.Paths {
		for _, source := range sources {
			keys = append(keys, locate(source.Client, strings.TrimPrefix(path, source.Dir+"/")).Key)
		}
	}
	for _, t := range a.Tombstones() {
		if slices.ContainsFunc(selection.Projects, func(dir string) bool { return Within(t.Project, dir) }) ||
			slices.ContainsFunc(keys, func(key string) bool { return pathNames(key, t.Key, true) }) {
			found = append(found, t)
		}
	}
	return found, nil
}
