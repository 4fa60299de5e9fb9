package shell

import (
	_ "embed"
	"fmt"
	"strings"
	"sync"

	"github.com/deskbrid/deskbrid/actors/internal/screen"
)

var (
	//go:embed helpers.sh
	helpers string
	//go:embed marked.sh
	markedHelpers string
	//go:embed marked.fish
	fishHelpers string
)

// cleanUpFormat is screen.CleanUp as a printf format.
var cleanUpFormat = strings.NewReplacer("\x1b", `\033`, "\a", `\007`).Replace(screen.CleanUp)

// A dialect is what differs between shells.
type dialect struct {
	handshake, setup string
	markedSetup      string // what a marked shell gets after setup
	forget           string // takes the handshake out of the history
	noHistoryFile    string // keeps the shell from writing one
	words            *strings.Replacer
	quote            func(rune) string // inside the quotes that open begins
	open             string
	// These come before a value that replaces that of the variable NAME, or is appended to it.
	assignment, extend string
	// enter reaches the shell as a newline while its line editor is on.
	enter string
}

// A kind names a dialect.
type kind string

const (
	bash  kind = "bash"
	zsh   kind = "zsh"
	posix kind = "sh"
	ksh   kind = "ksh"
	fish  kind = "fish"
)

// posixHook has each expansion of the prompt run __dk_prompt, which adds nothing to the prompt's text or width.
const posixHook = `case ${PS1-} in *__dk_prompt*) ;; *) ` +
	`command eval 'PS1="\$({ __dk_prompt;} 2>/dev/null)${PS1-}"';; esac`

var posixDialect = dialect{
	setup:         `__dk_nl=$(command printf '\n.'); __dk_nl=${__dk_nl%.};`,
	noHistoryFile: "command eval HISTFILE=/dev/null",
	open:          "'", extend: "NAME=$NAME", quote: quotePOSIX, enter: "\n",
}

// dialects is made at its first use, so that the command line does not pay for it.
var dialects = sync.OnceValue(makeDialects)

