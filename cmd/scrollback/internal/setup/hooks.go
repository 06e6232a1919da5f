package setup

import (
	"fmt"
	"slices"
	"unicode/utf8"
)

// HookEvents lists the events at which the client asks for a snapshot.
func HookEvents() []string {
	return []string{"SessionStart", "Stop", "SubagentStop", "PreCompact", "SessionEnd"}
}

// A Hook is one of this program's entries in the settings.
type Hook struct {
	Event string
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

// RemoveHooks removes this program's entries, and what held nothing else.
func (s *Settings) RemoveHooks() { s.editHooks(func(Hook, *container) bool { return false }) }

// SetHooks leaves one entry for job at each event. It returns the events at
// which it added one, and those at which it changed what was there.
func (s *Settings) SetHooks(job Job) (added, updated []string, err error) {
	command := job.command(hookArguments)
	if !utf8.ValidString(command) {
		return nil, nil, fmt.Errorf("JSON cannot hold a path that is not UTF-8: %q", command)
	}
	var present []string
	s.editHooks(func(hook Hook, entry *container) bool {
		repeated := slices.Contains(present, hook.Event)
		if present = append(present, hook.Event); repeated || hook.command(hookArguments) != command {
			entry.set("command", jsonString(command))
			updated = append(updated, hook.Event)
		}
		return !repeated
	})
	events := s.root.child("hooks", "{}")
	if events == nil {
		return nil, nil, fmt.Errorf(`%s: "hooks" is not an object`, s.Path)
	}
	for _, event := range HookEvents() {
		if slices.Contains(present, event) {
			continue
		}
		groups := events.child(event, "[]")
		if groups == nil {
			return nil, nil, fmt.Errorf(`%s: "hooks.%s" is not a list`, s.Path, event)
		}
		groups.add("", newGroup(command, groups.layout.inner()))
		events.put(event, groups)
		added = append(added, event)
	}
	s.root.put("hooks", events)
	return added, slices.Compact(updated), nil
}

// newGroup writes a shell command rather than "args": a client too old to know
// that field would run the bare program, and send its help to the model.
func newGroup(command string, l layout) string {
	group := parseContainer("{}", '{', l)
	entries := group.child("hooks", "[]")
	entry := parseContainer("{}", '{', entries.layout.inner())
	entry.add("type", `"command"`)
	entry.add("command", jsonString(command))
	entry.add("timeout", "10") // SessionEnd would get 1.5 s, which a machine under load can miss
	entries.add("", entry.String())
	group.put("hooks", entries)
	return group.String()
}

// editHooks calls keep, which may change the entry, for each of this program's hooks.
func (s *Settings) editHooks(keep func(Hook, *container) bool) {
	editChild(s.root, "hooks", "{}", func(events *container) bool {
		return editMembers(events, '[', func(event string, groups *container) bool {
			return editMembers(groups, '{', func(_ string, group *container) bool {
				return editChild(group, "hooks", "[]", func(entries *container) bool {
					return editMembers(entries, '{', func(_ string, entry *container) bool {
						job, ours := parseJob(entry.get("command").Str, hookArguments)
						return !ours || keep(Hook{event, job}, entry)
					})
				})
			})
		})
	})
}

// editChild edits the container under key, if there is one, and removes it unless keep returns true. It returns the same.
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
		if c.remove(i); len(c.members) == 0 {
			return false
		}
		i--
	}
	return true
}
