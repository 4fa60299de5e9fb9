package terminal

import (
	"os"
	"time"

	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/internal/child"
	"github.com/deskbrid/deskbrid/actors/internal/node"
	"github.com/deskbrid/deskbrid/actors/internal/screen"
	"github.com/deskbrid/deskbrid/actors/internal/shell"
	"github.com/deskbrid/deskbrid/messages"
)

// console is the display and the keyboard as the shell machine uses them. It implements shell.Host.
type console struct {
	self     *child.Self
	display  *display
	keyboard *keyboard
	shell    *shell.Machine
	alarm    *node.Task

	// These two are as they were last published.
	activity messages.Activity
	question *messages.QuestionRow
}

func (c *console) Screen() *screen.Screen { return c.display.screen }
func (c *console) Type(p []byte)          { c.keyboard.typeForShell(p) }
func (c *console) DiscardInput()          { c.self.Handle.PTY.DiscardInput() }
func (c *console) Save(record []byte)     { c.self.Handle.Ledger.Store(host.SlotRun, record) }

func (c *console) Send(r *messages.TerminalRun) ([]byte, error) { return c.keyboard.sendForRun(r) }

func (c *console) TypeAnswer(line string) ([]byte, error) { return c.keyboard.typeAnswer(line) }

func (c *console) InputDrained() bool {
	queue := c.keyboard.input
	return len(queue.Injected) == 0 && !queue.Blocked() && c.self.Handle.PTY.Unread() == 0
}

func (c *console) OutputDrained() bool {
	h := c.self.Handle
	return c.display.shown == h.Streams[0].End() && !h.PTY.HasOutput()
}

func (c *console) Kept(from, to int64) (kept []byte) {
	stream := c.self.Handle.Streams[0]
	// What follows the last snapshot is kept even if it has left the ring.
	from = max(from, min(c.display.savedAt, stream.Start()))
	child.Replay(stream, from, to, func(p []byte, _ int64) { kept = append(kept, p...) })
	return kept
}

func (c *console) OwnHistory() bool {
	file := c.self.Spec.Env["HISTFILE"]
	return file != "" && file != os.DevNull
}

func (c *console) SetLocalModes(lflag uint32) {
	_ = c.self.Handle.PTY.SetLocalModes(lflag) // It fails only once the terminal has ended.
}

func (c *console) Alarm(at time.Time) {
	c.alarm.Cancel()
	c.alarm = c.self.Node.At(at, "run", c.shell.Tick)
}

func (c *console) Publish(activity messages.Activity) {
	c.activity = activity
	c.tellSummary()
	h := c.self.Handle
	c.self.Publish(messages.Event{
		Event: messages.TerminalChanged, ID: h.Key, Pid: h.Pid, Name: c.self.Spec.Name,
		State: messages.ServiceState(activity.State), Prompt: activity.Prompt, Secret: activity.Secret,
		LastRun: activity.LastRun, Usage: activity.Usage, Taken: c.self.Owner != nil,
	})
}

func (c *console) PublishQuestion(row messages.QuestionRow, outcome string) {
	event := messages.Event{
		Event: messages.QuestionClosed, QuestionID: row.QuestionID, ID: c.self.Handle.Key, Name: c.self.Spec.Name,
		Outcome: outcome,
	}
	c.question = nil
	if outcome == "" {
		c.question = &row
		event.Event, event.Message = messages.QuestionAsked, row.Message
		event.Prompt, event.Secret = &row.Prompt, &row.Secret
	}
	c.tellSummary()
	c.self.Publish(event)
}

func (c *console) tellSummary() {
	summary := child.Summary{
		Size: c.display.size, Activity: c.activity, Question: c.question, Taken: c.self.Owner != nil,
	}
	c.self.TellSupervisor(child.Changed{Key: c.self.Handle.Key, Summary: summary})
}
