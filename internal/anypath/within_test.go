package anypath

import "testing"

func TestBelow(t *testing.T) {
	const outside = "outside"
	for _, c := range []struct{ path, dir, want string }{
		{"/srv/shop", "/srv/shop/", ""},
		{"/srv/shop/api", "/srv/shop", "/api"},
		{"/srv/shop", "/", "/srv/shop"},
		{"/srv/shopping", "/srv/shop", outside},
		{"/srv", "/srv/shop", outside},
		{"", "/", outside},
		{"shop", "/", outside},
		{"/srv/cafe\u0301/menu", "/srv/caf\u00e9", "/menu"},
		{"/srv/caf\u00e9/menu", "/srv/cafe\u0301", "/menu"},
		{"/srv/cafe\u0301", "/srv/cafe", outside},
		{`c:\Work\shop`, "C:/work", `\shop`},
		{`C:\work`, `c:\`, `\work`},
		{"/Users/ada/Acme/api", "/users/ada/acme", "/api"},
	} {
		got, within := Below(c.path, c.dir)
		if !within {
			got = outside
		}
		if got != c.want {
			t.Errorf("%+q below %+q: %+q, want %+q", c.path, c.dir, got, c.want)
		}
	}
}
