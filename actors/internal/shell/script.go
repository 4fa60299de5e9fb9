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
	hello   = ` { __dk_s=$?;read -r __dk;eval "$__dk";} 2>&-&&:`
	trigger = ` __dk`
	// clearLine is C-e C-u, after a blank so that an empty line rings no bell.
	clearLine = " \x05\x15"
	interrupt = "\x03"
)

// maxPiece is how much of a command goes on one line. Quoted, it stays below the kernel's 4095 bytes.
const maxPiece = 1000

// A dialect is what differs between shells.
type dialect struct {
	setup string
	quote func(rune) string // inside the quotes that open begins
	open  string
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
	bash: {
		// history -s replaces the line that is running, and the greeting deletes itself.
		setup: oneLine("builtin", `[[ ! -o history ]] || builtin history -s -- "$__dk_t"`) +
			`__dk_nl=$'\n'; shopt -s expand_aliases;` +
			`__dk_l=$(HISTTIMEFORMAT= builtin history 1); [[ $__dk_l != *'read -r __dk;'* ]] ||` +
			`builtin history -d $((${__dk_l%%[!\ 0-9]*}));`,
		open: "$'", extend: "+=", quote: escaped, enter: "\n",
	},
	zsh: {
		setup: oneLine("builtin", `builtin print -rs -- "$__dk_t"`) +
			`__dk_nl=$'\n'; setopt aliases; __dk_forget() { [[ $1 != ' __dk'[[:space:]]* && $1 != *'read -r __dk;'* ]]; };` +
			`zshaddhistory_functions=(${zshaddhistory_functions[@]:#__dk_forget} __dk_forget);`,
		// Its editor has the kernel swap CR and LF.
		open: "$'", extend: "+=", quote: escaped, enter: "\r",
	},
	posix: {
		setup: oneLine("command", ":") + `__dk_nl=$(printf '\n.'); __dk_nl=${__dk_nl%.};`,
		open:  "'", extend: "=$NAME", quote: spliced, enter: "\n",
	},
}

func oneLine(builtin, remember string) string {
	var script strings.Builder
	for line := range strings.Lines(helpers) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			script.WriteString(line + " ")
		}
	}
	return strings.NewReplacer("BUILTIN", builtin, "REMEMBER", remember).Replace(script.String())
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
		return fmt.Sprintf(`'$(printf '\%03o')'`, r)
	}
	return string(r)
}

// assign returns the lines that put text in a variable. Appending copies the whole value, so a long
// text is gathered in batches.
func (d dialect) assign(variable, text string) (lines []string) {
	const batch = 64
	for pieces := 0; text != ""; pieces++ {
		line := []byte("__dk_p=$__dk_p" + d.open)
		for text != "" && len(line) < maxPiece {
			r, size := utf8.DecodeRuneInString(text)
			line, text = append(line, d.quote(r)...), text[size:]
		}
		line = append(line, '\'')
		if text == "" || pieces%batch == batch-1 {
			line = fmt.Appendf(line, ";%s%s$__dk_p __dk_p=", variable, strings.ReplaceAll(d.extend, "NAME", variable))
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

// tidy makes of a command what typing it would: CRLF is a newline, and the last Enter is no part of it.
func tidy(command string) string {
	command = strings.ReplaceAll(command, "\r\n", "\n")
	if trimmed := strings.TrimSuffix(command, "\n"); trimmed != "" {
		return trimmed
	}
	return command
}

// Each of the following is one line for the shell. A wipe is a printf format.

// greetingLine installs the helpers and reports $? and the directory, after running adjust.
func (d dialect) greetingLine(nonce, wipe, adjust string) string {
	return adjust + d.setup + fmt.Sprintf(`__dk_n=%s __dk_k=$__dk_s __dk=; __dk_say '%s'; __dk_end`, nonce, wipe)
}

// startLine shows and starts a command that fits on one line with it.
func startLine(nonce, wipe, command string) string {
	return fmt.Sprintf(`%s __dk_n=%s __dk_g='%s%%s\n%s';break`, command, nonce, wipe, markFormat(nonce, markStart))
}

// readyLine has the shell say that it has left its line editor, so that echo can be turned off.
func readyLine(nonce, wipe string) string {
	return fmt.Sprintf(`__dk_say '%s%s'`, wipe, markFormat(nonce, markReady))
}

// loadedLine shows a command that has come in pieces. An empty line then starts it.
func loadedLine(nonce, lineEnd string) string {
	return fmt.Sprintf(`__dk_n=%s __dk_g='%%.0s%s';__dk_say '%%s%s%s' "${__dk_d:-$__dk_t}"`,
		nonce, markFormat(nonce, markStart), lineEnd, markFormat(nonce, markLoaded))
}

// wipe pads a line that is about to be typed at the cursor's column, and returns the printf format that
// removes it after Enter and leaves the cursor in column to.
func wipe(line string, col, cols, to int) (padded, format string) {
	if (col+len(line))%cols == 0 {
		line += " " // editors differ on where a full row leaves the cursor
	}
	return line, fmt.Sprintf(`\033[%dA\033[%dG\033[J`, (col+len(line))/cols+1, to+1)
}
