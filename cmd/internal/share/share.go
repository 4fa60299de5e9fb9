// Package share writes what is installed beside a binary: its manual page, its
// shell completions, and for the daemon a systemd unit.
package share

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
)

// Command returns the hidden subcommand that make install and make dist run.
func Command() *cobra.Command {
	var prefix string
	cmd := &cobra.Command{
		Use:    "write-share DIR",
		Short:  "Write the manual page, completions and unit into a share folder",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			root, name := cmd.Root(), cmd.Root().Name()
			files := map[string]func(io.Writer) error{
				"man/man1/" + name + ".1": func(w io.Writer) error { return writeManual(w, root) },
				"bash-completion/completions/" + name: func(w io.Writer) error {
					return root.GenBashCompletionV2(w, true)
				},
				"zsh/site-functions/_" + name: root.GenZshCompletion,
				"fish/vendor_completions.d/" + name + ".fish": func(w io.Writer) error {
					return root.GenFishCompletion(w, true)
				},
			}
			if name == "deskbrid" {
				files["systemd/user/deskbrid.service"] = func(w io.Writer) error { return writeUnit(w, prefix) }
			}
			for file, generate := range files {
				var text bytes.Buffer
				if err := generate(&text); err != nil {
					return err
				}
				path := filepath.Join(args[0], file)
				err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, text.Bytes(), 0o644))
				if err != nil {
					return err
				}
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&prefix, "prefix", "",
		"the `folder` whose bin the unit runs (default ~/.local of whoever starts it)")
	return cmd
}
