package shell

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/deskbrid/deskbrid/actors/internal/screen"
	"github.com/deskbrid/deskbrid/actors/internal/text"
	"github.com/deskbrid/deskbrid/messages"
)

// maxPrompt is the most that a prompt and its hooks may print and still be left out of the output.
const maxPrompt = 4 << 10

// A transcript is a command's output since the last reply.
type transcript struct {
	From   int64           `json:"From"`
	To     int64           `json:"To"`
	Lost   int64           `json:"Lost"` // bytes that were overwritten while no worker ran
	Budget messages.Budget `json:"Budget"`
	Cols   int             `json:"Cols"`
	Rows   int             `json:"Rows,omitempty"`
	// Before places the cursor, and has what was printed from then until the output began. Text starts from it, so
	// that it can follow absolute addresses.
	Before []byte `json:"Before,omitempty"`
	// Held is the newest output. It is held back because, if the command ends without a mark, it ends in a prompt
	// that must be cut off.
	Held []byte `json:"Held"`
	// Text has what came before that. Most commands never need it until they end.
	Text *collector `json:"Text"`

	sizedGrep messages.Pattern // the one whose size is in size
	size      int
}

// grepSize returns the size of the budget's grep, which it works out only once.
func (t *transcript) grepSize() int {
	if t.sizedGrep != t.Budget.Grep {
		t.sizedGrep, t.size = t.Budget.Grep, t.Budget.Grep.Size()
	}
	return t.size
}

// collector lets JSON save a text.Collector.
type collector struct{ text.Collector }

func (c *collector) MarshalJSON() ([]byte, error) {
	saved, err := c.MarshalBinary()
	if err != nil {
		return nil, err
	}
	return json.Marshal(saved)
}

func (c *collector) UnmarshalJSON(data []byte) error {
	var saved []byte
	if err := json.Unmarshal(data, &saved); err != nil {
		return err
	}
	return c.UnmarshalBinary(saved)
}

func (t *transcript) text() *collector {
	if t.Text == nil {
		t.Text = new(collector)
		t.Text.Limit(t.Budget.MaxBytes, t.Budget.Grep.Regexp(), t.Budget.Context)
		t.Text.SkipAltScreen()
		t.Text.SetSize(t.Rows, t.Cols)
		if len(t.Before) > 0 {
			t.Text.Resume(t.Before)
			t.Before = nil
		}
	}
	return t.Text
}

// newTranscript returns the transcript of what is printed from an offset on, which is as far as the screen has got.
func newTranscript(s *screen.Screen, offset int64, budget messages.Budget) *transcript {
	t := &transcript{From: offset, To: offset, Budget: budget}
	t.Rows, t.Cols = s.Size()
	if row, col, _ := s.Cursor(); !s.AltScreen() {
		t.Before = fmt.Appendf(nil, "\x1b[%dH\x1b[%dG", row+1, col+1)
	}
	return t
}

// precede takes what is printed while the command is being typed. If that is long, the cursor's place is given up.
func (t *transcript) precede(p []byte) {
	if len(t.Before) > 0 && len(t.Before)+len(p) <= maxPrompt {
		t.Before = append(t.Before, p...)
	} else {
		t.Before = nil
	}
}

// resize gives the size of the terminal for the output that is added next.
func (t *transcript) resize(rows, cols int) {
	if rows != t.Rows || cols != t.Cols {
		t.release(len(t.Held))
		t.Rows, t.Cols = rows, cols
		t.Text.SetSize(rows, cols)
	}
}

// drewInPlace reports, after take, whether the program is drawing in place without the alternate screen.
func (t *transcript) drewInPlace() bool { return t.Text != nil && t.Text.DrewInPlace() }

func (t *transcript) limit(budget messages.Budget) {
	if t.Text != nil && budget != t.Budget {
		t.Text.Limit(budget.MaxBytes, budget.Grep.Regexp(), budget.Context)
	}
	t.Budget = budget
}

// add takes output that ends at an offset.
func (t *transcript) add(p []byte, end int64) {
	if len(t.Held)+len(p) > 2*maxPrompt {
		keep := min(len(p), maxPrompt)
		t.release(len(t.Held) - (maxPrompt - keep))
		_, _ = t.text().Write(p[:len(p)-keep])
		p = p[len(p)-keep:]
	}
	t.Held, t.To = append(t.Held, p...), end
}

func (t *transcript) release(n int) {
	_, _ = t.text().Write(t.Held[:n])
	t.Held = append(t.Held[:0], t.Held[n:]...)
}

// dropPrompt removes the prompt at the end, given the next one that the shell printed.
func (t *transcript) dropPrompt(next []byte) {
	end := len(t.Held) - len(next)
	if len(next) == 0 || !bytes.HasSuffix(t.Held, next) {
		// The prompt has changed, as one that shows a clock or a status does. It still has as many lines, and
		// begins alike.
		end = len(t.Held)
		for range bytes.Count(next, []byte("\n")) + 1 {
			end = bytes.LastIndexByte(t.Held[:max(end, 0)], '\n')
		}
		end++
		line, _, _ := bytes.Cut(t.Held[end:], []byte("\n"))
		end += max(0, bytes.Index(line, next[:min(len(next), 8)]))
	}
	t.To -= int64(len(t.Held) - end)
	t.Held = t.Held[:end]
}

// take puts the output so far in a reply.
func (t *transcript) take(reply *messages.TerminalRan, budget messages.Budget, final bool) {
	if final && bytes.IndexByte(t.Held, '\x1b') < 0 {
		t.Before = nil // Most commands end here, and their text is the same wherever it began.
	}
	t.limit(budget)
	t.release(len(t.Held))
	reply.Output, reply.OmittedBytes = t.text().Take(final)
	reply.OmittedBytes += t.Lost
	reply.StartOffset, reply.NextOffset = t.From, t.To
	t.From, t.Lost = t.To, 0
}
