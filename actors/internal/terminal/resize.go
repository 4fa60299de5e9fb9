package terminal

import (
	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/internal/screen"
	"github.com/deskbrid/deskbrid/messages"
)

// maxQuickReflow is the most bytes of scrollback that the actor wraps again in its own goroutine.
const maxQuickReflow = 1 << 20

// resize is a terminal.resize that has yet to be answered.
type resize struct {
	call   *messages.Call
	size   host.Size
	resume func() // lets its client's later requests through; nil unless it had to wait
}

func (a *actor) resize(call *messages.Call, size host.Size) {
	if err := a.keyboard.checkTaker(call); err != nil {
		call.Fail(err)
		return
	}
	a.resizes = append(a.resizes, resize{call: call, size: size})
	if len(a.resizes) == 1 {
		a.startResize()
	}
	if len(a.resizes) > 0 {
		a.self.Node.Park(call)
		a.resizes[len(a.resizes)-1].resume = a.self.Node.Pause(call.Peer)
	}
}

func (a *actor) startResize() {
	d, size := a.display, a.resizes[0].size
	if a.life.Exited() || size == d.size {
		a.finishResize()
		return
	}
	a.output.TakeAll() // This output was printed for the old size.
	if d.screen.ScrollbackBytes() <= maxQuickReflow {
		d.screen.Resize(size.Rows, size.Cols)
		a.noteResized(size)
		return
	}
	// A copy is wrapped in another goroutine. Meanwhile the old screen answers requests, and gets no output.
	a.cursor.Pause()
	state := d.screen.Save()
	var resized *screen.Screen
	a.self.Node.Go("resized", func() {
		resized, _ = screen.Restore(state) // It was saved a moment ago, so it is not damaged.
		resized.Resize(size.Rows, size.Cols)
	}, func() {
		d.screen = resized
		a.cursor.Resume()
		a.noteResized(size)
	})
}

func (a *actor) noteResized(size host.Size) {
	a.display.setSize(size)
	a.self.Tape.Resize(size)
	a.display.resizes++
	a.saveSnapshot()
	a.console.tellSummary()
	a.waiters.TryAll()
	a.finishResize()
}

func (a *actor) finishResize() {
	r, h := a.resizes[0], a.self.Handle
	a.resizes = a.resizes[1:]
	if a.life.Exited() {
		r.call.Fail(errEnded("resize", h))
	} else {
		// The kernel is told even of an unchanged size, because the program may have set another, as stty does.
		r.call.Finish(messages.Done{}, h.PTY.Resize(r.size))
	}
	if r.resume != nil {
		r.resume()
	}
	if len(a.resizes) > 0 {
		a.startResize()
	}
}
