package export

import (
	"bytes"
	stdhtml "html"
	"strings"
	"sync"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	tableast "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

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

// prose renders a model's Markdown. It has no parser for HTML, which therefore
// stays text, and an image becomes a link, which nothing fetches unasked.
var prose = sync.OnceValue(func() goldmark.Markdown {
	return goldmark.New(
		goldmark.WithParser(parser.NewParser(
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
			parser.WithASTTransformers(util.Prioritized(webLinksOnly{}, 100), util.Prioritized(keepExtraCells{}, 200)))),
		goldmark.WithExtensions(tables()),
		goldmark.WithRendererOptions(html.WithHardWraps()))
})

// renderProse returns Markdown as HTML. It reports false for text that is too
// costly to parse, and for text such as a lone "#", of which nothing would show.
func renderProse(source string) (rendered string, ok bool) {
	var out strings.Builder
	if isTooCostly(source) || prose().Convert([]byte(source), &out) != nil {
		return "", false
	}
	return out.String(), strings.TrimSpace(withoutTags(out.String())) != ""
}

// withoutTags returns the text, still escaped, of HTML that prose rendered.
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

// tables returns the extension that reads the pipe tables that models write.
func tables() goldmark.Extender {
	return extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute))
}

// keepExtraCells adds to a table row's last cell whatever follows it on its line.
// Markdown drops cells past those of the header, as when a cell holds an unescaped |.
type keepExtraCells struct{}

// Transform implements parser.ASTTransformer.
func (keepExtraCells) Transform(document *ast.Document, reader text.Reader, _ parser.Context) {
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) { // it never fails
		cell, isCell := node.(*tableast.TableCell)
		if !entering || !isCell || cell.NextSibling() != nil || cell.Lines().Len() == 0 {
			return ast.WalkContinue, nil
		}
		rest, _, _ := bytes.Cut(reader.Source()[cell.Lines().At(0).Stop:], []byte{'\n'})
		if rest = bytes.TrimRight(rest, "| \t\r"); len(rest) > 0 {
			cell.AppendChild(cell, ast.NewString(rest))
		}
		return ast.WalkSkipChildren, nil
	})
}

// webLinksOnly turns images into links, and links that lead elsewhere than the web back into text.
type webLinksOnly struct{}

// Transform implements parser.ASTTransformer.
func (webLinksOnly) Transform(document *ast.Document, _ text.Reader, _ parser.Context) {
	destinations := map[ast.Node][]byte{}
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
		address := string(destination)
		if !strings.HasPrefix(address, "https://") && !strings.HasPrefix(address, "http://") {
			for node.HasChildren() {
				parent.InsertBefore(parent, node, node.FirstChild())
			}
			parent.ReplaceChild(parent, node, ast.NewString([]byte(" ("+address+")")))
			continue
		}
		link := ast.NewLink()
		link.Destination = destination
		if !node.HasChildren() {
			link.AppendChild(link, ast.NewString(destination))
		}
		for node.HasChildren() {
			link.AppendChild(link, node.FirstChild())
		}
		parent.ReplaceChild(parent, node, link)
	}
}

// isInert reports whether a Markdown viewer would show source without running
// or fetching anything, and without it changing the text around it.
func isInert(source string) bool {
	if isTooCostly(source) || strings.Contains(source, "![") {
		return false
	}
	context := parser.NewContext()
	inert := true
	// A table's cell can end inside what would otherwise be a code span, so both readings count.
	for _, reader := range []goldmark.Markdown{goldmark.New(), goldmark.New(goldmark.WithExtensions(tables()))} {
		document := reader.Parser().Parse(text.NewReader([]byte(source)), parser.WithContext(context))
		_ = ast.Walk(document, func(node ast.Node, _ bool) (ast.WalkStatus, error) { // it never fails
			switch node := node.(type) {
			case *ast.HTMLBlock, *ast.RawHTML:
				inert = false
			case *ast.Link:
				inert = inert && !html.IsDangerousURL(node.Destination)
			}
			return ast.WalkContinue, nil
		})
	}
	return inert && len(context.References()) == 0
}
