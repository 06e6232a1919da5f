package archive

import (
	"cmp"
	"hash/fnv"
	"slices"
	"time"

	"scrollback/archive/transcript"
	"scrollback/internal/replay"
)

// A recordHash stands for a record's ID. Zero means no record.
type recordHash uint64

func hashRecordID(id string) recordHash {
	h := fnv.New64a()
	_, _ = h.Write([]byte(id)) // never fails
	return recordHash(h.Sum64())
}

// A summary is what a listing needs to know of a run of records. The catalog
// keeps one for each version, made by merging those of its blocks in order.
type summary struct {
	session string
	dir     string // the first working directory
	branch  string // the last

	// The candidates for a title, best first, are the name, title, opening and task. The first and last are rare facts.
	title   string  // generated
	opening opening // typed

	replied   bool // the model wrote or did something, other than as a subagent
	loneReply bool // its only message is a reply, to no prompt and with no tool call
	aside     bool // the record that named the session was a subagent's
	damage    transcript.Damage

	started, ended time.Time // of the messages
	activity       packedActivity
	lastMessage    recordHash
	roots          []recordHash // the records with which a fork may begin

	rareFacts *rareFacts // may be nil, so use rare and editRare
}

// rareFacts are the parts of a summary that many lack. They lie apart, since a listing holds every summary in memory.
type rareFacts struct {
	movedTo       string           // the last project to which the client moved the session
	forkedFrom    string           // a session id
	name          string           // given by a person
	task          opening          // given to a subagent
	chore         transcript.Chore // if the file is the client's own errand
	inlineAgents  []recordHash     // the first record of each subagent that lies in this file
	related       []string         // the paths of files that go with the session, such as its plan
	foreignTitles []foreignTitle   // titles for records that this file does not have
}

func (r *rareFacts) isEmpty() bool {
	return r.movedTo == "" && r.forkedFrom == "" && r.name == "" && r.task == opening{} && r.chore == "" &&
		len(r.inlineAgents)+len(r.related)+len(r.foreignTitles) == 0
}

// rare returns a copy of the summary's rare facts.
func (s *summary) rare() rareFacts {
	if s.rareFacts == nil {
		return rareFacts{}
	}
	return *s.rareFacts
}

// editRare returns the summary's rare facts, in order to change them.
func (s *summary) editRare() *rareFacts {
	if s.rareFacts == nil {
		s.rareFacts = new(rareFacts)
	}
	return s.rareFacts
}

// A foreignTitle is a generated title for the conversation that ends in a
// certain record, which may lie in another file.
type foreignTitle struct {
	of   recordHash
	text string
}

// blockFacts is all that the catalog takes from one block.
type blockFacts struct {
	summary
	messages        []recordHash
	stretches       activity
	boilerplate     string // see transcript.Record.Boilerplate
	boilerplateLine int
	lastTime        time.Time // of the latest record that has one
	lastPrompt      opening
	replay          replay.Tracker
	midChain        bool // the next record is neither the block's first, nor the first after a restart
}

// add takes in the block's next record.
func (b *blockFacts) add(r *transcript.Record) {
	b.addAbout(r)
	b.addEvents(r)
	b.addTime(r)
	if r.Boilerplate != "" {
		b.boilerplate = r.Boilerplate
		b.boilerplateLine = r.Line
	}
	if r.ID == "" {
		return
	}
	id := hashRecordID(r.ID)
	if (r.Parent == "" || !b.midChain) && !r.CommonID {
		b.addRoots(id)
	}
	if r.Aside && r.Message && r.Parent == "" && r.Chore == "" {
		b.editRare().addInlineAgents(id)
	}
	b.midChain = !r.Restart
	if r.Message {
		b.lastMessage = id
		b.messages = append(b.messages, id)
		b.loneReply = len(b.messages) == 1 && r.Parent == "" && len(r.Events) == 1 && r.Events[0].Kind == transcript.Reply
	}
}

// addTime takes in the time of a message. Some transcripts date only their
// header, so a message with no time counts as of the last record that had one.
func (b *blockFacts) addTime(r *transcript.Record) {
	if !r.Time.IsZero() {
		b.lastTime = r.Time
	}
	if !b.lastTime.IsZero() && isMessage(r) {
		b.addTimes(b.lastTime, b.lastTime)
		b.stretches = b.stretches.with(stretch{b.lastTime, b.lastTime})
	}
}

// addAbout takes in what a record says of its session as a whole.
func (s *summary) addAbout(r *transcript.Record) {
	if s.session == "" {
		s.session = r.Session
		s.aside = r.Aside
	}
	s.dir = cmp.Or(s.dir, r.Dir)
	s.branch = cmp.Or(r.Branch, s.branch)
	rare := s.editRare()
	rare.forkedFrom = cmp.Or(rare.forkedFrom, r.ForkedFrom)
	rare.movedTo = cmp.Or(r.MovedTo, rare.movedTo)
	rare.name = cmp.Or(headline(r.Name), rare.name)
	if r.TitleOf != "" {
		rare.addForeignTitles(foreignTitle{hashRecordID(r.TitleOf), headline(r.Title)})
	} else {
		s.title = cmp.Or(headline(r.Title), s.title)
	}
	if r.Related != "" {
		rare.addRelated(r.Related)
	}
	rare.addRelated(r.Attachments...)
}

