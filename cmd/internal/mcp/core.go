package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/messages"
)

const coreInstructions = `Runs shell commands in terminals that keep their state and outlive this session.
Never sleep or poll: run returns when the command ends or asks for input.
Never run a command again to see more of what it printed: output searches all of it.
Never ask for a password in the chat: use ask_user.
Use serve for servers and watchers. Results tell you when something else has failed, ended or begun to ask.`

const (
	// maxCall is a little less than the 50 s after which clients begin to give up.
	maxCall = 49500 * time.Millisecond
	// maxWait leaves room for what a call does besides waiting.
	maxWait messages.Millis = 45_000
)

// arguments has the parameters of all the core tools. An empty one counts as absent, since some models give them all.
type arguments struct {
	Command     string           `json:"command"`
	Data        string           `json:"data"`
	Keys        []string         `json:"keys"`
	AskUser     string           `json:"ask_user"`
	Terminal    string           `json:"terminal"`
	Timeout     *messages.Millis `json:"timeout"`
	Pattern     messages.Pattern `json:"pattern"`
	Grep        messages.Pattern `json:"grep"`
	AssumeShell bool             `json:"assume_shell"`
	Name        string           `json:"name"`
	Port        int              `json:"port"`
	RunID       messages.RunID   `json:"run_id"`
	Service     string           `json:"service"`
	Context     int              `json:"context"`
	Offset      *int64           `json:"offset"`
	All         bool             `json:"all"`
}

// coreTool is one row of the core set.
type coreTool struct {
	name, doc string
	params    []messages.Param
	readOnly  bool
	run       func(*coreCall, context.Context) (*coreResult, error)
}

func coreTools(mainTerminal string) []coreTool {
	param := func(name string, kind messages.Kind, doc string) messages.Param {
		return messages.Param{Name: name, Kind: kind, Doc: doc, Min: -hugeBound, Max: hugeBound}
	}
	text := func(name, doc string) messages.Param { return param(name, messages.KindString, doc) }
	number := func(name, doc string) messages.Param { return param(name, messages.KindInteger, doc) }
	terminal := text("terminal", "its name; default "+mainTerminal)
	timeout := number("timeout", fmt.Sprintf("ms to wait; default %d, at most %d", defaultWait, maxWait))
	service := text("name", "the service")
	service.Required = true
	return []coreTool{{
		name: "run", run: (*coreCall).run,
		doc: "Run a command in a bash that keeps its folder and variables. Returns when it is done or asks for " +
			"input. Answer with data or keys. With no command, data, keys or ask_user, it waits on. A timeout leaves " +
			"the command running. A new terminal name opens another shell, in the project's folder.",
		params: []messages.Param{
			text("command", "a shell line, or several"),
			text("data", `input for the running program; \n is Enter`),
			param("keys", messages.KindStrings, "pressed after data: Enter, Escape, Tab, Up, Down, C-c, C-d"),
			text("ask_user", "a sentence that asks the user to answer the prompt that shows, such as for a password"),
			terminal, timeout,
			text("pattern", "a regexp: return when the output matches, and leave it running"),
			text("grep", "a regexp: return only the lines that match"),
			param("assume_shell", messages.KindBoolean, "the prompt is a shell's, behind ssh, docker exec or sudo -s"),
		},
	}, {
		name: "screen", run: (*coreCall).screen, readOnly: true,
		doc:    "Show a terminal's screen, for editors and menus. Highlighted text is in «».",
		params: []messages.Param{terminal, text("pattern", "a regexp: first wait until the screen matches"), timeout},
	}, {
		name: "serve", run: (*coreCall).serve,
		doc: "Start a server or watcher in the project's folder, in place of any of that name, and wait up to 30 s " +
			"until it is ready. It is not restarted if it dies.",
		params: []messages.Param{
			service, text("command", "a shell line that stays in the foreground; without it, it restarts as it was"),
			number("port", "it is ready when it listens on this TCP port"),
			text("pattern", "without port: a regexp; it is ready when its output matches"),
		},
	}, {
		name: "output", run: (*coreCall).output, readOnly: true,
		doc: "Search or page through all that a run or a service has printed. By default, its end.",
		params: []messages.Param{
			text("run_id", "from a result or from status"), text("service", "in place of run_id"),
			text("grep", "a regexp: only the lines that match"),
			number("context", "lines around each match; default 0"),
			number("offset", "the byte to start at; 0 is the first, and a negative one counts from the end"),
		},
	}, {
		name: "status", run: (*coreCall).status, readOnly: true,
		doc: "List this project's terminals, services, ports and recent runs, and what waits for the user.",
	}, {
		name: "stop", run: (*coreCall).stop,
		doc: "End a terminal, a service, or all of this project's, with everything that they started.",
		params: []messages.Param{
			text("terminal", "its name"), text("service", "its name"), param("all", messages.KindBoolean, ""),
		},
	}}
}

