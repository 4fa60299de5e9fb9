package terminal

import (
	"time"
	"unicode/utf8"

	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/messages"
)

// A screen is rebuilt from its last snapshot and the output since, which the stream keeps until the next snapshot.
// So these bound both the time of a rebuild and the memory that is used beyond the ring.
const (
	snapshotEvery = 1 << 20
	snapshotAfter = 250 * time.Millisecond
)

// show gives output to the display and then to the shell machine.
func (a *actor) show(p []byte, offset int64) {
	a.display.feed(p, offset)
	a.answerQueries()
	a.shell.Output(p, offset)
	a.endIfShown()
	// A snapshot is taken only after output of about its own size, so the cost stays linear with any scrollback.
	switch beyondRing := a.stream.Start() - a.display.savedAt; {
	case beyondRing > max(snapshotEvery, a.display.savedSize):
		a.saveSnapshot()
	case beyondRing > max(a.stream.Capacity(), a.display.savedSize/2) && a.snapshotTask == nil:
		a.snapshotTask = a.self.Node.After(snapshotAfter, "snapshot", func() {
			a.saveSnapshot()
			a.output.Trim()
		})
	}
}

// workPerByte is the child.Consumer.PatternSize of show. A few bytes can repaint the whole screen, so a large screen
// is fed in small pieces, as a large pattern is.
func (a *actor) workPerByte() int {
	const cellsPerStep = 256
	work := a.shell.PatternSize()
	if cells := a.display.size.Rows * a.display.size.Cols; a.display.screen.ShiftsCells() {
		work += cells
	} else if cells > maxInlineCells {
		work += cells / cellsPerStep
	}
	return work
}

// catchEcho takes in the kernel's echo of a keystroke at once, so that a read behind the write need not be parked.
func (a *actor) catchEcho(r *messages.TerminalWrite) {
	keystroke := len(r.Data)+len(r.Keys) <= utf8.UTFMax
	if keystroke && a.keyboard.record.TTY.Echo && a.output.Quick() && a.keyboard.input.Empty() &&
		a.self.Handle.PTY.AwaitEcho() {
		a.output.TakeChunk()
		a.waiters.TryAll()
	}
}

func (a *actor) saveSnapshot() {
	a.snapshotTask.Cancel()
	a.snapshotTask = nil
	a.shell.Checkpoint()
	a.display.save()
	a.cursor.Keep(a.display.savedAt)
}

// answerQueries types the replies to the program's queries, such as the one for the cursor's position.
// It runs whenever the screen has had output, so it also times the program's synchronized updates.
func (a *actor) answerQueries() {
	a.timeUpdate()
	answers := a.display.screen.Answers()
	if len(answers) == 0 || len(a.keyboard.input.Injected) >= maxInjected {
		return
	}
	a.self.Handle.Ledger.Raise(host.WordAnswered, a.display.shown)
	// The answers are written at once, since from here on no other worker would give them.
	a.keyboard.typeNow(answers)
	a.shell.Answered()
}
