// Package answer lets a person answer, at their own terminal, the prompts that agents have passed on to them.
package answer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/cmd/internal/cli"
	"github.com/deskbrid/deskbrid/cmd/internal/view"
	"github.com/deskbrid/deskbrid/messages"
)

// Command returns the answer subcommand.
func Command() *cobra.Command {
	return &cobra.Command{
		Use:   "answer [QUESTION]",
		Short: "Answer the prompts that agents have asked you about",
		Long: "Show each open question, and type your answer into the program that waits for it.\n" +
			"The agent never sees a hidden answer. Ctrl-D declines, and Ctrl-C leaves the question open.\n\n" +
			"QUESTION is a question's id, or its terminal's id or name.",
		Example:           "  deskbrid answer\n  deskbrid answer shop/work",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cli.CompleteTerminal,
		RunE: func(cmd *cobra.Command, args []string) error {
			if !term.IsTerminal(int(os.Stdin.Fd())) {
				return cli.Usagef("answer needs a terminal; in a script, use question.answer or question.decline")
			}
			daemon := cli.Client(cmd)
			defer daemon.Close()
			questions, err := find(cmd.Context(), daemon, args)
			if err != nil {
				return err
			}
			if len(questions) == 0 {
				fmt.Println("No question is open.")
			}
			return putAll(cmd.Context(), daemon, questions)
		},
	}
}

// find returns the open questions of the client's workspace, or those that an argument names.
func find(ctx context.Context, daemon *client.Client, args []string) ([]messages.QuestionRow, error) {
	list, err := client.Retry(ctx, daemon, &messages.QuestionList{})
	if err != nil {
		return nil, err
	}
	own := daemon.Origin.Workspace
	questions := slices.DeleteFunc(list.Pending, func(q messages.QuestionRow) bool {
		shown := own == "" || q.Workspace == own
		if len(args) == 0 {
			return !shown
		}
		names := []string{q.QuestionID, q.ID, messages.FullName(q.Workspace, q.Name)}
		return !slices.Contains(names, args[0]) && (!shown || q.Name != args[0])
	})
	if len(questions) == 0 && len(args) > 0 {
		return nil, messages.NotFound.Errorf(
			"no question is open for %.64q; 'deskbrid answer' alone shows those that are", args[0])
	}
	return questions, nil
}

// putAll goes on when the daemon refuses an answer, since the other questions still wait. The caller reports a
// refusal of the last.
func putAll(ctx context.Context, daemon *client.Client, questions []messages.QuestionRow) error {
	var status error
	for i, q := range questions {
		err := put(ctx, daemon, q)
		if _, refused := errors.AsType[*messages.Error](err); refused && i < len(questions)-1 {
			fmt.Fprintln(os.Stderr, view.OneLine(err.Error()))
			status = cli.Exit(1)
		} else if err != nil {
			return err
		}
	}
	return status
}

// put shows one question, and sends the person's answer or refusal.
func put(ctx context.Context, daemon *client.Client, q messages.QuestionRow) error {
	subject := messages.Question{QuestionID: q.QuestionID}
	line, err := readLine(describe(q), q.Echo)
	var request messages.Request = &messages.QuestionAnswer{Question: subject, Data: &line, AllowEcho: q.Echo}
	outcome := "Sent."
	if errors.Is(err, io.EOF) {
		line, err = readLine("Why not? The agent is told (optional): ", true)
		request = &messages.QuestionDecline{Question: subject, Refusal: messages.Refusal{Reason: line}}
		outcome = "Declined."
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if _, err := daemon.Call(ctx, messages.Envelope{Request: request}); err != nil {
		return err
	}
	fmt.Println(outcome)
	return nil
}

// describe puts what the kernel says last, where the agent's words can neither imitate it nor scroll it away.
func describe(q messages.QuestionRow) string {
	table := ""
	for _, row := range [][2]string{
		{"It says", q.Message}, {"Prompt", q.Prompt}, {"Folder", q.Cwd}, {"Program", q.Program},
	} {
		table += fmt.Sprintf("  %-8s %s\n", row[0]+":", view.OneLine(row[1]))
	}
	ask := "The answer is hidden. Give it only if you trust that program. Ctrl-D declines.\nAnswer: "
	if q.Echo {
		ask = "WARNING: the terminal will show your answer, so the agent will see it. Ctrl-D declines.\nAnswer: "
	}
	return fmt.Sprintf("\n%s asks you in the terminal %s\n%s%s", messages.Printable(cmp.Or(q.Client, "An agent")),
		messages.Printable(cmp.Or(cli.NameFrom("", q.Origin, q.Name), q.ID)), table, ask)
}
