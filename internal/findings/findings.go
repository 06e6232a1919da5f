// Package findings remembers what is known of an archive's soundness, so that
// damage which one run has found is still reported by the next.
//
// A check records what it has read and found. Any other code that comes upon
// damage, such as a push or a search, calls Suspect; the next scheduled run then
// checks everything, repairs what it can, and replaces the suspicion with facts.
package findings

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"scrollback/internal/durable"
	"scrollback/internal/lockfile"
)

// FileName is the name of the record within the archive's directory.
const FileName = "findings.json"

// A Record is all that is known. It holds ids and paths, and never a session's text.
type Record struct {
	// LastFullCheck is when the whole archive had last been read, at once or slice by slice.
	LastFullCheck time.Time `json:"last_full_check,omitzero"`
	// LastSlice is when a scheduled run last checked a slice, and NextSlice is
	// where the next one starts, as a fraction of the archive.
	LastSlice time.Time `json:"last_slice,omitzero"`
	NextSlice float64   `json:"next_slice,omitempty"`
	// FailedChecks counts the checks in a row that could not read the archive, and CheckFailure is the last one's error.
	FailedChecks int    `json:"failed_checks,omitempty"`
	CheckFailure string `json:"check_failure,omitempty"`

	// Suspicion describes damage that was met outside a check, since the last full one.
	Suspicion string `json:"suspicion,omitempty"`
	// Faults describes damage that a repair can always undo, such as to one of two copies.
	Faults      []string      `json:"faults,omitempty"`
	Losses      []Loss        `json:"losses,omitempty"`
	LostCommits []LostCommits `json:"lost_commits,omitempty"`

	// Examined names the set-aside stores that the last full check compared with
	// the archive. Whatever only they hold is among the losses.
	Examined []string `json:"examined,omitempty"`
}

// A Loss is a file of which some versions cannot be read.
type Loss struct {
	Client   string   `json:"client"`
	Key      string   `json:"key"`
	Path     string   `json:"path"`
	Session  string   `json:"session,omitempty"`
	Versions []string `json:"versions"` // the commits that brought them
	Accepted bool     `json:"accepted,omitempty"`
}

// LostCommits lists one machine's commits of which no copy is left.
type LostCommits struct {
	Machine  string   `json:"machine"`
	Numbers  []uint64 `json:"numbers"` // in rising order
	Accepted bool     `json:"accepted,omitempty"`
}

// Highest returns the highest of the numbers, or zero.
func (l LostCommits) Highest() uint64 { return slices.Max(append([]uint64{0}, l.Numbers...)) }

// Read returns the record of the archive in dir, which is empty if nothing has
// been noted yet. A record that is itself damaged reads as a suspicion.
func Read(dir string) (Record, error) {
	path := filepath.Join(dir, FileName)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Record{}, nil
	} else if err != nil {
		return Record{}, err
	}
	var record Record
	if err := json.Unmarshal(data, &record); err != nil {
		return Record{Suspicion: fmt.Sprintf("%s is damaged", path)}, nil
	}
	return record, nil
}

// Update lets change edit the record of the archive in dir, and saves the result durably.
func Update(dir string, change func(*Record)) error {
	lock, err := lockfile.Lock(filepath.Join(dir, "locks", "findings"))
	if err != nil {
		return err
	}
	defer lock.Close()
	record, err := Read(dir)
	if err != nil {
		return err
	}
	change(&record)
	data, err := json.MarshalIndent(record, "", "  ")
	if err != nil {
		return err
	}
	return durable.WriteFile(filepath.Join(dir, FileName), append(data, '\n'))
}

// Suspect notes that something outside a check has come upon damage in the
// archive in dir. The description must hold no text of a session. A failure to
// note it is ignored, since the caller is already reporting the damage.
func Suspect(dir, description string) {
	if record, err := Read(dir); err == nil && record.Suspicion != "" {
		return
	}
	_ = Update(dir, func(record *Record) { record.Suspicion = description })
}

// IsSafeToDelete reports whether the archive is known to have all that the set-aside store at path holds.
func (r Record) IsSafeToDelete(path string) bool {
	sound := r.Suspicion == "" && len(r.Faults)+len(r.Losses)+len(r.LostCommits) == 0
	return sound && slices.Contains(r.Examined, filepath.Base(path))
}

// AcceptLosses marks all that is lost as accepted, so that it is no longer a problem.
func (r *Record) AcceptLosses() {
	for i := range r.Losses {
		r.Losses[i].Accepted = true
	}
	for i := range r.LostCommits {
		r.LostCommits[i].Accepted = true
	}
}

// SetLosses replaces the losses. One that was accepted stays so, unless it has grown.
func (r *Record) SetLosses(losses []Loss) {
	type file struct{ client, key string }
	accepted := map[file][]string{}
	for _, loss := range r.Losses {
		if loss.Accepted {
			accepted[file{loss.Client, loss.Key}] = loss.Versions
		}
	}
	r.Losses = slices.Clone(losses)
	for i, loss := range losses {
		r.Losses[i].Accepted = isSubset(loss.Versions, accepted[file{loss.Client, loss.Key}])
	}
}

// SetLostCommits replaces the lost commits. A machine's stay accepted, unless more are lost.
func (r *Record) SetLostCommits(lostCommits []LostCommits) {
	accepted := map[string][]uint64{}
	for _, lost := range r.LostCommits {
		if lost.Accepted {
			accepted[lost.Machine] = lost.Numbers
		}
	}
	r.LostCommits = slices.Clone(lostCommits)
	for i, lost := range lostCommits {
		r.LostCommits[i].Accepted = isSubset(lost.Numbers, accepted[lost.Machine])
	}
}

func isSubset[T comparable](items, of []T) bool {
	set := make(map[T]bool, len(of))
	for _, item := range of {
		set[item] = true
	}
	return !slices.ContainsFunc(items, func(item T) bool { return !set[item] })
}

// LossCount counts the versions and commits that are lost, accepted or not.
func (r Record) LossCount() int {
	n := 0
	for _, loss := range r.Losses {
		n += len(loss.Versions)
	}
	for _, lost := range r.LostCommits {
		n += len(lost.Numbers)
	}
	return n
}
