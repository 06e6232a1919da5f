package archive

import (
	"errors"
	"maps"
	"slices"

	"scrollback/objects"
)

var errOvertaken = errors.New("something was forgotten since the check")

// A refill stores lost objects that come from elsewhere. It takes the writer
// lock for one batch at a time, so that a slow network delays no snapshot.
type refill struct {
	dir    string
	report *Report
	stored int

	batch     []objects.Object
	batchSize int
	offered   map[objects.ID]bool
}

// fetchLost reports how many of the report's unsound objects it stored. It
// stops with errOvertaken rather than bring back what has since been forgotten.
func fetchLost(dir string, report *Report, options RepairOptions) (stored int, err error) {
	r := refill{dir: dir, report: report, offered: map[objects.ID]bool{}}
	if err = options.Fetch(slices.Collect(maps.Keys(report.unsound)), r.offer); err == nil {
		err = r.flush()
	}
	return r.stored, err
}

func (r *refill) offer(content []byte) error {
	id := objects.Sum(content)
	if _, wanted := r.report.unsound[id]; !wanted || r.offered[id] {
		return nil
	}
	object, err := objects.Encode(id, content)
	if err != nil {
		return err
	}
	r.offered[id], r.batch, r.batchSize = true, append(r.batch, object), r.batchSize+len(object.Encoded)
	if r.batchSize < batchLimit {
		return nil
	}
	return r.flush()
}

func (r *refill) flush() (err error) {
	if len(r.batch) == 0 {
		return nil
	}
	w, err := Lock(r.dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, w.Close()) }()
	h, err := w.readHistory()
	if err != nil {
		return err
	}
	if removalsDigest(h.commits) != r.report.removals {
		return errOvertaken
	}
	if _, err := w.store.Put(r.batch); err != nil {
		return err
	}
	r.stored, r.batch, r.batchSize = r.stored+len(r.batch), nil, 0
	return nil
}
