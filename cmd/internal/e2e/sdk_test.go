//go:build clients

package e2e

// These tests need the tools that `make clients` installs. In testdata/sdk, scenarios.* drive each module against a
// daemon, and wrong.* have calls that the type checkers must reject.

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/deskbrid/deskbrid/messages"
)

// sdkProject is a folder with both modules and the files of testdata/sdk.
type sdkProject struct {
	t          *testing.T
	dir, tools string
}

func newSDKProject(t *testing.T) sdkProject {
	tools, err := filepath.Abs(filepath.Join(moduleRoot, "bin/clients"))
	check(t, err)
	needFile(t, filepath.Join(tools, "python"))
	needFile(t, filepath.Join(tools, "node_modules"))
	p := sdkProject{t, t.TempDir(), tools}
	check(t, os.CopyFS(p.dir, os.DirFS("testdata/sdk")))
	check(t, os.Symlink(filepath.Join(tools, "node_modules"), filepath.Join(p.dir, "node_modules")))
	p.write("deskbrid.py", p.run(binary(t, "deskbrid"), "sdk", "python"))
	p.write("deskbrid.mts", p.run(binary(t, "deskbrid"), "sdk", "typescript"))
	return p
}

func (p sdkProject) write(name, text string) {
	check(p.t, os.WriteFile(filepath.Join(p.dir, name), []byte(text), 0o644))
}

