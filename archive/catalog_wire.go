package archive

import (
	"time"

	"scrollback/archive/internal/wire"
	"scrollback/internal/redact"
)

// This file lays the catalog out on disk. Each code method serves both to write
// and to read its type. Any change needs a new cacheVersion.

// codeState describes what is written at every save, which must stay small.
func (cat *catalog) codeState(c *wire.Codec) {
	c.Fixed(cat.fingerprint[:])
	wire.Int(c, &cat.journalEnd)
	wire.Int(c, &cat.index.version)
	wire.Int(c, &cat.index.size)
	wire.Int(c, &cat.index.compactedSize)
	c.Bool(&cat.purgeDue, &cat.enforceDue, &cat.cleaningDue)
	c.Time(&cat.firstFuture)
	wire.Slice(c, &cat.heads, func(h *head, c *wire.Codec) {
		c.String(&h.machine)
		wire.Int(c, &h.seq)
		c.Fixed(h.id[:])
		c.Time(&h.time)
	})
	wire.Slice(c, &cat.sources, func(s *archivedSource, c *wire.Codec) {
		c.String(&s.Client, &s.Dir, &s.machine)
		c.Time(&s.last)
	})
	wire.Slice(c, &cat.sharedBases, func(base *sharedBase, c *wire.Codec) {
		c.String(&base.key)
		c.Fixed(base.id[:])
		c.Bool(&base.hasReplica)
	})
	wire.Int(c, &cat.counts.files)
	wire.Int(c, &cat.counts.bytes)
	wire.Int(c, &cat.counts.sessions)
	wire.Int(c, &cat.counts.listed)
	wire.Int(c, &cat.counts.withTranscript)
}

// codeRules describes what is always read, but written only when it has changed.
func (cat *catalog) codeRules(c *wire.Codec) {
	wire.Slice(c, &cat.refilings, func(r *datedRefiling, c *wire.Codec) {
		c.String(&r.Client, &r.Session, &r.Project, &r.machine)
		c.Time(&r.time)
	})
	wire.Slice(c, &cat.tombstones, func(t *Tombstone, c *wire.Codec) {
		c.String(&t.ID, &t.Client, &t.Session, &t.Key, &t.Project)
		c.Bool(&t.Pruned)
		c.Time(&t.Time)
	})
	wire.Slice(c, &cat.redactions.list, func(r *redact.Rule, c *wire.Codec) {
		wire.Int(c, &r.Size)
		wire.Int(c, &r.Hint)
		c.String(&r.Salt)
		c.Fixed(r.Digest[:])
	})
}

func (p *LogProgress) codePosition(c *wire.Codec) {
	p.stamp.code(c)
	wire.Int(c, &p.position.Size)
	c.Fixed(p.position.Sum[:])
}

func (p *LogProgress) codeWithheld(c *wire.Codec) {
	wire.Slice(c, &p.Withheld, func(path *string, c *wire.Codec) { c.String(path) })
	wire.Slice(c, &p.Exclude, func(pattern *string, c *wire.Codec) { c.String(pattern) })
}

func (h *holder) code(c *wire.Codec) {
	c.Fixed(h.id[:])
	wire.Int(c, &h.size)
}

func (s *sessionEntry) code(c *wire.Codec) {
	c.String(&s.client, &s.id, &s.name)
	// Codec.Time would take the first instant of 1970 for no time, and the keys made from the two differ.
	seconds, nanoseconds := s.ended.Unix(), int64(s.ended.Nanosecond())
	wire.Int(c, &seconds)
	wire.Int(c, &nanoseconds)
	s.ended = time.Unix(seconds, nanoseconds)
	c.Bool(&s.listed, &s.hasTranscript)
}

// code describes a file without its versions.
func (f *File) code(c *wire.Codec) {
	c.String(&f.Client, &f.Key, &f.Session, &f.Agent, &f.Folder, &f.statedSession)
	wire.Int(c, &f.Role)
	c.Bool(&f.Whole, &f.abridged)
	wire.Slice(c, &f.Places, (*Place).code)
}

func (p *Place) code(c *wire.Codec) {
	c.String(&p.Machine, &p.Host, &p.Dir, &p.Path, &p.Link)
	c.Bool(&p.Gone)
	c.Time(&p.Time)
	c.Fixed(p.content[:])
	p.stamp.code(c)
}

func (s *Stamp) code(c *wire.Codec) {
	wire.Int(c, &s.Size)
	wire.Int(c, &s.Modified)
	wire.Int(c, &s.Changed)
	wire.Int(c, &s.Inode)
}

func (v *Version) code(c *wire.Codec) {
	c.Fixed(v.Commit[:])
	c.Fixed(v.content[:])
	c.Time(&v.Time, &v.ModTime)
	wire.Int(c, &v.Size)
	wire.Int(c, &v.Mode)
	wire.Int(c, &v.Lacks)
	c.String(&v.Path)
	c.Bool(&v.Whole, &v.Covered, &v.prefix, &v.damaged, &v.summarized, &v.compared, &v.clean)
	wire.Slice(c, &v.chunks, func(ch *chunk, c *wire.Codec) {
		c.Fixed(ch.id[:])
		wire.Int(c, &ch.size)
		wire.Int(c, &ch.newlines)
	})
	v.summary.code(c)
}

func (s *summary) code(c *wire.Codec) {
	c.String(&s.session, &s.dir, &s.branch, &s.title, &s.opening.text)
	wire.Int(c, &s.opening.rank)
	c.Time(&s.started, &s.ended)
	c.String((*string)(&s.activity))
	hasRare := s.rareFacts != nil
	c.Bool(&s.aside, &s.replied, &s.loneReply, &hasRare)
	wire.Int(c, &s.damage)
	wire.Int(c, &s.lastMessage)
	wire.Slice(c, &s.roots, func(root *recordHash, c *wire.Codec) { wire.Int(c, root) })
	if hasRare {
		s.editRare().code(c)
	}
}

func (r *rareFacts) code(c *wire.Codec) {
	c.String(&r.movedTo, &r.forkedFrom, &r.name, &r.task.text, (*string)(&r.chore))
	wire.Int(c, &r.task.rank)
	wire.Slice(c, &r.inlineAgents, func(first *recordHash, c *wire.Codec) { wire.Int(c, first) })
	wire.Slice(c, &r.related, func(path *string, c *wire.Codec) { c.String(path) })
	wire.Slice(c, &r.foreignTitles, func(each *foreignTitle, c *wire.Codec) {
		wire.Int(c, &each.of)
		c.String(&each.text)
	})
}
