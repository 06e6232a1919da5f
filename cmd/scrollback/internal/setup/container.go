package setup

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// A container is a JSON object or array that can be edited with every other
// byte left as its owner wrote it, comments included.
type container struct {
	head    string // the text up to and including the opening bracket
	tail    string // all text after the last value
	members []member
	layout  layout
}

// A member is a field of an object, or an element of an array.
type member struct {
	lead  string // all text since the previous value: a comma, white space, comments and the key
	key   string // empty in an array
	value string // JSON
}

// A layout is how to write new members. The zero layout puts them on one line.
type layout struct {
	newline string // a line end, followed by the indentation of the container itself
	indent  string // one level of indentation
}

// jsonSpace is the white space that JSON allows between its tokens.
const jsonSpace = " \t\r\n"

// inner returns the layout of a container that lies inside this one.
func (l layout) inner() layout { return layout{l.newline + l.indent, l.indent} }

// parseContainer splits valid JSON into its members. It returns nil unless the JSON opens with bracket.
func parseContainer(text string, bracket byte, l layout) *container {
	plain := blankComments(text)
	start := len(plain) - len(strings.TrimLeft(plain, jsonSpace))
	if start == len(plain) || plain[start] != bracket {
		return nil
	}
	end := start + 1 // of the text that has been split so far
	c := &container{head: text[:end], layout: l}
	gjson.Parse(plain).ForEach(func(key, value gjson.Result) bool {
		lead := text[end:value.Index]
		end = value.Index + len(value.Raw)
		c.members = append(c.members, member{lead: lead, key: key.Str, value: text[value.Index:end]})
		return true
	})
	c.tail = text[end:]
	return c
}

// parseDocument splits a file that holds an object, or else returns nil. New
// members will be indented like its first, and get its kind of line end.
func parseDocument(text string) *container {
	c := parseContainer(text, '{', layout{"\n", "  "})
	if c == nil {
		return nil
	}
	if len(c.members) > 0 {
		space, _, _ := strings.Cut(blankComments(c.members[0].lead), `"`)
		if lineEnd := strings.LastIndexByte(space, '\n'); lineEnd >= 0 {
			c.layout.indent = space[lineEnd+1:]
		} else {
			c.layout = layout{}
		}
	}
	if c.layout.newline != "" && strings.Contains(text, "\r\n") {
		c.layout.newline = "\r\n"
	}
	return c
}

// String returns the container as JSON.
func (c *container) String() string {
	var text strings.Builder
	text.WriteString(c.head)
	for _, m := range c.members {
		text.WriteString(m.lead + m.value)
	}
	return text.String() + c.tail
}

// index returns the position of the member with a key, or -1. Of several it
// takes the last, which is the one that JavaScript keeps.
func (c *container) index(key string) int {
	for i, m := range slices.Backward(c.members) {
		if m.key == key {
			return i
		}
	}
	return -1
}

// get returns the value under key, which need not exist.
func (c *container) get(key string) gjson.Result {
	if i := c.index(key); i >= 0 {
		return gjson.Parse(c.members[i].value)
	}
	return gjson.Result{}
}

// child returns a copy of the container under key, of the kind that brackets
// names: "{}" or "[]". That is empty if the key is missing or null, and nil if
// it holds something else. Put stores the copy once it has been edited.
func (c *container) child(key, brackets string) *container {
	if c.get(key).Type != gjson.Null {
		return parseContainer(c.members[c.index(key)].value, brackets[0], c.layout.inner())
	}
	return parseContainer(brackets, brackets[0], c.layout.inner())
}

// isEmpty reports whether the container has neither members nor comments.
func (c *container) isEmpty() bool { return len(c.members) == 0 && len(findComments(c.tail)) == 0 }

// put stores a child under key, or removes the key if the child is empty.
func (c *container) put(key string, child *container) {
	if !child.isEmpty() {
		c.set(key, child.String())
	} else if i := c.index(key); i >= 0 {
		c.remove(i)
	}
}

// set replaces the value under key, or adds one.
func (c *container) set(key, value string) {
	if i := c.index(key); i >= 0 {
		c.members[i].value = value
	} else {
		c.add(key, value)
	}
}

// add appends a member, after any comments that follow the last one. In an array the key is empty.
func (c *container) add(key, value string) {
	comments, tail := c.cutTail()
	lead := c.layout.inner().newline
	if key != "" {
		lead += jsonString(key) + ": "
	}
	lead = afterComments(comments, lead)
	if len(c.members) > 0 {
		lead = "," + lead
	} else if comments == "" {
		tail = c.layout.newline + strings.TrimLeft(tail, jsonSpace)
	}
	c.tail = tail
	c.members = append(c.members, member{lead, key, value})
}

// cutTail divides the tail after the last comment that lies inside the closing bracket.
func (c *container) cutTail() (comments, rest string) {
	closing := strings.IndexAny(blankComments(c.tail), "]}")
	comments = throughComments(c.tail[:closing])
	return comments, c.tail[len(comments):]
}

// remove deletes the member at a position, along with its comma. The comments before it stay.
func (c *container) remove(i int) {
	beforeKey, _, _ := strings.Cut(blankComments(c.members[i].lead), `"`)
	comments := throughComments(withoutComma(c.members[i].lead[:len(beforeKey)]))
	c.members = slices.Delete(c.members, i, i+1)
	switch {
	case len(c.members) == 0 && comments == "" && c.isEmpty():
		c.tail = strings.TrimLeft(c.tail, jsonSpace)
	case i == len(c.members):
		c.tail = afterComments(comments, c.tail)
	case i == 0:
		c.members[0].lead = afterComments(comments, withoutComma(c.members[0].lead))
	case comments != "":
		c.members[i].lead = "," + afterComments(comments, withoutComma(c.members[i].lead))
	}
}

// jsonString returns text as a JSON string, with <, > and & left readable.
func jsonString(text string) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // any string encodes
	return strings.TrimSpace(out.String())
}
