package archive

import (
	"fmt"
	"slices"
	"testing"
)

func TestMarkRemoved(t *testing.T) {
	const moved, key = "projects/-elsewhere/s.jsonl", "projects/*/s.jsonl"
	removing := func(client, key string, through map[string]uint64) *Removal {
		return &Removal{Files: []FileKey{{client, key}}, Through: through}
	}
	for _, test := range []struct {
		name     string
		removals []*Removal
		want     []string // the changes that are removed
	}{
		{"no removal", nil, nil},
		{"up to a commit", []*Removal{removing("claude", key, map[string]uint64{"a": 1})}, []string{"a1"}},
		{
			"in any folder, and the file's going too",
			[]*Removal{removing("claude", key, map[string]uint64{"a": 3})},
			[]string{"a1", "a2", "a3"},
		},
		{
			"two removals add up",
			[]*Removal{removing("claude", key, map[string]uint64{"a": 1}), removing("claude", key, map[string]uint64{"b": 9})},
			[]string{"a1", "b1"},
		},
		{"another client's key", []*Removal{removing("codex", key, map[string]uint64{"a": 9})}, nil},
		{"a path that is not the key", []*Removal{removing("claude", moved, map[string]uint64{"a": 9})}, nil},
		{"an unknown client's path", []*Removal{removing("later", "x/y", map[string]uint64{"b": 2})}, []string{"b2"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			commits := []*Commit{
				{Machine: "a", Seq: 1, Changes: []Change{{Client: "claude", Path: "projects/-src/s.jsonl"}}},
				{Machine: "a", Seq: 2, Changes: []Change{{Client: "claude", Path: moved}}},
				{Machine: "a", Seq: 3, Changes: []Change{{Client: "claude", Path: moved, Gone: true}}},
				{Machine: "a", Seq: 4, Changes: []Change{{Client: "claude", Path: "projects/-src/other.jsonl"}}},
				{Machine: "b", Seq: 1, Changes: []Change{{Client: "claude", Path: "projects/-src/s.jsonl"}}},
				{Machine: "b", Seq: 2, Changes: []Change{{Client: "later", Path: "x/y"}}},
			}
			for _, removal := range test.removals { // a removal's place in the list does not matter
				commits = slices.Insert(commits, 0, &Commit{Machine: "c", Removal: removal})
			}
			markRemoved(commits)
			var got []string
			for _, c := range commits {
				if len(c.Changes) > 0 && c.Changes[0].Removed {
					got = append(got, fmt.Sprint(c.Machine, c.Seq))
				}
			}
			if !slices.Equal(got, test.want) {
				t.Errorf("removed %v, want %v", got, test.want)
			}
		})
	}
}
