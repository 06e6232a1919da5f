package remote

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"scrollback/archive"
	"scrollback/archive/internal/recent"
	"scrollback/archive/remote/internal/git"
	"scrollback/objects"
)

// pull adopts every commit of the remote that the archive lacks.
func (v *conn) pull(service git.Service) error {
	return v.withDownload(service, nil, func(d *download) error {
		if err := v.readArchive(v.session != nil && d.pack == nil && v.state.UpToDate); err != nil || v.partial {
			v.held = d.objectSet
			return err
		}
		here := make(map[objects.ID]bool, len(v.commits))
		for _, c := range v.commits {
			here[c.ID] = true
		}
		var lacking []objects.ID
		for id, at := range d.held {
			if at.kind == kindCommit && !here[id] {
				lacking = append(lacking, id)
			}
		}
		if len(lacking) > 0 {
			err := archive.Adopt(v.dir, lacking, d, &v.result.Pulled, func(done, total int) error {
				v.progress("storing", done, total)
				return context.Cause(v.ctx)
			})
			if err != nil {
				return err
			}
			if err := v.readArchive(false); err != nil {
				return err
			}
		}
		v.index, v.held = d.index, d.objectSet
		v.state.UpToDate = v.state.UpToDate && chainedRemovalsDigest(v.commits) == v.state.Purged
		if v.notePushed(v.held); d.pack == nil {
			return nil
		}
		return v.remember()
	})
}

// readArchive reads all commits or, if recent ones will do, perhaps just those.
func (v *conn) readArchive(recentWillDo bool) (err error) {
	if v.archive, err = archive.Open(v.dir); err != nil {
		return err
	}
	if v.partial = false; recentWillDo {
		v.commits, v.partial = v.archive.RecentCommits(v.state.Pushed)
	}
	if !v.partial {
		v.commits, err = v.archive.Commits()
	}
	return errors.Join(err, v.archive.Close())
}

func (v *conn) notePushed(remote *objectSet) {
	if v.state.Pushed == nil {
		v.state.Pushed = map[string]uint64{}
	}
	for _, c := range v.commits {
		if remote.has(c.ID) {
			v.state.Pushed[c.Machine] = max(v.state.Pushed[c.Machine], c.Seq)
		}
	}
}

// Recover calls found with the checked content of each of ids that the remote
// of the archive in dir has. It takes no lock and changes nothing.
func Recover(ctx context.Context, dir string, options Options, ids []objects.ID, found func(content []byte) error) error {
	v, err := resume(ctx, dir, options)
	if err != nil {
		return err
	}
	err = v.withDownload(git.Fetching, ids, func(d *download) error {
		var contents recent.Contents
		var read func(objects.ID) ([]byte, error)
		read = func(id objects.ID) ([]byte, error) {
			return contents.Get(id, func() ([]byte, error) {
				object, err := d.Object(id)
				if err != nil {
					return nil, err
				}
				return object.Decode(read)
			})
		}
		wanted := make(map[objects.ID]bool, len(ids))
		for _, id := range ids {
			wanted[id] = d.has(id)
		}
		// In the order in which they were sent, bases come first.
		for each := range d.index.commits {
			for _, e := range slices.DeleteFunc(slices.Clone(each.entries), func(e entry) bool { return !wanted[e.id] }) {
				content, err := read(e.id)
				if err == nil {
					err = found(content)
				}
				if err != nil {
					return err
				}
			}
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("fetch from %s: %w", git.Redact(v.state.URL), err)
	}
	return nil
}
