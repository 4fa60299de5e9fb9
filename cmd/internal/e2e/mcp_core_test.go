package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/deskbrid/deskbrid/messages"
)

// coreAgent has the core tools, in the folder and the workspace shop.
type coreAgent struct{ agent }

func (d *daemon) coreAgent() coreAgent {
	return coreAgent{d.agent("shop", "mcp", "--tools", "core", "--workspace", "shop")}
}

// expect calls a tool, and returns what stands for each … in the text that it must give.
func (a coreAgent) expect(tool, arguments, want string) []string {
	a.d.t.Helper()
	return like(a.d.t, a.call(tool, arguments), want)
}

func (a coreAgent) call(tool, arguments string) string {
	a.d.t.Helper()
	result, err := a.try(a.d.ctx(), tool, arguments)
	check(a.d.t, err)
	text := result.Content[0].(*mcp.TextContent).Text
	if len(result.Content) != 1 || result.StructuredContent != nil || len(text) > 8<<10 {
		a.d.t.Errorf("%s %s gave more than one text of 8 KiB: %d bytes", tool, arguments, len(text))
	}
	if result.IsError {
		return "error " + text
	}
	return text
}

func command(line string, more ...string) string {
	quoted, _ := json.Marshal(line)
	return "{" + strings.Join(append([]string{`"command":` + string(quoted)}, more...), ",") + "}"
}

func TestCoreToolsAreSixAndSmall(t *testing.T) {
	t.Parallel()
	a := startDaemon(t).coreAgent()
	listed, err := a.ListTools(a.d.ctx(), nil)
	check(t, err)
	var names []string
	for _, tool := range listed.Tools {
		names = append(names, tool.Name)
	}
	expectSame(t, names, []string{"output", "run", "screen", "serve", "status", "stop"})
	if size := len(messages.AppendLine(nil, listed)) + len(a.InitializeResult().Instructions); size > 6000 {
		t.Errorf("the tools and the instructions take %d bytes", size)
	}
}

func TestCoreRunsInItsFolderWithItsVariablesAndSaysLittle(t *testing.T) {
	t.Parallel()
	d := newDaemon(t)
	d.stopDetached()
	d.writeFile(".bashrc", "exec cat")
	withEnv("OF_THE_SERVER=1", "PAGER=less")(d)
	a := coreAgent{d.agent("shop", "mcp", "--tools", "core")}
	a.expect("run", command("echo $PWD $OF_THE_SERVER $PAGER $COLUMNS '  '; echo"),
		"reason=done exit_code=0\n--- output\n"+d.path("shop")+" 1 cat 120")
	a.expect("run", command("cd /; false"), "reason=done exit_code=1 cwd=/")
	a.expect("run", `{"command":"true","data":"","keys":[],"pattern":"","terminal":"","timeout":900000,"grep":null}`,
		"reason=done exit_code=0")
	a.expect("run", command("read -p 'A? ' a; read -p 'B? ' b; echo $a$b"),
		"reason=input prompt=\"A? \"\nnote: Answer with data…\n--- output\nA?")
	a.expect("run", `{"data":"1\n"}`, "reason=input prompt=\"B? \"\n--- output\n1\nB?")
	a.expect("run", command("true"), "error busy: …give another terminal name.")
	a.expect("run", `{"data":"2","keys":["Enter"]}`, "reason=done exit_code=0\n--- output\n2\n12")

	a.expect("run", command("sleep 300", `"timeout":0`, `"terminal":"slow"`),
		`reason=timeout…To wait on, call run {"terminal":"slow"}.…`)
	a.expect("run", `{"terminal":"slow","timeout":0}`, "reason=timeout")
	a.expect("run", `{"terminal":"slow","keys":["C-c"]}`, "reason=done exit_code=130…")
	a.expect("run", command("exit 4"), "reason=exit exit_code=4…")
	a.expect("run", command("pwd"), "reason=done exit_code=0\nnote: …a new shell…\n--- output\n"+d.path("shop"))
	like(t, d.workspaceNames()[0], "shop-…")
}

