package archive

import (
	"bytes"
	"cmp"
	"io"
	"slices"
	"strings"
	"sync"

	"scrollback/internal/redact"
	"scrollback/objects"
)

// Redacting has two parts, as forgetting has, and neither depends on clocks. A rule
// recognises a value for good, and keeps it out of all that is archived later. A
// Replacement gives a change in an earlier commit new content. Any machine that finds
// it has a version that a rule matches commits Replacements of its own (redact_enforce.go).
//
// Where several name one change, the one of the highest Rank holds. So a machine that
// joins its commits with the remote's ends up with content that one of the two has.

// A Redaction is the part of a commit that takes values out of the archive.
type Redaction struct {
	Rules []redact.Rule `json:"rules,omitempty"`
	// Rank is above that of every Redaction which the machine had seen. The commits' ids break a tie.
	Rank         uint64        `json:"rank,omitempty"`
	Replacements []Replacement `json:"replacements,omitempty"`
}

// A Replacement gives new content to one change of a commit.
type Replacement struct {
	Commit  objects.ID `json:"commit"`
	Change  int        `json:"change"` // its position there, from 0
	Content objects.ID `json:"content"`
	Size    int64      `json:"size"`
	// Recompressed says that the file is compressed, so its new bytes do not line up with any other version's.
	Recompressed bool `json:"recompressed,omitempty"`

	target *Change // nil unless this is the Replacement that holds
}

// findIn returns the change that r names. There is none if its commit is lost, or has been renumbered with its new content.
func (r *Replacement) findIn(byID map[objects.ID]*Commit) (datedChange, bool) {
	c := byID[r.Commit]
	if c == nil || r.Change < 0 || r.Change >= len(c.Changes) {
		return datedChange{}, false
	}
	return datedChange{&c.Changes[r.Change], c}, true
}

func commitsByID(commits []*Commit) map[objects.ID]*Commit {
	byID := make(map[objects.ID]*Commit, len(commits))
	for _, c := range commits {
		byID[c.ID] = c
	}
	return byID
}

// A replacedChange is what applyReplacements knows of a change that it has altered.
type replacedChange struct {
	// contents has what the commit says, and then each Replacement from the lowest Rank up.
	contents []Replacement
	extends  objects.ID // as the commit says
}

// contentsSoFar lists each content that a change has been given. The last is the one that holds.
func (c *Change) contentsSoFar() []Replacement {
	if c.replaced == nil {
		return []Replacement{{Content: c.Content, Size: c.Size}}
	}
	return c.replaced.contents
}

// recompressed reports whether the change's content has been replaced with a newly compressed file.
func (c *Change) recompressed() bool {
	return slices.ContainsFunc(c.contentsSoFar(), func(r Replacement) bool { return r.Recompressed })
}

// keepOriginal notes what the commit says of a change that is about to be altered.
func (c *Change) keepOriginal() {
	if c.replaced == nil {
		c.replaced = &replacedChange{contents: c.contentsSoFar(), extends: c.Extends}
	}
}

// restoreOriginal undoes what applyReplacements did to a change.
func (c *Change) restoreOriginal() {
	if c.replaced != nil {
		c.Content = c.replaced.contents[0].Content
		c.Size = c.replaced.contents[0].Size
		c.Extends = c.replaced.extends
		c.replaced = nil
	}
}

