# What a marked shell gets on top of helpers.sh, in the same form. dialect.go defines the words in capitals.

# Turns echo off, and says that the shell is waiting for the daemon's lines. The first of them is thrown away,
# because the emulator's answer to a query of the line editor may have come before it.
__dk_open() {
	__dk_k=;
	__dk_y=$(command -p stty -g) && command -p stty -echo icanon ||:;
	__dk_say "\033]7717;$__dk_n;r\007";
	BUILTIN read -r __dk_l;
	__dk_begin "$1";
};

# Reads the command, and puts the terminal's settings back.
__dk_take() {
	__dk_load '' ||:;
	command -p stty "$__dk_y" ||:;
	[ -n "$__dk_g" ];
};

# Says that the command is over, so that kill_after leaves the programs of the clean-up alone.
__dk_over() { __dk_say "\033]7717;$__dk_n;a\007"; };

__dk_close() {
	__dk_k=${__dk_k:-$?};
	__dk_hook;
	[ "$__dk_k" = 0 ] || __dk_over;
	__dk_end;
};

# Runs before each prompt. If __dk_k is empty, the line was aborted before __dk_close.
__dk_prompt() {
	__dk_r=$? __dk_l=${PWD-};
	case $__dk_r,$__dk_k in 0,*|*,?*) ;; *) __dk_k=$__dk_r; __dk_over; __dk_clean;; esac;
	case $__dk_l in *[[:cntrl:]]*) __dk_l=;; esac;
	__dk_say "\033]7717;$__dk_n;p;$__dk_r;%s\007" "$__dk_l";
	return $__dk_r;
};

# Runs after each command, which may have removed the alias or replaced the prompt.
__dk_hook() {
	alias __dk='TRY{ __dk_open "${_-}"RESUME;} QUIET;RUN "$__dk_c";FINALLY{ __dk_close "$__dk_u"&&: "$__dk_u";} QUIET;DONE';
	HOOK;
};
__dk_hook;
