package remote

import (
	"context"
	"fmt"

	"scrollback/archive/remote/internal/git"
	"scrollback/objects"
)

// Recover calls found with the checked content of each of ids that the remote
// of the archive in dir has, whether chunk, chunk list or commit. It passes over
// what is damaged there. It takes no lock and changes nothing.
func Recover(
	ctx context.Context, dir string, options Options, ids []objects.ID, found func(content []byte) error,
) error {
	c, err := openConn(ctx, dir, options)
	if err != nil {
		return err
	}
	if err := c.recover(ids, found); err != nil {
		return fmt.Errorf("fetch from %s: %w", git.Redact(c.state.URL), err)
	}
	return nil
}

// recover does the work of Recover.
func (c *conn) recover(ids []objects.ID, found func(content []byte) error) error {
	wanted := make(map[objects.ID]bool, len(ids))
	for _, id := range ids {
		wanted[id] = true
	}
	return c.withDownload(git.Fetching, ids, func(d *download) error {
		// In the order in which objects were sent, bases come first.
		for commit := range d.index.commits {
			for i, e := range commit.entries {
				if !wanted[e.id] || !d.hasAll(e.bases) {
					continue
				}
				content, err := d.contentAt(location{&commit.entries[i], commit})
				if isUndecodable(err) {
					continue
				} else if err != nil {
					return err
				}
				if err := found(content); err != nil {
					return err
				}
				delete(wanted, e.id)
			}
		}
		return context.Cause(c.ctx)
	})
}

// contentAt returns the checked content of one copy of an object.
func (d *download) contentAt(at location) ([]byte, error) {
	if d.held[at.id].entry == at.entry {
		return d.content(at.id) // which remembers it for the deltas that follow
	}
	object, err := d.objectAt(at)
	if err != nil {
		return nil, err
	}
	return d.decode(object)
}
