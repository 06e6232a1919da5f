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
	in       string
	copier   *Copier // if it is nil, decoded strings are slices of in
}

// Encode appends to out the encoding of every value that describe passes to its Codec.
func Encode(out []byte, describe func(*Codec)) []byte {
	c := Codec{out: out}
	describe(&c)
	return c.out
}

// Decode fills in from data every value that describe passes to its Codec. It
// reports whether data held exactly those. The strings are slices of data.
func Decode(data string, describe func(*Codec)) bool { return decode(data, nil, describe) }

func decode(data string, copier *Copier, describe func(*Codec)) bool {
	c := Codec{decoding: true, in: data, copier: copier}
	describe(&c)
	return !c.failed && c.in == ""
}

// Int codes an integer of any size.
func Int[T ~int | ~int64 | ~uint8 | ~uint32 | ~uint64](c *Codec, v *T) {
	if !c.decoding {
		c.out = binary.AppendUvarint(c.out, uint64(*v))
		return
	}
	value, rest, ok := CutUint(c.in)
	if !ok {
		c.fail()
		return
	}
	*v = T(value)
	c.in = rest
}

// CutUint returns the varint with which data starts, and the rest of data. It reports false if there is none.
func CutUint(data string) (value uint64, rest string, ok bool) {
	for i := 0; i < len(data) && i < binary.MaxVarintLen64; i++ {
		value |= uint64(data[i]&0x7f) << (7 * i)
		if data[i] < 0x80 {
			return value, data[i+1:], true
		}
	}
	return 0, "", false
}

// fail gives up decoding. All that is decoded afterwards is zero.
func (c *Codec) fail() {
	c.failed = true
	c.in = ""
}

// length codes the count of items that follow, each of at least one byte.
func (c *Codec) length(n int) int {
	Int(c, &n)
	if c.decoding && (n < 0 || n > len(c.in)) {
		c.fail()
		return 0
	}
	return n
}

// String codes each of its arguments.
func (c *Codec) String(values ...*string) {
	for _, v := range values {
		n := c.length(len(*v))
		if c.decoding {
			*v = c.in[:n]
			c.in = c.in[n:]
		} else {
			c.out = append(c.out, *v...)
		}
		if c.copier != nil {
			*v = c.copier.copyOf(*v)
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
	c.in = c.in[n:]
	if n < len(v) {
		c.fail()
	}
}

// Bool codes up to 64 flags.
func (c *Codec) Bool(values ...*bool) {
	var bits uint64
	for i, v := range values {
		if *v {
			bits |= 1 << i
		}
	}
	Int(c, &bits)
	if c.decoding {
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
			seconds = v.Unix()
			nanoseconds = int64(v.Nanosecond())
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
	n := c.length(len(*v))
	if c.decoding && n > 0 {
		*v = make([]T, n)
		clear(*v) // a new page that is read before it is written costs the kernel two faults
	}
	for i := range *v {
		item(&(*v)[i], c)
	}
}

// Pointers codes a slice of pointers, none of them nil.
func Pointers[T any](c *Codec, v *[]*T, item func(*T, *Codec)) {
	n := c.length(len(*v))
	if c.decoding && n > 0 {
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
