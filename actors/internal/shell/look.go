package shell

import (
	"slices"
	"strings"

	"github.com/deskbrid/deskbrid/actors/internal/screen"
)

// A look is what a screen suggests to a person. It decides only where the kernel cannot: see verdict.go.
type look int

const (
	looksIdle     look = iota // nothing invites an answer
	looksUnclear              // the cursor follows text that could be a prompt, or could be progress
	looksQuestion             // a question or a menu shows, and the cursor is elsewhere
	looksPrompt               // the cursor follows a prompt, or a full-screen program shows
)

var (
	// promptEnd matches text that ends as prompts do, such as "Name: ", "(gdb) " and "Continue? [y/N]".
	promptEnd = lazyRegexp(`(?i)([?:>$#›❯»➜]|\D%|\w[)\]]) +$|[?:>›❯]$|\? *[(\[].*[)\]]$|^\.\.\. $|--more--`)
	// promptSign matches a line that may be a prompt with a default or the start of an answer after it.
	promptSign = lazyRegexp(`[?:>$#%›❯»)\]] |^[:?>]|[^.…] $`)
	// request matches a question that has a line to itself. A hint such as "press h for help" is none.
	request = lazyRegexp(`(?i)\? *([(\[].*[)\]])?[: ]*$|[(\[]y(es)?/no?[)\]][: ]*$|` +
		`^\W*(please )?(enter|type|choose|select)\b.*: *$|` + pause)
	pauseRequest = lazyRegexp(`(?i)` + pause)
	// spinner matches a line with a spinner or a bar. progress also matches a percentage, a count such as 3/10, and
	// dots that trail off.
	spinner  = lazyRegexp(spins)
	progress = lazyRegexp(spins + `|\d%|\d/\d+\W*$|\w ?(\.\.\.|…) *$`)
	// These match rows of a menu: the item that is pointed at, the question, and a question that has been answered.
	pointer      = lazyRegexp(`^[\s│]*[❯›>●◉▸▶➤→] `)
	openQuestion = lazyRegexp(`\?(\s|$)|^◆ `)
	answered     = lazyRegexp(`^[✔✓√◇] `)
)

const spins = `^[\s│]*[\x{2800}-\x{28ff}◐◓◑◒]|[=#█-]{4}`

const pause = `\b(press|hit) (any key|.{0,20}\bto (continue|proceed|confirm|begin|start)\b)`

// maxMenuRows is how far from the cursor a menu's pointer or question is looked for.
const maxMenuRows = 12

// lookAt judges a screen. In raw mode a program takes single keys, so it can show a menu. If newLine, the row above
// the cursor was printed after the last input, and so has not been answered.
func lookAt(s *screen.Screen, raw, newLine bool) look {
	lines := s.Lines()
	row, col, visible := s.Cursor()
	if s.AltScreen() {
		if strings.Join(lines, "") == "" {
			return looksUnclear // It has yet to draw.
		}
		return looksPrompt
	}
	if raw && !visible {
		return lookAtMenu(lines[max(0, row-maxMenuRows) : row+1])
	}
	switch line := s.CursorLine(); {
	case col > 0 && line != "":
		return lookAtLine(line)
	case line == "" && newLine && row > 0 && request().MatchString(lines[row-1]):
		return looksQuestion
	}
	return looksIdle
}

func lookAtLine(line string) look {
	switch {
	case pauseRequest().MatchString(line), promptEnd().MatchString(line) && !progress().MatchString(line):
		return looksPrompt
	case request().MatchString(line):
		return looksQuestion
	case progress().MatchString(line) && !openQuestion().MatchString(line) || !promptSign().MatchString(line):
		return looksIdle
	}
	return looksUnclear
}

// lookAtMenu judges the rows up to a hidden cursor. Spinners hide it too.
func lookAtMenu(rows []string) look {
	otherwise := looksUnclear
	for _, row := range slices.Backward(rows) {
		switch {
		case answered().MatchString(row):
			return otherwise
		case pointer().MatchString(row), openQuestion().MatchString(row):
			return looksQuestion
		case spinner().MatchString(row):
			return looksIdle
		case progress().MatchString(row):
			otherwise = looksIdle
		}
	}
	return otherwise
}

var (
	// shellSign matches how most shells' prompts end. A REPL's may end like that too.
	shellSign = lazyRegexp(`([$#>❯➜»›λ]|(^|\D)%) ?$`)
	// otherPrompt matches one word, text in brackets, or a line with a directory, host or arrow, and then a blank.
	otherPrompt = lazyRegexp(`^(\S*[^\s.]|\[.*\]|.*([~@➜→❯λ]|(^|[\s:])/).*[^.…]) $`)
	// fieldOrPager matches a label that waits for a value, and the prompts of pagers and of fish's read.
	fieldOrPager = lazyRegexp(`(?i):( [(\[].*[)\]])? *$|\(END\)|--more--|^read> $`)
	userAtHost   = lazyRegexp(`^\S+@\S+: $`)
)

// isQuestion reports whether the text before the cursor asks for an answer, or for a pager's key.
func isQuestion(line string) bool {
	return request().MatchString(line) || fieldOrPager().MatchString(line) && !userAtHost().MatchString(line)
}

// mayBeShellPrompt reports whether the text before the cursor could be a shell's prompt.
func mayBeShellPrompt(line string) bool {
	return !isQuestion(line) && (shellSign().MatchString(line) || otherPrompt().MatchString(line))
}
