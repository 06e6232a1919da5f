//go:build e2e

package e2e

import (
	"context"
	"image/png"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"scrollback/cmd/internal/rig"
)

func TestPageInChromium(t *testing.T) {
	h := rig.NewHome(t)
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer server.Close()
	chromium := func(page string, args ...string) string {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		cmd := exec.CommandContext(ctx, "chromium", append(args, "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking", "file://"+h.Path(page))...)
		cmd.Env = h.Env
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("%s: %v", cmd, err)
		}
		return string(out)
	}

	markup := `</title></pre></summary><script>document.title='R'+'AN'</script><img src='` + server.URL + `/img'> ![a](` + server.URL + `/markdown)`
	h.WriteFile("control.html", markup)
	if dom := chromium("control.html", "--dump-dom"); !strings.Contains(dom, "<title>RAN") || requests.Swap(0) == 0 {
		t.Fatalf("the markup does nothing even as a page of its own:\n%s", dom)
	}

	h.WriteFile(".claude/projects/-p/s1.jsonl", madeUpTurns("s1", "/srv/"+markup, 1, markup, markup))
	h.WriteFile(".claude/projects/-p/s1/subagents/agent-a1.jsonl", madeUpTurns("a1", "/srv", 1, markup, markup))
	h.Run("scrollback", "snapshot")
	h.Run("scrollback", "export", "--all", "--out", h.Path("out"))
	// The pages must be harmless even without their content security policy.
	for _, name := range []string{"s1.html", "index.html"} {
		h.WriteFile("bare.html", regexp.MustCompile(`<meta http-equiv="Content-Security.*`).ReplaceAllString(contents(t, h.Path("out/"+name)), ""))
		if dom := chromium("bare.html", "--dump-dom"); strings.Contains(dom, "<script") || !strings.Contains(dom, "&lt;script&gt;") || requests.Load() > 0 {
			t.Errorf("%s made %d requests, or its text became markup:\n%s", name, requests.Load(), dom)
		}
	}
	wantAll(t, "the page at a subagent's link", chromium("out/s1.html#agent-a1", "--dump-dom"), `<details class="agent" open`)

	for scheme, wantDark := range map[string]bool{"0": true, "1": false} {
		chromium("out/s1.html", "--blink-settings=preferredColorScheme="+scheme, "--screenshot="+h.Path("shot.png"))
		shot, err := png.Decode(strings.NewReader(contents(t, h.Path("shot.png"))))
		check(t, err)
		if red, _, _, _ := shot.At(1, 1).RGBA(); red < 0x8000 != wantDark {
			t.Errorf("the background is %v where dark is %v", shot.At(1, 1), wantDark)
		}
	}
}
