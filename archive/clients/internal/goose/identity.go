package goose

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"scrollback/internal/rows"
)

// The client numbers each day's sessions, so it gives a deleted session's id to the next one, and two machines use the
// same ids. The archive therefore knows a session by that id and the time at which it began.
//
// An import makes a session with a new id and time. So a restore leaves a marker in it, which names the archived
// session. The client copies the marker when it forks a session, and so each marker counts only in its oldest row.

// An identity is the archive's id for a session, such as 20260301_1@20260301T100000.
type identity string

const identityTime = "20060102T150405"

func identityOf(clientID string, created time.Time) identity {
	return identity(rows.Escape(clientID) + "@" + created.UTC().Format(identityTime))
}

// isValid reports whether id has the form that identityOf gives, and so is safe in a path.
func (id identity) isValid() bool {
	_, err := time.Parse(identityTime, id.created())
	return err == nil && strings.Index(string(id), "@") > 0 && id[0] != '.' && !strings.ContainsAny(string(id), "/\x00")
}

// clientID returns the id that the client first gave the session.
func (id identity) clientID() string {
	clientID, _, _ := strings.Cut(string(id), "@")
	return clientID
}

// created returns when the session began, in a form that sorts.
func (id identity) created() string { return string(id[strings.LastIndexByte(string(id), '@')+1:]) }

// A marker is what a restore leaves in a session's extension_data, under markerKey.
type marker struct {
	Session identity `json:"session"`
	Restore string   `json:"restore"` // different for each
}

const markerKey = "scrollback.v0"

// A sessionRow is what is needed of a row to name its session.
type sessionRow struct {
	id, parentID     string
	isSubagent       bool
	created, updated time.Time
	marker           marker
}

func (r *sessionRow) ownIdentity() identity { return identityOf(r.id, r.created) }

// identity returns the archived session that the row stands for.
func (r *sessionRow) identity() identity { return cmp.Or(r.marker.Session, r.ownIdentity()) }

// nameSessions returns the sessions for some rows, which are in the order of their making.
func nameSessions(all []*sessionRow) []rows.Session {
	dropCopiedMarkers(all)
	inUse := map[identity]*sessionRow{} // of the rows that stand for one session, the one that was used last
	known := map[string][]alias{}       // by the client's id
	for _, row := range all {
		if other := inUse[row.identity()]; other == nil || !row.updated.Before(other.updated) {
			inUse[row.identity()] = row
		}
		for _, id := range slices.Compact([]identity{row.ownIdentity(), row.identity()}) {
			known[id.clientID()] = append(known[id.clientID()], alias{id, row})
		}
	}
	byID := map[string]*sessionRow{}
	parents := map[string]string{}
	for _, row := range all {
		byID[row.id] = row
		if row.isSubagent {
			parents[row.id] = parentOf(row, known[rows.Escape(row.parentID)])
		}
	}
	sessions := make([]rows.Session, len(all))
	for i, row := range all {
		s := rows.Session{ID: row.id, Root: rows.RootOf(row.id, parents), Updated: row.updated}
		switch {
		case row.isSubagent:
			s.Name = subagents + "/" + string(row.ownIdentity())
			if root := byID[s.Root]; !root.isSubagent {
				s.Parent = string(root.identity())
			}
		case inUse[row.identity()] == row:
			s.Name = string(row.identity())
		default:
			s.Name = string(row.identity()) + "/" + string(row.ownIdentity())
		}
		s.Name += rows.Extension
		sessions[i] = s
	}
	return sessions
}

// dropCopiedMarkers leaves each valid marker in its first row only, and none in a subagent.
func dropCopiedMarkers(all []*sessionRow) {
	seen := map[marker]bool{}
	for _, row := range all {
		if row.marker == (marker{}) {
			continue
		}
		if seen[row.marker] || row.isSubagent || !row.marker.Session.isValid() {
			row.marker = marker{}
		}
		seen[row.marker] = true
	}
}

// An alias is an identity that a row has, or had before it was restored.
type alias struct {
	identity identity
	row      *sessionRow
}

// parentOf returns the present id of a subagent's parent, given the sessions that have had the id which the subagent
// names. It is the last of them to begin before the subagent did. If that has been deleted, the result is "".
func parentOf(subagent *sessionRow, candidates []alias) string {
	var parent alias
	for _, candidate := range candidates {
		began := candidate.identity.created()
		if began <= subagent.ownIdentity().created() && began >= parent.identity.created() {
			parent = candidate
		}
	}
	if parent.row == nil {
		return ""
	}
	return parent.row.id
}
