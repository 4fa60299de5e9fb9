package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/cmd/internal/cli"
	"github.com/deskbrid/deskbrid/messages"
)

const (
	// replyGrace is how long past its timeout a call waits, for a person to confirm it or for a daemon that is stuck.
	replyGrace  = 10 * time.Minute
	maxAttempts = 10
	// unknownClient is how a daemon that has yet to be upgraded refuses the label, which a call can do without.
	unknownClient = `unknown parameter "client"`
)

var errStopped = errors.New("the daemon went away during this call")

// call is one use of a tool.
type call struct {
	*tool
	daemon  *daemon
	client  string // the MCP client's name
	request object
	notes   []string // what the model must know besides the reply
	news    []string
}

func (c *call) notef(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(c.notes, note) {
		c.notes = append(c.notes, note)
	}
}

func (c *call) run(ctx context.Context, arguments json.RawMessage) (object, error) {
	if err := c.prepare(arguments); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, decode[messages.Millis](c.request["timeout"]).Duration()+replyGrace)
	defer cancel()
	c.daemon.join(ctx)
	if err := c.place(ctx); err != nil {
		return nil, err
	}
	if c.reads {
		return c.read(ctx)
	}
	return c.send(ctx, c.request)
}

// prepare turns a tool's arguments into a valid request.
func (c *call) prepare(arguments json.RawMessage) error {
	given, err := argumentsOf(arguments)
	if err != nil {
		return err
	}
	for _, reserved := range []string{"type", "request_id", "workspace", "client"} {
		if given.has(reserved) {
			return messages.InvalidParams.Errorf("unknown parameter %q", reserved)
		}
	}
	c.request = object{}
	maps.Copy(c.request, given)
	c.request["type"] = encode(c.action.Name)
	maps.Copy(c.request, decode[object](encode(messages.Origin{Workspace: c.daemon.workspace(), Client: c.client})))
	for _, p := range c.params {
		namesWorkspace := p.Name == "in_workspace" || p.Name == "name" && c.action.Group() == "workspace"
		switch {
		case !given.has(p.Name) && p.Default != "":
			c.request[p.Name] = defaultOf(p)
		case namesWorkspace && decode[string](given[p.Name]) == "." && c.daemon.workspace() != "":
			c.request[p.Name] = encode(c.daemon.workspace())
		}
	}
	if decode[float64](given["max_bytes"]) > maxOutput {
		return messages.InvalidParams.Errorf(
			`parameter "max_bytes" must be at most %d; use grep, or read in pieces`, maxOutput)
	}
	_, err = messages.Decode(encode(c.request))
	return err
}

// place gives a start this server's folder. It adds its variables if the daemon was started on demand, and so has none
// to give.
func (c *call) place(ctx context.Context) error {
	if !c.takes("cwd") || c.daemon.cwd == "" {
		return nil
	}
	if cwd := decode[string](c.request["cwd"]); !filepath.IsAbs(cwd) {
		c.request["cwd"] = encode(filepath.Join(c.daemon.cwd, cwd))
	}
	if err := c.ensureRunning(ctx); err != nil {
		return err
	}
	info, err := client.Retry(ctx, c.daemon.client, &messages.DaemonInfo{})
	if err != nil || !info.OnDemand && !c.daemon.passesVariables {
		return err
	}
	var skipped []string
	c.request["env"], skipped = cli.WithOwnVariables(c.request["env"])
	if skipped != nil {
		c.notef("These variables are not UTF-8, and were not passed on: %s.", strings.Join(skipped, ", "))
	}
	return nil
}

