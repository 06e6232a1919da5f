// Package recent remembers decoded objects, so that a chain of deltas is
// decoded once rather than once for each link.
package recent

import "scrollback/objects"

// limit is the most bytes that are remembered.
const limit = 16 << 20

// Contents holds the objects last added, up to a fixed size. The zero value is ready for use.
type Contents struct {
	byID  map[objects.ID][]byte
	order []objects.ID
	size  int
}

// Get returns the content of id, from read if it is not remembered.
func (c *Contents) Get(id objects.ID, read func() ([]byte, error)) ([]byte, error) {
	if content, ok := c.byID[id]; ok {
		return content, nil
	}
	content, err := read()
	if err != nil {
		return nil, err
	}
	if c.byID == nil {
		c.byID = map[objects.ID][]byte{}
	}
	c.size += len(content)
	for c.size > limit && len(c.order) > 0 {
		oldest := c.order[0]
		c.order = c.order[1:]
		c.size -= len(c.byID[oldest])
		delete(c.byID, oldest)
	}
	c.byID[id] = content
	c.order = append(c.order, id)
	return content, nil
}
