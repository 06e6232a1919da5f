package main

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"scrollback/archive"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/internal/worktree"
)

// A goneError says that the directory in which a client was to start does not exist.
type goneError struct {
	text string
	main string // the main checkout, if the directory was a worktree
}

func (e *goneError) Error() string { return e.text }

// checkDir fails with a *goneError unless a session's directory, which may be unknown, exists. Command
// is the one to suggest with --project-dir.
func (a *app) checkDir(s *archive.Session, dir, command string) error {
	if dir == "" || isDir(dir) {
		return nil
	}
	gone := &goneError{text: fmt.Sprintf("the directory of session %s is gone: %s\n", s.ShortID, dir)}
	here, _ := filepath.Abs(".") // without it there is one place fewer to look
	if main := worktree.MainOfGone(dir, here); isDir(main) {
		gone.main = main
		gone.text += fmt.Sprintf("It was a worktree. Go on in the main checkout with `%s --project-dir %s`", command, quote(main))
		return gone
	}
	gone.text += fmt.Sprintf("Go on elsewhere with `%s --project-dir DIR`", command)
	if home := a.otherHome(s); home != "" {
		gone.text += fmt.Sprintf(", or file that home's projects under yours with `%s`", a.mapCommand(home))
	}
	return gone
}

// acceptsMain offers the main checkout in place of a worktree that is gone, and reports whether a person took it.
func (a *app) acceptsMain(gone *goneError) bool {
	if gone.main == "" || !a.canAsk() {
		return false
	}
	answer, answered := ask(fmt.Sprintf("The session's worktree is gone. Go on in the main checkout, %s? [Y/n]", a.tilde(gone.main)))
	return answered && slices.Contains([]string{"", "y", "yes"}, strings.ToLower(answer))
}

// canAsk reports whether a person is there to answer a question.
func (a *app) canAsk() bool { return a.out.Terminal && term.IsTerminal(os.Stdin) }

// ask puts a question on the terminal, and returns the line that is typed, if one is.
func ask(question string) (answer string, answered bool) {
	fmt.Fprint(os.Stderr, term.Line(question)+" ")
	line, err := bufio.NewReader(os.Stdin).ReadString('\n')
	return strings.TrimSpace(line), err == nil
}
