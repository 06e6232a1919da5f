package archive

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"scrollback/archive/internal/table"
	"scrollback/archive/internal/wire"
)

// This file has the questions that the catalog answers. Each reads only the
// entries that it needs, and a file is decoded once, so that it is the same *File until releaseFiles. Only eachFile gives copies.

// read calls look, which reads the table. If that turns out to be damaged, read
// makes the catalog again from the commits and calls look once more, so look must
// start afresh each time. If that fails too, the catalog's err is set.
func (c *catalog) read(look func() error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err != nil {
		return
	}
	err := look()
	if err != nil && c.rebuild != nil {
		if err = c.recover(); err == nil {
			err = look()
		}
	}
	if err != nil {
		c.err = fmt.Errorf("the catalog cannot be read, nor made again: %w", err)
	}
}

// failure returns why some answer was incomplete, or nil. The catalog may be nil.
func (c *catalog) failure() error {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.err
}

// recover replaces a damaged table with one that is made from the commits. The
// files that have been read stay as they are, since they were sound and are in use.
func (c *catalog) recover() error {
	c.table = c.table.Discard()
	rebuilt, err := c.rebuild(c.heads)
	if err != nil {
		return err
	}
	c.completeByKey()
	inUse := c.byKey
	c.byKey, c.byNumber = map[FileKey]*File{}, map[fileNumber]*File{}
	c.counts = catalogCounts{}
	c.all = nil
	for _, f := range rebuilt {
		if read := inUse[f.key()]; read != nil {
			f = read
		}
		c.add(f)
	}
	for key, f := range inUse {
		if c.byKey[key] == nil { // its first commit is being applied
			c.add(f)
		}
	}
	c.savedRules = ""
	c.recovered = true
	return c.enterChanges()
}

// scan yields the entries whose keys start with prefix, until yield returns false or an error.
func (c *catalog) scan(prefix string, yield func(key, value string) (more bool, err error)) error {
	return c.scanRange(prefix, table.After(prefix), yield)
}

func (c *catalog) scanRange(from, to string, yield func(key, value string) (more bool, err error)) error {
	var yieldErr error
	err := c.table.Scan(from, to, func(key, value string) (more bool) {
		more, yieldErr = yield(key, value)
		return more && yieldErr == nil
	})
	return errors.Join(err, yieldErr)
}

// decodeEntry fills in from value what describe passes to its Codec.
func decodeEntry(value string, describe func(*wire.Codec)) error {
	if !wire.Decode(value, describe) {
		return table.ErrDamaged
	}
	return nil
}

// get decodes the entry with key into what describe passes to its Codec, and reports whether there is one.
func (c *catalog) get(key string, describe func(*wire.Codec)) (found bool) {
	c.read(func() error {
		value, has, err := c.table.Get(key)
		if err == nil && has {
			err = decodeEntry(value, describe)
		}
		found = has && err == nil
		return err
	})
	return found
}

// remember keeps a file that has been read.
func (c *catalog) remember(f *File) {
	c.byKey[f.key()] = f
	c.byNumber[f.number] = f
}

// numbered returns the file that has a number.
func (c *catalog) numbered(n fileNumber) (*File, error) {
	if f := c.byNumber[n]; f != nil {
		return f, nil
	}
	f, err := c.decodeFile(n)
	if err != nil {
		return nil, err
	}
	c.remember(f)
	return f, nil
}

// eachListed yields the files under the terms that start with term, until yield returns false.
func (c *catalog) eachListed(term string, yield func(*File) bool) error {
	return c.scan(term, func(key, _ string) (bool, error) {
		f, err := c.numbered(numberAtEndOf(key))
		return err == nil && yield(f), err
	})
}

// listed returns the files under the terms that start with term. Those of one term are in order.
func (c *catalog) listed(term string) (files []*File) {
	c.read(func() error {
		files = nil
		return c.eachListed(term, func(f *File) bool {
			files = append(files, f)
			return true
		})
	})
	return files
}

// firstListed returns the first file under term that is wanted, or nil.
func (c *catalog) firstListed(term string, wanted func(*File) bool) (first *File) {
	c.read(func() error {
		return c.eachListed(term, func(f *File) bool {
			if wanted(f) {
				first = f
			}
			return first == nil
		})
	})
	return first
}

// file returns the file with key, or nil.
func (c *catalog) file(key FileKey) (found *File) {
	c.read(func() error {
		c.completeByKey()
		if found = c.byKey[key]; found != nil || c.hasReadAll() {
			return nil
		}
		err := c.eachListed(keyTerm(key), func(*File) bool { return true }) // which remembers them
		found = c.byKey[key]
		return err
	})
	return found
}

// completeByKey enters in byKey the files that readAll has left out of it, since a listing or a search has no use for that.
func (c *catalog) completeByKey() {
	if len(c.byKey) < len(c.byNumber) {
		for _, f := range c.all {
			c.byKey[f.key()] = f
		}
	}
}

