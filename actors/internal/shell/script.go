package shell

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// helpersVersion grows when the helpers change, so that a shell which met an earlier worker is given the new ones.
const helpersVersion = 1

// These are typed at the prompt. The handshake and the trigger each read a second line straight from the terminal,
// where the line editor does not see it, and are then erased from the screen. Their leading blank keeps them out
// of many histories.
const (
	handshake = ` { __dk_s=$?;BUILTIN read -r __dk;EVAL "$__dk";} QUIET&&:`
	trigger   = ` __dk`
	// clearLine is C-e C-u, after a blank so that an empty line rings no bell.
	clearLine = " \x05\x15"
	interrupt = "\x03"
	endOfFile = "\x04"
)

// sayFunction defines __dk_say, which prints on the terminal wherever the shell's output has been sent.
const sayFunction = `__dk_say() { BUILTIN printf "$@" TERMINAL || BUILTIN printf "$@" FALLBACK; };`

// maxPiece is how much of a command goes on one line. Quoted, it stays below the kernel's 4095 bytes.
const maxPiece = 1000

// set returns the statement that gives a variable a value, which has no single quote.
func (d dialect) set(variable, value string) string {
	return strings.ReplaceAll(d.assignment, "NAME", variable) + "'" + value + "'"
}

// assign returns the lines that put text in a variable. Appending copies the whole value, so a long
// text is gathered in batches.
func (d dialect) assign(variable, text string) (lines []string) {
	const batch = 32
	extend := func(name string) string { return strings.ReplaceAll(d.extend, "NAME", name) }
	into := variable
	if len(text) > batch*maxPiece {
		into = "__dk_p"
	}
	for text != "" {
		line := []byte(extend(into) + d.open)
		for text != "" && len(line) < maxPiece {
			r, size := utf8.DecodeRuneInString(text)
			line, text = append(line, d.quote(r)...), text[size:]
		}
		line = append(line, '\'')
		if into != variable && (text == "" || len(lines)%batch == batch-1) {
			line = append(line, ";"+extend(variable)+`"$__dk_p";`+d.set("__dk_p", "")...)
		}
		lines = append(lines, string(line))
	}
	return lines
}

// commandPieces returns the lines that put a command in the shell's variables, with a printable copy to show if it
// has control characters. With saveModes, the shell saves the terminal's settings before it runs the command.
func (d dialect) commandPieces(command string, saveModes bool) []string {
	lines := d.assign("__dk_t", command)
	if saveModes {
		lines[0] += " __dk_y="
	}
	shown := strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return '?'
		}
		return r
	}, command)
	if shown != command {
		lines = append(lines, d.assign("__dk_d", shown)...)
	}
	return lines
}

// isPlain reports whether a command is sure to be complete, and is safe to type without quotes.
func isPlain(command string) bool {
	first, _, _ := strings.Cut(command, " ")
	switch first {
	case "", "case", "coproc", "for", "function", "if", "select", "time", "until", "while":
		return false
	}
	const signs = " +,-./:=@_~"
	needsQuotes := func(r rune) bool {
		return r >= utf8.RuneSelf || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(signs, r)
	}
	return len(command) < maxPiece && command[0] != '-' && !strings.HasSuffix(command, " ") &&
		!strings.ContainsFunc(command, needsQuotes)
}

// normalizeCommand treats a command as typing it would: CRLF is a newline, and the last Enter is no part of it.
func normalizeCommand(command string) string {
	command = strings.ReplaceAll(command, "\r\n", "\n")
	if trimmed := strings.TrimSuffix(command, "\n"); trimmed != "" {
		return trimmed
	}
	return command
}

// Each of the following functions returns one line for the shell. Their erase is a printf format that takes what
// was typed off the screen.

// reportLine reports $? and the directory, in a shell that has the helpers.
func (d dialect) reportLine(nonce, erase string) string {
	return d.forget + fmt.Sprintf(`__dk_n=%s __dk_k=$__dk_s __dk=; __dk_say '%s'; __dk_end`, nonce, erase)
}

// bootstrapLine has the shell report that it has left its line editor, and then read and run the helpersLine.
func (d dialect) bootstrapLine(nonce, erase string) string {
	format := d.words.Replace(sayFunction + `__dk_say '%s%s'; BUILTIN read -r __dk; EVAL "$__dk"`)
	return fmt.Sprintf(format, erase, markFormat(nonce, markReady))
}

// helpersLine installs the helpers, waits for an Enter, and then reports as reportLine does. The wait lets the
// Machine turn echo back on first, or the line editor would take it that the user wants echo off.
func (k kind) helpersLine(nonce, erase string, ownHistory bool) string {
	d := dialects()[k]
	awaitEnter := fmt.Sprintf(d.words.Replace(`__dk_say '%s'; BUILTIN read -r __dk;`), markFormat(nonce, markLoaded))
	return k.install(ownHistory) + awaitEnter + d.reportLine(nonce, erase)
}

// The next three lines follow the trigger. If the alias is gone, the shell runs the line as a command that does
// nothing.

// plainLine shows and starts a plain command.
func plainLine(nonce, erase, command string) string {
	return ": " + nonce + " " + erase + `%s\n ` + command
}

// startLine shows and starts a command that is one piece.
func startLine(nonce, erase, piece string) string {
	return "true " + nonce + " " + erase + `%s\n ` + piece
}

// readyLine has the shell say that it has left its line editor, so that echo can be turned off, and
// read the pieces.
func readyLine(nonce, erase string) string {
	return fmt.Sprintf(`true %s - __dk_load '%s%s'`, nonce, erase, markFormat(nonce, markReady))
}

// loadedLine shows a command that has come in pieces. An empty line then starts it.
func loadedLine(nonce, lineEnd string) string {
	return fmt.Sprintf(`__dk_g=%%.0s;__dk_say '%%s%s%s' "${__dk_d:-$__dk_t}"`, lineEnd, markFormat(nonce, markLoaded))
}

// padForErase pads a line that is about to be typed at the cursor's column, and returns the printf format that
// removes it after Enter and leaves the cursor in column to.
func padForErase(line string, col, cols, to int) (padded, format string) {
	if (col+len(line))%cols == 0 {
		line += " " // editors differ on where a full row leaves the cursor
	}
	return line, fmt.Sprintf(`\033[%dA\033[%dG\033[J`, (col+len(line))/cols+1, to+1)
}
