package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/deskbrid/deskbrid/messages"
)

// parse reads an action's arguments, in any of the forms or a mix of them.
func parse(cmd *cobra.Command, action *messages.Action, flags []*paramFlag, words []string) (members, error) {
	m, operands, err := parseFlags(cmd.Flags(), action, words)
	if err != nil {
		return nil, err
	}
	if err := addFlags(m, flags); err != nil {
		return nil, err
	}
	if err := addOperands(m, action, operands); err != nil {
		return nil, err
	}
	if named := m["type"]; named != nil && string(named) != string(encode(action.Name)) {
		return nil, fmt.Errorf("the type in the braces is not %s", action.Name)
	}
	m["type"] = encode(action.Name)
	delete(m, "request_id") // there is only one request
	if err := addWorkspace(cmd, action, m); err != nil || Remote(cmd) {
		return m, err
	}
	return m, resolveCwd(m)
}

// parseFlags sets the flags, and returns the parameters in braces and the operands.
// It stops the flag parser at each other word, since the words in braces may look like flags.
func parseFlags(
	flags *pflag.FlagSet, action *messages.Action, words []string,
) (m members, operands []string, err error) {
	m = members{}
	flags.SetInterspersed(false)
	for first := true; len(words) > 0; first = false {
		if err := flags.Parse(words); err != nil {
			return nil, nil, explainFlagError(err, flags)
		}
		rest := flags.Args()
		if flags.ArgsLenAtDash() >= 0 || len(rest) == 0 {
			return m, append(operands, rest...), nil
		}
		switch boolFlag := lastBoolFlag(flags, words[:len(words)-len(rest)]); {
		case boolFlag != nil && (rest[0] == "true" || rest[0] == "false"):
			words, err = rest[1:], boolFlag.Set(rest[0])
		case len(m) == 0 && operands == nil && opensObject(rest[0]):
			m, words, err = cutObject(paramsOf(action), rest)
		default:
			if first {
				err = checkBraces(action, rest)
			}
			operands, words = append(operands, rest[0]), rest[1:]
		}
		if err != nil {
			return nil, nil, err
		}
	}
	return m, operands, nil
}

// lastBoolFlag returns the boolean parameter that words end with, so that "--capture true" does not run true.
func lastBoolFlag(flags *pflag.FlagSet, words []string) *paramFlag {
	if len(words) == 0 {
		return nil
	}
	if name, ok := strings.CutPrefix(words[len(words)-1], "--"); ok && flags.Lookup(name) != nil {
		f, ok := flags.Lookup(name).Value.(*paramFlag)
		if ok && f.param.Kind == messages.KindBoolean && f.given != nil {
			return f
		}
	}
	return nil
}

// explainFlagError adds the remedy to an unknown flag.
func explainFlagError(err error, flags *pflag.FlagSet) error {
	missing, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	var names []string
	flags.VisitAll(func(f *pflag.Flag) { names = append(names, strings.ReplaceAll(f.Name, "-", "_")) })
	word := "--" + missing.GetSpecifiedName()
	if short := missing.GetSpecifiedShortnames(); short != "" {
		word = "-" + short
	}
	near := messages.Nearest(strings.ReplaceAll(strings.TrimLeft(word, "-"), "-", "_"), names)
	switch {
	case near != "":
		return fmt.Errorf("unknown flag %.64s; did you mean --%s?", word, flagName(near))
	case slices.Contains(names, "command"):
		return fmt.Errorf("unknown flag %.64s; if it is the program's, put -- before the program", word)
	}
	return fmt.Errorf("unknown flag %.64s", word)
}

// resolveCwd makes a relative cwd start at the caller's directory, which the daemon does not know.
func resolveCwd(m members) error {
	var cwd string
	if json.Unmarshal(m["cwd"], &cwd) != nil || cwd == "" || filepath.IsAbs(cwd) {
		return nil
	}
	here, err := syscall.Getwd() // not $PWD, in which .. may cross a link
	if err != nil {
		return fmt.Errorf("cwd is relative, and the current directory is unknown: %w", err)
	}
	m["cwd"], err = scalar(messages.Param{Name: "cwd"}, filepath.Join(here, cwd))
	return err
}