func (c *catalog) hasReadAll() bool { return len(c.byNumber) == c.counts.files }

// allFiles returns every file, in order.
func (c *catalog) allFiles() (files []*File) {
	c.read(func() error {
		if len(c.all) < c.counts.files {
			if err := c.readAll(); err != nil {
				return err
			}
		}
		files = slices.Clip(c.all)
		return nil
	})
	return files
}

// readAll reads every file, and remembers it.
func (c *catalog) readAll() error {
	all := make([]*File, 0, c.counts.files)
	for len(all) < c.counts.files {
		batch, err := c.batchFrom(fileNumber(len(all)))
		if err != nil {
			return err
		}
		all = append(all, batch...)
	}
	if len(c.byNumber) == 0 { // this saves growing it
		c.byNumber = make(map[fileNumber]*File, len(all))
	}
	for _, f := range all {
		c.byNumber[f.number] = f
	}
	c.all = all
	return nil
}

// eachFile yields every file, in order. Unlike allFiles it reads a batch at a time, and does not
// keep them in memory. So a file may be a copy, which must not be changed or compared with another *File.
func (c *catalog) eachFile(yield func(*File) bool) {
	for first := fileNumber(0); ; first += entryBatch {
		var batch []*File
		c.read(func() (err error) {
			batch, err = c.batchFrom(min(first, fileNumber(c.counts.files)))
			return err
		})
		for _, f := range batch {
			if !yield(f) {
				return
			}
		}
		if len(batch) < entryBatch {
			return
		}
	}
}

// batchFrom returns entryBatch files, or all that are left, from the one numbered first on. It gives
// those that are in use as they are, and remembers neither the others nor the table's pages.
func (c *catalog) batchFrom(first fileNumber) ([]*File, error) {
	defer c.table.Release()
	end := min(first+entryBatch, fileNumber(c.counts.files))
	files := make([]*File, end-first)
	if !c.hasReadAll() {
		stored, err := c.decodeRange(first, end)
		if err != nil {
			return nil, err
		}
		for _, f := range stored {
			files[f.number-first] = f
		}
	}
	for i, stored := range files {
		files[i] = cmp.Or(c.byNumber[first+fileNumber(i)], stored)
		if files[i] == nil {
			return nil, table.ErrDamaged
		}
	}
	return files, nil
}

// members returns a session's own files, in order.
func (c *catalog) members(session sessionKey) (files []*File, err error) {
	err = c.eachListed(memberTerm(session), func(f *File) bool {
		if f.sessionKey() == session {
			files = append(files, f)
		}
		return true
	})
	return files, err
}

// described returns a session as far as its own files describe it, or nil if there is none. See describeSession.
func (c *catalog) described(session sessionKey) *Session {
	var files []*File
	c.read(func() (err error) {
		files, err = c.members(session)
		return err
	})
	if len(files) == 0 {
		return nil
	}
	return describeSession(session, files, c.titleFor)
}

// titleFor returns the title that another file gives to the conversation that ends in record, or "".
func (c *catalog) titleFor(record recordHash) (text string) {
	for _, f := range c.listed(recordTerm(titlePrefix, record)) {
		for _, title := range f.Best().summary.rare().foreignTitles {
			if title.of == record {
				text = title.text
			}
		}
	}
	return text
}

// noLimit is a limit that nothing reaches.
const noLimit = -1

// sessionsUnder returns the sessions of the first entries whose keys start with prefix, up to limit.
func (c *catalog) sessionsUnder(prefix string, limit int) (sessions []sessionKey) {
	c.read(func() error {
		sessions = nil
		return c.scan(prefix, func(_, value string) (bool, error) {
			var s sessionEntry
			err := decodeEntry(value, s.code)
			sessions = append(sessions, s.sessionKey)
			return len(sessions) != limit, err
		})
	})
	return sessions
}

// stamps returns the stamps of the places in source that machine has not seen a
// file leave, by their paths. It gives those that start with prefix, and with none of except.
func (c *catalog) stamps(machine string, source Source, prefix string, except []string) (stamps map[string]Stamp) {
	start := placeTerm(presentPrefix, machine, source, "")
	note := func(key, value string) (bool, error) {
		var stamp Stamp
		err := decodeEntry(value, stamp.code)
		stamps[key[len(start):len(key)-len("\x00")-fileNumberSize]] = stamp
		return true, err
	}
	c.read(func() error {
		stamps = map[string]Stamp{}
		if err := c.enterChanges(); err != nil {
			return err
		}
		from, to := start+prefix, table.After(start+prefix)
		for _, skipped := range slices.Sorted(slices.Values(except)) {
			if err := c.scanRange(from, min(to, start+skipped), note); err != nil {
				return err
			}
			from = max(from, table.After(start+skipped))
		}
		return c.scanRange(from, to, note)
	})
	return stamps
}
