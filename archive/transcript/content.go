package transcript

import (
	"strings"

	"github.com/valyala/fastjson"
)

// ContentText returns content that is either a string or a list of parts,
// whose "text" fields it joins one to a line.
func ContentText(content *fastjson.Value) string {
	parts := content.GetArray()
	if parts == nil {
		return String(content)
	}
	var texts []string
	for _, part := range parts {
		if text := String(part, "text"); text != "" {
			texts = append(texts, text)
		}
	}
	return strings.Join(texts, "\n")
}

// FirstString returns the first of v's fields that is a string and not empty.
func FirstString(v *fastjson.Value, fields ...string) string {
	for _, field := range fields {
		if text := String(v, field); text != "" {
			return text
		}
	}
	return ""
}
