package shell

import (
	_ "embed"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/deskbrid/deskbrid/actors/internal/screen"
)

//go:embed helpers.sh
var helpers string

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
)

// sayFunction defines __dk_say, which prints on the terminal wherever the shell's output has been sent.
const sayFunction = `__dk_say() { BUILTIN printf "$@" TERMINAL || BUILTIN printf "$@" FALLBACK; };`

// cleanUpFormat is screen.CleanUp as a printf format.
var cleanUpFormat = strings.NewReplacer("\x1b", `\033`, "\a", `\007`).Replace(screen.CleanUp)

// maxPiece is how much of a command goes on one line. Quoted, it stays below the kernel's 4095 bytes.
const maxPiece = 1000

// A dialect is what differs between shells.
type dialect struct {
	handshake, setup string
	forget           string // takes the handshake out of the history
	noHistoryFile    string // keeps the shell from writing one
	words            *strings.Replacer
	quote            func(rune) string // inside the quotes that open begins
	open             string
	// extend stands between a variable and what is appended to it.
	extend string
	// enter reaches the shell as a newline while its line editor is on.
	enter string
}

// A kind names a dialect.
type kind string

const (
	bash  kind = "bash"
	zsh   kind = "zsh"
	posix kind = "sh"
)

var dialects = map[kind]dialect{
	bash: dialect{
		setup: `__dk_nl=$'\n'; shopt -s expand_aliases;` +
			`__dk_forget() { __dk_l=$(HISTTIMEFORMAT= builtin history 1); [[ $__dk_l != *'read -r __dk;'* ]] ||` +
			`builtin history -d $((${__dk_l%%[!\ 0-9]*})); };`,
		forget: "__dk_forget;",
		// With an empty name, `history -a` in a prompt hook would complain. An assignment to a variable that is
		// read-only would abort the line, where printf only fails.
		noHistoryFile: "builtin printf -v HISTFILE /dev/null || set +o history",
		open:          "$'", extend: "+=", quote: quoteANSIC, enter: "\n",
		// Through builtin, eval would forget that `set -e` is suspended.
	}.with("BUILTIN", "builtin", "EVAL", `\eval`, "TERMINAL", ">&0", "FALLBACK", ">/dev/tty",
		"QUIET", "2>&-", "RESUME", `&&: "$_"`,
		// history -s replaces the entry of the line that is running, which is the trigger.
		"REMEMBER", `[[ ! -o history ]] || builtin history -s -- "$__dk_t"`),
	zsh: dialect{
		setup: `__dk_nl=$'\n'; setopt aliases;` +
			// zsh keeps a line that the hook refuses for the Up key, unless fc -p gives the line a history list of
			// its own, which zsh then drops.
			`__dk_forget() { emulate -L zsh; setopt no_err_exit; ` +
			`[[ $1 != *'read -r __dk;'* ]] || { builtin fc -p; return 1; };` +
			`[[ $1 != ' __dk'[[:space:]]* ]]; };` +
			`typeset -ga zshaddhistory_functions; ` +
			`zshaddhistory_functions=(${zshaddhistory_functions[@]:#__dk_forget} __dk_forget);`,
		// zsh would lock /dev/null and replace it, as it does any history file.
		noHistoryFile: "SAVEHIST=0; [[ ${(t)HISTFILE} = *readonly* ]] || HISTFILE=",
		// zsh's line editor has the kernel swap CR and LF.
		open: "$'", extend: "+=", quote: quoteANSIC, enter: "\r",
		// zsh needs other words because its printf does not report a failed write, it complains of a closed
		// stderr, and a function's `set +x` ends with the function.
	}.with("BUILTIN", "builtin", "EVAL", "builtin eval", "TERMINAL", ">/dev/tty", "FALLBACK", ">&0",
		"QUIET", "2>/dev/null", "RESUME", "||:;set +x", "REMEMBER", `builtin print -rs -- "$__dk_t"`),
	posix: dialect{
		setup:         `__dk_nl=$(command printf '\n.'); __dk_nl=${__dk_nl%.};`,
		noHistoryFile: "command eval HISTFILE=/dev/null",
		open:          "'", extend: "=$NAME", quote: quotePOSIX, enter: "\n",
	}.with("BUILTIN", "command", "EVAL", "command eval", "TERMINAL", ">&0", "FALLBACK", ">/dev/tty",
		"QUIET", "2>&-", "RESUME", "||:", "REMEMBER", ":"),
}

// with completes a dialect, given pairs of a word in the helpers and what it stands for.
func (d dialect) with(words ...string) dialect {
	for line := range strings.Lines(helpers) {
		line = strings.TrimSpace(line)
		if line != "" && line[0] != '#' {
			d.setup += line + " "
		}
	}
	d.words = strings.NewReplacer(append(words, "CLEANUP", cleanUpFormat)...)
	d.handshake, d.setup = d.words.Replace(handshake), d.words.Replace(sayFunction+d.setup)
	return d
}

// install returns the code that defines the helpers.
func (d dialect) install(ownHistory bool) string {
	if ownHistory {
		return d.setup + "__dk_private() { :; };"
	}
	return d.setup + "__dk_private() { " + d.noHistoryFile + "; };"
}

// quoteANSIC quotes for $'…'. No control character is typed, since the terminal would act on it.
func quoteANSIC(r rune) string {
	if r < ' ' || r == 0x7f || r == '\'' || r == '\\' {
		return fmt.Sprintf(`\%03o`, r)
	}
	return string(r)
}

// quotePOSIX quotes for a shell that has only '…'.
func quotePOSIX(r rune) string {
	switch {
	case r == '\'':
		return `'\''`
	case r == '\n':
		return `'$__dk_nl'`
	case r < ' ' && r != '\t' || r == 0x7f:
		return fmt.Sprintf(`'$(command printf '\%03o')'`, r)
	}
	return string(r)
}

// assign returns the lines that put text in a variable. Appending copies the whole value, so a long
// text is gathered in batches.
func (d dialect) assign(variable, text string) (lines []string) {
	const batch = 32
	extend := func(name string) string { return name + strings.ReplaceAll(d.extend, "NAME", name) }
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
			line = append(line, ";"+extend(variable)+"$__dk_p __dk_p="...)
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
func (d dialect) helpersLine(nonce, erase string, ownHistory bool) string {
	awaitEnter := fmt.Sprintf(d.words.Replace(`__dk_say '%s'; BUILTIN read -r __dk;`), markFormat(nonce, markLoaded))
	return d.install(ownHistory) + awaitEnter + d.reportLine(nonce, erase)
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
