// Command bench measures scrollback beside restic, ripgrep and find, and prints one table.
// It only reads the directories that it is given, and runs everything in a throw-away home.
package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

// A bench is one run. Its methods panic on failure, which main reports after cleaning up.
type bench struct {
	program  string // scrollback
	corpus   string
	large    string // ten times the corpus
	alone    bool   // the peers are not run
	samples  string
	sessions string
	only     *regexp.Regexp
	work     string
	env      []string
	rows     []row
}

type row struct {
	work, ours, beside, theirs string
	ratio, target              float64 // target 0 is none
	memory                     int64   // peak anonymous bytes, or 0
	seconds                    float64 // of ours, if it is a time that has a target
}

func main() {
	log.SetFlags(0)
	var b bench
	flag.StringVar(&b.program, "program", "bin/scrollback", "the binary to measure")
	flag.StringVar(&b.corpus, "corpus", "", "a Claude Code config directory for time and memory; the default is a generated one")
	flag.StringVar(&b.large, "large", "", "a config directory ten times the size of the corpus, for growth")
	flag.StringVar(&b.samples, "samples", "", "a config directory of real transcripts, for size")
	flag.StringVar(&b.sessions, "sessions", "", "the directory that TestWriteBenchmarkSessions filled, for size")
	only := flag.String("only", "", "a regexp that selects parts: import idle turn hook rare blame common noliteral restore memory aging size")
	flag.Parse()
	b.only = regexp.MustCompile(*only)
	if err := b.main(); err != nil {
		log.Fatal("bench: ", err)
	}
}

func (b *bench) main() (err error) {
	for _, tool := range []string{"restic", "rg", "hyperfine", "zstd"} {
		if _, err := exec.LookPath(tool); err != nil {
			return fmt.Errorf("%w; Debian and conda-forge have restic, ripgrep, hyperfine and zstd", err)
		}
	}
	if b.work, err = os.MkdirTemp("", "scrollback-bench"); err != nil {
		return err
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
		b.print() // after a failure too, since the rows so far may have taken an hour
		err = errors.Join(err, os.RemoveAll(b.work))
	}()
	b.prepare()
	b.measureSpeed()
	if b.large != "" {
		b.measureGrowth()
	}
	if b.wants("aging") {
		b.measureAging()
	}
	if b.wants("size") {
		b.measureSize()
	}
	return nil
}

func (b *bench) prepare() {
	for _, path := range []*string{&b.program, &b.corpus, &b.large, &b.samples, &b.sessions} {
		if *path != "" {
			*path = must(filepath.Abs(*path))
		}
	}
	for _, name := range []string{"crontab", "systemctl", "claude"} {
		writeFile(b.path("bin", name), []byte("#!/bin/sh\nexit 1\n"))
		check(os.Chmod(b.path("bin", name), 0o700))
	}
	check(os.Symlink(b.program, b.path("bin", "scrollback")))
	b.env = []string{
		"HOME=" + b.work, "PATH=" + b.path("bin") + ":" + os.Getenv("PATH"), "LANG=C.UTF-8",
		"SCROLLBACK_DIR=" + b.path("archive"), "RESTIC_REPOSITORY=" + b.path("restic"), "RESTIC_PASSWORD=bench",
		"SCROLLBACK_PASSPHRASE=five words for a benchmark",
	}
}

func (b *bench) wants(part string) bool {
	wanted := b.only.MatchString(part)
	if wanted {
		log.Print("measuring: ", part)
	}
	return wanted
}

func (b *bench) path(parts ...string) string { return filepath.Join(b.work, filepath.Join(parts...)) }

func (b *bench) command(line string) *exec.Cmd {
	cmd := exec.Command("/bin/sh", "-c", line)
	cmd.Dir, cmd.Env = b.work, b.env
	return cmd
}

// sh returns what a shell command prints.
func (b *bench) sh(line string) string {
	cmd := b.command(line)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		panic(fmt.Sprintf("%s: %v\n%s", line, err, &stderr))
	}
	return string(output)
}

func (b *bench) print() {
	fmt.Println("| Work | scrollback | Beside | | Ratio | Target | Memory |\n| --- | --: | --- | --: | --: | --: | --: |")
	for _, r := range b.rows {
		var ratio, target, memory string
		if r.ratio > 0 {
			ratio = fmt.Sprintf("%.2f×", r.ratio)
		}
		if r.target > 0 {
			if target = fmt.Sprintf("%g×", r.target); r.ratio > r.target {
				target += " missed"
			}
		}
		if r.memory > 0 {
			memory = fmt.Sprintf("%d MB", r.memory/1e6)
		}
		fmt.Printf("| %s |\n", strings.Join([]string{r.work, r.ours, r.beside, r.theirs, ratio, target, memory}, " | "))
	}
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func writeFile(path string, data []byte) {
	check(os.MkdirAll(filepath.Dir(path), 0o700))
	check(os.WriteFile(path, data, 0o600))
}

func appendFile(path string, data []byte) {
	check(os.MkdirAll(filepath.Dir(path), 0o700))
	file := must(os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600))
	must(file.Write(data))
	check(file.Close())
}
