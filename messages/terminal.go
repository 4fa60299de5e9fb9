package messages

import (
	"cmp"
	"os"
	"strings"
	"time"
)

// TerminalPrefix begins every terminal's id.
const TerminalPrefix = "pty_"

// DefaultShell is the program of a terminal that names none.
func DefaultShell() string { return cmp.Or(os.Getenv("SHELL"), "/bin/sh") }

// TerminalCreate is terminal.create.
type TerminalCreate struct {
	returns[Created]
	Command string `json:"command,omitempty" doc:"the program; by default $SHELL, else /bin/sh"`
	Environment
	Rows       int    `json:"rows,omitempty" range:"1,1000" default:"24" doc:"its height"`
	Cols       int    `json:"cols,omitempty" range:"1,1000" default:"80" doc:"its width"`
	Name       string `json:"name,omitempty" doc:"unique among the running terminals of its workspace, and accepted wherever id is"`
	BufferSize int    `json:"buffer_size,omitempty" range:"1024,67108864" doc:"bytes of output kept; by default terminal.buffer_size"`
}

func (r *TerminalCreate) check(given) error {
	if strings.HasPrefix(r.Name, TerminalPrefix) {
		return invalid("name", "must not begin with %s, as ids do", TerminalPrefix)
	}
	if err := checkName("name", r.Name); err != nil {
		return err
	}
	return r.checkWith(r.Command)
}

// Created is the reply to terminal.create.
type Created struct {
	ID    string `json:"id" doc:"the new terminal"`
	Pid   int    `json:"pid" doc:"its process"`
	RunID RunID  `json:"run_id,omitempty" doc:"its run in the history"`
}

// Terminal names the subject of a request.
type Terminal struct {
	ID string `json:"id" required:"true" doc:"the terminal's id or name"`
}

// TerminalID returns the id or name that the request is about.
func (t *Terminal) TerminalID() string { return t.ID }

// TerminalWrite is terminal.write.
type TerminalWrite struct {
	returns[Written]
	Terminal
	Write
	Keys  []string `json:"keys,omitempty" doc:"keys to press after data, by tmux's names: Enter, Tab, Escape, Up, F5, C-c, M-x, S-Enter, WheelDown"`
	Paste bool     `json:"paste,omitempty" doc:"bracket data as a paste, if the program asked for that"`
	Click *Click   `json:"click,omitempty" doc:"click the left mouse button, before data and keys: on a text, or at a row and col"`
}

func (r *TerminalWrite) check(has given) error {
	if !has("data") && !has("keys") && !has("click") {
		return invalid("data", "is required, unless there are keys or a click")
	}
	return nil
}

// Click is a place on the screen: either Text, or Row and Col.
type Click struct {
	Text string `json:"text,omitempty" doc:"the text to click, which must be on the screen exactly once"`
	Row  *int   `json:"row,omitempty" doc:"the row to click, from 0"`
	Col  *int   `json:"col,omitempty" doc:"the column to click, from 0"`
}

func (c *Click) check(has given) error {
	if has("row") != has("col") || has("row") == has("text") || has("text") && c.Text == "" {
		return invalid("click", "takes either a text that is not empty, or both row and col")
	}
	return nil
}

// TerminalRead is terminal.read.
type TerminalRead struct {
	returns[Output]
	Terminal
	Read
}

// TerminalResize is terminal.resize.
type TerminalResize struct {
	returns[Done]
	Terminal
	Rows int `json:"rows" required:"true" range:"1,1000" doc:"its new height"`
	Cols int `json:"cols" required:"true" range:"1,1000" doc:"its new width"`
}

// TerminalKill is terminal.kill.
type TerminalKill struct {
	returns[Stopped]
	Terminal
	Stop
}

// TerminalTake is terminal.take.
type TerminalTake struct {
	returns[Done]
	Terminal
}

// TerminalRelease is terminal.release.
type TerminalRelease struct {
	returns[Done]
	Terminal
}

// TerminalList is terminal.list.
type TerminalList struct {
	returns[Terminals]
	All bool   `json:"all,omitempty" doc:"include the ended ones"`
	ID  string `json:"id,omitempty" doc:"only the terminal that this id or name stands for"`
	Narrowed
}

