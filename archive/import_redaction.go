package archive

import (
	"errors"
	"slices"
)

// A heldChange is a stored change, with the content that it had before an import.
type heldChange struct {
	datedChange
	held Replacement
}

// changesNamedBy lists those of the stored changes for which incoming has a Replacement. It comes before markRemoved.
func changesNamedBy(stored, incoming []*Commit) []heldChange {
	byID := commitsByID(stored)
	var named []heldChange
	for _, c := range incoming {
		if c.Redaction == nil {
			continue
		}
		for _, r := range c.Redaction.Replacements {
			if change, ok := r.findIn(byID); ok {
				contents := change.contentsSoFar()
				named = append(named, heldChange{change, contents[len(contents)-1]})
			}
		}
	}
	return named
}

// overruleIncomplete commits again the content that the archive has for each of the named changes whose new
// content the supply cannot give in full, and reports whether there was any. Otherwise the collector would
// erase the only sound copy. The archive then cleans that content itself.
func (im *importer) overruleIncomplete(named []heldChange, rank uint64, copier *objectCopier) (bool, error) {
	var kept []Replacement
	for _, change := range named {
		if !change.hasContent() {
			continue
		}
		err := copier.copyVersion(*change.Change)
		if errors.Is(err, ErrUnavailable) {
			err = copier.copyVersion(Change{Content: change.held.Content, Size: change.held.Size})
			if err == nil {
				kept = append(kept, change.held.of(change.datedChange))
			}
		}
		if err != nil && !errors.Is(err, ErrUnavailable) {
			return false, err
		}
	}
	return len(kept) > 0, im.writer.commitReplacements(kept, rank)
}

// fetchAnyContent calls fetch for each content that a change has had, from the one that holds back to the first,
// until one is available. It returns the change with that content.
func fetchAnyContent(change Change, fetch func(Change) error) (_ Change, err error) {
	for _, r := range slices.Backward(change.contentsSoFar()) {
		change.Content = r.Content
		change.Size = r.Size
		if err = fetch(change); !errors.Is(err, ErrUnavailable) {
			break
		}
	}
	change.replaced = nil
	return change, err
}
