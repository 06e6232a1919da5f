package admission_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"scrollback/archive"
	"scrollback/internal/admission"
)

const (
	secret = "projects/-work-acme-api/secret.jsonl"
	open   = "projects/-src-shop/open.jsonl"
)

// listed writes a made-up config directory with one excluded session and one that is not, and lists it.
func listed(t *testing.T) (archive.Source, []archive.Found) {
	source := archive.Source{Client: "claude", Dir: t.TempDir()}
	for path, content := range map[string]string{
		secret:                                `{"type":"user","uuid":"1","cwd":"/work/acme/api","slug":"otter"}`,
		open:                                  `{"type":"user","uuid":"2","cwd":"/src/shop"}`,
		"projects/-work-acme-api/memory/M.md": "",
		"file-history/secret/f@v1":            "",
		"file-history/open/f@v1":              "",
		"file-history/unknown/f@v1":           "",
		"plans/otter.md":                      "",
	} {
		abs := filepath.Join(source.Dir, path)
		if err := errors.Join(os.MkdirAll(filepath.Dir(abs), 0o700), os.WriteFile(abs, []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	files, _ := source.Scan()
	return source, files
}

func check(t *testing.T, checker *admission.Checker, files []archive.Found, want map[string]error) {
	t.Helper()
	for path, reason := range want {
		i := slices.IndexFunc(files, func(f archive.Found) bool { return f.Path == path })
		if err := checker.Check(files[i]); !errors.Is(err, reason) {
			t.Errorf("%s: got %v, want %v", path, err, reason)
		}
	}
}

func excludingAcme() *admission.Policy {
	return admission.NewPolicy(archive.Empty(), archive.Config{Exclude: []string{"/work/acme"}})
}

func TestAProjectIsExcludedWithAllThatGoesWithIt(t *testing.T) {
	source, files := listed(t)
	check(t, excludingAcme().Checker(source, files, nil), files, map[string]error{
		secret:                                admission.ErrExcluded,
		"projects/-work-acme-api/memory/M.md": admission.ErrExcluded,
		"file-history/secret/f@v1":            admission.ErrExcluded,
		"plans/otter.md":                      admission.ErrExcluded,
		open:                                  nil,
		"file-history/open/f@v1":              nil,
		"file-history/unknown/f@v1":           nil,
	})
}

func TestNothingIsAdmittedOnAGuessWhileItsTranscriptIsUnreadable(t *testing.T) {
	source, files := listed(t)
	// A symlink to itself fails to open for every user, root included.
	abs := filepath.Join(source.Dir, secret)
	if err := errors.Join(os.Remove(abs), os.Symlink(abs, abs)); err != nil {
		t.Fatal(err)
	}
	check(t, excludingAcme().Checker(source, files, nil), files, map[string]error{
		secret:                                syscall.ELOOP,
		"projects/-work-acme-api/memory/M.md": syscall.ELOOP,
		"file-history/secret/f@v1":            syscall.ELOOP,
		"plans/otter.md":                      syscall.ELOOP,
		open:                                  nil,
		"file-history/open/f@v1":              nil,
	})
}

func TestNothingIsAdmittedOnAGuessWhileADirectoryIsUnreadable(t *testing.T) {
	source, files := listed(t)
	files = slices.DeleteFunc(files, func(f archive.Found) bool { return f.Folder == "-work-acme-api" })
	check(t, excludingAcme().Checker(source, files, syscall.EMFILE), files, map[string]error{
		"file-history/secret/f@v1": syscall.EMFILE,
		"plans/otter.md":           syscall.EMFILE,
		open:                       nil,
		"file-history/open/f@v1":   nil,
	})
}
