package main

import "scrollback/cmd/scrollback/internal/term"

// printSecrets prints what the last scan for secrets found, if it found any, and whether a redaction has still to be applied here.
func (s statusSheet) printSecrets() {
	if found := s.report.Secrets; found != nil && found.Findings > 0 {
		s.row("secrets", term.Yellow, "%d found by the last scan, %s; see `scrollback secrets`", found.Findings, ago(found.Scanned))
	}
	if paths := s.report.RedactedOnDisk; len(paths) > 0 {
		s.row("redacted", term.Yellow, "on another machine, but still in %s here; run `scrollback redact --reapply`",
			count(len(paths), "file"))
	}
}
