package term

import (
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
	const gap = 2
	widths, total := make([]int, len(columns)), -gap
	for _, row := range rows {
		for i := range row {
			row[i] = Line(row[i])
			widths[i] = max(widths[i], Width(row[i]))
		}
	}
	headings := make([]string, len(columns))
	for i, column := range columns {
		if headings[i] = column.Heading; widths[i] > 0 && o.Terminal {
			widths[i] = max(widths[i], len(column.Heading))
		}
		if widths[i] > 0 {
			total += widths[i] + gap
		}
	}
	least := total
	for i, column := range columns {
		if column.Least > 0 {
			least -= max(0, widths[i]-column.Least)
		}
	}
	for i, column := range columns {
		if o.Terminal && least > o.Columns && column.Optional && widths[i] > 0 {
			least -= min(widths[i], cmp.Or(column.Least, widths[i])) + gap
			total, widths[i] = total-widths[i]-gap, 0
		}
	}
	for ; o.Terminal && total > o.Columns; total-- {
		widest := -1 // for its Least
		for i, c := range columns {
			if c.Least > 0 && widths[i] > c.Least && (widest < 0 || widths[i]*columns[widest].Least > widths[widest]*c.Least) {
				widest = i
			}
		}
		if widest < 0 {
			break
		}
		widths[widest]--
	}
	if o.Terminal && len(rows) > 0 {
		o.row(columns, widths, headings, true)
	}
	for _, row := range rows {
		o.row(columns, widths, row, false)
	}
}

func (o *Output) row(columns []Column, widths []int, cells []string, heading bool) {
	var line []byte
	for i, cell := range cells {
		if widths[i] == 0 {
			continue
		}
		style := columns[i].Style
		if heading {
			style = Dim
		}
		if columns[i].KeepEnd {
			cell = CutStart(cell, widths[i])
		} else {
			cell = Cut(cell, widths[i])
		}
		if padding := strings.Repeat(" ", max(0, widths[i]-Width(cell))); columns[i].Right {
			line = append(append(line, padding...), o.Paint(style, cell)...)
		} else {
			line = append(append(line, o.Paint(style, cell)...), padding...)
		}
		line = append(line, "  "...)
	}
	o.Printf("%s\n", strings.TrimRight(string(line), " "))
}
