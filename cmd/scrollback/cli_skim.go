package main

import "strings"

// A skimmedLine is a command line that was read by simple rules which, unlike the parser, never refuse one.
type skimmedLine struct {
	globals
	verb   string
	client string   // the value of a hook's --client
	rest   []string // all other words
}

// skim finds the verb and the two directories in a command line.
func skim(args []string) skimmedLine {
	var line skimmedLine
	for i := 0; i < len(args); i++ {
		name, value, joined := strings.Cut(args[i], "=")
		takeValue := func() string {
			if joined || i+1 == len(args) || strings.HasPrefix(args[i+1], "--") {
				return value
			}
			i++
			return args[i]
		}
		switch {
		case name == "--archive":
			line.Archive = takeValue()
		case name == "--claude-dir":
			line.ClaudeDir = takeValue()
		case name == "--client" && line.verb == "snapshot":
			line.client = takeValue()
		case line.verb == "" && !strings.HasPrefix(name, "-"):
			line.verb = args[i]
		default:
			line.rest = append(line.rest, strings.TrimSuffix(args[i], "=true"))
		}
	}
	return line
}
