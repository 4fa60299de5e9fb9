package mcp

import (
	"context"
	"fmt"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/deskbrid/deskbrid/messages"
)

const fullInstructions = `Runs processes and terminals that outlive this session. Choose by the job:
- One command that asks nothing: process_run. For pipes or globs, set shell.
- A shell that keeps its state, or a program that may ask questions: terminal_create, then terminal_run.
- An editor, pager or menu: terminal_run with keys, and terminal_screen to look.
- A server or watcher: service_start with ready, then service_read.
- Output that was left out, or an earlier run: history_read with grep. Do not run it again.
Never sleep or poll: process_wait, terminal_wait and terminal_run return when something happens.
Times are milliseconds. A timeout stops only the waiting, never the program; kill_after stops the program.
End what you started with terminal_kill, process_stop or service_stop.`

func newFullServer(d *daemon) *sdk.Server {
	text := fullInstructions
	if name := d.workspace(); name != "" {
		text += fmt.Sprintf("\nYou work in the workspace %q. Lists show other agents' too; leave those alone. "+
			"workspace_stop with that name ends all that you started.", name)
	}
	s := newServer(d, text)
	for _, action := range messages.Actions() {
		if action.Is(messages.Agent) {
			t := newTool(action)
			s.AddTool(t.describe(), t.handler(s))
		}
	}
	return s.Server
}

func (t *tool) handler(s *server) sdk.ToolHandler {
	return func(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		c := &call{daemon: s.daemon, tool: t, client: clientName(request)}
		end, err := s.begin(ctx, request)
		defer end()
		if err != nil {
			return c.failure(err), nil
		}
		s.daemon.news.reserve(c, t.subject(decode[object](request.Params.Arguments)))
		reply, err := c.run(ctx, request.Params.Arguments)
		c.news = s.daemon.news.take(ctx, c, c.reported(reply), err)
		if err != nil {
			return c.failure(err), nil
		}
		return c.success(reply), nil
	}
}

// subject is what the reply to a call with these arguments may tell of.
func (t *tool) subject(arguments object) topic {
	switch t.action.Group() {
	case "service":
		return aboutService(decode[string](arguments["name"]))
	case "process": // Which run that is, only the reply says.
		return func(f fact) bool { return f.process && t.takes("timeout") }
	}
	return aboutTerminal(decode[string](arguments["id"]))
}

// reported says what the reply, which is nil after a failure, tells the model by itself.
func (c *call) reported(reply object) (told reported) {
	if reply == nil {
		return told
	}
	if reply.has("exit_code") {
		told.runs = []messages.RunID{decode[messages.RunID](reply["run_id"])}
	} else if reply.has("reason") {
		told.running = decode[messages.RunID](reply["run_id"])
	}
	reason := decode[messages.Reason](reply["reason"])
	switch group := c.action.Group(); {
	case c.action.Is(messages.Stops) && group == "workspace":
		if decode[string](c.request["name"]) == c.daemon.workspace() {
			told.topics = []topic{anything}
		}
	case group == "service" && !c.action.Is(messages.Query):
		told.topics = []topic{aboutService(decode[string](reply["name"]))}
	case c.action.Is(messages.Stops), reply.has("exit_code"), reason == messages.ReasonInput, reply.has("question_id"):
		about := aboutTerminal
		if c.action.Name == "terminal.run" {
			about = aboutTerminalNow
		}
		told.topics = []topic{about(decode[string](c.request["id"]))}
	}
	return told
}
