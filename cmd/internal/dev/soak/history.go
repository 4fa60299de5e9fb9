package soak

import (
	"github.com/deskbrid/deskbrid/cmd/internal/dev/testdaemon"
	"github.com/deskbrid/deskbrid/messages"
)

const (
	// maxRunSize is history.max_run_size. It is small, so that many floods lose their middle.
	maxRunSize = 256 << 10
	// minKept is the least that is kept of such a run's head, and of its tail. Output is dropped in whole chunks.
	minKept = maxRunSize/2 - maxRunSize/16
)

// expectHistory requires the row and the output of a child that has printed all of its text and exited by itself.
func (s *stream) expectHistory(code int) {
	u := s.u
	var rows []messages.RunRow
	// If the reply to the wait was lost, the next worker may not have seen the exit yet.
	err := testdaemon.Await(u.ctx, func() error {
		rows = must(u, &messages.HistoryList{RunID: s.runID}).Runs
		return errorUnless(len(rows) == 1 && rows[0].State == messages.RunEnded, "%s has not ended", s.runID)
	})
	if err != nil || !exitedWith(rows[0].ExitCode, code) || rows[0].OutputBytes != s.total ||
		rows[0].Workspace != u.workspace {
		u.failf("%s in %q printed %d bytes and exited with %d, but the history has %s",
			s.runID, u.workspace, s.total, code, messages.AppendLine(nil, rows))
	}
	s.readHistory()
}

// readHistory requires that every byte is given unchanged or counted as dropped, and that only the middle of a long
// run is dropped.
func (s *stream) readHistory() {
	u := s.u
	for offset, eof := int64(0), false; !eof; {
		out := must(u, &messages.HistoryRead{
			RunID: s.runID, Offset: offset, Format: messages.Raw, MaxBytes: pick(u, 0, 1000+u.upTo(100000)),
		})
		from := offset + out.Dropped
		end := from + int64(len(out.Data))
		switch {
		case out.NextOffset != end || end == offset || end > s.total || out.EOF != (end == s.total):
			u.failf("%s printed %d bytes, but a read at %d dropped %d, gave %d and ended at %d, with eof %t",
				s.runID, s.total, offset, out.Dropped, len(out.Data), out.NextOffset, out.EOF)
		case out.Data != s.text.slice(from, end):
			u.failf("%s has the wrong bytes from %d to %d: %.200q", s.runID, from, end, out.Data)
		case out.Dropped > 0 && (s.total <= maxRunSize || min(offset, s.total-from) < minKept):
			u.failf("%s should keep its head and tail, but dropped %d to %d of %d", s.runID, offset, from, s.total)
		}
		u.count("history: bytes read", end-from)
		u.count("history: bytes dropped", out.Dropped)
		offset, eof = end, out.EOF
	}
}

// expectCommandHistory requires that a command's run has the output of its only reply.
func (u *user) expectCommandHistory(ran *messages.TerminalRan) {
	out := must(u, &messages.HistoryRead{RunID: ran.RunID})
	if out.Data != ran.Output || !out.EOF || out.Dropped != 0 {
		u.failf("%s printed %.300q, but the history has %.600s", ran.RunID, ran.Output, messages.AppendLine(nil, out))
	}
	u.count("history: commands read", 1)
}
