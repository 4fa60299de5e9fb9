package e2e

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/deskbrid/deskbrid/messages"
)

// project returns the daemon as seen from a folder that has a tool and a token of its own.
func (d *daemon) project(dir string) *daemon {
	d.writeFile(dir+"/bin/tool", "#!/bin/sh\necho tool of "+dir)
	view := *d
	view.env = append(slices.Clone(d.env), "PATH="+d.path(dir+"/bin")+":"+binDir+":"+os.Getenv("PATH"),
		"TOKEN="+dir, "ONLY_IN_"+dir[:1]+"=1", "HISTFILE="+d.path("history"), "TERM=dumb")
	return &view
}

func TestTwoMCPServersKeepOutOfEachOthersWay(t *testing.T) {
	t.Parallel()
	d := newDaemon(t)
	d.stopDetached()
	agents, pids := map[string]agent{}, map[string][]int{}
	dirs := []string{"a/app", "b/app"}
	for _, dir := range dirs {
		a := d.project(dir).agent(dir, "mcp", "--workspace", ".")
		agents[dir] = a
		a.use("terminal_create", `{"name":"work"}`, `^id=`)
		a.use("service_start", `{"name":"web","command":"sh","args":["-c","echo $$ >>pids; exec sleep 300"]}`,
			`state=ready.* workspace=app-\w{8} client=e2e`)
		a.use("process_run", `{"command":"tool"}`, `\n--- stdout\ntool of `+dir+`$`)
		a.use("terminal_run",
			`{"id":"work","command":"echo $TOKEN ${ONLY_IN_a-no} ${ONLY_IN_b-no} $TERM $HISTFILE; pwd"}`,
			fmt.Sprintf(`\n--- output\n%s %s xterm-256color /dev/null\n%s$`,
				dir, map[string]string{"a/app": "1 no", "b/app": "no 1"}[dir], d.path(dir)))
		a.use("process_run",
			`{"command":"sh","args":["-c","nohup sleep 300 >/dev/null 2>&1 & echo $! >>pids"]}`, `exit_code=0`)
		pids[dir] = d.pidsIn(dir+"/pids", 2)
	}
	first, second := agents[dirs[0]], agents[dirs[1]]

	// The daemon has nothing of the project that started it.
	environ := must(d, &messages.ProcessRun{Launch: shScript("pwd; env")}).Stdout
	if !strings.HasPrefix(environ, d.home+"\n") || regexp.MustCompile("a/app|ONLY_IN").MatchString(environ) {
		t.Errorf("a child of the daemon has\n%s", environ)
	}

	first.use("terminal_kill", `{"id":"work"}`, `exit_code=`)
	first.use("terminal_kill", `{"id":"work"}`, `^error not_found`)
	first.use("terminal_kill", `{"id":"work","workspace":""}`, `^error invalid_params: unknown parameter "workspace"`)
	own := regexp.MustCompile(`workspace "(.*?)"`).FindStringSubmatch(first.InitializeResult().Instructions)[1]
	first.use("workspace_stop", `{"name":"`+own+`"}`, `^stopped=2$`)
	expectAlive(t, pids[dirs[0]], false)
	expectAlive(t, pids[dirs[1]], true)
	second.use("terminal_run", `{"id":"work","command":"tool"}`, `tool of b/app$`)
	second.use("service_list", `{"in_workspace":"."}`, `web ready`)
	second.use("workspace_list", `{}`, `^ok\n--- workspaces\nname clients .*\napp-\w{8} \["e2e"\] 1 1 1 [^\n]*$`)
	second.use("workspace_stop", `{"name":"."}`, `^stopped=3$`)
}

func TestMCPPassesNoVariablesToADaemonThatAPersonStarted(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withEnv("TOKEN=daemon"))
	d.project("a").agent("a", "mcp", "--workspace", "shop").
		use("process_run", `{"command":"printenv","args":["TOKEN"]}`, `\ndaemon$`)
}

func (a agent) startSleeper() int {
	a.d.t.Helper()
	started := a.use("process_start", `{"command":"sleep","args":["300"]}`, "pid")
	return structuredAs[messages.Started](a.d.t, started).Pid
}

