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
	// armDelay is how long a confirmation is on the screen before a key can answer it. It is longer than the pause
	// before a held key starts to repeat.
	armDelay = 750 * time.Millisecond
	// keepClosedFor is how long a confirmation that is no longer pending stays on the screen, so that a key meant for
	// it does not answer the next one.
	keepClosedFor = 3 * time.Second
)

// approvalPane shows the pending confirmations. One at a time is open, and only that one can be answered.
type approvalPane struct {
	pending  []messages.ConfirmationRow
	answered []string // ids to hide, since a list fetched before the answer still has them
	open     messages.ConfirmationRow
	phase    phase
	due      time.Time // when the opening or closed phase ends
	note     string    // the outcome of the open confirmation, or of the last key
}

type phase int

const (
	empty     phase = iota
	opening         // shown, but not for long enough
	armed           // waiting for y or n
	answering       // waiting for the daemon
	closed          // answered or gone, and still shown
)

func (p *approvalPane) setPending(pending []messages.ConfirmationRow) {
	p.pending = slices.DeleteFunc(slices.Clone(pending), func(row messages.ConfirmationRow) bool {
		return slices.Contains(p.answered, row.ConfirmationID)
	})
}

func (p *approvalPane) index() int {
	return slices.IndexFunc(p.pending, func(row messages.ConfirmationRow) bool {
		return row.ConfirmationID == p.open.ConfirmationID
	})
}

// others returns the pending confirmations but the open one, in the order in which they would open.
func (p *approvalPane) others() []messages.ConfirmationRow {
	i := p.index()
	return slices.Concat(p.pending[i+1:], p.pending[:max(i, 0)])
}

// advance changes the phase when its time is up, or when the open confirmation has left the daemon's list.
func (p *approvalPane) advance(now time.Time) {
	switch due := !now.Before(p.due); {
	case (p.phase == opening || p.phase == armed) && p.index() < 0:
		p.phase, p.due, p.note = closed, now.Add(keepClosedFor), "no longer pending"
	case p.phase == opening && due:
		p.phase = armed
	case p.phase == closed && due, p.phase == empty:
		p.phase, p.open = empty, messages.ConfirmationRow{}
		p.next(now)
	}
}

func (p *approvalPane) next(now time.Time) {
	if others := p.others(); len(others) > 0 && p.phase != answering {
		p.open, p.phase, p.due, p.note = others[0], opening, now.Add(armDelay), ""
	}
}

// disarm restarts armDelay for the open confirmation.
func (p *approvalPane) disarm(now time.Time) {
	if p.phase == opening || p.phase == armed {
		p.phase, p.due = opening, now.Add(armDelay)
	}
}

// beginAnswer returns the id that a key pressed now answers, or "". A key that is held down never answers a second
// confirmation.
func (p *approvalPane) beginAnswer(now time.Time) string {
	if p.phase == armed {
		p.phase, p.note = answering, "…"
		return p.open.ConfirmationID
	}
	if p.phase == opening {
		p.disarm(now)
		p.note = "that key came too soon: read this, then press it again"
	}
	return ""
}

// answerResult is the daemon's response to an approval or a denial.
type answerResult struct {
	outcome string
	err     error
}

func (s source) answer(id string, approve bool) answerResult {
	ctx, cancel := context.WithTimeout(s.ctx, requestTimeout)
	defer cancel()
	subject := messages.Confirmation{ConfirmationID: id}
	request, outcome := messages.Request(&messages.ConfirmationDeny{Confirmation: subject}), "denied"
	if approve {
		request, outcome = &messages.ConfirmationConfirm{Confirmation: subject}, "approved"
	}
	_, err := s.daemon.Call(ctx, messages.Envelope{Request: request})
	return answerResult{outcome, err}
}

func (p *approvalPane) finishAnswer(result answerResult, now time.Time) {
	p.due = now.Add(armDelay)
	if result.err != nil {
		p.phase, p.note = opening, result.err.Error()
		return
	}
	p.phase, p.note, p.answered = closed, result.outcome, append(p.answered, p.open.ConfirmationID)
	p.setPending(p.pending)
}

// maxQueued is how many of the confirmations that are not open get a line.
const maxQueued = 3

// lines draws the pane in at most height lines, which is 7 or more.
func (p *approvalPane) lines(width, height int, now time.Time) []string {
	if p.phase == empty {
		return nil
	}
	title, colour := fmt.Sprintf(" CONFIRM %s from pid %d", p.open.Action, p.open.PeerPid), alert
	if p.open.Workspace != "" {
		title += " in " + p.open.Workspace
	}
	if p.phase == closed {
		colour = inverse
	} else {
		title += ", " + view.Duration(max(p.open.ExpiresAt.Sub(now), time.Second)) + " left"
	}
	others := p.others()
	var keys string
	if p.phase == armed {
		keys = "y approve  n deny  "
	}
	if len(others) > 0 {
		keys += fmt.Sprintf("Tab next (%d more)", len(others))
	}
	var foot []string
	if p.note != "" {
		foot = wrap(p.note, width-2)
		foot = foot[:min(len(foot), 2)]
	}
	if keys != "" || foot == nil {
		foot = append(foot, keys)
	}

	lines := []string{colour.bar(title, width)}
	for _, line := range abridge(wrap(p.open.Summary, width-2), max(height-1-len(foot), 3)) {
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
