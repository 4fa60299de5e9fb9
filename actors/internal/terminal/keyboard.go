package terminal

import (
	"bytes"
	"cmp"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/internal/approval"
	"github.com/deskbrid/deskbrid/actors/internal/child"
	"github.com/deskbrid/deskbrid/actors/internal/process"
	"github.com/deskbrid/deskbrid/actors/internal/shell"
	"github.com/deskbrid/deskbrid/actors/internal/text"
	"github.com/deskbrid/deskbrid/messages"
)

const (
	ctrlC = 3
	// To tell a write's echo from output, maxEcho bytes of the write are remembered, and maxEarlier of the line before.
	maxEcho, maxEarlier = 64 << 10, 256
	// maxInjected bounds what a program that sends queries and never reads the answers can make us hold.
	maxInjected = 16 << 10
)

// keyboard is everything that is typed at a terminal. It is the child.Device of its own input queue.
type keyboard struct {
	self    *child.Self
	input   *child.Input
	display *display
	life    *process.Lifecycle
	shell   *shell.Machine

	record     inputRecord
	settings   unix.Termios // as they were when the write in progress began
	secret     bool         // that write answers a prompt for a secret
	lastSecret bool         // the record's Last or Earlier has some of a secret
	// barrier is a run or an answer that has left the queue but has yet to type. No later input may overtake it.
	barrier *messages.Call
}

// inputRecord is saved in host.SlotInput.
type inputRecord struct {
	Line    approval.Line `json:"line"`
	Pending int           `json:"pending"` // bytes of an unfinished line that the kernel holds in line mode

	Unsent []byte `json:"owed,omitempty"` // the daemon's own typing, for which the kernel has had no room

	// These describe the last write: where the output ended then, its bytes, and the terminal's modes.
	Offset int64    `json:"offset"`
	Last   []byte   `json:"last"`
	TTY    text.TTY `json:"tty"`
}

func newKeyboard(self *child.Self, d *display, life *process.Lifecycle) *keyboard {
	k := &keyboard{self: self, display: d, life: life}
	k.input = child.NewInput(self, k)
	k.input.MayInject = k.claimUnsent
	if !self.Fresh {
		self.Handle.Ledger.Recall(host.SlotInput, &k.record)
		k.input.Injected = slices.Clone(k.record.Unsent)
	}
	return k
}

// enqueue takes a terminal.write, a terminal.run or a question.answer.
func (k *keyboard) enqueue(call *messages.Call, timeout *messages.Millis) {
	if err := k.checkTaker(call); err != nil {
		call.Fail(err)
		return
	}
	// C-c must not wait for room behind the very input that it is meant to get rid of.
	if k.input.Blocked() && !k.input.Held() {
		data, review, _ := k.Encode(call)
		if signalOf(data, k.settings) != 0 && k.self.Env.Patterns.ReviewInput(call, review) == nil {
			k.input.Discard()
		}
	}
	k.input.Add(call, timeout)
}

func (k *keyboard) flush() {
	k.input.Flush()
	k.saveUnsent()
}

// typeNow writes the daemon's own typing without waiting for the end of the message.
func (k *keyboard) typeNow(p []byte) {
	k.input.Injected = append(k.input.Injected, p...)
	k.input.FlushInjected()
	k.saveUnsent()
}

// saveUnsent lets the next actor give the answers that a program is still waiting for.
func (k *keyboard) saveUnsent() {
	if !bytes.Equal(k.record.Unsent, k.input.Injected) {
		k.record.Unsent = bytes.Clone(k.input.Injected)
		k.save()
	}
}

// claimUnsent takes the unsent typing out of the ledger before any of it is written. If the worker dies during the
// write, the next one then loses the rest, which is safer than typing the same again into whatever runs by then.
func (k *keyboard) claimUnsent() (mayWrite bool) {
	if len(k.record.Unsent) == 0 {
		return true
	}
	if k.self.Handle.InputFull() {
		return false
	}
	k.record.Unsent = nil
	k.save()
	return true
}

