package remote

import (
	"path/filepath"
	"slices"

	"scrollback/archive/internal/wire"
	"scrollback/archive/remote/internal/git"
	"scrollback/internal/durable"
	"scrollback/objects"
)

// A remoteIndex lists all that the remote holds, without the data, so that no
// clone of it need be kept. It is a cache: without it, the whole remote is read again.
type remoteIndex struct {
	branches []*branch
}

// A branch is the history of one ref.
type branch struct {
	ref     string
	commits []*signedCommit // oldest first
}

// tip returns the newest commit, or a zero one for a branch that does not exist.
func (b *branch) tip() *signedCommit {
	if b == nil || len(b.commits) == 0 {
		return &signedCommit{}
	}
	return b.commits[len(b.commits)-1]
}

// nextCount returns the count of a commit that is to follow the tip. If the tip
// is lost, it leaps past any count that another machine may have seen there.
func (b *branch) nextCount() uint64 {
	const leap = 1 << 20
	if b.tip().lost {
		return b.tip().count + leap
	}
	return b.tip().count + 1
}

// branch returns the branch named ref, or nil.
func (x *remoteIndex) branch(ref string) *branch {
	for _, b := range x.branches {
		if b.ref == ref {
			return b
		}
	}
	return nil
}

// set adds a branch, or replaces the one with its name.
func (x *remoteIndex) set(to *branch) {
	if b := x.branch(to.ref); b != nil {
		*b = *to
	} else {
		x.branches = append(x.branches, to)
	}
}

func (x *remoteIndex) refs() []string {
	var refs []string
	for _, b := range x.branches {
		refs = append(refs, b.ref)
	}
	return refs
}

// counts returns the count at the tip of each machine's branch.
func (x *remoteIndex) counts() minCounts {
	counts := minCounts{}
	for _, b := range x.branches {
		if b.ref != rootRef {
			counts[b.ref] = b.tip().count
		}
	}
	return counts
}

// matches reports whether those of refs that are ours are just as the index has them.
func (x *remoteIndex) matches(refs map[string]git.Hash) bool {
	for _, b := range x.branches {
		if refs[b.ref] != b.tip().hash {
			return false
		}
	}
	return len(ourRefs(refs)) == len(x.branches)
}

// commits yields the commits of each branch in turn, oldest first.
func (x *remoteIndex) commits(yield func(*signedCommit) bool) {
	for _, b := range x.branches {
		for _, commit := range b.commits {
			if !yield(commit) {
				return
			}
		}
	}
}

// upTo returns an index in which each branch ends before the first commit that stop accepts.
func (x *remoteIndex) upTo(stop func(*signedCommit) bool) *remoteIndex {
	var earlier remoteIndex
	for _, b := range x.branches {
		end := slices.IndexFunc(b.commits, stop)
		if end < 0 {
			end = len(b.commits)
		}
		if end > 0 {
			earlier.set(&branch{b.ref, b.commits[:end:end]})
		}
	}
	return &earlier
}

// before returns the index up to the first bundle, on each branch, that is
// needed to decode ids. A download on top of that has their data.
func (x *remoteIndex) before(ids []objects.ID) *remoteIndex {
	if len(ids) == 0 {
		return x
	}
	set := x.objects(nil)
	needed := map[*signedCommit]bool{}
	seen := map[objects.ID]bool{}
	for queue := slices.Clone(ids); len(queue) > 0; queue = queue[1:] {
		id := queue[0]
		if seen[id] || !set.has(id) {
			continue
		}
		seen[id] = true
		needed[set.held[id].commit] = true
		queue = append(queue, set.held[id].bases...)
	}
	return x.upTo(func(commit *signedCommit) bool { return needed[commit] })
}

// negotiate returns the tips in refs that the index lacks, and the git objects
// that a server need not send with them. It offers each known tip and ever
// fewer of its ancestors, in case the branch was rewritten.
func (x *remoteIndex) negotiate(refs map[string]git.Hash) (wants, haves []git.Hash) {
	for _, ref := range ourRefs(refs) {
		b := x.branch(ref)
		if b.tip().hash != refs[ref] {
			wants = append(wants, refs[ref])
		}
		for back := 1; b != nil && back <= len(b.commits); back *= 2 {
			haves = append(haves, b.commits[len(b.commits)-back].hash)
		}
	}
	// A rewrite, which moves the root, gives new commits to bundles that are known already.
	if x.branch(rootRef).tip().hash != refs[rootRef] {
		for commit := range x.commits {
			if commit.bundleSize() > partSize {
				haves = append(haves, commit.tree)
			}
		}
	}
	return wants, slices.DeleteFunc(haves, func(have git.Hash) bool { return slices.Contains(wants, have) })
}

// code describes the index's file, for both writing and reading.
func (x *remoteIndex) code(c *wire.Codec) {
	wire.Pointers(c, &x.branches, func(b *branch, c *wire.Codec) {
		c.String(&b.ref)
		wire.Pointers(c, &b.commits, (*signedCommit).code)
	})
}

func (s *signedCommit) code(c *wire.Codec) {
	c.Fixed(s.hash[:])
	c.Fixed(s.tree[:])
	c.Fixed(s.bundle[:])
	wire.Int(c, &s.count)
	wire.Slice(c, &s.entries, func(e *entry, c *wire.Codec) {
		wire.Int(c, &e.kind)
		c.Fixed(e.id[:])
		wire.Slice(c, &e.bases, func(id *objects.ID, c *wire.Codec) { c.Fixed(id[:]) })
		wire.Int(c, &e.offset)
		wire.Int(c, &e.size)
	})
}

// The file keeps its name and header, since a change would have every machine download its remote again.
const indexHeader = "scrollback ledger 1\n"

func indexPath(dir string) string { return filepath.Join(stateDir(dir), "ledger") }

// loadIndex returns the saved index, or an empty one if that is missing, damaged or of another version.
func loadIndex(dir string) *remoteIndex {
	var index remoteIndex
	body, ok := durable.ReadCache(indexPath(dir), indexHeader)
	if !ok || !wire.Decode(string(body), index.code) {
		return &remoteIndex{}
	}
	return &index
}

func (x *remoteIndex) save(dir string) error {
	return durable.WriteCache(indexPath(dir), indexHeader, wire.Encode(nil, x.code))
}
