// Package recent remembers decoded objects, so that a base is decoded once
// rather than once for each object that rests on it.
package recent

import "sync"

// limit is the most bytes that are remembered.
const limit = 16 << 20

// Contents holds the objects last added, up to a fixed size. The zero value is
// ready for use, and it is safe for concurrent use.
type Contents[ID comparable] struct {
	mu    sync.Mutex
	byID  map[ID][]byte
	order []ID
	size  int
}

// Get returns the content of id, from read if it is not remembered. Nobody may change that content.
func (c *Contents[ID]) Get(id ID, read func() ([]byte, error)) ([]byte, error) {
	c.mu.Lock()
	content, remembered := c.byID[id]
	c.mu.Unlock()
	if remembered {
		return content, nil
	}
	content, err := read()
	if err != nil {
		return nil, err
	}
	c.add(id, content)
	return content, nil
}

func (c *Contents[ID]) add(id ID, content []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, added := c.byID[id]; added { // by another goroutine
		return
	}
	if c.byID == nil {
		c.byID = map[ID][]byte{}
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
}
