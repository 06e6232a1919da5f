package archive

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"scrollback/archive/clients"
	"scrollback/archive/transcript"
	"scrollback/internal/source"
)

// A Selection is what a person has asked to forget, or to have back.
type Selection struct {
	IDs []string
	// Paths are files or directories, absolute or within a config directory.
	Paths []string
	// Projects are directories, each with all below it.
	Projects []string
}

// A Plan is what Forget will remove and keep out.
type Plan struct {
	Sessions []*Session // that go whole
	Files    []*File    // all that go, the sessions' included
	// Relatives are the sessions that stay although they repeat records of those that go. PlanForget sets it.
	Relatives []*Session

	prune      bool
	tombstones []Tombstone
	files      map[*File]bool
	// sessions holds the tombstone of each session that goes whole.
	sessions map[sessionKey]Tombstone
}

func newPlan() *Plan {
	return &Plan{files: map[*File]bool{}, sessions: map[sessionKey]Tombstone{}}
}

// PlanForget plans to remove the selection. It fails if an id names nothing. A path or project that names nothing
// adds nothing.
func (a *Archive) PlanForget(selection Selection) (*Plan, error) {
	p := newPlan()
	resolve := a.newResolver()
	for _, id := range selection.IDs {
		target, err := resolve(id)
		if err != nil {
			return nil, err
		}
		p.addTarget(target)
	}
	for _, project := range selection.Projects {
		a.addProject(p, project)
	}
	if len(selection.Paths) > 0 {
		paths := newPathSet(selection.Paths)
		for _, f := range a.Files() {
			if paths.namesFile(f) {
				p.addFile(f, Tombstone{})
			}
		}
	}
	a.addNamesakes(p)
	a.addUnusedShared(p)
	p.Relatives = a.remainingRelatives(p)
	return p, nil
}

// PlanPrune plans to remove the sessions that were last active before cutoff, and returns apart those that it spares
// because they are still on disk. It also spares a session without which a remaining fork would not resume.
func (a *Archive) PlanPrune(cutoff time.Time, sources []Source) (p *Plan, onDisk []*Session) {
	present := map[FileKey]bool{} // wherever the client has moved them since the last snapshot
	for _, source := range sources {
		files, _ := source.Scan() // CopiesOnDisk takes what it cannot look at as present
		for _, file := range files {
			present[FileKey{source.Client, file.Key}] = true
		}
	}
	isOnDisk := func(f *File) bool {
		return f.Role == transcript.Main && present[f.key()] || len(a.CopiesOnDisk(f, sources)) > 0
	}
	use := newUsage(a, nil)
	for _, s := range a.Sessions() {
		old := s.lastActivity().Before(cutoff)
		if old && !slices.ContainsFunc(s.mainFiles(), isOnDisk) {
			continue
		}
		use.sessions[s.key()] = true
		if old {
			onDisk = append(onDisk, s)
		}
	}
	use.noteDependencies()

	p = newPlan()
	p.prune = true
	for _, s := range a.Sessions() {
		if !use.sessions[s.key()] {
			p.addSession(s, Tombstone{Pruned: true})
		}
	}
	a.addUnusedShared(p)
	return p, onDisk
}

func (s *Session) key() sessionKey { return sessionKey{s.Client, s.ID} }

// mainFiles returns the files by which a session counts as on disk: its transcripts, or else any of its files.
func (s *Session) mainFiles() []*File {
	if len(s.Parts) > 0 {
		return s.Parts
	}
	return s.Files
}

// lastActivity returns the time of the session's last message or, where no message has one, of its newest file.
func (s *Session) lastActivity() time.Time {
	var lastMessage, lastWrite time.Time
	for _, f := range s.Files {
		for _, v := range f.Versions {
			if v.summary.ended.After(lastMessage) {
				lastMessage = v.summary.ended
			}
			if v.ModTime.After(lastWrite) {
				lastWrite = v.ModTime
			}
		}
	}
	if lastMessage.IsZero() {
		return lastWrite
	}
	return lastMessage
}

