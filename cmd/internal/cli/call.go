package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/cmd/internal/view"
	"github.com/deskbrid/deskbrid/messages"
)

// call is a request as it was typed.
type call struct {
	action *messages.Action
	params members
	client *client.Client
	*printer
}

// decode validates the parameters as the daemon would. Whatever the daemon would refuse is a usage error.
func (c *call) decode() (messages.Request, error) {
	env, err := messages.Decode(encode(c.params))
	if err != nil {
		return nil, usageError{err}
	}
	c.client.Origin = env.Origin
	return env.Request, nil
}

// setDefault sets a parameter that the action takes and the caller left out.
func (c *call) setDefault(name string, value any) {
	if takes(c.action, name) && c.params[name] == nil {
		c.params[name] = encode(value)
	}
}

// send makes the request and prints its reply.
func (c *call) send(ctx context.Context) error {
	reply := c.action.NewReply()
	if c.human {
		c.setDefault("styles", true)
		if _, reads := reply.(*messages.Output); reads {
			c.setDefault("format", messages.Text)
		}
	}
	request, err := c.decode()
	if err != nil {
		return err
	}
	if strings.HasSuffix(string(c.params["data"]), `\\n"`) {
		c.hint(`data ends in a backslash and an n, not a newline; in bash, write $'…\n'`)
	}
	if c.human && c.action.Is(messages.Audited) {
		defer c.onInterrupt("interrupted; whatever the request began carries on in the daemon")()
		if _, onTerminal := view.Terminal(c.stderr); onTerminal {
			isOurs := func(row messages.ConfirmationRow) bool { return row.PeerPid == os.Getpid() }
			defer NoteHold(ctx, c.client, c.stderr, isOurs)()
		}
	}
	// The parameters are sent as typed, because encoding the decoded request would drop an empty string.
	line, err := c.client.CallLine(ctx, messages.AppendLine(nil, c.params))
	if err != nil {
		return c.fail(line, err)
	}
	if !c.human {
		c.printf("%s\n", line)
		return c.err
	}
	if err := c.show(request, reply, line); err != nil {
		return fmt.Errorf("cannot read the daemon's reply: %w", err)
	}
	return c.err
}

// onInterrupt prints text before Ctrl-C ends this process, until stop is called.
func (c *call) onInterrupt(text string) (stop func()) {
	interrupts := make(chan os.Signal, 1)
	if !signal.Ignored(os.Interrupt) {
		signal.Notify(interrupts, os.Interrupt)
	}
	go func() {
		if _, interrupted := <-interrupts; interrupted {
			fmt.Fprintln(c.stderr, "\ndeskbrid:", text)
			// A shell leaves its loop only for a child that died of the signal.
			signal.Stop(interrupts)
			_ = syscall.Kill(os.Getpid(), syscall.SIGINT)
		}
	}()
	return func() {
		signal.Stop(interrupts)
		close(interrupts)
	}
}

// fail reports a call that got no reply, or a failure reply.
func (c *call) fail(line []byte, err error) error {
	failure, replied := errors.AsType[*messages.Error](err)
	if !replied {
		return err
	}
	if !c.human {
		c.printf("%s\n", line)
		// A person who pipes the reply away would not see why it failed.
		if _, onTerminal := view.Terminal(c.stderr); !onTerminal || c.terminal {
			return Exit(statusFailed)
		}
	}
	details := string(failure.Code)
	if failure.Written != nil {
		details += fmt.Sprintf("; %d bytes were written", *failure.Written)
	}
	if failure.Survivors != nil {
		details += fmt.Sprintf("; survivors: %v", failure.Survivors)
	}
	return fmt.Errorf("%w (%s)", failure, details)
}
