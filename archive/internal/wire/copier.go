package wire

import (
	"strings"
	"unsafe"

	"github.com/cespare/xxhash/v2"
)

// A Copier decodes values that outlive their data. It gives their strings memory of their own, which
// those that are equal and close together share. The zero value is ready. It is not safe for concurrent use.
type Copier struct {
	recent [1024]string // by their hashes
}

// Decode is like the function Decode, but no string keeps data in memory.
func (c *Copier) Decode(data string, describe func(*Codec)) bool { return decode(data, c, describe) }

// DecodeBytes is Decode for data that will be overwritten.
func (c *Copier) DecodeBytes(data []byte, describe func(*Codec)) bool {
	return c.Decode(unsafe.String(unsafe.SliceData(data), len(data)), describe) //nolint:gosec // nothing keeps the string
}

func (c *Copier) copyOf(text string) string {
	if text == "" {
		return "" // even an empty slice of the data would keep it
	}
	known := &c.recent[xxhash.Sum64String(text)%uint64(len(c.recent))]
	if *known != text {
		*known = strings.Clone(text)
	}
	return *known
}
