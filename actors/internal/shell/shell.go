// Package shell is terminal.run: it types commands into a live shell, and knows when each has finished or is
// waiting for an answer.
//
// A shell does not say where a command's output starts and ends, or what its status was. So before the first
// command, this package types a few shell functions and an alias, __dk, into the shell: the helpers, in
// helpers.sh. To run a command it types the alias, called the trigger, and then the command. The helpers read the
// command, run it, and print an invisible escape sequence, called a mark, before and after it. Each mark carries a
// random nonce, so that no other output can pass for one. The handshake is a line that needs no helpers: it asks a
// shell for $?, and installs them if they are missing. The shell erases all these extra lines from the screen.
//
// A Machine never blocks and has no goroutine. Its owner tells it what happens, one event at a time, and carries
// out what it asks of the Host. It trusts two sources only: marks with a fresh nonce, and probes, which ask the
// Observer what is blocked on the terminal. Where a probe cannot show a shell's prompt, marks do: see marked.go.
package shell

import (
	"time"

	"github.com/deskbrid/deskbrid/actors/host/proc"
	"github.com/deskbrid/deskbrid/actors/internal/screen"
	"github.com/deskbrid/deskbrid/messages"
)

// Host is the terminal that a Machine drives. No method blocks, and none but Send calls the Machine.
type Host interface {
	Runs
	// Screen returns the emulator, which has had all that was given to Output.
	Screen() *screen.Screen
	// InputDrained reports whether programs have read all that was typed.
	InputDrained() bool
	// OutputDrained reports whether Output has had all that they printed.
	OutputDrained() bool
	// Kept returns as much as the stream still has of the output between two offsets.
	Kept(from, to int64) []byte
	// OwnHistory reports whether the terminal was created with a history file, which its shells then keep.
	OwnHistory() bool

	// Type queues bytes of the Machine's own.
	Type(p []byte)
	// Send queues a caller's data and keys, and returns their bytes. It reports them to Input, as it
	// does anyone else's.
	Send(r *messages.TerminalRun) ([]byte, error)
	// TypeAnswer types a person's answer and Enter, and saves neither. It returns the bytes that got through.
	TypeAnswer(line string) ([]byte, error)
	// DiscardInput drops what has been typed and no program has read.
	DiscardInput()
	// SetLocalModes replaces Terminal's Lflag.
	SetLocalModes(lflag uint32)

	// Alarm asks for a Tick at a time, in place of any that was asked for before.
	Alarm(at time.Time)
	// Save replaces the record that Restore is given after a crash.
	Save(record []byte)
	// Publish reports that what the terminal is doing has changed.
	Publish(messages.Activity)
	// PublishQuestion reports how a question has closed, or with no outcome that it has been asked.
	PublishQuestion(row messages.QuestionRow, outcome string)
}

// Observer is how a Machine knows what the processes on its terminal are doing, and how it stops them. The Machine
// asks nobody else, so it does not depend on where that knowledge comes from. No method blocks.
type Observer interface {
	// Terminal returns the terminal's present settings.
	Terminal() Terminal
	// Probe asks what a process group is doing. The answer goes to Probed.
	Probe(group int)
	// Name returns the name of a process, or "" if that is not known.
	Name(pid int) string
	// Cwd returns the working directory of a process, or "" if that is not known.
	Cwd(pid int) string
	// Stop interrupts a shell and ends what it has started since a moment. Then it calls Stopped. With
	// spareHooks, it leaves alone what the shell starts from now on, such as the hook that reports the command's end.
	// With kill, it gives no grace period.
	Stop(shell int, since proc.Mark, spareHooks, kill bool)
	// Enforced returns a limit that the kernel has enforced and that the Machine has yet to hear of, if there is one.
	Enforced() (usage messages.Usage, refused bool)
}

// Terminal is a terminal's foreground and modes.
type Terminal struct {
	Group               int // the foreground process group
	Iflag, Oflag, Lflag uint32
	Keys                string // the special characters, such as that for an interrupt
}

// A state is where a Machine is in the life of a command. The values are saved, so they never change.
type state string

const (
	idle            state = "idle"      // no command is in flight
	finding         state = "finding"   // a caller has something to type; a probe must say what would get it
	settingUp       state = "greeting"  // the handshake with a shell that may lack the helpers is under way
	opening         state = "opening"   // the trigger is typed; the shell has yet to leave its line editor
	loading         state = "loading"   // the shell is reading a command, with echo off
	starting        state = "starting"  // all is typed; the start mark has yet to come
	running         state = "running"   // a command, or a program that someone else started, has the terminal
	stopping        state = "stopping"  // kill_after is ending the command's processes
	askingStatus    state = "asking"    // a prompt came with no end mark; a handshake is asking for $?
	measuringPrompt state = "measuring" // the shell prints its prompt again, which shows what to cut off
	ended           state = "ended"     // the terminal's own process has exited
)

const (
	// Probes start soon after something happens, and slow down to a pace that finds a prompt in time.
	firstProbeDelay, maxProbeInterval = time.Millisecond, 100 * time.Millisecond
	// lateProbeDelay applies where a mark or a prompt usually comes first, and makes a probe needless.
	lateProbeDelay = 8 * time.Millisecond

	// A foreground that is not at a prompt may be on its way to one. These are how long to wait for that after the
	// last input.
	transitionTimeout = 250 * time.Millisecond // for any program
	hookTimeout       = time.Second            // for a shell, or what may be one of its prompt hooks
	startupTimeout    = 10 * time.Second       // for a shell that is new to us

	// maxTries bounds how often something that the shell did not answer is typed again.
	maxTries = 3
)