// addEvents takes in what was said in a record, for the title and to tell whether the session is empty.
func (b *blockFacts) addEvents(r *transcript.Record) {
	inherited := b.replay.Inherited(r)
	rare := b.editRare()
	if r.Chore != "" {
		rare.chore = cmp.Or(rare.chore, r.Chore)
		return
	}
	for i := range r.Events {
		e := &r.Events[i]
		switch {
		case e.Kind == transcript.Other:
		case r.Aside:
			if e.Kind == transcript.Prompt && rare.task.rank < namesTheWork {
				rare.task.offer(openingOf(e))
			}
		case e.Kind != transcript.Prompt:
			b.replied = true
			b.opening.offer(b.lastPrompt.answered())
		case b.opening.rank < namesTheWork:
			prompt := openingOf(e)
			if inherited {
				prompt.rank = min(prompt.rank, vaguePrompt) // a fork is named after what is new in it
			} else if e.Subkind == "" {
				b.lastPrompt = prompt
			}
			b.opening.offer(prompt)
		}
	}
}

// merge adds the facts of the next block. It may also be given the last block
// again after that has grown: the result is as if only the grown one had been merged.
func (s *summary) merge(next *blockFacts, firstBlock bool) {
	// For these, the first value wins.
	if s.session == "" {
		s.session = next.session
		s.aside = next.aside
	}
	s.dir = cmp.Or(s.dir, next.dir)
	s.opening.offer(next.opening)

	// For these, the last wins.
	s.branch = cmp.Or(next.branch, s.branch)
	s.title = cmp.Or(next.title, s.title)
	s.lastMessage = cmp.Or(next.lastMessage, s.lastMessage)

	s.damage = s.damage&^transcript.Torn | next.damage // only the last block can end in an unfinished line
	s.addTimes(next.started, next.ended)
	stretches := s.activity.unpack()
	for _, each := range next.stretches {
		stretches = stretches.with(each)
	}
	s.activity = stretches.pack()
	s.loneReply = firstBlock && next.loneReply
	s.replied = s.replied || next.replied
	if firstBlock {
		s.addRoots(next.roots...)
	} else if len(next.roots) > 0 {
		s.addRoots(next.roots[1:]...) // a block's first record is a root only at the start of the file
	}

	rare := s.editRare()
	rare.merge(next.rare())
	// A title turns out not to be foreign when its record is in this block.
	rare.foreignTitles = slices.DeleteFunc(rare.foreignTitles, func(title foreignTitle) bool {
		own := slices.Contains(next.messages, title.of)
		if own && next.title == "" {
			s.title = title.text
		}
		return own
	})
	if rare.isEmpty() {
		s.rareFacts = nil
	}
}

// merge adds the rare facts of the next block.
func (r *rareFacts) merge(next rareFacts) {
	// For these, the first value wins.
	r.forkedFrom = cmp.Or(r.forkedFrom, next.forkedFrom)
	r.chore = cmp.Or(r.chore, next.chore)
	r.task.offer(next.task)

	// For these, the last wins.
	r.movedTo = cmp.Or(next.movedTo, r.movedTo)
	r.name = cmp.Or(next.name, r.name)

	r.addRelated(next.related...)
	r.addInlineAgents(next.inlineAgents...)
	r.addForeignTitles(next.foreignTitles...)
}

// sharesRootWith reports whether two files begin with a record that they have in common.
func (s *summary) sharesRootWith(other *summary) bool {
	return slices.ContainsFunc(s.roots, func(root recordHash) bool { return slices.Contains(other.roots, root) })
}

// clone returns a copy that shares nothing with s that can change.
func (s *summary) clone() summary {
	copied := *s
	copied.roots = slices.Clone(s.roots)
	if s.rareFacts != nil {
		rare := *s.rareFacts
		rare.inlineAgents = slices.Clone(rare.inlineAgents)
		rare.related = slices.Clone(rare.related)
		rare.foreignTitles = slices.Clone(rare.foreignTitles)
		copied.rareFacts = &rare
	}
	return copied
}

// addTimes widens the summary's times to include these. A zero time is ignored.
func (s *summary) addTimes(started, ended time.Time) {
	if !started.IsZero() && (s.started.IsZero() || started.Before(s.started)) {
		s.started = started
	}
	if ended.After(s.ended) {
		s.ended = ended
	}
}

func (r *rareFacts) addRelated(paths ...string) {
	r.related = addBounded(r.related, 4096, paths)
}

func (r *rareFacts) addInlineAgents(firstRecords ...recordHash) {
	r.inlineAgents = addBounded(r.inlineAgents, 4096, firstRecords)
}

func (s *summary) addRoots(roots ...recordHash) {
	s.roots = addBounded(s.roots, 8, roots)
}

func (r *rareFacts) addForeignTitles(titles ...foreignTitle) {
	r.foreignTitles = addBounded(r.foreignTitles, 64, titles)
}

// addBounded adds the items that set lacks. Past limit it keeps the first item and the latest ones.
func addBounded[T comparable](set []T, limit int, items []T) []T {
	for _, item := range items {
		if slices.Contains(set, item) {
			continue
		}
		if len(set) == limit {
			set = slices.Delete(set, 1, 2)
		}
		set = append(set, item)
	}
	return set
}
