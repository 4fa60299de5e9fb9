package mcp

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/messages"
)

// These tests script the daemon, for what a real one cannot be made to do on cue. The rest are in e2e.

// hangUp, as a scripted reply, closes the connection.
type hangUp struct{}

type scripted struct {
	t       *testing.T
	session *sdk.ClientSession

	mu       sync.Mutex
	replies  []any
	requests []messages.Request // other than ping and daemon.info
}

func script(t *testing.T, replies ...any) *scripted {
	t.Parallel()
	dir, err := os.MkdirTemp("", "mcp") // t.TempDir can be too long for a socket
	check(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	listener, err := net.Listen("unix", filepath.Join(dir, "socket"))
	check(t, err)
	t.Cleanup(func() { listener.Close() })
	s := &scripted{t: t, replies: replies}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go s.serve(conn)
		}
	}()

	d := &daemon{client: client.New(listener.Addr().String()), cwd: "/project"}
	t.Cleanup(func() { d.client.Close() })
	near, far := sdk.NewInMemoryTransports()
	_, err = newFullServer(d).Connect(t.Context(), far, nil)
	check(t, err)
	s.session, err = sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), near, nil)
	check(t, err)
	t.Cleanup(func() { s.session.Close() })
	return s
}

func (s *scripted) serve(conn net.Conn) {
	defer conn.Close()
	for lines := bufio.NewScanner(conn); lines.Scan(); {
		env, err := messages.Decode(lines.Bytes())
		if err != nil {
			s.t.Errorf("%s: %v", lines.Bytes(), err)
			return
		}
		reply := s.next(env.Request)
		if reply == (hangUp{}) {
			return
		}
		failure, _ := reply.(*messages.Error)
		_, _ = conn.Write(messages.AppendReply(nil, nil, reply, failure))
	}
}

func (s *scripted) next(request messages.Request) (reply any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch request.(type) {
	case *messages.Ping, *messages.DaemonInfo:
		return messages.Done{}
	}
	s.requests = append(s.requests, request)
	if len(s.requests) > len(s.replies) {
		s.t.Errorf("one request too many: %+v", request)
		return hangUp{}
	}
	return s.replies[len(s.requests)-1]
}

func asked[R any](s *scripted, i int) *R {
	s.mu.Lock()
	defer s.mu.Unlock()
	return any(s.requests[i]).(*R)
}

// call returns a result's text and its structured content, and checks whether it is an error.
func (s *scripted) call(tool, arguments string, isError bool) (string, object) {
	s.t.Helper()
	params := &sdk.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)}
	result, err := s.session.CallTool(s.t.Context(), params)
	check(s.t, err)
	text := result.Content[0].(*sdk.TextContent).Text
	if result.IsError != isError {
		s.t.Fatalf("%s %s: isError is %v: %s", tool, arguments, result.IsError, text)
	}
	return text, decode[object](encode(result.StructuredContent))
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%.2000s", part, text)
		}
	}
}

func TestToolsComeFromTheTable(t *testing.T) {
	listed, err := script(t).session.ListTools(t.Context(), nil)
	check(t, err)
	tools := map[string]*sdk.Tool{}
	for _, tool := range listed.Tools {
		tools[tool.Name] = tool
		group, _, _ := strings.Cut(tool.Name, "_")
		if !slices.Contains([]string{"process", "terminal", "service", "workspace", "history"}, group) ||
			tool.Name == "history_delete" {
			t.Errorf("%s is offered", tool.Name)
		}
	}
	for _, action := range messages.Actions() {
		if tool := tools[toolName(action.Name)]; (tool != nil) != action.Is(messages.Agent) {
			t.Errorf("%s: offered is %v", action.Name, tool != nil)
		}
	}
	read, kill := tools["terminal_read"].Annotations, tools["terminal_kill"].Annotations
	if !read.ReadOnlyHint || *read.DestructiveHint || kill.ReadOnlyHint || !*kill.DestructiveHint {
		t.Errorf("the hints are %+v and %+v", read, kill)
	}
	contains(t, tools["terminal_create"].Description, "Drive it with terminal_run")
	contains(t, string(encode(tools["service_start"].InputSchema)),
		`"required":["name","command"]`, `"enum":["on-failure","always","never"]`, `"maximum":65535`,
		`"additionalProperties":{"type":"string"}`, `"items":{"type":"string"}`, `"default":30000`,
		"(ms, default 30000)", "(default 5, 0 to 1000000)")
	contains(t, string(encode(tools["process_stop"].InputSchema)), "process.stop_timeout_ms (ms)")
}

