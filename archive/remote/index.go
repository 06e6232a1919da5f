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

// A ledger lists all that the remote holds, without the data, so that no clone
// of it need be kept. It is a cache: without it, the whole remote is read again.
type ledger struct {
	branches []*branch
}

type branch struct {
	ref   string
	links []*link // oldest first
}

// tip returns the zero link for a branch that does not exist.
func (b *branch) tip() *link {
	if b == nil || len(b.links) == 0 {
		return &link{}
	}
	return b.links[len(b.links)-1]
}

func (l *ledger) branch(ref string) *branch {
	if i := slices.IndexFunc(l.branches, func(b *branch) bool { return b.ref == ref }); i >= 0 {
		return l.branches[i]
	}
	return nil
}

func (l *ledger) set(to *branch) {
	if b := l.branch(to.ref); b != nil {
		*b = *to
	} else {
		l.branches = append(l.branches, to)
	}
}

// matches reports whether refs, of those that are ours, are as the ledger has them.
func (l *ledger) matches(refs map[string]git.Hash) bool {
	ours := ourRefs(refs)
	return len(ours) == len(l.branches) && !slices.ContainsFunc(l.branches, func(b *branch) bool { return refs[b.ref] != b.tip().commit })
}

func (l *ledger) links(yield func(*link) bool) {
	for _, b := range l.branches {
		for _, each := range b.links {
			if !yield(each) {
				return
			}
		}
	}
}

func (l *ledger) code(c *wire.Codec) {
	wire.Pointers(c, &l.branches, func(b *branch, c *wire.Codec) {
		c.String(&b.ref)
		wire.Pointers(c, &b.links, (*link).code)
	})
}

func (l *link) code(c *wire.Codec) {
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

const ledgerHeader = "scrollback ledger 1\n"

func ledgerPath(dir string) string { return filepath.Join(stateDir(dir), "ledger") }

// loadLedger returns an empty ledger for one that is missing, damaged or of another version.
func loadLedger(dir string) *ledger {
	data, _ := os.ReadFile(ledgerPath(dir))
	var l ledger
	start, end := len(ledgerHeader), len(data)-crc32.Size
	if end < start || string(data[:start]) != ledgerHeader || crc32.ChecksumIEEE(data[:end]) != binary.BigEndian.Uint32(data[end:]) ||
		!wire.Decode(string(data[start:end]), l.code) {
		return &ledger{}
	}
	return &l
}

func (l *ledger) save(dir string) error {
	data := wire.Encode([]byte(ledgerHeader), l.code)
	return durable.Replace(ledgerPath(dir), func(file *os.File) error {
		_, err := file.Write(binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data)))
		return err
	})
}

// A place is an entry, and the link whose bundle has it.
type place struct {
	*entry
	link *link
}

// Holdings are the objects that some bundles yield. A delta counts only once
// its bases do, so following bases from here always ends.
type holdings struct {
	held    map[objects.ID]place
	spared  map[objects.ID]bool
	waiting map[objects.ID][]place // by a base that is not held
}

// holdings leaves out the bundles of except.
func (l *ledger) holdings(except map[*link]bool) *holdings {
	h := &holdings{held: map[objects.ID]place{}, spared: map[objects.ID]bool{}, waiting: map[objects.ID][]place{}}
	for each := range l.links {
		if !except[each] {
			for i := range each.entries {
				h.add(place{&each.entries[i], each})
			}
		}
	}
	return h
}

func (h *holdings) has(id objects.ID) bool { return h.held[id].entry != nil }

func (h *holdings) add(p place) {
	if p.kind == kindSpare {
		h.spared[p.id] = true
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
