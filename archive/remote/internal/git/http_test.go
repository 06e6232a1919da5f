package git

import (
	"net/url"
	"slices"
	"testing"
	"time"
)

func TestRetryAfterIsSecondsOrADate(t *testing.T) {
	now := time.Date(2026, 3, 2, 10, 0, 0, 0, time.UTC)
	for header, want := range map[string]time.Duration{
		"90": 90 * time.Second, "Mon, 02 Mar 2026 10:02:00 GMT": 2 * time.Minute,
		"Mon, 02 Mar 2026 09:00:00 GMT": 0, "-1": 0, "soon": 0, "": 0,
	} {
		if got := parseRetryAfter(header, now); got != want {
			t.Errorf("%q: %v, want %v", header, got, want)
		}
	}
}

// However a server answers, the waits for it come to an end.
func FuzzRetryAfter(f *testing.F) {
	for _, header := range []string{"", "0", "200", "4294967295", "Fri, 31 Dec 9999 23:59:59 GMT"} {
		f.Add(header)
	}
	f.Fuzz(func(t *testing.T, header string) {
		var waits backoff
		var total time.Duration
		for total <= 5*time.Minute {
			wait, worthIt := waits.next(parseRetryAfter(header, time.Now()))
			if !worthIt {
				return
			}
			if wait < time.Second {
				t.Fatalf("a wait of %v", wait)
			}
			total += wait
		}
		t.Fatalf("waited %v", total)
	})
}

func TestATokenGoesWithTheUserNameThatItsHostWants(t *testing.T) {
	t.Setenv(tokenVariable, "token")
	for host, want := range map[string][]string{
		"github.com":        {"x-access-token"},
		"bitbucket.org":     {"x-token-auth", "x-bitbucket-api-token-auth"},
		"ada@bitbucket.org": {"ada"},
	} {
		u, err := url.Parse("https://" + host + "/r.git")
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, given := range givenLogins(u) {
			got = append(got, given.user)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: %q, want %q", host, got, want)
		}
	}
}
