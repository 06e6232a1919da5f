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
)

// setupFlags are shared by `remote add` and `clone`.
type setupFlags struct {
	URL            string `arg:"" help:"As for git: user@host:path, ssh://, https:// or a local path."`
	NoEncryption   bool   `xor:"key" help:"Let whoever can read the repository read every transcript."`
	PassphraseFile string `xor:"key" placeholder:"FILE" help:"Take the passphrase from this file's first line."`
}

func (f *setupFlags) add(ctx context.Context, a *app, existing bool, options remote.Options) (started bool, err error) {
	setup := remote.Setup{URL: f.URL, Existing: existing}
	if strings.HasPrefix(f.URL, "~/") {
		setup.URL = a.home + f.URL[1:]
	}
	if first, _, _ := strings.Cut(setup.URL, "/"); !strings.Contains(first, ":") && !slices.Contains([]string{"", ".", ".."}, first) && !isDir(first) &&
		!strings.HasSuffix(first, ".git") {
		return false, fmt.Errorf("%q is neither a URL nor a path: write https://HOST/REPO, USER@HOST:REPO, or ./%[1]s for a new repository on this disk", f.URL)
	}
	if !f.NoEncryption {
		var passphrase string // asked for once, even if another machine wins a race
		setup.Passphrase = func(choose bool) (_ string, err error) {
			if passphrase == "" {
				passphrase, err = f.passphrase(ctx, a, choose)
			}
			return passphrase, err
		}
	}
	if started, err = remote.Add(ctx, a.dir, setup, options); err == nil && f.NoEncryption {
		warnf("warning: this remote is not encrypted. Whoever can read it gets every transcript and the secrets in them, and whoever can write to it can plant or delete sessions here.")
	}
	return started, err
}

func (f *setupFlags) passphrase(ctx context.Context, a *app, choose bool) (passphrase string, err error) {
	switch passphrase = os.Getenv("SCROLLBACK_PASSPHRASE"); {
	case f.PassphraseFile != "":
		passphrase, err = readPassphraseFile(a, f.PassphraseFile)
	case passphrase != "":
	case !term.IsTerminal(os.Stdin):
		return "", errors.New("a passphrase is needed: give --passphrase-file or $SCROLLBACK_PASSPHRASE, or run this on a terminal")
	case choose:
		passphrase, err = choosePassphrase(ctx)
	default:
		passphrase, err = askHidden(ctx, "Passphrase: ")
	}
	// However it was given, it must be one that can be typed at age's prompt.
	passphrase, _, _ = strings.Cut(strings.TrimLeft(passphrase, "\ufeff\r\n"), "\n")
	switch passphrase = strings.TrimSuffix(passphrase, "\r"); {
	case err != nil:
		return "", err
	case strings.TrimSpace(passphrase) == "":
		return "", errors.New("the passphrase is empty")
	case !utf8.ValidString(passphrase) || strings.Contains(passphrase, "\x00"):
		return "", errors.New("the passphrase is not UTF-8 text; save its file as UTF-8")
	case choose && utf8.RuneCountInString(passphrase) < 16:
		warnf("warning: the git host can try passphrases for as long as it likes, and this one is short; five random words are safe")
	}
	return passphrase, nil
}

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

// askHidden gives the terminal its echo back even if it is interrupted.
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
