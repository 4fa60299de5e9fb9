package e2e

import (
	"testing"

	"github.com/deskbrid/deskbrid/messages"
)

func TestCommandLineSaysOnATerminalThatItsRequestIsHeld(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	id := must(d, &messages.TerminalCreate{Command: binDir + "/deskbrid", Environment: messages.Environment{
		Args: []string{"process.run", "--socket", d.socket, "--require-confirmation", "--", "true"},
	}}).ID
	const notice = "waiting for a person to confirm"
	expectSame(t, d.awaitTerminal(id, messages.TerminalWait{Screen: notice}), "screen:"+notice)
	must(d, denyOf(d.nextHold().ConfirmationID))
}
