package secrets

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"slices"

	"scrollback/archive"
	"scrollback/archive/clients"
	"scrollback/archive/transcript"
	"scrollback/internal/mask"
	"scrollback/internal/redact"
	"scrollback/internal/source"
)

// OnDisk reports, by id, whether a client on this machine still has each finding in one of the files in which it was
// archived. A file that cannot be read counts as holding it.
func (s *Scan) OnDisk(findings []*Finding, sources []archive.Source) map[string]bool {
	onDisk := map[string]bool{}
	for _, finding := range findings {
		onDisk[finding.ID] = slices.ContainsFunc(finding.Places, func(p Place) bool {
			return s.stillHolds(p.File, finding.ID, sources)
		})
	}
	s.cache.save(s.archive.Dir())
	return onDisk
}

// stillHolds reports whether a copy of f on disk holds the secret with id, which a version of f does.
func (s *Scan) stillHolds(f *archive.File, id string, sources []archive.Source) bool {
	client := clients.Named(f.Client)
	if client == nil {
		return false
	}
	for _, place := range f.Places {
		path := place.Path
		if f.Role == transcript.Prompts {
			path = source.LogOf(client, path)
		}
		candidates := slices.DeleteFunc(slices.Clone(sources), func(in archive.Source) bool { return in.Client != f.Client })
		if here := (archive.Source{Client: f.Client, Dir: place.Dir}); s.archive.Here(place) && !slices.Contains(candidates, here) {
			candidates = append(candidates, here)
		}
		for _, in := range candidates {
			store := source.Open(client, in.Dir)
			stamp, err := store.Stat(path)
			if errors.Is(err, fs.ErrNotExist) {
				continue
			}
			isTheVersion := len(f.Versions) == 1 && f.Versions[0].Size == stamp.Size && f.Role != transcript.Prompts &&
				s.archive.Unchanged(in, path, archive.Stamp(stamp))
			if err != nil || isTheVersion {
				return true
			}
			if ids, err := s.idsOnDisk(store, in.Dir, path, stamp); err != nil || slices.Contains(ids, id) {
				return true
			}
		}
	}
	return false
}

// idsOnDisk returns the ids of the secrets in a client's file, which it reads unless the cache has them for stamp.
func (s *Scan) idsOnDisk(store source.Store, dir, path string, stamp source.Stamp) ([]string, error) {
	abs := filepath.Join(dir, path)
	if known, ok := s.cache.OnDisk[abs]; ok && known.Stamp == stamp {
		return known.IDs, nil
	}
	var scan diskScan
	err := store.Read(path, func(content source.Content) (err error) {
		scan.Stamp = content.Stamp
		scan.IDs, err = idsIn(content)
		return err
	})
	if err == nil {
		s.cache.OnDisk[abs] = scan
		s.cache.changed = true
	}
	return scan.IDs, err
}

// idsIn returns the ids of the secrets in a file, which may be compressed.
func idsIn(file io.Reader) ([]string, error) {
	buffered := bufio.NewReader(file)
	file = buffered
	if start, _ := buffered.Peek(4); redact.IsCompressed(start) { // a failure comes again with the next read
		plain, err := redact.Decompress(buffered)
		if err != nil {
			return nil, err
		}
		defer plain.Close()
		file = plain
	}
	var ids []string
	for runs := redact.NewRuns(file); ; {
		run, _, err := runs.Next()
		if errors.Is(err, io.EOF) {
			return slices.Compact(slices.Sorted(slices.Values(ids))), nil
		} else if err != nil {
			return nil, err
		}
		eachSecret(run, func(secret mask.Secret, _ int, _ []byte) { ids = append(ids, idOf(secret.Value)) })
	}
}
