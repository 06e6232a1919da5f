package restore

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"slices"

	"scrollback/archive"
	"scrollback/archive/clients"
	"scrollback/archive/transcript"
	"scrollback/internal/source"
	"scrollback/objects"
)

// A repair joins the records of a transcript's versions, oldest first, one on each line, and gives a new parent to each
// record whose own is missing. It puts a note in place of each image that is too large. Any other record
// keeps its bytes.
type repair struct {
	archive  *archive.Archive
	file     *archive.File
	versions []*archive.Version

	// What the client needs of a repair. Each is nil if it does not apply.
	chainer   clients.Chainer
	converter source.LineConverter
	resetter  source.HistoryResetter
	numberer  source.Numberer
	limiter   source.ImageLimiter

	seed    maphash.Seed
	ids     []uint64 // the hashes of all the records' ids, sorted
	lost    int      // bytes that the archive cannot read
	changes Repairs  // as counted by the last writing
}

// Repairs says what a repair changes in a transcript.
type Repairs struct {
	Damage   bool // NULs or torn fragments are dropped, or joined records split
	Joined   int  // versions, if there are several
	Relinked int  // records that get a new parent
	Images   int  // that a note replaces
}

// planRepair plans a repaired transcript from version v of f. It returns nil if v is fit to be restored as it is.
// Recovering says that the client began the file again, so that the versions follow one another in any form.
func (r *run) planRepair(f *archive.File, v *archive.Version, recovering bool) (*repair, error) {
	p := &repair{archive: r.archive, file: f, versions: []*archive.Version{v}, seed: maphash.MakeSeed()}
	client := clients.Named(f.Client)
	p.chainer, _ = client.(clients.Chainer)
	p.resetter, _ = client.(source.HistoryResetter)
	p.numberer, _ = client.(source.Numberer)
	if r.Repair {
		p.limiter, _ = client.(source.ImageLimiter)
	}
	if recovering {
		p.converter, _ = client.(source.LineConverter)
	}
	if r.point == nil && v.Lacks > 0 {
		p.versions = slices.DeleteFunc(slices.Clone(f.Versions), func(other *archive.Version) bool {
			return other != v && (other.Covered || other.Whole && p.converter == nil)
		})
	}
	damage, err := p.collectIDs()
	if err != nil {
		return nil, err
	}
	if damage&transcript.Oversized != 0 {
		return nil, fmt.Errorf("%s has a line of over %d MiB, which a repair would drop; restore it without --repair",
			v.Path, transcript.MaxLine>>20)
	}
	p.changes.Damage = damage != 0
	if len(p.versions) > 1 {
		p.changes.Joined = len(p.versions)
	}
	// A trial run counts the other changes.
	if err := p.write(io.Discard); err != nil || p.changes == (Repairs{}) && p.lost == 0 && !v.Whole {
		return nil, err
	}
	return p, nil
}

// collectIDs reads all versions to fill in ids, and returns the damage in them.
func (p *repair) collectIDs() (transcript.Damage, error) {
	var damage transcript.Damage
	for _, v := range p.versions {
		found, err := p.records(v, func(record *transcript.Record) bool {
			p.ids = append(p.ids, p.hash(record.ID))
			return true
		})
		if err != nil {
			return 0, err
		}
		damage |= found
	}
	slices.Sort(p.ids)
	return damage, nil
}

// records yields a version's records until yield returns false. It steps over the blocks that the archive has lost.
func (p *repair) records(v *archive.Version, yield func(*transcript.Record) bool) (transcript.Damage, error) {
	var damage transcript.Damage
	lost := 0
	more := true
	for block := range v.Blocks() {
		found, err := p.archive.BlockRecords(p.file, block, func(r *transcript.Record) bool {
			more = yield(r)
			return more
		})
		damage |= found
		if errors.Is(err, objects.ErrDamaged) {
			lost += block.Size
		} else if err != nil || !more {
			return damage, err
		}
	}
	p.lost = max(p.lost, lost)
	if v.Size > 0 && int64(lost) == v.Size && len(p.versions) == 1 {
		return damage, fmt.Errorf("all of %s is %w", v.Path, objects.ErrDamaged)
	}
	return damage, v.Err()
}

