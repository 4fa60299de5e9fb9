# What is typed into a shell before its first command. It is typed as one line, so every statement ends in a
# semicolon and comments have lines to themselves. Words in capitals stand for the dialect's own.
# A plain command in bash runs only the alias, __dk_begin and __dk_end, so every word in those adds to its latency.
#
#   __dk_n  the nonce          __dk_t  the command's text   __dk_d  what to show instead, if anything
#   __dk_s  $?                 __dk_u  $_                   __dk_g  the printf format that shows it
#   __dk_c  what eval gets     __dk_k  its status, once it has reached its end
#   __dk_y  the terminal's settings before the command, or nothing if they must be saved again
#   __dk_b  set if only a subshell may be given a command that does not parse

# A last line that succeeds keeps `set -e` and ERR traps from judging eval as well as the command.
# The empty line resets bash's parser after an open quote in an eval of the command's own.
__dk_z=$__dk_nl$__dk_nl'{ __dk_keep "${_-}";} QUIET';
__dk_keep() { __dk_k=$? __dk_u=$1; };

# Reads the daemon's line. After ":" it has a plain command, and after "true" code that assigns one.
# Where printf is a program, as in mksh, a very long command cannot be shown, but must still have its start mark.
__dk_begin() {
	__dk_s=$? __dk_u=$1 __dk_d= __dk_k=;
	IFS=' ' BUILTIN read -r __dk_l __dk_n __dk_g __dk_t;
	case $__dk_l$- in :*[ax]*|[!:]*) __dk_prepare || return;; *) __dk_c=$__dk_t$__dk_z;; esac;
	REMEMBER;
	__dk_say "$__dk_g\033]7717;$__dk_n;s\007" "${__dk_d:-$__dk_t}" || __dk_say "\033]7717;$__dk_n;s\007";
	return $__dk_s;
};

__dk_prepare() {
	case $- in *x*) __dk_o=x;; *) __dk_o=;; esac;
	case $- in *a*) __dk_unexport "$__dk_s" "$__dk_u" "$__dk_l" "$__dk_n" "$__dk_g" "$__dk_t" "$__dk_o";; esac;
	set +x;
	__dk_c=;
	case $__dk_l in :) ;; true) __dk_l=$__dk_t __dk_t= __dk_p=; EVAL "$__dk_l" || return;; *) return 1;; esac;
	[ -n "${__dk_y-}" ] || __dk_y=$(command -p stty -g) ||:;
	# The last line must not complete a command that is unfinished.
	if [ -n "${__dk_b-}" ] && ! (__dk_parses); then __dk_c='(EVAL "$__dk_t") && :';
	elif __dk_parses; then __dk_c=$__dk_t;
	else __dk_c='EVAL "$__dk_t" && :'; fi;
	__dk_c='{ '${__dk_o:+"set -$__dk_o;"}' __dk_status "$__dk_u" && : "$__dk_u";} QUIET && { : "$__dk_u";} QUIET; '$__dk_c$__dk_z;
};

# Under `set -a`, a long command in the environment would be more than exec takes.
__dk_unexport() {
	set +a;
	unset __dk_s __dk_u __dk_l __dk_n __dk_g __dk_t __dk_o __dk_d __dk_k;
	__dk_s=$1 __dk_u=$2 __dk_l=$3 __dk_n=$4 __dk_g=$5 __dk_t=$6 __dk_o=a$7 __dk_d= __dk_k=;
};

# Prints a format, and reads a command that comes in pieces, up to an empty line. The last piece sets __dk_g again.
__dk_load() {
	__dk_g=;
	__dk_say "$1";
	while IFS= BUILTIN read -r __dk_l && [ -n "$__dk_l" ]; do EVAL "$__dk_l"; done;
	[ -n "$__dk_g" ];
};

# The parser reads the whole group before the return runs, and the group never does.
__dk_parses() { EVAL "return 0; { $__dk_t$__dk_nl}"; };

__dk_status() { return $__dk_s; };

# A command that has failed may have left the terminal in any state. Settings that leave it usable were meant.
__dk_clean() {
	__dk_say 'CLEANUP';
	case ${__dk_y:+$(command -p stty -a)} in *-icanon*|*-echo[!a-z]*|*-isig*|*-icrnl*|*-opost*) command -p stty "$__dk_y" ||:;; esac;
};

# A command may read the startup files again, so __dk_private undoes their history file each time.
__dk_end() {
	__dk_s=${__dk_k:-$?} __dk_l=${PWD-};
	__dk_private;
	case $__dk_s in 0) ;; *) __dk_clean;; esac;
	case $__dk_l in *[[:cntrl:]]*) __dk_l=;; esac;
	__dk_say "\033]7717;$__dk_n;e;$__dk_s;%s\007" "$__dk_l";
	return $__dk_s;
};

# An alias, so that the command runs outside any function. Without stderr, `set -x` shows none of it.
alias __dk='{ __dk_begin "${_-}"RESUME;} QUIET;EVAL "$__dk_c";{ __dk_end "$__dk_u"&&: "$__dk_u";} QUIET';
