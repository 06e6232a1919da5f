package objects

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
)

// MaxSize is the most content that one object holds.
const MaxSize = 32 << 20

// An object is stored as an encoding, which has these fields:
//
//	form   1 byte
//	size   4 bytes, big-endian: of the content
//	cost   4 bytes, big-endian: roughly the KiB decoded to read it
//	count  1 byte, then the id of each base
//	frame  zstd, with the bases' contents, joined, as a raw dictionary
const (
	formAlone  = 0 // the frame holds the content
	formAppend = 1 // the content is the one base, then what the frame holds
	formDelta  = 2 // the frame holds the content, and refers to the bases

	headerSize = 10
	mostBases  = 255
	// Reading a delta means reading its bases first. stepCost and maxCost bound
	// such a chain at 256 steps, or 64 MiB of decoding.
	stepCost = 256
	maxCost  = 64 << 10
	// smallestBase is the least that is worth using: naming a base costs more than a smaller one could save.
	smallestBase = 128
	// decodeSlack is room past the end of the content, with which the decoder is faster.
	decodeSlack = 32
)

// An Object is content in its stored form.
type Object struct {
	ID      ID
	Encoded []byte
	replica bool // it is the second copy
}

// space returns the first byte of the key under which o is stored.
func (o Object) space() byte {
	if o.replica {
		return replicaSpace
	}
	return objectSpace
}

// A Base is stored content against which other content can be encoded.
type Base struct {
	ID      ID
	Content []byte
	cost    int
}

// A header is the fields of an encoding that come before its frame.
type header struct {
	form       byte
	size, cost int
	bases      []ID
}

func (h header) encode() []byte {
	out := []byte{h.form}
	out = binary.BigEndian.AppendUint32(out, uint32(h.size))
	out = binary.BigEndian.AppendUint32(out, uint32(h.cost))
	out = append(out, byte(len(h.bases)))
	for _, base := range h.bases {
		out = append(out, base[:]...)
	}
	return out
}

// parseEncoding splits an encoding into its header and its frame.
func parseEncoding(encoded []byte) (h header, frame []byte, err error) {
	if len(encoded) < headerSize {
		return h, nil, errors.New("its value is missing or cut short")
	}
	h.form = encoded[0]
	h.size = int(binary.BigEndian.Uint32(encoded[1:]))
	h.cost = int(binary.BigEndian.Uint32(encoded[5:]))
	count := int(encoded[9])
	rest := encoded[headerSize:]
	known := h.form == formAlone && count == 0 || h.form == formAppend && count == 1 || h.form == formDelta && count > 0
	if !known || h.size > MaxSize || len(rest) < count*len(ID{}) {
		return h, nil, errors.New("its header is malformed")
	}
	for range count {
		h.bases = append(h.bases, ID(rest))
		rest = rest[len(ID{}):]
	}
	return h, rest, nil
}

// Encode compresses content, whose ID is id, against bases where that pays
// and keeps the chain short. It decodes and hashes the result before
// returning it.
func Encode(id ID, content []byte, bases ...Base) (Object, error) {
	if len(content) > MaxSize {
		return Object{}, fmt.Errorf("an object holds at most %d bytes, not %d", MaxSize, len(content))
	}
	encoded, err := smallestEncoding(content, bases)
	if err != nil {
		return Object{}, err
	}
	object := Object{ID: id, Encoded: encoded}
	if !object.decodesWith(bases) {
		return Object{}, fmt.Errorf("object %s does not decode to what was encoded: check this machine's memory", id.Short())
	}
	return object, nil
}

// decodesWith reports whether o, which was just encoded against some of bases, gives the content that its ID names.
func (o Object) decodesWith(bases []Base) bool {
	scratch, err := o.decode(scratchBuffers.get()[:0], func(id ID, buf []byte) ([]byte, error) {
		i := slices.IndexFunc(bases, func(b Base) bool { return b.ID == id })
		return append(buf, bases[i].Content...), nil
	})
	defer scratchBuffers.put(scratch)
	return err == nil && Sum(scratch) == o.ID
}

