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

// A signedCommit is a git commit. Its message is
//
//	scrollback remote format 1
//
//	count N          rises along a branch, and with each rewrite of it
//	bundle HASH      if the tree holds one: the BLAKE3 of its files, joined
//	branch REF N     on the root: each other branch, and the least count of its tip
//	signature MAC    of the ref, tree and parent, and all the above
type signedCommit struct {
	commit, tree git.Hash
	count        uint64
	bundle       objects.ID
	entries      []entry // of the bundle
}

const subjectPrefix = "scrollback remote format "

// minCounts is what a signedCommit of the root says of the other branches.
type minCounts map[string]uint64

func (k keys) signature(ref string, c git.Commit, body string) string {
	return "signature " + k.sign(fmt.Sprintf("ref %s\ntree %s\nparent %s\n%s", ref, c.Tree, c.Parent, body)) + "\n"
}

// writeCommit adds l to a pack as the commit after parent, and returns it with its hash.
func (k keys) writeCommit(out *git.Outgoing, ref string, parent git.Hash, l signedCommit, others minCounts) (_ *signedCommit, err error) {
	body := fmt.Appendf(nil, "%s%d\n\ncount %d\n", subjectPrefix, formatVersion, l.count)
	if l.bundle != (objects.ID{}) {
		body = fmt.Appendf(body, "bundle %s\n", l.bundle)
	}
	for _, other := range slices.Sorted(maps.Keys(others)) {
		body = fmt.Appendf(body, "branch %s %d\n", other, others[other])
	}
	c := git.Commit{Tree: l.tree, Parent: parent}
	c.Message = string(body) + k.signature(ref, c, string(body))
	l.commit, err = out.Commit(c)
	return &l, err
}

// checkFormat comes before any signature, which a later format may make differently.
func checkFormat(ref string, c git.Commit) error {
	subject, _, _ := strings.Cut(c.Message, "\n")
	number, ours := strings.CutPrefix(subject, subjectPrefix)
	switch version, err := strconv.Atoi(number); {
	case !ours || err != nil || version < 1:
		return fmt.Errorf("%w: branch %s has a commit that scrollback did not write", ErrUntrusted, branchName(ref))
	case version > formatVersion:
		return fmt.Errorf("the remote has format %d, and this release knows only up to %d: upgrade scrollback", version, formatVersion)
	}
	return nil
}

// readCommit checks a commit of ref. It leaves the entries to the caller.
func (k keys) readCommit(ref string, hash git.Hash, c git.Commit) (*signedCommit, minCounts, error) {
	if err := checkFormat(ref, c); err != nil {
		return nil, nil, err
	}
	end := strings.LastIndex(c.Message, "\nsignature ") + 1
	body := c.Message[:end]
	if subtle.ConstantTimeCompare([]byte(c.Message[end:]), []byte(k.signature(ref, c, body))) != 1 {
		return nil, nil, fmt.Errorf("%w: commit %.12s of branch %s is not signed with this archive's key", ErrUntrusted, hash, branchName(ref))
	}
	l, others := &signedCommit{commit: hash, tree: c.Tree}, minCounts{}
	for line := range strings.SplitSeq(body, "\n") {
		var err error
		switch name, value, _ := strings.Cut(line, " "); name {
		case "count":
			l.count, err = strconv.ParseUint(value, 10, 63)
		case "bundle":
			err = l.bundle.UnmarshalText([]byte(value))
		case "branch":
			other, least, _ := strings.Cut(value, " ")
			others[other], err = strconv.ParseUint(least, 10, 63)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("%w: commit %.12s of branch %s is malformed", ErrUntrusted, hash, branchName(ref))
		}
	}
	return l, others, nil
}
