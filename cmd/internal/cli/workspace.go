package cli

import (
	"cmp"
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/deskbrid/deskbrid/messages"
)

func addWorkspaceFlag(root *cobra.Command) {
	root.PersistentFlags().String("workspace", "",
		"work in the workspace of this `name`; . is the current folder's (default $"+messages.WorkspaceVar+")")
	// Registering cannot fail: the flag exists and has no completion yet.
	_ = root.RegisterFlagCompletionFunc("workspace", completeParam(nil, messages.Param{Name: "in_workspace"}))
}

// Workspace returns the workspace that the command is for, or "" if it names none.
func Workspace(cmd *cobra.Command) (string, error) {
	name := os.Getenv(messages.WorkspaceVar)
	if flag := cmd.Flag("workspace"); flag.Changed {
		name = flag.Value.String()
	}
	name, err := expandDot(cmd, name)
	if err != nil {
		return "", err
	}
	ping := messages.Envelope{Request: &messages.Ping{}, Origin: messages.Origin{Workspace: name}}
	if _, err := messages.Decode(messages.AppendRequest(nil, ping)); err != nil {
		return "", usageError{err}
	}
	return name, nil
}

// expandDot turns "." into the name of the current folder's workspace.
func expandDot(cmd *cobra.Command, name string) (string, error) {
	if name != "." {
		return name, nil
	}
	dir, err := syscall.Getwd() // This has no links in it, so a folder has one name however it is reached.
	if err != nil {
		return "", fmt.Errorf("cannot name the workspace after the current folder: %w", err)
	}
	if Remote(cmd) { // Two machines may have a folder at the same path.
		machine, _ := os.Hostname()
		dir = machine + ":" + dir
	}
	return folderWorkspace(dir), nil
}

// folderWorkspace is a folder's base name, for people, and a hash of its path, so that no other folder has the same.
func folderWorkspace(dir string) string {
	base := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '.' || r == '-' {
			return r
		}
		return '_'
	}, filepath.Base(dir))
	sum := sha256.Sum256([]byte(dir))
	return fmt.Sprintf("%.24s-%s", cmp.Or(strings.TrimLeft(base, "-"), "_"),
		strings.ToLower(base32.HexEncoding.EncodeToString(sum[:5])))
}

// addWorkspace puts the command's workspace in a request, and narrows a list to it.
func addWorkspace(cmd *cobra.Command, action *messages.Action, m members) error {
	dotted := []string{"workspace", "in_workspace"}
	if action.Group() == "workspace" {
		dotted = append(dotted, "name")
	}
	for _, param := range dotted {
		if string(m[param]) == `"."` {
			name, err := expandDot(cmd, ".")
			if err != nil {
				return err
			}
			m[param] = encode(name)
		}
	}
	name, err := Workspace(cmd)
	if err != nil || m["workspace"] != nil {
		return err
	}
	if name != "" {
		m["workspace"] = encode(name)
	}
	// A deletion is narrowed only by the flag, or one with no parameters would empty the variable's workspace. An
	// empty flag narrows it too, so that an unset variable in a script does not delete everybody's runs.
	narrows := cmd.Flag("workspace").Changed
	if action.Is(messages.Query) { // Somebody who lists the workspaces from inside one wants to see the others.
		narrows = name != "" && (narrows || action.Group() != "workspace")
	}
	if narrows && takes(action, "in_workspace") && m["in_workspace"] == nil {
		m["in_workspace"] = encode(name)
	}
	return nil
}

// NameFrom returns what a command in one workspace calls a terminal or a service, so that typing it finds that one.
func NameFrom(own string, origin messages.Origin, name string) string {
	if name == "" || origin.Workspace == own {
		return name
	}
	return messages.FullName(origin.Workspace, name)
}
