// Package admission decides which of a client's files may enter the archive. It is the one rule for every verb that
// writes: a file stays out if it was forgotten, if a pruned session left it behind, if its project is excluded, or
// if any of that cannot be told now.
package admission

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"scrollback/archive"
	"scrollback/archive/clients"
	"scrollback/archive/transcript"
	"scrollback/internal/source"
)

// The reasons for which a file is certain to stay out.
var (
	ErrForgotten = errors.New("it was forgotten")
	ErrPruned    = errors.New("its session was pruned")
	ErrExcluded  = errors.New("its project is excluded")
)

// A Policy is an archive's tombstones and exclusions.
type Policy struct {
	archive   *archive.Archive
	config    archive.Config
	configErr error
	excluded  *excludedProjects
}

// NewPolicy returns the policy of an archive that has these settings.
func NewPolicy(a *archive.Archive, config archive.Config) *Policy {
	return &Policy{archive: a, config: config, excluded: loadExcludedProjects(a.Dir(), config)}
}

// LoadPolicy reads the archive's settings. If it cannot, the exclusions are unknown, and the policy admits nothing.
func LoadPolicy(a *archive.Archive) *Policy {
	config, err := archive.ReadConfig(a.Dir())
	if err != nil {
		return &Policy{archive: a, configErr: err, excluded: &excludedProjects{}}
	}
	return NewPolicy(a, config)
}

// AdmitsAll reports whether nothing is excluded, forgotten or pruned, so that no file needs checking.
func (p *Policy) AdmitsAll() bool {
	return p.configErr == nil && len(p.config.Exclude) == 0 && len(p.archive.Tombstones()) == 0
}

// Save records which sessions and folders were found to be excluded. The caller holds the writer lock.
func (p *Policy) Save() error { return p.excluded.save() }

// A Checker applies a Policy to the files of one source. It is not safe for concurrent use.
type Checker struct {
	*Policy
	owners *owners
	// attachments is made when the first attachment is checked.
	attachments *attachmentUse
}

// Checker returns a Checker for a source that holds files, which include the parts of its prompt logs. They help to
// tell whose each file is. If some of the source could not be listed or read, unlisted says why.
func (p *Policy) Checker(source archive.Source, files []archive.Found, unlisted error) *Checker {
	return &Checker{Policy: p, owners: newOwners(p.archive, clients.Named(source.Client), files, unlisted)}
}

// Scan is Checker for a caller that has no listing.
func (p *Policy) Scan(source archive.Source) *Checker {
	if p.AdmitsAll() || p.configErr != nil {
		return &Checker{Policy: p}
	}
	files, unreadable := source.Scan()
	var unlisted error
	if len(unreadable) > 0 {
		unlisted = unreadable[0]
	}
	for _, file := range files {
		if file.Role != transcript.PromptLog {
			continue
		}
		parts, err := file.Parts()
		if isFailure(err) {
			unlisted = err
		}
		files = append(files, parts...)
	}
	return p.Checker(source, files, unlisted)
}

// Check returns nil if file may be archived. Otherwise it returns ErrForgotten, ErrPruned, ErrExcluded, or an error
// that says what could not be read, in which case a later try may admit the file.
func (c *Checker) Check(file archive.Found) error {
	switch {
	case c.AdmitsAll():
		return nil
	case c.configErr != nil:
		return fmt.Errorf("what is excluded is unknown: %w", c.configErr)
	}
	c.owners.failure = nil
	if err := c.refusal(file); err != nil {
		return err
	}
	if c.owners.failure != nil {
		return fmt.Errorf("cannot tell whether it is excluded or forgotten: %w", c.owners.failure)
	}
	return nil
}

// Identify returns file with its Session filled in, if only its records name that. Check has read them already.
func (c *Checker) Identify(file archive.Found) archive.Found {
	if file.Session == "" && file.Role.IsTranscript() {
		file.Session = c.owners.header(file).Session
	}
	return file
}

