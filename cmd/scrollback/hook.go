package main

// beforeParsing runs before the command line is parsed, and reports whether it has done all that was asked.
func (a *app) beforeParsing(_ []string) bool { return false }
