package copies

import (
	"cmp"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"scrollback/archive"
	"scrollback/archive/search"
	"scrollback/archive/transcript"
	"scrollback/internal/anypath"
	"scrollback/internal/evidence"
	"scrollback/objects"
)

// A reader goes through one version of a transcript, and gathers the steps of the files that are sought.
type reader struct {
	*finder
	session *archive.Session
	file    *archive.File
	witness evidence.Witness

	steps     []*step
	pauses    []pause
	tentative []*step              // the reads that the client may yet call partial
	open      map[string]*openCall // by id
	answered  map[string]bool      // likewise
	seen      map[occurrence]bool
	latest    map[string]time.Time // of each file's last step
	dir       string               // the working directory
	now       time.Time            // of the last record that has one
}

// An openCall is one that has had no result yet.
type openCall struct {
	*transcript.Call
	text      string
	line      int
	time      time.Time
	accounted bool // another record has given its outcome
}

// An occurrence is equal for a call or a fact, and the copy of it that a client writes later.
type occurrence struct {
	id, text string
	time     time.Time
}

// read goes through some consecutive blocks of the transcript.
func (r *reader) read(blocks []archive.Block) error {
	r.open = map[string]*openCall{}
	r.answered = map[string]bool{}
	r.seen = map[occurrence]bool{}
	r.latest = map[string]time.Time{}
	for _, block := range blocks {
		if err := r.ctx.Err(); err != nil {
			return err
		}
		first := len(r.steps)
		damage, err := r.archive.BlockRecords(r.file, block, func(record *transcript.Record) bool {
			r.take(record, block.LinesBefore+record.Line)
			return true
		})
		if errors.Is(err, objects.ErrDamaged) {
			r.gaps = append(r.gaps, search.Gap{File: r.file, Err: err})
		} else if err != nil {
			return err
		}
		// A record that could not be read may have changed any file, at any point in the block.
		if err != nil || damage&^transcript.Torn != 0 {
			for at := first; at <= len(r.steps); at++ {
				r.pauses = append(r.pauses, pause{before: at, blind: true})
			}
		}
	}
	r.retract("")
	for _, call := range slices.SortedFunc(maps.Values(r.open), func(a, b *openCall) int { return a.line - b.line }) {
		r.takeUnknownOutcome(call)
	}
	return nil
}

// take reads the next record.
func (r *reader) take(record *transcript.Record, line int) {
	r.dir = cmp.Or(record.Dir, r.dir)
	if !record.Time.IsZero() {
		r.now = record.Time
	}
	for _, event := range record.Events {
		switch {
		case event.Call != nil:
			r.tentative = nil
			r.takeCall(event, record, line)
		case event.Kind == transcript.Reply || event.Kind == transcript.Thinking:
			r.tentative = nil
		case event.Mark != 0: // after a compaction or a rewind, the client no longer knows what it had read
			r.pauses = append(r.pauses, pause{before: len(r.steps), blind: true})
		case event.Kind == transcript.Prompt:
			r.pauses = append(r.pauses, pause{before: len(r.steps)})
		}
	}
	r.takeRecordFacts(record, line)
	for i, event := range record.Events {
		if event.Result != nil {
			r.takeResult(&record.Events[i], record)
		}
	}
}

// isNew reports whether this is the first time that the transcript has an occurrence.
func (r *reader) isNew(id, text string) bool {
	key := occurrence{id, text, r.now}
	repeated := r.seen[key]
	r.seen[key] = true
	return !repeated
}

func (r *reader) takeCall(event transcript.Event, record *transcript.Record, line int) {
	id := event.Call.ID
	if record.Restated && r.answered[id] || !r.isNew(id, event.Text) {
		return
	}
	if earlier := r.open[id]; earlier != nil {
		r.takeUnknownOutcome(earlier)
	}
	r.open[id] = &openCall{Call: event.Call, text: event.Text, line: line, time: r.now}
	r.pauseFor(r.open[id])
}

// pauseFor notes that a call is running, if it is one that could do anything to any file.
func (r *reader) pauseFor(call *openCall) {
	if len(call.Touches) == 0 && len(call.Tasks) == 0 {
		r.pauses = append(r.pauses, pause{before: len(r.steps), command: call.text})
	}
}

func (r *reader) takeRecordFacts(record *transcript.Record, line int) {
	for _, fact := range r.witness.FactsOfRecord(record) {
		call := r.open[fact.Call]
		switch {
		case fact.Kind == evidence.Truncated:
			r.retract(fact.Path)
		case fact.Kind == evidence.BackedUp:
			r.takeBackup(fact, line)
		case fact.Call != "" && call != nil:
			call.accounted = true
			r.add(fact, call)
		case fact.Call != "" && r.answered[fact.Call]: // the call's output has said it
		case r.isNew(fact.Path, fact.Text):
			r.add(fact, &openCall{line: line, time: r.now})
		}
	}
}

