package view

import (
	"fmt"
	"strings"

	"github.com/deskbrid/deskbrid/messages"
)

const (
	gap       = 2 // cells between columns
	narrowest = 8 // an elastic column keeps this many
)

// Column describes a table's column.
type Column struct {
	Title   string
	Right   bool // align it to the right, as numbers are
	Elastic bool // cut it when the table is too wide
}

// Table is rows of text in aligned columns.
type Table struct {
	columns []Column
	rows    [][]string
}

// NewTable returns a table that has only its titles.
func NewTable(columns ...Column) *Table {
	titles := make([]string, len(columns))
	for i, c := range columns {
		titles[i] = c.Title
	}
	return &Table{columns, [][]string{titles}}
}

// Add appends a row, one cell a column. Cells are formatted as by fmt.Sprint, and escaped.
func (t *Table) Add(cells ...any) {
	row := make([]string, len(t.columns))
	for i, cell := range cells {
		row[i] = messages.Printable(fmt.Sprint(cell))
	}
	t.rows = append(t.rows, row)
}

// Lines returns the titles and then each row. Elastic columns give way, the widest first,
// to fit width cells; the others are never cut, so a line can still be longer. A width of 0 is no limit.
func (t *Table) Lines(width int) []string {
	widths := t.fit(width)
	lines := make([]string, len(t.rows))
	for y, row := range t.rows {
		var b strings.Builder
		for x, cell := range row {
			cell = Truncate(cell, widths[x])
			padding := strings.Repeat(" ", widths[x]-Width(cell))
			if t.columns[x].Right {
				cell, padding = padding, cell
			}
			b.WriteString(cell + padding + strings.Repeat(" ", gap))
		}
		lines[y] = strings.TrimRight(b.String(), " ")
	}
	return lines
}

func (t *Table) fit(width int) []int {
	widths, total := make([]int, len(t.columns)), -gap
	for x, c := range t.columns {
		for _, row := range t.rows {
			widths[x] = max(widths[x], Width(row[x]))
		}
		if c.Elastic && width > 0 {
			widths[x] = min(widths[x], max(width, narrowest))
		}
		total += widths[x] + gap
	}
	for ; width > 0 && total > width; total-- {
		widest := -1
		for x, c := range t.columns {
			if c.Elastic && widths[x] > narrowest && (widest < 0 || widths[x] > widths[widest]) {
				widest = x
			}
		}
		if widest < 0 {
			break
		}
		widths[widest]--
	}
	return widths
}
