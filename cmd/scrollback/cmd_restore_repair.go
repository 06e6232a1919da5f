package main

import (
	"path/filepath"

	"scrollback/archive/clients"
	"scrollback/restore"
)

// describeRepairs lists, in words, what a step has mended.
func describeRepairs(step *restore.Step) []string {
	if step.Action != restore.Mend || step.Err != nil {
		return nil
	}
	var changes []string
	if step.Repairs.Damage {
		changes = append(changes, "damaged lines dropped or split")
	}
	if n := step.Repairs.Joined; n > 0 {
		changes = append(changes, count(n, "version")+" joined")
	}
	if n := step.Repairs.Relinked; n > 0 {
		changes = append(changes, count(n, "record")+" linked to a new parent")
	}
	if n := step.Repairs.Images; n > 0 {
		changes = append(changes, count(n, "image")+" over the API's limit replaced with a note")
	}
	if step.Lost > 0 {
		changes = append(changes, size(int64(step.Lost))+" that the archive has lost left out")
	}
	return changes
}

// reportRepairs says what --repair has changed in each of a session's transcripts, and returns how many it has mended.
func (c *restoreCmd) reportRepairs(a *app, outcome *restore.Outcome) (mended int) {
	verb := "mended"
	if c.DryRun {
		verb = "would mend"
	}
	examined := false
	for _, step := range outcome.Steps {
		path := a.tilde(filepath.Join(outcome.ConfigDir, step.Path))
		at, _ := clients.Named(outcome.Client).Locate(step.Path)
		switch changes := describeRepairs(step); {
		case step.Err != nil || !at.Role.IsTranscript():
		case len(changes) > 0:
			a.say("%s %s:", verb, path)
			for _, change := range changes {
				a.say("  %s", change)
			}
			mended++
		case at.Whole && len(c.IDs) > 0:
			warnf("%s is one document, which --repair does not examine", path)
		default:
			examined = true
		}
	}
	if len(c.IDs) > 0 && examined && mended == 0 && !transcriptFailed(outcome) {
		a.say("found nothing to mend in %s", outcome.Session.ShortID)
	}
	return mended
}
