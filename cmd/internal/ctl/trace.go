package ctl

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/cmd/internal/cli"
	"github.com/deskbrid/deskbrid/messages"
)

// reconnectPause keeps a worker that dies as soon as it starts from making trace spin.
const reconnectPause = 100 * time.Millisecond

func traceCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "trace [PATH]",
		Short: "Follow the messages that actors handle",
		Long: "Print a line for each message that an actor handles, until interrupted: " +
			"the time, how long it took, its sender, its receiver and its type. " +
			"Payloads are never shown. With PATH, only messages to that actor and those below it.\n\n" + pathHelp,
		Example: "  deskbrid-ctl trace worker/terminals",
		Args:    cobra.MaximumNArgs(1), ValidArgsFunction: completePath,
		RunE: func(cmd *cobra.Command, args []string) error {
			daemon := cli.Client(cmd)
			defer daemon.Close()
			path := resolve(cmd.Context(), daemon, strings.Join(args, ""))
			for {
				if err := trace(cmd, daemon, path); !client.Interrupted(err) {
					return err
				}
				cmd.PrintErrln("the worker has gone; messages are missed until the next one answers")
				time.Sleep(reconnectPause)
			}
		},
	}
}

// trace follows one worker.
func trace(cmd *cobra.Command, daemon *client.Client, path string) error {
	conn, err := daemon.Connect(cmd.Context())
	if err != nil {
		return err
	}
	defer conn.Close()
	line, err := conn.Call(cmd.Context(), messages.Envelope{Request: &messages.DebugTrace{Path: path}})
	if err != nil && line != nil && wantsJSON(cmd) && !client.Interrupted(err) {
		return printRawReply(cmd, line, err)
	}
	if err == nil {
		cmd.PrintErrln("tracing " + messages.Printable(cmp.Or(path, "every actor")))
	}
	for err == nil {
		if line, err = conn.NextEvent(cmd.Context()); err == nil {
			err = printEvent(cmd, line)
		}
	}
	return err
}

func printEvent(cmd *cobra.Command, line []byte) error {
	if wantsJSON(cmd) {
		return printLines(cmd, string(line))
	}
	event, err := client.Decode[messages.Event](line, nil)
	if err != nil {
		return err
	}
	stamp := event.Time.Local().Format("15:04:05.000")
	switch t := event.Trace; {
	case event.Event == messages.EventDropped:
		return printLines(cmd, fmt.Sprintf("%s  … %d messages were dropped", stamp, event.Count))
	case t != nil:
		text := fmt.Sprintf("%s %7dµs  %-24s %s → %s",
			stamp, t.DurationUs, t.Type, cmp.Or(belowRoot(t.Sender), "·"), belowRoot(t.Receiver))
		return printLines(cmd, messages.Printable(text))
	}
	return nil
}

// belowRoot drops the name with which every path begins.
func belowRoot(path string) string { return path[strings.IndexByte(path, '/')+1:] }
