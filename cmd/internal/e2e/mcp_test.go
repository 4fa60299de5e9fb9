package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/BurntSushi/toml"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/messages"
)

// agent is the SDK's client, connected to a `deskbrid mcp`.
type agent struct {
	*mcp.ClientSession
	d *daemon
}

// agent runs the server in a folder of the daemon's home.
func (d *daemon) agent(dir string, args ...string) agent {
	d.t.Helper()
	server := d.command("deskbrid", args...)
	server.Dir = d.path(dir)
	check(d.t, os.MkdirAll(server.Dir, 0o755))
	mcpClient := mcp.NewClient(&mcp.Implementation{Name: "e2e"}, nil)
	session, err := mcpClient.Connect(d.ctx(), &mcp.CommandTransport{Command: server}, nil)
	check(d.t, err)
	d.t.Cleanup(func() { session.Close() })
	return agent{session, d}
}

func (a agent) try(ctx context.Context, tool, arguments string) (*mcp.CallToolResult, error) {
	return a.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
}

// use calls a tool whose text must match. The text of a tool error begins with "error ".
func (a agent) use(tool, arguments, pattern string) *mcp.CallToolResult {
	a.d.t.Helper()
	result, err := a.try(a.d.ctx(), tool, arguments)
	check(a.d.t, err)
	text := result.Content[0].(*mcp.TextContent).Text
	if result.IsError {
		text = "error " + text
	}
	if !regexp.MustCompile("(?s)"+pattern).MatchString(text) || result.IsError != strings.HasPrefix(pattern, "^error") {
		a.d.t.Fatalf("%s %s gave\n%.2000s\nwhich does not match %s", tool, arguments, text, pattern)
	}
	return result
}

func structuredAs[R any](t testing.TB, result *mcp.CallToolResult) (reply R) {
	t.Helper()
	check(t, json.Unmarshal(messages.AppendLine(nil, result.StructuredContent), &reply))
	return reply
}

func TestMCPRunsACommandAndAnswersItsPrompt(t *testing.T) {
	t.Parallel()
	need(t, "bash")
	d := newDaemon(t)
	d.stopDetached()
	a := d.agent("project", "mcp")
	a.use("terminal_create", `{"command":"bash","name":"work"}`,
		`^id=pty_\w+ pid=\d+ run_id=run_\w+\nnote: No daemon was running`)
	result := a.use("terminal_run", `{"id":"work","command":"echo hi; (exit 3)"}`,
		`^reason=done .*exit_code=3 .*\n--- output\nhi$`)
	ran := structuredAs[messages.TerminalRan](t, result)
	if ran.Output != "hi\n" || *ran.ExitCode != 3 || ran.Cwd != d.path("project") {
		t.Errorf("the structured content is %+v", ran)
	}
	a.use("terminal_run", `{"id":"work","command":"read -p 'Name? ' name; echo \"hello $name\""}`,
		`^reason=input .*prompt="?Name\?.*note: It waits for input`)
	a.use("terminal_run", `{"id":"work","command":"true"}`, `^error busy: .*note: terminal_list`)
	a.use("terminal_run", `{"id":"work","data":"Ada\n"}`, `^reason=done .*exit_code=0 .*hello Ada$`)

	check(t, a.Close())
	a = d.agent("other", "mcp")
	a.use("terminal_run", `{"id":"work","command":"echo $name"}`, `^reason=done [^\n]*\n--- output\nAda$`)
	a.use("process_run", `{"command":"pwd"}`, `\n--- stdout\n/.*/other$`)
	a.use("process_run", `{"command":"ls -l"}`, `^error spawn_failed: .*arguments go in args`)
	a.use("terminal_kill", `{"id":"work"}`, `exit_code=`)
	a.use("terminal_screen", `{"id":"work"}`, `^error not_found: `)
	a.use("terminal_list", `{}`, `^no sessions$`)
}

