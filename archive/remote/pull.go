package remote

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"

	"scrollback/archive"
	"scrollback/archive/remote/internal/git"
	"scrollback/internal/findings"
	"scrollback/objects"
)

// mostMissing bounds state.Missing. The list need not be complete: when any
// object on it turns up, the whole archive is checked for what it lacks.
const mostMissing = 500

// pull imports every commit of the remote that the archive lacks.
func (c *conn) pull(service git.Service) error {
	var filledGap bool
	err := c.withDownload(service, nil, func(d *download) error {
		filled, err := c.importFrom(d)
		filledGap = filledGap || filled
		return err
	})
	// The spool files of a clone are worth keeping only if the next run can go on from them.
	if err == nil || errors.Is(err, ErrUntrusted) || errors.Is(err, syscall.ENOSPC) {
		err = errors.Join(err, git.RemoveSpool(stateDir(c.dir)))
	}
	if err != nil {
		return err
	}
	if filledGap || slices.ContainsFunc(c.state.Missing, c.held.has) {
		return c.completeVersions()
	}
	return nil
}

// importFrom stores the commits of d that the archive lacks, and makes d's index
// the conn's. It reports whether it filled a gap that is on record as a loss.
func (c *conn) importFrom(d *download) (filledGap bool, err error) {
	c.held = d.objectSet
	nothingNew := c.session != nil && !d.fetched() && c.state.UpToDate
	if err := c.readArchive(nothingNew); err != nil || c.onlyRecent {
		return false, err
	}
	gapsBefore := countGaps(c.commits)
	if err := c.importCommits(d); err != nil {
		return false, err
	}
	gaps := countGaps(c.commits)
	if gaps > gapsBefore {
		findings.Suspect(c.dir, "a pull could not get some commits from the remote")
	}
	c.index = d.index
	c.noteDamage(d, gaps)
	c.notePushed(c.held)
	if d.fetched() || chainedRemovalsDigest(c.commits) != c.state.Purged {
		c.state.UpToDate = false
	}
	if !d.fetched() {
		return gaps < gapsBefore, nil
	}
	if d.spool != nil {
		if err := c.client.SyncLocal(c.ctx, d.spool.Hashes(), d.index.refs()); err != nil {
			return false, err
		}
	}
	return gaps < gapsBefore, c.saveProgress()
}

// importCommits stores the commits of d that are not among c.commits, and reads those again.
func (c *conn) importCommits(d *download) error {
	here := make(map[objects.ID]bool, len(c.commits))
	for _, commit := range c.commits {
		here[commit.ID] = true
	}
	lacking := slices.DeleteFunc(d.commitIDs(), func(id objects.ID) bool { return here[id] })
	if len(lacking) == 0 {
		return c.finishRemovals()
	}
	err := archive.Adopt(c.dir, lacking, d, &c.result.Pulled, func(done, total int) error {
		c.progress("storing", done, total)
		return errors.Join(c.noteMissing(d), context.Cause(c.ctx))
	})
	if err := errors.Join(err, c.noteMissing(d)); err != nil {
		return err
	}
	return c.readArchive(false)
}

// finishRemovals takes forgotten bytes out of the store, in case the pull that
// brought the removal was cut short. Any writer does that, so a busy archive is left alone.
func (c *conn) finishRemovals() error {
	if chainedRemovalsDigest(c.commits) == c.state.Purged || archive.Busy(c.dir) {
		return nil
	}
	return touchArchive(c.dir)
}

// touchArchive opens the archive in dir for writing, and closes it. That creates
// it if need be, and finishes whatever the last writer left undone.
func touchArchive(dir string) error {
	w, err := archive.Lock(dir)
	if err != nil {
		return err
	}
	return w.Close()
}

// noteMissing records the objects that an import has asked d for in vain.
func (c *conn) noteMissing(d *download) error {
	unavailable := d.unavailable
	d.unavailable = nil
	// An import also asks for pruned objects, which it can do without.
	if len(unavailable) == 0 || len(c.result.Pulled.Incomplete) == 0 {
		return nil
	}
	for _, id := range unavailable {
		if len(c.state.Missing) < mostMissing && !slices.Contains(c.state.Missing, id) {
			c.state.Missing = append(c.state.Missing, id)
		}
	}
	findings.Suspect(c.dir, "a pull could not get all of some versions from the remote")
	return c.state.save(c.dir)
}

// noteDamage records in the result and the state whether d has come upon damage.
func (c *conn) noteDamage(d *download, gaps int) {
	c.result.Damage = d.describeDamage()
	c.result.Gaps = 0
	c.damagedRepo = nil
	switch {
	case len(c.result.Damage) > 0:
		c.result.Gaps = gaps
		c.damagedRepo = d.repo
		c.state.recordDamage(d.index.isDamaged())
	case c.state.Damage != nil && c.state.Damage.EveryPullSees:
		c.state.Damage = nil
	}
}

// completeVersions has the archive fetch the objects that earlier pulls could
// not get. The check that this involves also brings the record of losses up to date.
func (c *conn) completeVersions() error {
	var stillMissing []objects.ID
	fetch := func(lost []objects.ID, found func(content []byte) error) error {
		stillMissing = slices.DeleteFunc(slices.Clone(lost), c.held.has)
		return c.recover(lost, found)
	}
	report, err := archive.Repair(c.dir, archive.RepairOptions{
		Fetch:    fetch,
		Progress: func(done, total int) { c.progress("completing", done, total) },
	})
	if err != nil {
		return fmt.Errorf("complete what earlier pulls lacked: %w", err)
	}
	c.result.Completed += report.Healed
	c.state.Missing = stillMissing[:min(len(stillMissing), mostMissing)]
	return c.readArchive(false)
}

// readArchive reads all commits or, if recent ones will do, perhaps just those.
func (c *conn) readArchive(recentWillDo bool) error {
	opened, err := archive.Open(c.dir)
	if err != nil {
		return err
	}
	c.archive = opened
	c.onlyRecent = false
	if recentWillDo && !c.mayHaveLostCommits() {
		c.commits, c.onlyRecent = opened.RecentCommits(c.state.Pushed)
	}
	if !c.onlyRecent {
		c.commits, err = opened.Commits()
	}
	return errors.Join(err, opened.Close())
}

// lacksPushedCommits reports whether some machine's commits here end before the last that was seen on the remote.
func (c *conn) lacksPushedCommits() bool {
	heads := c.archive.Heads()
	for machine, pushed := range c.state.Pushed {
		if heads[machine] < pushed {
			return true
		}
	}
	return false
}

// mayHaveLostCommits reports whether the archive may lack commits that it once had, and the remote still has.
func (c *conn) mayHaveLostCommits() bool {
	if c.lacksPushedCommits() {
		return true
	}
	record, err := findings.Read(c.dir)
	return err != nil || record.Suspicion != "" || len(record.LostCommits)+len(record.Faults) > 0
}

// notePushed raises state.Pushed to those of the archive's commits that are in onRemote.
func (c *conn) notePushed(onRemote *objectSet) {
	if c.state.Pushed == nil {
		c.state.Pushed = map[string]uint64{}
	}
	for _, commit := range c.commits {
		if onRemote.has(commit.ID) {
			c.state.Pushed[commit.Machine] = max(c.state.Pushed[commit.Machine], commit.Seq)
		}
	}
}
