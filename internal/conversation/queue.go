package conversation

import (
	"slices"
	"strings"
	"time"

	"scrollback/archive"
	"scrollback/archive/transcript"
)

// A prompt that is typed during a turn is written down at once, as Queued. What becomes of it shows
// only later: a message holds it again when it is sent, or the person takes it back, or nothing more
// is written, as when the client dies. Only in that last case does the queued copy count.

// maxLookahead is how many blocks are read to learn what became of a queued prompt.
const maxLookahead = 64

// maxWaiting is how many prompts a queue follows at once. Older ones count as never sent.
const maxWaiting = 1000

// onlyQueued returns the lines whose queued prompt is in no other record and was not taken back. It
// is reliable for the lines of the first of blocks. Where it cannot tell, it includes the line.
func onlyQueued(a *archive.Archive, f *archive.File, blocks []archive.Block) []int {
	var q queue
	for i, block := range blocks[:min(len(blocks), maxLookahead)] {
		_, err := a.BlockRecords(f, block, func(in *transcript.Record) bool {
			q.follow(in, block.LinesBefore+in.Line)
			return true
		})
		if err != nil || i+1 == len(blocks) || !q.awaitsAnyUpTo(blocks[1].LinesBefore) {
			break
		}
	}
	lines := q.unsent
	for _, prompt := range q.waiting {
		lines = append(lines, prompt.line)
	}
	return lines
}

// A queue follows queued prompts to their ends.
type queue struct {
	waiting []queued // oldest first
	unsent  []int    // the lines of those that it has stopped following

	// left is how a prompt last left the queue, if the model has not spoken since.
	left   transcript.QueueAction
	leftAt time.Time
	// accounted says that a message has come since then, which may have been that prompt.
	accounted bool
}

type queued struct {
	line int
	text string
	// passed says that something has left the queue since it was added, and overtaken that a later
	// prompt was sent without waiting. Either may be the last that is heard of it.
	passed, overtaken bool
}

// awaitsAnyUpTo reports whether a prompt that was queued up to a line is still likely to be sent.
func (q *queue) awaitsAnyUpTo(line int) bool {
	return slices.ContainsFunc(q.waiting, func(prompt queued) bool { return prompt.line <= line && !prompt.overtaken })
}

func isQueued(events []transcript.Event) bool {
	return len(events) == 1 && events[0].Subkind == transcript.Queued
}

// follow takes the next record.
func (q *queue) follow(in *transcript.Record, line int) {
	switch {
	case isQueued(in.Events):
		q.waiting = append(q.waiting, queued{line: line, text: strings.TrimSpace(in.Events[0].Text)})
		if len(q.waiting) > maxWaiting {
			q.unsent = append(q.unsent, q.waiting[0].line)
			q.waiting = q.waiting[1:]
		}
	case in.Queue.Action == transcript.Withdrawn:
		q.withdraw(strings.TrimSpace(in.Queue.Text))
	case in.Queue.Action != 0:
		q.left = in.Queue.Action
		q.leftAt = in.Time
		q.accounted = false
		for i := range q.waiting {
			q.waiting[i].passed = true
		}
	case slices.ContainsFunc(in.Events, isModelSpeaking):
		// The client writes changes to the queue at once, ahead of messages that are older.
		if !in.Time.Before(q.leftAt) {
			q.left = 0
		}
	case len(q.waiting) > 0:
		q.receive(in)
	}
}

// withdraw drops the newest prompt with this text or, if the client named none, all of them.
func (q *queue) withdraw(text string) {
	if text == "" {
		q.waiting = slices.DeleteFunc(q.waiting, func(prompt queued) bool { return !prompt.overtaken })
		return
	}
	for i, prompt := range slices.Backward(q.waiting) {
		if prompt.text == text {
			q.waiting = slices.Delete(q.waiting, i, i+1)
			return
		}
	}
}

// receive takes a record that may hold a waiting prompt again.
func (q *queue) receive(in *transcript.Record) {
	text := typedText(in.Events)
	switch {
	case text == "":
		// What left the queue may have been a notice of the client's own.
		q.accounted = q.accounted || q.left == transcript.Dequeued && in.Message
		return
	case q.dropSent(text, q.left != 0 || !in.Message):
	case !q.accounted && q.isExpected(in) && !q.waiting[len(q.waiting)-1].overtaken:
		q.waiting = q.waiting[:len(q.waiting)-1] // it was sent in another spelling, such as a command's full name
	case q.left == 0 && in.Message && slices.ContainsFunc(in.Events, isProse):
		for i := range q.waiting {
			q.waiting[i].overtaken = true
		}
	}
	q.accounted = true
}

// isExpected reports whether a record is of the sort that holds the prompt which has just left.
func (q *queue) isExpected(in *transcript.Record) bool {
	if in.Message {
		return q.left == transcript.Dequeued
	}
	return q.left == transcript.Absorbed
}

// dropSent drops the waiting prompts that text holds, and reports whether there were any. The client
// may join several into one message. Unless text is known to come from the queue, the same words
// may have been typed again later, and are then another prompt.
func (q *queue) dropSent(text string, fromQueue bool) bool {
	for i, prompt := range slices.Backward(q.waiting) {
		if prompt.text == text && (fromQueue || !prompt.passed && !prompt.overtaken) {
			q.waiting = slices.Delete(q.waiting, i, i+1)
			return true
		}
	}
	if !fromQueue {
		return false
	}
	before := len(q.waiting)
	lines := "\n" + text + "\n"
	q.waiting = slices.DeleteFunc(q.waiting, func(prompt queued) bool {
		return !prompt.overtaken && strings.Contains(lines, "\n"+prompt.text+"\n")
	})
	return len(q.waiting) < before
}
