package secrets

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"scrollback/internal/durable"
	"scrollback/internal/source"
)

// cacheHeader must change with the cache's layout, and with anything that package mask finds.
const cacheHeader = "scrollback secrets 2\n"

type blockKey = [16]byte

// A cache is what earlier scans found. Any removal or redaction deletes its file.
type cache struct {
	Blocks map[blockKey][]sighting
	OnDisk map[string]diskScan // by absolute path

	partial map[blockKey][]sighting // of blocks that could not be read in full, and are tried again
	changed bool
}

// A diskScan is the ids of the secrets that a client's file held when it had some stamp.
type diskScan struct {
	Stamp source.Stamp
	IDs   []string
}

func cachePath(dir string) string { return filepath.Join(dir, "cache", "secrets") }

// loadCache returns the cache of the archive in dir, which is empty if its file is missing or of no use.
func loadCache(dir string) *cache {
	newCache := func() *cache {
		return &cache{Blocks: map[blockKey][]sighting{}, OnDisk: map[string]diskScan{}, partial: map[blockKey][]sighting{}}
	}
	c := newCache()
	body, ok := durable.ReadCache(cachePath(dir), cacheHeader)
	if !ok || gob.NewDecoder(bytes.NewReader(body)).Decode(c) != nil {
		return newCache()
	}
	return c
}

// save writes the cache if it has changed. It ignores failure, since a scan must work on a full or read-only disk.
func (c *cache) save(dir string) {
	var body bytes.Buffer
	if c.changed && gob.NewEncoder(&body).Encode(c) == nil {
		_ = durable.WriteCache(cachePath(dir), cacheHeader, body.Bytes())
	}
	c.changed = false
}

func (c *cache) sightings(key blockKey) []sighting {
	if sightings, ok := c.Blocks[key]; ok {
		return sightings
	}
	return c.partial[key]
}

// A Summary is the outcome of the last scan, in a file that is small enough for `status` to read.
type Summary struct {
	Findings int       `json:"findings"` // other than those marked as harmless
	Harmless int       `json:"harmless"`
	Scanned  time.Time `json:"scanned"`
}

const summaryHeader = "scrollback secrets summary 1\n"

func summaryPath(dir string) string { return cachePath(dir) + "-summary" }

// LastSummary returns the Summary of the archive in dir, or nil if it has not been scanned since anything was removed.
func LastSummary(dir string) *Summary {
	var summary Summary
	body, ok := durable.ReadCache(summaryPath(dir), summaryHeader)
	if !ok || json.Unmarshal(body, &summary) != nil {
		return nil
	}
	return &summary
}

// saveSummary ignores failure, as save does.
func (s *Scan) saveSummary() {
	ids := map[string]bool{}
	for _, blocks := range []map[blockKey][]sighting{s.cache.Blocks, s.cache.partial} {
		for _, sightings := range blocks {
			for _, seen := range sightings {
				ids[seen.ID] = true
			}
		}
	}
	summary := Summary{Scanned: time.Now().UTC()}
	for id := range ids {
		if s.harmless[id] {
			summary.Harmless++
		} else {
			summary.Findings++
		}
	}
	if body, err := json.Marshal(summary); err == nil {
		_ = durable.WriteCache(summaryPath(s.archive.Dir()), summaryHeader, body)
	}
}

// harmlessPath names the file that lists the ids of the findings that are marked as harmless. It is no cache.
func harmlessPath(dir string) string { return filepath.Join(dir, "harmless") }

func readHarmless(dir string) (map[string]bool, error) {
	data, err := os.ReadFile(harmlessPath(dir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	harmless := map[string]bool{}
	for id := range strings.FieldsSeq(strings.ToLower(strings.TrimPrefix(string(data), "\ufeff"))) {
		harmless[id] = true
	}
	return harmless, nil
}

// Mark marks findings as harmless, or takes that mark off.
func (s *Scan) Mark(findings []*Finding, harmless bool) error {
	for _, finding := range findings {
		finding.Harmless = harmless
		if harmless {
			s.harmless[finding.ID] = true
		} else {
			delete(s.harmless, finding.ID)
		}
	}
	lines := strings.Join(slices.Sorted(maps.Keys(s.harmless)), "\n") + "\n"
	if err := durable.WriteFile(harmlessPath(s.archive.Dir()), []byte(lines)); err != nil {
		return err
	}
	s.saveSummary()
	return nil
}
