package conversation

// recent is a map from hashes that forgets its oldest entries, so that its memory does not grow
// with the transcript. It keeps at least the latest recentLimit.
type recent[V comparable] struct{ newer, older map[uint64]V }

const recentLimit = 200_000

// get returns the value for key, or the zero value.
func (r *recent[V]) get(key uint64) V {
	if value, ok := r.newer[key]; ok {
		return value
	}
	return r.older[key]
}

func (r *recent[V]) put(key uint64, value V) {
	if r.newer == nil || len(r.newer) == recentLimit {
		r.older = r.newer
		r.newer = map[uint64]V{}
	}
	r.newer[key] = value
}

func (r *recent[V]) putAll(keys []uint64, value V) {
	for _, key := range keys {
		r.put(key, value)
	}
}
