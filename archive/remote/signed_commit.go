package remote

import (
	"crypto/subtle"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"scrollback/archive/remote/internal/git"
	"scrollback/objects"
)

// The root branch holds the key and lists the others. A machine's branch holds
// that machine's commits, and the objects that they were the first to need.
const (
	rootRef       = "refs/heads/scrollback"
	machinePrefix = "refs/heads/machine/"
)

func branchName(ref string) string { return strings.TrimPrefix(ref, "refs/heads/") }

// A signedCommit is a git commit of the remote, which is not to be confused
// with the archive's commits inside its bundle. Its message is
//
//	scrollback remote format N
//
//	count N          rises along a branch, and with each rewrite of it
//	bundle HASH      if the tree holds one: the BLAKE3 of its files, joined
//	branch REF N     on the root: each other branch, and the least count of its tip
//	signature MAC    of the ref, tree and parent, and all the above
type signedCommit struct {
	hash, tree git.Hash
	count      uint64
	bundle     objects.ID
	entries    []entry // of the bundle
	format     int     // zero unless this run has read the commit

	// damage says why the commit or its files cannot be read, or is nil.
	damage error
	// lost says that the git commit itself cannot be read. Its tree and count are then guesses.
	lost bool
}

func (s *signedCommit) hasBundle() bool { return s.bundle != objects.ID{} }

// bundleSize returns the size of the bundle before encryption.
func (s *signedCommit) bundleSize() int64 {
	if len(s.entries) == 0 {
		return 0
	}
	last := s.entries[len(s.entries)-1]
	return last.offset + last.size
}

const subjectPrefix = "scrollback remote format "

// minCounts gives, by ref, the least count that a branch's tip may have. Commits of the root carry it.
type minCounts map[string]uint64

// raise makes m demand at least what other does.
func (m minCounts) raise(other minCounts) {
	for ref, count := range other {
		m[ref] = max(m[ref], count)
	}
}

// signature returns the last line of the message of a commit on ref, whose other lines are body.
func (k keys) signature(ref string, commit git.Commit, body string) string {
	signed := fmt.Sprintf("ref %s\ntree %s\nparent %s\n%s", ref, commit.Tree, commit.Parent, body)
	return "signature " + k.sign(signed) + "\n"
}

// writeCommit signs s as the commit after parent, adds it to a pack, and returns it with its hash.
func (c *conn) writeCommit(
	out *git.Outgoing, ref string, parent git.Hash, s signedCommit, least minCounts,
) (*signedCommit, error) {
	body := fmt.Appendf(nil, "%s%d\n\ncount %d\n", subjectPrefix, c.state.Format, s.count)
	if s.hasBundle() {
		body = fmt.Appendf(body, "bundle %s\n", s.bundle)
	}
	for _, other := range slices.Sorted(maps.Keys(least)) {
		body = fmt.Appendf(body, "branch %s %d\n", other, least[other])
	}
	commit := git.Commit{Tree: s.tree, Parent: parent}
	commit.Message = string(body) + c.keys.signature(ref, commit, string(body))
	hash, err := out.Commit(commit)
	if err != nil {
		return nil, err
	}
	s.hash = hash
	return &s, nil
}

// readFormat returns the format that a commit names, and fails unless this release knows it. It
// comes before the check of the signature, which a later format may make differently.
func readFormat(ref string, commit git.Commit) (int, error) {
	subject, _, _ := strings.Cut(commit.Message, "\n")
	number, ours := strings.CutPrefix(subject, subjectPrefix)
	version, err := strconv.Atoi(number)
	if !ours || err != nil || version < 1 {
		return 0, fmt.Errorf("%w: branch %s has a commit that scrollback did not write", ErrUntrusted, branchName(ref))
	}
	if version > latestFormat {
		return 0, fmt.Errorf("the remote has format %d, and this release knows only up to %d: upgrade scrollback",
			version, latestFormat)
	}
	return version, nil
}

// readCommit checks the signature of a commit on ref, and parses its message.
// It leaves the entries to the caller.
func (k keys) readCommit(ref string, hash git.Hash, commit git.Commit) (*signedCommit, minCounts, error) {
	format, err := readFormat(ref, commit)
	if err != nil {
		return nil, nil, err
	}
	end := strings.LastIndex(commit.Message, "\nsignature ") + 1
	body, signature := commit.Message[:end], commit.Message[end:]
	if subtle.ConstantTimeCompare([]byte(signature), []byte(k.signature(ref, commit, body))) != 1 {
		return nil, nil, fmt.Errorf("%w: commit %.12s of branch %s is not signed with this archive's key",
			ErrUntrusted, hash, branchName(ref))
	}
	s := &signedCommit{hash: hash, tree: commit.Tree, format: format}
	least := minCounts{}
	for line := range strings.SplitSeq(body, "\n") {
		name, value, _ := strings.Cut(line, " ")
		var err error
		switch name {
		case "count":
			s.count, err = strconv.ParseUint(value, 10, 63)
		case "bundle":
			err = s.bundle.UnmarshalText([]byte(value))
		case "branch":
			other, count, _ := strings.Cut(value, " ")
			least[other], err = strconv.ParseUint(count, 10, 63)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("%w: commit %.12s of branch %s is malformed", ErrUntrusted, hash, branchName(ref))
		}
	}
	return s, least, nil
}