// takes reports whether s goes whole.
func (p *Plan) takes(s *Session) bool {
	_, ok := p.sessions[s.key()]
	return ok
}

// take adds f to the files that go, and reports whether it was not there yet.
func (p *Plan) take(f *File) bool {
	if p.files[f] {
		return false
	}
	p.files[f] = true
	p.Files = append(p.Files, f)
	return true
}

// addFile takes f and, unless this is a prune, keeps it out with a tombstone like t.
func (p *Plan) addFile(f *File, t Tombstone) {
	if p.take(f) && !t.Pruned {
		t.Client = f.Client
		t.Key = f.Key
		p.tombstones = append(p.tombstones, t)
	}
}

// addSession takes all of a session's own files, and keeps it out with a tombstone like t.
func (p *Plan) addSession(s *Session, t Tombstone) {
	if p.takes(s) {
		return
	}
	t.Client = s.Client
	t.Session = s.ID
	p.sessions[s.key()] = t
	p.Sessions = append(p.Sessions, s)
	p.tombstones = append(p.tombstones, t)
	for _, f := range s.Files {
		p.addOwnFile(f, t)
	}
}

// addOwnFile takes a file that the tombstone t covers. It gets a tombstone of its own if some release cannot tell
// that: when nothing in it names its session, or when it is a sidecar, which earlier releases took for no session's.
// So does a subagent in a database whose path names no session, since its rows do so only while the session's are there.
func (p *Plan) addOwnFile(f *File, t Tombstone) {
	_, inDatabase := clients.Named(f.Client).(source.Database)
	mayBeOrphaned := inDatabase && locate(f.Client, f.Best().Path).Session == ""
	if t.Key == "" && (f.Session == "" || f.Role == transcript.Sidecar || mayBeOrphaned) {
		p.addFile(f, t)
	} else {
		p.take(f)
	}
}

// addTarget takes a session, or only the files of one of its subagents.
func (p *Plan) addTarget(target Target) {
	if target.Agent == nil {
		p.addSession(target.Session, Tombstone{})
		return
	}
	for _, f := range target.Session.Files {
		if f.Agent == target.Agent.Agent {
			p.addFile(f, Tombstone{Session: "agent-" + f.Agent})
		}
	}
}

