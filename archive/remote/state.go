package remote

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"scrollback/internal/durable"
	"scrollback/objects"
)

// state is the file remote/state.json. Unlike the index it is no cache: it
// holds the key, and its heads are what shows that the remote was rolled back.
type state struct {
	Format int    `json:"format"` // the highest that the repository has shown
	URL    string `json:"url"`
	Key    string `json:"key"` // an age identity, or noKey

	Heads  map[string]head   `json:"heads"`  // by ref
	Pushed map[string]uint64 `json:"pushed"` // each machine's last commit on the remote
	// Purged is the digest of the removals whose objects are known to be off the remote.
	Purged objects.ID `json:"scrubbed,omitzero"`
	// UpToDate says that at the last look at all commits, nothing was left to do but push newer ones.
	UpToDate bool `json:"settled,omitempty"`
	// Unsent lists objects that were damaged here when their commits were pushed.
	Unsent []objects.ID `json:"unsent,omitempty"`
	// Missing lists objects that the remote could not give when their commits were pulled.
	Missing []objects.ID `json:"missing,omitempty"`
	// Damage is what was last found wrong with the repository, or nil.
	Damage *knownDamage `json:"damage,omitempty"`

	// Bytes is the size of all bundles on the remote.
	Bytes int64 `json:"bytes,omitempty"`
	// BundleLimit is the size to which bundles were cut after the server refused a larger one, or zero.
	BundleLimit int64 `json:"bundle_limit,omitempty"`
	// RecentPushes holds the times of the last few requests that pushed to GitHub.
	RecentPushes []time.Time `json:"recent_pushes,omitempty"`

	LastPush    time.Time `json:"last_push,omitzero"`
	LastPull    time.Time `json:"last_pull,omitzero"`
	LastFailure time.Time `json:"last_failure,omitzero"`
	Failure     string    `json:"failure,omitempty"`
	// FailingSince is the time of the first failure since the last success.
	FailingSince time.Time `json:"failing_since,omitzero"`
	// PushFailed says that Failure is that of a push, which only another push can clear.
	PushFailed bool `json:"push_failed,omitempty"`
}

// A head is the newest git commit that this machine has seen on a branch.
type head struct {
	Count  uint64 `json:"count"`
	Commit string `json:"commit"`
	// Unread is the count from which damage may have kept this machine from reading the branch, or zero.
	Unread uint64 `json:"unread,omitempty"`
}

// knownDamage is damage to the repository that has not been seen repaired.
type knownDamage struct {
	Since time.Time `json:"since"`
	// EveryPullSees says that a pull comes upon it, so one that does not shows it to be gone.
	EveryPullSees bool `json:"every_pull_sees,omitempty"`
}

const stateCopyHeader = "scrollback remote state 1\n"

func stateDir(dir string) string      { return filepath.Join(dir, "remote") }
func statePath(dir string) string     { return filepath.Join(stateDir(dir), "state.json") }
func stateCopyPath(dir string) string { return filepath.Join(stateDir(dir), "state.copy") }

// readState returns the state of the archive in dir, or ErrNoRemote. If
// state.json is missing or damaged, it reads the checksummed copy instead.
func readState(dir string) (*state, error) {
	data, err := os.ReadFile(statePath(dir))
	missing := errors.Is(err, fs.ErrNotExist)
	if err != nil && !missing {
		return nil, err
	}
	s, sound := parseState(data)
	copied, hasCopy := durable.ReadCache(stateCopyPath(dir), stateCopyHeader)
	// Any larger difference is an edit, by a person or by a release that keeps no copy.
	if hasCopy && (!sound && s.Format <= latestFormat || differInOneByte(data, copied)) {
		s, sound = parseState(copied)
	}
	switch {
	case missing && !hasCopy:
		return nil, ErrNoRemote
	case s.Format > latestFormat:
		return nil, fmt.Errorf("%s was written by a newer release: upgrade scrollback", statePath(dir))
	case !sound:
		return nil, fmt.Errorf("%s is damaged: run `scrollback remote remove`, and add the remote again", statePath(dir))
	}
	s.correctTimes(time.Now().UTC())
	return s, nil
}

// parseState returns as much of a state as data yields, and reports whether that is all of one.
func parseState(data []byte) (s *state, sound bool) {
	s = new(state)
	err := json.Unmarshal(data, s)
	return s, err == nil && s.Format >= 1 && s.URL != "" && s.Heads[rootRef].Count > 0
}

func differInOneByte(a, b []byte) bool {
	if len(a) != len(b) {
		return false
	}
	for i := range a {
		if a[i] != b[i] {
			return bytes.Equal(a[i+1:], b[i+1:])
		}
	}
	return false
}

// save returns once the state is on disk. The copy goes first, so that it is not older than the original.
func (s *state) save(dir string) error {
	data, err := json.MarshalIndent(s, "", "  ")
	if err != nil {
		return err
	}
	data = append(data, '\n')
	if err := durable.WriteCache(stateCopyPath(dir), stateCopyHeader, data); err != nil {
		return err
	}
	return durable.WriteFile(statePath(dir), data)
}

// correctTimes drops the times that a wrong clock put in the future, so that
// they cannot outrank later events. A failure stays on record, dated now.
func (s *state) correctTimes(now time.Time) {
	latest := now.Add(time.Minute)
	for _, success := range []*time.Time{&s.LastPush, &s.LastPull} {
		if success.After(latest) {
			*success = time.Time{}
		}
	}
	if s.LastFailure.After(latest) {
		s.LastFailure = now
	}
	if s.Damage != nil && s.Damage.Since.After(latest) {
		s.Damage.Since = now
	}
	// Earlier releases do not set FailingSince.
	if s.FailingSince.IsZero() || s.FailingSince.After(s.LastFailure) {
		s.FailingSince = s.LastFailure
	}
}

// recordOutcome notes how a push or pull ended. A pull does not replace the
// failure of a push, which would hide that nothing is being backed up.
func (s *state) recordOutcome(push bool, err error, now time.Time) {
	if err == nil {
		s.LastPull = now
	}
	if s.PushFailed && !push {
		return
	}
	if err != nil {
		s.LastFailure = now
		s.Failure = err.Error()
		s.PushFailed = push
		if s.FailingSince.IsZero() {
			s.FailingSince = now
		}
		return
	}
	if push {
		s.LastPush = now
	}
	s.LastFailure = time.Time{}
	s.FailingSince = time.Time{}
	s.Failure = ""
	s.PushFailed = false
}

// recordDamage notes that the repository is damaged.
func (s *state) recordDamage(everyPullSees bool) {
	if s.Damage == nil {
		s.Damage = &knownDamage{Since: time.Now().UTC()}
	}
	s.Damage.EveryPullSees = everyPullSees
}
