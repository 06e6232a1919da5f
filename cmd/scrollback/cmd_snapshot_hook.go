package main

import (
	"os"

	"scrollback/cmd/scrollback/internal/hook"
)

// startHook is `snapshot --hook`, in the process that the client waits for.
func (a *app) startHook(line skimmedLine, args []string) {
	if h, ok := a.configureHook(line); ok {
		h.Start(args, os.Stdout)
	}
}

// workForHook is `snapshot --hook`, in the detached process.
func (a *app) workForHook(line skimmedLine) {
	h, ok := a.configureHook(line)
	if !ok {
		return
	}
	tuneMemory()
	a.announceWaits(true)
	hook.Worker{Hook: h, Flags: line.rest, Push: a.syncAfterSnapshot}.Work()
}

// configureHook reports false if the directories are unknown. There is then nothing to do, and nowhere to say so.
func (a *app) configureHook(line skimmedLine) (hook.Hook, bool) {
	if a.configure(line.globals) != nil {
		return hook.Hook{}, false
	}
	installed := line.Archive != "" && line.ClaudeDir != ""
	subject := a.subject()
	return hook.Hook{Subject: subject, Site: subject.SiteOf(line.client), Installed: installed, Refusal: a.checkUser()}, true
}
