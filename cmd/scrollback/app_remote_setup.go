package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	xterm "golang.org/x/term"

	"scrollback/archive/remote"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/internal/homepath"
)

// setupFlags are shared by `remote add` and `clone`.
type setupFlags struct {
	URL            string `arg:"" help:"As for git: user@host:path, ssh://, https:// or a local path."`
	NoEncryption   bool   `xor:"key" help:"Let whoever can read the repository read every transcript."`
	PassphraseFile string `xor:"key" placeholder:"FILE" help:"Take the passphrase from this file's first line."`
}

// add makes the repository that the flags name the archive's remote, and reports
// whether it started a new backup there. With existing, an empty repository is refused.
func (f *setupFlags) add(ctx context.Context, a *app, existing bool, options remote.Options) (started bool, err error) {
	url := f.URL
	if strings.HasPrefix(url, "~/") {
		if url, err = homepath.Expand(url); err != nil {
			return false, err
		}
	}
	if lacksScheme(url) {
		return false, fmt.Errorf("%q is neither a URL nor a path: "+
			"write https://HOST/REPO, USER@HOST:REPO, or ./%[1]s for a new repository on this disk", f.URL)
	}
	setup := remote.Setup{URL: url, Existing: existing}
	if !f.NoEncryption {
		var passphrase string // asked for once, even if another machine wins a race
		setup.Passphrase = func(choose bool) (_ string, err error) {
			if passphrase == "" {
				passphrase, err = f.passphrase(ctx, a, choose)
			}
			return passphrase, err
		}
	}
	started, err = remote.Add(ctx, a.dir, setup, options)
	if err == nil && f.NoEncryption {
		warnf("warning: this remote is not encrypted. Whoever can read it gets every transcript and the secrets in " +
			"them, and whoever can write to it can plant or delete sessions here.")
	}
	return started, err
}

// lacksScheme reports whether url looks like example.com/repo, which git would
// take for a local path although the person hardly means one.
func lacksScheme(url string) bool {
	first, _, _ := strings.Cut(url, "/")
	hasHost := strings.Contains(first, ":")
	isPath := slices.Contains([]string{"", ".", ".."}, first) || strings.HasSuffix(first, ".git") || isDir(first)
	return !hasHost && !isPath
}

// passphrase returns the passphrase, checked. With choose, it is a new one.
func (f *setupFlags) passphrase(ctx context.Context, a *app, choose bool) (string, error) {
	given, err := f.readPassphrase(ctx, a, choose)
	if err != nil {
		return "", err
	}
	// However it was given, it must be one that can be typed at age's prompt.
	firstLine, _, _ := strings.Cut(strings.TrimLeft(given, "\ufeff\r\n"), "\n")
	passphrase := strings.TrimSuffix(firstLine, "\r")
	switch {
	case strings.TrimSpace(passphrase) == "":
		return "", errors.New("the passphrase is empty")
	case !utf8.ValidString(passphrase) || strings.Contains(passphrase, "\x00"):
		return "", errors.New("the passphrase is not UTF-8 text; save its file as UTF-8")
	case choose && utf8.RuneCountInString(passphrase) < 16:
		warnf("warning: the git host can try passphrases for as long as it likes, and this one is short; " +
			"five random words are safe")
	}
	return passphrase, nil
}

// readPassphrase returns the text of the passphrase file, else of the environment variable, else of a prompt.
func (f *setupFlags) readPassphrase(ctx context.Context, a *app, choose bool) (string, error) {
	fromEnvironment := os.Getenv("SCROLLBACK_PASSPHRASE")
	switch {
	case f.PassphraseFile != "":
		return readPassphraseFile(a, f.PassphraseFile)
	case fromEnvironment != "":
		return fromEnvironment, nil
	case !term.IsTerminal(os.Stdin):
		return "", errors.New("a passphrase is needed: " +
			"give --passphrase-file or $SCROLLBACK_PASSPHRASE, or run this on a terminal")
	case choose:
		return choosePassphrase(ctx)
	}
	return askHidden(ctx, "Passphrase: ")
}

// readPassphraseFile returns the content of a file, unless it is too long for a passphrase.
func readPassphraseFile(a *app, path string) (string, error) {
	const longest = 4096
	path, err := a.absolute(path)
	if err != nil {
		return "", err
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, longest+1))
	if len(data) > longest {
		err = fmt.Errorf("%s has more than %d bytes, so it is hardly a passphrase", path, longest)
	}
	return string(data), err
}

// choosePassphrase asks for a new passphrase twice.
func choosePassphrase(ctx context.Context) (string, error) {
	first, err := askHidden(ctx, "Choose a passphrase for the backup: ")
	if err != nil || first == "" {
		return "", err
	}
	second, err := askHidden(ctx, "Once more: ")
	if err == nil && first != second {
		err = errors.New("the two passphrases differ")
	}
	return first, err
}

// askHidden prompts for a line without showing what is typed. It gives the
// terminal its echo back even if it is interrupted.
func askHidden(ctx context.Context, prompt string) (string, error) {
	fd := int(os.Stdin.Fd())
	before, err := xterm.GetState(fd)
	if err != nil {
		return "", err
	}
	fmt.Fprint(os.Stderr, prompt)
	defer fmt.Fprintln(os.Stderr)
	var typed []byte
	done := make(chan error, 1)
	go func() {
		var err error
		typed, err = xterm.ReadPassword(fd)
		done <- err
	}()
	select {
	case err := <-done:
		return string(typed), err
	case <-ctx.Done():
		return "", errors.Join(ctx.Err(), xterm.Restore(fd, before))
	}
}
