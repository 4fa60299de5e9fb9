package actors

import (
	"bytes"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/internal/keys"
	"github.com/deskbrid/deskbrid/actors/internal/text"
	"github.com/deskbrid/deskbrid/messages"
)

const (
	ctrlC = 3
	// maxLine is the longest line that the kernel takes in line mode. It cuts a longer one, and reports success.
	maxLine = 4095
	// maxEcho is how much of a write is remembered, to tell its echo from output; maxEarlier, of the line before it.
	maxEcho, maxEarlier = 64 << 10, 256
	// leastQueueTime is how long a run may wait behind other input, however short its timeout.
	leastQueueTime messages.Millis = 2000
)

// typing is what a terminal remembers of its input. It is the record in host.SlotInput.
type typing struct {
	Line    typedLine `json:"line"`
	Pending int       `json:"pending"` // bytes of an unfinished line that the kernel holds in line mode

	Owed []byte `json:"owed,omitempty"` // the daemon's own typing, for which the kernel has had no room

	// Of the last write: the end of the output then, its bytes, and the terminal's modes.
	Offset int64    `json:"offset"`
	Last   []byte   `json:"last"`
	TTY    text.TTY `json:"tty"`

	settings unix.Termios // when the write in progress began
}

// keyboard is a terminal as the device of its input queue.
type keyboard struct{ *terminal }

// enqueue takes a terminal.write or a terminal.run.
func (t *terminal) enqueue(call *messages.Call, limit *messages.Millis) {
	// C-c must not wait for room behind the very input that it is to get rid of.
	if in := &t.input; in.blocked && (len(in.queue) == 0 || !in.queue[0].held) {
		if data, suspect, _ := (keyboard{t}).encode(call); suspect == nil && signalOf(data, t.pty.Termios()) != 0 {
			for in.own = nil; len(in.queue) > 0; {
				in.fail(in.queue[0], messages.Timeout, "the program was interrupted before it took the input")
			}
		}
	}
	t.input.add(call, limit)
}

// catchEcho takes in the kernel's echo of a keystroke at once, so that a read behind the write need not be parked.
func (t *terminal) catchEcho(r *messages.TerminalWrite) {
	keystroke := len(r.Data)+len(r.Keys) <= utf8.UTFMax
	if keystroke && t.typing.TTY.Echo && !t.flooded && len(t.input.queue) == 0 && t.pty.AwaitEcho() {
		t.drain(1, trickle)
		t.tryAll()
	}
}

func (k keyboard) ready() bool {
	if k.ahead != nil && !k.ahead.Pending() {
		k.ahead = nil
	}
	if k.ahead == nil && k.shell.Launching() {
		data, _, _ := k.encode(k.input.queue[0].call) // an error is found again when its turn comes
		return !bytes.Contains(data, []byte{ctrlC})
	}
	return k.ahead == nil && !k.shell.Typing()
}

func (k keyboard) encode(call *messages.Call) (data []byte, _ *suspicion, err error) {
	line := k.typing.Line
	switch r := call.Request.(type) {
	case *messages.TerminalWrite:
		if k.exited {
			return nil, nil, k.ended("write to")
		}
		if data, err = r.Bytes(); err == nil {
			data, err = k.press(data, r.Paste, r.Keys)
		}
	case *messages.TerminalRun:
		if r.Command != "" {
			call.Secret.Store(atPassword(k.pty.Termios()))
			return nil, k.suspect(call, typedLine{}, []byte(r.Command), call.Secret.Load()), nil
		}
		data, err = k.press([]byte(r.Data), false, r.Keys)
	}
	k.typing.settings = k.pty.Termios()
	return data, k.suspect(call, line, data, atPassword(k.typing.settings)), err
}

// press returns data and then keys, as the program wants them now.
func (t *terminal) press(data []byte, paste bool, names []string) ([]byte, error) {
	modes := t.screen.Modes()
	pressed, err := keys.Encode(names, modes.AppCursor)
	if err != nil {
		return nil, messages.InvalidParams.Errorf("parameter \"keys\": %v", err)
	}
	if paste && modes.BracketedPaste && len(data) > 0 {
		if data, err = keys.Paste(data); err != nil {
			return nil, messages.InvalidParams.Errorf("parameter \"data\": %v", err)
		}
	}
	return append(data, pressed...), nil
}

