package shell

import "fmt"

// This file has the lines that are typed into a marked shell. The daemon may be unable to change that shell's
// terminal, and its line editor may read ahead. So one line is typed at the prompt, which has the shell turn echo
// off and print a ready mark, and only then come the others. An empty line ends them.

// fishReader passes those lines on, since fish's own read would use the line editor. __dk_n is the nonce.
const fishReader = `/bin/sh -c 'y=$(command -p stty -g);command -p stty -echo icanon;` +
	`printf "\033]7717;$0;r;0;fish\007">&0;read -r l;echo set -g __dk_y $y;command -p sed /^$/q;` +
	`command -p stty "$y"' $__dk_n`

// challengeLine has any shell print a mark, with one backslash in it from fish and two from the others. A REPL rejects
// it as a syntax error. psql takes it for an unknown command of its own, and so does not abort a transaction.
func challengeLine(nonce string) string {
	return fmt.Sprintf(` \printf '\033]7717;%s;%s;0;%%s\007' '\\';`, nonce, markShell)
}

// challengedKind returns the family of the shell that has answered a challengeLine.
func challengedKind(answer mark) kind {
	if answer.text == `\` {
		return fish
	}
	return posix
}

// markedHandshake has a shell of this family say which kind it is, and read the helpers.
func (k kind) markedHandshake(nonce string) string {
	if k == fish {
		return " set -g __dk_s $status;set -g __dk_n " + nonce + ";" + fishReader + "|source"
	}
	return fmt.Sprintf(` { __dk_s=$?;__dk_y=$(command -p stty -g)&&command -p stty -echo icanon;`+
		`\printf '\033]7717;%s;%s;0;%%s\007' "${BASH_VERSION+ba}${ZSH_VERSION+z}${KSH_VERSION+k}sh";`+
		`\read -r __dk;\read -r __dk;\eval "$__dk";} 2>/dev/null&&:`, nonce, markReady)
}

// markedHelperLines install the helpers, erase the handshake with a printf format, and print an end mark.
func (k kind) markedHelperLines(nonce, erase string, ownHistory bool) []string {
	d := dialects()[k]
	code := k.install(ownHistory) + d.markedSetup + d.set("__dk_n", nonce) + ";"
	if k == fish {
		code += fmt.Sprintf(`builtin printf '%s'; set -g __dk_k $__dk_s; __dk_private; __dk_report e $__dk_k`, erase)
		return append(append([]string{d.set("__dk_t", "")}, d.assign("__dk_t", code)...), "eval $__dk_t")
	}
	// reportLine takes one line out of the history, and a challenge may have put a second there.
	code += d.forget + d.reportLine(nonce, erase)
	read := d.words.Replace(`__dk_t=;while IFS= BUILTIN read -r __dk&&[ -n "$__dk" ];do EVAL "$__dk";done;` +
		`command -p stty "$__dk_y";EVAL "$__dk_t"`)
	return append([]string{read}, d.assign("__dk_t", code)...)
}

// markedTrigger has the shell read a command and run it. A function of fish would keep the command's variables to
// itself.
func (k kind) markedTrigger() string {
	if k == fish {
		return trigger + "_begin;builtin eval $__dk_t;__dk_end"
	}
	return trigger
}

// markedCommandLines have the shell erase the trigger, show the command, and run it with a status in $?.
func (k kind) markedCommandLines(nonce, erase string, pieces []string, status int) []string {
	d, first := dialects()[k], "true "+nonce+" - __dk_take"
	if k == fish {
		first = d.set("__dk_n", nonce)
	}
	last := d.set("__dk_s", fmt.Sprint(status)) + ";" + d.set("__dk_g", erase+`%s\n`)
	return append(append([]string{first}, pieces...), last)
}
