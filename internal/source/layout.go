package source

import (
	"iter"

	"scrollback/archive/transcript"
)

// The interfaces in this file are optional for a clients.Client. They hold the rules of its directory's layout.

// A LinkLayout is a client whose directories people move elsewhere and replace with symlinks. For any other client,
// no symlink to a directory is followed.
type LinkLayout interface {
	// TranscriptsRoot is the root that holds the transcripts. A restore goes through it wherever it leads.
	TranscriptsRoot() string
	// MayBeLinkedDir reports whether a symlink to a directory at path is likely to be a person's, and not a tool's.
	MayBeLinkedDir(path string) bool
}

// A Scattered client keeps sessions in further directories, besides its Dir. Each of those is a source of its own.
type Scattered interface {
	// OtherDirs returns patterns for them, in the syntax of filepath.Match. It reads no file.
	OtherDirs(home string) []string
}

// A RootsLayout is a client whose roots are not the same in all its directories.
type RootsLayout interface {
	// RootsIn stands in for Roots in the directory dir.
	RootsIn(dir string) []string
}

// An Undated client writes few times in its transcripts, or none. When a transcript was last written counts as
// the time of a message.
type Undated interface {
	// RecordsAreUndated only marks the client.
	RecordsAreUndated()
}

// A ProjectFinder is a client whose transcripts never name their project, so that only their folder tells it.
// The folder's name is the project's path with dashes between its words.
type ProjectFinder interface {
	// FindProject returns a directory on this machine for which the client has that folder, or "".
	FindProject(folder string) string
}

// A SessionLayout is a client whose files for one session can be found without listing those of the others.
type SessionLayout interface {
	// SessionPaths returns the files and directories that a turn usually writes to, given the path of its session's
	// transcript. They include the prompt logs, and need not exist.
	SessionPaths(transcript string) []string
}

// A LogLayout is a client that has prompt logs, each of which is archived in parts, one for each session.
type LogLayout interface {
	// LogOf returns the path of the log from which the part at path comes.
	LogOf(path string) string
}

// A DocumentLog is a client whose prompt log is one document, where a clients.PromptLogger's is a sequence of lines.
type DocumentLog interface {
	// SplitLog yields each entry of the log at path as one line, after the path of the part to which it belongs.
	SplitLog(path string, log []byte) iter.Seq2[string, []byte]
	// MergeLog returns log with those entries of lines added that it lacks, or nil if it lacks none. It keeps every
	// entry that log has, and fails if it cannot read them all. An empty log is a new one.
	MergeLog(log, lines []byte) ([]byte, error)
}

// An AttachmentLayout is a client that keeps pasted text in files of role Attachment.
type AttachmentLayout interface {
	// NamesAttachments reports whether the records of a file of this role may have Attachments.
	NamesAttachments(role transcript.Role) bool
}

// A SessionNamer is a client whose files may carry a session's id, or the start of it, where Locate cannot rely on it.
type SessionNamer interface {
	// SessionHint returns what the file's key has of a session's id, which is at least eight characters, or "".
	SessionHint(key string) string
}

// A HistoryResetter is a client with records that make it drop all the messages before them.
type HistoryResetter interface {
	// ResetsHistory reports whether r is one. A merge of transcripts leaves it out of all but the first.
	ResetsHistory(r *transcript.Record) bool
}

// A LineConverter is a client that keeps a transcript either as lines or as one document. Versions are joined as lines.
type LineConverter interface {
	// LinesPath returns the path that the document at path has as lines.
	LinesPath(path string) string
	// AsLine returns a record of a document as one line, or nil if it is too damaged for that.
	AsLine(r *transcript.Record) []byte
}

// A Numberer is a client whose records are numbered through a transcript, so that joined versions need new numbers.
type Numberer interface {
	// Renumber returns record with a number of at least least, and the least number that the next record may have.
	// A record that needs no change keeps its bytes.
	Renumber(record []byte, least int64) (renumbered []byte, next int64, err error)
}

// A Mover is a client that finds a session by a directory that its records name, so that a move must change them.
type Mover interface {
	// MoveLine returns a line of one of a session's own files, with each such directory passed through
	// move. The line has no line end. All its other bytes stay as they are.
	MoveLine(at transcript.Location, line []byte, move func(dir string) string) []byte
}

// A DirChooser is a client that resumes a session in the directory that it recorded, unless it is told another.
type DirChooser interface {
	// DirArguments returns the arguments that follow those of Resume to make it work in dir.
	DirArguments(dir string) []string
}

// A RepositoryMemory is a client that has one memory for all of a git repository, in the folder of its main checkout.
type RepositoryMemory interface {
	// SharesMemoryInRepository only marks the client.
	SharesMemoryInRepository()
}

// A Starter is a client that can be started with a first prompt.
type Starter interface {
	// Start returns the command that opens a new interactive session and sends prompt, which starts with
	// a letter. It escapes whatever the client would take for more than text, such as a file to attach.
	Start(prompt string) (command []string)
}

// An ImageLimiter is a client that cannot resume a session with an image which its model's API refuses.
type ImageLimiter interface {
	// ReplaceLargeImages returns record with a note in place of each such image, and how many there were.
	// Every other byte stays.
	ReplaceLargeImages(record []byte) (replaced []byte, images int)
}