// smallestEncoding encodes content against bases, or alone if they save too little or make the chain too long.
func smallestEncoding(content []byte, bases []Base) ([]byte, error) {
	ownCost := len(content) >> 10
	delta := header{form: formDelta, size: len(content), cost: max(stepCost, ownCost)}
	var dictionary []byte
	for _, base := range bases {
		delta.bases = append(delta.bases, base.ID)
		delta.cost += base.cost
		dictionary = append(dictionary, base.Content...)
	}
	if len(bases) == 1 && bytes.HasPrefix(content, dictionary) {
		delta.form = formAppend
		delta.cost = bases[0].cost + stepCost
	}
	worthwhile := len(dictionary) >= smallestBase && delta.cost <= maxCost
	if worthwhile && delta.form == formAppend {
		return quick.compress(delta.encode(), content[len(dictionary):], dictionary)
	}
	alone, err := plain.compress(header{size: len(content), cost: ownCost}.encode(), content, nil)
	if err != nil || !worthwhile {
		return alone, err
	}
	deltas := &thorough
	if len(dictionary) < 32<<10 {
		deltas = &quick
	}
	against, err := deltas.compress(delta.encode(), content, dictionary)
	// A small saving is not worth the chance of losing a base.
	if err != nil || len(against) > len(alone)*4/5 {
		return alone, err
	}
	return against, nil
}

// Spare returns a replica of the base: a second copy that stands alone. Storing it
// keeps one damaged value from taking all that was encoded against the base.
func (b Base) Spare() (Object, error) {
	object, err := Encode(b.ID, b.Content)
	object.replica = true
	return object, err
}

// AsBase returns o as a base for other objects, given its content.
func (o Object) AsBase(content []byte) Base {
	h, _, _ := parseEncoding(o.Encoded) // a malformed one has no content to give
	return Base{ID: o.ID, Content: content, cost: h.cost}
}

// Bases lists the objects needed to decode o, or none if o is malformed.
func (o Object) Bases() []ID {
	h, _, _ := parseEncoding(o.Encoded)
	return h.bases
}

// Decode returns o's content, checked against its ID. The function base
// supplies the content of each of o.Bases.
func (o Object) Decode(base func(ID) ([]byte, error)) ([]byte, error) {
	content, err := o.decode(nil, func(id ID, buf []byte) ([]byte, error) {
		content, err := base(id)
		return append(buf, content...), err
	})
	return checked(o.ID, content, err)
}

// decode appends o's content to buf, without checking it. The function base does the same for each of o's bases.
func (o Object) decode(buf []byte, base func(id ID, buf []byte) ([]byte, error)) ([]byte, error) {
	h, frame, err := parseEncoding(o.Encoded)
	if err != nil {
		return nil, err
	}
	start := len(buf)
	buf = slices.Grow(buf, h.size+decodeSlack)
	var dictionary []byte
	if h.form == formDelta {
		pooled := dictionaryBuffers.Get().(*[]byte)
		dictionary = (*pooled)[:0]
		defer func() {
			*pooled = dictionary
			dictionaryBuffers.Put(pooled)
		}()
	}
	for _, id := range h.bases {
		if h.form == formAppend {
			buf, err = base(id, buf)
		} else {
			dictionary, err = base(id, dictionary)
		}
		if err != nil {
			return nil, err
		}
	}
	if h.form == formAppend {
		dictionary = buf[start:] // the base is both the start of the content and the dictionary
	}
	return decompress(buf, frame, dictionary)
}

// checked takes the result of decoding the object id, and returns ErrDamaged if that failed or has another hash.
func checked(id ID, content []byte, err error) ([]byte, error) {
	if err == nil && Sum(content) != id {
		err = errors.New("its content has another hash")
	}
	if err != nil && !errors.Is(err, ErrDamaged) {
		err = fmt.Errorf("object %s is %w: %w", id.Short(), ErrDamaged, err)
	}
	return content, err
}
