package terminal

import (
	"github.com/deskbrid/deskbrid/actors/internal/child"
	"github.com/deskbrid/deskbrid/messages"
)

// maxInlineCells is the largest screen that is quick to draw on and to describe.
const maxInlineCells = 64 * 256

// CanRunInline lets keystrokes, their echo and small reads skip the hand-off to another thread.
func (a *actor) CanRunInline(msg any) bool {
	size := a.display.size
	if size.Rows*size.Cols > maxInlineCells || !a.keyboard.input.Empty() || !a.waiters.Quick() || !a.shell.Quick() {
		return false
	}
	switch msg := msg.(type) {
	case *messages.Call:
		return a.isQuick(msg.Request)
	case child.Woken:
		return a.life.CanWakeInline() && !a.display.screen.ShiftsCells()
	}
	return false
}

func (a *actor) isQuick(request messages.Request) bool {
	const bytesPerKey = 16
	short := func(text string, keys []string) bool {
		return len(text)+bytesPerKey*len(keys) <= child.InlineBytes && len(a.self.Env.Patterns) == 0
	}
	switch r := request.(type) {
	case *messages.TerminalWrite:
		return short(r.Data, r.Keys)
	case *messages.TerminalRun:
		return short(r.Command, nil) && short(r.Data, r.Keys) &&
			r.Pattern == "" && r.Grep == "" && r.MaxBytes <= child.BytesPerTurn
	case *messages.TerminalRead:
		return child.QuickRead(&r.Read, a.stream)
	case *messages.TerminalScreen:
		return r.Scrollback == 0
	}
	return false
}
