package share

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"unicode"
)

const unit = `[Unit]
Description=deskbrid: processes and terminals for AI agents
Documentation=man:deskbrid(1)

[Service]
Type=notify
ExecStart="%[1]s/bin/deskbrid" daemon
# Replaces the worker and keeps every child. Unlike SIGHUP, it fails when the binary or the config is unusable.
ExecReload="%[1]s/bin/deskbrid" daemon.restart
# TERM goes to the keeper alone, which stops its children in order. KILL takes whatever is left.
KillMode=mixed
# One child that runs out of memory must not end the others.
OOMPolicy=continue
# The daemon gives each command a cgroup, by which the kernel enforces its limits.
Delegate=yes
Restart=on-failure

[Install]
WantedBy=default.target
`

func writeUnit(w io.Writer, prefix string) error {
	folder := "%h/.local"
	if prefix != "" {
		absolute, err := filepath.Abs(prefix)
		if err != nil {
			return err
		}
		if strings.ContainsAny(absolute, `"'\`) || strings.ContainsFunc(absolute, unicode.IsControl) {
			return fmt.Errorf("systemd runs no program whose path has a quote, a backslash or a control character: %q",
				absolute)
		}
		folder = strings.ReplaceAll(strings.TrimSuffix(absolute, "/"), "%", "%%")
	}
	_, err := fmt.Fprintf(w, unit, folder)
	return err
}
