package health

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"scrollback/archive"
	"scrollback/archive/clients"
	"scrollback/archive/remote"
	"scrollback/archive/transcript"
	"scrollback/cmd/scrollback/internal/runlog"
	"scrollback/cmd/scrollback/internal/secrets"
	"scrollback/cmd/scrollback/internal/when"
	"scrollback/cmd/scrollback/internal/wording"
	"scrollback/internal/findings"
	"scrollback/internal/osutil"
	"scrollback/internal/source"
	"scrollback/objects"
	"scrollback/snapshot"
)

// A checker fills in a Report.
type checker struct {
	Report
	subject Subject
	log     runlog.Log
	opened  *archive.Archive // empty if there is none, or it cannot be opened
	census  archive.Census
	pending snapshot.Result // what a snapshot would do now
}

// Check examines the subject. It always answers: what it cannot examine is a
// problem in the report. It takes no snapshot, uses no network, and never creates an archive.
func Check(subject Subject) *Report {
	c := &checker{subject: subject, log: subject.Log(), opened: archive.Empty()}
	c.Report = Report{ // lists that are empty are [] in JSON
		Archive: subject.Archive, Problems: []string{}, Clients: []Client{}, Sources: []Source{}, MissingSources: []Source{},
		Losses: []findings.Loss{}, Damaged: []Mention{}, CutOff: []Mention{}, Forgotten: []Mention{},
		Interrupted: []Mention{}, SetAside: []string{}, SafeToDelete: []string{},
	}
	if subject.ConfigErr != nil {
		c.ConfigError = subject.ConfigErr.Error()
		c.problemf("%s", configProblem(subject.ConfigErr))
	}
	c.open()
	defer func() { _ = c.opened.Close() }() // it was only read

	c.checkFindings()
	c.checkContents()
	c.previewSnapshot()
	c.checkTriggers()
	c.checkRemote()
	c.checkSnapshots()
	c.checkSources()
	if err := c.opened.Err(); err != nil {
		c.ArchiveError = err.Error()
		c.problemf("%s", openProblem(err))
	}
	c.Format, _ = archive.Format(subject.Archive) // ArchiveError has any failure
	c.Secrets = secrets.LastSummary(subject.Archive)
	c.RedactedOnDisk = secrets.StillOnDisk(subject.Archive)
	c.Protected = len(c.Problems) == 0
	return &c.Report
}

func (c *checker) open() {
	opened, err := archive.Open(c.Archive)
	if errors.Is(err, archive.ErrNoArchive) {
		return // checkTriggers knows whether there ought to be one
	}
	c.Exists = true
	c.BytesStored = osutil.DiskUsage(c.Archive)
	if err != nil {
		c.ArchiveError = err.Error()
		c.problemf("%s", openProblem(err))
		return
	}
	c.opened = opened
}

func configProblem(err error) string {
	return fmt.Sprintf("No snapshot is taken until the settings are corrected: %v", err)
}

func openProblem(err error) string {
	return "The archive cannot be opened: " + withAdvice(err)
}

// withAdvice words an error, with the command that repairs it if it is damage.
func withAdvice(err error) string {
	if errors.Is(err, objects.ErrBroken) || errors.Is(err, objects.ErrDamaged) {
		return err.Error() + ". Run `scrollback verify --repair`."
	}
	return err.Error()
}

// checkFindings reports what checks and other runs have found out about damage.
func (c *checker) checkFindings() {
	if !c.Exists {
		return
	}
	record, err := findings.Read(c.Archive)
	if err != nil {
		c.problemf("The results of the last check cannot be read: %v", err)
	}
	c.Problems = append(c.Problems, record.Problems()...)
	c.Losses = append(c.Losses, record.Losses...)
	if !runlog.InFuture(record.LastFullCheck) {
		c.LastFullCheck = when.ForJSON(record.LastFullCheck)
	}
	c.SetAside = append(c.SetAside, objects.At(c.Archive).SetAside()...)
	for _, dir := range c.SetAside {
		if c.ArchiveError == "" && record.IsSafeToDelete(dir) {
			c.SafeToDelete = append(c.SafeToDelete, dir)
		}
	}
}

// checkContents counts what the archive holds, and notes the damage that its catalog knows of.
func (c *checker) checkContents() {
	c.census = c.opened.Census()
	c.Bytes = c.census.Bytes
	c.Sessions = c.census.Sessions
	c.SessionsGone = c.opened.CountGone(c.subject.Sources)
	damaged := 0
	for _, f := range c.census.Unreadable {
		if !c.isKnownLoss(f) {
			damaged++
		}
	}
	if damaged > 0 {
		c.problemf("The archive cannot read %s. Run `scrollback verify --repair`.", wording.Count(damaged, "file"))
		c.SafeToDelete = []string{}
	}
	for _, s := range c.census.Flawed {
		if slices.ContainsFunc(s.Files, wasDamagedAtSource) {
			c.Damaged = append(c.Damaged, mentionOf(s, s.Ended))
		}
	}
}

