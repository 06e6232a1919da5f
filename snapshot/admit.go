package snapshot

import (
	"bytes"
	"cmp"
	"io"
	"slices"

	"scrollback/archive"
	"scrollback/archive/clients"
	"scrollback/archive/transcript"
)

// admit returns the suspects that no tombstone bars and no setting excludes.
// The source's other files help to tell whose they are.
func (s *survey) admit(suspects, all []archive.Found, config archive.Config) []archive.Found {
	if len(suspects) == 0 || len(s.archive.Tombstones())+len(config.Exclude) == 0 {
		return suspects
	}
	o := newOwnership(s.archive, slices.Concat(all, suspects), config, s.leftOut)
	return slices.DeleteFunc(suspects, func(file archive.Found) bool {
		if file.Session == "" && file.Role.IsTranscript() {
			file.Session = o.glance(file).Session
		}
		switch tombstone, barred := o.barring(file); {
		case barred && !tombstone.Pruned:
			s.Forgotten = append(s.Forgotten, file)
		case barred && o.isLeftover(file, tombstone):
		case len(config.Exclude) > 0 && o.excludes(file):
			s.Excluded++
		default:
			return false
		}
		return true
	})
}

// An ownership works out, reading as little as it can, to which session and
// project the files of one source belong.
type ownership struct {
	archive   *archive.Archive
	config    archive.Config
	leftOut   *leftOut
	client    clients.Client
	files     []archive.Found
	bySession map[string][]archive.Found
	byFolder  map[string][]archive.Found
	archived  map[string]*archive.Session
	glances   map[string]glance
}

// A glance is what the two ends of a file say about it.
type glance struct {
	transcript.About
	parent string // the session whose subagent it is
}

func newOwnership(a *archive.Archive, files []archive.Found, config archive.Config, leftOut *leftOut) *ownership {
	o := &ownership{
		archive: a, config: config, leftOut: leftOut, client: clients.Named(files[0].Client), files: files, glances: map[string]glance{},
		bySession: map[string][]archive.Found{}, byFolder: map[string][]archive.Found{}, archived: map[string]*archive.Session{},
	}
	for _, f := range files {
		if f.Role.IsTranscript() || f.Role == transcript.Prompts || f.Role == transcript.Label {
			o.bySession[f.Session], o.byFolder[f.Folder] = append(o.bySession[f.Session], f), append(o.byFolder[f.Folder], f)
		}
	}
	for _, s := range a.Sessions() {
		if s.Client == o.client.Name() {
			o.archived[s.ID] = s
		}
	}
	return o
}

// users lists the transcripts on disk that name a plan.
func (o *ownership) users(file archive.Found) (transcripts []archive.Found) {
	if file.Session == "" && file.Folder == "" && file.Role == transcript.Note {
		for _, f := range o.files {
			if f.Role == transcript.Main && o.glance(f).Related == file.Path {
				transcripts = append(transcripts, f)
			}
		}
	}
	return transcripts
}

func (o *ownership) barring(file archive.Found) (archive.Tombstone, bool) {
	tombstone, barred := o.archive.Barring(file.Client, file.Location)
	if barred || len(o.archive.Tombstones()) == 0 {
		return tombstone, barred
	}
	if parent := o.glance(file).parent; parent != "" { // some clients' subagents look like sessions
		return o.archive.Barring(file.Client, transcript.Location{Key: file.Key, Session: parent})
	}
	for _, user := range o.users(file) {
		if tombstone, barred = o.archive.Barring(user.Client, user.Location); !barred || tombstone.Pruned {
			return tombstone, false
		}
	}
	return tombstone, barred
}

// isLeftover reports whether a pruned session had the file already, and has not come back.
func (o *ownership) isLeftover(file archive.Found, pruned archive.Tombstone) bool {
	isMain := func(f archive.Found) bool { return f.Role == transcript.Main }
	return !isMain(file) && o.archived[file.Session] == nil && !slices.ContainsFunc(o.bySession[file.Session], isMain) &&
		(file.Role == transcript.Prompts || file.Stamp.Changed < pruned.Time.UnixNano())
}

func (o *ownership) excludes(file archive.Found) bool {
	if slices.ContainsFunc(o.users(file), o.excludes) {
		return true
	}
	project := cmp.Or(o.project(file), o.leftOut.projects[cmp.Or(file.Session, file.Folder, file.Path)])
	if project == "" { // with no record to go on, only a pattern that spells out the folder applies
		return file.Folder != "" && o.config.ExcludesFolder(o.client, file.Folder)
	}
	if o.config.Excluding(project) == "" {
		return false
	}
	o.leftOut.note(project, file.Session, o.client.Folder(project), o.glance(file).Related)
	return true
}

func (o *ownership) project(file archive.Found) string {
	witnesses := []archive.Found{file}
	if file.Session != "" {
		witnesses = o.bySession[file.Session]
		if i := slices.IndexFunc(witnesses, func(f archive.Found) bool { return f.Role == transcript.Main }); i >= 0 {
			witnesses = slices.Concat(witnesses[i:i+1], witnesses)
		}
	}
	if s := o.archived[file.Session]; s != nil && s.Project != "" && (file.Folder == "" || file.Folder == s.Folder) {
		return s.Project
	}
	for _, witness := range append(slices.Clip(witnesses), file) {
		if g := o.glance(witness); cmp.Or(g.MovedTo, g.Dir) != "" {
			return cmp.Or(g.MovedTo, g.Dir)
		}
	}
	if file.Folder == "" {
		return ""
	}
	for _, witness := range o.byFolder[file.Folder] {
		if g := o.glance(witness); g.Dir != "" && (witness.Role == transcript.Label || o.client.Folder(g.Dir) == file.Folder) {
			return g.Dir
		}
	}
	for _, f := range o.files {
		if f.Role == transcript.Prompts && o.client.Folder(o.glance(f).Dir) == file.Folder {
			return o.glance(f).Dir
		}
	}
	for _, s := range o.archived {
		if o.client.Folder(s.Project) == file.Folder {
			return s.Project
		}
	}
	return ""
}

func (o *ownership) glance(file archive.Found) glance {
	g, done := o.glances[file.Path]
	if done || !file.Role.IsTranscript() && file.Role != transcript.Prompts && file.Role != transcript.Label {
		return g
	}
	note := func(r *transcript.Record) bool {
		if g.Session == "" && r.Aside {
			g.parent = r.Session
		}
		g.Session, g.Dir = cmp.Or(g.Session, r.Session), cmp.Or(g.Dir, r.Dir)
		g.MovedTo, g.Related = cmp.Or(r.MovedTo, g.MovedTo), cmp.Or(r.Related, g.Related)
		return true
	}
	// A file that cannot be read is admitted, and the snapshot then names it.
	_ = file.Use(func(in archive.Input) error {
		const end = 128 << 10
		read := func(offset, size int64) {
			var data bytes.Buffer
			if _, err := in.Content.Seek(offset, io.SeekStart); err == nil {
				_, _ = data.ReadFrom(io.LimitReader(in.Content, size))
			}
			o.client.Read(file.Location, data.Bytes(), note)
		}
		if !file.Whole {
			read(0, end)
		}
		if file.Whole || g.Dir == "" && file.Stamp.Size > end { // the first prompt can be a large image
			read(0, transcript.MaxLine)
		} else if file.Stamp.Size > end {
			read(file.Stamp.Size-end, end)
		}
		return nil
	})
	o.glances[file.Path] = g
	return g
}
