package main

import (
	"errors"
	"slices"
	"strings"
)

// withHelpAsFlag rewrites `help VERB` as `VERB --help`, and `version` as `--version`, since git takes both.
func withHelpAsFlag(args []string) []string {
	switch {
	case len(args) > 0 && args[0] == "help":
		return append(slices.Clone(args[1:]), "--help")
	case len(args) == 1 && args[0] == "version":
		return []string{"--version"}
	}
	return args
}

// usageError rewords the parser's complaint about a verb's arguments, and says where to look.
func usageError(err error, verb string) error {
	message := err.Error()
	hint := "See `" + strings.TrimSpace("scrollback "+verb) + " --help`"
	word, unexpected := strings.CutPrefix(message, "unexpected argument ")
	unknownFlag := strings.HasPrefix(message, "unknown flag -")
	if unknownFlag && !strings.HasPrefix(message, "unknown flag --") {
		message, _, _ = strings.Cut(message, ", did you mean") // the parser finds any one letter similar to any other
	}
	switch {
	case unexpected && verb == "":
		message = "unknown command " + word
	case unexpected && verb == "remote add":
		hint = "A remote has no name: `scrollback remote add URL`"
	case unexpected && verb == "remote show":
		hint = "See `scrollback remote --help`"
	case unknownFlag && (verb == "resume" || verb == "handoff"):
		hint = "The client's own arguments go after --. " + hint
	}
	return errors.New(message + "\n" + hint)
}
