package remote

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"scrollback/archive"
	"scrollback/archive/remote/internal/git"
	"scrollback/objects"
)

// errBehind is ErrUntrusted, unless the refs were listed in the middle of a push.
var errBehind = fmt.Errorf("%w", ErrUntrusted)

// ourRefs leaves out what a host adds, such as the refs of pull requests.
func ourRefs(refs map[string]git.Hash) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(refs)), func(ref string) bool { return ref != rootRef && !strings.HasPrefix(ref, machinePrefix) })
}

// A download is a checked picture of the remote, with the data of its newer bundles.
type download struct {
	keys  keys
	index *remoteIndex
	pack  *git.Pack // nil if nothing had to be fetched
	*objectSet

	opened *signedCommit
	plain  *io.SectionReader
}

func (d *download) close() {
	if d.pack != nil {
		d.pack.Close()
	}
}

// An unfetchedError names an object that lies in a bundle older than those downloaded.
type unfetchedError struct{ id objects.ID }

func (e unfetchedError) Error() string {
	return "the server did not send object " + e.id.Short()
}

// Object implements archive.Supply.
func (d *download) Object(id objects.ID) (_ objects.Object, err error) {
	at := d.held[id]
	if at.entry == nil {
		return objects.Object{}, archive.ErrUnavailable
	}
	if d.pack == nil {
		return objects.Object{}, unfetchedError{id}
	}
	if d.opened != at.commit {
		d.opened = nil
		d.plain, err = d.keys.openBundle(d.pack, at.commit)
	}
	object := objects.Object{ID: id, Encoded: make([]byte, at.size)}
	if err == nil {
		d.opened = at.commit
		_, err = io.ReadFull(io.NewSectionReader(d.plain, at.offset, at.size), object.Encoded)
	}
	if errors.Is(err, git.ErrAbsent) {
		err = unfetchedError{id}
	}
	return object, err
}

// Shared implements archive.Supply.
func (d *download) Shared(id objects.ID) bool { return d.replicated[id] }

// withDownload calls use with what is new on the remote, and with the bundles
// that hold wanted. If use turns out to need older ones, it is called again.
// A session for pushing that shows nothing new is left open.
func (v *conn) withDownload(service git.Service, wanted []objects.ID, use func(*download) error) error {
	known, doubted, widened := v.index, false, false
	for {
		d, err := v.download(service, known.before(wanted))
		if err == nil {
			err = use(d)
			d.close()
		}
		unfetched, older := errors.AsType[unfetchedError](err)
		switch {
		case errors.Is(err, errBehind) && !doubted:
			doubted, err = true, v.pause(time.Second)
		case older && !widened:
			known, wanted, widened, err = d.index, append(slices.Clone(wanted), unfetched.id), true, nil
		case (older || errors.Is(err, git.ErrAbsent)) && len(known.branches) > 0:
			known, err = &remoteIndex{}, nil
		default:
			return err
		}
		if v.closeSession(); err != nil {
			return err
		}
		service = git.Fetching
	}
}

// before returns the remoteIndex up to the first bundle, on each branch, that is needed to decode ids.
func (l *remoteIndex) before(ids []objects.ID) *remoteIndex {
	if len(ids) == 0 {
		return l
	}
	h, needed, seen := l.objects(nil), map[*signedCommit]bool{}, map[objects.ID]bool{}
	for queue := slices.Clone(ids); len(queue) > 0; queue = queue[1:] {
		if at := h.held[queue[0]]; at.entry != nil && !seen[at.id] {
			needed[at.commit], seen[at.id], queue = true, true, append(queue, at.bases...)
		}
	}
	var earlier remoteIndex
	for _, b := range l.branches {
		if first := slices.IndexFunc(b.commits, func(each *signedCommit) bool { return needed[each] }); first < 0 {
			earlier.set(&branch{b.ref, b.commits})
		} else if first > 0 {
			earlier.set(&branch{b.ref, b.commits[:first]})
		}
	}
	return &earlier
}

