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
	Right   bool // aligned
	// Least is how far the column may be narrowed to fit a terminal. 0 is not at all.
	Least int
	// Optional columns go, from the left, if narrowing is not enough.
	Optional bool
	// KeepEnd cuts a long cell's start rather than its end.
	KeepEnd bool
}

// Table writes rows, whose cells it makes safe, in aligned columns. On a
// terminal it adds the headings and fits the width. It leaves out a column that is empty.
func (o *Output) Table(columns []Column, rows [][]string) {
	widths := make([]int, len(columns))
	// Cells repeat, and measuring one is slow, so each is laid out once.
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
	const gap = 2
	narrowest := func(i int) int { return min(widths[i], cmp.Or(columns[i].Least, widths[i])) }
	total, least := -gap, -gap
	for i, column := range columns {
		if widths[i] > 0 {
			widths[i] = max(widths[i], len(column.Heading))
			total, least = total+widths[i]+gap, least+narrowest(i)+gap
		}
	}
	for i, column := range columns {
		if least > screen && column.Optional && widths[i] > 0 {
			total, least, widths[i] = total-widths[i]-gap, least-narrowest(i)-gap, 0
		}
	}
	for ; total > screen; total-- {
		widest := -1 // for its Least
		for i, c := range columns {
			if widths[i] > narrowest(i) && (widest < 0 || widths[i]*columns[widest].Least > widths[widest]*c.Least) {
				widest = i
			}
		}
		if widest < 0 {
			return
		}
		widths[widest]--
	}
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
		return padding + o.Paint(style, text) + "  "
	}
	return o.Paint(style, text) + padding + "  "
}
