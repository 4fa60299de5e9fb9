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
	// Nonce is that of its last command. In a shell that is not marked, it is dropped at that command's end mark.
	Nonce string `json:"Nonce,omitempty"`
	// ID begins every nonce of a marked shell. Other shells have none.
	ID string `json:"ID,omitempty"`
	// Far says that the shell was found through assume_shell. PID is then the relay's, and must never get a signal.
	Far bool `json:"Far,omitempty"`
	// unproven says that the kernel has not shown it to be at its prompt, so that it has to be marked.
	unproven bool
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
	return !s.marked() && !other.unproven && s.comparableTo(other) &&
		max(s.Depth, other.Depth)-min(s.Depth, other.Depth) > slack
}

func (s shellProcess) comparableTo(other shellProcess) bool {
	return s.Exe == other.Exe && s.Editor == other.Editor
}

// kindOf returns the dialect of a shell that takes commands from its terminal, or "".
func kindOf(p proc.Program) kind {
	name, args := programName(p.Exe), p.Args
	if name == "busybox" && len(args) > 1 && programName(args[0]) == name {
		args = args[1:]
	}
	if name == "busybox" && len(args) > 0 {
		name = programName(args[0])
	}
	k := kindNamed(name)
	if p.Forked || len(args) == 0 || !k.interactive(args[1:]) {
		return ""
	}
	return k
}

// programName returns the name in a path without a login shell's dash, a version or a variant, as in -sh, ksh93,
// zsh-5.9 and busybox.static.
func programName(file string) string {
	name := strings.TrimPrefix(path.Base(file), "-")
	if end := strings.IndexAny(name, "-.0123456789"); end >= 0 {
		return name[:end]
	}
	return name
}

func kindNamed(name string) kind {
	switch name {
	case "bash":
		return bash
	case "zsh":
		return zsh
	case "sh", "dash", "ash":
		return posix
	case "ksh", "mksh", "lksh", "oksh":
		return ksh
	case "fish":
		return fish
	}
	return ""
}

// interactive reports whether a shell's arguments name neither a script nor a command.
func (k kind) interactive(args []string) bool {
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "--rcfile" || arg == "--init-file" || arg == "--emulate",
			k == fish && (arg == "-C" || arg == "--init-command"):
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

// raw reports whether the terminal is set as line editors set it.
func (t Terminal) raw() bool { return t.Lflag&(unix.ICANON|unix.ECHO) == 0 }

// editing reports whether the terminal is set as the line editor of bash or zsh sets it. Each does something that
// `read -n` and `read -k` do not.
func (k kind) editing(t Terminal) bool {
	return t.raw() && (k == bash && t.Iflag&unix.ICRNL == 0 || k == zsh && t.Iflag&unix.INLCR != 0)
}

// findShell describes the foreground as a shell, and reports whether it is waiting for a command line. It asks the
// kernel first, and then the marks of a marked shell.
func (m *Machine) findShell(result probeResult, t Terminal) (shellProcess, bool) {
	p := result.Program
	s := shellProcess{
		Kind: kindOf(p), Exe: p.Exe, PID: p.PID, Started: p.Started, Stack: p.Stack,
		Group: t.Group, Depth: result.Depth,
	}
	parsing := s.Kind.parsing(result.Foreground, t)
	s.Editor, result.shell = !parsing, s
	known := m.Shell.is(s)
	switch {
	case result.Activity == proc.Reading && (parsing || s.Kind.editing(t)) && (!known || !m.Shell.marked()):
		return s, true
	case m.Shell.marked() && m.Phase != running && m.atMarkedPrompt(result):
		return m.Shell, true
	case known && (m.Shell.marked() || result.Activity == proc.Reading):
		return s, false
	}
	if m.Shell.PID == 0 && !m.External.EnteredLine && result.Activity == proc.Hidden && s.Kind == "" && t.raw() {
		// gVisor does not name the foreground, so a background job of the startup files can pass for it. The
		// terminal's own process is then the one at the prompt.
		p, result.Solo = result.Leader, true
		s.Kind, s.Exe, s.PID, s.Started, s.Stack = kindOf(p), p.Exe, p.PID, p.Started, p.Stack
	}
	s.unproven = true
	return s, m.seemsAtPrompt(s.Kind, result, t)
}

// parsing reports whether a shell's parser is reading, with no line editor. Only the arguments of the read call tell
// that from the read builtin.
func (k kind) parsing(fg proc.Foreground, t Terminal) bool {
	return k == bash && fg.ReadSize == 1024 || k == posix && fg.ReadSize > 1 ||
		k == zsh && fg.Buffered && t.Lflag&unix.ICANON != 0
}

// oldBashReadSize is what both the parser and the read builtin ask for in bash 5.0 and before.
const oldBashReadSize = 128

// seemsAtPrompt reports whether a shell that has no helpers yet is probably at its prompt. It may also be in a read
// of its startup files, so the screen must show no question.
func (m *Machine) seemsAtPrompt(k kind, result probeResult, t Terminal) bool {
	switch {
	case k == "" || !result.quiet || !result.waitsAlone() || m.whyNoChallenge() != "":
		return false
	case k == bash || k == zsh:
		// Where the kernel shows the read, it would have shown the prompt as well.
		if result.Activity == proc.Reading && result.ReadSize != oldBashReadSize || t.raw() && !k.editing(t) {
			return false
		}
	case result.ReadSize == 1 && !t.raw():
		return false // Only the read builtin takes a line a byte at a time.
	}
	editing := result.Activity == proc.Reading && t.raw()
	return editing || m.host.Screen().CursorLine() != "" || result.silence > hookTimeout
}
