package main

type toolVerbs struct{}

// withoutVerb is what bare `scrollback` does.
func (a *app) withoutVerb(printHelp func() error) error { return printHelp() }
