package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"scrollback/archive"
	"scrollback/archive/remote/internal/git"
	"scrollback/internal/recent"
	"scrollback/objects"
)

// errBehind means that a branch is older than it should be. It is an ErrUntrusted,
// but worth one more try, since the refs may have been listed in the middle of a push.
var errBehind = fmt.Errorf("%w", ErrUntrusted)

// ourRefs lists the root and the machines' branches in order. It leaves out what
// a host adds, such as the refs of pull requests.
func ourRefs(refs map[string]git.Hash) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(refs)), func(ref string) bool {
		return ref != rootRef && !strings.HasPrefix(ref, machinePrefix)
	})
}

// A download is a checked index of the whole remote, with the data of those
// bundles that were not known before. It is an archive.Supply.
type download struct {
	ctx   context.Context
	keys  keys
	index *remoteIndex
	*objectSet

	// The git objects come from spool or from repo. Both are nil if nothing had to be fetched.
	source git.Objects
	spool  *git.Download
	repo   *git.Repository
	// gitErr is why git could not serve the repository, if repo is read instead.
	gitErr error

	open     *signedCommit     // the commit whose bundle was read last
	plain    *io.SectionReader // that bundle's plain text
	contents recent.Contents[objects.ID]
	// unavailable collects the objects that were asked for, and that the remote lacks.
	unavailable []objects.ID
}

// fetched reports whether the download has any data, or only repeats what was known.
func (d *download) fetched() bool { return d.spool != nil || d.repo != nil }

func (d *download) close() {
	if d.spool != nil {
		d.spool.Close()
	}
}

// An unfetchedError names an object that lies in a bundle older than those downloaded.
type unfetchedError struct{ id objects.ID }

func (e unfetchedError) Error() string {
	return "the server did not send object " + e.id.Short()
}

// A damagedBundleError names a commit whose bundle was sound when it was listed, and no longer is.
type damagedBundleError struct {
	commit *signedCommit
	cause  error
}

func (e damagedBundleError) Error() string {
	return fmt.Sprintf("the bundle in commit %.12s: %v", e.commit.hash, e.cause)
}

// Object implements archive.Supply.
func (d *download) Object(id objects.ID) (objects.Object, error) {
	if err := context.Cause(d.ctx); err != nil {
		return objects.Object{}, err
	}
	if !d.has(id) {
		d.unavailable = append(d.unavailable, id)
		return objects.Object{}, archive.ErrUnavailable
	}
	return d.objectAt(d.held[id])
}

// Shared implements archive.Supply.
func (d *download) Shared(id objects.ID) bool { return d.replicated[id] }

// objectAt reads the stored form of one copy of an object.
func (d *download) objectAt(at location) (objects.Object, error) {
	object := objects.Object{ID: at.id, Encoded: make([]byte, at.size)}
	err := d.openBundle(at.commit)
	if err == nil {
		_, err = io.ReadFull(io.NewSectionReader(d.plain, at.offset, at.size), object.Encoded)
	}
	switch {
	case errors.Is(err, git.ErrAbsent):
		err = unfetchedError{at.id}
	case errors.Is(err, git.ErrDamaged):
		err = damagedBundleError{at.commit, err}
	}
	return object, err
}

// openBundle makes d.plain the plain text of a commit's bundle.
func (d *download) openBundle(commit *signedCommit) error {
	if d.open == commit {
		return nil
	}
	plain, err := d.keys.openBundle(d.source, commit)
	if err != nil {
		return err
	}
	d.open = commit
	d.plain = plain
	return nil
}

// content returns the decoded and checked content of an object that the remote has.
func (d *download) content(id objects.ID) ([]byte, error) {
	return d.contents.Get(id, func() ([]byte, error) {
		object, err := d.Object(id)
		if err != nil {
			return nil, err
		}
		return d.decode(object)
	})
}

// decode returns an object's checked content. A failure to read one of its
// bases is returned as it is, and not as damage to the object.
func (d *download) decode(object objects.Object) ([]byte, error) {
	var baseErr error
	content, err := object.Decode(func(base objects.ID) ([]byte, error) {
		var content []byte
		content, baseErr = d.content(base)
		return content, baseErr
	})
	if baseErr != nil {
		return nil, baseErr
	}
	return content, err
}

