package cli

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/deskbrid/deskbrid/messages"
)

// AddActions gives root a subcommand for each action, after those that it has.
func AddActions(root *cobra.Command) {
	cobra.EnableCommandSorting = false // the action table lists the most useful actions first
	root.Long, root.Example = root.Short+".\n\n"+overview, firstSteps
	root.AddGroup(&cobra.Group{ID: "tools", Title: "Commands:"})
	root.SetHelpCommandGroupID("tools")
	root.SetCompletionCommandGroupID("tools")
	for _, cmd := range root.Commands() {
		cmd.GroupID = "tools"
	}
	for _, action := range messages.Actions() {
		cmd := actionCommand(action)
		cmd.GroupID = heading(action)
		if !root.ContainsGroup(cmd.GroupID) {
			root.AddGroup(&cobra.Group{ID: cmd.GroupID, Title: cmd.GroupID + ":"})
		}
		root.AddCommand(cmd)
	}
	root.PersistentPreRun = func(cmd *cobra.Command, _ []string) {
		// Cobra completes the values of flags only where it parses them.
		if cmd.Name() == cobra.ShellCompRequestCmd {
			for _, sub := range root.Commands() {
				sub.DisableFlagParsing = false
			}
		}
	}
}

// AddNamedAction gives root only the subcommand for the action of that name, and reports whether there is one.
func AddNamedAction(root *cobra.Command, name string) bool {
	action, err := messages.Lookup(name)
	if err == nil {
		root.AddCommand(actionCommand(action))
	}
	return err == nil
}

func actionCommand(action *messages.Action) *cobra.Command {
	flags := flagsOf(action)
	cmd := &cobra.Command{
		Use:   strings.TrimSpace(action.Name + " [flags] " + synopsis(action)),
		Short: action.Summary, Long: description(action), Example: examples(action),
		ValidArgsFunction: completeOperand(action), DisableFlagParsing: true,
	}
	registerFlags(cmd, action, flags)
	var following bool
	if _, reads := action.NewReply().(*messages.Output); reads && takes(action, "timeout") {
		cmd.Flags().BoolVarP(&following, "follow", "f", false,
			"print the stream from --offset (default 0) until it ends, or is quiet for --timeout; consumes nothing")
	}
	var here bool
	if takes(action, "env") {
		cmd.Flags().BoolVar(&here, "here", false, "start it in your current folder, with your variables")
	}
	asJSON := cmd.Flags().Bool("json", false, "print the reply as JSON on a terminal too")

	cmd.RunE = func(cmd *cobra.Command, words []string) error {
		m, err := parse(cmd, action, flags, words)
		if help, _ := cmd.Flags().GetBool("help"); help {
			return pflag.ErrHelp
		} else if err != nil {
			return usageError{err}
		}
		c := call{action: action, params: m, client: Client(cmd), printer: newPrinter(cmd, *asJSON)}
		c.human = c.human || cmd.Name() == historyName && !*asJSON
		defer c.client.Close()
		if here {
			if err := c.passHere(cmd); err != nil {
				return err
			}
		}
		if following {
			return c.follow(cmd.Context())
		}
		return c.send(cmd.Context())
	}
	return cmd
}
