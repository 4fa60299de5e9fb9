package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/messages"
)

// NoteHold prints a line on stderr if a request is held for confirmation a second from now, unless stop is called
// first. The daemon does not tell a client of its own hold, so isOurs must pick it from the list.
func NoteHold(
	ctx context.Context, daemon *client.Client, stderr io.Writer, isOurs func(messages.ConfirmationRow) bool,
) (stop func() bool) {
	return time.AfterFunc(time.Second, func() {
		held, err := client.Do(ctx, daemon, &messages.ConfirmationList{})
		if err == nil && slices.ContainsFunc(held.Pending, isOurs) {
			fmt.Fprintln(stderr,
				"deskbrid: waiting for a person to confirm this command, in 'deskbrid-ctl web' or 'deskbrid-ctl top'")
		}
	}).Stop
}