func (k keyboard) begin(call *messages.Call, data []byte) bool {
	if r, run := call.Request.(*messages.TerminalRun); run {
		// It types only once it has looked at the foreground. What queued behind its hold must stay behind,
		// and patterns must see the line as it will be.
		if call.Confirmed && (r.Command != "" || len(data) > 0) || len(k.env.patterns) > 0 && len(data) > 0 {
			k.ahead = call
		}
		k.driver.request(call)
		return false
	}
	delivered, err := k.prepare(data)
	if delivered || err != nil {
		call.Finish(&messages.Written{Written: len(data)}, err)
	}
	return !delivered && err == nil
}

// prepare checks input that is about to be written, and notes where its echo will begin.
// It has delivered the input itself if that is a signal's key which the kernel would not get to.
func (t *terminal) prepare(data []byte) (delivered bool, err error) {
	y, settings := &t.typing, t.typing.settings
	if _, longest := pendingAfter(y.Pending, data, settings); longest > maxLine {
		return false, messages.TooLarge.Errorf("cannot write: the terminal is in line mode, where the kernel cuts a line at %d bytes, "+
			"and this one has %d; nothing was written. Send shorter lines, or go through a file", maxLine, longest)
	}
	// Before the write, which may well end the program that takes it.
	if len(t.env.patterns) > 0 {
		if group := t.pty.Foreground(); group != y.Line.Group {
			y.Line.Group, y.Line.Recent = group, 0
		}
	}
	y.Offset, y.Last = t.shown, data[:min(len(data), maxEcho)]
	y.TTY = text.TTY{
		Echo: settings.Lflag&unix.ECHO != 0, LineMode: settings.Lflag&unix.ICANON != 0,
		Paste: t.screen.Modes().BracketedPaste, AltScreen: t.screen.AltScreen(),
		Earlier: y.Line.Text[max(0, len(y.Line.Text)-maxEarlier):],
	}
	if sig := signalOf(data, settings); sig != 0 && t.pty.Unread() > maxLine/2 {
		t.typed(data)
		return true, t.pty.Interrupt(sig)
	}
	return false, nil
}

func (k keyboard) wrote(_ *messages.Call, data []byte, _ bool) { k.typed(data) }

// typed notes input that a client has sent.
func (t *terminal) typed(data []byte) {
	y, keep := &t.typing, maxEarlier
	if len(t.env.patterns) > 0 {
		keep = maxJudgedLine
	}
	y.Line.add(data, keep, atPassword(y.settings))
	y.Pending, _ = pendingAfter(y.Pending, data, y.settings)
	t.handle.Ledger.Save(host.SlotInput, y)
	t.shell.Input(data)
}

// recordOwed lets the next actor give the answers that a program is still waiting for.
func (t *terminal) recordOwed() {
	if !bytes.Equal(t.typing.Owed, t.input.own) {
		t.typing.Owed = bytes.Clone(t.input.own)
		t.handle.Ledger.Save(host.SlotInput, &t.typing)
	}
}

func atPassword(settings unix.Termios) bool {
	return settings.Lflag&(unix.ICANON|unix.ECHO) == unix.ICANON
}

// signalOf returns the signal that data stands for, if it is one such key and nothing else.
func signalOf(data []byte, settings unix.Termios) unix.Signal {
	if len(data) != 1 || data[0] == 0 || settings.Lflag&unix.ISIG == 0 {
		return 0
	}
	switch data[0] {
	case settings.Cc[unix.VINTR]:
		return unix.SIGINT
	case settings.Cc[unix.VQUIT]:
		return unix.SIGQUIT
	case settings.Cc[unix.VSUSP]:
		return unix.SIGTSTP
	}
	return 0
}

// pendingAfter follows the kernel's line editing: it returns the length of the unfinished line after
// data, and the greatest that it had meanwhile.
func pendingAfter(pending int, data []byte, settings unix.Termios) (after, longest int) {
	if settings.Lflag&unix.ICANON == 0 {
		return 0, 0
	}
	cc := settings.Cc
	for i, b := range data {
		switch {
		case b == 0: // which in cc means that the key is off
			pending++
		case b == '\n', b == '\r' && settings.Iflag&unix.ICRNL != 0, b == cc[unix.VEOF], b == cc[unix.VEOL], b == cc[unix.VKILL],
			b < ' ' && signalOf(data[i:i+1], settings) != 0:
			pending = 0
		case b == cc[unix.VERASE]:
			pending = max(0, pending-1)
		default:
			pending++
		}
		longest = max(longest, pending)
	}
	return pending, longest
}
