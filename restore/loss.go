package restore

import (
	"bufio"
	"bytes"
	"fmt"
	"hash/maphash"
	"io"
	"slices"

	"github.com/dustin/go-humanize/english"

	"scrollback/archive"
	"scrollback/archive/clients"
	"scrollback/archive/transcript"
)

// loss says what a resume of the transcript now on disk would silently leave out, or returns "".
func (r *run) loss(outcome *Outcome) string {
	f := outcome.Session.Transcript
	i := slices.IndexFunc(outcome.Steps, func(step *Step) bool { return step.file == f && step.Action != Remove })
	if i < 0 || outcome.Steps[i].version == nil || outcome.Steps[i].Action == Mend {
		return ""
	}
	step := outcome.Steps[i]
	if step.rows != nil && step.Action == Keep {
		return "" // such a client deletes the messages that the person takes back
	}
	if lacks := step.version.Lacks; lacks > 0 && r.point == nil {
		return fmt.Sprintf("this version lacks %s that another version has", english.Plural(lacks, "message", ""))
	}
	client := clients.Named(f.Client)
	if _, followsLinks := client.(clients.Chainer); !followsLinks {
		return ""
	}
	// Reading every transcript a second time would slow a restore of all, so there only damaged ones are read.
	if len(r.IDs) == 0 && step.version.Damage()&transcript.Broken == 0 {
		return ""
	}
	var lost int
	found := archive.Found{Source: archive.Source{Client: f.Client, Dir: outcome.ConfigDir}, Path: step.Path}
	// A file that cannot be read has had its error reported already.
	_ = found.Use(func(in archive.Input) error {
		lost = unreachable(client, f.Location, in.Content)
		return nil
	})
	if lost == 0 {
		return ""
	}
	return fmt.Sprintf("its transcript is damaged, so %s may leave out %s",
		client.Title(), english.Plural(lost, "earlier message", ""))
}

// unreachable counts the messages of a transcript that the client would not load. The client reads only undamaged
// lines, and follows the records' parents back from the last, so it misses all that lies before a broken link.
func unreachable(client clients.Client, at transcript.Location, content io.Reader) int {
	view := clientView{seed: maphash.MakeSeed(), links: map[uint64]link{}}
	lines := bufio.NewScanner(content)
	lines.Buffer(nil, transcript.MaxLine+len("\r\n"))
	for lines.Scan() {
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff")))
		client.Read(at, line, func(r *transcript.Record) bool {
			if r.ID != "" && !r.Aside {
				view.add(r, len(r.Raw) == len(line))
			}
			return true
		})
	}
	return view.beforeBrokenLink() + view.hiddenAtEnd
}

// A clientView is the chain of records as the client sees it. Records are known by the hashes of their ids.
type clientView struct {
	seed        maphash.Seed
	links       map[uint64]link
	last        uint64
	messages    int
	hiddenAtEnd int // messages on damaged lines after last
}

// A link is a record's place in the chain.
type link struct {
	parent         uint64 // zero for a first record
	messagesBefore int
}

// add takes in the next record. It is visible to the client if it has its line to itself.
func (v *clientView) add(r *transcript.Record, visible bool) {
	if visible {
		l := link{messagesBefore: v.messages}
		if r.Parent != "" {
			l.parent = maphash.String(v.seed, r.Parent)
		}
		v.last = maphash.String(v.seed, r.ID)
		v.links[v.last] = l
		v.hiddenAtEnd = 0
	} else if r.Message {
		v.hiddenAtEnd++
	}
	if r.Message {
		v.messages++
	}
}

// beforeBrokenLink returns how many messages lie before the place where the chain breaks, or 0 if it does not.
func (v *clientView) beforeBrokenLink() int {
	l := v.links[v.last]
	for range len(v.links) { // no more steps than records, in case the links form a loop
		if l.parent == 0 {
			break
		}
		parent, ok := v.links[l.parent]
		if !ok {
			return l.messagesBefore
		}
		l = parent
	}
	return 0
}
