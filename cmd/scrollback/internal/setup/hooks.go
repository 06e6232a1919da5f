package setup

import (
	"fmt"
	"slices"
	"unicode/utf8"
)

// A Hook is one of this program's entries in the settings.
type Hook struct {
	Event string
	// Async is set if the user has told the client not to wait for it. The client
	// gives the output of such a hook to the model.
	Async bool
	Job
}

// Hooks lists this program's entries.
func (s *Settings) Hooks() []Hook {
	var found []Hook
	s.editHooks(func(hook Hook, _ *container) bool {
		found = append(found, hook)
		return true
	})
	return found
}

// Lacking returns those of events at which this program has no entry.
func (s *Settings) Lacking(events []string) []string {
	hooks := s.Hooks()
	return slices.DeleteFunc(slices.Clone(events), func(event string) bool {
		return slices.ContainsFunc(hooks, func(hook Hook) bool { return hook.Event == event })
	})
}

// StartsAsync reports whether this program's entry for the start of a session is Async.
func (s *Settings) StartsAsync() bool {
	required, _ := s.client.HookEvents()
	return slices.ContainsFunc(s.Hooks(), func(hook Hook) bool { return hook.Event == required[0] && hook.Async })
}

// RemoveHooks removes this program's entries, and the lists and objects that held nothing else.
func (s *Settings) RemoveHooks() { s.editHooks(func(Hook, *container) bool { return false }) }

// Changes lists the events at which SetHooks did something.
type Changes struct{ Added, Updated, Removed []string }

// Any reports whether there is a change.
func (c Changes) Any() bool { return len(c.Added)+len(c.Updated)+len(c.Removed) > 0 }

// SetHooks leaves one entry for job at each of the client's events, and none at those that are rejected.
func (s *Settings) SetHooks(job Job, rejected []string) (Changes, error) {
	command := job.command(hookArguments)
	if !utf8.ValidString(command) {
		return Changes{}, fmt.Errorf("JSON cannot hold a path that is not UTF-8: %q", command)
	}
	var changes Changes
	seen := map[string]bool{}
	s.editHooks(func(hook Hook, entry *container) bool {
		if slices.Contains(rejected, hook.Event) {
			changes.Removed = append(changes.Removed, hook.Event)
			return false
		}
		repeated := seen[hook.Event]
		seen[hook.Event] = true
		if repeated || hook.command(hookArguments) != command {
			entry.set("command", jsonString(command))
			changes.Updated = append(changes.Updated, hook.Event)
		}
		return !repeated
	})
	changes.Updated = slices.Compact(changes.Updated)
	changes.Removed = slices.Compact(changes.Removed)

	events := s.root.child("hooks", "{}")
	if events == nil {
		return Changes{}, fmt.Errorf(`%s: "hooks" is not an object`, s.Path)
	}
	required, optional := s.client.HookEvents()
	for _, event := range slices.Concat(required, optional) {
		if seen[event] || slices.Contains(rejected, event) {
			continue
		}
		groups := events.child(event, "[]")
		if groups == nil {
			return Changes{}, fmt.Errorf(`%s: "hooks.%s" is not a list`, s.Path, event)
		}
		groups.add("", newGroup(command, groups.layout.inner()))
		events.put(event, groups)
		changes.Added = append(changes.Added, event)
	}
	s.root.put("hooks", events)
	return changes, nil
}

// newGroup returns the JSON of a group of hooks that holds only command.
//
// It writes a shell command rather than "args": a client too old to know that
// field would run the bare program, and send its help to the model.
func newGroup(command string, l layout) string {
	group := parseContainer("{}", '{', l)
	entries := group.child("hooks", "[]")
	entry := parseContainer("{}", '{', entries.layout.inner())
	entry.add("type", `"command"`)
	entry.add("command", jsonString(command))
	entry.add("timeout", "10") // seconds; the default at a session's end is too short for a busy machine
	entries.add("", entry.String())
	group.put("hooks", entries)
	return group.String()
}

// editHooks calls keep for each of this program's hooks, and removes those for
// which it returns false. Keep may change the entry. The settings are nested thus:
//
//	{"hooks": {EVENT: [GROUP, ...]}}, where a GROUP is {"hooks": [ENTRY, ...]}
func (s *Settings) editHooks(keep func(Hook, *container) bool) {
	editChild(s.root, "hooks", "{}", func(events *container) bool {
		return editMembers(events, '[', func(event string, groups *container) bool {
			return editMembers(groups, '{', func(_ string, group *container) bool {
				return editGroup(event, group, keep)
			})
		})
	})
}

// editGroup does the work of editHooks for one group. It returns false if that left the group without entries.
func editGroup(event string, group *container, keep func(Hook, *container) bool) bool {
	return editChild(group, "hooks", "[]", func(entries *container) bool {
		return editMembers(entries, '{', func(_ string, entry *container) bool {
			job, ours := parseJob(entry.get("command").Str, hookArguments)
			if !ours {
				return true
			}
			async := entry.get("async").Bool() || entry.get("asyncRewake").Bool()
			return keep(Hook{Event: event, Async: async, Job: job}, entry)
		})
	})
}

// editChild lets keep edit the container under key, if there is one, and
// removes it if that leaves it empty. It returns what keep did, or else true.
func editChild(c *container, key, brackets string, keep func(*container) bool) bool {
	child := c.child(key, brackets)
	if child == nil || len(child.members) == 0 {
		return true
	}
	kept := keep(child)
	c.put(key, child)
	return kept
}

// editMembers edits each member that opens with bracket, and removes it unless
// keep returns true. It returns false if that left c empty.
func editMembers(c *container, bracket byte, keep func(key string, child *container) bool) bool {
	for i := 0; i < len(c.members); i++ {
		child := parseContainer(c.members[i].value, bracket, c.layout.inner())
		if child == nil {
			continue
		}
		if keep(c.members[i].key, child) {
			c.members[i].value = child.String()
			continue
		}
		c.remove(i)
		if len(c.members) == 0 {
			return false
		}
		i--
	}
	return true
}
