package health

import (
	"fmt"
	"slices"
	"strings"

	"scrollback/archive/clients"
	"scrollback/cmd/scrollback/internal/runlog"
	"scrollback/cmd/scrollback/internal/setup"
	"scrollback/cmd/scrollback/internal/when"
	"scrollback/internal/homepath"
)

// checkHooks examines each client that is on this machine, and the default client in any case.
func (c *checker) checkHooks() {
	for _, client := range clients.All() {
		source := c.subject.ownSource(client.Name())
		status := Client{Name: source.Client, Dir: source.Dir}
		site, hasHooks := setup.SiteOf(source, c.subject.Home)
		if !hasHooks {
			status.Hooks = Trigger{State: Unsupported, Detail: "has no hooks that scrollback can use"}
			if InUse(source) {
				c.Clients = append(c.Clients, status)
			}
			continue
		}
		present := site.IsPresent()
		if present || site.IsDefault() {
			check := hooksCheck{checker: c, site: site, id: site.Job(c.subject.Job()).ID()}
			status.Hooks = check.run()
			status.Advice = check.advice
		}
		if site.IsDefault() {
			c.Hooks = status.Hooks
		}
		if present {
			c.Clients = append(c.Clients, status)
		}
	}
}

// hasHooksThatAre reports whether any client's hooks are in one of these states.
func (c *checker) hasHooksThatAre(states ...State) bool {
	return slices.Contains(states, c.Hooks.State) ||
		slices.ContainsFunc(c.Clients, func(client Client) bool { return slices.Contains(states, client.Hooks.State) })
}

// A hooksCheck examines the hooks of one client.
type hooksCheck struct {
	*checker
	site   setup.Site
	id     string // of the job that they run, by which their marks go
	advice string // for Client.Advice
}

// run returns how the hooks stand, and adds any problem to the report.
func (h *hooksCheck) run() Trigger {
	file, err := h.site.Read()
	var trigger Trigger
	switch {
	case err == nil:
		trigger = h.examine(file)
	case h.hooksWereInstalled():
		trigger = h.disabled(err)
	default:
		trigger = Trigger{State: Absent, Detail: fmt.Sprintf("none: %v", err)}
	}
	trigger.LastRun = when.ForJSON(h.log.Last(runlog.HookRan(h.id)))
	return trigger
}

func (h *hooksCheck) hooksWereInstalled() bool {
	return h.log.Has(runlog.Installed(runlog.Hooks, h.id))
}

func (h *hooksCheck) examine(file setup.HookFile) Trigger {
	hooks := file.Hooks()
	path := homepath.Shorten(h.site.Path)
	if len(hooks) == 0 {
		if h.hooksWereInstalled() {
			return h.broken("gone from " + path)
		}
		if !h.site.IsDefault() || InUse(h.site.Source) {
			h.advice = fmt.Sprintf("%s has no hooks. `scrollback install` adds them.", h.site.Client.Title())
		}
		return Trigger{State: Absent, Detail: "not installed"}
	}
	if job := hooks[0].Job; job.BelongsToAnother(h.subject.Job()) {
		if !setup.SameFile(job.Archive, h.Archive) {
			return Trigger{State: Absent, Detail: "set up for another archive, " + homepath.Shorten(job.Archive)}
		}
		h.id = job.ID()
	}
	if err := file.Disabled(); err != nil {
		return h.disabled(err)
	}
	for _, hook := range hooks {
		if fault := h.faultIn(hook.Job); fault != "" {
			return h.broken(fault)
		}
	}
	if missing := file.Missing(); len(missing) > 0 {
		return h.broken(strings.Join(missing, ", ") + " missing from " + path)
	}
	return h.examineFiring(file)
}

// examineFiring judges hooks that look right by whether they have run.
func (h *hooksCheck) examineFiring(file setup.HookFile) Trigger {
	trigger := Trigger{State: Works, Detail: "installed in " + homepath.Shorten(h.site.Path)}
	if settings, ok := file.(*setup.Settings); ok && h.site.IsDefault() && settings.StartsAsync() {
		trigger.Detail += " (async, so they cannot warn you)"
	}
	if turn := h.missedTurn(file); !turn.IsZero() {
		trigger.State = Broken
		trigger.Detail += ", but not firing"
		trigger.MissedTurn = when.ForJSON(turn)
		h.problemf("%s did not fire for a turn that ended at %s. %s", h.name(), when.Minute(turn), h.likelyCause(file))
	} else if h.awaitsTrust() {
		trigger.State = Untrusted
		trigger.Detail += ", but not yet seen to fire"
		h.advice = h.site.Trust
	}
	return trigger
}

// awaitsTrust reports whether the client asks before it runs hooks, and these have not run since they last changed.
func (h *hooksCheck) awaitsTrust() bool {
	installed := h.log.Last(runlog.Installed(runlog.Hooks, h.id))
	return h.site.Trust != "" && !h.log.Last(runlog.HookRan(h.id)).After(installed)
}

// likelyCause says why hooks that look right may not fire, and what to do.
func (h *hooksCheck) likelyCause(file setup.HookFile) string {
	title := h.site.Client.Title()
	rejected, release := h.site.Rejected()
	isRejected := func(hook setup.Hook) bool { return slices.Contains(rejected, hook.Event) }
	const clears = "This clears when a hook fires again."
	switch {
	case slices.ContainsFunc(file.Hooks(), isRejected):
		return fmt.Sprintf("%s %s rejects one of them. Run `scrollback install`.", title, release)
	case h.awaitsTrust():
		return fmt.Sprintf("%s To do without them, run `scrollback uninstall --client %s`.", h.site.Trust, h.site.Source.Client)
	case h.site.Obstacles != "":
		return fmt.Sprintf("%s runs no hook %s. %s", title, h.site.Obstacles, clears)
	}
	return fmt.Sprintf("%s may have been started before they were installed. %s", title, clears)
}

// name is what the hooks are called at the start of a problem.
func (h *hooksCheck) name() string {
	if h.site.IsDefault() {
		return "The hooks"
	}
	return h.site.Client.Title() + "'s hooks"
}

// broken reports a fault that installing again puts right.
func (h *hooksCheck) broken(detail string) Trigger {
	h.problemf("%s do not work. Run `scrollback install`.", h.name())
	return Trigger{State: Broken, Detail: detail}
}

// disabled reports a fault in the client's settings.
func (h *hooksCheck) disabled(cause error) Trigger {
	h.problemf("%s cannot run. Correct %s.", h.name(), homepath.Shorten(h.site.Path))
	return Trigger{State: Broken, Detail: cause.Error()}
}
