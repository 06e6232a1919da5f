package restore

import (
	"bytes"
	"cmp"
	"fmt"
	"io"

	"scrollback/archive"
	"scrollback/archive/clients"
	"scrollback/internal/source"
)

// A prompt log that is one document is restored by adding to it the entries that it lacks. A log of lines is never
// restored: its client appends to it at any moment, and a line could be lost between reading and replacing it.

// A mergedLog is the new content of a prompt log.
type mergedLog struct{ content []byte }

// isRestorablePrompts reports whether f is a part of a prompt log that can be restored.
func isRestorablePrompts(f *archive.File) bool {
	if !isPrompts(f) {
		return false
	}
	_, isDocument := clients.Named(f.Client).(source.DocumentLog)
	return isDocument
}

// planSessionLogs plans to put back the prompts of the sessions that are being restored, unless ProjectDir moves them.
func (r *run) planSessionLogs() {
	if r.ProjectDir != "" {
		return
	}
	var logs logPlanner
	for _, outcome := range r.outcomes {
		if outcome.Err != nil {
			continue
		}
		for _, f := range outcome.Session.Files {
			if isRestorablePrompts(f) && f.Folder == outcome.Session.Folder {
				logs.add(r, outcome, f)
			}
		}
	}
	logs.finish(r)
}

// A logPlanner gathers the parts of prompt logs, so that each log is written once. Its zero value is ready to use.
type logPlanner struct {
	logs    []*plannedLog
	byPlace map[placeKey]*plannedLog
}

// A plannedLog is the archived entries of one prompt log.
type plannedLog struct {
	outcome *Outcome // of the first part, to which the step is added
	step    *Step
	lines   bytes.Buffer
}

// add takes in the part f, which goes with outcome.
func (p *logPlanner) add(r *run, outcome *Outcome, f *archive.File) {
	v, err := r.point.Version(f)
	path := source.LogOf(clients.Named(f.Client), r.archive.Latest(f).Path)
	if v == nil && err == nil || !isPlain(path) {
		return
	}
	if s := r.archive.SessionOf(f); s != nil && len(r.mapping) > 0 {
		path = r.placementOf(r.targetOf(outcome), s).path(path)
	}
	key := placeKey{outcome.ConfigDir, path}
	log := p.byPlace[key]
	if log == nil {
		log = &plannedLog{outcome: outcome, step: &Step{Path: path, Action: Create, file: f, version: v}}
		if p.byPlace == nil {
			p.byPlace = map[placeKey]*plannedLog{}
		}
		p.byPlace[key] = log
		p.logs = append(p.logs, log)
	}
	versions := f.Versions // the client may have begun the log again
	if r.point != nil {
		versions = []*archive.Version{v}
	}
	for _, v := range versions {
		if err == nil {
			err = r.archive.Copy(&log.lines, v)
		}
	}
	log.step.Err = cmp.Or(log.step.Err, err)
}

// finish adds a step for each log that lacks entries.
func (p *logPlanner) finish(r *run) {
	for _, log := range p.logs {
		step := log.step
		if step.Err == nil {
			step.Err = r.mergeLog(r.targetOf(log.outcome), step, log.lines.Bytes())
		}
		if step.Err != nil || step.log != nil {
			log.outcome.Steps = append(log.outcome.Steps, step)
		}
	}
}

// mergeLog sets the step's content to the log on disk with lines added. It sets none if the log has them all.
func (r *run) mergeLog(t *target, step *Step, lines []byte) error {
	var onDisk []byte
	if copies := t.onDisk[step.Path]; len(copies) > 0 {
		step.existing = &copies[0]
		step.Action = Extend
		if step.existing.Stamp.Size > source.MaxPromptLog {
			return fmt.Errorf("%s stays as it is: it is over %d MiB", step.existing.Abs(), source.MaxPromptLog>>20)
		}
		err := step.existing.Use(func(in archive.Input) (err error) {
			onDisk, err = io.ReadAll(r.archive.Cleaned(in.Content)) // or an entry would be added beside its redacted self
			return err
		})
		if err != nil {
			return err
		}
	}
	merged, err := t.client.(source.DocumentLog).MergeLog(onDisk, lines)
	if err != nil {
		return fmt.Errorf("%s/%s stays as it is: %w", t.Dir, step.Path, err)
	}
	if merged != nil {
		step.log = &mergedLog{merged}
		step.Size = int64(len(merged))
	}
	return nil
}
