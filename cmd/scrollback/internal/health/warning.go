package health

import (
	"errors"
	"fmt"

	"scrollback/archive"
	"scrollback/archive/remote"
	"scrollback/cmd/scrollback/internal/runlog"
	"scrollback/internal/findings"
	"scrollback/internal/homepath"
)

// Warning returns the gravest problem that a few small files show, or "". It
// opens no store, takes no lock and writes nothing. The archive ought to exist.
func Warning(subject Subject) string {
	if err := archive.Exists(subject.Archive); errors.Is(err, archive.ErrNoArchive) {
		return missingArchiveProblem(subject.Archive)
	} else if err != nil {
		return openProblem(err)
	}
	if subject.ConfigErr != nil {
		return configProblem(subject.ConfigErr)
	}
	record, _ := findings.Read(subject.Archive) // a fault that lasts also fails the snapshots
	if problems := record.Problems(); len(problems) > 0 {
		return problems[0]
	}
	if problem := runsProblem(subject); problem != "" {
		return problem
	}
	status, err := remote.StatusOf(subject.Archive, nil)
	if err != nil && !errors.Is(err, remote.ErrNoRemote) {
		return remoteSettingsProblem(err)
	}
	if status.Damaged {
		return damagedRemoteProblem
	}
	if isOverdue(status.FailingSince) {
		return fmt.Sprintf("The backup to the remote has been failing for %s. `scrollback push` says why.",
			daysSince(status.FailingSince))
	}
	return ""
}

// runsProblem returns what the log's marks show to be wrong with snapshots, or "".
func runsProblem(subject Subject) string {
	log := subject.Log()
	if lastSnapshotFailed(log) {
		return failedSnapshotProblem
	}
	if log.Has(runlog.UnreadFiles) {
		return "Some files cannot be archived. `scrollback snapshot` names them."
	}
	if last, expected := lastSignOfSchedule(subject); expected && isOverdue(last) {
		return stoppedScheduleProblem(last)
	}
	if last := log.Last(runlog.Snapshot); snapshotsStopped(subject, last) {
		return stoppedSnapshotsProblem(last)
	}
	return ""
}

func missingArchiveProblem(dir string) string {
	return fmt.Sprintf("There is no archive in %s, so nothing is being archived. "+
		"Mount its disk, or start a new one with `scrollback install`.", homepath.Shorten(dir))
}