// save leaves secrets out, because the ledger lasts as long as the terminal does.
func (k *keyboard) save() {
	r := k.record
	if k.lastSecret {
		r.Last, r.TTY.Earlier = nil, nil
	}
	if r.Line.Secret {
		r.Line = approval.Line{Secret: true}
	}
	k.self.Handle.Ledger.Save(host.SlotInput, &r)
}

// look notes the state of the terminal before a write, which may well change it.
func (k *keyboard) look() {
	k.settings = k.self.Handle.PTY.Termios()
	k.secret = k.shell.AtSecret(modesOf(k.settings))
}

func (k *keyboard) Ready(call *messages.Call) bool {
	if k.barrier != nil && k.barrier.Pending() {
		return false
	}
	k.barrier = nil
	if k.shell.Launching() {
		data, _, _ := k.Encode(call) // An error is found again when the call's turn comes.
		return !bytes.Contains(k.plain(data), []byte{ctrlC})
	}
	return !k.shell.Typing()
}

func (k *keyboard) Encode(call *messages.Call) (data []byte, input approval.Input, err error) {
	h := k.self.Handle
	k.look()
	target := cmp.Or(k.self.Spec.Name, h.Key)
	input = approval.Input{Target: target, Line: k.record.Line, Secret: k.secret}
	switch r := call.Request.(type) {
	case *messages.TerminalWrite:
		if k.life.Exited() {
			return nil, input, errEnded("write to", h)
		}
		if data, err = r.Bytes(); err == nil {
			in := keystrokes{click: r.Click, data: data, paste: r.Paste, keys: r.Keys}
			data, err = in.encode(k.display.screen, k.settings)
		}
		input.Data = k.plain(data)
	case *messages.TerminalRun:
		if r.Command != "" { // The shell machine types it, on a line of its own.
			call.Secret.Store(input.Secret)
			input.Line, input.Data = approval.Line{}, []byte(r.Command)
			break
		}
		data, err = keystrokesOf(r).encode(k.display.screen, k.settings)
		input.Data = k.plain(data)
	case *messages.QuestionAnswer:
		input.Data, input.Secret = []byte(r.Line()+"\r"), true
	}
	return data, input, err
}

// plain returns input with each key in its usual form, which is the one that echo, patterns and the shell machine know.
func (k *keyboard) plain(data []byte) []byte {
	return keyboardOf(k.display.screen, k.settings).Plain(data)
}

func (k *keyboard) Begin(call *messages.Call, data []byte) bool {
	switch r := call.Request.(type) {
	case *messages.TerminalRun:
		k.beginRun(call, r, data)
		return false
	case *messages.QuestionAnswer:
		k.barrier = call
		k.self.Node.Park(call)
		k.shell.Answer(call)
		return false
	}
	delivered, err := k.checkOrSignal(data)
	if delivered || err != nil {
		call.Finish(&messages.Written{Written: len(data)}, err)
		return false
	}
	return true
}

// beginRun hands a run to the shell machine, which types only once it has looked at the foreground.
func (k *keyboard) beginRun(call *messages.Call, r *messages.TerminalRun, data []byte) {
	// Later input waits until this run has typed, so that it keeps its order and confirm.patterns see the whole line.
	if call.Confirmed && (r.Command != "" || len(data) > 0) || len(k.self.Env.Patterns) > 0 && len(data) > 0 {
		k.barrier = call
	}
	k.shell.Request(call)
	if !call.Answered() {
		k.self.Node.Park(call).OnLeave(func() { k.shell.Left(call) })
	}
}