func (p sdkProject) run(program string, args ...string) string {
	p.t.Helper()
	cmd := exec.CommandContext(p.t.Context(), program, args...)
	cmd.Dir = p.dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		p.t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

func (p sdkProject) mypy(files ...string) {
	p.t.Helper()
	p.run(p.tools+"/python/bin/mypy", append([]string{"--strict"}, files...)...)
}

// tsc compiles the files. It also has the stricter options that a user's project may have.
func (p sdkProject) tsc(files ...string) {
	p.t.Helper()
	options := strings.Fields(`--strict --erasableSyntaxOnly --verbatimModuleSyntax --exactOptionalPropertyTypes
		--noUncheckedIndexedAccess --noImplicitOverride --noPropertyAccessFromIndexSignature --noUnusedLocals
		--declaration --target es2022 --module nodenext --rewriteRelativeImportExtensions`)
	p.run(p.tools+"/node_modules/.bin/tsc", append(options, files...)...)
}

func TestClientSDKPassesTheCheckersAndWrongCallsDoNot(t *testing.T) {
	t.Parallel()
	p := newSDKProject(t)
	p.write("greet.py", docBlock(t, "clients.md", "import deskbrid\n"))
	p.mypy("deskbrid.py", "scenarios.py", "wrong.py", "greet.py")
	p.run(p.tools+"/python/bin/ruff", "check", "deskbrid.py", "scenarios.py")
	p.tsc("deskbrid.mts", "wrong.mts")
}

func TestClientSDKPython(t *testing.T) {
	t.Parallel()
	p := newSDKProject(t)
	runSDKScenarios(t, p.tools+"/python/bin/python", "-X", "dev", p.dir+"/scenarios.py")
}

func TestClientSDKTypeScript(t *testing.T) {
	t.Parallel()
	p := newSDKProject(t)
	p.write("greet.mts", docBlock(t, "clients.md", `from "./deskbrid.mts"`))
	p.tsc("scenarios.mts", "greet.mts")
	runSDKScenarios(t, need(t, "node"), p.dir+"/scenarios.mjs")

	greeted := startDaemon(t).sh("node " + p.dir + "/greet.mjs")
	expectSame(t, greeted, outcome{stdout: "input Name?\ndone 0 Hello, Ada\nnot_found\n"})
}

// runSDKScenarios gives each scenario its own daemon. A scenario must print nothing, not even a warning of a leak.
func runSDKScenarios(t *testing.T, program string, args ...string) {
	for name, options := range map[string][]option{
		"errors": nil, "options": nil, "events": nil, "concurrent": nil, "cancel": nil, "restart": nil, "large": nil,
		"takeover": nil, "peers": {withMockPeers()}, "trust": {unprivileged()},
	} {
		t.Run(name, func(t *testing.T) {
			if name == "trust" {
				needsRoot(t)
			}
			d := startDaemon(t, options...)
			expectSame(t, d.sh("exec "+messages.CommandLine(program, append(args, name))), outcome{})
		})
	}
}

// withMockPeers puts sockets in the daemon's home, each of which answers one request in a way that is hard to provoke.
func withMockPeers() option {
	const event = `{"event":"process.started","time":"2026-06-27T12:00:00Z"}` + "\n"
	return func(d *daemon) {
		for name, answer := range map[string]string{
			"full.sock":  `{"ok":false,"error":{"code":"limit_reached","message":"too many connections"}}` + "\n",
			"cut.sock":   `{"ok":true,"request_id":1,"data":"ab`,
			"other.sock": "HTTP/1.1 400 Bad Request\r\n",
			"flood.sock": strings.Repeat(event, 5000) + `{"ok":true,"request_id":1,"events":[]}` + "\n",
		} {
			listener, err := net.Listen("unix", d.path(name))
			check(d.t, err)
			d.t.Cleanup(func() { listener.Close() })
			go func() {
				if conn, err := listener.Accept(); err == nil {
					defer conn.Close()
					// The scenario notices if either of these fails.
					_, _ = bufio.NewReader(conn).ReadString('\n')
					_, _ = io.WriteString(conn, answer)
				}
			}()
		}
	}
}

// wireSamples holds what a daemon has sent, as typed constants in both languages. The checkers reject a constant with
// a field that is missing, unknown or of another type, such as a null list.
type wireSamples struct {
	conn               *rawConn
	count              int
	python, typeScript strings.Builder
}

func (s *wireSamples) add(typeName, value string) {
	s.count++
	fmt.Fprintf(&s.python, "sample%d: deskbrid.%s = %s\n", s.count, typeName, value)
	fmt.Fprintf(&s.typeScript, "export const sample%d: deskbrid.%s = %s;\n", s.count, typeName, value)
}

// ask sends a request, and keeps its reply and the events before that. It returns nil for a failure.
func (s *wireSamples) ask(t *testing.T, request string) (reply map[string]any) {
	envelope, err := messages.Decode([]byte(request))
	if err != nil {
		return nil
	}
	line := s.conn.ask(request)
	for ; headerOf(t, line).OK == nil; line = s.conn.receive() {
		s.add("Event", line)
	}
	if !*headerOf(t, line).OK {
		return nil
	}
	replyType := reflect.TypeOf(messages.ActionOf(envelope.Request).NewReply()).Elem()
	s.add(replyType.Name(), "{"+strings.TrimPrefix(strings.TrimPrefix(line, `{"ok":true`), ","))
	check(t, json.Unmarshal([]byte(line), &reply))
	return reply
}

func (s *wireSamples) must(t *testing.T, format string, args ...any) map[string]any {
	t.Helper()
	reply := s.ask(t, fmt.Sprintf(format, args...))
	if reply == nil {
		t.Fatalf("failed: "+format, args...)
	}
	return reply
}

// askEveryQuery gives each query the values that it requires, and the optional ones that it takes. A query that
// needs some other value fails, and gives no sample.
func (s *wireSamples) askEveryQuery(t *testing.T, required map[string]any) {
	optional := map[string]any{
		"timeout": 0, "duration": 1, "all": true, "tracked": true, "styles": true, "scrollback": 5,
	}
	for _, action := range messages.Actions() {
		if !action.Is(messages.Query) {
			continue
		}
		request := map[string]any{"type": action.Name}
		for _, param := range action.Params {
			if request[param.Name] = optional[param.Name]; param.Required {
				request[param.Name] = required[param.Name]
			}
		}
		s.ask(t, strings.TrimSpace(string(messages.AppendLine(nil, request))))
	}
}

func TestClientSDKTypesFitRealReplies(t *testing.T) {
	t.Parallel()
	p, d := newSDKProject(t), startDaemon(t)
	s := &wireSamples{conn: d.raw()}
	s.must(t, `{"type":"event.subscribe","events":["*"]}`)
	s.askEveryQuery(t, nil) // An empty list is the most likely to be null.

	started := s.must(t, `{"type":"process.start","command":"cat","stdin":true,"capture":true,"workspace":"shop"}`)
	subjects := map[string]any{"id": "work", "name": "web", "path": "worker/terminals"}
	maps.Copy(subjects, started)
	s.must(t, `{"type":"process.write","pid":%.f,"data":"hello"}`, started["pid"])
	s.must(t, `{"type":"process.exists","name":"cat"}`)
	s.must(t, `{"type":"process.run","command":"sleep","args":["60"],"kill_after":1}`)
	s.must(t, `{"type":"service.start","name":"web","command":"sleep","args":["60"],"client":"test"}`)
	s.must(t, `{"type":"service.start","name":"broken","command":"false","restart":"never","ready":{"port":1}}`)
	s.must(t, `{"type":"terminal.create","name":"work","command":"bash","args":["--norc"]}`)
	s.must(t, `{"type":"terminal.run","id":"work","command":"printf '\\e[31ma\\e[48;2;1;2;3mb\\e[m\\n'"}`)
	s.must(t, `{"type":"terminal.run","id":"work","command":"read -sp Password:"}`)
	s.must(t, `{"type":"terminal.run","id":"work","ask_user":"Please log in.","timeout":200}`)
	d.raw().send(`{"type":"process.run","command":"true","require_confirmation":true}`)
	await(t, "the request to be held", func() bool { return len(must(d, &messages.ConfirmationList{}).Pending) == 1 })
	s.askEveryQuery(t, subjects)

	s.must(t, `{"type":"debug.trace","path":"worker/services"}`)
	s.must(t, `{"type":"service.stop","name":"web"}`)
	s.must(t, `{"type":"process.stop","pid":%.f}`, started["pid"])
	s.must(t, `{"type":"workspace.stop","name":"shop"}`)
	s.must(t, `{"type":"terminal.run","id":"work","keys":["Enter"]}`)
	s.must(t, `{"type":"terminal.run","id":"work","command":"exit"}`)
	s.askEveryQuery(t, subjects)
	s.must(t, `{"type":"history.delete","in_workspace":"shop"}`)

	t.Logf("checking %d replies and events", s.count)
	p.write("samples.py", "import deskbrid\ntrue, false, null = True, False, None\n"+s.python.String())
	p.write("samples.mts", `import type * as deskbrid from "./deskbrid.mts";`+"\n"+s.typeScript.String())
	p.mypy("--pretty", "samples.py")
	p.tsc("--pretty", "samples.mts")
}
