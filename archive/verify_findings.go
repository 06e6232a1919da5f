package archive

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"time"

	"scrollback/internal/findings"
	"scrollback/internal/lockfile"
	"scrollback/objects"
)

// What is known of damage is kept by package findings, which `status` reads.
// This file is where checks, and reads that come upon damage, write to it.

// recordReport replaces what is on record of the files that report covers.
func (a *Archive) recordReport(report *Report) error {
	return findings.Update(a.dir, func(record *findings.Record) {
		record.FailedChecks = 0
		record.CheckFailure = ""
		record.Faults = report.repairable[:min(len(report.repairable), mostRecordedFaults)]
		record.SetLostCommits(report.lostCommits)

		// A file that has been forgotten since is no loss.
		losses := slices.DeleteFunc(slices.Clone(record.Losses), func(loss findings.Loss) bool {
			key := FileKey{loss.Client, loss.Key}
			return report.scope.includes(key) || a.catalog.file(key) == nil
		})
		for _, loss := range report.Losses {
			losses = append(losses, loss.asFinding())
		}
		record.SetLosses(losses)

		if report.scope == nil {
			record.LastFullCheck = time.Now().UTC()
			record.Suspicion = ""
			record.Examined = nil
			for _, dir := range report.examined {
				record.Examined = append(record.Examined, filepath.Base(dir))
			}
		}
	})
}

// mostRecordedFaults keeps the record small, since a hook reads it.
const mostRecordedFaults = 10

func (l Loss) asFinding() findings.Loss {
	finding := findings.Loss{Client: l.Client, Key: l.key.Key, Path: l.Path, Session: l.Session}
	for _, commit := range l.Versions {
		finding.Versions = append(finding.Versions, commit.Short())
	}
	return finding
}

// recordFailedCheck notes a check that did not finish, unless it only had to give way to a signal or another run.
func recordFailedCheck(dir string, cause error) {
	_, held := errors.AsType[*lockfile.HeldError](cause)
	switch {
	case held, errors.Is(cause, context.Canceled):
	case errors.Is(cause, objects.ErrBroken):
		findings.Suspect(dir, cause.Error())
	default:
		// The caller reports cause, which matters more than a failure to note it.
		_ = findings.Update(dir, func(record *findings.Record) {
			record.FailedChecks++
			record.CheckFailure = cause.Error()
		})
	}
}

// dropRemovedLosses takes the files that have been forgotten off the record of losses.
func (a *Archive) dropRemovedLosses() error {
	record, err := findings.Read(a.dir)
	if err != nil || len(record.Losses) == 0 {
		return err
	}
	return findings.Update(a.dir, func(record *findings.Record) {
		record.Losses = slices.DeleteFunc(record.Losses, func(loss findings.Loss) bool {
			return a.catalog.file(FileKey{loss.Client, loss.Key}) == nil
		})
	})
}

// noteDamage records err if it is damage, met in reading a version that commit
// brought, and returns it. It does so only while the catalog is current: to a
// reader whom a forget has overtaken, what was removed looks damaged.
func (a *Archive) noteDamage(commit objects.ID, err error) error {
	if isDamage(err) && a.current() {
		suspect(a.dir, commit, err)
	}
	return err
}

// suspect records damage in a version that commit brought, unless a check has already recorded that loss.
func suspect(dir string, commit objects.ID, damage error) {
	record, err := findings.Read(dir)
	known := slices.ContainsFunc(record.Losses, func(loss findings.Loss) bool {
		return slices.Contains(loss.Versions, commit.Short())
	})
	if err == nil && (!known || errors.Is(damage, objects.ErrBroken)) {
		findings.Suspect(dir, damage.Error())
	}
}

// suspectUnlessLossKnown records damage that cannot be tied to a version. While
// any loss is on record it may well be the same, and is left for the checks to find.
func suspectUnlessLossKnown(dir string, damage error) {
	if record, err := findings.Read(dir); err == nil && len(record.Losses) == 0 {
		findings.Suspect(dir, damage.Error())
	}
}

func isDamage(err error) bool {
	return errors.Is(err, objects.ErrDamaged) || errors.Is(err, objects.ErrBroken)
}
