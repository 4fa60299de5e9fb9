package cli

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/deskbrid/deskbrid/messages"
)

// notPassed has the variables that describe the caller's own terminal, shell or place. A child gets its own.
var notPassed = []string{"HISTFILE", "fish_history", "TERM", "PWD", "DESKBRID_TREE", messages.WorkspaceVar}

// OwnVariables returns the variables of this process that a child should get. It also returns the names of those that
// JSON cannot carry, because they are not UTF-8.
func OwnVariables() (own map[string]string, skipped []string) {
	own = map[string]string{}
	for _, variable := range os.Environ() {
		switch name, value, _ := strings.Cut(variable, "="); {
		case name == "" || slices.Contains(notPassed, name):
		case !utf8.ValidString(variable):
			skipped = append(skipped, messages.Printable(name))
		default:
			own[name] = value
		}
	}
	return own, skipped
}

// WithOwnVariables returns a start's env with OwnVariables beneath it.
func WithOwnVariables(env json.RawMessage) (merged json.RawMessage, skipped []string) {
	var asked members
	if env != nil && json.Unmarshal(env, &asked) != nil {
		return env, nil // The decoder says what is wrong with it.
	}
	own, skipped := OwnVariables()
	all := members{}
	for name, value := range own {
		all[name] = encode(value)
	}
	maps.Copy(all, asked)
	return encode(all), skipped
}

// passHere carries out --here.
func (c *call) passHere(cmd *cobra.Command) error {
	if Remote(cmd) {
		return usageError{errors.New("--here passes this machine's folder and variables, so it cannot go with --host")}
	}
	var skipped []string
	c.params["env"], skipped = WithOwnVariables(c.params["env"])
	if skipped != nil {
		c.note("these variables are not UTF-8, and were not passed: %s", strings.Join(skipped, ", "))
	}
	c.setDefault("cwd", ".")
	return resolveCwd(c.params)
}
