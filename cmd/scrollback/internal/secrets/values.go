package secrets

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"scrollback/archive"
	"scrollback/internal/mask"
	"scrollback/internal/redact"
)

// MaxInput is the most text that may be given to be redacted at once.
const MaxInput = 1 << 20

// A Value is some text that is to be redacted. It does not hold the text.
type Value struct {
	Name string // by which messages refer to it
	Rule redact.Rule
	// Known says that it has been redacted before, so that Rule is one of the archive's.
	Known bool

	ordinary bool // it could be a word, a phrase or a number
}

// Values is a list of distinct values.
type Values []Value

// rules returns the rule of each value.
func (values Values) rules() []redact.Rule {
	rules := make([]redact.Rule, len(values))
	for i, v := range values {
		rules[i] = v.Rule
	}
	return rules
}

// KnownValues returns all the values that have been redacted in an archive.
func KnownValues(a *archive.Archive) Values {
	var values Values
	for _, rule := range a.RedactionRules() {
		values = append(values, Value{Name: "an earlier value", Rule: rule, Known: true})
	}
	return values
}

// Add adds each line of text as a value, without the white space around it. Of a private key, it adds only the lines
// of base64. It fails if one is too short, too long or too plain. No error repeats the text.
func (values *Values) Add(a *archive.Archive, name, text string) error {
	if strings.ContainsRune(text, 0) {
		return fmt.Errorf("%s has NUL bytes, as UTF-16 does; give it as UTF-8", name)
	}
	lines := linesOf(text)
	if len(lines) == 0 {
		return fmt.Errorf("%s is empty", name)
	}
	for i, line := range lines {
		value := Value{Name: name, ordinary: isOrdinary(line)}
		if len(lines) > 1 {
			value.Name = fmt.Sprintf("line %d of %s", i+1, name)
		}
		if err := checkForm(line); err != nil {
			return fmt.Errorf("%s %w", value.Name, err)
		}
		matches := func(rule redact.Rule) bool { return rule.Matches([]byte(line)) }
		if slices.ContainsFunc(values.rules(), matches) {
			continue
		}
		value.Rule = redact.NewRule(line)
		if known := slices.IndexFunc(a.RedactionRules(), matches); known >= 0 {
			value.Rule = a.RedactionRules()[known]
			value.Known = true
		}
		*values = append(*values, value)
	}
	return nil
}

// linesOf returns the lines of text that are to be redacted.
func linesOf(text string) []string {
	text = strings.TrimPrefix(text, "\ufeff")
	var lines []string
	for _, secret := range slices.Backward(mask.Secrets([]byte(text))) {
		if secret.Kind == mask.PrivateKey {
			text = text[:secret.Start] + "\n" + secret.Value + "\n" + text[secret.End:]
		}
	}
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if isArmour := strings.HasPrefix(line, "-----") && strings.HasSuffix(line, "-----"); line != "" && !isArmour {
			lines = append(lines, line)
		}
	}
	return lines
}

// checkForm returns, as the rest of a sentence, why a value cannot be a secret wherever it occurs.
func checkForm(value string) error {
	const leastDistinct = 4
	distinct := len(slices.Compact(slices.Sorted(slices.Values([]rune(value)))))
	switch {
	case len(value) < redact.MinSize:
		return fmt.Errorf("is too short to be told from other text: it must have %d characters. "+
			"Give it with what stands next to it, such as USER:PASSWORD, on standard input", redact.MinSize)
	case len(value) > redact.MaxSize:
		return fmt.Errorf("is too long: a line may have %d KiB", redact.MaxSize>>10)
	case distinct < leastDistinct:
		return errors.New("is too common to be a secret: it only repeats a few characters")
	case strings.Contains(value, redact.Marker) || strings.Contains(redact.Marker+strings.Repeat("*", len(value)), value):
		return errors.New("is what stands in place of a redacted value")
	}
	return nil
}

// isOrdinary reports whether a value lacks what marks most secrets: a vendor's
// shape, a long word in mixed case, or a word of both letters and digits.
func isOrdinary(value string) bool {
	const longWord = 24
	looksMadeUp := func(word string) bool {
		mixedCase := word != strings.ToLower(word) && word != strings.ToUpper(word)
		return len(word) >= longWord && mixedCase ||
			len(word) >= redact.MinSize && strings.ContainsFunc(word, unicode.IsLetter) && strings.ContainsFunc(word, unicode.IsDigit)
	}
	return len(mask.Secrets([]byte(value))) == 0 && !slices.ContainsFunc(strings.Fields(value), looksMadeUp)
}

// checkSpread fails if a value occurs so widely that it cannot be a secret.
func (v Value) checkSpread(total redact.Count, sessions int) error {
	const mostCopies, mostSessions = 100, 10
	switch {
	case v.Known:
		return nil
	case total.Structural > 0:
		return fmt.Errorf("%s is too common to be a secret: the clients use it as a name, id, time or directory "+
			"in their records, and would not resume without it", v.Name)
	case v.ordinary && (total.Copies > mostCopies || sessions > mostSessions):
		return fmt.Errorf("%s is too common to be a secret: it is ordinary text, with %d copies in %d sessions. "+
			"Give it with what stands next to it, such as NAME=VALUE", v.Name, total.Copies, sessions)
	}
	return nil
}
