package restore

import (
	"slices"
	"strings"

	"scrollback/archive"
	"scrollback/archive/transcript"
	"scrollback/internal/source"
	"scrollback/internal/worktree"
)

// A project's memory is the files in its folder that belong to no session. It is copied to a new project
// rather than moved, since other sessions may stay behind, and it never replaces a file that is there.

type folderKey struct{ client, folder string }

// planMemory plans to bring the memory of a session's old project to the one in outcome.
func (r *run) planMemory(outcome *Outcome, t *target) {
	s := outcome.Session
	oldFolders := []string{s.Folder}
	project := outcome.Project
	if _, shared := t.client.(source.RepositoryMemory); shared && s.Project != "" {
		oldRoot := s.Project
		if checkout, found := worktree.Find(project); found {
			oldRoot = strings.TrimSuffix(oldRoot, strings.TrimPrefix(project, checkout.Root))
			project = checkout.Main()
		}
		oldFolders = append(oldFolders, t.client.Folder(worktree.InMain(oldRoot)))
	}
	if project == "" {
		return
	}
	for _, folder := range slices.Compact(oldFolders) {
		for _, f := range r.memoryIn(folderKey{s.Client, folder}) {
			r.planMemoryFile(outcome, t, f, t.folderFor(project))
		}
	}
}

// memoryIn lists the memory of a folder. A file that has gone while others stayed was deleted on purpose, and is left out.
func (r *run) memoryIn(folder folderKey) []*archive.File {
	if r.memory == nil {
		r.memory = map[folderKey][]*archive.File{}
		for _, f := range r.archive.Loose() {
			if f.Folder != "" && (f.Role == transcript.Note || f.Role == transcript.Opaque) {
				key := folderKey{f.Client, f.Folder}
				r.memory[key] = append(r.memory[key], f)
			}
		}
	}
	isGone := func(f *archive.File) bool { return r.archive.Latest(f).Gone }
	if present := slices.DeleteFunc(slices.Clone(r.memory[folder]), isGone); len(present) > 0 {
		return present
	}
	return r.memory[folder]
}

// planMemoryFile plans to copy f to another folder. If another file has its place there, the step keeps that.
func (r *run) planMemoryFile(outcome *Outcome, t *target, f *archive.File, folder string) {
	v, _ := r.point.Version(f) // planFile reports an error
	place := t.intoFolder(folder)
	path := place.path(r.pathOf(t, f, v))
	at, _ := t.locate(path)
	if v == nil || len(t.onDisk[at.Key]) == 0 {
		r.planFile(outcome, t, f, place)
		return
	}
	step := &Step{Path: path, Action: Keep, Size: v.Size, file: f, version: v, existing: &t.onDisk[at.Key][0]}
	relation, err := r.relation(step)
	if err != nil || relation == archive.Shorter || relation == archive.Diverged {
		step.LeftOut = f.Key
		outcome.Steps = append(outcome.Steps, step)
	}
}

// isNewIn reports whether a session has never lain on this machine where a placement puts it.
func (r *run) isNewIn(s *archive.Session, place placement) bool {
	return s.Transcript != nil && !slices.ContainsFunc(s.Transcript.Places, func(p archive.Place) bool {
		return r.archive.Here(p) && place.path(p.Path) == p.Path
	})
}
