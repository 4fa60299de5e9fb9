// Package skill has the instructions for an agent that uses the command line.
package skill

import (
	_ "embed"
	"io"

	"github.com/spf13/cobra"
)

//go:embed SKILL.md
var text string

// Command returns the skill subcommand.
func Command() *cobra.Command {
	return &cobra.Command{
		Use:   "skill",
		Short: "Print a SKILL.md that teaches an agent this command line",
		Example: "  mkdir -p ~/.claude/skills/deskbrid\n" +
			"  deskbrid skill > ~/.claude/skills/deskbrid/SKILL.md",
		Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := io.WriteString(cmd.OutOrStdout(), text)
			return err
		},
	}
}
