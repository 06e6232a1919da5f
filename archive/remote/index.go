package remote

import (
	"encoding/binary"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"

	"scrollback/archive/internal/wire"
	"scrollback/archive/remote/internal/git"
	"scrollback/internal/durable"
	"scrollback/objects"
)

// A remoteIndex lists all that the remote holds, without the data, so that no clone
// of it need be kept. It is a cache: without it, the whole remote is read again.
type remoteIndex struct {
	branches []*branch
}

type branch struct {
	ref     string
	commits []*signedCommit // oldest first
}

// tip returns the zero signedCommit for a branch that does not exist.
func (b *branch) tip() *signedCommit {
	if b == nil || len(b.commits) == 0 {
		return &signedCommit{}
	}
	return b.commits[len(b.commits)-1]
}

func (l *remoteIndex) branch(ref string) *branch {
	if i := slices.IndexFunc(l.branches, func(b *branch) bool { return b.ref == ref }); i >= 0 {
		return l.branches[i]
	}
	return nil
}

func (l *remoteIndex) set(to *branch) {
	if b := l.branch(to.ref); b != nil {
		*b = *to
	} else {
		l.branches = append(l.branches, to)
	}
}

// matches reports whether refs, of those that are ours, are as the remoteIndex has them.
func (l *remoteIndex) matches(refs map[string]git.Hash) bool {
	ours := ourRefs(refs)
	return len(ours) == len(l.branches) && !slices.ContainsFunc(l.branches, func(b *branch) bool { return refs[b.ref] != b.tip().commit })
}

func (l *remoteIndex) commits(yield func(*signedCommit) bool) {
	for _, b := range l.branches {
		for _, each := range b.commits {
			if !yield(each) {
				return
			}
		}
	}
}

func (l *remoteIndex) code(c *wire.Codec) {
	wire.Pointers(c, &l.branches, func(b *branch, c *wire.Codec) {
		c.String(&b.ref)
		wire.Pointers(c, &b.commits, (*signedCommit).code)
	})
}

func (l *signedCommit) code(c *wire.Codec) {
	c.Fixed(l.commit[:])
	c.Fixed(l.tree[:])
	c.Fixed(l.bundle[:])
	wire.Int(c, &l.count)
	wire.Slice(c, &l.entries, func(e *entry, c *wire.Codec) {
		wire.Int(c, &e.kind)
		c.Fixed(e.id[:])
		wire.Slice(c, &e.bases, func(id *objects.ID, c *wire.Codec) { c.Fixed(id[:]) })
		wire.Int(c, &e.offset)
		wire.Int(c, &e.size)
	})
}

const indexHeader = "scrollback ledger 1\n"

func indexPath(dir string) string { return filepath.Join(stateDir(dir), "ledger") }

// loadIndex returns an empty remoteIndex for one that is missing, damaged or of another version.
func loadIndex(dir string) *remoteIndex {
	data, _ := os.ReadFile(indexPath(dir))
	var l remoteIndex
	start, end := len(indexHeader), len(data)-crc32.Size
	if end < start || string(data[:start]) != indexHeader || crc32.ChecksumIEEE(data[:end]) != binary.BigEndian.Uint32(data[end:]) ||
		!wire.Decode(string(data[start:end]), l.code) {
		return &remoteIndex{}
	}
	return &l
}

func (l *remoteIndex) save(dir string) error {
	data := wire.Encode([]byte(indexHeader), l.code)
	return durable.Replace(indexPath(dir), func(file *os.File) error {
		_, err := file.Write(binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data)))
		return err
	})
}

// A location is an entry, and the signedCommit whose bundle has it.
type location struct {
	*entry
	commit *signedCommit
}

// Holdings are the objects that some bundles yield. A delta counts only once
// its bases do, so following bases from here always ends.
type objectSet struct {
	held       map[objects.ID]location
	replicated map[objects.ID]bool
	waiting    map[objects.ID][]location // by a base that is not held
}

// objectSet leaves out the bundles of except.
func (l *remoteIndex) objects(except map[*signedCommit]bool) *objectSet {
	h := &objectSet{held: map[objects.ID]location{}, replicated: map[objects.ID]bool{}, waiting: map[objects.ID][]location{}}
	for each := range l.commits {
		if !except[each] {
			for i := range each.entries {
				h.add(location{&each.entries[i], each})
			}
		}
	}
	return h
}

func (h *objectSet) has(id objects.ID) bool { return h.held[id].entry != nil }

func (h *objectSet) add(p location) {
	if p.kind == kindReplica {
		h.replicated[p.id] = true
	}
	if h.has(p.id) {
		return
	}
	for _, base := range p.bases {
		if !h.has(base) {
			h.waiting[base] = append(h.waiting[base], p)
			return
		}
	}
	h.held[p.id] = p
	dependents := h.waiting[p.id]
	delete(h.waiting, p.id)
	for _, dependent := range dependents {
		h.add(dependent)
	}
}
