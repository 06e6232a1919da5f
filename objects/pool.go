package objects

import "sync"

// A pool is a free list. Unlike a sync.Pool it survives garbage collection,
// which matters for codecs that take milliseconds to set up.
type pool[T any] struct {
	mu   sync.Mutex
	free []T
}

// get returns the zero T when the pool is empty.
func (p *pool[T]) get() (item T) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := len(p.free) - 1; last >= 0 {
		item, p.free = p.free[last], p.free[:last]
	}
	return item
}

func (p *pool[T]) put(item T) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.free = append(p.free, item)
}
