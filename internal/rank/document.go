package rank

import (
	"errors"
	"fmt"
	"slices"

	"scrollback/archive"
	"scrollback/archive/clients"
	"scrollback/archive/search"
	"scrollback/archive/transcript"
	"scrollback/internal/postings"
	"scrollback/objects"
)

// A document is what gets a score: a session with all its subagents, or one subagent.
type document struct {
	session *archive.Session
	agent   *archive.File
	// family is equal for a session and its forks. Documents are listed family by family, the parent first.
	family   int
	sources  []*source
	length   float64 // how many terms it has
	passages int
	gaps     []search.Gap
}

// A source is one block of a document, or its title.
type source struct {
	indexed *postings.Block
	title   string // set for the title, which has none of the fields below
	file    *archive.File
	version *archive.Version
	number  int // of the block, among the version's
}

// block returns the block of a source that is not a title. Few are ever read, so it is not kept for each.
func (s *source) block() archive.Block {
	number := 0
	for block := range s.version.Blocks() {
		if number == s.number {
			return block
		}
		number++
	}
	return archive.Block{}
}

var (
	errPartial = fmt.Errorf("a part is too long to rank, or cut short; `scrollback grep` covers more, "+
		"including what follows the first %d characters of a message", postings.LongestPassage)
	errUnknownClient = errors.New("this release cannot read its client's files; `scrollback grep --raw` searches them")
)

// listSessions makes a document of each session that is somebody's work.
func (r *Ranker) listSessions() {
	titles := make(chan []byte)
	go func() { titles <- indexTitles(r.archive.Sessions()) }()
	for number, family := range r.archive.Families() {
		for _, s := range family {
			if s.Chore == "" {
				d := &document{session: s, family: number}
				r.addFiles(d, filesOf(s))
				r.sessions = append(r.sessions, d)
			}
		}
	}
	r.index.Add(<-titles)
	for _, d := range r.sessions {
		if title := d.session.Title; title != "" {
			d.add(&source{indexed: r.index.Block(titleKey(title)), title: title})
		}
	}
}

// indexTitles returns a segment with the sessions' titles. A title may come from any of several files, so it is not in the index on disk.
func indexTitles(sessions []*archive.Session) []byte {
	var titles postings.Builder
	for _, s := range sessions {
		if s.Chore == "" {
			var title postings.Collector
			title.Add(titleRecord(s.Title), 0)
			titles.Add(titleKey(s.Title), &title)
		}
	}
	return titles.Finish()
}

// titleRecord presents a title as a record with one passage.
func titleRecord(title string) *transcript.Record {
	return &transcript.Record{Line: 1, Events: []transcript.Event{{Kind: transcript.Prompt, Text: title}}}
}

func titleKey(title string) postings.Key {
	sum := objects.Sum([]byte("title " + title))
	return postings.Key(sum[:])
}

// listAgents makes a document of each subagent of s.
func (r *Ranker) listAgents(s *archive.Session) (documents []*document) {
	for number, agent := range s.Agents {
		d := &document{session: s, agent: agent, family: number}
		r.addFiles(d, []*archive.File{agent})
		documents = append(documents, d)
	}
	return documents
}

// filesOf lists a session's files that have passages. A passage that several
// hold is taken from the first, so the prompt history comes last.
func filesOf(s *archive.Session) []*archive.File {
	files := slices.Concat(s.Parts, s.Agents)
	for _, f := range s.Files {
		if f.Role == transcript.Prompts || clients.Named(f.Client) == nil {
			files = append(files, f)
		}
	}
	return files
}

// addFiles adds each distinct block of some files: the best version's, then those of the others, newest first.
func (r *Ranker) addFiles(d *document, files []*archive.File) {
	added := map[postings.Key]bool{}
	for _, f := range files {
		if clients.Named(f.Client) == nil {
			d.gaps = []search.Gap{{File: f, Err: errUnknownClient}}
			return
		}
		for _, v := range f.SearchedVersions() {
			if err := v.Err(); err != nil {
				d.gaps = append(d.gaps, search.Gap{File: f, Err: err})
			}
			number := 0
			for block := range v.Blocks() {
				key := f.BlockKey(block)
				if !added[key] {
					added[key] = true
					d.add(&source{indexed: r.index.Block(key), file: f, version: v, number: number})
				}
				number++
			}
		}
	}
}

// add adds a source, and notes a gap if the index lacks any of it.
func (d *document) add(s *source) {
	if s.indexed == nil {
		d.gaps = append(d.gaps, search.Gap{File: s.file, Err: fmt.Errorf("a part is %w", objects.ErrDamaged)})
		return
	}
	if s.indexed.Partial {
		d.gaps = append(d.gaps, search.Gap{File: s.file, Err: errPartial})
	}
	d.sources = append(d.sources, s)
	d.length += float64(s.indexed.Length)
	d.passages += int(s.indexed.Count)
}

// countIn returns how many of some postings are of the documents' passages.
func countIn(documents []*document, list []postings.Posting) (count int) {
	if len(list) == 0 {
		return 0
	}
	for _, d := range documents {
		for _, s := range d.sources {
			count += len(s.indexed.In(list))
		}
	}
	return count
}