// core is what the core tools remember between calls.
type core struct {
	*server
	mu      sync.Mutex
	pending []*job
	folders map[string]string // where each terminal that has been used is, as the model last heard
	advised map[string]bool
}

// coreCall is one call of a core tool.
type coreCall struct {
	*core
	arguments
	tool   string
	client string
	began  time.Time
}

func newCoreServer(d *daemon) *sdk.Server {
	d.passesVariables = true
	c := &core{server: newServer(d, coreInstructions), folders: map[string]string{}, advised: map[string]bool{}}
	for _, t := range coreTools(c.mainTerminal()) {
		c.AddTool(&sdk.Tool{
			Name: t.name, Description: t.doc, InputSchema: objectSchema(t.params),
			Annotations: &sdk.ToolAnnotations{ReadOnlyHint: t.readOnly},
		}, t.handler(c))
	}
	return c.Server
}

// mainTerminal is another one for each server that is in the workspace at the same time.
func (c *core) mainTerminal() string {
	if m := c.daemon.membership; m != nil && m.number.Load() > 1 {
		return fmt.Sprint("main-", m.number.Load())
	}
	return "main"
}

func (t coreTool) handler(c *core) sdk.ToolHandler {
	return func(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		u := &coreCall{core: c, tool: t.name, client: clientName(request), began: time.Now()}
		end, err := c.begin(ctx, request)
		defer end()
		var r *coreResult
		if err = cmp.Or(err, t.parse(request.Params.Arguments, &u.arguments)); err == nil {
			r, err = u.await(ctx, t)
		}
		if err != nil {
			r = failed(err)
		}
		if ctx.Err() == nil {
			c.reportFinished(r)
		}
		ctx, cancel := context.WithDeadline(ctx, u.began.Add(maxCall))
		defer cancel()
		r.news = append(r.news, c.daemon.news.take(ctx, u, r.reported, err)...)
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: r.String()}}, IsError: r.failed}, nil
	}
}

func (t coreTool) parse(raw json.RawMessage, into *arguments) error {
	given, err := argumentsOf(raw)
	if err != nil {
		return err
	}
	var names []string
	for _, p := range t.params {
		names = append(names, p.Name)
	}
	for name, value := range given {
		i := slices.Index(names, name)
		if i < 0 {
			return messages.InvalidParams.Errorf("unknown parameter %.64q; %s takes %q", name, t.name, names)
		}
		if json.Unmarshal(encode(object{name: value}), into) != nil {
			return messages.InvalidParams.Errorf("parameter %q must be of the type %s", name, t.params[i].Kind)
		}
	}
	into.Timeout = new(min(*cmp.Or(into.Timeout, new(messages.Millis(defaultWait))), maxWait))
	if *into.Timeout < 0 {
		return messages.InvalidParams.Errorf(`parameter "timeout" must not be negative`)
	}
	if err := into.Pattern.Check(); err != nil {
		return messages.InvalidParams.Errorf(`parameter "pattern" %v`, err)
	}
	return nil
}

// own returns the name by which the daemon finds a terminal or a service only in this workspace.
func (u *coreCall) own(name string) string { return messages.FullName(u.daemon.workspace(), name) }

func (u *coreCall) narrowed() messages.Narrowed {
	return messages.Narrowed{InWorkspace: new(u.daemon.workspace())}
}

// ask makes a request as the full set's tool for it would.
func ask[R any](ctx context.Context, u *coreCall, request messages.RequestFor[R]) (*R, error) {
	origin := messages.Origin{Workspace: u.daemon.workspace(), Client: u.client}
	line := messages.AppendRequest(nil, messages.Envelope{Request: request, Origin: origin})
	c := &call{tool: newTool(messages.ActionOf(request)), daemon: u.daemon, request: decode[object](line)}
	if err := c.place(ctx); err != nil {
		return nil, err
	}
	reply, err := c.send(ctx, c.request)
	return client.Decode[R](encode(reply), err)
}
