package remote

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"scrollback/archive"
	"scrollback/archive/remote/internal/git"
	"scrollback/objects"
)

// This file reads a remote past damage. A commit whose bundle cannot be read
// stays in the index, marked, and without the entries that are lost. The index
// is saved only up to such a commit, so every pull tries it again.

// errUndecodable is the damage of a bundle that is as it was signed, and yet holds a wrong object.
var errUndecodable = errors.New("an object in it does not decode")

// bridgeLostCommit returns a branch in which the git commit lost cannot be read.
// Its successors are newer. Its ancestors were known only through it, so they
// are sought among all the commits of the repository, by their signatures.
//
// That can also bring up bundles which a rewrite dropped. They do no harm: a
// pull stores only objects that are needed, and a repair drops them again.
func (d *download) bridgeLostCommit(ref string, lost git.Hash, newer []*signedCommit, least minCounts) (*branch, error) {
	all, err := d.repo.Commits()
	if err != nil {
		return nil, err
	}
	var older []*signedCommit
	for hash, unchecked := range all {
		commit, demanded, err := d.keys.readCommit(ref, hash, unchecked)
		if err == nil && (len(newer) == 0 || commit.count < newer[0].count) {
			least.raise(demanded)
			older = append(older, commit)
		}
	}
	slices.SortFunc(older, func(a, b *signedCommit) int {
		return cmp.Or(cmp.Compare(a.count, b.count), slices.Compare(a.bundle[:], b.bundle[:]))
	})
	// A rewrite leaves several commits with one count and bundle.
	older = slices.CompactFunc(older, func(a, b *signedCommit) bool { return a.count == b.count && a.bundle == b.bundle })

	before := (&branch{ref, older}).tip()
	standIn := &signedCommit{hash: lost, tree: before.tree, count: before.count, lost: true, damage: git.ErrDamaged}
	return &branch{ref, slices.Concat(older, []*signedCommit{standIn}, newer)}, nil
}

// usePastDamage calls use. If that comes upon a damaged bundle which the index
// lists as sound, it corrects the index and calls use again.
func (d *download) usePastDamage(use func(*download) error) error {
	for {
		err := use(d)
		damaged, ok := errors.AsType[damagedBundleError](err)
		if !ok {
			return err
		}
		var readable []entry
		for _, e := range damaged.commit.entries {
			_, err := d.objectAt(location{&e, damaged.commit})
			if err == nil {
				readable = append(readable, e)
			} else if _, lost := errors.AsType[damagedBundleError](err); !lost {
				return err
			}
		}
		if len(readable) == len(damaged.commit.entries) { // it reads differently each time
			return err
		}
		d.markDamaged(damaged.commit, damaged.cause, readable)
	}
}

// markDamaged notes that only the readable entries of a commit's bundle are left.
func (d *download) markDamaged(commit *signedCommit, cause error, readable []entry) {
	commit.damage = cause
	commit.entries = readable
	d.objectSet = d.index.objects(nil)
}

// describeDamage returns a line for each damaged commit and file that d has come upon.
func (d *download) describeDamage() []string {
	var lines []string
	for _, b := range d.index.branches {
		for _, commit := range b.commits {
			if commit.damage != nil {
				lines = append(lines, describeDamagedCommit(b.ref, commit))
			}
		}
	}
	if d.repo != nil && len(lines) == 0 {
		for _, name := range d.repo.DamagedFiles() {
			lines = append(lines, "the file "+name+" is damaged, so that git may fail to read the repository")
		}
	}
	return lines
}

func describeDamagedCommit(ref string, commit *signedCommit) string {
	switch {
	case commit.lost:
		return fmt.Sprintf("git commit %.12s of branch %s is damaged or missing", commit.hash, branchName(ref))
	case ref == rootRef:
		return fmt.Sprintf("the branch that holds the key is damaged: %v", commit.damage)
	}
	return fmt.Sprintf("bundle %d of branch %s is damaged: %v", commit.count, branchName(ref), commit.damage)
}

// isDamaged reports whether any commit of the branch is damaged.
func (b *branch) isDamaged() bool {
	return slices.ContainsFunc(b.commits, func(commit *signedCommit) bool { return commit.damage != nil })
}

// hasLostCommit reports whether the branch was pieced together by bridgeLostCommit.
func (b *branch) hasLostCommit() bool {
	return slices.ContainsFunc(b.commits, func(commit *signedCommit) bool { return commit.lost })
}

func (x *remoteIndex) isDamaged() bool { return slices.ContainsFunc(x.branches, (*branch).isDamaged) }

// soundPart returns the index up to each branch's first damaged commit.
func (x *remoteIndex) soundPart() *remoteIndex {
	sound := x.upTo(func(commit *signedCommit) bool { return commit.damage != nil })
	// What comes before a lost commit is only a guess at the branch's history.
	sound.branches = slices.DeleteFunc(sound.branches, func(b *branch) bool { return x.branch(b.ref).hasLostCommit() })
	return sound
}

// hasReadAllDamaged reports whether this machine, whose head on b is h, read
// every damaged commit of b while that was still sound.
func (h head) hasReadAllDamaged(b *branch) bool {
	hasRead := func(count uint64) bool { return count <= h.Count && (h.Unread == 0 || count < h.Unread) }
	for i, commit := range b.commits {
		read := true
		switch {
		case commit.damage == nil:
		case !commit.lost:
			read = hasRead(commit.count)
		case commit.hash.String() == h.Commit:
			read = hasRead(h.Count)
		default: // its count is unknown, but lower than that of the next commit
			read = commit != b.tip() && hasRead(b.commits[i+1].count-1)
		}
		if !read {
			return false
		}
	}
	return true
}

// advancedTo returns the head of a branch that has been read as far as damage allows.
func (h head) advancedTo(b *branch) head {
	next := head{Count: b.tip().count, Commit: b.tip().hash.String()}
	if !h.hasReadAllDamaged(b) {
		next.Unread = cmp.Or(h.Unread, h.Count+1)
	}
	return next
}

// countGaps returns how many commits are missing from commits, going by the numbers of later ones.
func countGaps(commits []*archive.Commit) int {
	last := map[string]uint64{}
	for _, commit := range commits {
		last[commit.Machine] = max(last[commit.Machine], commit.Seq)
	}
	total := 0
	for _, seq := range last {
		total += int(seq)
	}
	return max(0, total-len(commits))
}

// isUndecodable reports whether err says that an object was read in full, and is wrong.
func isUndecodable(err error) bool {
	return errors.Is(err, objects.ErrDamaged) && !git.IsFileError(err)
}