func TestMCPServersRaceToStartOneDaemon(t *testing.T) {
	t.Parallel()
	d := newDaemon(t, withEnv("DESKBRID_SOCKET="))
	d.socket = d.path("named.sock")
	d.client = client.New(d.socket)
	d.stopDetached()
	var calls sync.WaitGroup
	ctx := d.ctx()
	for _, a := range []agent{d.agent(".", "mcp", "--socket", d.socket), d.agent(".", "mcp", "--socket", d.socket)} {
		for range 2 {
			calls.Go(func() {
				if result, err := a.try(ctx, "terminal_create", `{"command":"cat"}`); err != nil || result.IsError {
					t.Errorf("got %s, %v", messages.AppendLine(nil, result), err)
				}
			})
		}
	}
	calls.Wait()
	if sessions := must(d, &messages.TerminalList{}).Sessions; len(sessions) != 4 {
		t.Errorf("the daemon has %d terminals", len(sessions))
	}
}

func TestMCPSaysWhyThereIsNoDaemon(t *testing.T) {
	t.Parallel()
	d := newDaemon(t, withConfig("process.max_trakced = 1"))
	d.agent(".", "mcp").use("terminal_list", `{}`,
		`^error unavailable: .*none could be started.*max_trakced.*Nothing was sent`)
	d.writeFile(d.config, "")
	d.agent(".", "mcp", "--remote").use("terminal_list", `{}`,
		`^error unavailable: no daemon answers at .*Nothing was sent`)
}

// waiting starts a call on a terminal, and returns once the terminal's actor has it.
func (a agent) waiting(ctx context.Context, id, tool, arguments string) <-chan *mcp.CallToolResult {
	ended := make(chan *mcp.CallToolResult, 1)
	go func() {
		result, err := a.try(ctx, tool, arguments)
		if err != nil && !errors.Is(err, context.Canceled) {
			a.d.t.Error(err)
		}
		ended <- result
	}()
	a.awaitWaiters(id, 1)
	return ended
}

func (a agent) awaitWaiters(id string, n int) {
	a.d.t.Helper()
	await(a.d.t, fmt.Sprint(n, " waiters"), func() bool {
		return len(must(a.d, &messages.DebugInspect{Actor: messages.Actor{Path: id}}).Waiters) == n
	})
}

func TestMCPCancelEndsTheWaitAndConsumesNothing(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	a, id := d.agent(".", "mcp"), d.createTerminal("cat")
	ctx, cancel := context.WithCancel(d.ctx())
	ended := a.waiting(ctx, id, "terminal_read", fmt.Sprintf(`{"id":%q,"timeout":600000}`, id))
	cancel()
	<-ended
	a.awaitWaiters(id, 0)
	d.write(id, "kept")
	a.use("terminal_read", fmt.Sprintf(`{"id":%q,"timeout":20000}`, id), `\n--- data\nk`)
}