// isKnownLoss reports whether a check has found f to be lost, and so has named it or seen it accepted.
func (c *checker) isKnownLoss(f *archive.File) bool {
	return slices.ContainsFunc(c.Losses, func(loss findings.Loss) bool {
		return loss.Client == f.Client && loss.Key == f.Key
	})
}

// wasDamagedAtSource reports whether f is a transcript that was damaged before it was archived.
// A torn last line counts only after a minute, in case the snapshot caught the client writing it.
func wasDamagedAtSource(f *archive.File) bool {
	if !f.Role.IsTranscript() {
		return false
	}
	version := f.Best()
	staysTorn := version.Damage()&transcript.Torn != 0 && time.Since(version.ModTime).Abs() > time.Minute
	// A client with a database deletes the messages that the person takes back.
	_, deletesRows := clients.Named(f.Client).(source.Database)
	return version.Lacks > 0 && !deletesRows || version.Damage()&transcript.Broken != 0 || staysTorn
}

func mentionOf(s *archive.Session, at time.Time) Mention {
	return Mention{ID: s.ID, ShortID: s.ShortID, Title: wording.Title(s), Time: when.ForJSON(at)}
}

func (c *checker) checkRemote() {
	if !c.Exists {
		c.RemoteKnown = !c.Missing
		return
	}
	status, err := remote.StatusOf(c.Archive, c.opened.Heads())
	if err != nil && !errors.Is(err, remote.ErrNoRemote) {
		c.problemf("%s", remoteSettingsProblem(err))
		return
	}
	c.RemoteKnown = true
	if err != nil {
		return
	}
	if status.Damaged {
		c.problemf("%s", damagedRemoteProblem)
	}
	c.Remote = &Remote{
		URL: status.URL, Unpushed: status.Unpushed, LastPush: status.LastPush,
		LastFailure: status.LastFailure, Failure: status.Failure, FailingSince: status.FailingSince,
		Damaged: status.Damaged, Bytes: status.Bytes, SizeWarning: c.sizeWarning(status),
	}
}

// sizeWarning returns a warning once the remote has, or is about to have, three quarters of what its host may allow.
func (c *checker) sizeWarning(status remote.Status) string {
	size := status.Bytes
	if status.LastPush.IsZero() {
		size = max(size, c.BytesStored)
	}
	if status.SizeLimit == 0 || size < status.SizeLimit/4*3 {
		return ""
	}
	return fmt.Sprintf("the backup comes to about %s, and its host may allow no more than %s: "+
		"check its limit, or make room with `scrollback prune`", wording.Size(size), wording.Size(status.SizeLimit))
}

const damagedRemoteProblem = "The backup on the remote is damaged. Run `scrollback verify --remote --repair`."

func remoteSettingsProblem(err error) string {
	return fmt.Sprintf("The remote's settings cannot be read: %v", err)
}

// previewSnapshot finds what a snapshot would add. That cannot be known without the archive and its exclusions.
func (c *checker) previewSnapshot() {
	if c.subject.ConfigErr != nil || c.ArchiveError != "" {
		return
	}
	options := snapshot.Options{Sources: c.subject.Sources}
	pending, err := snapshot.Preview(context.Background(), c.opened, c.subject.Config, options)
	if err != nil {
		c.problemf("The archive cannot be compared with the clients' files: %s", withAdvice(err))
	}
	if n := len(pending.Unreadable); n > 0 {
		c.problemf("%s cannot be archived: %v", wording.Count(n, "file"), pending.Unreadable[0])
	}
	c.setPending(pending, err == nil)
}

func (c *checker) setPending(pending snapshot.Result, known bool) {
	c.pending = pending
	c.PendingKnown = known
	c.FilesPending = pending.FilesChanged
	c.BytesPending = pending.BytesNew
}

// checkSnapshots finds when a snapshot last succeeded, and whether they fail or have stopped.
func (c *checker) checkSnapshots() {
	last := c.log.Last(runlog.Snapshot)
	// Verbs such as `restore` archive files too, and leave no mark.
	if archived := c.census.LastArchived; !runlog.InFuture(archived) {
		last = latest(last, archived)
	}
	c.LastSnapshot = when.ForJSON(last)
	if failures := c.log.Failures(); len(failures) > 0 {
		c.LastFailure = &failures[len(failures)-1]
	}
	c.SnapshotFailed = lastSnapshotFailed(c.log)
	switch {
	case c.subject.ConfigErr != nil:
		// That is the cause, and has been reported.
	case c.SnapshotFailed:
		c.problemf("%s", failedSnapshotProblem)
	case c.Schedule.State != Broken && snapshotsStopped(c.subject, last):
		c.problemf("%s", stoppedSnapshotsProblem(last))
	}
}
