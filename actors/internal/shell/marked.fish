# The helpers of fish, in the form of helpers.sh and with its variables.
# __dk_w is "running" while a command's line runs, and "aborted" if that has not reached __dk_end.

# Takes the daemon's lines, which set the variables, and shows the command.
function __dk_begin;
	for __dk_l in t d p g; set -g __dk_$__dk_l ''; end;
	test "$__dk_w" != aborted; or __dk_clean;
	set -g __dk_w running;
	READER | source;
	test -n "$__dk_g"; or begin; set -g __dk_t ''; return 1; end;
	test -n "$__dk_d"; or set -g __dk_d $__dk_t;
	builtin printf "$__dk_g\033]7717;$__dk_n;s\007" $__dk_d;
	return $__dk_s;
end;

function __dk_report;
	builtin printf "\033]7717;$__dk_n;%s;%s;%s\007" $argv (string match -r '^[^[:cntrl:]]*\z' -- $PWD);
end;

# A command that has failed may have left the terminal in raw mode. fish undoes most of that, but leaves C-c off.
function __dk_clean;
	/bin/sh -c 'case $(command -p stty -a) in *-isig*) command -p stty "$0";; esac' "$__dk_y";
end;

function __dk_end;
	set -g __dk_k $status;
	__dk_private;
	if test $__dk_k != 0;
		__dk_report a 0;
		builtin printf 'CLEANUP';
		__dk_clean;
	end;
	__dk_report e $__dk_k;
	set -g __dk_w '';
	return $__dk_k;
end;

# Runs after each line. It cannot tell an interrupt from exit, so it ends only the output and not the command.
# The terminal has the editor's settings by now, so __dk_clean has to wait for the next __dk_begin.
function __dk_aborted --on-event fish_postexec;
	set -g __dk_t '';
	if test "$__dk_w" = running;
		set -g __dk_w aborted;
		builtin printf 'CLEANUP';
	end;
	__dk_report a 0;
end;

# fish has no second prompt. It keeps a line that is unfinished or wrong in its editor, and then this does not run.
function __dk_accepted --on-event fish_preexec; __dk_report x 0; end;

function __dk_prompt --on-event fish_prompt --on-event fish_cancel; __dk_report p $status; end;