// send asks the daemon, and asks again only if that cannot do anything twice.
func (c *call) send(ctx context.Context, request object) (object, error) {
	request = maps.Clone(request)
	end := time.Now().Add(decode[messages.Millis](request["timeout"]).Duration())
	for attempt := 1; ; attempt++ {
		line, err := c.daemon.client.CallLine(ctx, messages.AppendLine(nil, request))
		switch {
		case err == nil:
			var reply object
			err = json.Unmarshal(line, &reply)
			delete(reply, "ok")
			return reply, err
		case attempt == maxAttempts:
			return nil, err
		case errors.Is(err, messages.InvalidParams) && strings.Contains(err.Error(), unknownClient):
			delete(request, "client")
			delete(c.request, "client")
		case errors.Is(err, client.ErrNoDaemon):
			if err := c.ensureRunning(ctx); err != nil {
				return nil, err
			}
		case !client.Interrupted(err):
			return nil, err
		case errors.Is(c.daemon.ping(ctx), client.ErrNoDaemon):
			return nil, errStopped // the daemon was stopped on purpose, so this call starts no new one
		case !c.onlyWaits():
			return nil, err
		default:
			if request.has("timeout") {
				request["timeout"] = encode(messages.MillisOf(max(0, time.Until(end))))
			}
			if c.consumes() {
				c.notef("The daemon restarted during this call, or the connection dropped. "+
					"If output seems to be missing, %s_read finds it from the last next_offset that you saw.",
					c.action.Group())
			}
		}
	}
}

func (c *call) ensureRunning(ctx context.Context) error {
	started, err := c.daemon.ensureRunning(ctx)
	if started {
		c.notef("No daemon was running, so a new one was started.")
	}
	return err
}

// onlyWaits reports whether the call starts and sends nothing.
func (c *call) onlyWaits() bool {
	if c.action.Name == "terminal.run" {
		return !c.request.has("command") && !c.request.has("data") && !c.request.has("keys")
	}
	return c.action.Is(messages.Query)
}

// consumes reports whether a reply that was lost on its way could have moved a cursor.
func (c *call) consumes() bool {
	return c.action.Name == "terminal.run" || c.reads && c.takes("peek") && !c.request.has("offset")
}

// read returns a piece of a stream, and notes how much lies beyond it.
func (c *call) read(ctx context.Context) (object, error) {
	reply, err := c.search(ctx)
	if reply == nil && err == nil {
		reply, err = c.send(ctx, c.request)
	}
	if err != nil || decode[bool](reply["eof"]) {
		return reply, err
	}
	if !c.takes("timeout") { // This is the history, where a search returns early only if it has found enough.
		c.notef("There may be more: read on from offset %s, or give a negative offset for the end.",
			reply["next_offset"])
		return reply, nil
	}
	last := c.with(object{
		"offset": encode(-1), "format": encode(messages.Base64),
		"timeout": nil, "grep": nil, "context": nil, "require_confirmation": nil,
	})
	// The piece may have been consumed, so it is returned even if this fails.
	end, _ := client.Decode[messages.Output](c.daemon.client.CallLine(ctx, messages.AppendLine(nil, last)))
	if next := decode[int64](reply["next_offset"]); end != nil && end.NextOffset > next {
		how := fmt.Sprint("read on from offset ", next)
		if c.consumes() {
			how = "call again"
		}
		c.notef("%d more bytes follow: %s, or give a negative offset for the end.", end.NextOffset-next, how)
	}
	return reply, nil
}

// search lets grep see the whole stream when what it finds fits max_bytes, which
// otherwise bounds what is searched. It gives nil if the read must go piece by piece.
func (c *call) search(ctx context.Context) (object, error) {
	if !c.request.has("grep") || c.consumes() || !c.takes("timeout") {
		return nil, nil
	}
	reply, err := c.send(ctx, c.with(object{"max_bytes": encode(messages.MaxBufferSize)}))
	if float64(len(decode[string](reply["data"]))) > decode[float64](c.request["max_bytes"]) {
		return nil, nil
	}
	return reply, err
}

// with returns the request with some members replaced.
func (c *call) with(changes object) object {
	request := maps.Clone(c.request)
	maps.Copy(request, changes)
	return request
}