func TestCoreNamesWhatIsWrongWithACall(t *testing.T) {
	t.Parallel()
	a := startDaemon(t).coreAgent()
	for _, c := range [][3]string{
		{"run", `{"cmd":"ls"}`, `invalid_params: unknown parameter "cmd"; run takes ["command" …`},
		{"run", `{"keys":"Enter"}`, `invalid_params: parameter "keys" must be of the type array of strings`},
		{"run", `{"command":"ls","data":"y"}`, `invalid_params: …cannot go with data…`},
		{"run", `{"command":"ls","timeout":-1}`, `invalid_params: …"timeout"…`},
		{"run", `{}`, `not_found: there is no terminal "main"; a command opens it…`},
		{"screen", `{"pattern":"("}`, `invalid_params: parameter "pattern" …`},
		{"serve", `{"name":"web"}`, `not_found: …serve with a command starts one…`},
		{"serve", `{"command":"true"}`, `invalid_params: parameter "name" is required`},
		{"output", `{}`, `invalid_params: give either…`},
		{"output", `{"run_id":"7"}`, `not_found: …`},
		{"stop", `{"all":true,"service":"web"}`, `invalid_params: give exactly one…`},
	} {
		a.expect(c[0], c[1], "error "+c[2])
	}
}

func TestCoreLeavesNoOutputOutOfReach(t *testing.T) {
	t.Parallel()
	a := startDaemon(t).coreAgent()
	call := a.expect("run", command("seq 3000; echo 'error: here'; seq 3000; false"),
		"reason=done exit_code=1\nnote: … bytes were left out: output {…} with grep…\n--- output\n1\n2\n…\n3000")[1]
	a.expect("output", "{"+call+`,"grep":"error","context":1}`, "exit_code=1 …\n--- output\n3000\nerror: here\n1")
	a.expect("output", "{"+call+`,"grep":"warning"}`, "…\nnote: No line matches.")
	a.expect("output", "{"+call+"}", "…\nnote: This is the end.…\n2999\n3000")

	// Each of these bytes becomes three in the text.
	call = a.expect("run", command(`for i in $(seq 500); do printf '%s\377\377\377\377\377\377\377\377\377|' $i; done`),
		"…output {…} with grep…")[1]
	var all, want string
	for i := range 500 {
		want += fmt.Sprint(i+1, strings.Repeat("\ufffd", 9), "|")
	}
	for offset := []string{"", "0"}; offset != nil; {
		page := a.call("output", "{"+call+`,"offset":`+offset[1]+"}")
		all += like(t, page, "…\n--- output\n…")[1]
		offset = regexp.MustCompile(`with offset (\d+)`).FindStringSubmatch(page)
	}
	expectSame(t, all, want)

	wide := `printf '\033[?1049h'; for i in $(seq 2300); do printf '😀'; done; read -sn1`
	a.expect("run", command("seq 2000; "+wide), "reason=input…cut to fit; output {\"run_id\"…😀")
}

func TestCoreMarksWhatIsHighlighted(t *testing.T) {
	t.Parallel()
	a := startDaemon(t).coreAgent()
	const dialog = `printf '\033[?1049h\033[H\033[44m'; for row in a b c; do echo $row; done
		printf '日本 \033[41m<Y\033[1mes>\033[44m <No>\033[m\n\033[7mpicked  \033[m x'; read -sn1`
	const shown = "--- screen\na\nb\nc\n日本 «<Yes>» <No>\n«picked»   x"
	a.expect("run", command(dialog), "reason=input cursor=row5,col11\nnote: …\n"+shown)
	a.expect("screen", `{"pattern":"picked"}`, "reason=screen cursor=row5,col11\n"+shown)
	a.expect("screen", `{"pattern":"never","timeout":0}`, "reason=timeout …make this call again.\n"+shown)
}

func TestCoreLeadsASecretToThePerson(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withRecords())
	a := coreAgent{d.agent("shop", "mcp", "--tools", "core", "--socket", d.socket)}
	a.expect("run", command(d.writeFile("sudo", likeSudo)),
		"reason=input prompt=… secret=true\nnote: …`deskbrid answer --socket "+d.socket+"`…ask_user.\n…")
	a.expect("run", `{"ask_user":"I need root","timeout":300}`, "reason=timeout\nnote: The user has yet to…run {}.")
	await(t, "the question", func() bool { return len(d.questions()) == 1 })
	a.expect("status", `{}`, "…\n--- waiting for the user …\na question in main: \"I need root\"\n…")
	must(d, answerOf(d.questions()[0], password))
	d.expectPasswordNowhere(a.expect("run", `{}`, "reason=done exit_code=0\n--- output\n…"+accepted))
}

