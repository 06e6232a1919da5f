package health

import (
	"os"
	"path/filepath"
	"slices"
	"time"

	"scrollback/archive"
	"scrollback/archive/clients"
	"scrollback/archive/transcript"
	"scrollback/cmd/scrollback/internal/cutoff"
	"scrollback/cmd/scrollback/internal/setup"
	"scrollback/cmd/scrollback/internal/when"
	"scrollback/internal/homepath"
	"scrollback/internal/source"
)

const (
	// ExpiryWarningDays is how far ahead a report counts the sessions that the client will delete.
	ExpiryWarningDays = 7
	// maxCutOff is how many sessions that were cut off a report lists.
	maxCutOff = 3
)

// InUse reports whether a client has written anything to archive in a source.
func InUse(in archive.Source) bool {
	client := clients.Named(in.Client)
	if database, ok := client.(source.Database); ok {
		return source.HasSessions(database, in.Dir)
	}
	return slices.ContainsFunc(source.Roots(client, in.Dir), func(root string) bool {
		_, err := os.Stat(filepath.Join(in.Dir, root))
		return err == nil
	})
}

// checkSources examines the clients' directories. It needs the triggers and the pending files to be known.
func (c *checker) checkSources() {
	for _, in := range c.subject.Sources {
		if InUse(in) {
			unknown := source.UnknownColumns(clients.Named(in.Client), in.Dir)
			c.Sources = append(c.Sources, Source{Client: in.Client, Dir: in.Dir, Archived: c.frequencyOf(in), UnknownColumns: unknown})
		} else if c.isMissing(in) {
			c.MissingSources = append(c.MissingSources, Source{Client: in.Client, Dir: in.Dir})
		}
	}
	for i, client := range c.Clients {
		c.Clients[i].Archived = c.frequencyOf(archive.Source{Client: client.Name, Dir: client.Dir})
	}
	hooksInUse := slices.ContainsFunc(c.Sources, func(s Source) bool { return s.Archived == EveryTurn })
	if !hooksInUse && c.Schedule.State == Absent && !c.hasHooksThatAre(Broken) {
		c.requireTrigger()
	}
	c.findCutOff()
	c.findForgottenButGrowing()
	c.checkRetention()
}

// requireTrigger reports a problem if the only hooks are those of clients that are not in use, or do not run them yet.
func (c *checker) requireTrigger() {
	switch {
	case c.hasHooksThatAre(Works) && len(c.Sources) == 0:
	case c.hasHooksThatAre(Untrusted):
		c.problemf("Nothing takes snapshots by itself until a hook is trusted. `scrollback install` adds an hourly run.")
	case c.hasHooksThatAre(Works):
		c.problemf("Nothing takes snapshots of %s by itself: it has no hooks, and there is no hourly run. "+
			"Run `scrollback install`.", homepath.Shorten(c.Sources[0].Dir))
	}
}

func (c *checker) frequencyOf(source archive.Source) Frequency {
	hasOwnHooks := slices.ContainsFunc(c.Clients, func(client Client) bool {
		return client.Name == source.Client && client.Hooks.State == Works && setup.SameFile(source.Dir, client.Dir)
	})
	switch {
	case hasOwnHooks:
		return EveryTurn
	case c.Schedule.State == Works:
		return EveryHour
	case c.hasHooksThatAre(Works):
		return WithHooks
	}
	return Never
}

// isMissing reports whether a source with nothing to archive ought to have
// something. One that the settings name ought to, since an empty directory is
// what a disk that is not mounted leaves. A client's own directory ought to
// exist if it has been archived from.
func (c *checker) isMissing(source archive.Source) bool {
	if slices.Contains(c.subject.Config.Sources, source) {
		return true
	}
	if entries, _ := os.ReadDir(source.Dir); len(entries) > 0 {
		return false
	}
	return slices.ContainsFunc(c.census.Sources, func(archived archive.Source) bool { return archived.Dir == source.Dir })
}

// findCutOff lists the sessions whose clients died.
func (c *checker) findCutOff() {
	finder := cutoff.Read(c.opened, c.subject.Sources, c.pending.Changed)
	c.CutOff = append(c.CutOff, mentionsOf(finder.CutOff(maxCutOff))...)
	c.Interrupted = append(c.Interrupted, mentionsOf(finder.Interrupted())...)
}

func mentionsOf(sessions []cutoff.Session) []Mention {
	var mentions []Mention
	for _, s := range sessions {
		mention := Mention{ID: s.ID, ShortID: shortID(s.ID), Title: "(not archived yet)", Time: when.ForJSON(s.Time)}
		if s.Archived != nil {
			mention = mentionOf(s.Archived, s.Time)
		}
		mentions = append(mentions, mention)
	}
	return mentions
}

// findForgottenButGrowing lists what has changed since it was forgotten, and is therefore not being archived.
func (c *checker) findForgottenButGrowing() {
	listed := map[string]bool{}
	for _, file := range c.pending.Forgotten {
		tombstone, forgotten := c.opened.Barring(file.Client, file.Location)
		changed := time.Unix(0, file.Stamp.Modified)
		// A prompt log's time says nothing about one session: it is that of any session's last prompt.
		if !forgotten || file.Role == transcript.Prompts || !changed.After(tombstone.Time) {
			continue
		}
		mention := Mention{ID: file.Path, ShortID: file.Path, Time: when.ForJSON(changed)}
		if tombstone.Session != "" {
			mention.ID = tombstone.Session
			mention.ShortID = shortID(tombstone.Session)
		}
		if !listed[mention.ID] {
			listed[mention.ID] = true
			c.Forgotten = append(c.Forgotten, mention)
		}
	}
}

// shortID shortens the id of a session that the archive does not have.
func shortID(id string) string { return id[:min(8, len(id))] }

// A retainer is a client that deletes sessions, and keeps some for longer than others.
type retainer interface {
	clients.Retainer
	// RetentionDaysOf returns how many days it keeps the transcript at path, or 0 for no limit.
	RetentionDaysOf(path string, settings []byte) int
}

// checkRetention finds out how long the default client keeps sessions, and which it will soon delete.
func (c *checker) checkRetention() {
	site := c.subject.SiteOf(clients.Default().Name())
	settings, err := setup.ReadSettings(site)
	client, ok := site.Client.(retainer)
	if !ok || err != nil {
		return
	}
	c.RetentionDays, c.RetentionSetting = client.RetentionDays(settings.JSON())
	if c.RetentionDays > 0 {
		c.countExpiring(client, settings.JSON())
	}
}

// countExpiring counts the sessions that the client will soon delete. It goes by the files' times, as the client does.
func (c *checker) countExpiring(client retainer, settings []byte) {
	pending := map[string]bool{}
	for _, file := range c.pending.Changed {
		pending[file.Abs()] = true
	}
	isDue := func(file archive.Found, days int) bool {
		return days > 0 && time.Unix(0, file.Stamp.Modified).Before(time.Now().AddDate(0, 0, ExpiryWarningDays-days))
	}
	source := archive.Source{Client: clients.Default().Name(), Dir: c.subject.ClientDir}
	files, _ := source.Scan() // the preview has named what cannot be read
	for _, file := range files {
		// Only a transcript that is due by the usual limit is read for one of its own.
		if file.Role != transcript.Main || !isDue(file, c.RetentionDays) ||
			!isDue(file, client.RetentionDaysOf(file.Abs(), settings)) {
			continue
		}
		c.Expiring++
		if pending[file.Abs()] {
			c.ExpiringPending++
		}
	}
}
