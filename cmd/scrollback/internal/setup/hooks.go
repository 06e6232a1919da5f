package setup

import (
	"fmt"
	"slices"
	"strconv"
)

// Hooks implements HookFile.
func (s *Settings) Hooks() []Hook {
	var found []Hook
	s.editHooks(func(hook Hook, _ *container) bool {
		found = append(found, hook)
		return true
	})
	return found
}

// Missing implements HookFile.
func (s *Settings) Missing() []string {
	hooks := s.Hooks()
	return slices.DeleteFunc(slices.Clone(s.site.Events), func(event string) bool {
		return slices.ContainsFunc(hooks, func(hook Hook) bool { return hook.Event == event })
	})
}

// StartsAsync reports whether this program's entry for the start of a session is Async.
func (s *Settings) StartsAsync() bool {
	return slices.ContainsFunc(s.Hooks(), func(hook Hook) bool { return hook.Event == s.site.Events[0] && hook.Async })
}

// RemoveHooks implements HookFile. It also removes the lists and objects that held nothing else.
func (s *Settings) RemoveHooks() { s.editHooks(func(Hook, *container) bool { return false }) }

// SetHooks implements HookFile. A new hook goes last, since a client may know the others by their positions.
func (s *Settings) SetHooks(job Job, rejected []string) (Changes, error) {
	command, err := commandLiteral(job)
	if err != nil {
		return Changes{}, err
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
		if repeated || hook.hookCommand() != job.hookCommand() {
			entry.set("command", command)
			changes.Updated = append(changes.Updated, hook.Event)
		}
		return !repeated
	})
	changes.Updated = slices.Compact(changes.Updated)
	changes.Removed = slices.Compact(changes.Removed)

	events := s.root.child("hooks", "{}")
	if events == nil {
		return Changes{}, fmt.Errorf(`%s: "hooks" is not an object`, s.site.Path)
	}
	for _, event := range slices.Concat(s.site.Events, s.site.Optional) {
		if seen[event] || slices.Contains(rejected, event) {
			continue
		}
		groups := events.child(event, "[]")
		if groups == nil {
			return Changes{}, fmt.Errorf(`%s: "hooks.%s" is not a list`, s.site.Path, event)
		}
		groups.add("", s.newGroup(command, groups.layout.inner()))
		events.put(event, groups)
		changes.Added = append(changes.Added, event)
	}
	s.root.put("hooks", events)
	return changes, nil
}

// newGroup returns the JSON of a group of hooks that holds only command, which is a JSON string.
//
// It writes a shell command rather than "args": a client too old to know that
// field would run the bare program, and send its help to the model.
func (s *Settings) newGroup(command string, l layout) string {
	group := parseContainer("{}", '{', l)
	entries := group.child("hooks", "[]")
	entry := parseContainer("{}", '{', entries.layout.inner())
	entry.add("type", `"command"`)
	entry.add("command", command)
	entry.add("timeout", strconv.Itoa(s.site.Timeout))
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
				return s.editGroup(event, group, keep)
			})
		})
	})
}

// editGroup does the work of editHooks for one group. It returns false if that left the group without entries.
func (s *Settings) editGroup(event string, group *container, keep func(Hook, *container) bool) bool {
	return editChild(group, "hooks", "[]", func(entries *container) bool {
		return editMembers(entries, '{', func(_ string, entry *container) bool {
			job, ours := parseHook(entry.get("command").Str, s.site.jobClient())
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
		if c.isEmpty() {
			return false
		}
		i--
	}
	return true
}