func TestCoreServesAndTellsOnceOfWhatHappensMeanwhile(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	shop, open, port := d.in("shop"), d.newGate(), vacantPort(t)
	must(shop, serviceOf("old", "exit 1"))
	shop.awaitService("old", messages.ServiceBackoff, 0)
	must(shop, &messages.ServiceStop{Service: messages.Service{Name: "old"}})
	a := d.coreAgent()
	a.expect("serve", command("echo no config; exit 3", `"name":"web"`),
		"reason=failed exit_code=3\nnote: It has ended: …\n--- output\nno config")
	listens := fmt.Sprint("test -t 1 && echo on a terminal; exec ", need(t, "nc"), " -lk 127.0.0.1 ", port)
	ready := fmt.Sprintf("reason=ready ports=[%d]\n--- output\non a terminal", port)
	a.expect("serve", command(listens, `"name":"web"`, fmt.Sprint(`"port":`, port)), ready)
	a.expect("serve", command(listens, `"name":"web"`, `"port":70000`), "error invalid_params: …")
	a.expect("serve", `{"name":"web","port":1}`, `error invalid_params: …need "command"…`)
	a.expect("serve", `{"name":"web"}`, ready)
	a.expect("run", command("read _ <../gate; read -p 'Sure? '; exit 9", `"terminal":"job"`, `"timeout":0`),
		"reason=timeout…")
	a.expect("status", `{}`, fmt.Sprintf("workspace=shop ports=[%d]\n--- terminals\njob state=…\n--- services\n"+
		"old state=stopped…\nweb state=ready command=… ports=[%[1]d]\n--- recent runs\nrun_…", port))

	d.signalOwn(*shop.serviceRow("web").Pid, syscall.SIGKILL)
	shop.awaitService("web", messages.ServiceFailed, 1)
	open()
	await(t, "the prompt", func() bool {
		return must(shop, &messages.TerminalList{ID: "job"}).Sessions[0].State == messages.StateInput
	})
	shop.record("exit 5")
	d.in("blog").record("exit 6")
	d.killWorker()
	a.expect("run", command("true"), "reason=done exit_code=0\nmeanwhile: The service web has failed: …\n"+
		"meanwhile: In the terminal job, a program waits for input at \"Sure? \".\n"+
		"meanwhile: \"sh -c 'exit 5'\" has ended with 5; its run_id is run_….")
	a.expect("run", command("true"), "reason=done exit_code=0")
	a.expect("output", `{"service":"web"}`, "exit_code=137 next_offset=15 size=15\n--- output\non a terminal")

	d.write("shop/job", "\n")
	d.awaitTerminal("shop/job", messages.TerminalWait{})
	a.expect("run", command("true"), "reason=done exit_code=0\nmeanwhile: In the terminal job, "+
		`"read _ <../gate; read -p 'Sure? '; exit 9" has ended with 9.`)
}

