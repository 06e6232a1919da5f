package term

import (
	"bytes"
	"cmp"
	"strings"
)

// A Column describes one column of a table.
type Column struct {
	Heading string
	Style   Style
	Right   bool // aligns the cells on the right
	// Least is the width to which the column may be narrowed to fit a terminal. With 0 it keeps its width.
	Least int
	// Optional lets the column be left out if narrowing is not enough. The leftmost goes first.
	Optional bool
	// KeepEnd cuts a long cell's start rather than its end.
	KeepEnd bool
}

// gap is the number of spaces between two columns.
const gap = 2

// Table writes rows, whose cells it makes safe, in aligned columns. On a
// terminal it adds the headings and fits the width. It leaves out a column that is empty.
func (o *Output) Table(columns []Column, rows [][]string) {
	widths := make([]int, len(columns))
	// For each column, cells maps a cell's text to what is printed. Texts repeat, and measuring one is slow.
	cells := make([]map[string]string, len(columns))
	for i := range columns {
		cells[i] = map[string]string{}
		for _, row := range rows {
			if _, seen := cells[i][row[i]]; !seen {
				cells[i][row[i]] = Line(row[i])
				widths[i] = max(widths[i], Width(cells[i][row[i]]))
			}
		}
	}
	if o.Terminal {
		fit(columns, widths, o.Columns)
	}
	var heading string
	for i, column := range columns {
		for text, safe := range cells[i] {
			cells[i][text] = o.cell(column, column.Style, safe, widths[i])
		}
		heading += o.cell(column, Dim, column.Heading, widths[i])
	}
	if o.Terminal && len(rows) > 0 {
		o.Printf("%s\n", strings.TrimRight(heading, " "))
	}
	var line []byte
	for _, row := range rows {
		line = line[:0]
		for i, text := range row {
			line = append(line, cells[i][text]...)
		}
		o.Printf("%s\n", bytes.TrimRight(line, " "))
	}
}

// fit makes room for the headings, and then narrows or drops columns until they fit the screen.
func fit(columns []Column, widths []int, screen int) {
	for i, column := range columns {
		if widths[i] > 0 {
			widths[i] = max(widths[i], len(column.Heading))
		}
	}
	narrowest := make([]int, len(columns))
	for i, column := range columns {
		narrowest[i] = min(widths[i], cmp.Or(column.Least, widths[i]))
	}
	for i, column := range columns {
		if column.Optional && totalWidth(narrowest) > screen {
			widths[i] = 0
			narrowest[i] = 0
		}
	}
	for range totalWidth(widths) - screen {
		// Narrow the column that is widest in proportion to its Least.
		widest := -1
		for i, column := range columns {
			if widths[i] <= narrowest[i] {
				continue
			}
			if widest < 0 || widths[i]*columns[widest].Least > widths[widest]*column.Least {
				widest = i
			}
		}
		if widest < 0 {
			return
		}
		widths[widest]--
	}
}

// totalWidth adds up the widths of the columns that are shown, and the gaps between them.
func totalWidth(widths []int) int {
	total := -gap
	for _, width := range widths {
		if width > 0 {
			total += width + gap
		}
	}
	return total
}

// cell returns text cut and padded to width, with the gap after it.
func (o *Output) cell(column Column, style Style, text string, width int) string {
	if width == 0 {
		return ""
	}
	if column.KeepEnd {
		text = CutStart(text, width)
	} else {
		text = Cut(text, width)
	}
	padding := strings.Repeat(" ", max(0, width-Width(text)))
	if column.Right {
		return padding + o.Paint(style, text) + strings.Repeat(" ", gap)
	}
	return o.Paint(style, text) + padding + strings.Repeat(" ", gap)
}
