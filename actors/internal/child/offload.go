package child

// Work is a waiter's search that is too slow for the actor's own goroutine. It must touch none of the actor's state,
// and should return soon once cancelled reports true.
type Work func(cancelled func() bool)

type offload struct {
	waiter  *Waiter
	prepare func() Work
}

// Offload has the actor call prepare, runs the Work that it returns in a goroutine, and then tries the waiter again.
// A child runs one such search at a time, which bounds the processor time and the memory that they take.
func (ws *Waiters) Offload(w *Waiter, prepare func() Work) {
	w.offloaded = true
	ws.offloads = append(ws.offloads, offload{w, prepare})
	if len(ws.offloads) == 1 {
		ws.startOffload()
	}
}

func (ws *Waiters) startOffload() {
	for len(ws.offloads) > 0 && ws.offloads[0].waiter.isClosed() {
		ws.offloads = ws.offloads[1:]
	}
	if len(ws.offloads) == 0 {
		return
	}
	w, work := ws.offloads[0].waiter, ws.offloads[0].prepare()
	ws.node.Go("searched", func() { work(w.isClosed) }, func() {
		w.offloaded = false
		ws.try(w) // This may queue the waiter again, behind the others.
		ws.offloads[0], ws.offloads = offload{}, ws.offloads[1:]
		ws.startOffload()
	})
}

// cursorWillMoveBefore reports whether a read of a shared cursor is queued ahead of a waiter.
func (ws *Waiters) cursorWillMoveBefore(w *Waiter) bool {
	for _, queued := range ws.offloads {
		if queued.waiter == w || queued.waiter.movesCursor && !queued.waiter.isClosed() {
			return queued.waiter != w
		}
	}
	return false
}
