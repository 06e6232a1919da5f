package archive

import (
	"cmp"
	"maps"
	"slices"

	"scrollback/archive/internal/wire"
)

// Files are changed in memory, and marked. Entering the changes then brings the
// table's entries into line, and writes only those that differ.

// catalogCounts is what the catalog adds up, so that nobody has to read everything for it.
type catalogCounts struct {
	files          int
	bytes          int64 // of the best versions
	sessions       int
	listed         int // sessions
	withTranscript int // sessions
}

// addSession counts a session in if sign is 1, and out if it is -1.
func (counts *catalogCounts) addSession(s sessionEntry, sign int) {
	counts.sessions += sign
	if s.listed {
		counts.listed += sign
	}
	if s.listed && s.hasTranscript {
		counts.withTranscript += sign
	}
}

// add gives a new file the next number.
func (c *catalog) add(f *File) {
	f.number = fileNumber(c.counts.files)
	f.entered = false
	c.counts.files++
	c.remember(f)
	c.changed[f] = true
}

// touch notes that f, or one of its places or versions, has changed.
func (c *catalog) touch(f *File) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.changed[f] = true
}

// set gives key the encoding of what describe passes to its Codec, and reports whether that is a change.
func (c *catalog) set(key string, describe func(*wire.Codec)) (changed bool) {
	value := string(wire.Encode(nil, describe))
	c.read(func() error {
		old, found, err := c.table.Get(key)
		if changed = err == nil && (!found || old != value); changed {
			c.table.Set(key, value)
		}
		return err
	})
	return changed
}

// update makes the table reflect the files that have changed.
func (c *catalog) update() error {
	c.read(c.enterChanges)
	return c.failure()
}

func (c *catalog) enterChanges() error {
	if len(c.changed) == 0 {
		return nil
	}
	files := slices.SortedFunc(maps.Keys(c.changed), func(a, b *File) int { return cmp.Compare(a.number, b.number) })
	clear(c.changed)
	sessions := map[sessionKey]bool{}
	// Entries are read and written in turns, since a read after each write would be slow.
	for batch := range slices.Chunk(files, entryBatch) {
		if err := c.enterFiles(batch, sessions); err != nil {
			return err
		}
	}
	for batch := range slices.Chunk(slices.Collect(maps.Keys(sessions)), entryBatch) {
		if err := c.enterSessions(batch); err != nil {
			return err
		}
	}
	return nil
}

const entryBatch = 2048

// enterFiles replaces the entries of files, and adds to sessions those that they belong to, or did.
func (c *catalog) enterFiles(files []*File, sessions map[sessionKey]bool) error {
	before := map[*File]*File{}
	for _, f := range files {
		if !f.entered {
			continue
		}
		stored, err := c.decodeFile(f.number)
		if err != nil {
			return err
		}
		before[f] = stored
	}
	for _, f := range files {
		var old tableEntries
		if was := before[f]; was != nil {
			old = was.entries()
			c.counts.bytes -= was.Best().Size
			sessions[was.sessionKey()] = true
		}
		c.replaceEntries(old, f.entries())
		f.entered = true
		c.counts.bytes += f.Best().Size
		sessions[f.sessionKey()] = true
	}
	return nil
}

// enterSessions replaces the entries of sessions. A key with no id, which loose files have, gets none.
func (c *catalog) enterSessions(sessions []sessionKey) error {
	type replacement struct{ old, fresh tableEntries }
	replacements := make([]replacement, len(sessions))
	for i, session := range sessions {
		value, found, err := c.table.Get(session.keyUnder(sessionPrefix))
		if err != nil {
			return err
		}
		if found {
			var was sessionEntry
			if err := decodeEntry(value, was.code); err != nil {
				return err
			}
			replacements[i].old = was.entries()
			c.counts.addSession(was, -1)
		}
		files, err := c.members(session)
		if err != nil {
			return err
		}
		if len(files) > 0 {
			now := entryOf(describeSession(session, files, func(recordHash) string { return "" })) // an entry has no title
			replacements[i].fresh = now.entries()
			c.counts.addSession(now, 1)
		}
	}
	for _, r := range replacements {
		c.replaceEntries(r.old, r.fresh)
	}
	return nil
}

// replaceEntries changes the table from having old to having fresh.
func (c *catalog) replaceEntries(old, fresh tableEntries) {
	for key := range old {
		if _, stays := fresh[key]; !stays {
			c.table.Delete(key)
		}
	}
	for key, value := range fresh {
		if was, known := old[key]; !known || was != value {
			c.table.Set(key, value)
		}
	}
}

// releaseFiles forgets the files and the pages that have been read, to free their memory.
// The table must reflect every change, and nothing may be changed through a *File from before.
func (c *catalog) releaseFiles() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.byKey, c.byNumber = map[FileKey]*File{}, map[fileNumber]*File{}
	c.all = nil
	c.table.Release()
}
