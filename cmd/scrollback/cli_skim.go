package main

import "strings"

// A skimmedLine is a command line that was read by simple rules which, unlike the parser, never refuse one.
type skimmedLine struct {
	globals
	verb string
	rest []string // all other words
}

// skim finds the verb and the two directories in a command line.
func skim(args []string) skimmedLine {
	var line skimmedLine
	for i := 0; i < len(args); i++ {
		name, value, joined := strings.Cut(args[i], "=")
		switch {
		case name == "--archive" || name == "--claude-dir":
			if !joined && i+1 < len(args) && !strings.HasPrefix(args[i+1], "--") {
				i++
				value = args[i]
			}
			if name == "--archive" {
				line.Archive = value
			} else {
				line.ClaudeDir = value
			}
		case line.verb == "" && !strings.HasPrefix(name, "-"):
			line.verb = args[i]
		default:
			line.rest = append(line.rest, strings.TrimSuffix(args[i], "=true"))
		}
	}
	return line
}
