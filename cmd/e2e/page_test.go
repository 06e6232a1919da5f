//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"scrollback/cmd/internal/rig"
)

// runChromium opens a page in the test's home, and returns what the browser prints.
func runChromium(t *testing.T, h *rig.Home, page string, args ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	args = append(args, "--headless", "--disable-gpu", "--disable-background-networking")
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // it does not start as root otherwise
	}
	cmd := exec.CommandContext(ctx, "chromium", append(args, "file://"+h.Path(page))...)
	cmd.Env = h.Env
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v", cmd, err)
	}
	return string(out)
}

// withoutPolicy returns a page without its content security policy.
func withoutPolicy(page string) string {
	return regexp.MustCompile(`<meta http-equiv="Content-Security.*`).ReplaceAllString(page, "")
}

func TestPageInChromium(t *testing.T) {
	h := rig.NewHome(t)
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer server.Close()
	chromium := func(page string, args ...string) string { return runChromium(t, h, page, args...) }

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
		h.WriteFile("bare.html", withoutPolicy(contents(t, h.Path("out/"+name))))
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

// measuringScript is added to a page to report how the browser laid it out. The page itself has no script.
const measuringScript = `<script>addEventListener("load", () => setTimeout(() => {
  const one = selector => document.querySelector(selector), box = selector => one(selector).getBoundingClientRect();
  const facts = [];
  const note = (name, holds) => facts.push(name + "=" + holds);
  const fold = one(":target").closest("details");
  note("unfolded", fold.open);
  note("highlighted", getComputedStyle(fold).outlineStyle != "none");
  note("deadLinks", [...document.querySelectorAll('a[href^="#"]')].filter(a => !document.getElementById(a.hash.slice(1))).length);
  note("pageScrolls", document.documentElement.scrollWidth > innerWidth);
  note("codeScrolls", one("section pre").scrollWidth > one("section pre").clientWidth);
  note("promptsBeside", box(".contents").right <= box("main").left);
  note("promptsAbove", box(".contents").bottom <= box("main").top);
  const small = box("img").height;
  one("img").click();
  note("enlarged", box("img").height > small);
  document.title = facts.join(" ");
}))</script>`

func TestPageLayout(t *testing.T) {
	h := rig.NewHome(t)
	var picture bytes.Buffer
	check(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 900, 900))))
	code := "```\\n" + strings.Repeat("wide ", 80) + "\\n```"
	turns := madeUpTurns("s1", "/srv/shop", 1, "one", code, "two", "b", "three", "c", "four", "d")
	h.WriteFile(".claude/projects/-p/s1.jsonl", turns+fmt.Sprintf(`{"type":"assistant","message":{"content":[{"type":"tool_use","id":"t","name":"Task","input":{"prompt":"count"}}]}}
{"type":"user","toolUseResult":{"agentId":"a1"},"message":{"content":[{"type":"tool_result","tool_use_id":"t"}]}}
{"type":"user","message":{"content":[{"type":"image","source":{"media_type":"image/png","data":%q}}]}}
`, base64.StdEncoding.EncodeToString(picture.Bytes())))
	h.WriteFile(".claude/projects/-p/s1/subagents/agent-a1.jsonl", madeUpTurns("a1", "/srv/shop", 1, "count", "seven"))
	h.Run("scrollback", "snapshot")
	h.Run("scrollback", "export", "s1", "--out", h.Path("out"))
	h.WriteFile("measured.html", withoutPolicy(contents(t, h.Path("out/s1.html")))+measuringScript)

	for size, prompts := range map[string]string{"1400,900": "promptsBeside=true", "500,900": "promptsAbove=true"} {
		dom := runChromium(t, h, "measured.html#L9", "--window-size="+size, "--virtual-time-budget=5000", "--dump-dom")
		title := regexp.MustCompile(`<title>.*</title>`).FindString(dom)
		wantAll(t, "the page at "+size, title, prompts, "unfolded=true", "highlighted=true", "deadLinks=0",
			"pageScrolls=false", "codeScrolls=true", "enlarged=true")
	}
}
