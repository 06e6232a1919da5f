package archive

import (
	"slices"

	"scrollback/objects"
)

// commitsOnlySetAside lists the commits that a set-aside store names and the
// archive lacks, and the stores that it could read.
func (a *Archive) commitsOnlySetAside(commits []*Commit) (lacking []commitRef, examined []string) {
	dirs := a.SetAside()
	if len(dirs) == 0 {
		return nil, nil
	}
	have := make(map[commitNumber]objects.ID, len(commits))
	for _, c := range commits {
		have[c.number()] = c.ID
	}
	for _, dir := range dirs {
		refs, err := objects.SetAsideRefs(dir)
		if err != nil {
			continue // it is not examined, and so never called safe to delete
		}
		examined = append(examined, dir)
		lacking = append(lacking, refsNotIn(have, refs)...)
	}
	return lacking, examined
}

// refsNotIn returns the commits that refs name and have lacks. It leaves out a
// machine whose numbers stand for other commits there, since that machine's
// commits have been renumbered since.
func refsNotIn(have map[commitNumber]objects.ID, refs []objects.Ref) []commitRef {
	var lacking []commitRef
	renumbered := map[string]bool{}
	for _, stored := range refs {
		ref, ok := parseCommitRef(stored)
		if !ok {
			continue
		}
		id, present := have[ref.commitNumber]
		switch {
		case ref.id == objects.ID{}, present && id != ref.id:
			renumbered[ref.machine] = true
		case !present:
			lacking = append(lacking, ref)
		}
	}
	return slices.DeleteFunc(lacking, func(ref commitRef) bool { return renumbered[ref.machine] })
}

// readSetAsideCommits returns the commits that are sound in a set-aside store, and are not among commits.
func (a *Archive) readSetAsideCommits(commits []*Commit) ([]*Commit, error) {
	lacking, examined := a.commitsOnlySetAside(commits)
	var ids []objects.ID
	for _, ref := range lacking {
		ids = append(ids, ref.id)
	}
	var found []*Commit
	taken := map[commitNumber]bool{}
	for _, dir := range examined {
		if len(ids) == 0 {
			break
		}
		err := a.store.ReadSetAside(dir, ids, func(content []byte) error {
			c, err := decodeCommit(slices.Clone(content))
			if err == nil && !taken[c.number()] {
				taken[c.number()] = true
				found = append(found, c)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}
