# What a shell is taught before its first command. It is typed as one line, so every statement ends in a
# semicolon and comments have lines to themselves. BUILTIN and REMEMBER stand for the dialect's words.
#
#   __dk_n  the nonce          __dk_t  the command's text   __dk_d  what to show instead, if anything
#   __dk_s  $?                 __dk_u  $_                   __dk_o  $-
#   __dk_c  what eval gets     __dk_k  its status, once it has reached its end
#   __dk_g  the printf format that starts it, set only when all of it has arrived

__dk_say() { BUILTIN printf "$@" >&0 || BUILTIN printf "$@" >/dev/tty; };

# The parser reads the whole group before the return runs, and the group never does.
__dk_parses() { BUILTIN eval "return 0; { $__dk_t$__dk_nl}"; };

__dk_status() { return "$__dk_s"; };
__dk_keep() { __dk_k=$? __dk_u=$1; };

# Reads the daemon's lines, which assign the variables above.
__dk_begin() {
	__dk_t= __dk_p= __dk_d= __dk_c= __dk_k= __dk_g=;
	while IFS= BUILTIN read -r __dk_l && [ -n "$__dk_l" ]; do BUILTIN eval "$__dk_l"; done;
	[ -n "$__dk_g" ] || return;
	REMEMBER;
	# A last line that succeeds keeps `set -e` from judging eval as well as the command.
	# It must not complete a command that is unfinished.
	if __dk_parses; then __dk_c=$__dk_t; else __dk_c='BUILTIN eval "$__dk_t" && :'; fi;
	__dk_c=$__dk_c$__dk_nl'{ __dk_keep "${_-}"; } 2>&-';
	case $__dk_o in *x*) __dk_c='{ set -x; __dk_status; } 2>&- && { :; } 2>&-; '$__dk_c;; esac;
	case $__dk_o in *a*) __dk_c='set -a; __dk_status && :; '$__dk_c;; esac;
	__dk_say "$__dk_g" "${__dk_d:-$__dk_t}" || __dk_c=;
	return "$__dk_s";
};

__dk_end() {
	__dk_s=${__dk_k:-$?};
	case ${PWD-} in *[[:cntrl:]]*) __dk_l=;; *) __dk_l=${PWD-};; esac;
	__dk_say '\033]7717;%s;e;%s;%s\007' "$__dk_n" "$__dk_s" "$__dk_l";
	return "$__dk_s";
};

# An alias, so that the command runs outside any function. With stderr closed, `set -x` shows none of it.
alias __dk='{ __dk_s=$? __dk_u=${_-} __dk_o=$-; set +xa; __dk_begin "$__dk_u"; } 2>&- && : "$__dk_u";
	BUILTIN eval "$__dk_c";
	{ __dk_end "$__dk_u"; } 2>&- && { : "$__dk_u"; } 2>&-';
