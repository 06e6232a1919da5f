// Package evidence is the client-neutral form of what a transcript shows about the contents of the
// files that its session worked on. Each client's package produces Facts, and `cat` weighs them.
package evidence

import (
	"strings"
	"time"

	"scrollback/archive/transcript"
)

// A Witness is a client whose transcripts show what files held.
type Witness interface {
	// FactsOfCall returns what a call that touches files shows, in order. Record r holds its output.
	// A change for which it returns nothing counts as one whose outcome is unknown.
	FactsOfCall(call *transcript.Call, output *transcript.Event, r *transcript.Record) []Fact
	// FactsOfRecord returns what a record shows by itself. If a Fact names a Call, it stands for that
	// call's outcome, and FactsOfCall is not asked.
	FactsOfRecord(r *transcript.Record) []Fact
}

// A BackupKeeper is a client that copies a file before it changes it, and keeps the copy with the session.
type BackupKeeper interface {
	// BackupKey returns the word by which the client knows the backups of the file at an absolute path.
	BackupKey(file string) string
	// BackupKeyOf returns that word for one of the client's own paths, or "" if it is not a backup's.
	BackupKeyOf(path string) string
}

// A Fact is one thing that a transcript shows about one file.
type Fact struct {
	Kind Kind
	Path string    // a relative one starts at the working directory; empty for the one file that the call touches
	Call string    // the id of the call, if the fact comes from a record other than its output
	Time time.Time // if it is not the record's

	// Text is all of the file, for Read, Original, Written and Edited.
	Text string
	// Apply is set for Replayed. It makes the change to what the file held, and reports whether the
	// change fits those contents.
	Apply func(before string) (after string, fits bool)
	// Lost says how Text, or the result of Apply, may differ from the file's bytes.
	Lost Form
	// KeepsForm says that a change left the file as it was in those respects.
	KeepsForm bool
	// Checked says of a replayed edit that the client would have reported any change to the file since
	// it last read or wrote it.
	Checked bool
	// Tentative says of a read that it was partial after all if the client says Truncated before the
	// model's next record.
	Tentative bool
	// Backup is the base name of the file that holds a BackedUp's contents.
	Backup string
}

// A Kind says what a Fact shows.
type Kind uint8

// The kinds that give a file's contents.
const (
	Read     Kind = iota + 1 // all of it was read
	Original                 // it was recorded just before a change
	BackedUp                 // the client copied it
	Written                  // all of it was written
	Edited                   // it was edited, and the client recorded the outcome
	Replayed                 // it was edited, and the client recorded only the change
)

// The kinds that give none.
const (
	Changed   Kind = iota + 16 // a call changed it, or may have
	Deleted                    // a call deleted it
	Stale                      // the client found it changed since it last looked
	Glimpsed                   // the client looked at it again, so it would no longer report an earlier change
	Truncated                  // the last read of it was partial
)

// HasText reports whether a fact of this kind holds all of its file as Text.
func (k Kind) HasText() bool { return k == Read || k == Original || k == Written || k == Edited }

// A Form is a set of the ways in which two files with the same text can differ.
type Form uint8

// The parts of a Form.
const (
	LineEnds Form = 1 << iota // LF or CRLF
	Encoding                  // which shows in the byte order mark, or the lack of one
)

// ByteOrderMark is the character that may start a text file.
const ByteOrderMark = "\ufeff"

// Plain returns text with LF line ends and no byte order mark.
func Plain(text string) string {
	return strings.ReplaceAll(strings.TrimPrefix(text, ByteOrderMark), "\r\n", "\n")
}

// Decoded returns fact, unless its Text has the character that stands for bytes which were not UTF-8.
// Those bytes are lost, so it then returns a fact of kind otherwise.
func Decoded(fact Fact, otherwise Kind) Fact {
	if strings.Contains(fact.Text, "\ufffd") {
		return Fact{Kind: otherwise, Path: fact.Path, Call: fact.Call, Time: fact.Time}
	}
	return fact
}