func makeDialects() map[kind]dialect {
	return map[kind]dialect{
		bash: dialect{
			setup: `__dk_nl=$'\n'; shopt -s expand_aliases;` +
				// Before 5.1, bash exits when eval reaches the end of a command that is unfinished.
				`[[ $BASH_VERSION > 5.1 ]] || __dk_b=1;` +
				`__dk_forget() { __dk_l=$(HISTTIMEFORMAT= builtin history 1);` +
				`[[ $__dk_l != *'read -r __dk;'* && $__dk_l != *'033]7717;'* ]] ||` +
				`builtin history -d $((${__dk_l%%[!\ 0-9]*})); };`,
			forget: "__dk_forget;",
			// With an empty name, `history -a` in a prompt hook would complain. An assignment to a variable that is
			// read-only would abort the line, where printf only fails.
			noHistoryFile: "builtin printf -v HISTFILE /dev/null || set +o history",
			open:          "$'", extend: "NAME+=", quote: quoteANSIC, enter: "\n",
			// Through builtin, eval would forget that `set -e` is suspended.
		}.with("BUILTIN", "builtin", "EVAL", `\eval`, "TERMINAL", ">&0", "FALLBACK", ">/dev/tty",
			"QUIET", "2>&-", "RESUME", `&&: "$_"`,
			// history -s replaces the entry of the line that is running, which is the trigger.
			"REMEMBER", `[[ ! -o history ]] || builtin history -s -- "$__dk_t"`,
			"RUN", `\eval`, "HOOK", `shopt -s expand_aliases; [[ ${PROMPT_COMMAND[*]-} = *__dk_prompt* ]] || `+
				`builtin printf -v PROMPT_COMMAND %s '{ __dk_prompt&&:;} 2>&-' `+
				`"${PROMPT_COMMAND:+$__dk_nl$PROMPT_COMMAND}" || `+posixHook), // It may be read-only.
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
			noHistoryFile: "SAVEHIST=0; [[ ${(t)HISTFILE-} = *readonly* ]] || HISTFILE=",
			// zsh's line editor has the kernel swap CR and LF.
			open: "$'", extend: "NAME+=", quote: quoteANSIC, enter: "\r",
			// zsh needs other words because its printf does not report a failed write, it complains of a closed
			// stderr, and a function's `set +x` ends with the function.
		}.with("BUILTIN", "builtin", "EVAL", "builtin eval", "TERMINAL", ">/dev/tty", "FALLBACK", ">&0",
			"QUIET", "2>/dev/null", "RESUME", "||:;set +x", "REMEMBER", `builtin print -rs -- "$__dk_t"`,
			// zsh prints a part of its prompt before any hook runs, so an aborted line has to report its end sooner.
			"RUN", "builtin eval", "TRY", "{ ", "FINALLY", "} always { ", "DONE", `};{ __dk_status&&:;} 2>/dev/null`,
			"HOOK", `[[ ${TRY_BLOCK_INTERRUPT-} != 1 ]] || __dk_k=130; setopt aliases;`+
				`__dk_precmd() { { __dk_prompt ||:; } 2>/dev/null; }; typeset -ga precmd_functions; `+
				`precmd_functions=(__dk_precmd ${precmd_functions[@]:#__dk_precmd})`),
		posix: posixDialect.with("BUILTIN", "command", "EVAL", "command eval", "TERMINAL", ">&0",
			"FALLBACK", ">/dev/tty", "QUIET", "2>&-", "RESUME", "||:", "REMEMBER", ":",
			"RUN", "command eval", "HOOK", posixHook),
		// mksh has no printf of its own, so it must find one whatever PATH is. Its `command eval` has positional
		// parameters of its own. ksh93 cannot leave a history file once it has opened it, so commands stay out of that.
		ksh: posixDialect.with("BUILTIN", "command -p", "EVAL", "command eval", "TERMINAL", ">/dev/tty",
			"FALLBACK", ">&0", "QUIET", "2>/dev/null", "RESUME", "||:", "REMEMBER", ":",
			"RUN", `\eval`, "HOOK", posixHook),
		fish: {
			markedSetup: strings.NewReplacer("READER", fishReader, "CLEANUP", cleanUpFormat).
				Replace(oneLine(fishHelpers)),
			// A session with no name has no file.
			noHistoryFile: `test -z "$fish_history"; and set -q fish_history; or set -g fish_history ''`,
			open:          "'", assignment: "set -g NAME ", extend: `set -g NAME "$NAME"`, quote: quoteFish,
		},
	}
}

// with completes a dialect of the sh family, given pairs of a word in the helpers and what it stands for.
func (d dialect) with(words ...string) dialect {
	d.words = strings.NewReplacer(append(words, "CLEANUP", cleanUpFormat, "TRY", "", "FINALLY", "", "DONE", "")...)
	d.handshake, d.setup = d.words.Replace(handshake), d.words.Replace(sayFunction+d.setup+oneLine(helpers))
	d.markedSetup, d.assignment = d.words.Replace(oneLine(markedHelpers)), "NAME="
	return d
}

// oneLine returns a script on one line, without its comments.
func oneLine(script string) (joined string) {
	for line := range strings.Lines(script) {
		line = strings.TrimSpace(line)
		if line != "" && line[0] != '#' {
			joined += line + " "
		}
	}
	return joined
}

// install returns the code that defines the helpers.
func (k kind) install(ownHistory bool) string {
	d := dialects()[k]
	if ownHistory {
		d.noHistoryFile = ":"
	}
	if k == fish {
		return "function __dk_private; " + d.noHistoryFile + "; end;"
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

func quoteFish(r rune) string {
	switch {
	case r == '\'' || r == '\\':
		return `\` + string(r)
	case r < ' ' || r == 0x7f:
		return fmt.Sprintf(`'\%03o'`, r)
	}
	return string(r)
}
