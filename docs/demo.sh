#!/usr/bin/env bash
# A short tour on a private daemon. It needs deskbrid and deskbrid-ctl in PATH, and leaves nothing behind.
set -euo pipefail

home=$(mktemp -d)
export HOME=$home XDG_CONFIG_HOME=$home XDG_STATE_HOME=$home DESKBRID_SOCKET=$home/demo.sock
cd "$home"

deskbrid daemon 2>"$home/log" &
daemon=$!
trap 'kill "$daemon"; wait "$daemon"; rm -rf "$home"' EXIT
until deskbrid ping >/dev/null 2>&1; do
	kill -0 "$daemon" || { cat "$home/log"; exit 1; }
	sleep 0.02
done

show() {
	printf '$ %s\n' "$1"
	eval "$1"
	echo
}

show "deskbrid terminal.create --name work --rows 8 --env 'PS1=demo> ' --json -- bash --norc"
show "deskbrid terminal.run work --json 'cd /tmp && echo hello && (exit 3)'"
show "deskbrid terminal.run work --json 'read -sp \"Password: \" word && echo \${#word} letters'"
show "deskbrid terminal.run work --json --data hunter2 --keys Enter"
deskbrid terminal.wait work --screen 'letters\ndemo>' --timeout 5000 >/dev/null
show "deskbrid terminal.screen work"
show "deskbrid-ctl tree"
