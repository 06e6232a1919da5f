package export

import (
	"bytes"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// tables reads the pipe tables that models write. Goldmark has an extension for
// them, but importing it adds half a millisecond to every run, each hook's included.
type tables struct{}

// An element is a table, a row or a cell.
type element struct {
	ast.BaseBlock
	tag string
}

var elementKind = ast.NewNodeKind("Element")

// Kind implements ast.Node.
func (*element) Kind() ast.NodeKind { return elementKind }

// Dump implements ast.Node.
func (e *element) Dump(source []byte, level int) { ast.DumpHelper(e, source, level, nil, nil) }

// Extend implements goldmark.Extender.
func (t tables) Extend(m goldmark.Markdown) {
	m.Parser().AddOptions(parser.WithParagraphTransformers(util.Prioritized(t, 200)))
	m.Renderer().AddOptions(renderer.WithNodeRenderers(util.Prioritized(t, 500)))
}

// RegisterFuncs implements renderer.NodeRenderer.
func (tables) RegisterFuncs(r renderer.NodeRendererFuncRegisterer) {
	r.Register(elementKind, func(w util.BufWriter, _ []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
		opening := "</"
		if entering {
			opening = "<"
		}
		_, err := w.WriteString(opening + node.(*element).tag + ">")
		return ast.WalkContinue, err
	})
}

// Transform makes a table of a paragraph's lines, from the one above a row of dashes on.
func (tables) Transform(paragraph *ast.Paragraph, reader text.Reader, _ parser.Context) {
	source, lines := reader.Source(), paragraph.Lines()
	for dashes := 1; dashes < lines.Len(); dashes++ {
		segment := lines.At(dashes)
		if line := segment.Value(source); len(bytes.Trim(line, "|-: \t\n")) > 0 || !bytes.ContainsRune(line, '|') || !bytes.ContainsRune(line, '-') {
			continue
		}
		table, parent := &element{tag: "table"}, paragraph.Parent()
		table.AppendChild(table, tableRow(source, lines.At(dashes-1), "th"))
		for _, line := range lines.Sliced(dashes+1, lines.Len()) {
			table.AppendChild(table, tableRow(source, line, "td"))
		}
		parent.InsertAfter(parent, paragraph, table)
		if lines.SetSliced(0, dashes-1); dashes == 1 {
			parent.RemoveChild(parent, paragraph)
		}
		return
	}
}

func tableRow(source []byte, line text.Segment, cellTag string) *element {
	row := &element{tag: "tr"}
	line = line.TrimLeftSpace(source)
	line = line.TrimRightSpace(source)
	for start, at := line.Start, line.Start; start < line.Stop; at++ {
		if at < line.Stop && (source[at] != '|' || at > start && source[at-1] == '\\') {
			continue
		}
		if at > line.Start {
			cell, content := &element{tag: cellTag}, text.NewSegment(start, at)
			content = content.TrimLeftSpace(source)
			cell.Lines().Append(content.TrimRightSpace(source))
			row.AppendChild(row, cell)
		}
		start = at + 1
	}
	return row
}
