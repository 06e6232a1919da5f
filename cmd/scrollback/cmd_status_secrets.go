package main

import "scrollback/cmd/scrollback/internal/term"

// printSecrets prints what the last scan for secrets found, if it found any.
func (s statusSheet) printSecrets() {
	if found := s.report.Secrets; found != nil && found.Findings > 0 {
		s.row("secrets", term.Yellow, "%d found by the last scan, %s; see `scrollback secrets`", found.Findings, ago(found.Scanned))
	}
}
