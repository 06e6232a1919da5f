package archive

import (
	"cmp"
	"slices"
	"sort"
	"time"
)

// Commits are put in order by their times, and the newest version of a file
// wins. But a commit records whatever its machine's clock said, which may have
// been far out. So times are corrected as commits are read. A machine's numbers
// give the true order of its own commits, and a recorded time is believed if
// it fits that order and is not in the future. Any other is estimated.

// clockTolerance is how far ahead of this machine's clock another may be, and still be believed.
const clockTolerance = 5 * time.Minute

// inFuture reports whether t is too far ahead of now to be believed.
func inFuture(t, now time.Time) bool { return t.After(now.Add(clockTolerance)) }

// sortCommits corrects the commits' times, and sorts them oldest first. Each
// machine's commits end up in the order of their numbers.
func sortCommits(commits []*Commit) { sortCommitsAt(commits, time.Now()) }

func sortCommitsAt(commits []*Commit, now time.Time) {
	byMachine := map[string][]*Commit{}
	for _, c := range commits {
		byMachine[c.Machine] = append(byMachine[c.Machine], c)
	}
	for _, own := range byMachine {
		slices.SortFunc(own, func(a, b *Commit) int { return cmp.Compare(a.Seq, b.Seq) })
		correctTimes(own, now)
	}
	slices.SortFunc(commits, func(a, b *Commit) int {
		return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Machine, b.Machine), cmp.Compare(a.Seq, b.Seq))
	})
}

// correctTimes sets the Time of one machine's commits, which are in the order of their numbers.
//
// A commit that is not believed gets the earliest time that it could have had:
// that of the commit before it or, if later, that of the newest file in it. So
// its versions never win over any that are known to be newer.
func correctTimes(commits []*Commit, now time.Time) {
	believed := believableCommits(commits, now)
	previous := time.Unix(0, 0).UTC()
	for i, c := range commits {
		if len(believed) > 0 && believed[0] == i {
			believed = believed[1:]
			c.Time = c.recorded
		} else {
			latest := now
			if len(believed) > 0 {
				latest = commits[believed[0]].recorded
			}
			c.Time = c.newestFileBetween(previous, latest)
		}
		previous = c.Time
	}
}

// newestFileBetween returns the latest modification time in c that lies between earliest and latest, or else earliest.
func (c *Commit) newestFileBetween(earliest, latest time.Time) time.Time {
	newest := earliest
	for _, change := range c.Changes {
		if change.ModTime.After(newest) && change.ModTime.Before(latest) {
			newest = change.ModTime
		}
	}
	return newest
}

// believableCommits returns the indexes of the longest run of commits, not
// necessarily neighbours, whose recorded times never go backwards and are not in
// the future. A clock is seldom wrong for long, so the majority is taken to be right.
func believableCommits(commits []*Commit, now time.Time) []int {
	// ends[n] is the commit that ends the run of n+1 with the earliest end so far.
	var ends []int
	before := make([]int, len(commits)) // the commit before each in its run
	for i, c := range commits {
		if inFuture(c.recorded, now) {
			continue
		}
		n := sort.Search(len(ends), func(n int) bool { return commits[ends[n]].recorded.After(c.recorded) })
		if n > 0 {
			before[i] = ends[n-1]
		}
		if n == len(ends) {
			ends = append(ends, i)
		} else {
			ends[n] = i
		}
	}
	for n := len(ends) - 1; n > 0; n-- {
		ends[n-1] = before[ends[n]]
	}
	return ends
}

// firstFutureTime returns the earliest recorded time among commits that is in the future, or the zero time.
func firstFutureTime(commits []*Commit, now time.Time) (first time.Time) {
	for _, c := range commits {
		if inFuture(c.recorded, now) && (first.IsZero() || c.recorded.Before(first)) {
			first = c.recorded
		}
	}
	return first
}

// timesHold reports whether the times in the catalog are still those that the
// commits would be given now. They are not once the clock has been set back past
// a commit, or has reached one that was in the future.
func (c *catalog) timesHold(now time.Time) bool {
	if !c.firstFuture.IsZero() && !inFuture(c.firstFuture, now) {
		return false
	}
	return !slices.ContainsFunc(c.heads, func(h head) bool { return inFuture(h.time, now) })
}

// fitsInTime reports whether commit's recorded time is believed, and casts no doubt on those in the catalog.
func (c *catalog) fitsInTime(commit *Commit) bool {
	return commit.Time.Equal(commit.recorded) && !commit.Time.Before(c.head(commit.Machine).time)
}
