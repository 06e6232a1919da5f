package wire

import (
	"fmt"
	"slices"
	"testing"
	"unsafe"
)

func TestACopierDecodesStringsThatKeepNoData(t *testing.T) {
	var texts []string
	for i := range 5000 { // more than it remembers
		texts = append(texts, "", "the same", fmt.Sprint("path ", i))
	}
	describe := func(list *[]string) func(*Codec) {
		return func(c *Codec) { Slice(c, list, func(text *string, c *Codec) { c.String(text) }) }
	}
	data := string(Encode(nil, describe(&texts)))
	var got []string
	if ok := new(Copier).Decode(data, describe(&got)); !ok || !slices.Equal(got, texts) {
		t.Fatalf("decoding reports %v, and gives other strings", ok)
	}
	address := func(text string) uintptr { return uintptr(unsafe.Pointer(unsafe.StringData(text))) } //nolint:gosec // only compared
	for i, text := range got {
		if at := address(text); at >= address(data) && at < address(data)+uintptr(len(data)) {
			t.Fatalf("string %d, %q, lies in the data", i, text)
		}
	}
	if address(got[1]) != address(got[4]) {
		t.Error("equal strings that are close together do not share their memory")
	}
}
