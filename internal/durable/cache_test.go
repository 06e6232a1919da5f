package durable

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
)

func FuzzCache(f *testing.F) {
	f.Add([]byte("a body"), uint(3))
	f.Add([]byte(nil), uint(80))
	path := filepath.Join(f.TempDir(), "cache")
	f.Fuzz(func(t *testing.T, body []byte, bit uint) {
		if err := WriteCache(path, "layout 1\n", body); err != nil {
			t.Fatal(err)
		}
		if got, ok := ReadCache(path, "layout 1\n"); !ok || !bytes.Equal(got, body) {
			t.Fatalf("%q reads back as %q, %v", body, got, ok)
		}
		if _, ok := ReadCache(path, "layout 2\n"); ok {
			t.Fatal("another layout was accepted")
		}
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		data[bit/8%uint(len(data))] ^= 1 << (bit % 8)
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		if _, ok := ReadCache(path, "layout 1\n"); ok {
			t.Fatal("a flipped bit went unnoticed")
		}
	})
}
