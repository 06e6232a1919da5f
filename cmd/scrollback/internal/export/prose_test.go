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
	harmless := regexp.MustCompile(`</?(p|h[1-6]|hr|br|ul|ol|li|pre|code|em|strong|blockquote|table|thead|tbody|tr|th|td|a)( (href="https?://[^"]*"|start="\d+"|class="language-[^"]*"|style="text-align:\w+"))*>`)
	f.Fuzz(func(t *testing.T, source string) {
		var page strings.Builder
		if err := prose().Convert([]byte(source), &page); err != nil || strings.Contains(harmless.ReplaceAllString(page.String(), ""), "<") {
			t.Errorf("%q became %q, %v", source, &page, err)
		}
	})
}

func TestIsInert(t *testing.T) {
	for source, want := range map[string]bool{
		"a `<b>` and **c** < d": true, "```\n<script>\n```": true,
		"a <b>": false, "![a](http://x)": false, "[a](javascript:x)": false, "[line]: http://x": false, "|a|b|\n|-|-|\n|`x|<img src=y>`|": false,
	} {
		if isInert(source) != want {
			t.Errorf("isInert(%q) is not %v", source, want)
		}
	}
}
