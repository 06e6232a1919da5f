package restore

import (
	"cmp"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"slices"

	"scrollback/archive"
	"scrollback/archive/clients"
	"scrollback/archive/transcript"
	"scrollback/objects"
)

// A repair joins the records of a transcript's versions, oldest first, a line
// each, and mends their chain. A record that needs no new parent keeps its bytes.
type repair struct {
	archive  *archive.Archive
	file     *archive.File
	versions []*archive.Version
	chainer  clients.Chainer // nil if the client follows no chain
	seed     maphash.Seed
	ids      []uint64 // sorted
	relinked int
	lost     int // bytes that the archive cannot read
}

// planRepair returns nil if v is fit to be restored as it is.
func (r *run) planRepair(f *archive.File, v *archive.Version) (*repair, error) {
	p := &repair{archive: r.archive, file: f, versions: []*archive.Version{v}, seed: maphash.MakeSeed()}
	p.chainer, _ = clients.Named(f.Client).(clients.Chainer)
	if r.point == nil && v.Lacks > 0 {
		p.versions = slices.DeleteFunc(slices.Clone(f.Versions), func(other *archive.Version) bool { return other != v && (other.Covered || other.Whole) })
	}
	var damage transcript.Damage
	for _, v := range p.versions {
		found, err := p.records(v, func(record *transcript.Record) bool {
			p.ids = append(p.ids, p.hash(record.ID))
			return true
		})
		if damage |= found; err != nil {
			return nil, err
		}
	}
	slices.Sort(p.ids)
	if damage&transcript.Oversized != 0 {
		return nil, fmt.Errorf("%s has a line of over %d MiB, which a repair would drop; restore it without --repair", v.Path, transcript.MaxLine>>20)
	}
	if damage == 0 && p.lost == 0 && len(p.versions) == 1 {
		if err := p.write(io.Discard); err != nil || p.relinked == 0 {
			return nil, err
		}
	}
	return p, nil
}

// records steps over the blocks that the archive has lost.
func (p *repair) records(v *archive.Version, yield func(*transcript.Record) bool) (damage transcript.Damage, err error) {
	lost, more := 0, true
	for block := range v.Blocks() {
		found, err := p.archive.BlockRecords(p.file, block, func(r *transcript.Record) bool { more = yield(r); return more })
		if damage |= found; errors.Is(err, objects.ErrDamaged) {
			lost += block.Size
		} else if err != nil || !more {
			return damage, err
		}
	}
	if p.lost = max(p.lost, lost); v.Size > 0 && int64(lost) == v.Size && len(p.versions) == 1 {
		return damage, fmt.Errorf("all of %s is %w", v.Path, objects.ErrDamaged)
	}
	return damage, v.Err()
}

func (p *repair) hash(id string) uint64 { return maphash.String(p.seed, id) }

// A chain is the links written so far.
type chain struct {
	ancestors map[uint64]uint64 // of each record that has a parent: that, or one further up
	relinks   map[uint64]string // so that a record that is repeated gets the same parent
	last      map[bool]string   // the latest record, apart for a subagent's chain in the same file
}

func (p *repair) write(w io.Writer) error {
	c := chain{map[uint64]uint64{}, map[uint64]string{}, map[bool]string{}}
	writtenFrom := map[uint64]*archive.Version{}
	for i, v := range p.versions {
		var writeErr error
		joining := i > 0
		_, err := p.records(v, func(r *transcript.Record) bool {
			identity := r.Identity(p.seed)
			if p.chainer == nil { // such a client may update a record by writing its ID again
				identity = maphash.Bytes(p.seed, r.Raw)
			}
			if from, repeated := writtenFrom[identity]; repeated && from != v {
				return true
			}
			if i < len(p.versions)-1 {
				writtenFrom[identity] = v
			}
			raw := r.Raw
			if p.chainer != nil && r.ID != "" {
				if parent := p.link(&c, r, joining); parent != r.Parent {
					raw, writeErr = p.chainer.Relink(raw, parent)
					p.relinked++
				}
				joining = false
			}
			if writeErr == nil {
				_, writeErr = w.Write(raw)
			}
			if writeErr == nil {
				_, writeErr = io.WriteString(w, "\n")
			}
			return writeErr == nil
		})
		if err = errors.Join(err, writeErr); err != nil {
			return err
		}
	}
	return nil
}

// link returns the parent that r should have: the record before it if its own
// is lost, or if r is where another version joins on. It never closes a loop.
func (p *repair) link(c *chain, r *transcript.Record, joining bool) string {
	id, parent, previous := p.hash(r.ID), r.Parent, c.last[r.Aside]
	c.last[r.Aside] = r.ID
	if _, repeated := c.ancestors[id]; repeated {
		return cmp.Or(c.relinks[id], parent)
	}
	_, parentKept := slices.BinarySearch(p.ids, p.hash(parent))
	if (joining || parent != "" && !parentKept) && !r.Restart && previous != "" && c.root(p.hash(previous)) != id {
		parent, c.relinks[id] = previous, previous
	}
	if root := c.root(p.hash(parent)); parent != "" && root != id {
		c.ancestors[id] = root
	}
	return parent
}

// root returns the record from which another descends, and shortens the way for next time.
func (c *chain) root(record uint64) uint64 {
	root := record
	for above, ok := c.ancestors[root]; ok; above, ok = c.ancestors[root] {
		root = above
	}
	for record != root {
		above := c.ancestors[record]
		c.ancestors[record] = root
		record = above
	}
	return root
}
