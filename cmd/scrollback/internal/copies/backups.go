package copies

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"scrollback/archive"
	"scrollback/archive/clients"
	"scrollback/archive/search"
	"scrollback/archive/transcript"
	"scrollback/internal/evidence"
	"scrollback/objects"
)

// withBackups gives each session's backups to the source that is its transcript, and adds that where
// it is missing. The backups of a subagent's changes are recorded there too.
func (f *finder) withBackups(sources []*source, filter archive.Filter) []*source {
	bySession := map[*archive.Session]*source{}
	for _, s := range sources {
		if s.file == s.session.Transcript {
			bySession[s.session] = s
		}
	}
	for _, file := range f.archive.Files() {
		if file.Role != transcript.Opaque || f.backedUp[backupKeyOf(file)] == "" {
			continue
		}
		session := f.archive.SessionOf(file)
		if session == nil || !filter.MatchPlace(session.Project, session.Files) {
			continue
		}
		if bySession[session] == nil {
			bySession[session] = &source{session: session, file: session.Transcript}
			sources = append(sources, bySession[session])
		}
		bySession[session].backups = append(bySession[session].backups, file)
	}
	return sources
}

// backupKeyOf returns the key of the file of which f is a backup, or "" if it is none.
func backupKeyOf(f *archive.File) string {
	if keeper, ok := clients.Named(f.Client).(evidence.BackupKeeper); ok {
		return keeper.BackupKeyOf(f.Key)
	}
	return ""
}

// unmentionedBackups returns a step for each version of a source's backups that none of steps has.
// It is dated by the backup's own file.
func (f *finder) unmentionedBackups(s *source, steps []*step) []*step {
	var more []*step
	for _, backup := range s.backups {
		recorded := f.backedUp[backupKeyOf(backup)]
		for _, v := range backup.Versions {
			if slices.ContainsFunc(steps, func(other *step) bool { return other.backup == v }) {
				continue
			}
			origin := Origin{Session: s.session, File: backup, Time: v.ModTime, Path: f.path.Local(recorded)}
			more = append(more, &step{Origin: origin, Kind: evidence.BackedUp, identity: f.identify(recorded), backup: v})
		}
	}
	return more
}

// loadBackups fills in the Text of the steps that are backups. One that cannot be read becomes a gap.
func (f *finder) loadBackups(steps []*step) error {
	for _, s := range steps {
		if s.backup == nil {
			continue
		}
		var content strings.Builder
		err := errLargeBackup
		if s.backup.Size <= transcript.MaxLine {
			err = f.archive.Copy(&content, s.backup)
		}
		switch {
		case err == nil:
			s.Text = f.share(content.String())
		case errors.Is(err, errLargeBackup) || errors.Is(err, objects.ErrDamaged):
			s.Kind = evidence.Glimpsed
			f.gaps = append(f.gaps, search.Gap{File: s.File, Err: fmt.Errorf("the backup %s: %w", s.backup.Path, err)})
		default:
			return err
		}
	}
	return nil
}

var errLargeBackup = errors.New("it is over 64 MiB; `scrollback export --format raw` writes it out")
