package remote

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/deskbrid/deskbrid/cmd/internal/config"
)

// hostName leaves out what a shell would interpret, because ssh puts the name into a ProxyCommand's line.
const hostName = `^[\pL\pN_:][\pL\pN_.:@%+/\[\]-]*$`

// CheckName refuses a name that could be taken for an option or for shell text.
func CheckName(name string) error {
	if !regexp.MustCompile(hostName).MatchString(name) || strings.Contains(name, "@-") {
		return fmt.Errorf("%.64q is not a host's name, such as build or me@10.0.0.7; "+
			"put options in ~/.ssh/config, or in the config's hosts.NAME.command", name)
	}
	return nil
}

// farLine is what the far login shell runs. Single quotes mean the same in sh, fish and csh.
const farLine = `exec /bin/sh -c 'PATH="$PATH:$HOME/.local/bin"; exec deskbrid proxy'`

// commandFor returns the command that runs a proxy on the host.
func commandFor(name string) ([]string, error) {
	hosts, err := config.Hosts()
	if err != nil {
		return nil, err
	}
	if command := hosts[name]; command != nil {
		// Plain words work both for a command that runs them and for one that hands them to a shell.
		return append(command, "deskbrid", "proxy"), nil
	}
	// Like scp, this turns off what the user's ssh config may set for logins.
	return []string{"ssh", "-T", "-oRemoteCommand=none", "-oClearAllForwardings=yes", "--", name, farLine}, nil
}

// commandEnv leaves out the variables that would mislead the proxy, if the command passed them on.
func commandEnv() []string {
	return slices.DeleteFunc(os.Environ(), func(pair string) bool {
		return strings.HasPrefix(pair, "DESKBRID_SOCKET=") || strings.HasPrefix(pair, "DESKBRID_HOST=")
	})
}
