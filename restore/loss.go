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

// loss says what a resume of the transcript now on disk would silently leave out.
func (r *run) loss(outcome *Outcome) string {
	f := outcome.Session.Transcript
	i := slices.IndexFunc(outcome.Steps, func(step *Step) bool { return step.file == f && step.Action != Remove })
	if i < 0 || outcome.Steps[i].version == nil || outcome.Steps[i].Action == Mend {
		return ""
	}
	step := outcome.Steps[i]
	if lacks := step.version.Lacks; lacks > 0 && r.point == nil {
		return fmt.Sprintf("this version lacks %s that another version has", english.Plural(lacks, "message", ""))
	}
	client := clients.Named(f.Client)
	// Reading everything a second time would slow a restore of all, so there it takes a sign of damage.
	if _, chained := client.(clients.Chainer); !chained || len(r.IDs) == 0 && step.version.Damage()&transcript.Broken == 0 {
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
	return fmt.Sprintf("its transcript is damaged, so %s may leave out %s", client.Title(), english.Plural(lost, "earlier message", ""))
}

// unreachable follows the chain back from the last record as the client does,
// which sees only clean lines, and counts the messages before a broken link.
func unreachable(client clients.Client, at transcript.Location, content io.Reader) int {
	type link struct {
		parent         uint64 // zero for a first record
		messagesBefore int
	}
	seed, links := maphash.MakeSeed(), map[uint64]link{}
	var last uint64
	messages, hiddenAtEnd := 0, 0
	lines := bufio.NewScanner(content)
	lines.Buffer(nil, transcript.MaxLine+len("\r\n"))
	for lines.Scan() {
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff")))
		client.Read(at, line, func(r *transcript.Record) bool {
			if r.ID == "" || r.Aside {
				return true
			}
			if clean := len(r.Raw) == len(line); clean {
				l := link{messagesBefore: messages}
				if r.Parent != "" {
					l.parent = maphash.String(seed, r.Parent)
				}
				last, hiddenAtEnd = maphash.String(seed, r.ID), 0
				links[last] = l
			} else if r.Message {
				hiddenAtEnd++
			}
			if r.Message {
				messages++
			}
			return true
		})
	}
	for l, steps := links[last], 0; l.parent != 0 && steps < len(links); steps++ {
		parent, ok := links[l.parent]
		if !ok {
			return l.messagesBefore + hiddenAtEnd
		}
		l = parent
	}
	return hiddenAtEnd
}