// addProject takes the sessions in and below the directory project, and its files that have no session.
func (a *Archive) addProject(p *Plan, project string) {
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

// inProject reports whether f, a file with no session, belongs to project. Plans and attachments do not: they go with
// the last session that uses them.
func (a *Archive) inProject(f *File, project string) bool {
	own := a.ProjectOf(f)
	if own == "" { // only the client's name for the project is known
		client := clients.Named(f.Client)
		return client != nil && f.Folder != "" && isFolderFor(client, f.Folder, project)
	}
	return (f.Role == transcript.Label || a.SessionOf(f) == nil) && Within(own, project)
}

// addNamesakes takes the files that have no session but are named after one that goes, such as a transcript that has
// lost its header. A name that fits a remaining session too is left.
func (a *Archive) addNamesakes(p *Plan) {
	const hintSize = 8
	byStart := map[sessionKey][]*Session{}
	for _, s := range a.Sessions() {
		start := sessionKey{s.Client, s.ID[:min(len(s.ID), hintSize)]}
		byStart[start] = append(byStart[start], s)
	}
	for _, f := range a.Loose() {
		namer, ok := clients.Named(f.Client).(source.SessionNamer)
		if !ok {
			continue
		}
		hint := namer.SessionHint(f.Key)
		if len(hint) < hintSize {
			continue
		}
		fitting := slices.DeleteFunc(slices.Clone(byStart[sessionKey{f.Client, hint[:hintSize]}]), func(s *Session) bool {
			return !strings.HasPrefix(s.ID, hint)
		})
		if len(fitting) > 0 && !slices.ContainsFunc(fitting, func(s *Session) bool { return !p.takes(s) }) {
			p.addFile(f, p.sessions[fitting[0].key()])
		}
	}
}

// addUnusedShared takes the attachments that only the plan's files name, and the plan files that only its sessions use.
func (a *Archive) addUnusedShared(p *Plan) {
	needed := a.namedByRemaining(p)
	for _, s := range p.Sessions {
		for _, f := range s.Shared {
			if (f.Role == transcript.Note || f.Role == transcript.Attachment) && !needed[f.key()] {
				p.addFile(f, p.sessions[s.key()])
			}
		}
	}
	// The lines of a prompt log can also go without a session.
	for _, t := range p.tombstones {
		if f := a.catalog.file(FileKey{t.Client, t.Key}); f != nil {
			a.addAttachments(p, f, t, needed)
		}
	}
}

// addAttachments takes the attachments that f names and that are not needed, with tombstones like t.
func (a *Archive) addAttachments(p *Plan, f *File, t Tombstone, needed map[FileKey]bool) {
	for _, path := range f.Related() {
		key := FileKey{f.Client, path}
		if named := a.catalog.file(key); named != nil && named.Role == transcript.Attachment && !needed[key] {
			p.addFile(named, t)
		}
	}
}

// namedByRemaining returns the keys of the plans and attachments that are named by files that stay.
func (a *Archive) namedByRemaining(p *Plan) map[FileKey]bool {
	needed := map[FileKey]bool{}
	for _, f := range a.Files() {
		if p.files[f] {
			continue
		}
		for _, path := range f.Related() {
			needed[FileKey{f.Client, path}] = true
		}
	}
	return needed
}

// Related lists the paths of the plans and attachments that the file's records name, in any version.
func (f *File) Related() []string {
	var paths []string
	for _, v := range f.Versions {
		paths = append(paths, v.summary.rare().related...)
	}
	return paths
}

// remainingRelatives is Relatives for all of the plan's sessions at once, without those that go too.
func (a *Archive) remainingRelatives(p *Plan) []*Session {
	type root struct {
		client string
		record recordHash
	}
	roots := map[root]bool{}
	parents := map[sessionKey]bool{}
	for _, s := range p.Sessions {
		parents[sessionKey{s.Client, s.ForkedFrom}] = true
		for _, part := range s.Parts {
			for _, record := range part.Best().summary.roots {
				roots[root{s.Client, record}] = true
			}
		}
	}
	var relatives []*Session
	for _, s := range a.Sessions() {
		if p.takes(s) || s.Transcript == nil {
			continue
		}
		_, parentGoes := p.sessions[sessionKey{s.Client, s.ForkedFrom}]
		sharesRoot := slices.ContainsFunc(s.Transcript.Best().summary.roots, func(record recordHash) bool {
			return roots[root{s.Client, record}]
		})
		if parentGoes || parents[s.key()] || sharesRoot {
			relatives = append(relatives, s)
		}
	}
	return relatives
}

// removal returns the Removal that voids the plan's files in each machine's commits up to heads.
func (p *Plan) removal(heads map[string]uint64) *Removal {
	removal := &Removal{Through: heads}
	positions := make(map[*File]int, len(p.Files))
	for i, f := range p.Files {
		positions[f] = i
		removal.Files = append(removal.Files, f.key())
	}
	if !p.prune {
		return removal
	}
	removal.Owners = map[string][]int{}
	for _, s := range p.Sessions {
		for _, f := range slices.Concat(s.Files, s.Shared) {
			if i, goes := positions[f]; goes && locate(f.Client, f.Best().Path).Session != s.ID {
				removal.Owners[s.ID] = append(removal.Owners[s.ID], i)
			}
		}
	}
	return removal
}

// newResolver returns Resolve, made quick for the ids that listings print, so that forgetting many is not quadratic.
// An id that anything else could answer to is left to Resolve.
func (a *Archive) newResolver() func(id string) (Target, error) {
	const shortest = 8
	bySpelling := map[string][]*Session{}
	contested := map[string]bool{} // by the start of the id
	start := func(id string) string { return strings.ToLower(id[:min(len(id), shortest)]) }
	for _, s := range a.Sessions() {
		for _, id := range slices.Compact([]string{strings.ToLower(s.ID), strings.ToLower(s.ShortID)}) {
			bySpelling[id] = append(bySpelling[id], s)
		}
		contested[start(s.Name)] = true
		for _, agent := range s.Agents {
			contested[start(agent.Agent)] = true
		}
	}
	return func(id string) (Target, error) {
		found := bySpelling[id]
		if len(found) == 1 && found[0].Transcript != nil && len(id) >= shortest && !contested[start(id)] {
			return Target{Session: found[0]}, nil
		}
		return a.Resolve(id)
	}
}

// A pathSet is the files and directories that a person has named.
type pathSet map[string]bool

func newPathSet(paths []string) pathSet {
	set := pathSet{}
	for _, path := range paths {
		if path != "" {
			set[strings.TrimRight(path, `/\`)] = true
		}
	}
	return set
}

// names reports whether path, or a directory above it, is in the set.
func (set pathSet) names(path string) bool {
	for end := len(path); end >= 0; end = strings.LastIndexAny(path[:end], `/\`) {
		if set[path[:end]] {
			return true
		}
	}
	return false
}

// namesFile reports whether the set names a place of f. The name of a prompt log stands for those of its lines that
// have no session.
func (set pathSet) namesFile(f *File) bool {
	return slices.ContainsFunc(f.Places, func(p Place) bool {
		paths := []string{p.Path}
		if f.Role == transcript.Prompts && f.Session == "" {
			paths = append(paths, source.LogOf(clients.Named(f.Client), p.Path))
		}
		return slices.ContainsFunc(paths, func(path string) bool {
			return set.names(path) || set.names(filepath.Join(p.Dir, path))
		})
	})
}

// TombstonesFor returns the tombstones that Lift must lift for the selection to be archived again.
func (a *Archive) TombstonesFor(selection Selection, sources []Source) ([]Tombstone, error) {
	var found []Tombstone
	for _, id := range selection.IDs {
		named, err := a.tombstonesOfSession(id)
		if err != nil {
			return nil, err
		}
		found = append(found, named...)
	}
	keys := slices.Clone(selection.Paths)
	for _, path := range selection.Paths {
		for _, source := range sources {
			keys = append(keys, locate(source.Client, strings.TrimPrefix(path, source.Dir+"/")).Key)
		}
	}
	paths := newPathSet(keys)
	for _, t := range a.Tombstones() {
		inProject := slices.ContainsFunc(selection.Projects, func(dir string) bool { return Within(t.Project, dir) })
		inLog := locate(t.Client, t.Key).Role == transcript.Prompts && paths[source.LogOf(clients.Named(t.Client), t.Key)]
		if inProject || inLog || t.Key != "" && paths.names(t.Key) {
			found = append(found, t)
		}
	}
	return found, nil
}

// tombstonesOfSession returns the tombstones of the one session or subagent whose id starts with id.
func (a *Archive) tombstonesOfSession(id string) ([]Tombstone, error) {
	bare := func(id string) string { return strings.TrimPrefix(strings.ToLower(id), "agent-") }
	// Earlier releases took a session's sidecars for sessions, whose ids go on after a dot.
	owner := func(t Tombstone) string {
		session, _, _ := strings.Cut(t.Session, ".")
		return session
	}
	var named []Tombstone
	for _, t := range a.Tombstones() {
		if bare(id) == "" || !strings.HasPrefix(bare(t.Session), bare(id)) {
			continue
		}
		if len(named) > 0 && owner(t) != owner(named[0]) {
			return nil, fmt.Errorf("%q could be %s or %s", id, named[0].Session, t.Session)
		}
		named = append(named, t)
	}
	if len(named) == 0 {
		return nil, fmt.Errorf("no forgotten session has the id %q", id)
	}
	return named, nil
}
