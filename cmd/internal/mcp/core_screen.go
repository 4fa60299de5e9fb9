package mcp

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/deskbrid/deskbrid/messages"
)

func (u *coreCall) screen(ctx context.Context) (*coreResult, error) {
	r, terminal := &coreResult{}, messages.Terminal{ID: u.own(u.Terminal)}
	if u.Pattern != "" {
		waited, err := ask(ctx, u, &messages.TerminalWait{Terminal: terminal, Screen: u.Pattern, Timeout: u.Timeout})
		if err != nil {
			return nil, err
		}
		r.add("reason", waited.Reason)
		if waited.ExitCode != nil {
			r.add("exit_code", *waited.ExitCode)
		}
		if waited.Reason == messages.ReasonTimeout {
			r.notef("The pattern has not shown. To wait on, make this call again.")
		}
	}
	screen, err := ask(ctx, u, &messages.TerminalScreen{Terminal: terminal, Styles: true})
	if err != nil {
		return nil, err
	}
	if screen.Exited {
		r.notef("The terminal has ended.")
	}
	r.reported = reporting(func(f fact) bool { return f.asks && aboutTerminal(u.Terminal)(f) })
	showScreen(r, screen)
	return r, nil
}

func showScreen(r *coreResult, screen *messages.Screen) {
	cursor := "hidden"
	if screen.Cursor.Visible { // Editors count from 1, and so do models.
		cursor = fmt.Sprintf("row%d,col%d", screen.Cursor.Row+1, screen.Cursor.Col+1)
	}
	r.add("cursor", cursor)
	lines := slices.Clone(screen.Lines)
	for _, span := range slices.Backward(highlights(screen.Styles)) {
		line := lines[span.Row]
		from, to := byteAt(screen.Lines[span.Row], span.Col), byteAt(screen.Lines[span.Row], span.Col+span.Len)
		if text := strings.TrimRight(line[from:to], " "); text != "" {
			lines[span.Row] = line[:from] + "«" + text + "»" + line[from+len(text):]
		}
	}
	r.section("screen", strings.Join(lines, "\n"))
}

// highlights returns the runs of cells that are inverse or on a colour, joined where they touch. A colour that is on
// many rows is a dialog's or a theme's, and marks nothing.
func highlights(spans []messages.Span) (found []messages.Span) {
	const maxRows = 3
	rows := map[messages.Color][]int{}
	for _, span := range spans {
		rows[span.Bg] = slices.Compact(append(rows[span.Bg], span.Row))
	}
	for _, span := range spans {
		switch last := len(found) - 1; {
		case !span.Inverse && (span.Bg == 0 || len(rows[span.Bg]) > maxRows):
		case last >= 0 && found[last].Row == span.Row && found[last].Col+found[last].Len == span.Col:
			found[last].Len += span.Len
		default:
			found = append(found, span)
		}
	}
	return found
}

// byteAt returns where in a row a column begins.
func byteAt(line string, col int) (at int) {
	for col > 0 && at < len(line) {
		size, cells := messages.FirstCharacter(line[at:])
		at, col = at+size, col-cells
	}
	return at
}