func TestMCPEndsItsWaitsWhenItsClientLeaves(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	id := d.createTerminal("cat")
	server := d.command("deskbrid", "mcp")
	input, err := server.StdinPipe()
	check(t, err)
	check(t, server.Start())
	fmt.Fprintln(input, `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18",`+
		`"capabilities":{},"clientInfo":{"name":"raw","version":"1"}}}`)
	fmt.Fprintln(input, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	fmt.Fprintf(input, `{"jsonrpc":"2.0","id":2,"method":"tools/call",`+
		`"params":{"name":"terminal_read","arguments":{"id":%q,"timeout":600000}}}`+"\n", id)
	agent{d: d}.awaitWaiters(id, 1)
	input.Close()
	check(t, server.Wait())
	agent{d: d}.awaitWaiters(id, 0)
}

func TestMCPCarriesOnAcrossAWorkerRestart(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	a, id := d.agent(".", "mcp"), d.createTerminal("cat")
	ended := a.waiting(d.ctx(), id, "terminal_wait", fmt.Sprintf(`{"id":%q,"screen":"later"}`, id))
	d.killWorker()
	a.use("terminal_write", fmt.Sprintf(`{"id":%q,"data":"later"}`, id), `^written=5$`)
	if waited := structuredAs[messages.TerminalWaited](t, <-ended); waited.Match != "later" {
		t.Errorf("the wait gave %+v", waited)
	}
	must(d, &messages.DaemonRestart{})
	a.use("terminal_screen", fmt.Sprintf(`{"id":%q}`, id), `\n--- lines\nlater$`)
}

func TestMCPDoesNotUndoAStop(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	a, id := d.agent(".", "mcp"), d.createTerminal("cat")
	ended := a.waiting(d.ctx(), id, "terminal_wait", fmt.Sprintf(`{"id":%q,"screen":"never"}`, id))
	d.stop()
	<-ended
	if _, err := try(d, &messages.DaemonStop{}); err == nil {
		t.Error("the wait started another daemon")
	}
}

func TestMCPBoundsOutputAndLosesNone(t *testing.T) {
	t.Parallel()
	a := startDaemon(t).agent(".", "mcp")
	result := a.use("process_run", `{"command":"seq","args":["50000"]}`,
		`omitted_bytes=\d+\nnote: The middle.*\n--- stdout\n1\n.*\n50000$`)
	ran := structuredAs[messages.Ran](t, result)
	a.use("process_read", fmt.Sprintf(`{"pid":%d,"offset":0,"grep":"^43210$"}`, ran.Pid), `\n--- data\n43210$`)
	a.use("process_read", fmt.Sprintf(`{"pid":%d,"offset":0,"grep":"."}`, ran.Pid),
		`^next_offset=32\d\d\d\nnote: \d+ more bytes follow`)

	var all string
	for piece := (messages.Output{}); !piece.EOF; all += piece.Data {
		result := a.use("process_read", fmt.Sprintf(`{"pid":%d}`, ran.Pid), `^eof=true|more bytes follow`)
		piece = structuredAs[messages.Output](t, result)
		if len(piece.Data) > 32<<10 {
			t.Fatalf("a read gave %d bytes", len(piece.Data))
		}
	}
	if all != a.d.sh("seq 50000").stdout {
		t.Errorf("the pieces, %d bytes in all, are not the output", len(all))
	}
}

func TestMCPPageIsTrue(t *testing.T) {
	t.Parallel()
	type servers map[string]struct {
		Command string
		Args    []string
	}
	var inJSON struct{ MCPServers servers }
	var inTOML struct {
		Servers servers `toml:"mcp_servers"`
	}
	check(t, json.Unmarshal([]byte(docBlock(t, "mcp.md", "mcpServers")), &inJSON))
	check(t, toml.Unmarshal([]byte(docBlock(t, "mcp.md", "mcp_servers")), &inTOML))
	server := inJSON.MCPServers["deskbrid"]
	if server.Command != "deskbrid" || !reflect.DeepEqual(inJSON.MCPServers, inTOML.Servers) {
		t.Fatalf("the configs are %v and %v", inJSON, inTOML)
	}
	d := startDaemon(t)
	for name, args := range map[string][]string{"mcp.md": server.Args, "mcp-full.md": {"mcp"}} {
		listed, err := d.agent(".", args...).ListTools(d.ctx(), nil)
		check(t, err)
		page, err := os.ReadFile(moduleRoot + "/docs/" + name)
		check(t, err)
		for _, tool := range listed.Tools {
			if !strings.Contains(string(page), "`"+tool.Name+"`") {
				t.Errorf("%s lacks %s", name, tool.Name)
			}
		}
	}
}

func TestOneMCPServerCannotTakeEveryConnection(t *testing.T) {
	t.Parallel()
	needsDescriptors(t, 5000)
	d := startDaemon(t)
	a, id := d.agent(".", "mcp"), d.createTerminal("cat")
	wait := fmt.Sprintf(`{"id":%q,"timeout":60000}`, id)
	var calls sync.WaitGroup
	defer calls.Wait()
	for range 1024 {
		ctx := d.ctx()
		calls.Go(func() { _, _ = a.try(ctx, "terminal_wait", wait) })
	}
	d.awaitParked(id, 1024)
	a.use("terminal_wait", wait, "^error .*1024 calls are in flight")
	must(d, &messages.TerminalKill{Terminal: terminal(id)})
	calls.Wait()
	a.use("terminal_list", `{}`, "")
}
