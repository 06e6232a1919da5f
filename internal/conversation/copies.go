package conversation

import "scrollback/archive"

// Copies tells a search which lines of one version of a file only repeat what is told elsewhere.
// It reads what each answer needs the first time that it is asked, so ask only about lines that
// were found. It is not safe for concurrent use.
type Copies struct {
	c        *Conversation
	read     Span // the lines that repeated covers
	repeated map[int]bool
}

// CopiesIn returns the Copies of a version of f, which belongs to session s or, if s is nil, to none.
func CopiesIn(a *archive.Archive, s *archive.Session, f *archive.File, v *archive.Version) *Copies {
	reader := Reader{Archive: a, WithoutOutput: true}
	return &Copies{c: &Conversation{Reader: reader, Session: s, File: f, Parts: []Part{{File: f, Version: v}}}}
}

// Inherited reports whether a line replays the history of a parent that is archived.
func (k *Copies) Inherited(line int) bool {
	isFork := k.c.Session != nil && k.c.Session.ForkedFrom != ""
	if !isFork && !k.c.IsAgent() {
		return false
	}
	copied := k.c.Replay()
	return copied.Archived && line <= copied.LastLine
}

// Repeats reports whether all that a line says was written before, at the line original or later.
func (k *Copies) Repeats(line, original int) bool {
	if k.repeated == nil || !k.read.Has(original) || !k.read.Has(line) {
		// Reading as far again serves the rest of a copied stretch.
		k.findRepeats(Span{From: original, To: 2*line - original})
	}
	return k.repeated[line]
}

// findRepeats notes the lines in span that only repeat others in it.
func (k *Copies) findRepeats(span Span) {
	k.read = span
	k.repeated = map[int]bool{}
	lastNew := 0                                  // a line can hold several records
	_ = k.c.Records(span, func(r *Record) error { // the search reports damage itself
		if len(r.Events) > 0 {
			lastNew = r.Line
			delete(k.repeated, r.Line)
		} else if r.Repeats && r.Line != lastNew {
			k.repeated[r.Line] = true
		}
		return nil
	})
}