// withDownload calls use with what is new on the remote, and with the bundles
// that hold wanted. If use turns out to need older ones, it is called again.
// A session for pushing that shows nothing new is left open.
func (c *conn) withDownload(service git.Service, wanted []objects.ID, use func(*download) error) error {
	known := c.index.soundPart()
	var waited, widened bool
	for {
		d, err := c.download(service, known.before(wanted))
		if err == nil {
			err = d.usePastDamage(use)
			d.close()
		}
		unfetched, needsOlder := errors.AsType[unfetchedError](err)
		switch {
		case errors.Is(err, errBehind) && !waited:
			waited = true
			err = c.pause(time.Second)
		case needsOlder && !widened:
			// First fetch just the bundles from the one that was missed.
			widened = true
			known = d.index
			wanted = append(slices.Clone(wanted), unfetched.id)
			err = nil
		case (needsOlder || errors.Is(err, git.ErrAbsent)) && len(known.branches) > 0:
			known = &remoteIndex{}
			err = nil
		default:
			return err
		}
		c.closeSession()
		if err != nil {
			return err
		}
		service = git.Fetching
	}
}

// download fetches and checks all that known lacks. If git fails to serve a
// repository on this machine, it reads the repository's files instead.
func (c *conn) download(service git.Service, known *remoteIndex) (*download, error) {
	c.closeSession()
	var gitErr error
	if !c.bypassGit {
		d, err := c.downloadThroughGit(service, known)
		if err == nil || !c.mayBypassGit(err) {
			return d, err
		}
		gitErr = err
		c.closeSession()
	}
	repo, err := c.client.OpenLocal(c.ctx)
	switch {
	case err != nil:
		return nil, err
	case repo == nil && gitErr != nil:
		return nil, gitErr
	case repo == nil:
		return c.downloadThroughGit(service, known)
	}
	d := &download{ctx: c.ctx, keys: c.keys, source: repo.Objects, repo: repo, gitErr: gitErr}
	if err := c.buildIndex(d, repo.Refs, known); err != nil {
		return nil, err
	}
	return d, nil
}

// mayBypassGit reports whether a repository's files are worth reading after git
// has failed with err. A disk that git has waited for in vain would hang this process.
func (c *conn) mayBypassGit(err error) bool {
	return context.Cause(c.ctx) == nil && !errors.Is(err, git.ErrTimeout)
}

// downloadThroughGit is download by way of git's server.
func (c *conn) downloadThroughGit(service git.Service, known *remoteIndex) (*download, error) {
	session, err := c.client.Dial(c.ctx, service)
	if err == nil && service == git.Pushing && !known.matches(session.Refs) {
		session.Close()
		service = git.Fetching
		session, err = c.client.Dial(c.ctx, service)
	}
	if err != nil {
		return nil, err
	}
	c.session = session
	if service == git.Fetching {
		defer c.closeSession()
	}
	d := &download{ctx: c.ctx, keys: c.keys}
	err = c.fetch(d, session, known)
	if err == nil {
		err = c.buildIndex(d, session.Refs, known)
	}
	if err != nil {
		d.close()
		return nil, err
	}
	return d, nil
}

// fetch downloads into d the git objects that known lacks. A download of the
// whole remote keeps its spool files, so that an interrupted clone can go on.
func (c *conn) fetch(d *download, session *git.Session, known *remoteIndex) error {
	wants, haves := known.negotiate(session.Refs)
	if len(wants) == 0 {
		return nil
	}
	spool := git.NewDownload(stateDir(c.dir))
	if c.locked && len(known.branches) == 0 {
		resumed, err := git.ResumeDownload(stateDir(c.dir))
		if err != nil {
			return err
		}
		spool = resumed
	}
	d.spool = spool
	d.source = spool.Objects
	return session.Fetch(wants, haves, spool, func(done, total int) { c.progress("downloading", done, total) })
}