func TestCoreTellsWhatNoResultSaysAndNothingThatOneDoes(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	a, shop := d.coreAgent(), d.in("shop")
	d.shell("mkfifo go")
	unwatched := func(line string) {
		t.Helper()
		a.expect("run", command("read _ <../go; "+line, `"timeout":0`), "reason=timeout…")
		d.shell("echo >go")
		await(t, "it to end or ask", func() bool {
			row := must(shop, &messages.TerminalList{ID: "main"}).Sessions[0]
			return row.LastRun.ExitCode != nil || row.State == messages.StateInput
		})
	}
	unwatched("false")
	a.expect("run", command("true"), "reason=done exit_code=0\nmeanwhile: …false\" has ended with 1; its run_id is ….")
	unwatched("echo why; false")
	run := must(shop, &messages.TerminalList{ID: "main"}).Sessions[0].LastRun.RunID
	a.expect("output", `{"run_id":"`+string(run)+`"}`, "exit_code=1 next_offset=5 size=5\n--- output\nwhy")
	unwatched("clear; read -p Sure?")
	a.expect("screen", `{}`, "cursor=row1,col6\n--- screen\nSure?")
	a.expect("run", `{"data":"\n"}`, "reason=done exit_code=0…")

	results, ctx := make([]string, 6), d.ctx()
	var calls sync.WaitGroup
	for i := range results {
		line := "touch $$.pid; until test $(ls *.pid | wc -l) = 6; do sleep 0.01; done; false"
		calls.Go(func() {
			if result, err := a.try(ctx, "run", command(line, fmt.Sprintf(`"terminal":"t%d"`, i))); err == nil {
				results[i] = result.Content[0].(*mcp.TextContent).Text
			}
		})
	}
	calls.Wait()
	expectSame(t, slices.Compact(results), []string{"reason=done exit_code=1"})

	for _, name := range []string{"db", "web"} {
		a.expect("serve", command("echo up; exec sleep 300", `"pattern":"up"`, `"name":"`+name+`"`), "reason=ready…")
	}
	must(shop, &messages.ServiceStop{Service: messages.Service{Name: "web"}})
	a.expect("run", command("true"), "reason=done exit_code=0\nmeanwhile: The service web has been stopped.")
	a.expect("stop", `{"service":"db"}`, "reason=stopped")
	a.expect("run", command("true"), "reason=done exit_code=0")
}

func TestNewsIsOfWhatAStoppedDaemonTookAndNotOfItsHistory(t *testing.T) {
	t.Parallel()
	d := newDaemon(t)
	d.stopDetached()
	d.shell("deskbrid exec false || deskbrid daemon.stop")
	a := d.agent(".", "mcp")
	const started = `\nnote: No daemon[^\n]*`
	a.use("service_start", `{"name":"web","command":"sleep","args":["300"]}`, `^name=web [^\n]*`+started+`$`)
	d.shell("deskbrid daemon.stop")
	a.use("service_list", `{}`, `^no services`+started+`\nnote: Meanwhile: The service web has been stopped.$`)
}

func TestFullToolsTellOfWhatHappensMeanwhileToo(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	a, open := d.agent(".", "mcp"), d.newGate()
	a.use("process_run", `{"command":"false"}`, `^[^\n]*exit_code=1[^\n]*$`)
	started := a.use("process_start", `{"command":"read _ <gate","shell":true}`, `^pid=[^\n]*$`)
	a.use("service_start", `{"name":"web","command":"sleep","args":["300"]}`, `^name=web [^\n]*$`)
	open()
	must(d, &messages.ProcessWait{Process: process(structuredAs[messages.Started](t, started).Pid)})
	d.signalOwn(*d.serviceRow("web").Pid, syscall.SIGKILL)
	d.awaitService("web", messages.ServiceReady, 1)
	a.use("terminal_list", `{}`, `^no sessions\n`+
		`note: Meanwhile: The service web exited with 137, and is started again.\n`+
		`note: Meanwhile: "read _ <gate" has ended with 0; its run_id is run_\w+\.$`)
	a.use("terminal_list", `{}`, `^no sessions$`)
	a.use("service_restart", `{"name":"web"}`, `^name=web [^\n]*$`)
	a.use("terminal_list", `{}`, `^no sessions$`)
}

func TestCoreWorksWithoutTheHistory(t *testing.T) {
	t.Parallel()
	a := startDaemon(t, withoutHistory()).coreAgent()
	a.expect("run", command("seq 9000"), "…the history is off…")
	a.expect("serve", command("seq 9000; exec sleep 300", `"name":"web"`, `"pattern":"9000"`), "reason=ready…\n9000")
	a.expect("output", `{"service":"web","grep":"^(1|9000)$"}`, "…\n--- output\n1\n…9000")
	a.expect("status", `{}`, "…web state=ready…")
}

