// Package sdk writes the Python and the TypeScript client.
//
// In templates/, client.* is the part of a module that is written by hand, and api.* lays out the types and methods
// that come from the action table.
package sdk

import (
	"embed"
	"io"
	"text/template"

	"github.com/spf13/cobra"
)

//go:embed templates
var templates embed.FS

// Command returns the sdk subcommand.
func Command() *cobra.Command {
	return &cobra.Command{
		Use:   "sdk python|typescript",
		Short: "Print a typed client module for Python or TypeScript",
		Long: "Print a typed client module for Python or TypeScript. It has a method for each\n" +
			"action of this version, and no dependencies.",
		Example:   "  deskbrid sdk python > deskbrid.py\n  deskbrid sdk typescript > deskbrid.mts",
		ValidArgs: []string{"python", "typescript"},
		Args:      cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs),
		RunE: func(cmd *cobra.Command, args []string) error {
			if args[0] == "python" {
				return write(cmd.OutOrStdout(), python())
			}
			return write(cmd.OutOrStdout(), typeScript())
		},
	}
}

func write(w io.Writer, lang language) error {
	suffix := "." + lang.extension + ".tmpl"
	funcs := template.FuncMap{"doc": lang.doc, "identifier": lang.identifier}
	module, err := template.New("client"+suffix).Funcs(funcs).ParseFS(templates, "templates/*"+suffix)
	if err != nil {
		return err
	}
	return module.Execute(w, describeAPI(lang))
}