func (p *repair) hash(id string) uint64 { return maphash.String(p.seed, id) }

// A chain is the links between the records that have been written so far.
type chain struct {
	ancestors map[uint64]uint64 // of each record that has a parent: that, or one further up
	relinks   map[uint64]string // the new parents, so that a record that is repeated gets the same one
	last      map[bool]string   // the latest record, by Aside: a subagent's chain in the same file is kept apart
}

// write writes the repaired transcript.
func (p *repair) write(w io.Writer) error {
	p.changes.Relinked = 0
	p.changes.Images = 0
	j := joiner{
		repair:      p,
		chain:       chain{ancestors: map[uint64]uint64{}, relinks: map[uint64]string{}, last: map[bool]string{}},
		writtenFrom: map[uint64]int{},
	}
	out := bufio.NewWriter(w)
	for i, v := range p.versions {
		j.version = i
		j.atSeam = i > 0
		var writeErr error
		_, err := p.records(v, func(r *transcript.Record) bool {
			if j.wants(r) {
				writeErr = j.writeRecord(out, r)
			}
			return writeErr == nil
		})
		if err := errors.Join(err, writeErr); err != nil {
			return err
		}
	}
	return out.Flush()
}

// A joiner is the state of one writing of a repair.
type joiner struct {
	*repair
	chain       chain
	writtenFrom map[uint64]int // the version from which each record was written, by its identity
	version     int            // the position of the one being written
	atSeam      bool           // it follows another, and none of its records has been linked yet
	hasHeader   bool           // a record that resets the history has been written
	nextNumber  int64
}

// wants reports whether r is to be written, and notes that it will be. It leaves out what an earlier version has
// given already, and what would make the client drop the earlier versions' messages.
func (j *joiner) wants(r *transcript.Record) bool {
	identity := j.identity(r)
	if from, repeated := j.writtenFrom[identity]; repeated && from != j.version {
		return false
	}
	if j.resetter != nil && j.resetter.ResetsHistory(r) {
		if j.version > 0 && j.hasHeader {
			return false
		}
		j.hasHeader = true
	}
	if j.version < len(j.versions)-1 {
		j.writtenFrom[identity] = j.version
	}
	return true
}

// writeRecord writes r on a line of its own, with the parent and the number that it needs there.
func (j *joiner) writeRecord(w *bufio.Writer, r *transcript.Record) (err error) {
	line := r.Raw
	if j.versions[j.version].Whole {
		line = j.converter.AsLine(r)
	}
	if j.limiter != nil {
		var images int
		line, images = j.limiter.ReplaceLargeImages(line)
		j.changes.Images += images
	}
	if j.chainer != nil && r.ID != "" {
		parent := j.link(&j.chain, r, j.atSeam)
		j.atSeam = false
		if parent != r.Parent {
			j.changes.Relinked++
			line, err = j.chainer.Relink(line, parent)
		}
	}
	if err == nil && j.numberer != nil && len(j.versions) > 1 {
		line, j.nextNumber, err = j.numberer.Renumber(line, j.nextNumber)
	}
	if err == nil && len(line) > 0 {
		_, _ = w.Write(line) // a failure stays with w, and the next call returns it
		err = w.WriteByte('\n')
	}
	return err
}

// identity is equal for a record that two versions both have.
func (p *repair) identity(r *transcript.Record) uint64 {
	if p.chainer == nil { // such a client may update a record by writing its ID again
		return maphash.Bytes(p.seed, r.Raw)
	}
	return r.Identity(p.seed)
}

// link returns the parent that r should have: the record before it if its own is lost, or if r is where another
// version joins on. It never closes a loop.
func (p *repair) link(c *chain, r *transcript.Record, joining bool) string {
	id := p.hash(r.ID)
	parent := r.Parent
	previous := c.last[r.Aside]
	c.last[r.Aside] = r.ID
	if _, repeated := c.ancestors[id]; repeated {
		return cmp.Or(c.relinks[id], parent)
	}
	_, parentKept := slices.BinarySearch(p.ids, p.hash(parent))
	needsParent := !r.Restart && (joining || parent != "" && !parentKept)
	if needsParent && previous != "" && c.root(p.hash(previous)) != id {
		parent = previous
		c.relinks[id] = previous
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
