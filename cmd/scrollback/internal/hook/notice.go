package hook

import (
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"scrollback/archive"
	"scrollback/cmd/scrollback/internal/runlog"
	"scrollback/cmd/scrollback/internal/setup"
	"scrollback/cmd/scrollback/internal/term"
	"scrollback/internal/hooks"
)

const (
	noticeInterval = 24 * time.Hour
	maxWarning     = 400 // columns
)

// tell shows a warning to the person, and notes that it has. The client must be a hooks.Notifier.
func (h Hook) tell(warning string, out io.Writer) {
	if settings, err := setup.ReadSettings(h.Site); err == nil && settings.StartsAsync() {
		return // the client would give the notice to the model
	}
	text := term.Cut(term.Line(strings.TrimSuffix(warning, ".")), maxWarning)
	notice := h.Site.Client.(hooks.Notifier).Notice("scrollback: " + text + ". `scrollback status` has more.")
	if _, err := io.WriteString(out, notice); err == nil {
		h.markTold()
	}
}

// toldToday reports whether the person was shown a warning about this archive in the last day.
func (h Hook) toldToday() bool {
	if time.Since(h.Log().Last(runlog.Warned)) < noticeInterval {
		return true
	}
	info, err := os.Stat(h.markOutsideArchive())
	return err == nil && !runlog.InFuture(info.ModTime()) && time.Since(info.ModTime()) < noticeInterval
}

// markTold leaves a mark in the archive, or else outside it. If neither can be
// written, the person is told again at the next session, which is better than never.
func (h Hook) markTold() {
	if archive.Exists(h.Archive) == nil && h.Log().Mark(runlog.Warned) == nil {
		return
	}
	path := h.markOutsideArchive()
	if path == "" || os.MkdirAll(filepath.Dir(path), 0o700) != nil {
		return
	}
	_ = os.WriteFile(path, nil, 0o600)
}

// markOutsideArchive names a file in the user's cache directory, or returns "" if there is none.
func (h Hook) markOutsideArchive() string {
	cache, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	// It gets no directory named scrollback, since the missing archive might be just that.
	return filepath.Join(cache, fmt.Sprintf("scrollback-warned-%08x", crc32.ChecksumIEEE([]byte(h.Archive))))
}