func TestCoreServersShareAWorkspaceAndTouchNoOther(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	unnamed, other := d.createNamed("main"), d.in("blog").createNamed("main")
	first, second := d.coreAgent(), d.coreAgent()
	for _, name := range []string{"main", "blog/main", other} {
		first.expect("stop", `{"terminal":"`+name+`"}`, "error not_found: …")
	}
	second.expect("run", command("who=second"), "reason=done exit_code=0")
	first.expect("run", command("echo [$who]; who=first"), "reason=done exit_code=0…\n[]")
	d.killWorker()
	second.expect("run", command("echo $who"), "…\nsecond")
	first.expect("run", command("echo $who"), "…\nfirst")
	check(t, first.Close())
	third := d.coreAgent()
	third.expect("run", command("echo $who; sleep 300 & echo $! >../pid"), "…\nfirst…")

	third.expect("stop", `{"terminal":"main-2"}`, "reason=stopped")
	third.expect("stop", `{"all":true}`, "reason=stopped processes=2")
	expectSame(t, alive(d.pidsIn("pid", 1)[0]), false)
	expectSame(t, []string{d.finds("/main"), d.finds("blog/main")}, []string{unnamed, other})
}

func TestCoreRequestThatIsHeldOutlivesItsCall(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withConfig(guarded))
	a := d.coreAgent()
	hold := func(file string) string {
		t.Helper()
		a.expect("run", command("touch "+file+"; (exit 7)", `"timeout":0`),
			"reason=timeout\nnote: It is held until the user confirms it in `deskbrid-ctl web`; tell them. …run {}.")
		return d.nextHold().ConfirmationID
	}
	a.expect("run", command("true"), "reason=done exit_code=0")
	id := hold("one")
	a.expect("run", command("true"), "error busy: nothing was typed…")
	must(d, confirmOf(id))
	a.expect("run", `{}`, "reason=done exit_code=7")

	deny := denyOf(hold("two"))
	deny.Reason = "not there"
	must(d, deny)
	a.expect("run", `{}`, "error denied: …not there…")

	must(d, denyOf(hold("two")))
	a.expect("run", command("true"), "error busy: …The earlier run in this terminal gave: denied…")

	a.expect("run", command("touch three", `"timeout":45000`), "reason=timeout\nnote: It is held…") // within patience
	a.expect("run", `{"keys":["C-c"]}`, "withdrawn")
	await(t, "the hold to end", func() bool { return len(d.pending()) == 0 })
	a.expect("run", command("ls"), "reason=done exit_code=0\n--- output\none")
}

func TestCoreTypesAgainOnceAHeldRunIsConfirmed(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withConfig(guarded))
	a := d.coreAgent()
	a.expect("run", command("touch made; sleep 300"), "reason=timeout\nnote: It is held…")
	must(d, confirmOf(d.nextHold().ConfirmationID))
	await(t, "the command to begin", func() bool { return d.exists("shop/made") })
	a.expect("run", `{"keys":["C-c"]}`, "reason=done exit_code=130…")
}

func TestTheEndOfAnOldProcessIsNews(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	a, open := d.coreAgent(), d.newGate()
	pid := d.in("shop").startScript("read _ <gate")
	a.expect("status", `{}`, "…")
	for range 50 {
		d.in("shop").record("true")
	}
	open()
	must(d, &messages.ProcessWait{Process: process(pid)})
	a.expect("run", command("true"), "reason=done exit_code=0\nmeanwhile: …gate…has ended with 0…")
}

func TestALongCallReportsProgressAndCanBeCancelled(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	d.in("shop").namedShell("bash", "--norc")
	for set, call := range map[string]mcp.CallToolParams{
		"core": {Name: "run", Arguments: json.RawMessage(command("sleep 300"))},
		"full": {Name: "terminal_wait", Arguments: json.RawMessage(`{"id":"t"}`)},
	} {
		ctx, cancel := context.WithCancel(d.ctx())
		var token any
		server := d.command("deskbrid", "mcp", "--tools", set, "--workspace", "shop")
		session, err := mcp.NewClient(&mcp.Implementation{Name: "e2e"}, &mcp.ClientOptions{
			ProgressNotificationHandler: func(_ context.Context, note *mcp.ProgressNotificationClientRequest) {
				if ctx.Err() == nil {
					token = note.Params.ProgressToken
					cancel()
				}
			},
		}).Connect(d.ctx(), &mcp.CommandTransport{Command: server}, nil)
		check(t, err)
		call.SetProgressToken(set)
		_, err = session.CallTool(ctx, &call)
		expectSame(t, []any{err, token}, []any{context.Canceled, set})
		for _, row := range must(d, &messages.TerminalList{}).Sessions {
			d.awaitParked(row.ID, 0)
		}
		check(t, session.Close())
	}
}
