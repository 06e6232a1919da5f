package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"scrollback/archive/clients"
	"scrollback/cmd/scrollback/internal/health"
	"scrollback/cmd/scrollback/internal/term"
)

// maxNamedDirs is how many directories the verdict names, besides the clients' own, before it only counts them.
const maxNamedDirs = 2

func (s statusSheet) printVerdict() {
	r := s.report
	switch {
	case !r.Protected:
		s.wrapped("", term.Match, "NOT PROTECTED")
	case r.Remote != nil && r.Remote.Failure != "":
		s.wrapped("", term.Yellow, "Protected on this machine, but the last try to reach the remote failed.")
	case len(r.MissingSources) > 0:
		s.wrapped("", term.Yellow, "Protected, but a source is missing. Otherwise, "+s.frequencies()+".")
	case len(s.archived(health.WithHooks)) > 0:
		s.wrapped("", term.Yellow, "Protected in part: "+s.frequencies()+". `scrollback install` adds an hourly run.")
	default:
		s.wrapped("", term.Green, "Protected: "+s.frequencies()+".")
	}
	for _, problem := range r.Problems {
		s.wrapped("  - ", term.Red, problem)
	}
	for _, client := range r.Clients {
		// Where nothing is installed, a problem has said so already.
		if client.Advice != "" && (r.Protected || client.Hooks.State != health.Absent) {
			s.wrapped("  - ", term.Yellow, client.Advice)
		}
	}
}

// frequencies says how often sessions are archived, source by source if they differ.
func (s statusSheet) frequencies() string {
	hooked := s.archived(health.EveryTurn)
	others := slices.Concat(s.archived(health.EveryHour), s.archived(health.WithHooks))
	switch {
	case len(others) == 0 && (len(hooked) > 0 || s.hooksWork()):
		return "sessions are archived after every turn"
	case len(hooked) == 0:
		return "sessions are archived every hour"
	}
	frequency := "every hour"
	if others[0].Archived == health.WithHooks {
		var titles []string
		for _, source := range hooked {
			titles = append(titles, clients.Named(source.Client).Title())
		}
		frequency = "only when " + english.WordSeries(titles, "or") + " is used"
	}
	return fmt.Sprintf("%s sessions are archived after every turn; %s %s", s.owners(hooked), s.owners(others), frequency)
}

// hooksWork reports whether there are hooks that work, and no client that lacks them.
func (s statusSheet) hooksWork() bool {
	lacksHooks := func(client health.Client) bool { return client.Hooks.State != health.Works }
	if len(s.report.Clients) == 0 {
		return s.report.Hooks.State == health.Works
	}
	return !slices.ContainsFunc(s.report.Clients, lacksHooks)
}

// archived lists the sources that are archived so often.
func (s statusSheet) archived(frequency health.Frequency) []health.Source {
	return slices.DeleteFunc(slices.Clone(s.report.Sources), func(source health.Source) bool {
		return source.Archived != frequency
	})
}

// owners says whose sessions lie in some sources, such as "Codex CLI's and those in /mnt/old".
func (s statusSheet) owners(sources []health.Source) string {
	var owners, dirs []string
	for _, source := range sources {
		isOwnDir := func(client health.Client) bool { return client.Name == source.Client && client.Dir == source.Dir }
		if source.Archived == health.EveryTurn || slices.ContainsFunc(s.report.Clients, isOwnDir) {
			owners = append(owners, clients.Named(source.Client).Title()+"'s")
		} else {
			dirs = append(dirs, s.app.tilde(source.Dir))
		}
	}
	if len(dirs) > maxNamedDirs {
		owners = append(owners, fmt.Sprintf("those in %d other directories", len(dirs)))
	} else if len(dirs) > 0 {
		owners = append(owners, "those in "+strings.Join(dirs, " and "))
	}
	return english.WordSeries(slices.Compact(owners), "and")
}