func TestBadArgumentsReachNoDaemon(t *testing.T) {
	s := script(t)
	for arguments, want := range map[string]string{
		`{"type":"daemon.stop"}`:       `unknown parameter "type"`,
		`{"id":"a","request_id":1}`:    `unknown parameter "request_id"`,
		`{"id":"a","timeout_ms":1}`:    `did you mean "timeout"?`,
		`{"id":"a","max_bytes":1e9}`:   "at most 262144",
		`{"id":"a","max_bytes":"all"}`: "must be an integer",
		`null`:                         `"id" is required`,
		`[]`:                           "must be an object",
	} {
		text, _ := s.call("terminal_read", arguments, true)
		contains(t, text, "invalid_params: ", want, "note: Correct")
	}
}

func TestNoWaitIsForEverUnlessItSaysSo(t *testing.T) {
	s := script(t, messages.Waited{}, messages.TerminalWaited{}, messages.Waited{})
	s.call("process_wait", `{"pid":7}`, false)
	s.call("terminal_wait", `{"id":"a","timeout":null}`, false)
	s.call("process_wait", `{"pid":7,"timeout":0}`, false)
	got := []messages.Millis{
		*asked[messages.ProcessWait](s, 0).Timeout,
		*asked[messages.TerminalWait](s, 1).Timeout,
		*asked[messages.ProcessWait](s, 2).Timeout,
	}
	if !slices.Equal(got, []messages.Millis{30000, 30000, 0}) {
		t.Errorf("the timeouts are %v", got)
	}
}

func TestCommandsBeginWhereTheServerWasStarted(t *testing.T) {
	s := script(t, messages.Started{}, messages.Started{}, messages.Started{})
	for i, c := range [][2]string{{"", "/project"}, {"src", "/project/src"}, {"/tmp", "/tmp"}} {
		s.call("process_start", fmt.Sprintf(`{"command":"ls","cwd":%q}`, c[0]), false)
		if got := asked[messages.ProcessStart](s, i).Cwd; got != c[1] {
			t.Errorf("cwd %q became %q", c[0], got)
		}
	}
}

func TestOnlyAWaitIsRepeatedAfterARestart(t *testing.T) {
	s := script(t, hangUp{}, hangUp{}, messages.Unavailable.Errorf("restarting"),
		messages.TerminalRan{Reason: "done", ExitCode: new(0), Output: "hi\n"})
	text, _ := s.call("terminal_run", `{"id":"a","command":"make"}`, true)
	contains(t, text, "unavailable: ", "may have taken effect", "terminal_run with only id")
	text, _ = s.call("terminal_run", `{"id":"a"}`, false)
	contains(t, text, "reason=done", "exit_code=0", "restarted during this call", "\n--- output\nhi")
	if left := *asked[messages.TerminalRun](s, 3).Timeout; left >= 30000 {
		t.Errorf("the wait began again, with %d ms", left)
	}
}

func TestAFailureKeepsWhatWasAchieved(t *testing.T) {
	failure := messages.Timeout.Errorf("it does not read")
	failure.Written = new(4096)
	text, structured := script(t, failure).call("terminal_write", `{"id":"a","data":"x"}`, true)
	contains(t, text, "timeout: it does not read", `"written":4096`)
	contains(t, string(encode(structured)), `"code":"timeout"`, `"written":4096`, `"notes":["terminal_list`)
}

func TestLongListsAreCutAndSaySo(t *testing.T) {
	row := messages.ProcessRow{Pid: 7, Name: "two\nlines", Command: strings.Repeat("é", 5000)}
	var history []string
	for i := range 100_000 {
		history = append(history, fmt.Sprint("line ", i))
	}
	s := script(t,
		messages.Processes{Processes: slices.Repeat([]messages.ProcessRow{row}, 500)},
		messages.Screen{Lines: []string{"$", "", ""}, Scrollback: history},
		messages.Terminals{Sessions: []messages.TerminalRow{{Args: history}}},
		messages.Waited{Match: strings.Repeat("x", 1<<20)},
	)
	for _, c := range [][]string{
		{"process_list", `{}`, "of 500 processes fit: narrow", `"two\nlines"`, "é…[9700 more bytes]"},
		{"terminal_screen", `{"id":"a"}`, "Only the last ", "of 100000 scrollback", "line 99998\nline 99999"},
		{"terminal_list", `{}`, `"line 0"`, " more]"},
		{"process_wait", `{"pid":7}`, "x…[1044480 more bytes]"},
	} {
		text, structured := s.call(c[0], c[1], false)
		contains(t, text, c[2:]...)
		if size := max(len(text), len(encode(structured))); size > maxArray+1024 {
			t.Errorf("%s gave %d bytes", c[0], size)
		}
	}
}