// refusal returns the reason for which file stays out, going by what could be read, or nil.
func (c *Checker) refusal(file archive.Found) error {
	file = c.Identify(file)
	tombstone, found := c.tombstoneFor(file)
	switch {
	case found && !tombstone.Pruned:
		return ErrForgotten
	case found && c.isLeftover(file, tombstone):
		return ErrPruned
	case file.Role == transcript.Attachment:
		return c.attachmentRefusal(file)
	case c.isPlanOfForgotten(file) || c.isPromptsOfForgottenProject(file):
		return ErrForgotten
	case len(c.config.Exclude) > 0 && c.isExcluded(file):
		return ErrExcluded
	}
	return nil
}

// tombstoneFor returns the tombstone of the file, of its session or of its session's parent, and whether there is one.
func (c *Checker) tombstoneFor(file archive.Found) (archive.Tombstone, bool) {
	tombstone, found := c.archive.Barring(file.Client, file.Location)
	if found || len(c.archive.Tombstones()) == 0 {
		return tombstone, found
	}
	// Some clients' subagents look like sessions until their records are read.
	if parent := c.owners.header(file).parent; parent != "" {
		return c.archive.Barring(file.Client, transcript.Location{Key: file.Key, Session: parent})
	}
	return archive.Tombstone{}, false
}

func (c *Checker) isForgotten(file archive.Found) bool {
	tombstone, found := c.archive.Barring(file.Client, file.Location)
	return found && !tombstone.Pruned
}

// isLeftover reports whether a pruned session had the file already, and has not come back.
func (c *Checker) isLeftover(file archive.Found, pruned archive.Tombstone) bool {
	if file.Role == transcript.Main || c.owners.archived(file) != nil || c.owners.hasTranscript(file) {
		return false
	}
	// A part of a prompt log has the time of the whole log.
	return file.Role == transcript.Prompts || file.Stamp.Changed < pruned.Time.UnixNano()
}

// isPlanOfForgotten reports whether the file is a plan that forgotten sessions use, and no others.
func (c *Checker) isPlanOfForgotten(file archive.Found) bool {
	if len(c.owners.usersOfPlan(file, c.isForgotten)) == 0 {
		return false
	}
	return len(c.owners.usersOfPlan(file, func(f archive.Found) bool { return !c.isForgotten(f) })) == 0
}

// isPromptsOfForgottenProject reports whether the file is all that is left of a session in a project that was forgotten.
// If the project's prompt log was not archived then, the session has no tombstone of its own.
func (c *Checker) isPromptsOfForgottenProject(file archive.Found) bool {
	if file.Role != transcript.Prompts || file.Folder == "" || c.owners.archived(file) != nil {
		return false
	}
	forgotten := slices.ContainsFunc(c.owners.byFolder[file.Folder], func(f archive.Found) bool {
		return f.Role == transcript.Label && f.Session == "" && c.isForgotten(f)
	})
	return forgotten && !c.owners.hasTranscript(file)
}

// isExcluded reports whether the file's project is excluded. A plan is excluded if any session that uses it is.
func (c *Checker) isExcluded(file archive.Found) bool {
	if len(c.owners.usersOfPlan(file, c.isExcluded)) > 0 {
		return true
	}
	project := c.owners.project(file)
	if project == "" {
		project = c.excluded.projectOf(file)
	}
	if project == "" {
		c.owners.fail(c.owners.unlisted)
		c.owners.fail(c.excluded.unreadable)
		// With no record to go on, only a pattern that spells out the folder applies.
		return file.Folder != "" && c.excludesFolder(file.Folder)
	}
	if c.config.Excluding(project) == "" {
		return false
	}
	c.excluded.note(project, file.Session, c.owners.client.Folder(project), c.owners.header(file).Related)
	return true
}

// excludesFolder reports whether a project is excluded that is known only by its folder. Where that is the rule
// for a client, the project has gone from this machine, and may have lain below one that is excluded.
func (c *Checker) excludesFolder(folder string) bool {
	_, knowsOnlyFolders := c.owners.client.(source.ProjectFinder)
	for !c.config.ExcludesFolder(c.owners.client, folder) {
		dash := strings.LastIndexByte(folder, '-')
		if dash < 0 || !knowsOnlyFolders {
			return false
		}
		folder = folder[:dash]
	}
	return true
}
