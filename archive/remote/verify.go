package remote

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"scrollback/archive"
	"scrollback/archive/remote/internal/git"
	"scrollback/objects"
)

// A Report is what a check of the whole remote found.
type Report struct {
	// Report lists the damage as Faults, and the versions that a new machine could not recover as Losses.
	*archive.Report
	// Unpushed counts the commits that are here, and have not yet been sent.
	Unpushed int
	// Repaired is what Repair did.
	Repaired Result
	// Obstacle says why Repair left damage in place, or is empty.
	Obstacle string

	index       *remoteIndex
	damage      []string            // the lines of Faults that describe the repository
	undecodable map[objects.ID]bool // see conn.undecodable
}

// Verify checks that a new machine could recover everything from the remote of
// the archive in dir. It downloads all of it, whatever the index says, checks
// every signature, and decrypts, decodes and hashes every object. It changes
// neither the remote nor the archive, but notes the outcome for StatusOf.
func Verify(ctx context.Context, dir string, options Options) (*Report, error) {
	c, err := openConn(ctx, dir, options)
	if err != nil {
		return nil, err
	}
	c.index = &remoteIndex{}
	var report *Report
	err = c.withDownload(git.Fetching, nil, func(d *download) (err error) {
		report, err = c.verify(d)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("verify %s: %w", git.Redact(c.state.URL), err)
	}
	if len(report.damage) == 0 && c.state.Damage == nil {
		return report, nil
	}
	return report, recordReport(ctx, dir, report)
}

// verify checks a download of the whole remote, and compares it with the archive.
func (c *conn) verify(d *download) (*Report, error) {
	report := &Report{index: d.index, undecodable: map[objects.ID]bool{}}
	if err := c.decodeAll(d, report.undecodable); err != nil {
		return nil, err
	}
	if d.repo == nil {
		// Git serves a pack whose index is damaged, until it happens to need the damaged part.
		repo, err := c.client.OpenLocal(c.ctx)
		if err != nil {
			return nil, err
		}
		d.repo = repo
	}
	report.damage = d.describeDamage()
	if d.gitErr != nil && len(report.damage) == 0 {
		return nil, fmt.Errorf("no object is damaged, but git cannot serve the repository: %w", d.gitErr)
	}
	if err := c.readArchive(false); err != nil {
		return nil, err
	}
	backup := archive.Backup{Commits: d.commitIDs(), Has: d.has, Content: d.content}
	for _, commit := range c.commits {
		switch {
		case d.has(commit.ID):
		case commit.Seq <= c.state.Pushed[commit.Machine] && len(report.damage) > 0:
			backup.Lost = append(backup.Lost, commit)
		default:
			report.Unpushed++
		}
	}
	checked, err := c.archive.VerifyBackup(backup)
	if err = errors.Join(err, c.archive.Close()); err != nil {
		return nil, err
	}
	checked.Faults = slices.Concat(report.damage, checked.Faults)
	report.Report = checked
	return report, nil
}

// decodeAll decodes and hashes every copy of every object whose bases the
// remote has. A bundle with a wrong one is marked damaged, and added to undecodable.
func (c *conn) decodeAll(d *download, undecodable map[objects.ID]bool) error {
	var done, total int
	for commit := range d.index.commits {
		total += len(commit.entries)
	}
	for commit := range d.index.commits {
		var sound []entry
		for i, e := range commit.entries {
			done++
			c.progress("verifying", done, total)
			err := context.Cause(c.ctx)
			if err == nil && d.hasAll(e.bases) {
				_, err = d.contentAt(location{&commit.entries[i], commit})
			}
			if err == nil {
				sound = append(sound, e)
			} else if !isUndecodable(err) {
				return err
			}
		}
		if len(sound) < len(commit.entries) {
			undecodable[commit.bundle] = true
			d.markDamaged(commit, errUndecodable, sound)
		}
	}
	return nil
}

// recordReport notes in the state whether the remote is damaged. It also takes
// the damaged commits out of the saved index, so that no push counts on them.
func recordReport(ctx context.Context, dir string, report *Report) error {
	lock, err := takeLock(ctx, dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	s, err := readState(dir)
	if err != nil {
		return err
	}
	if len(report.damage) == 0 {
		s.Damage = nil
		return s.save(dir)
	}
	damaged := map[git.Hash]bool{}
	for commit := range report.index.commits {
		damaged[commit.hash] = commit.damage != nil
	}
	index := loadIndex(dir).upTo(func(commit *signedCommit) bool { return damaged[commit.hash] })
	s.recordDamage(report.index.isDamaged() && len(report.undecodable) == 0)
	return errors.Join(index.save(dir), s.save(dir))
}
