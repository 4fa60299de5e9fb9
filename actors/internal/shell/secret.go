package shell

import (
	"strings"
	"unicode"

	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/actors/internal/screen"
)

// atPassword reports whether the terminal is set as for a password: line mode with echo off.
func (t Terminal) atPassword() bool { return t.Lflag&(unix.ICANON|unix.ECHO) == unix.ICANON }

// AtSecret reports whether input would now go to a prompt for a password or another secret.
func (m *Machine) AtSecret(t Terminal) bool {
	// In raw mode, and behind a relay, the modes say nothing of what the program does with its input.
	opaque := t.Lflag&unix.ICANON == 0 || m.Phase == running && m.mayRelay
	return t.atPassword() || opaque && asksForSecret(m.host.Screen())
}

var (
	// secretRequest matches a question whose answer is a secret. After the word for it may come only what it is for,
	// a hint in brackets, punctuation, and the characters that stand for what has been typed.
	secretRequest = lazyRegexp(`(?i)(\b|_)(pass ?(word|phrase|code)|token|pin)\b` +
		`( (for|of|to|from|again)\b.*|:? *[(\[].*[)\]])?(?-i)[^\pL\pN]*$`)
	// otherRequest matches a question that takes yes or no, and a line of code after a REPL's prompt.
	otherRequest = lazyRegexp(`(?i:\by(es)? ?/ ?no?\b)|^\S*[>$#] +\pL|[$#] $`)
)

// asksForSecret reports whether the question on a screen asks for a password, a passphrase, a token or a PIN.
func asksForSecret(s *screen.Screen) bool {
	question := s.CursorLine()
	row, col, visible := s.Cursor()
	if col == 0 && visible && hasLetter(question) {
		return false // The cursor is before the text, as in an editor that has just opened a file.
	}
	// A form has its question above the field, and may have its hidden cursor below that.
	inField := !strings.ContainsFunc(question, notFormDrawing) && (strings.TrimSpace(question) != "" || !s.AltScreen())
	if inField || !visible && !hasLetter(question) {
		const maxRows = 4
		for _, line := range s.Lines()[max(0, row-maxRows):row] {
			if pointer().MatchString(line) && !visible {
				return false // This is a menu, which may well have an item called Token.
			}
			if hasLetter(line) {
				question = line
			}
		}
	}
	// This runs for each key that is typed, so the patterns are tried only on a line that may match.
	lower := strings.ToLower(question)
	return (strings.Contains(lower, "pass") || strings.Contains(lower, "token") || strings.Contains(lower, "pin")) &&
		secretRequest().MatchString(question) && !otherRequest().MatchString(question)
}

func hasLetter(s string) bool { return strings.ContainsFunc(s, unicode.IsLetter) }

// notFormDrawing reports whether r is anything but a blank, a part of a box, or a character that masks a password.
func notFormDrawing(r rune) bool {
	return !strings.ContainsRune(" _*•", r) && (r < '─' || r > '◿')
}
