package web

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/deskbrid/deskbrid/messages"
)

// frame is a screen with its scrollback, cut into the pieces that the page draws. The server cuts them because only it
// counts cells as the daemon does.
type frame struct {
	Rows     [][]piece       `json:"rows"`
	Cursor   messages.Cursor `json:"cursor"` // its row counts from the first of Rows
	Height   int             `json:"height"`
	Width    int             `json:"width"`
	Revision int64           `json:"revision"`
	Exited   bool            `json:"exited"`
}

// piece is ASCII text in one style, or else one character. That has Cells, since a font may give it another width.
type piece struct {
	Text       string         `json:"text"`
	Cells      int            `json:"cells,omitempty"`
	Fg         messages.Color `json:"fg,omitempty"`
	Bg         messages.Color `json:"bg,omitempty"`
	Attributes string         `json:"attributes,omitempty"` // such as "bold inverse"
}

// frameOf keeps only the last rows that are in use, unless lastRows is 0.
func frameOf(s *messages.Screen, lastRows int) *frame {
	f := &frame{
		Rows:   slices.Concat(rowsOf(s.Scrollback, s.ScrollbackStyles), rowsOf(s.Lines, s.Styles)),
		Cursor: s.Cursor, Height: s.Rows, Width: s.Cols, Revision: s.Revision, Exited: s.Exited,
	}
	f.Cursor.Row += len(s.Scrollback)
	f.Cursor.Col = min(f.Cursor.Col, s.Cols-1) // It is one past the end while a wrap is pending.
	if lastRows > 0 {
		end := len(f.Rows)
		for end > f.Cursor.Row+1 && len(f.Rows[end-1]) == 0 {
			end--
		}
		start := max(0, end-lastRows)
		f.Rows, f.Cursor.Row, f.Height = f.Rows[start:end], f.Cursor.Row-start, lastRows
	}
	return f
}

// rowsOf takes spans in reading order.
func rowsOf(lines []string, spans []messages.Span) [][]piece {
	rows := make([][]piece, len(lines))
	for y, line := range lines {
		row := cutter{rest: line, pieces: []piece{}}
		for ; len(spans) > 0 && spans[0].Row == y; spans = spans[1:] {
			row.cutTo(spans[0].Col, piece{})
			row.cutTo(spans[0].Col+spans[0].Len, styleOf(spans[0]))
		}
		row.cutTo(row.col+messages.TextWidth(row.rest), piece{})
		rows[y] = row.pieces
	}
	return rows
}

// cutter cuts a row from left to right.
type cutter struct {
	rest   string
	col    int
	pieces []piece
}

// cutTo adds the pieces up to a column, with blanks for what the text lacks.
func (c *cutter) cutTo(col int, style piece) {
	var ascii strings.Builder
	add := func(text string, cells int) {
		style.Text, style.Cells = text, cells
		if text != "" {
			c.pieces = append(c.pieces, style)
		}
	}
	for c.col < col && c.rest != "" {
		size, cells := messages.FirstCharacter(c.rest)
		if size == 1 && c.rest[0] < utf8.RuneSelf {
			ascii.WriteByte(c.rest[0])
		} else {
			add(ascii.String(), 0)
			ascii.Reset()
			add(c.rest[:size], cells)
		}
		c.rest, c.col = c.rest[size:], c.col+cells
	}
	add(ascii.String()+strings.Repeat(" ", max(0, col-c.col)), 0)
	c.col = max(c.col, col)
}

func styleOf(s messages.Span) piece {
	var attributes []string
	names := [...]string{"bold", "dim", "italic", "underline", "inverse", "hidden", "strike"}
	for i, on := range [...]bool{s.Bold, s.Dim, s.Italic, s.Underline, s.Inverse, s.Hidden, s.Strike} {
		if on {
			attributes = append(attributes, names[i])
		}
	}
	return piece{Fg: s.Fg, Bg: s.Bg, Attributes: strings.Join(attributes, " ")}
}
