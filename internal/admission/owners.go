package admission

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"slices"

	"scrollback/archive"
	"scrollback/archive/clients"
	"scrollback/archive/transcript"
	"scrollback/internal/source"
)

// An owners works out to which session and project the files of one source belong, reading as little as it can. For
// a session that is archived it takes the archive's answer, which rests on all of its records.
type owners struct {
	archive  *archive.Archive
	client   clients.Client
	files    []archive.Found
	unlisted error // why files may be incomplete

	// The files that have records, by their session and by their folder.
	bySession map[string][]archive.Found
	byFolder  map[string][]archive.Found

	headers        map[string]header
	folderProjects map[string]string

	// failure is the first error met since it was last cleared. An answer that came with one may be wrong.
	failure error
}

// A header is what the two ends of a file say about it.
type header struct {
	transcript.About
	parent string // the session whose subagent it is
	err    error  // why the file could not be read
}

// project returns the directory in which the session began, or to which it was moved.
func (h header) project() string { return cmp.Or(h.MovedTo, h.Dir) }

func newOwners(a *archive.Archive, client clients.Client, files []archive.Found, unlisted error) *owners {
	o := &owners{
		archive:        a,
		client:         client,
		files:          files,
		unlisted:       unlisted,
		bySession:      map[string][]archive.Found{},
		byFolder:       map[string][]archive.Found{},
		headers:        map[string]header{},
		folderProjects: map[string]string{},
	}
	for _, f := range files {
		if hasHeader(f) {
			o.bySession[f.Session] = append(o.bySession[f.Session], f)
			o.byFolder[f.Folder] = append(o.byFolder[f.Folder], f)
		}
	}
	return o
}

// archived returns the archive's session of a file, or nil.
func (o *owners) archived(file archive.Found) *archive.Session {
	return o.archive.Session(file.Client, file.Session)
}

// hasHeader reports whether the file's records may name a session or a project.
func hasHeader(f archive.Found) bool {
	return f.Role.IsTranscript() || f.Role == transcript.Prompts || f.Role == transcript.Label ||
		f.Role == transcript.Sidecar
}

func isMain(f archive.Found) bool { return f.Role == transcript.Main }

// isFailure reports whether err is more than the news that a file has just been deleted.
func isFailure(err error) bool { return err != nil && !errors.Is(err, fs.ErrNotExist) }

// fail notes err, which may be nil, unless there is a failure already.
func (o *owners) fail(err error) {
	if o.failure == nil {
		o.failure = err
	}
}

// hasTranscript reports whether the source has a transcript of the file's session.
func (o *owners) hasTranscript(file archive.Found) bool {
	if slices.ContainsFunc(o.bySession[file.Session], isMain) {
		return true
	}
	return file.Folder != "" && slices.ContainsFunc(o.byFolder[file.Folder], func(f archive.Found) bool {
		return isMain(f) && f.Session == "" && o.header(f).Session == file.Session
	})
}

// usersOfPlan lists the transcripts that name file as their plan, among those that pass filter.
func (o *owners) usersOfPlan(file archive.Found, filter func(archive.Found) bool) []archive.Found {
	if file.Role != transcript.Note || file.Session != "" || file.Folder != "" {
		return nil
	}
	var users []archive.Found
	for _, f := range o.files {
		if isMain(f) && filter(f) && o.header(f).Related == file.Path {
			users = append(users, f)
		}
	}
	return users
}

// attachmentNamers lists the files that may name attachments, and that have changed since they were archived.
func (o *owners) attachmentNamers() []archive.Found {
	layout, ok := o.client.(source.AttachmentLayout)
	if !ok {
		return nil
	}
	var namers []archive.Found
	for _, f := range o.files {
		if layout.NamesAttachments(f.Role) && !o.archive.Unchanged(f.Source, f.Path, f.Stamp) {
			namers = append(namers, f)
		}
	}
	return namers
}

// project returns the project directory to which the file belongs, or "" if nothing says.
func (o *owners) project(file archive.Found) string {
	if s := o.archived(file); s != nil && s.Project != "" && (file.Folder == "" || file.Folder == s.Folder) {
		return s.Project
	}
	// The session's transcript is asked first, then its other files, and then the file itself.
	var related []archive.Found
	if file.Session != "" {
		related = o.bySession[file.Session]
		if i := slices.IndexFunc(related, isMain); i >= 0 {
			related = slices.Concat(related[i:i+1], related)
		}
	}
	for _, f := range append(slices.Clip(related), file) {
		if project := o.header(f).project(); project != "" {
			return project
		}
	}
	if file.Folder == "" {
		return ""
	}
	return o.folderProject(file.Folder)
}

// folderProject returns the project directory for which the client has that folder, or "" if nothing says.
func (o *owners) folderProject(folder string) string {
	if project, known := o.folderProjects[folder]; known {
		return project
	}
	earlier := o.failure
	o.failure = nil
	project := o.findFolderProject(folder)
	if project != "" || o.failure == nil {
		o.folderProjects[folder] = project
		o.failure = nil // one file that names the project is enough
	}
	o.failure = cmp.Or(earlier, o.failure)
	return project
}

func (o *owners) findFolderProject(folder string) string {
	for _, f := range o.byFolder[folder] {
		if dir := o.header(f).Dir; dir != "" && (f.Role == transcript.Label || o.client.Folder(dir) == folder) {
			return dir
		}
	}
	for _, f := range o.files {
		if f.Role == transcript.Prompts && o.client.Folder(o.header(f).Dir) == folder {
			return o.header(f).Dir
		}
	}
	for s := range o.archive.NewestSessions() {
		if s.Client == o.client.Name() && o.client.Folder(s.Project) == folder {
			return s.Project
		}
	}
	if finder, ok := o.client.(source.ProjectFinder); ok {
		return finder.FindProject(folder)
	}
	return ""
}

// header returns the file's header, which it reads once.
func (o *owners) header(file archive.Found) header {
	if !hasHeader(file) {
		return header{}
	}
	h, known := o.headers[file.Path]
	if !known {
		h = readHeader(o.client, file)
		o.headers[file.Path] = h
	}
	o.fail(h.err)
	return h
}

// readHeader reads the start of a file, which names its session and project, and its end, where a move is noted.
func readHeader(client clients.Client, file archive.Found) header {
	const endSize = 128 << 10
	var h header
	note := func(r *transcript.Record) bool {
		if h.Session == "" && r.Aside {
			h.parent = r.Session
		}
		h.Session = cmp.Or(h.Session, r.Session)
		h.Dir = cmp.Or(h.Dir, r.Dir)
		h.MovedTo = cmp.Or(r.MovedTo, h.MovedTo)
		h.Related = cmp.Or(r.Related, h.Related)
		return true
	}
	err := file.Use(func(in archive.Input) error {
		read := func(offset, size int64) error {
			if _, err := in.Content.Seek(offset, io.SeekStart); err != nil {
				return err
			}
			data, err := io.ReadAll(io.LimitReader(in.Content, size))
			client.Read(file.Location, data, note)
			return err
		}
		if file.Whole {
			return read(0, transcript.MaxLine)
		}
		if err := read(0, endSize); err != nil || file.Stamp.Size <= endSize {
			return err
		}
		if h.Dir == "" { // the first prompt can be a large image
			return read(0, transcript.MaxLine)
		}
		return read(file.Stamp.Size-endSize, endSize)
	})
	if isFailure(err) {
		h.err = err
	}
	return h
}
