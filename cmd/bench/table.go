package main

import (
	"fmt"
	"strings"
)

// A row is one line of the table. A figure of 0 was not measured, and is left blank.
type row struct {
	work   string // what was measured
	unit   unit
	ours   float64
	beside string // what it is compared with
	theirs float64
	memory int64 // our peak of anonymous memory, in bytes
}

// A unit says what a row's figures count.
type unit int

const (
	inSeconds unit = iota
	inBytes
	inItems
)

// format returns a figure as the table shows it.
func (u unit) format(figure float64) string {
	switch {
	case figure == 0:
		return ""
	case u == inItems:
		return fmt.Sprintf("%.0f", figure)
	case u == inBytes:
		return fmt.Sprintf("%.0f kB", figure/1000)
	case figure < 0.1:
		return fmt.Sprintf("%.1f ms", figure*1000)
	case figure < 1:
		return fmt.Sprintf("%.0f ms", figure*1000)
	}
	return fmt.Sprintf("%.2f s", figure)
}

// printTable prints the rows as Markdown. The ratio is ours divided by theirs.
func printTable(rows []row) {
	fmt.Println("| Work | scrollback | Beside | | Ratio | Memory |")
	fmt.Println("| --- | --: | --- | --: | --: | --: |")
	for _, r := range rows {
		var ratio, memory string
		if r.ours > 0 && r.theirs > 0 {
			ratio = fmt.Sprintf("%.2f×", r.ours/r.theirs)
		}
		if r.memory > 0 {
			memory = fmt.Sprintf("%d MB", r.memory/1e6)
		}
		cells := []string{r.work, r.unit.format(r.ours), r.beside, r.unit.format(r.theirs), ratio, memory}
		fmt.Printf("| %s |\n", strings.Join(cells, " | "))
	}
}
