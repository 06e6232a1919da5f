package setup

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// A container is a JSON object or array that can be edited with every other
// byte left as its owner wrote it.
type container struct {
	head, tail string // up to and with the opening bracket; all after the last value
	members    []member
	layout     layout
}

type member struct {
	lead  string // all since the previous value: comma, space and key
	key   string
	value string
}

// A layout is how to write new members. The zero layout puts them on one line.
type layout struct {
	newline string // with the indentation of the container itself
	indent  string
}

func (l layout) inner() layout { return layout{l.newline + l.indent, l.indent} }

// parseContainer splits valid JSON, and returns nil unless that opens with bracket.
func parseContainer(text string, bracket byte, l layout) *container {
	start := len(text) - len(strings.TrimLeft(text, " \t\r\n"))
	if start == len(text) || text[start] != bracket {
		return nil
	}
	c, end := &container{head: text[:start+1], layout: l}, start+1
	gjson.Parse(text).ForEach(func(key, value gjson.Result) bool {
		c.members = append(c.members, member{text[end:value.Index], key.Str, value.Raw})
		end = value.Index + len(value.Raw)
		return true
	})
	c.tail = text[end:]
	return c
}

// parseDocument is parseContainer for a whole file, whose layout it copies.
func parseDocument(text string) *container {
	c := parseContainer(text, '{', layout{"\n", "  "})
	if c == nil {
		return nil
	}
	if len(c.members) > 0 {
		space, _, _ := strings.Cut(c.members[0].lead, `"`)
		end := strings.LastIndexByte(space, '\n')
		if c.layout.indent = space[end+1:]; end < 0 {
			c.layout = layout{}
		}
	}
	if c.layout.newline != "" && strings.Contains(text, "\r\n") {
		c.layout.newline = "\r\n"
	}
	return c
}

func (c *container) String() string {
	var text strings.Builder
	text.WriteString(c.head)
	for _, m := range c.members {
		text.WriteString(m.lead + m.value)
	}
	return text.String() + c.tail
}

// index finds the last member with a key, which is the one that JavaScript keeps, or returns -1.
func (c *container) index(key string) int {
	for i, m := range slices.Backward(c.members) {
		if m.key == key {
			return i
		}
	}
	return -1
}

func (c *container) get(key string) gjson.Result {
	if i := c.index(key); i >= 0 {
		return gjson.Parse(c.members[i].value)
	}
	return gjson.Result{}
}

// child returns a copy of the container under key, an empty one if the key is
// missing or null, or nil if it holds something else.
func (c *container) child(key, brackets string) *container {
	if value := c.get(key); value.Type != gjson.Null {
		return parseContainer(value.Raw, brackets[0], c.layout.inner())
	}
	return parseContainer(brackets, brackets[0], c.layout.inner())
}

// put stores a child under key, or removes the key if the child is empty.
func (c *container) put(key string, child *container) {
	if i := c.index(key); len(child.members) > 0 {
		c.set(key, child.String())
	} else if i >= 0 {
		c.remove(i)
	}
}

func (c *container) set(key, value string) {
	if i := c.index(key); i >= 0 {
		c.members[i].value = value
	} else {
		c.add(key, value)
	}
}

// add appends a member. In an array the key is empty.
func (c *container) add(key, value string) {
	lead := c.layout.inner().newline
	if len(c.members) > 0 {
		lead = "," + lead
	} else {
		c.tail = c.layout.newline + strings.TrimLeft(c.tail, " \t\r\n")
	}
	if key != "" {
		lead += jsonString(key) + ": "
	}
	c.members = append(c.members, member{lead, key, value})
}

func (c *container) remove(i int) {
	if c.members = slices.Delete(c.members, i, i+1); len(c.members) == 0 {
		c.tail = strings.TrimLeft(c.tail, " \t\r\n")
	} else if i == 0 {
		_, c.members[0].lead, _ = strings.Cut(c.members[0].lead, ",")
	}
}

func jsonString(text string) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // any string encodes
	return strings.TrimSpace(out.String())
}