// checkOrSignal checks input that is about to be written, and notes where its echo will begin.
// If the input is a signal's key that could not pass the kernel's full queue, checkOrSignal delivers the signal itself.
func (k *keyboard) checkOrSignal(data []byte) (delivered bool, err error) {
	r, pty, s := &k.record, k.self.Handle.PTY, k.display.screen
	if _, longest := pendingAfter(r.Pending, data, k.settings); longest > maxLine {
		return false, messages.TooLarge.Errorf(
			"cannot write: the terminal is in line mode, where the kernel cuts a line "+
				"at %d bytes, and this one has %d; nothing was written. Send shorter lines, or go through a file",
			maxLine, longest)
	}
	// The foreground is read before the write, which may well end the program that takes it.
	if len(k.self.Env.Patterns) > 0 {
		if group := pty.Foreground(); group != r.Line.Group {
			r.Line.Group, r.Line.Recent = group, 0
		}
	}
	r.Offset, r.Last = k.self.Handle.Streams[0].End(), k.plain(data[:min(len(data), maxEcho)])
	k.lastSecret = k.secret || r.Line.Secret
	r.TTY = text.TTY{
		Echo: k.settings.Lflag&unix.ECHO != 0, LineMode: k.settings.Lflag&unix.ICANON != 0,
		Paste: s.Modes().BracketedPaste, AltScreen: s.AltScreen(),
		Earlier: r.Line.Text[max(0, len(r.Line.Text)-maxEarlier):],
	}
	// In gVisor any unread line holds the key up. Interrupt fails there, but has emptied the queue for the key.
	passable := maxLine / 2
	if k.self.Env.Host.Lacks.Foreground != nil {
		passable = 0
	}
	if sig := signalOf(data, k.settings); sig != 0 && pty.Unread() > passable && pty.Interrupt(sig) == nil {
		k.noteTyped(data)
		return true, nil
	}
	return false, nil
}

func (k *keyboard) Wrote(_ *messages.Call, data []byte, _ bool) { k.noteTyped(data) }

// noteTyped records input that a client has sent, and tells the shell machine.
func (k *keyboard) noteTyped(data []byte) { k.shell.Input(k.noteLine(data)) }

// noteLine follows the line that is being typed, and returns the input's plain bytes.
func (k *keyboard) noteLine(data []byte) []byte {
	data = k.plain(data)
	r, keep := &k.record, maxEarlier
	if len(k.self.Env.Patterns) > 0 {
		keep = approval.MaxLine
	}
	r.Line.Add(data, keep, k.secret)
	r.Pending, _ = pendingAfter(r.Pending, data, k.settings)
	k.save()
	return data
}

// typeForShell queues what the shell machine types itself, which replaces any half-typed line.
func (k *keyboard) typeForShell(p []byte) {
	k.record.Line, k.record.Pending = approval.Line{}, 0
	k.input.Injected = append(k.input.Injected, p...)
}

// sendForRun queues a run's click, data and keys, and returns their plain bytes.
func (k *keyboard) sendForRun(r *messages.TerminalRun) ([]byte, error) {
	k.look()
	data, err := keystrokesOf(r).encode(k.display.screen, k.settings)
	if err != nil {
		return nil, err
	}
	if len(k.input.Injected) > maxInjected {
		return nil, messages.Busy.Errorf("cannot send input: the program has not read what was sent before")
	}
	if delivered, err := k.checkOrSignal(data); delivered || err != nil {
		return data, err
	}
	k.input.Injected = append(k.input.Injected, data...)
	k.noteTyped(data)
	return k.plain(data), nil
}

// typeAnswer writes a person's answer past the queue, since what waits there for room is saved in the ledger.
func (k *keyboard) typeAnswer(line string) ([]byte, error) {
	k.look()
	k.secret = true
	data, err := keystrokes{data: []byte(line), keys: []string{"Enter"}}.encode(k.display.screen, k.settings)
	if err == nil {
		_, err = k.checkOrSignal(data)
	}
	if err != nil {
		return nil, err
	}
	n, _ := k.self.Handle.Write(data) // A failure shows as a short write.
	if n < len(data) {
		err = messages.Busy.Errorf("the program took only part of the answer; look at the terminal")
	}
	return k.noteLine(data[:n]), err
}
