package top

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/deskbrid/deskbrid/cmd/internal/view"
	"github.com/deskbrid/deskbrid/messages"
)

const (
	// arming is how long a confirmation is on the screen before a key can answer it.
	// It is longer than the pause before a held key starts to repeat.
	arming = 750 * time.Millisecond
	// lingering is how long one that went away keeps its place, so that a key meant for it meets no other.
	lingering = 3 * time.Second
)

// desk is the pending confirmations. One at a time is open, and only that one can be answered.
type desk struct {
	pending  []messages.ConfirmationRow
	answered []string // ids that a list made before the answer could bring back
	open     messages.ConfirmationRow
	phase    phase
	due      time.Time // when opening or closed ends
	note     string    // what became of the open one, or of the last key
}

type phase int

const (
	empty     phase = iota
	opening         // shown, but not for long enough
	armed           // waiting for y or n
	answering       // waiting for the daemon
	closed          // answered or gone, and still shown
)

func (d *desk) take(pending []messages.ConfirmationRow) {
	d.pending = slices.DeleteFunc(slices.Clone(pending), func(row messages.ConfirmationRow) bool { return slices.Contains(d.answered, row.ConfirmationID) })
}

func (d *desk) index() int {
	return slices.IndexFunc(d.pending, func(row messages.ConfirmationRow) bool { return row.ConfirmationID == d.open.ConfirmationID })
}

// others returns the pending confirmations but the open one, in the order in which they would open.
func (d *desk) others() []messages.ConfirmationRow {
	i := d.index()
	return slices.Concat(d.pending[i+1:], d.pending[:max(i, 0)])
}

// advance follows the clock and the daemon's list.
func (d *desk) advance(now time.Time) {
	switch due := !now.Before(d.due); {
	case (d.phase == opening || d.phase == armed) && d.index() < 0:
		d.phase, d.due, d.note = closed, now.Add(lingering), "no longer pending"
	case d.phase == opening && due:
		d.phase = armed
	case d.phase == closed && due, d.phase == empty:
		d.phase, d.open = empty, messages.ConfirmationRow{}
		d.next(now)
	}
}

func (d *desk) next(now time.Time) {
	if others := d.others(); len(others) > 0 && d.phase != answering {
		d.open, d.phase, d.due, d.note = others[0], opening, now.Add(arming), ""
	}
}

// disarm starts the wait anew.
func (d *desk) disarm(now time.Time) {
	if d.phase == opening || d.phase == armed {
		d.phase, d.due = opening, now.Add(arming)
	}
}

// claim returns the id that a key pressed now answers, or "". A key that is held down never gets a second one.
func (d *desk) claim(now time.Time) string {
	if d.phase == armed {
		d.phase, d.note = answering, "…"
		return d.open.ConfirmationID
	}
	if d.phase == opening {
		d.disarm(now)
		d.note = "that key came too soon: read this, then press it again"
	}
	return ""
}

// verdict is how the daemon took an answer.
type verdict struct {
	outcome string
	err     error
}

func (s source) answer(id string, approve bool) verdict {
	ctx, cancel := context.WithTimeout(s.ctx, patience)
	defer cancel()
	subject := messages.Confirmation{ConfirmationID: id}
	request, outcome := messages.Request(&messages.ConfirmationDeny{Confirmation: subject}), "denied"
	if approve {
		request, outcome = &messages.ConfirmationConfirm{Confirmation: subject}, "approved"
	}
	_, err := s.daemon.Call(ctx, messages.Envelope{Request: request})
	return verdict{outcome, err}
}

func (d *desk) settle(v verdict, now time.Time) {
	if d.due = now.Add(arming); v.err != nil {
		d.phase, d.note = opening, v.err.Error()
		return
	}
	d.phase, d.note, d.answered = closed, v.outcome, append(d.answered, d.open.ConfirmationID)
	d.take(d.pending)
}

// maxQueued is how many of the confirmations that are not open get a line.
const maxQueued = 3

// lines draws the desk in at most height lines, which is 7 or more.
func (d *desk) lines(width, height int, now time.Time) []string {
	if d.phase == empty {
		return nil
	}
	title, colour := fmt.Sprintf(" CONFIRM %s from pid %d", d.open.Action, d.open.PeerPid), alert
	if d.phase == closed {
		colour = inverse
	} else {
		title += ", " + view.Duration(max(d.open.ExpiresAt.Sub(now), time.Second)) + " left"
	}
	others := d.others()
	var keys string
	if d.phase == armed {
		keys = "y approve  n deny  "
	}
	if len(others) > 0 {
		keys += fmt.Sprintf("Tab next (%d more)", len(others))
	}
	var foot []string
	if d.note != "" {
		foot = wrap(d.note, width-2)
		foot = foot[:min(len(foot), 2)]
	}
	if keys != "" || foot == nil {
		foot = append(foot, keys)
	}

	lines := []string{colour.bar(title, width)}
	for _, line := range abridge(wrap(d.open.Summary, width-2), max(height-1-len(foot), 3)) {
		lines = append(lines, yellow.text("┃ ", 2)+bold.text(line, width-2))
	}
	for _, line := range foot[:len(foot)-1] {
		lines = append(lines, yellow.text("┣ "+line, width))
	}
	lines = append(lines, yellow.text("┗ "+foot[len(foot)-1], width))
	for _, row := range others[:max(min(len(others), maxQueued, height-len(lines)), 0)] {
		lines = append(lines, dim.text("  then "+row.Action+": "+cmp.Or(row.Summary, row.ConfirmationID), width))
	}
	return lines
}

// abridge keeps the head and the tail of what does not fit, and says so.
func abridge(lines []string, height int) []string {
	if len(lines) <= height {
		return lines
	}
	head, tail := height/2, (height-1)/2
	gap := fmt.Sprintf("[%d LINES NOT SHOWN: see deskbrid confirmation.list --json]", len(lines)-head-tail)
	return slices.Concat(lines[:head], []string{gap}, lines[len(lines)-tail:])
}
