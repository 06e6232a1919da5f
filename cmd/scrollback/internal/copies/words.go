package copies

import (
	"fmt"
	"time"

	"scrollback/cmd/scrollback/internal/when"
	"scrollback/cmd/scrollback/internal/wording"
	"scrollback/internal/conversation"
	"scrollback/internal/evidence"
	"scrollback/internal/homepath"
	"scrollback/internal/redact"
)

// Handle returns the name of the origin's transcript, as other verbs take it.
func (o Origin) Handle() string { return conversation.Handle(o.Session, o.File) }

// Caveats returns all that someone who takes c for the file must know, a sentence each. C is the
// History's Newest from before a time, which may be zero.
func (h *History) Caveats(c *Copy, before time.Time) []string {
	caveats := h.CaveatsOfCopy(c)
	if lost := h.Lost(c, before); lost != "" {
		caveats = append(caveats, lost)
	}
	if list := h.arrivals(before); !h.IsElsewhere(c) && list[len(list)-1].identity != h.own {
		newer := list[len(list)-1].copy()
		caveats = append(caveats, fmt.Sprintf("another worktree has a newer copy, %s, of %s", newer.ID(), homepath.Shorten(newer.Path)))
	}
	if next := h.changedUnseen(c, before); next != nil {
		caveats = append(caveats, fmt.Sprintf("something else had changed the file by %s, perhaps before the time "+
			"that you gave; copy %s has the outcome", when.Minute(next.Time), next.ID()))
	}
	return caveats
}

// CaveatsOfCopy returns those of the Caveats that hold however c was chosen.
func (h *History) CaveatsOfCopy(c *Copy) []string {
	var caveats []string
	if h.BySuffix || h.IsElsewhere(c) {
		caveats = append(caveats, "this is a copy of "+homepath.Shorten(c.Path))
	}
	switch c.Doubt {
	case FormAssumed:
		caveats = append(caveats, "the client recorded this text but not its line ends or byte order mark, so those are assumed")
	case Redacted:
		caveats = append(caveats, "this has the mark that `scrollback redact` writes over a secret, "+
			"so it may not be the file as it was: look for "+redact.Marker+", or a row of asterisks")
	case Unchecked:
		caveats = append(caveats, "this is an edit applied to what the file held earlier in the same turn; "+
			"the client does not check whether another program changed it in between")
	}
	return caveats
}

// Lost says which changes came after c, the Newest from before a time, and have no copy. It returns "" if none did.
func (h *History) Lost(c *Copy, before time.Time) string {
	changes := h.lostChanges(c, before)
	if len(changes) == 0 {
		return ""
	}
	last := changes[len(changes)-1]
	where := fmt.Sprintf("%s, in %s at line %d", when.Minute(last.Time), last.Handle(), last.Line)
	if len(changes) == 1 && last.Kind == evidence.Deleted {
		return "the file was deleted later: " + where
	}
	distinct := map[time.Time]bool{} // forks repeat a change, and a client may notice one as it makes another
	for _, change := range changes {
		distinct[change.Time] = true
	}
	return fmt.Sprintf("%s cannot be recovered; the last is from %s", wording.Count(len(distinct), "later change"), where)
}

// WhyNone says why there is no copy from before a time, which may be zero.
func (h *History) WhyNone(typed string, before time.Time) string {
	switch all := h.arrivals(time.Time{}); {
	case len(all) > 0:
		return fmt.Sprintf("no whole copy of %s is known from before %s; the first is %s, from %s",
			typed, when.Minute(before), all[0].copy().ID(), when.Minute(all[0].Time))
	case h.Touched:
		return "no whole copy of " + typed + " is known, only parts of it or changes to it"
	}
	return "no whole copy of " + typed + " is known, and no tool call names it"
}
