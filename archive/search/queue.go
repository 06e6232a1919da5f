package search

import (
	"slices"
	"strings"

	"scrollback/archive/transcript"
)

// A prompt that is typed during a turn is recorded twice: when it is queued,
// and when it is sent. Only the second is reported, unless it never came. Where
// the two lie in different blocks, the deduplicator keeps the first instead.

// trackPrompt takes the hits in one prompt, which are those from first on. It
// notes them if the prompt is queued, and otherwise drops the queued ones that they repeat.
func (s *scan) trackPrompt(prompt *transcript.Event, first int) {
	for i := first; i < len(s.hits); i++ {
		if prompt.Subkind == transcript.Queued {
			s.hits[i].queued = true
			s.waiting = append(s.waiting, i)
			continue
		}
		at := slices.IndexFunc(s.waiting, func(queued int) bool { return s.hits[queued].Text == s.hits[i].Text })
		if at >= 0 {
			s.hits[s.waiting[at]].dropped = true
			s.waiting = slices.Delete(s.waiting, at, at+1)
		}
	}
}

// withdraw handles a queued prompt that was taken back. It can still be found, but is no longer a prompt.
func (s *scan) withdraw(text string) {
	s.waiting = slices.DeleteFunc(s.waiting, func(i int) bool {
		hit := &s.hits[i]
		if !strings.Contains(text, hit.Text) {
			return false
		}
		hit.Kind = transcript.Other
		hit.dropped = !s.wants(hit.Kind, hit.Time)
		return true
	})
}
