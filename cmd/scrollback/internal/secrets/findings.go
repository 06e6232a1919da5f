package secrets

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"scrollback/archive"
)

// A Finding is one distinct value.
type Finding struct {
	ID, Kind, Preview string
	Places            []Place // oldest first
	First, Last       time.Time
	Harmless          bool
}

// A Place is a file that holds a finding.
type Place struct {
	File *archive.File
	// Copies is the most that one of its versions has, and Line is that of the first of them.
	Copies, Line int
	first, last  time.Time
	block        blockRef // one that holds it
	seen         sighting // in that block
}

// Copies returns how often the value occurs in all.
func (f *Finding) Copies() (copies int) {
	for _, place := range f.Places {
		copies += place.Copies
	}
	return copies
}

// Findings lists the findings that are in a place which filter selects, with all their places. The newest is first.
func (s *Scan) Findings(filter archive.Filter) []*Finding {
	byID := map[string]*Finding{}
	for _, f := range s.archive.Files() {
		for id, place := range s.placesIn(f) {
			finding := byID[id]
			if finding == nil {
				finding = &Finding{ID: id, Kind: place.seen.Kind, Preview: place.seen.Preview, Harmless: s.harmless[id]}
				byID[id] = finding
			}
			finding.Places = append(finding.Places, place)
			widen(&finding.First, &finding.Last, place.first)
			widen(&finding.First, &finding.Last, place.last)
		}
	}
	selects := func(p Place) bool {
		return filter.Overlaps(p.first, p.last) &&
			(len(filter.Projects) == 0 || filter.MatchPlace(s.archive.ProjectOf(p.File), []*archive.File{p.File}))
	}
	findings := slices.DeleteFunc(slices.Collect(maps.Values(byID)), func(f *Finding) bool {
		return !slices.ContainsFunc(f.Places, selects)
	})
	for _, f := range findings {
		slices.SortFunc(f.Places, func(a, b Place) int {
			return cmp.Or(a.first.Compare(b.first), cmp.Compare(a.File.Role, b.File.Role), strings.Compare(a.File.Key, b.File.Key))
		})
	}
	slices.SortFunc(findings, func(a, b *Finding) int { return cmp.Or(b.Last.Compare(a.Last), strings.Compare(a.ID, b.ID)) })
	return findings
}

// placesIn returns a Place for each value in any version of f, by the value's id.
func (s *Scan) placesIn(f *archive.File) map[string]Place {
	places := map[string]Place{}
	for _, v := range slices.Backward(s.versions[f]) {
		copies := map[string]int{} // in this version
		for block := range v.Blocks() {
			ref := blockRef{f, block}
			for _, seen := range s.cache.sightings(ref.key()) {
				place, known := places[seen.ID]
				if !known {
					place = Place{File: f, Line: block.LinesBefore + seen.Line, block: ref, seen: seen}
				}
				copies[seen.ID] += seen.Copies
				place.Copies = max(place.Copies, copies[seen.ID])
				widen(&place.first, &place.last, cmp.Or(seen.First, v.ModTime))
				widen(&place.first, &place.last, seen.Last)
				places[seen.ID] = place
			}
		}
	}
	return places
}

// Named returns the finding with each of ids, which may be in any letter case, or cut short if that leaves no doubt.
// An error does not repeat what was typed, in case that was the secret itself.
func (s *Scan) Named(ids []string) ([]*Finding, error) {
	const leastPrefix = 4
	all := s.Findings(archive.Filter{})
	var named []*Finding
	for i, id := range ids {
		id = strings.ToLower(strings.TrimSpace(id))
		matching := slices.DeleteFunc(slices.Clone(all), func(f *Finding) bool {
			return len(id) < leastPrefix || !strings.HasPrefix(f.ID, id)
		})
		if len(matching) == 0 {
			return nil, fmt.Errorf("argument %d is not the id of a finding; `scrollback secrets` lists them", i+1)
		} else if len(matching) > 1 {
			return nil, fmt.Errorf("several findings start with %s; give more digits", id)
		}
		if !slices.Contains(named, matching[0]) {
			named = append(named, matching[0])
		}
	}
	return named, nil
}
