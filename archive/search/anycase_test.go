package search

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestContainsAnyCaseAgreesWithConvertingTheText(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func(longest int) string {
		letters := []rune("aAbB.éÉ/")
		var text strings.Builder
		for range random.IntN(longest + 1) {
			text.WriteRune(letters[random.IntN(len(letters))])
		}
		return text.String()
	}
	for range 5000 {
		text, name := word(12), word(3)
		want := strings.Contains(strings.ToLower(text), strings.ToLower(name))
		if containsAnyCase([]byte(text), []byte(name)) != want {
			t.Fatalf("%q in %q: want %v", name, text, want)
		}
	}
}
