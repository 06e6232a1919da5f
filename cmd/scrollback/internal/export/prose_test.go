package export

import (
	"regexp"
	"strings"
	"testing"
)

func FuzzProse(f *testing.F) {
	for _, seed := range []string{"<script>x</script>", "![![a](http://x/a)](http://x/b)", "[a](data:text/html,<b>)", "[a](https://x \"t\")", "```\"><i>\n```", "| `a|<b>` |\n|-|", "<http://x>"} {
		f.Add(seed)
	}
	harmless := regexp.MustCompile(`</?(p|h[1-6]|hr|br|ul|ol|li|pre|code|em|strong|blockquote|table|thead|tbody|tr|th|td|a)( (href="https?://[^"]*"|start="\d+"|align="\w+"|class="language-[^"]*"))*>`)
	f.Fuzz(func(t *testing.T, source string) {
		var page strings.Builder
		markdown := []byte(source)
		err := proseRenderer().Render(&page, markdown, proseParser().Parse(markdown))
		if err != nil || strings.Contains(harmless.ReplaceAllString(page.String(), ""), "<") {
			t.Errorf("%q became %q, %v", source, &page, err)
		}
	})
}

func TestIsInert(t *testing.T) {
	for source, want := range map[string]bool{
		"a `<b>` and **c** < d": true, "```\n<script>\n```": true,
		"a <b>": false, "![a](http://x)": false, "[a](javascript:x)": false, "[a](java&#115;cript:x)": false,
		"[line]: http://x": false, "|a|b|\n|-|-|\n|`x|<img src=y>`|": false,
	} {
		if isInert(source) != want {
			t.Errorf("isInert(%q) is not %v", source, want)
		}
	}
}

func TestTable(t *testing.T) {
	page, ok := renderProse("Totals:\n| a | **b** |\n|---|---|\n| 1 \\| 2 | |\nx | `y`\n")
	want := "<p>Totals:</p><table><thead><tr><th>a</th><th><strong>b</strong></th></tr></thead>" +
		"<tbody><tr><td>1 | 2</td><td></td></tr><tr><td>x</td><td><code>y</code></td></tr></tbody></table>"
	if !ok || strings.ReplaceAll(page, "\n", "") != want {
		t.Errorf("got %q, %v", page, ok)
	}
}

func TestATableLosesNoText(t *testing.T) {
	got, ok := renderProse("| command | use |\n|---|---|\n| ls | wc -l | <counts> files |\n")
	if want := "<td>wc -l | &lt;counts&gt; files</td>"; !ok || !strings.Contains(got, want) {
		t.Errorf("got %q, want it to hold %q", got, want)
	}
}

func TestAHugeTableStaysPlain(t *testing.T) {
	const size = 2000
	source := strings.Repeat("|a", size) + "\n" + strings.Repeat("|-", size) + strings.Repeat("\nx", size)
	if _, ok := renderProse(source); ok || isInert(source) {
		t.Error("a table of four million cells was parsed")
	}
}
