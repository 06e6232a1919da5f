package secrets

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"scrollback/archive"
	"scrollback/archive/clients"
	"scrollback/archive/transcript"
	"scrollback/internal/mask"
	"scrollback/objects"
)

// A Scan is what the blocks of an archive hold.
type Scan struct {
	// Gaps lists the files of which a part could not be scanned.
	Gaps []Gap

	archive  *archive.Archive
	cache    *cache
	harmless map[string]bool
	versions map[*archive.File][]*archive.Version // every one of each file
}

// A Gap is a file that could not be read in full, and why.
type Gap struct {
	File *archive.File
	Err  error
}

// A blockRef is one block of a file.
type blockRef struct {
	file  *archive.File
	block archive.Block
}

func (b blockRef) key() blockKey { return b.file.BlockKey(b.block) }

// Run scans every version of every file. It reads only the blocks that no
// earlier scan has. It tells progress, which may be nil, how many of their bytes it has read.
func Run(ctx context.Context, a *archive.Archive, progress func(done, total int64)) (*Scan, error) {
	harmless, err := readHarmless(a.Dir())
	if err != nil {
		return nil, err
	}
	s := &Scan{archive: a, cache: loadCache(a.Dir()), harmless: harmless}
	s.versions = make(map[*archive.File][]*archive.Version, len(a.Files()))
	for _, f := range a.Files() {
		if s.versions[f], err = a.EveryVersion(f); err != nil {
			return nil, err
		}
	}
	unread := s.findUnread()
	if err := a.Err(); err != nil {
		return nil, err
	}
	err = s.read(ctx, unread, progress)
	s.cache.save(a.Dir()) // also after an interruption, so that the next scan goes on from here
	if err != nil {
		return nil, err
	}
	s.saveSummary()
	return s, nil
}

// findUnread lists the blocks that the cache lacks, and drops from it those that the archive no longer has.
// A version that a later one extends is not in the catalog, and needs no reading.
func (s *Scan) findUnread() []blockRef {
	var unread []blockRef
	present := make(map[blockKey]bool, len(s.cache.Blocks))
	for _, f := range s.archive.Files() {
		for _, v := range s.versions[f] {
			if err := v.Err(); err != nil {
				s.Gaps = append(s.Gaps, Gap{f, err})
			}
			for block := range v.Blocks() {
				key := f.BlockKey(block)
				if _, cached := s.cache.Blocks[key]; !cached && !present[key] {
					unread = append(unread, blockRef{f, block})
				}
				present[key] = true
			}
		}
	}
	had := len(s.cache.Blocks)
	maps.DeleteFunc(s.cache.Blocks, func(key blockKey, _ []sighting) bool { return !present[key] })
	s.cache.changed = len(s.cache.Blocks) < had
	return unread
}

// workers returns how many files or blocks are read at once. Each takes some megabytes.
func workers() int { return min(runtime.GOMAXPROCS(0), 8) }

// read scans blocks, several at a time, and adds them to the cache.
func (s *Scan) read(ctx context.Context, blocks []blockRef, progress func(done, total int64)) error {
	var done, total int64
	for _, b := range blocks {
		total += int64(b.block.Size)
	}
	var mu sync.Mutex // guards s and done
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(workers())
	for _, b := range blocks {
		if running.Err() != nil {
			break
		}
		group.Go(func() error {
			sightings, err := s.sightingsIn(b)
			mu.Lock()
			defer mu.Unlock()
			if done += int64(b.block.Size); progress != nil {
				progress(done, total)
			}
			switch {
			case err == nil:
				s.cache.Blocks[b.key()] = sightings
				s.cache.changed = true
			case errors.Is(err, objects.ErrDamaged), errors.Is(err, errOversized), errors.Is(err, errBroken):
				s.cache.partial[b.key()] = sightings
				s.Gaps = append(s.Gaps, Gap{b.file, err})
			default:
				return err
			}
			return nil
		})
	}
	return errors.Join(group.Wait(), ctx.Err())
}

var (
	errOversized = fmt.Errorf("it has a line of over %d MiB, or is one document of that size", transcript.MaxLine>>20)
	errBroken    = errors.New("it cannot be decompressed to its end")
)

// eachSecretIn calls found with each secret in a block, the number of its line there, and that line if it is JSON.
func (s *Scan) eachSecretIn(b blockRef, found func(secret mask.Secret, number int, line archive.Lines)) error {
	damage, err := s.archive.BlockLines(b.file, b.block, func(lines archive.Lines) bool {
		eachSecret(lines.Data, func(secret mask.Secret, number int, line []byte) {
			found(secret, lines.LinesBefore+number+1, archive.Lines{At: lines.At, Data: line})
		})
		return true
	})
	switch {
	case err != nil:
		return err
	case damage&transcript.Oversized != 0:
		return errOversized
	case damage&transcript.Broken != 0:
		return errBroken
	}
	return nil
}

// sightingsIn returns the sightings of a block, as far as it can be read.
func (s *Scan) sightingsIn(b blockRef) ([]sighting, error) {
	var sightings []sighting
	positions := map[string]int{}
	client := clients.Named(b.file.Client)
	datedLine := 0
	var record transcript.Record // has the time of that line
	err := s.eachSecretIn(b, func(secret mask.Secret, number int, line archive.Lines) {
		i, seen := positions[secret.Value]
		if !seen {
			i = len(sightings)
			positions[secret.Value] = i
			sightings = append(sightings, sighting{ID: idOf(secret.Value), Kind: secret.Kind, Preview: previewOf(secret), Line: number})
		}
		if number != datedLine {
			datedLine = number
			record = transcript.Record{}
			if client != nil && !line.At.Whole && line.At.Role != transcript.Opaque {
				client.Read(line.At, line.Data, func(r *transcript.Record) bool {
					record.Time = r.Time
					return false
				})
			}
		}
		sightings[i].Copies++
		widen(&sightings[i].First, &sightings[i].Last, record.Time)
	})
	return sightings, err
}

// Value reads a finding's value from the archive. That of a private key has several lines.
func (s *Scan) Value(finding *Finding) (string, error) {
	var values []string
	for _, place := range finding.Places {
		err := s.eachSecretIn(place.block, func(secret mask.Secret, _ int, _ archive.Lines) {
			if idOf(secret.Value) == finding.ID {
				values = append(values, secret.Value)
			}
		})
		if len(values) == 0 && err != nil {
			return "", err
		}
	}
	if values = slices.Compact(values); len(values) != 1 {
		return "", fmt.Errorf("finding %s does not stand for one value; give the value itself with --stdin", finding.ID)
	}
	return values[0], nil
}
