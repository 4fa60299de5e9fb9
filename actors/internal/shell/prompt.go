package shell

import (
	"path"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/actors/host/proc"
)

// A shellProcess describes a shell that was seen at its prompt.
type shellProcess struct {
	Kind    kind   `json:"Kind"`
	Exe     string `json:"Exe"`
	PID     int    `json:"PID"`
	Started uint64 `json:"Started"`
	Stack   uint64 `json:"Stack"`
	Group   int    `json:"Group"`
	Editor  bool   `json:"Editor"` // its line editor is on
	Depth   uint64 `json:"Depth"`
	// PromptRows is how many line ends its prompt had after the handshake.
	PromptRows int `json:"PromptRows,omitempty"`
	// Helpers is the version of the helpers that it has been given.
	Helpers int `json:"Helpers,omitempty"`
}

// is reports whether both are the same process, with no exec between.
func (s shellProcess) is(other shellProcess) bool {
	return s.PID == other.PID && s.Started == other.Started && s.Stack == other.Stack && s.Exe == other.Exe
}

// hasHelpers reports whether other is s, and has the helpers of this worker rather than those of an earlier one.
func (s shellProcess) hasHelpers(other shellProcess) bool {
	return s.is(other) && s.Helpers == helpersVersion
}

// waitsElsewhere reports whether other is the same program as s, waiting at another place than the prompt at which
// s was seen: at a continuation prompt, or in `read -e` or `vared`.
func (s shellProcess) waitsElsewhere(other shellProcess) bool {
	// At one prompt, the stack depths of read and poll differ by up to this. A continuation prompt is at least 144
	// bytes deeper.
	const slack = 96
	return s.comparableTo(other) && max(s.Depth, other.Depth)-min(s.Depth, other.Depth) > slack
}

func (s shellProcess) comparableTo(other shellProcess) bool {
	return s.Exe == other.Exe && s.Editor == other.Editor
}

// kindOf returns the dialect of a shell that takes commands from its terminal, or "".
func kindOf(p proc.Program) kind {
	if p.Forked || len(p.Args) == 0 || !interactive(p.Args[1:]) {
		return ""
	}
	name, _, _ := strings.Cut(path.Base(p.Exe), "-") // zsh-5.9, bash-static
	if name == "busybox" {
		name = strings.TrimPrefix(path.Base(p.Args[0]), "-")
	}
	return kindNamed(name)
}

func kindNamed(name string) kind {
	switch name {
	case "bash":
		return bash
	case "zsh":
		return zsh
	case "sh", "dash", "ash":
		return posix
	}
	return ""
}

// interactive reports whether a shell's arguments name neither a script nor a command.
func interactive(args []string) bool {
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "--rcfile" || arg == "--init-file" || arg == "--emulate":
			i++
		case arg == "--" || arg == "-":
			return i == len(args)-1
		case strings.HasPrefix(arg, "--"):
		case !strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "+"), strings.Contains(arg, "c"):
			return false
		case strings.Contains(arg, "s"):
			return true
		case strings.HasSuffix(arg, "o") || strings.HasSuffix(arg, "O"):
			i++
		}
	}
	return true
}

// editing reports whether the terminal is set as this kind of shell's line editor sets it. Each does
// something that `read -n` and `read -k` do not.
func (k kind) editing(t Terminal) bool {
	if t.Lflag&(unix.ICANON|unix.ECHO) != 0 {
		return false
	}
	switch k {
	case bash:
		return t.Iflag&unix.ICRNL == 0
	case zsh:
		return t.Iflag&unix.INLCR != 0
	}
	return t.Lflag&unix.ISIG == 0
}

// shellAtPrompt returns the shell that is waiting for a command line, if one is.
func shellAtPrompt(fg proc.Foreground, t Terminal) (shellProcess, bool) {
	p := fg.Program
	s := shellProcess{
		Kind: kindOf(p), Exe: p.Exe, PID: p.PID, Started: p.Started, Stack: p.Stack,
		Group: t.Group, Depth: fg.Depth,
	}
	if fg.Activity != proc.Reading || s.Kind == "" {
		return shellProcess{}, false
	}
	// Without a line editor, only the arguments of the read call tell the shell's parser from its read builtin.
	var parsing bool
	switch s.Kind {
	case bash:
		parsing = fg.ReadSize == 1024
	case zsh:
		parsing = fg.Buffered && t.Lflag&unix.ICANON != 0
	case posix:
		parsing = fg.ReadSize > 1
	}
	s.Editor = !parsing
	return s, parsing || s.Kind.editing(t)
}