func TestStopOnExitWaitsForTheLastServer(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withConfig(audited))
	first := d.agent(".", "mcp", "--workspace", "shop", "--stop-on-exit")
	second := d.agent(".", "mcp", "--workspace", "shop")
	pids := []int{first.startSleeper(), second.startSleeper()}
	// Neither kind of restart is a leaving.
	must(d, &messages.DaemonRestart{})
	d.killWorker()
	pids = append(pids, first.startSleeper(), second.startSleeper())
	check(t, first.Close())
	expectAlive(t, pids, true)
	check(t, second.Close())
	expectAlive(t, pids, false)
	eventually(func() bool { return strings.Contains(d.readFile("audit.jsonl"), "workspace.stop") })
	expectSame(t, strings.Count(d.readFile("audit.jsonl"), `"action":"workspace.stop","target":"shop"`), 1)

	expectWithin(t, d.sh("deskbrid mcp --stop-on-exit </dev/null").stderr, "--stop-on-exit needs --workspace")
}

func TestStopOnExitCoversAServerThatLeavesWhileThereIsNoWorker(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	a := d.agent(".", "mcp", "--workspace", "shop", "--stop-on-exit")
	pid := a.startSleeper()
	d.killWorker()
	_ = a.Close() // On a busy machine the test's client does not wait for the server's exit.
	await(t, "the workspace to stop", func() bool { return !alive(pid) })
}

func TestStopOnExitCoversAServerThatIsKilled(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	a := d.agent(".", "mcp", "--workspace", "shop", "--stop-on-exit")
	pid := a.startSleeper()
	for _, server := range d.processes() {
		cmdline, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", server))
		if strings.Contains(string(cmdline), "stop-on-exit") {
			d.signalOwn(server, syscall.SIGKILL)
		}
	}
	await(t, "the workspace to stop", func() bool { return !alive(pid) })
}

func TestTheCommandLineWorksInAWorkspace(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	expect := func(line, pattern string) {
		t.Helper()
		if got := d.sh("set -e; " + line); !matchesWhole("(?s)"+pattern, got.stdout+got.stderr) {
			t.Errorf("%s gave %+v, which does not match %s", line, got, pattern)
		}
	}
	const names = ` | grep -o '"name":"[^"]*"' | cut -d'"' -f4 | xargs`
	expect(`deskbrid terminal.create --workspace shop --name a
		DESKBRID_WORKSPACE=blog deskbrid terminal.create --name b
		deskbrid terminal.create '{ name: c, workspace: shop, client: me }'`, `({"ok":true.*\n){3}`)
	expect(`deskbrid terminal.list`+names, "a b c\n")
	expect(`deskbrid --workspace shop terminal.list`+names, "a c\n")
	expect(`export DESKBRID_WORKSPACE=blog; deskbrid terminal.list`+names+`; deskbrid workspace.list`+names+
		`; deskbrid terminal.list --workspace ''`+names, "b\nblog shop\na b c\n")
	// What a child starts is in its workspace.
	expect(`deskbrid terminal.run shop/a 'deskbrid terminal.create --name d' >/dev/null
		deskbrid terminal.list --in-workspace shop`+names, "a c d\n")
	expect(`deskbrid terminal.read blog/b --workspace shop --follow --timeout 1 >/dev/null
		deskbrid ping --workspace a/b`,
		`deskbrid: parameter "workspace" must not contain /.*`)

	expect(`mkdir 'odd dir'; ln -s 'odd dir' link; (cd 'odd dir'; deskbrid terminal.create --workspace . >/dev/null)
		deskbrid workspace.list`+names+`; cd link; deskbrid workspace.stop .`,
		`blog odd_dir-\w{8} shop\n{"ok":true,"stopped":1}\n`)

	expect(`cd link; A=1 B=2 ODD=$'\xff' \
		deskbrid process.run --here --env B=3 -- sh -c 'echo $A $B ${ODD-none}; pwd -P'`,
		`.*"stdout":"1 3 none\\n`+d.path("odd dir")+`\\n".*not UTF-8, and were not passed: ODD\n`)
	expect(`A=1 deskbrid process.run -- sh -c 'echo ${A-none}'`, `.*"stdout":"none\\n".*`)
	expect(`deskbrid process.run --here --host far -- true`, `deskbrid: --here .* cannot go with --host.*`)
}
