package objects

import "github.com/dgraph-io/badger/v4"

// HasSpare reports whether an object is kept twice, as a base that many share is.
func (s *Store) HasSpare(id ID) (found bool, err error) {
	err = s.view(func(txn *badger.Txn) error {
		_, err := txn.Get(key(spareSpace, id))
		found = err == nil
		return nil
	})
	return found, err
}
