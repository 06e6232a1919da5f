package export

import (
	"bytes"
	stdhtml "html"
	"strings"
	"sync"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	tableast "github.com/yuin/goldmark/v2/extension/ast"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/renderer/html"
	"github.com/yuin/goldmark/v2/text"
	"github.com/yuin/goldmark/v2/util"

	"scrollback/cmd/scrollback/internal/wording"
	"scrollback/internal/textutil"
)

// isTooCostly reports whether text must stay plain, because parsing some Markdown
// takes time and memory that grow with the square of its length. A table does:
// each of its rows is filled out to the width of the first.
func isTooCostly(source string) bool {
	const longest, mostCells = 100 << 10, 200_000
	if len(source) > longest {
		return true
	}
	var lines, widest int
	for line := range strings.Lines(source) {
		lines++
		widest = max(widest, strings.Count(line, "|"))
	}
	return lines*widest > mostCells
}

// proseParser reads a model's Markdown, with the pipe tables that models write. It has no parser
// for HTML, which therefore stays text, and an image becomes a link, which nothing fetches unasked.
var proseParser = sync.OnceValue(func() parser.Parser {
	return parser.New(
		parser.WithDefaultParsers(false),
		parser.WithBlockParsers(
			util.Prioritized(parser.NewSetextHeadingParser(), 100),
			util.Prioritized(parser.NewThematicBreakParser(), 200),
			util.Prioritized(parser.NewListParser(), 300),
			util.Prioritized(parser.NewListItemParser(), 400),
			util.Prioritized(parser.NewCodeBlockParser(), 500),
			util.Prioritized(parser.NewATXHeadingParser(), 600),
			util.Prioritized(parser.NewFencedCodeBlockParser(), 700),
			util.Prioritized(parser.NewBlockquoteParser(), 800),
			util.Prioritized(parser.NewParagraphParser(), 1000)),
		parser.WithInlineParsers(
			util.Prioritized(parser.NewCodeSpanParser(), 100),
			util.Prioritized(parser.NewLinkParser(), 200),
			util.Prioritized(parser.NewEmphasisParser(), 500)),
		parser.WithASTTransformers(
			util.Prioritized[parser.ASTTransformer](webLinksOnly{}, 100),
			util.Prioritized[parser.ASTTransformer](keepExtraCells{}, 200)),
		parser.WithExtensions(extension.NewTableParser()))
})

// proseRenderer writes as HTML what proseParser has read.
var proseRenderer = sync.OnceValue(func() html.Renderer {
	tables := extension.NewTableHTMLRenderer(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute))
	return html.New(html.WithHardWraps(), html.WithExtensions(tables))
})

// renderProse returns Markdown as HTML. It reports false for text that is too
// costly to parse, and for text such as a lone "#", of which nothing would show.
func renderProse(source string) (rendered string, ok bool) {
	if isTooCostly(source) {
		return "", false
	}
	var out strings.Builder
	markdown := []byte(source)
	if proseRenderer().Render(&out, markdown, proseParser().Parse(markdown)) != nil {
		return "", false
	}
	return out.String(), strings.TrimSpace(withoutTags(out.String())) != ""
}

// withoutTags returns the text, still escaped, of HTML that renderProse made.
func withoutTags(rendered string) string {
	var words strings.Builder
	for piece := range strings.SplitSeq(rendered, "<") {
		_, afterTag, _ := strings.Cut(piece, ">")
		words.WriteString(afterTag)
	}
	return words.String()
}

// proseOpening returns the first words of Markdown, without its marks, in at most width columns.
func proseOpening(source string, width int) string {
	start, _ := textutil.Clip(source, 4*width)
	if rendered, ok := renderProse(start); ok {
		start = stdhtml.UnescapeString(withoutTags(rendered))
	}
	return wording.Opening(start, width)
}

// plainText returns a node that shows words as they are.
func plainText(words string) ast.Node {
	return ast.NewText(text.NewSingleLineValueFromString(words, text.IdentityDecoder))
}

// keepExtraCells adds to a table row's last cell whatever follows it on its line.
// Markdown drops cells past those of the header, as when a cell holds an unescaped |.
type keepExtraCells struct{}

// Transform implements parser.ASTTransformer.
func (keepExtraCells) Transform(document *ast.Document, reader text.Reader, _ parser.Context) {
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) { // it never fails
		cell, isCell := node.(*tableast.TableCell)
		if !entering || !isCell || cell.NextSibling() != nil || len(cell.Source()) == 0 {
			return ast.WalkContinue, nil
		}
		rest, _, _ := bytes.Cut(reader.Source()[cell.Source()[0].Stop:], []byte{'\n'})
		if rest = bytes.TrimRight(rest, "| \t\r"); len(rest) > 0 {
			cell.AppendChild(plainText(string(rest)))
		}
		return ast.WalkSkipChildren, nil
	})
}

// webLinksOnly turns images into links, and links that lead elsewhere than the web back into text.
type webLinksOnly struct{}

// Transform implements parser.ASTTransformer.
func (webLinksOnly) Transform(document *ast.Document, reader text.Reader, _ parser.Context) {
	destinations := map[ast.Node]text.SingleLineValue{}
	_ = ast.Walk(document, func(node ast.Node, _ bool) (ast.WalkStatus, error) { // it never fails
		switch node := node.(type) {
		case *ast.Image:
			destinations[node] = node.Destination
		case *ast.Link:
			destinations[node] = node.Destination
		}
		return ast.WalkContinue, nil
	})
	for node, destination := range destinations {
		parent := node.Parent()
		address := destination.Value(reader.Source())
		if !strings.HasPrefix(address, "https://") && !strings.HasPrefix(address, "http://") {
			for node.HasChildren() {
				parent.InsertBefore(node, node.FirstChild())
			}
			parent.ReplaceChild(node, plainText(" ("+address+")"))
			continue
		}
		link := ast.NewLink(destination)
		if !node.HasChildren() {
			link.AppendChild(plainText(address))
		}
		for node.HasChildren() {
			link.AppendChild(node.FirstChild())
		}
		parent.ReplaceChild(node, link)
	}
}

// viewerParsers read Markdown as a viewer would, without tables and with them. A table's
// cell can end inside what would otherwise be a code span, so both readings count.
var viewerParsers = sync.OnceValue(func() []parser.Parser {
	return []parser.Parser{parser.New(), parser.New(parser.WithExtensions(extension.NewTableParser()))}
})

// isInert reports whether a Markdown viewer would show source without running
// or fetching anything, and without it changing the text around it.
func isInert(source string) bool {
	if isTooCostly(source) || strings.Contains(source, "![") {
		return false
	}
	markdown := []byte(source)
	context := parser.NewContext()
	inert := true
	for _, reader := range viewerParsers() {
		document := reader.Parse(markdown, parser.WithContext(context))
		_ = ast.Walk(document, func(node ast.Node, _ bool) (ast.WalkStatus, error) { // it never fails
			switch node := node.(type) {
			case *ast.HTMLBlock, *ast.RawHTML:
				inert = false
			case *ast.Link:
				inert = inert && !html.IsDangerousURL(node.Destination.Value(markdown))
			}
			return ast.WalkContinue, nil
		})
	}
	return inert && len(context.LinkDefinitions()) == 0
}
