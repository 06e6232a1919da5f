package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"

	"scrollback/archive"
	"scrollback/archive/search"
	"scrollback/cmd/scrollback/internal/query"
	"scrollback/objects"
)

type grepCmd struct {
	Pattern []string `arg:"" optional:"" sep:"none" help:"An RE2 regular expression."`

	Regexp           verbatim `short:"e" placeholder:"PATTERN" help:"A pattern, which may start with a dash. Repeat it to match any of several."`
	FixedStrings     bool     `short:"F" help:"Take patterns as plain text."`
	IgnoreCase       bool     `short:"i" help:"Ignore letter case."`
	SmartCase        bool     `short:"S" help:"Ignore letter case unless a pattern has a capital letter."`
	WordRegexp       bool     `short:"w" help:"Match only whole words."`
	OnlyMatching     bool     `short:"o" help:"Print each match alone, without the rest of its line or any context."`
	FilesWithMatches bool     `short:"l" xor:"summary" help:"List each transcript or file that matches, once."`
	Count            bool     `short:"c" xor:"summary" help:"Count the matching lines of each transcript or file."`
	MaxCount         *uint    `short:"m" placeholder:"N" help:"Stop after N matching lines in each transcript or file."`
	AfterContext     *uint    `short:"A" placeholder:"N" help:"Show N lines of the same message after each match."`
	BeforeContext    *uint    `short:"B" placeholder:"N" help:"Show N lines before it."`
	Context          uint     `short:"C" placeholder:"N" help:"Show N lines on each side."`
	LineNumber       bool     `short:"n" hidden:""` // typed from habit; numbers are always shown
	Recursive        bool     `short:"r" hidden:""` // likewise: it always is
	ExtendedRegexp   bool     `short:"E" hidden:""` // likewise
	Raw              bool     `help:"Search every archived file and field, as stored and unescaped. Use it to hunt for a secret."`
	In               []string `placeholder:"KIND" help:"Only in these kinds of text: prompt, reply, thinking, tool-input, tool-output, other."`
	Session          string   `placeholder:"ID" help:"Only this session with its subagents, or this subagent."`
	projectFlag
	filterFlags
	jsonFlag
}

func (grepCmd) Help() string {
	return `It matches text as a person saw it, line by line, in all projects. ` +
		`A hit's number is its line in the transcript, as "show --lines" takes it. ` +
		`The exit status is 0 for a match, 1 for none and 2 for an error.`
}

// query returns the search that the flags ask for, apart from its project and target, which need the archive.
func (c *grepCmd) query() (q search.Query, err error) {
	if len(c.Pattern) > 1 || len(c.Pattern) == 1 && len(c.Regexp) > 0 {
		return q, fmt.Errorf("unexpected argument %q: quote a phrase, give each of several patterns with -e, "+
			"or narrow with --project or --session; `scrollback search` takes words in any order", c.Pattern[len(c.Pattern)-1])
	}
	q = search.Query{
		Patterns: slices.Concat(c.Pattern, c.Regexp), Fixed: c.FixedStrings,
		IgnoreCase: c.IgnoreCase, SmartCase: c.SmartCase, Word: c.WordRegexp, Raw: c.Raw,
		MaxPerFile: countFlag(c.MaxCount, 0),
	}
	if c.FilesWithMatches {
		q.MaxPerFile = 1
	} else if !c.Count && !c.OnlyMatching {
		q.Before = countFlag(c.BeforeContext, c.Context)
		q.After = countFlag(c.AfterContext, c.Context)
	}
	if q.Kinds, err = query.Kinds(c.In); err != nil {
		return q, fmt.Errorf("--in: %w", err)
	}
	q.Filter, err = c.filter()
	return q, err
}

// countFlag returns the value of an optional flag, or fallback, small enough to add to.
func countFlag(flag *uint, fallback uint) int {
	const largest = 1 << 30
	if flag != nil {
		return int(min(*flag, largest))
	}
	return int(min(fallback, largest))
}

func (c *grepCmd) Run(a *app) error {
	q, err := c.query()
	if err != nil {
		return err
	}
	opened, err := a.open()
	if err != nil {
		return err
	}
	q.Filter.Projects, err = a.projects(opened, c.Project)
	if _, unknown := errors.AsType[*query.NoProjectError](err); unknown {
		a.notef("%v", err)
		return exitStatus(exitNoMatch) // scripts rely on this status for a project that has no sessions
	}
	if err != nil {
		return err
	}
	if c.Session != "" {
		if q.Target, err = opened.Resolve(c.Session); err != nil {
			return err
		}
	}
	if c.MaxCount != nil && *c.MaxCount == 0 {
		return exitStatus(exitNoMatch)
	}
	a.out.Page()
	printer := hitPrinter{app: a, archive: opened, command: c, context: q.Before+q.After > 0}
	// Early hits appear while the search goes on, without a write for each.
	var flushed time.Time
	q.Proceed = func() bool {
		if a.out.Buffered() > 0 && time.Since(flushed) > 20*time.Millisecond {
			_ = a.out.Flush() // Err has any failure
			flushed = time.Now()
		}
		return a.out.Err() == nil
	}
	matched := false
	gaps, err := search.Grep(context.Background(), opened, q, func(hit *search.Hit) bool {
		if c.OnlyMatching && !c.FilesWithMatches {
			printer.printMatches(hit)
		} else {
			printer.print(hit)
		}
		matched = true
		if c.FilesWithMatches {
			printer.endFile()
		}
		return a.out.Err() == nil
	})
	printer.endFile()
	damaged := a.noteGaps(opened, gaps)
	switch {
	case err != nil:
		return err
	case damaged:
		return exitStatus(exitGrepFailed)
	case !matched:
		if a.out.Terminal && !c.Raw {
			a.notef("no match in what a person saw; --raw searches every field")
		}
		if words := plainWords(q.Patterns); len(words) > 1 && !c.Raw {
			a.notef("`scrollback search %s` takes the words in any order and inflection", shellquote.Join(words...))
		}
		return exitStatus(exitNoMatch)
	}
	return nil
}

// plainWords returns the words of a search for one phrase, or nil for any other search.
func plainWords(patterns []string) []string {
	if len(patterns) != 1 || strings.ContainsAny(patterns[0], `\[]{}|^$`) {
		return nil
	}
	var words []string
	for word := range strings.FieldsSeq(strings.NewReplacer(".*", " ", ".+", " ").Replace(patterns[0])) {
		if word = strings.TrimLeft(word, "-"); word != "" { // or it would be taken for a flag
			words = append(words, word)
		}
	}
	return words
}

// noteGaps names what a search could not read, and reports whether the archive is damaged there.
func (a *app) noteGaps(opened *archive.Archive, gaps []search.Gap) (damaged bool) {
	for _, gap := range slices.CompactFunc(gaps, sameGap) {
		a.notef("%s: %v", opened.Latest(gap.File).Path, gap.Err)
		damaged = damaged || errors.Is(gap.Err, objects.ErrDamaged)
	}
	if damaged {
		a.notef("not everything could be searched; run `scrollback verify --repair`")
	}
	return damaged
}

// sameGap reports whether two gaps read the same, as those in two versions of a file may.
func sameGap(a, b search.Gap) bool { return a.File == b.File && a.Err.Error() == b.Err.Error() }
