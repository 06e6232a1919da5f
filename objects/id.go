// Package objects is a content-addressed, compressed store on Badger.
//
// An object is up to 32 MiB of content, named by its hash. It may be stored as a
// delta on other objects, its bases. A base that much depends on may have a
// replica, which is a second copy. A ref gives an object a name.
//
// The package keeps five invariants:
//
//   - An object is hashed whenever it is read.
//   - A failure to read is an error of its own, and never taken for damage.
//   - A readable object is never replaced, so deltas cannot form a cycle.
//   - What Put has acknowledged is on disk.
//   - No caller holds Badger's lock for longer than one short batch, whatever it does between calls.
package objects

import (
	"encoding/hex"
	"fmt"

	"github.com/zeebo/blake3"
)

// An ID is the BLAKE3-256 hash of an object's content.
type ID [32]byte

// Sum returns the ID of content.
func Sum(content []byte) ID { return blake3.Sum256(content) }

// String returns the ID in hexadecimal.
func (id ID) String() string { return hex.EncodeToString(id[:]) }

// Short returns the first 12 digits of the ID.
func (id ID) Short() string { return hex.EncodeToString(id[:6]) }

// MarshalText implements encoding.TextMarshaler.
func (id ID) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, id[:]), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (id *ID) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(id)) {
		return fmt.Errorf("an object id has %d digits, not %d", hex.EncodedLen(len(id)), len(text))
	}
	_, err := hex.Decode(id[:], text)
	return err
}
