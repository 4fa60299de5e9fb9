package shell

import (
	_ "embed"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

//go:embed helpers.sh
var helpers string

// What is typed at the prompt. Each reads the rest of its work from the terminal, where the line
// editor does not see it, and is wiped off the screen. The blank keeps it out of many histories.
const (
	hello   = ` { __dk_s=$?;BUILTIN read -r __dk;EVAL "$__dk";} QUIET&&:`
	trigger = ` __dk`
	// clearLine is C-e C-u, after a blank so that an empty line rings no bell.
	clearLine = " \x05\x15"
	interrupt = "\x03"
)

// say prints on the terminal, wherever the shell's output has been sent.
const say = `__dk_say() { BUILTIN printf "$@" TERMINAL || BUILTIN printf "$@" FALLBACK; };`

// maxPiece is how much of a command goes on one line. Quoted, it stays below the kernel's 4095 bytes.
const maxPiece = 1000

// A dialect is what differs between shells.
type dialect struct {
	hello, setup string
	forget       string // takes hello out of the history
	words        *strings.Replacer
	quote        func(rune) string // inside the quotes that open begins
	open         string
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
		open:   "$'", extend: "+=", quote: escaped, enter: "\n",
		// Through builtin, eval would forget that `set -e` is suspended.
	}.with("BUILTIN", "builtin", "EVAL", `\eval`, "TERMINAL", ">&0", "FALLBACK", ">/dev/tty", "QUIET", "2>&-", "RESUME", `&&: "$_"`,
		// This replaces the line that is running.
		"REMEMBER", `[[ ! -o history ]] || builtin history -s -- "$__dk_t"`),
	zsh: dialect{
		setup: `__dk_nl=$'\n'; setopt aliases;` +
			// A refused line lingers for the Up key, unless fc -p gives it a list of its own, which zsh then drops.
			`__dk_forget() { emulate -L zsh; setopt no_err_exit; [[ $1 != *'read -r __dk;'* ]] || { builtin fc -p; return 1; };` +
			`[[ $1 != ' __dk'[[:space:]]* ]]; };` +
			`typeset -ga zshaddhistory_functions; zshaddhistory_functions=(${zshaddhistory_functions[@]:#__dk_forget} __dk_forget);`,
		// Its editor has the kernel swap CR and LF.
		open: "$'", extend: "+=", quote: escaped, enter: "\r",
		// Its printf does not report a failed write, it complains of a closed stderr, and a function's
		// `set +x` ends with the function.
	}.with("BUILTIN", "builtin", "EVAL", "builtin eval", "TERMINAL", ">/dev/tty", "FALLBACK", ">&0",
		"QUIET", "2>/dev/null", "RESUME", "||:;set +x", "REMEMBER", `builtin print -rs -- "$__dk_t"`),
	posix: dialect{
		setup: `__dk_nl=$(command printf '\n.'); __dk_nl=${__dk_nl%.};`,
		open:  "'", extend: "=$NAME", quote: spliced, enter: "\n",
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
	d.words = strings.NewReplacer(words...)
	d.hello, d.setup = d.words.Replace(hello), d.words.Replace(say+d.setup)
	return d
}

// escaped quotes for $'…'. No control character is typed, since the terminal would act on it.
func escaped(r rune) string {
	if r < ' ' || r == 0x7f || r == '\'' || r == '\\' {
		return fmt.Sprintf(`\%03o`, r)
	}
	return string(r)
}

// spliced quotes for a shell that has only '…'.
func spliced(r rune) string {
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

// carry returns the lines that take a command to the shell.
func (d dialect) carry(command string) []string {
	lines := d.assign("__dk_t", command)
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

// plain reports whether a command is sure to be complete, and is safe to type without quotes.
func plain(command string) bool {
	first, _, _ := strings.Cut(command, " ")
	switch first {
	case "", "case", "coproc", "for", "function", "if", "select", "time", "until", "while":
		return false
	}
	const signs = " +,-./:=@_~"
	return len(command) < maxPiece && command[0] != '-' && !strings.HasSuffix(command, " ") && !strings.ContainsFunc(command, func(r rune) bool {
		return r >= utf8.RuneSelf || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(signs, r)
	})
}

// tidy makes of a command what typing it would: CRLF is a newline, and the last Enter is no part of it.
func tidy(command string) string {
	command = strings.ReplaceAll(command, "\r\n", "\n")
	if trimmed := strings.TrimSuffix(command, "\n"); trimmed != "" {
		return trimmed
	}
	return command
}

// Each of the following is one line for the shell. A wipe is a printf format.

// reportLine reports $? and the directory, in a shell that has the helpers.
func (d dialect) reportLine(nonce, wipe string) string {
	return d.forget + fmt.Sprintf(`__dk_n=%s __dk_k=$__dk_s __dk=; __dk_say '%s'; __dk_end`, nonce, wipe)
}

// pupilLine has the shell say that it has left its line editor, and read the lesson.
func (d dialect) pupilLine(nonce, wipe string) string {
	return fmt.Sprintf(d.words.Replace(say+`__dk_say '%s%s'; BUILTIN read -r __dk; EVAL "$__dk"`), wipe, markFormat(nonce, markReady))
}

// lessonLine installs the helpers, and reports after an Enter. By then echo is back, so that the line
// editor does not take its absence for the user's wish.
func (d dialect) lessonLine(nonce, wipe string) string {
	return d.setup + fmt.Sprintf(d.words.Replace(`__dk_say '%s'; BUILTIN read -r __dk;`), markFormat(nonce, markLoaded)) + d.reportLine(nonce, wipe)
}

// The next three follow the trigger. Should the alias be gone, each is a command that does nothing.

// plainLine shows and starts a plain command.
func plainLine(nonce, wipe, command string) string {
	return ": " + nonce + " " + wipe + `%s\n ` + command
}

// startLine shows and starts a command that is one piece.
func startLine(nonce, wipe, piece string) string {
	return "true " + nonce + " " + wipe + `%s\n ` + piece
}

// readyLine has the shell say that it has left its line editor, so that echo can be turned off, and
// read the pieces.
func readyLine(nonce, wipe string) string {
	return fmt.Sprintf(`true %s - __dk_load '%s%s'`, nonce, wipe, markFormat(nonce, markReady))
}

// loadedLine shows a command that has come in pieces. An empty line then starts it.
func loadedLine(nonce, lineEnd string) string {
	return fmt.Sprintf(`__dk_g=%%.0s;__dk_say '%%s%s%s' "${__dk_d:-$__dk_t}"`, lineEnd, markFormat(nonce, markLoaded))
}

// wipe pads a line that is about to be typed at the cursor's column, and returns the printf format that
// removes it after Enter and leaves the cursor in column to.
func wipe(line string, col, cols, to int) (padded, format string) {
	if (col+len(line))%cols == 0 {
		line += " " // editors differ on where a full row leaves the cursor
	}
	return line, fmt.Sprintf(`\033[%dA\033[%dG\033[J`, (col+len(line))/cols+1, to+1)
}
