package archive

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"scrollback/objects"
)

// A Backup is a copy of an archive elsewhere, whose objects have been checked.
type Backup struct {
	// Commits lists the commits that can be read from it.
	Commits []objects.ID
	// Lost lists the commits of this archive that it should have, and lacks.
	Lost []*Commit
	// Has reports whether an object can be read from it.
	Has func(objects.ID) bool
	// Content reads an object that it has.
	Content func(objects.ID) ([]byte, error)
}

// VerifyBackup reports the versions that a new machine could not recover from
// backup. It takes nothing from a but the names of sessions.
func (a *Archive) VerifyBackup(backup Backup) (*Report, error) {
	commits := slices.Clone(backup.Lost)
	for _, id := range backup.Commits {
		encoded, err := backup.Content(id)
		if err != nil {
			return nil, err
		}
		commit, err := decodeCommit(encoded)
		if err != nil {
			return nil, err
		}
		commits = append(commits, commit)
	}
	sortCommits(commits)
	markRemoved(commits)

	check := backupCheck{Backup: backup, needed: map[objects.ID]bool{}}
	report := &Report{Commits: len(backup.Commits), Faults: check.describeLostCommits(commits)}
	for key, changes := range changesByFile(commits, nil) {
		loss, err := check.findLoss(key, changes)
		if err != nil {
			return nil, err
		}
		if len(loss.Versions) == 0 {
			continue
		}
		if session := a.SessionOf(a.catalog.file(key)); session != nil {
			loss.Session = session.ID
			loss.Title = session.Title
		}
		report.Losses = append(report.Losses, loss)
	}
	report.Objects = len(check.needed) + len(backup.Commits)
	slices.SortFunc(report.Losses, func(a, b Loss) int { return strings.Compare(a.Path, b.Path) })
	return report, nil
}

// A backupCheck follows the commits of a Backup to their objects.
type backupCheck struct {
	Backup
	needed map[objects.ID]bool // the chunks and chunk lists met so far
}

// describeLostCommits returns a line for each machine whose numbers the backup does not have in full.
func (b *backupCheck) describeLostCommits(commits []*Commit) []string {
	last := map[string]uint64{}
	present := map[string]uint64{}
	for _, commit := range commits {
		last[commit.Machine] = max(last[commit.Machine], commit.Seq)
		if b.Has(commit.ID) {
			present[commit.Machine]++
		}
	}
	var lines []string
	for _, machine := range slices.Sorted(maps.Keys(last)) {
		if present[machine] < last[machine] {
			lines = append(lines, fmt.Sprintf("the remote lacks %d of the %d commits of machine %s",
				last[machine]-present[machine], last[machine], machine))
		}
	}
	return lines
}

// findLoss returns a Loss that lists the versions of one file which cannot be recovered, if any.
func (b *backupCheck) findLoss(key FileKey, changes []datedChange) (Loss, error) {
	path := changes[len(changes)-1].Path
	loss := Loss{Client: key.Client, Path: path, Session: locate(key.Client, path).Session}
	for _, change := range changes {
		complete, err := b.hasVersion(change.Content)
		if err != nil {
			return loss, err
		}
		loss.Current = !complete || !b.Has(change.commit.ID)
		if loss.Current {
			loss.Versions = append(loss.Versions, change.commit.ID)
		} else {
			loss.Intact = change.commit.ID
		}
	}
	return loss, nil
}

// hasVersion reports whether the backup has a chunk list and all of its chunks.
func (b *backupCheck) hasVersion(list objects.ID) (bool, error) {
	b.needed[list] = true
	if !b.Has(list) {
		return false, nil
	}
	content, err := b.Content(list)
	if err != nil {
		return false, err
	}
	chunks, err := decodeChunkList(content)
	if err != nil {
		return false, err
	}
	complete := true
	for _, chunk := range chunks {
		b.needed[chunk.id] = true
		complete = complete && b.Has(chunk.id)
	}
	return complete, nil
}