// Terminals is the reply to terminal.list.
type Terminals struct {
	Sessions []TerminalRow `json:"sessions" doc:"one row a terminal, oldest first"`
}

// TerminalRow describes a terminal.
type TerminalRow struct {
	ID         string      `json:"id"`
	Name       string      `json:"name" doc:"empty if it has none"`
	Command    string      `json:"command" doc:"the program that it was created with"`
	Args       []string    `json:"args,omitempty" doc:"that program's arguments"`
	StartCwd   string      `json:"start_cwd,omitempty" doc:"the cwd that it was created with"`
	Pid        int         `json:"pid"`
	Rows       int         `json:"rows"`
	Cols       int         `json:"cols"`
	CreatedAt  time.Time   `json:"created_at"`
	ElapsedMs  Millis      `json:"elapsed_ms" doc:"time since it was created"`
	IdleMs     Millis      `json:"idle_ms" doc:"time since its last output"`
	Cwd        string      `json:"cwd" doc:"the working directory of the program in the foreground"`
	Foreground *Foreground `json:"foreground" doc:"the program in the foreground; null once it has ended, or without features.foreground"`
	NextOffset int64       `json:"next_offset" doc:"bytes printed so far"`
	Unread     int64       `json:"unread_bytes" doc:"kept bytes after the shared cursor"`
	Exited     bool        `json:"exited"`
	Status
	Activity
	Taken       bool  `json:"taken,omitempty" doc:"a person has taken it over"`
	Ports       []int `json:"ports" doc:"the TCP ports on which its tree listens"`
	MemoryBytes int64 `json:"memory_bytes" doc:"of its whole tree"`
	Origin
}

// TerminalState is what a terminal is doing.
type TerminalState string

// The states of a terminal.
const (
	StatePrompt  TerminalState = "prompt"
	StateRunning TerminalState = "running"
	StateInput   TerminalState = "input"
	StateExited  TerminalState = "exited"
)

// Activity is what terminal.changed reports.
type Activity struct {
	State   TerminalState `json:"state" doc:"prompt (a shell is ready for a command), running, input or exited"`
	Prompt  *string       `json:"prompt,omitempty" doc:"with input: the cursor's line"`
	Secret  *bool         `json:"secret,omitempty" doc:"with input: it is a password prompt"`
	Echo    bool          `json:"echo,omitempty" doc:"with secret: the terminal would show the answer all the same"`
	LastRun *LastRun      `json:"last_run,omitempty" doc:"its latest terminal.run command"`
	// Usage is set from the time that the terminal hits a limit until its next command.
	Usage
}

// LastRun is the latest command that terminal.run has started in a terminal.
type LastRun struct {
	Command  string `json:"command" doc:"cut after 1 KiB"`
	ExitCode *int   `json:"exit_code" doc:"null while it runs"`
	RunID    RunID  `json:"run_id,omitempty" doc:"its run in the history"`
}

// Foreground is the leader of a terminal's foreground process group.
type Foreground struct {
	Pid     int    `json:"pid"`
	Command string `json:"command"`
}

// TerminalWait is terminal.wait.
type TerminalWait struct {
	returns[TerminalWaited]
	Terminal
	Timeout *Millis `json:"timeout,omitempty" doc:"give up after this long; by default never"`
	Pattern Pattern `json:"pattern,omitempty" doc:"return when the text printed since offset matches"`
	Offset  *int64  `json:"offset,omitempty" range:"-9007199254740991,9007199254740991" doc:"where pattern starts to look; by default at the last write, its echo left out"`
	Screen  Pattern `json:"screen,omitempty" doc:"return when the screen matches"`
	Idle    *Millis `json:"idle,omitempty" doc:"return after this long without output"`
}

// TerminalWaited is the reply to terminal.wait.
type TerminalWaited struct {
	Reason     Reason `json:"reason" doc:"pattern, screen, idle, exit or timeout"`
	Match      string `json:"match,omitempty" doc:"the text that matched"`
	NextOffset int64  `json:"next_offset" doc:"bytes printed so far"`
	Status
	RunID RunID `json:"run_id,omitempty" doc:"the terminal's run in the history"`
	Usage
}