func (r *reader) takeResult(output *transcript.Event, record *transcript.Record) {
	call := r.open[output.Result.CallID]
	if call == nil {
		return
	}
	delete(r.open, call.ID)
	r.answered[call.ID] = true
	r.pauseFor(call)
	isSought := func(touch transcript.Touch) bool { return r.identify(r.absolute(touch.Path)) != "" }
	if call.accounted || !slices.ContainsFunc(call.Touches, isSought) {
		return
	}
	facts := r.witness.FactsOfCall(call.Call, output, record)
	for _, fact := range facts {
		fact.Path = cmp.Or(fact.Path, call.Touches[0].Path)
		r.add(fact, call)
	}
	if !output.Result.Failed {
		r.takeUnknownOutcome(call, facts...)
	}
}

// takeUnknownOutcome notes that a call changed, or may have changed, those of its files of which no fact tells.
func (r *reader) takeUnknownOutcome(call *openCall, facts ...evidence.Fact) {
	for _, touch := range call.Touches {
		tells := func(fact evidence.Fact) bool { return fact.Path == "" || fact.Path == touch.Path }
		switch {
		case call.accounted || touch.Action == transcript.Read || slices.ContainsFunc(facts, tells):
		case touch.Action == transcript.Deleted:
			r.add(evidence.Fact{Kind: evidence.Deleted, Path: touch.Path}, call)
		default:
			r.add(evidence.Fact{Kind: evidence.Changed, Path: touch.Path}, call)
		}
	}
}

// add makes a step of a fact, if it is about a file that is sought.
func (r *reader) add(fact evidence.Fact, call *openCall) {
	recorded := r.absolute(fact.Path)
	identity := r.identify(recorded)
	if identity == "" {
		return
	}
	s := &step{
		Origin: Origin{Session: r.session, File: r.file, Line: call.line, Path: r.path.Local(recorded)},
		Kind:   fact.Kind, Text: r.share(fact.Text), identity: identity, called: call.time,
	}
	fact.Text = ""
	s.fact = fact
	// The model can make several calls at once, and they then run one after another.
	s.began = later(call.time, r.latest[identity])
	s.Time = s.began
	if s.hasText() && s.Kind != evidence.Original { // the file is known to hold it only once the call has ended
		s.Time = later(s.began, cmp.Or(fact.Time, r.now))
	}
	r.latest[identity] = s.Time
	r.steps = append(r.steps, s)
	if fact.Tentative {
		r.tentative = append(r.tentative, s)
	}
}

// takeBackup makes a step of the first mention of a backup, if it is of a file that is sought.
func (r *reader) takeBackup(fact evidence.Fact, line int) {
	if r.seen[occurrence{id: fact.Backup}] {
		return
	}
	r.seen[occurrence{id: fact.Backup}] = true
	var backup *archive.File
	for _, f := range r.session.Files {
		if path.Base(f.Key) == fact.Backup && backupKeyOf(f) != "" {
			backup = f
		}
	}
	if backup == nil {
		return
	}
	recorded := cmp.Or(r.backedUp[backupKeyOf(backup)], fact.Path)
	if identity := r.identify(recorded); identity != "" {
		at := cmp.Or(fact.Time, r.now)
		origin := Origin{Session: r.session, File: r.file, Line: line, Time: at, Path: r.path.Local(recorded)}
		r.steps = append(r.steps, &step{Origin: origin, Kind: evidence.BackedUp, identity: identity, backup: backup.Best()})
	}
}

// retract takes back the tentative reads of a file, or of all files if that is "".
func (r *reader) retract(file string) {
	for _, s := range r.tentative {
		if file == "" || s.identity == r.path.Identity(file) {
			s.Kind = evidence.Glimpsed
			s.Text = ""
		}
	}
}

// isOpenAt reports whether a call on a line has had no result.
func (r *reader) isOpenAt(line int) bool {
	for _, call := range r.open {
		if call.line == line {
			return true
		}
	}
	return false
}

// absolute returns the absolute form of a path that the current record names.
func (r *reader) absolute(file string) string {
	dir := cmp.Or(r.dir, r.session.Project)
	if anypath.IsAbs(file) || dir == "" {
		return file
	}
	return path.Join(strings.ReplaceAll(dir, `\`, "/"), strings.ReplaceAll(file, `\`, "/"))
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
