package pathmap

import (
	"slices"
	"testing"
)

func TestApply(t *testing.T) {
	m := Map{}.With(Rule{"/Users/me", "/home/me"}).With(Rule{"/Users/me/work", "/work"}).
		With(Rule{`C:\Users\me`, "/home/me"}).With(Rule{"/srv", "/srv/old"})
	for recorded, want := range map[string]string{
		"/Users/me":            "/home/me",
		"/Users/me/shop":       "/home/me/shop",
		"/Users/meg/shop":      "/Users/meg/shop",
		"/Users/me/work/api":   "/work/api",
		`c:\users\me\src\Shop`: "/home/me/src/Shop",
		"/srv/shop":            "/srv/old/shop",
		"":                     "",
	} {
		if got := m.Apply(recorded); got != want || m.Apply(got) != want {
			t.Errorf("%q becomes %q and then %q, want %q", recorded, got, m.Apply(got), want)
		}
	}
}

func TestAProjectThatMovesTwiceKeepsAllItsNames(t *testing.T) {
	m := Map{}.With(Rule{"/a", "/b"}).With(Rule{"/b", "/c"})
	for _, given := range []string{"/a/shop", "/b/shop", "/c/shop"} {
		got := slices.Sorted(slices.Values(m.WithOthers([]string{given})))
		if want := []string{"/a/shop", "/b/shop", "/c/shop"}; !slices.Equal(got, want) {
			t.Errorf("%s is also called %q", given, got)
		}
	}
	if back := m.With(Rule{"/c", "/a"}); back.Apply("/a/shop") != "/a/shop" || back.Apply("/b/shop") != "/a/shop" {
		t.Errorf("after moving back the mapping is %v", back)
	}
}
