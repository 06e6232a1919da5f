//go:build e2e

package secrets

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/pelletier/go-toml/v2"

	"scrollback/internal/mask"
)

// gitleaks' rules serve only to measure the detector. They are fetched as a Go module, and are no part of the project.
const gitleaksModule = "github.com/zricethezav/gitleaks/v8@v8.30.1"

type gitleaksRule struct{ ID, Regex, Path string }

// contextFreeRules returns the rules that ask neither for a file's name nor for a vendor's name or a command nearby.
func contextFreeRules(t *testing.T) []gitleaksRule {
	download := exec.Command("go", "mod", "download", "-json", gitleaksModule)
	download.Dir = t.TempDir()
	output, err := download.Output()
	var module struct{ Dir string }
	if err != nil || json.Unmarshal(output, &module) != nil {
		t.Fatalf("%v: %s", err, output)
	}
	data, err := os.ReadFile(filepath.Join(module.Dir, "config", "gitleaks.toml"))
	if err != nil {
		t.Fatal(err)
	}
	var config struct{ Rules []gitleaksRule }
	if err := toml.Unmarshal(data, &config); err != nil {
		t.Fatal(err)
	}
	return slices.DeleteFunc(config.Rules, func(rule gitleaksRule) bool {
		return rule.Path != "" || strings.Contains(rule.Regex, `[ \t\w.-]{0,20}`) || strings.HasPrefix(rule.ID, "curl-")
	})
}

// generate returns a text that re matches. It spells literals as the rule does, and prefers base64's characters.
func generate(random *rand.Rand, re *syntax.Regexp) string {
	var text strings.Builder
	repeat := func(times int) {
		for range times {
			text.WriteString(generate(random, re.Sub[0]))
		}
	}
	switch re.Op {
	case syntax.OpLiteral:
		return string(re.Rune)
	case syntax.OpCharClass:
		class := regexp.MustCompile(re.String())
		var usual, all []rune
		for r := rune('!'); r <= '~'; r++ {
			if class.MatchString(string(r)) {
				all = append(all, r)
				if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("_-+/", r) {
					usual = append(usual, r)
				}
			}
		}
		if len(usual) == 0 {
			usual = all
		}
		return string(usual[random.IntN(len(usual))])
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return "A"
	case syntax.OpAlternate:
		return generate(random, re.Sub[random.IntN(len(re.Sub))])
	case syntax.OpConcat, syntax.OpCapture:
		for _, sub := range re.Sub {
			text.WriteString(generate(random, sub))
		}
	case syntax.OpPlus, syntax.OpStar:
		repeat(12)
	case syntax.OpQuest:
		repeat(1)
	case syntax.OpRepeat:
		repeat(re.Min + random.IntN(max(re.Max, re.Min)-re.Min+1))
	}
	return text.String()
}

// madeUpToken returns a token for a rule, without the characters that the rule wants around it.
func madeUpToken(t *testing.T, random *rand.Rand, rule gitleaksRule) string {
	pattern := strings.NewReplacer(
		`(?:[\x60'"\s;]|\\[nr]|$)`, "", `(?:[\x60'"\s;]|\\[nr]|$|\b)`, "", `(?:[^\w-]|\z)`, "", `(?:[^a-zA-Z0-9+/]|\z)`, "",
		`(?:^|[\\'"\x60\s>=:(,)])`, "", `(?:$|[\\'"\x60\s<),])`, "", `(?:[\/|\#|\?|:]|$)`, "", `xoxe.xox`, `xoxe\.xox`,
		`hooks.slack.com`, `hooks\.slack\.com`, `.contribsys.com`, `\.contribsys\.com`, `[\s\S-]{64,}?`, `\n[A-Za-z0-9+/]{64}\n-----END PRIVATE `,
		`(?i)`, "", `(?i:`, `(?:`,
	).Replace(rule.Regex)
	re, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		t.Fatal(rule.ID, err)
	}
	return generate(random, re)
}

func TestFindsTheTokensOfGitleaksRules(t *testing.T) {
	rules := contextFreeRules(t)
	random := rand.New(rand.NewPCG(1, 2))
	tokens := make([]string, len(rules))
	for i, rule := range rules {
		tokens[i] = madeUpToken(t, random, rule)
	}
	for _, around := range [][2]string{
		{"", ""}, {"use (", "), please"}, {"it is ", "."}, {"a,", ",b"}, {"\x1b[1;31m", "\x1b[0m"}, {`first\n`, `\nnext`},
		{`{\"value\":\"`, `\"}`}, {"`", "`"}, {"?q=x%3D", "&y=1"}, {"<b>", "</b>"}, {"คีย์", "ค่ะ"}, {`\u001b[32m`, `\u001b[m`},
	} {
		var missed []string
		for i, token := range tokens {
			text := around[0] + token + around[1]
			record, _ := json.Marshal(map[string]string{"text": text})
			found := false
			eachSecret(record, func(secret mask.Secret, _ int, _ []byte) { found = found || strings.Contains(token, secret.Value) })
			if !found || strings.Contains(mask.Text(text), token) {
				missed = append(missed, rules[i].ID)
			}
		}
		t.Logf("%q: %d of %d; missed %v", around, len(tokens)-len(missed), len(tokens), missed)
		if len(tokens) < 100 || 20*len(missed) > len(tokens) {
			t.Errorf("%q: fewer than 95%% were found", around)
		}
	}
}
