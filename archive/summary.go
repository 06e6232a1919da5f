package archive

import (
	"cmp"
	"hash/fnv"
	"slices"
	"strings"
	"sync"
	"time"

	"scrollback/archive/internal/index"
	"scrollback/archive/transcript"
)

// A recordHash stands for a record's ID. Zero is none.
type recordHash uint64

func hashRecordID(id string) recordHash {
	h := fnv.New64a()
	_, _ = h.Write([]byte(id)) // never fails
	return recordHash(h.Sum64())
}

// A summary is what a listing needs from a run of records. That of a file is
// its blocks' merged in order. Merging a block again after it has grown gives
// the same as merging only the grown one.
type summary struct {
	session, dir, movedTo, branch, forkedFrom string
	name, title, prompt, command              string // the candidates for a title, best first
	started, ended                            time.Time
	aside                                     bool // the record that named the session was a subagent's
	damage                                    transcript.Damage
	lastMessage                               recordHash
	related                                   []string
	roots                                     []recordHash // the records with which a fork may begin
	captions                                  []caption    // titles for records that this file does not have
}

type caption struct {
	of   recordHash
	text string
}

// blockFacts is all that the catalog takes from a block.
type blockFacts struct {
	summary
	messages        []recordHash
	boilerplate     string
	boilerplateLine int
}

var filterBuilders = sync.Pool{New: func() any { return new(index.Builder) }}

// readFacts consumes the records that read yields, and indexes them. It is safe for concurrent use.
func (w *Writer) readFacts(key index.Key, read func(yield func(*transcript.Record) bool) (transcript.Damage, error)) (_ *blockFacts, err error) {
	filter := filterBuilders.Get().(*index.Builder)
	defer filterBuilders.Put(filter)
	var facts blockFacts
	var touches []index.Touch
	opensChain := true
	facts.damage, err = read(func(r *transcript.Record) bool {
		facts.addAbout(r)
		if r.ID != "" {
			// Gemini begins every session with one message that has no text, under the same id.
			if (r.Parent == "" || opensChain) && (!r.Message || len(r.Events) > 0) {
				facts.addRoots(hashRecordID(r.ID))
			}
			opensChain = r.Restart
			if r.Message {
				facts.lastMessage = hashRecordID(r.ID)
				facts.messages = append(facts.messages, facts.lastMessage)
			}
		}
		if r.Boilerplate != "" {
			facts.boilerplate, facts.boilerplateLine = r.Boilerplate, r.Line
		}
		for _, e := range r.Events {
			filter.Add(e.Text)
		}
		touches = index.AppendTouches(touches, r)
		return true
	})
	// A block that was not read whole gets no entry, so that every search comes to it and says so.
	entry := index.NewEntry(key, filter.Finish(), touches)
	if err == nil && facts.damage&transcript.Oversized == 0 && len(entry.TouchText()) <= index.MaxTouchText {
		w.addToIndex(entry)
	}
	return &facts, err
}

func (s *summary) addAbout(r *transcript.Record) {
	if s.session == "" {
		s.session, s.aside = r.Session, r.Aside
	}
	s.dir, s.forkedFrom = cmp.Or(s.dir, r.Dir), cmp.Or(s.forkedFrom, r.ForkedFrom)
	s.movedTo, s.branch, s.name = cmp.Or(r.MovedTo, s.movedTo), cmp.Or(r.Branch, s.branch), cmp.Or(headline(r.Name), s.name)
	if r.TitleOf != "" {
		s.addCaptions(caption{hashRecordID(r.TitleOf), headline(r.Title)})
	} else {
		s.title = cmp.Or(headline(r.Title), s.title)
	}
	if r.Related != "" {
		s.addRelated(r.Related)
	}
	typed := false
	for _, e := range r.Events {
		if e.Kind != transcript.Prompt {
			continue
		}
		if typed = true; e.Command && s.command == "" {
			s.command = headline(e.Text)
		} else if !e.Command && s.prompt == "" {
			s.prompt = headline(e.Text)
		}
	}
	if r.Message || typed {
		s.addTimes(r.Time, r.Time)
	}
}

// merge adds the block that follows, or the last block in its grown form.
func (s *summary) merge(next *blockFacts, first bool) {
	if s.session == "" {
		s.session, s.aside = next.session, next.aside
	}
	s.dir, s.forkedFrom = cmp.Or(s.dir, next.dir), cmp.Or(s.forkedFrom, next.forkedFrom)
	s.prompt, s.command = cmp.Or(s.prompt, next.prompt), cmp.Or(s.command, next.command)
	s.movedTo, s.branch = cmp.Or(next.movedTo, s.movedTo), cmp.Or(next.branch, s.branch)
	s.name, s.title = cmp.Or(next.name, s.name), cmp.Or(next.title, s.title)
	s.lastMessage = cmp.Or(next.lastMessage, s.lastMessage)
	s.damage = s.damage&^transcript.Torn | next.damage
	s.addTimes(next.started, next.ended)
	s.addRelated(next.related...)
	if first {
		s.addRoots(next.roots...)
	} else if len(next.roots) > 0 {
		s.addRoots(next.roots[1:]...) // a block's first record counts only at the start of the file
	}
	s.addCaptions(next.captions...)
	s.captions = slices.DeleteFunc(s.captions, func(c caption) bool {
		own := slices.Contains(next.messages, c.of)
		if own && next.title == "" {
			s.title = c.text
		}
		return own
	})
}

func (s *summary) clone() summary {
	copied := *s
	copied.related, copied.roots, copied.captions = slices.Clone(s.related), slices.Clone(s.roots), slices.Clone(s.captions)
	return copied
}

func (s *summary) addTimes(started, ended time.Time) {
	if !started.IsZero() && (s.started.IsZero() || started.Before(s.started)) {
		s.started = started
	}
	if ended.After(s.ended) {
		s.ended = ended
	}
}

func (s *summary) addRelated(paths ...string)      { s.related = addBounded(s.related, 64, paths) }
func (s *summary) addRoots(roots ...recordHash)    { s.roots = addBounded(s.roots, 8, roots) }
func (s *summary) addCaptions(captions ...caption) { s.captions = addBounded(s.captions, 64, captions) }

// addBounded adds the items that set lacks. Past limit it keeps the first and the latest.
func addBounded[T comparable](set []T, limit int, items []T) []T {
	for _, item := range items {
		if !slices.Contains(set, item) {
			if len(set) == limit {
				set = slices.Delete(set, 1, 2)
			}
			set = append(set, item)
		}
	}
	return set
}

// headline returns the start of text on one line.
func headline(text string) string {
	const longest = 120
	if text == "" {
		return ""
	}
	text = strings.TrimSpace(text)
	runes := []rune(strings.Join(strings.Fields(text[:min(len(text), 8*longest)]), " "))
	if len(runes) > longest {
		return string(runes[:longest-1]) + "…"
	}
	return string(runes)
}
