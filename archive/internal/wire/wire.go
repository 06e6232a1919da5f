// Package wire is the binary encoding of the caches. One function describes a
// type for both directions, so that the two cannot drift apart.
package wire

import (
	"encoding/binary"
	"time"
)

// A Codec either encodes the values that it is shown or decodes into them.
type Codec struct {
	decoding bool
	failed   bool
	out      []byte
	in       string // decoded strings are slices of it
}

// Encode appends what describe shows its Codec to out.
func Encode(out []byte, describe func(*Codec)) []byte {
	c := Codec{out: out}
	describe(&c)
	return c.out
}

// Decode reports whether data was exactly what describe asked for.
func Decode(data string, describe func(*Codec)) bool {
	c := Codec{decoding: true, in: data}
	describe(&c)
	return !c.failed && c.in == ""
}

// Int codes an integer of any size.
func Int[T ~int | ~int64 | ~uint8 | ~uint32 | ~uint64](c *Codec, v *T) {
	if !c.decoding {
		c.out = binary.AppendUvarint(c.out, uint64(*v))
		return
	}
	var value uint64
	for i := 0; i < len(c.in) && i < binary.MaxVarintLen64; i++ {
		value |= uint64(c.in[i]&0x7f) << (7 * i)
		if c.in[i] < 0x80 {
			*v, c.in = T(value), c.in[i+1:]
			return
		}
	}
	c.failed, c.in = true, ""
}

// length codes the count of items that follow, each of at least one byte.
func (c *Codec) length(n int) int {
	if Int(c, &n); c.decoding && (n < 0 || n > len(c.in)) {
		c.failed, c.in, n = true, "", 0
	}
	return n
}

// String codes each of its arguments.
func (c *Codec) String(values ...*string) {
	for _, v := range values {
		if n := c.length(len(*v)); c.decoding {
			*v, c.in = c.in[:n], c.in[n:]
		} else {
			c.out = append(c.out, *v...)
		}
	}
}

// Fixed codes bytes whose length both sides know.
func (c *Codec) Fixed(v []byte) {
	if !c.decoding {
		c.out = append(c.out, v...)
		return
	}
	n := copy(v, c.in)
	c.in, c.failed = c.in[n:], c.failed || n < len(v)
}

// Bool codes up to 64 flags.
func (c *Codec) Bool(values ...*bool) {
	var bits uint64
	for i, v := range values {
		if *v {
			bits |= 1 << i
		}
	}
	if Int(c, &bits); c.decoding {
		for i, v := range values {
			*v = bits>>i&1 == 1
		}
	}
}

// Time codes each of its arguments.
func (c *Codec) Time(values ...*time.Time) {
	for _, v := range values {
		var seconds, nanoseconds int64
		if !v.IsZero() {
			seconds, nanoseconds = v.Unix(), int64(v.Nanosecond())
		}
		Int(c, &seconds)
		Int(c, &nanoseconds)
		if c.decoding && seconds|nanoseconds != 0 {
			*v = time.Unix(seconds, nanoseconds)
		}
	}
}

// Slice codes a slice, given how to code an item.
func Slice[T any](c *Codec, v *[]T, item func(*T, *Codec)) {
	if n := c.length(len(*v)); c.decoding && n > 0 {
		*v = make([]T, n)
	}
	for i := range *v {
		item(&(*v)[i], c)
	}
}

// Pointers codes a slice of pointers, none of them nil.
func Pointers[T any](c *Codec, v *[]*T, item func(*T, *Codec)) {
	if n := c.length(len(*v)); c.decoding && n > 0 {
		items := make([]T, n)
		*v = make([]*T, n)
		for i := range items {
			(*v)[i] = &items[i]
		}
	}
	for _, each := range *v {
		item(each, c)
	}
}
