package admission

import (
	"slices"
	"time"

	"scrollback/archive"
	"scrollback/archive/transcript"
	"scrollback/internal/source"
)

// attachmentRefusal admits an attachment that an admitted file names. One that no file names yet could be any
// project's, so it waits while anything is excluded. It also waits if it is older than a forget, since the prompt
// that named it may have been deleted along with the forgotten session.
func (c *Checker) attachmentRefusal(file archive.Found) error {
	if c.attachments == nil {
		c.attachments = c.findAttachmentUse()
	}
	reason, named := c.attachments.refusals[file.Path]
	switch {
	case named && reason == nil, c.isNamedInArchive(file):
		c.owners.failure = nil
		return nil
	case named:
		return reason
	case len(c.config.Exclude) > 0:
		return ErrExcluded
	case time.Unix(0, file.Stamp.Modified).Before(c.attachments.lastForget):
		return ErrForgotten
	}
	c.owners.fail(c.attachments.failure)
	c.owners.fail(c.owners.unlisted)
	return nil
}

// isNamedInArchive reports whether an archived file of a project that is not excluded names the attachment.
func (c *Checker) isNamedInArchive(attachment archive.Found) bool {
	return slices.ContainsFunc(c.archive.FilesNaming(attachment.Client, attachment.Path), func(f *archive.File) bool {
		return c.config.Excluding(c.archive.ProjectOf(f)) == ""
	})
}

// An attachmentUse is what the files that name attachments say about them.
type attachmentUse struct {
	// refusals holds, by path, nil for an attachment that an admitted file names, or else why its files are refused.
	refusals map[string]error
	failure  error // why some file could not be read
	// lastForget is when a session of this client was last forgotten, or zero.
	lastForget time.Time
}

// findAttachmentUse gathers the attachments that are named by the source's changed files.
func (c *Checker) findAttachmentUse() *attachmentUse {
	use := &attachmentUse{refusals: map[string]error{}}
	for _, t := range c.archive.Tombstones() {
		if t.Client == c.owners.client.Name() && t.Key == "" && !t.Pruned && t.Time.After(use.lastForget) {
			use.lastForget = t.Time
		}
	}
	for _, file := range c.owners.attachmentNamers() {
		if err := c.noteAttachments(use, file); isFailure(err) {
			use.failure = err
		}
	}
	c.owners.failure = nil
	return use
}

// noteAttachments gives the attachments that file names the verdict on file itself, unless one is admitted already.
func (c *Checker) noteAttachments(use *attachmentUse, file archive.Found) error {
	reason := c.Check(file)
	if !slices.Contains([]error{nil, ErrForgotten, ErrPruned, ErrExcluded}, reason) {
		return reason
	}
	if reason != nil && len(c.config.Exclude) > 0 {
		return nil // what only this file names stays out in any case, so it need not be read
	}
	note := func(r *transcript.Record) bool {
		for _, path := range r.Attachments {
			if _, named := use.refusals[path]; !named || reason == nil {
				use.refusals[path] = reason
			}
		}
		return true
	}
	return file.Use(func(in archive.Input) error {
		return source.ReadRecords(c.owners.client, file.Location, in.Content, note)
	})
}
