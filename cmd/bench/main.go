// Command bench measures scrollback and prints one table. It runs beside restic,
// ripgrep and find or, with -before, beside another build of itself.
//
// It only reads the directories that it is given, and runs everything in throw-away homes.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// options are the command line. All paths are absolute, or empty if they were not given.
type options struct {
	program  string
	before   string
	corpus   string
	large    string
	ranking  string
	samples  string
	sessions string
	only     *regexp.Regexp

	databaseMB int
}

// The parts of the benchmark, among which -only selects.
var (
	corpusParts = strings.Fields("import restore idle turn hook rare short search blame cat common noliteral memory secrets remote")
	otherParts  = strings.Fields("swept crowded database aging size image ranking large")
)

// A bench is one run of the benchmark.
//
// A step that fails ends the whole run, so the functions of this command panic
// rather than return errors. Run reports the cause after it has cleaned up.
type bench struct {
	options
	current   *workspace // that of the build being measured, in which the peers run too
	earlier   *workspace // that of the -before build, or nil
	withPeers bool       // restic, ripgrep and find are measured too
	rows      []row
}

func main() {
	log.SetFlags(0)
	log.SetPrefix("bench: ")
	opts, err := parseOptions()
	if err == nil {
		err = run(opts)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func parseOptions() (options, error) {
	var o options
	flag.StringVar(&o.program, "program", "bin/scrollback", "the binary to measure")
	flag.StringVar(&o.before, "before", "", "another build, to measure in place of restic, ripgrep and find")
	flag.StringVar(&o.corpus, "corpus", "", "a Claude Code config directory, for time and memory; else one is generated")
	flag.StringVar(&o.large, "large", "", "a config directory ten times the size of the corpus, for memory")
	flag.StringVar(&o.ranking, "ranking", "", "a .tar.zst of a home and its queries.tsv, for size and the quality of search")
	flag.StringVar(&o.samples, "samples", "", "a config directory of real transcripts, for size")
	flag.StringVar(&o.sessions, "sessions", "", "the directory that TestWriteBenchmarkSessions filled, for size")
	flag.IntVar(&o.databaseMB, "database-mb", 1000, "the size of the rows in the generated opencode database")
	parts := strings.Join(slices.Concat(corpusParts, otherParts), " ")
	only := flag.String("only", "", "a regexp that selects among the parts: "+parts)
	flag.Parse()

	for _, path := range []*string{&o.program, &o.before, &o.corpus, &o.large, &o.ranking, &o.samples, &o.sessions} {
		if *path == "" {
			continue
		}
		if _, err := os.Stat(*path); err != nil {
			return o, err
		}
		*path = must(filepath.Abs(*path))
	}
	if o.before != "" && *only == "" {
		// Aging alone takes as long as all the rest, so it must be asked for.
		*only = strings.Join(corpusParts, "|")
	}
	var err error
	o.only, err = regexp.Compile(*only)
	return o, err
}

// run measures what the options select, and prints the table.
func run(opts options) (err error) {
	b := &bench{options: opts, withPeers: opts.before == ""}
	if err := b.checkTools(); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "scrollback-bench")
	if err != nil {
		return err
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
		printTable(b.rows) // after a failure too, since the rows so far may have taken an hour
		err = errors.Join(err, os.RemoveAll(dir))
	}()

	b.current = newWorkspace(filepath.Join(dir, "new"), b.program)
	if b.before != "" {
		b.earlier = newWorkspace(filepath.Join(dir, "old"), b.before)
	}
	if b.selects(corpusParts...) {
		b.measureCorpus()
	}
	if b.begins("swept") {
		b.measureSwept()
	}
	if b.begins("crowded") {
		b.measureCrowdedHook()
	}
	if b.begins("database") {
		b.measureDatabase()
	}
	if b.begins("aging") {
		b.measureAging()
	}
	if b.withPeers && b.begins("size") {
		b.measureSize()
	}
	if b.begins("image") {
		b.measureRepeatedImage()
	}
	if b.withPeers && b.begins("ranking") {
		b.measureRanking()
	}
	if b.withPeers && b.begins("large") {
		b.measureLarge()
	}
	return nil
}

// checkTools returns an error if a program that this run needs is missing.
func (b *bench) checkTools() error {
	tools := []string{"hyperfine"}
	if b.withPeers && (b.selects(corpusParts...) || b.selects("size")) {
		tools = append(tools, "restic", "rg", "zstd")
	}
	for _, tool := range tools {
		if _, err := exec.LookPath(tool); err != nil {
			return fmt.Errorf("%w; Debian and conda-forge have restic, ripgrep, hyperfine and zstd", err)
		}
	}
	return nil
}

// selects reports whether any of the parts is to be measured.
func (b *bench) selects(parts ...string) bool { return slices.ContainsFunc(parts, b.only.MatchString) }

// begins reports whether a part is to be measured, and if so tells the user that it starts.
func (b *bench) begins(part string) bool {
	if !b.selects(part) {
		return false
	}
	log.Print("measuring ", part)
	return true
}

// builds returns the workspace of each build that is measured.
func (b *bench) builds() []*workspace {
	if b.earlier == nil {
		return []*workspace{b.current}
	}
	return []*workspace{b.current, b.earlier}
}

// forEachBuild runs a shell command in the workspace of each build.
func (b *bench) forEachBuild(line string) {
	for _, w := range b.builds() {
		w.shell(line)
	}
}

// check ends the run if err is not nil.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

// must returns value, or ends the run if err is not nil.
func must[T any](value T, err error) T {
	check(err)
	return value
}
