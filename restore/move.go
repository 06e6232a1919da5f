package restore

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"scrollback/archive"
	"scrollback/archive/clients"
	"scrollback/archive/transcript"
	"scrollback/internal/pathmap"
)

// A Mapping says that the directory Old, which may be from any system, is New on this machine.
// Both are absolute. A Mapping of a directory to itself removes the one that was kept for it.
type Mapping struct{ Old, New string }

// loadMapping returns the mapping that is kept with the archive in dir, with some more added.
func loadMapping(dir string, added []Mapping) (pathmap.Map, error) {
	mapping, err := pathmap.Load(dir)
	for _, each := range added {
		mapping = mapping.With(pathmap.Rule(each))
	}
	return mapping, err
}

// A placement says where archived files go, and what changes on the way. Its zero value changes nothing.
type placement struct {
	refile func(path string) string
	// moved says that the files go to another project, so that their copies in any other folder must go.
	moved bool
	// moveDir returns the new form of a directory that a record names. It is set if moved is.
	moveDir func(dir string) string
}

// path returns where an archived path belongs now.
func (p placement) path(archived string) string {
	if p.refile == nil {
		return archived
	}
	return p.refile(archived)
}

// intoFolder returns the placement of files in one of a client's folders.
func (t *target) intoFolder(folder string) placement {
	return placement{refile: func(path string) string { return t.client.Refile(path, folder) }}
}

// placementOf returns where a session's own files go: under its new project if it has one, or else with the transcript.
func (r *run) placementOf(t *target, s *archive.Session) placement {
	project := cmp.Or(r.ProjectDir, r.mappedProject(t, s.Project, s.Folder))
	if project == "" {
		return t.withTranscript(s)
	}
	p := t.intoFolder(t.folderFor(project))
	p.moved = true
	p.moveDir = r.mapping.Apply
	if r.ProjectDir != "" {
		p.moveDir = pathmap.Map{{Old: s.Project, New: project}}.Apply
	}
	return p
}

// withTranscript returns the placement that gathers a session's files in the folder in which its transcript lies now.
func (t *target) withTranscript(s *archive.Session) placement {
	folder := s.Folder
	former := map[string]bool{} // the folders in which the transcript has lain
	if s.Transcript != nil {
		for _, p := range s.Transcript.Places {
			former[t.folderOf(p.Path)] = true
		}
		copies := t.copiesOf(s.Transcript)
		if len(copies) > 0 && !slices.ContainsFunc(copies, func(f archive.Found) bool { return f.Folder == folder }) {
			folder = copies[0].Folder // the client has moved it
		}
	}
	return placement{refile: func(path string) string {
		if folder == "" || !former[t.folderOf(path)] {
			return path
		}
		return t.client.Refile(path, folder)
	}}
}

// mappedProject returns the directory to which the mapping moves a project, or "" if it stays. If
// the project is unknown it goes by the client's folder, and the result is good only for naming another.
func (r *run) mappedProject(t *target, project, folder string) string {
	if project == "" && folder != "" {
		project = r.guessProject(t.client, folder)
	}
	if local := r.mapping.Apply(project); local != project {
		return local
	}
	return ""
}

// guessProject returns a directory that lies in one of the mapping's and that the client files in
// folder, or "". A folder's name may not tell slashes from dashes, so the directory need not be the real one.
func (r *run) guessProject(client clients.Client, folder string) string {
	var guess, base string
	for _, rule := range r.mapping {
		for _, dir := range []string{rule.Old, rule.New} {
			// The folder of a made-up subdirectory shows what the client puts before a name and after it.
			const probe = "probe0name"
			before, after, _ := strings.Cut(client.Folder(dir+"/"+probe), probe)
			below := dir + "/" + strings.TrimSuffix(strings.TrimPrefix(folder, before), after)
			for _, candidate := range []string{dir, below} {
				if len(dir) > len(base) && client.Folder(candidate) == folder {
					guess, base = candidate, dir
				}
			}
		}
	}
	return guess
}

// folderFor returns the client's folder for a project on this machine.
func (t *target) folderFor(project string) string {
	if folder, known := t.folders[project]; known {
		return folder
	}
	resolved, err := filepath.EvalSymlinks(project) // as the client does
	if err != nil {
		resolved = project
	}
	t.folders[project] = t.client.Folder(resolved)
	if filer, ok := t.client.(clients.Filer); ok {
		t.folders[project] = filer.FolderIn(t.Dir, resolved)
	}
	return t.folders[project]
}

// planLooseFile plans a file that belongs to no session. One of a project that is mapped follows it.
func (r *run) planLooseFile(outcome *Outcome, t *target, f *archive.File) {
	var project string
	if f.Folder != "" && len(r.mapping) > 0 {
		project = r.mappedProject(t, r.archive.ProjectOf(f), f.Folder)
	}
	switch {
	case project == "":
		r.planFile(outcome, t, f, placement{})
	case f.Role == transcript.Label: // it names the old directory
	case t.folderFor(project) == f.Folder:
		r.planFile(outcome, t, f, placement{})
	default:
		r.planMemoryFile(outcome, t, f, t.folderFor(project))
	}
}

// needsRefiling reports whether the archive must be told a session's new project. A mapping is this
// machine's own affair and says so already, unless the project is known only by its folder.
func (r *run) needsRefiling(o *Outcome) bool {
	if !o.moved || o.Err != nil || o.transcriptFailed() || o.Project == "" || o.Project == o.Session.Project {
		return false
	}
	_, knownByFolder := clients.Named(o.Client).(clients.Filer)
	inSource := r.isSource(archive.Source{Client: o.Client, Dir: o.ConfigDir})
	return inSource && (r.ProjectDir != "" || knownByFolder)
}