// applyReplacements gives each change the content of the Replacement that holds for it.
// It may be called again with more commits.
func applyReplacements(commits []*Commit) {
	redactions := slices.DeleteFunc(slices.Clone(commits), func(c *Commit) bool { return c.Redaction == nil })
	if len(redactions) == 0 {
		return
	}
	slices.SortFunc(redactions, func(a, b *Commit) int {
		return cmp.Or(cmp.Compare(a.Redaction.Rank, b.Redaction.Rank), bytes.Compare(a.ID[:], b.ID[:]))
	})
	byID := commitsByID(commits)
	for _, c := range commits {
		for i := range c.Changes {
			c.Changes[i].restoreOriginal()
		}
	}
	holding := map[*Change]*Replacement{}
	for _, c := range redactions {
		for i := range c.Redaction.Replacements {
			r := &c.Redaction.Replacements[i]
			r.target = nil
			change, ok := r.findIn(byID)
			if !ok {
				continue
			}
			change.keepOriginal()
			change.replaced.contents = append(change.replaced.contents, *r)
			change.Content = r.Content
			change.Size = r.Size
			holding[change.Change] = r
		}
	}
	for change, r := range holding {
		r.target = change
	}
	followExtends(commits)
}

// followExtends makes each change that extends a replaced content extend what has taken its place.
func followExtends(commits []*Commit) {
	successors := map[fileContent]*Change{}
	for _, c := range commits {
		for i := range c.Changes {
			if change := &c.Changes[i]; change.replaced != nil && change.hasContent() {
				for _, former := range change.replaced.contents {
					successors[fileContent{change.key(), former.Content}] = change
				}
			}
		}
	}
	for _, c := range commits {
		for i := range c.Changes {
			change := &c.Changes[i]
			if change.Extends == (objects.ID{}) {
				continue
			}
			shorter := successors[fileContent{change.key(), change.Extends}]
			switch {
			case change.recompressed() || shorter != nil && shorter.recompressed():
				change.keepOriginal()
				change.Extends = objects.ID{}
			case shorter != nil:
				change.keepOriginal()
				change.Extends = shorter.Content
			}
		}
	}
}

// replacedChanges lists the changes, of other commits, that have their content from this one and were not removed.
func (c *Commit) replacedChanges() []*Change {
	if c.Redaction == nil {
		return nil
	}
	var changes []*Change
	for _, r := range c.Redaction.Replacements {
		if r.target != nil && r.target.hasContent() {
			changes = append(changes, r.target)
		}
	}
	return changes
}

// nextRank returns the Rank of a Redaction that is to overrule all those in commits.
func nextRank(commits []*Commit) (rank uint64) {
	for _, c := range commits {
		if c.Redaction != nil {
			rank = max(rank, c.Redaction.Rank)
		}
	}
	return rank + 1
}

// redactionRules are the rules of all commits, with what follows from them.
type redactionRules struct {
	list []redact.Rule // in order of their salts

	once   sync.Once
	set    *redact.Set
	digest string
}

// rulesIn lists the rules in commits, in an order that is the same on every machine.
func rulesIn(commits []*Commit) []redact.Rule {
	var rules []redact.Rule
	for _, c := range commits {
		if c.Redaction != nil {
			rules = append(rules, c.Redaction.Rules...)
		}
	}
	slices.SortFunc(rules, func(a, b redact.Rule) int { return strings.Compare(a.Salt, b.Salt) })
	return slices.Compact(rules)
}

func (r *redactionRules) prepare() {
	if len(r.list) == 0 {
		return
	}
	var digests []byte
	for _, rule := range r.list {
		digests = append(digests, rule.Digest[:]...)
	}
	r.digest = objects.Sum(digests).String()[:16]
	r.set = redact.NewSet(r.list)
}

// Set returns the rules ready for use, or nil if there are none.
func (r *redactionRules) Set() *redact.Set {
	r.once.Do(r.prepare)
	return r.set
}

// Digest identifies the rules. It is empty if there are none.
func (r *redactionRules) Digest() string {
	r.once.Do(r.prepare)
	return r.digest
}

// RedactionRules lists the rules of all that has been redacted, on any machine.
func (a *Archive) RedactionRules() []redact.Rule { return a.catalog.redactions.list }

// Cleaned returns a reader of a client's file as it would be archived: without the values that have been redacted.
func (a *Archive) Cleaned(file io.Reader) io.Reader {
	return a.catalog.redactions.Set().File(file, redact.Tally{})
}
