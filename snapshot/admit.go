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
	o := newOwnership(s.archive, slices.Concat(all, suspects), config)
	return slices.DeleteFunc(suspects, func(file archive.Found) bool {
		if file.Session == "" && file.Role.IsTranscript() {
			file.Session = o.glance(file).Session
		}
		tombstone, barred := s.archive.Barring(file.Client, file.Location)
		if !barred && file.Role == transcript.Main { // some clients' subagents look like sessions
			if parent := o.glance(file).parent; parent != "" {
				tombstone, barred = s.archive.Barring(file.Client, transcript.Location{Key: file.Key, Session: parent})
			}
		}
		switch {
		case barred && !tombstone.Pruned:
			s.Forgotten = append(s.Forgotten, file)
		case barred && file.Role != transcript.Main && !o.hasTranscript(file.Session):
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

func newOwnership(a *archive.Archive, files []archive.Found, config archive.Config) *ownership {
	o := &ownership{
		archive: a, config: config, client: clients.Named(files[0].Client), files: files, glances: map[string]glance{},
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

func (o *ownership) hasTranscript(session string) bool {
	return o.archived[session] != nil || slices.ContainsFunc(o.bySession[session], func(f archive.Found) bool { return f.Role == transcript.Main })
}

func (o *ownership) excludes(file archive.Found) bool {
	if file.Session == "" && file.Folder == "" && file.Role == transcript.Note {
		return slices.ContainsFunc(o.files, func(f archive.Found) bool {
			return f.Role == transcript.Main && o.glance(f).Related == file.Path && o.excludes(f)
		})
	}
	if project := o.project(file); project != "" {
		return o.config.Excluding(project) != ""
	}
	// With no record to go on, only a pattern that spells out this folder applies.
	return file.Folder != "" && o.config.ExcludesFolder(o.client, file.Folder)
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
	for _, s := range o.archived {
		if s.Folder == file.Folder && o.client.Folder(s.Project) == file.Folder {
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
