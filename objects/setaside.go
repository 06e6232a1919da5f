package objects

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dgraph-io/badger/v4"

	"scrollback/internal/recent"
	"scrollback/objects/internal/badgerfiles"
)

// A store that had damage when it was replaced is set aside, under a name that
// starts with setAsidePrefix. It is only ever read, and never through Badger.
const setAsidePrefix = "store.damaged-"

// SetAside lists the directories of the stores that were set aside. Only a person deletes them.
func (s *Store) SetAside() []string {
	root := filepath.Dir(s.dir)
	entries, _ := os.ReadDir(root) // none, if there is no archive
	var dirs []string
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), setAsidePrefix) {
			dirs = append(dirs, filepath.Join(root, entry.Name()))
		}
	}
	return dirs
}

// SetAsideRefs lists the sound refs of the store that was set aside in dir, in no order.
func SetAsideRefs(dir string) ([]Ref, error) {
	files, err := badgerfiles.List(dir)
	if err != nil {
		return nil, err
	}
	// A ref is too small to be put in a value log.
	paths := slices.DeleteFunc(slices.Concat(files.Tables, files.Logs), badgerfiles.IsValueLog)
	var refs []Ref
	err = badgerfiles.Scan(paths, func(entry badgerfiles.Entry) error {
		if entry.Key[0] == refSpace && len(entry.Value) == len(ID{}) {
			refs = append(refs, Ref{Name: string(entry.Key[1:]), ID: ID(entry.Value)})
		}
		return nil
	})
	return refs, err
}

// ReadSetAside passes to found the checked content of each of ids that the store
// set aside in dir still has, and found must not keep it. A base that is missing
// there is taken from s. It is fastest when an object comes soon after its base.
func (s *Store) ReadSetAside(dir string, ids []ID, found func(content []byte) error) error {
	old, err := indexValues(dir)
	if err != nil {
		return err
	}
	var readErr error
	r := reader{replicas: new(recent.Contents[ID]), lookup: func(key []byte) []byte {
		value, err := old.read(key)
		if value == nil && err == nil {
			value, err = s.rawValue(key)
		}
		readErr = errors.Join(readErr, err)
		return value
	}}
	for _, id := range ids {
		if !old.has(id) {
			continue
		}
		content, damage := r.readAndRemember(id)
		if readErr != nil {
			return readErr
		}
		if damage != nil {
			continue
		}
		if err := found(content); err != nil {
			return err
		}
	}
	return nil
}

// rawValue returns a copy of the value of key, or nil if that is missing or damaged.
func (s *Store) rawValue(key []byte) (value []byte, err error) {
	err = s.view(func(txn *badger.Txn) error {
		value = slices.Clone(lookupIn(txn)(key))
		return nil
	})
	if errors.Is(err, ErrDamaged) {
		return nil, nil
	}
	return value, err
}

// A valueIndex says where the newest sound value of each key lies in a store's files.
type valueIndex map[string]valuePlace

type valuePlace struct {
	path    string
	offset  int64
	size    int
	version uint64
}

func indexValues(dir string) (valueIndex, error) {
	files, err := badgerfiles.List(dir)
	if err != nil {
		return nil, err
	}
	index := valueIndex{}
	err = badgerfiles.Scan(slices.Concat(files.Tables, files.Logs), func(entry badgerfiles.Entry) error {
		if entry.Version > index[string(entry.Key)].version {
			index[string(entry.Key)] = valuePlace{entry.Path, entry.Offset, len(entry.Value), entry.Version}
		}
		return nil
	})
	return index, err
}

// has reports whether there is a value for either copy of an object.
func (index valueIndex) has(id ID) bool {
	return index[string(key(objectSpace, id))].size > 0 || index[string(key(replicaSpace, id))].size > 0
}

// read returns the value of key, or nil if there is none.
func (index valueIndex) read(key []byte) ([]byte, error) {
	place, ok := index[string(key)]
	if !ok {
		return nil, nil
	}
	file, err := os.Open(place.path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	value := make([]byte, place.size)
	if _, err := file.ReadAt(value, place.offset); err != nil {
		return nil, &fs.PathError{Op: "read", Path: place.path, Err: err}
	}
	return value, nil
}