// download fetches and checks all that known lacks.
func (v *conn) download(service git.Service, known *remoteIndex) (*download, error) {
	session, err := v.client.Dial(v.ctx, service)
	if err == nil && service == git.Pushing && !known.matches(session.Refs) {
		session.Close()
		service = git.Fetching
		session, err = v.client.Dial(v.ctx, service)
	}
	if err != nil {
		return nil, err
	}
	if v.session = session; service == git.Fetching {
		defer v.closeSession()
	}
	d := &download{keys: v.keys, index: &remoteIndex{}}
	if wants, haves := known.negotiate(session.Refs); len(wants) > 0 {
		if d.pack, err = session.Fetch(wants, haves, stateDir(v.dir), func(done, total int) { v.progress("downloading", done, total) }); err != nil {
			return nil, err
		}
	}
	if err := v.check(d, session.Refs, known); err != nil {
		d.close()
		return nil, err
	}
	d.objectSet = d.index.objects(nil)
	return d, nil
}

// negotiate offers each tip and ever fewer of its ancestors, in case the branch was rewritten.
func (l *remoteIndex) negotiate(refs map[string]git.Hash) (wants, haves []git.Hash) {
	for _, ref := range ourRefs(refs) {
		b := l.branch(ref)
		if b.tip().commit != refs[ref] {
			wants = append(wants, refs[ref])
		}
		for back := 1; b != nil && back <= len(b.commits); back *= 2 {
			haves = append(haves, b.commits[len(b.commits)-back].commit)
		}
	}
	// A rewrite, which moves the root, gives new commits to bundles that are here already.
	if l.branch(rootRef).tip().commit != refs[rootRef] {
		for each := range l.commits {
			if n := len(each.entries); n > 0 && each.entries[n-1].offset+each.entries[n-1].size > partSize {
				haves = append(haves, each.tree)
			}
		}
	}
	return wants, slices.DeleteFunc(haves, func(have git.Hash) bool { return slices.Contains(wants, have) })
}

// check fills in d's remoteIndex, if every branch is signed and none has gone back.
func (v *conn) check(d *download, refs map[string]git.Hash, known *remoteIndex) error {
	listed := map[objects.ID][]entry{}
	for each := range v.index.commits {
		listed[each.bundle] = each.entries
	}
	least := minCounts{}
	ours := ourRefs(refs)
	for _, ref := range slices.Backward(ours) { // the root first: it tells best of a newer format
		b, err := d.readBranch(ref, refs[ref], known.branch(ref), least)
		if err != nil {
			return err
		}
		d.index.set(b)
	}
	for ref, was := range v.state.Heads {
		tip := d.index.branch(ref).tip()
		if least[ref] = max(least[ref], was.Count); tip.count == was.Count && tip.commit.String() != was.Commit {
			return fmt.Errorf("%w: branch %s was rolled back and written to again", ErrUntrusted, branchName(ref))
		}
	}
	for _, ref := range slices.Sorted(maps.Keys(least)) {
		if b := d.index.branch(ref); b == nil {
			return fmt.Errorf("%w: branch %s is gone", errBehind, branchName(ref))
		} else if b.tip().count < least[ref] {
			return fmt.Errorf("%w: branch %s was rolled back from push %d to push %d", errBehind, branchName(ref), least[ref], b.tip().count)
		}
	}
	for each := range d.index.commits {
		if each.entries != nil || each.bundle == (objects.ID{}) {
			continue
		}
		if each.entries = listed[each.bundle]; each.entries != nil {
			continue
		}
		var err error
		if each.entries, err = v.keys.listBundle(d.pack, each); err != nil {
			return fmt.Errorf("%w: the bundle in commit %.12s: %w", ErrUntrusted, each.commit, err)
		}
		if err := v.ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

// readBranch follows a branch back from tip to a signedCommit that is known, and adds to least what the root demands.
func (d *download) readBranch(ref string, tip git.Hash, known *branch, least minCounts) (*branch, error) {
	var older, newer []*signedCommit
	through := map[git.Hash]int{}
	if known != nil {
		older = known.commits
		for i, each := range older {
			through[each.commit] = i + 1
		}
	}
	for !tip.IsZero() && through[tip] == 0 {
		c, err := d.pack.Commit(tip)
		if err != nil {
			return nil, err
		}
		l, others, err := d.keys.readCommit(ref, tip, c)
		if err != nil {
			return nil, err
		}
		for other, count := range others {
			least[other] = max(least[other], count)
		}
		newer, tip = append(newer, l), c.Parent
	}
	slices.Reverse(newer)
	return &branch{ref, slices.Concat(older[:through[tip]], newer)}, nil
}
