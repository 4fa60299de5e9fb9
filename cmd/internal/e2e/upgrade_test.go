package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/deskbrid/deskbrid/messages"
)

// releasedCommit is the oldest release. A daemon that it started must upgrade in place to every later one.
const releasedCommit = "73e93a6"

var buildRelease = sync.OnceValues(func() (string, error) {
	dir := filepath.Join(binDir, releasedCommit)
	const script = `mkdir -p "$1" && git archive "$0" | tar -xC "$1" && cd "$1" &&
		CGO_ENABLED=0 go build -trimpath -buildvcs=false -ldflags=-w ./cmd/deskbrid`
	cmd := exec.Command("sh", "-c", script, releasedCommit, dir)
	cmd.Dir = moduleRoot
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("cannot build %s: %w\n%s", releasedCommit, err, out)
	}
	return filepath.Join(dir, "deskbrid"), nil
})

// startRelease starts a daemon of releasedCommit, from a binary that upgrade can replace.
func startRelease(t *testing.T, options ...option) *daemon {
	t.Helper()
	git := exec.Command(need(t, "git"), "cat-file", "-e", releasedCommit)
	if git.Run() != nil {
		skipOutsideCI(t, "needs a git clone that has commit %s", releasedCommit)
	}
	release, err := buildRelease()
	check(t, err)
	return startDaemon(t, append(options, withBinary(release), withOwnBinary())...)
}

// upgrade moves the worker to the binary under test. The keeper stays as it is.
func (d *daemon) upgrade() {
	d.t.Helper()
	d.replaceBinary(d.readFile(binary(d.t, "deskbrid")))
	must(d, &messages.DaemonRestart{})

	info := d.daemonInfo()
	onDisk, err := os.Stat(d.binary)
	check(d.t, err)
	for pid, isNew := range map[int]bool{info.Pid: false, info.WorkerPid: true} {
		running, err := os.Stat(fmt.Sprintf("/proc/%d/exe", pid))
		check(d.t, err)
		expectSame(d.t, os.SameFile(running, onDisk), isNew)
	}
}

func TestUpgradeFromTheReleaseKeepsCommandsInFlight(t *testing.T) {
	t.Parallel()
	d := startRelease(t)
	busy := d.liveShell(t, "bash").open("")
	busy.prints("kept=42", "")
	// The output that nobody has been given yet is longer than the ring, so only the saved record has its head.
	command := "echo started; " + held + "; seq 30000; echo printed; " + held + "; echo $kept; (exit 7)"
	busy.starts(command)
	busy.release()
	d.awaitScreen(busy.id, "^printed$")

	asking := d.liveShell(t, "bash").open("")
	asking.expect(run{Command: "read -p 'Name? ' n; echo hello $n"}, `input Name\?`, `Name\? `)
	screen := d.screen(busy.id)

	d.upgrade()

	expectSame(t, d.screen(busy.id), screen)
	busy.release()
	whole := run{Budget: messages.Budget{MaxBytes: 1000}}
	busy.expect(whole, "done 7", `(?s)1\n2\n.*bytes omitted.*\n30000\nprinted\n42\n`)
	busy.usable()
	expectSame(t, busy.prints("true", "").RunID, "") // The terminal is older than the history.
	expectSame(t, d.runs(), []messages.RunRow{})
	asking.expect(run{Data: "Ada\n"}, "done 0", "Ada\nhello Ada\n")
	asking.expect(run{Command: "cat"}, "input", "")
	asking.expect(pressing("C-c"), "done 130", anything)

	// The old keeper's probes are enough for the newer kinds of shell.
	d.liveShell(t, "fish").open("").usable()
	asking.take(hop{command: "script -qec sh /dev/null"})
	asking.assume()
	asking.expect(run{Command: "exit 5"}, "done 5", anything)

	// A shell that has the release's helpers gets the ones that clean up.
	busy.expect(run{Command: `printf '\033[?1049h'; false`}, "done 1", "")
	expectSame(t, must(d, &messages.TerminalScreen{Terminal: terminal(busy.id)}).AltScreen, false)
}

func TestUpgradeFromTheReleaseKeepsProcessesAndServices(t *testing.T) {
	t.Parallel()
	d := startRelease(t, withConfig("process.max_tracked = 9\naudit.path = '~/audit'"))
	filter := shScript("echo one; echo two; cat; exit 5")
	filter.Stdin = true
	pid := must(d, &messages.ProcessStart{Launch: filter}).Pid
	d.awaitPrinted(pid, "two")
	firstLine := messages.Read{MaxBytes: 4}
	expectSame(t, must(d, &messages.ProcessRead{Process: process(pid), Read: firstLine}).Data, "one\n")
	ended := must(d, &messages.ProcessRun{Launch: shScript("echo last >&2; exit 3")}).Pid

	web := messages.Service{Name: "web"}
	before := must(d, &messages.ServiceStart{
		Service: web, Command: "sh", Environment: messages.Environment{Args: []string{"-c", "echo up; exec sleep 300"}},
		Restart: messages.Always, Ready: &messages.Ready{Pattern: "up"},
	})
	stubborn := d.startStubborn()
	begin(d, &messages.ProcessStop{Process: process(stubborn), Stop: messages.Stop{Timeout: millis(3000)}})
	d.awaitActor(stubborn, "stopping", func(a *messages.ActorDetail) bool { return a.State == "stopping" })
	audited := d.readFile("audit")

	d.upgrade()

	must(d, &messages.ProcessWrite{Process: process(pid), Write: messages.Write{Data: "three\n"}, Close: true})
	expectSame(t, must(d, &messages.ProcessWait{Process: process(pid)}).Status, exitedWith(5))
	expectSame(t, must(d, &messages.ProcessRead{Process: process(pid)}).Data, "two\nthree\n")
	expectSame(t, must(d, &messages.ProcessWait{Process: process(ended)}).Status, exitedWith(3))
	stderr := messages.Streamed{Stream: "stderr"}
	expectSame(t, must(d, &messages.ProcessRead{Process: process(ended), Streamed: stderr}).Data, "last\n")
	expectSame(t, must(d, &messages.ProcessWait{Process: process(stubborn)}).Signal, "KILL")

	listed := must(d, &messages.ServiceList{}).Services
	before.MemoryBytes, before.Cwd = listed[0].MemoryBytes, d.home // The release did not report these.
	expectSame(t, listed, []messages.ServiceRow{*before})
	after := must(d, &messages.ServiceRestart{Service: web})
	expectSame(t, []any{after.State, after.Restarts, alive(*before.Pid)}, []any{messages.ServiceReady, 1, false})
	expectSame(t, must(d, &messages.ServiceRead{Service: web}).Data, "up\nup\n")

	// The old keeper starts the new worker's children, and replaces that worker after a crash.
	d.killWorker()
	recorded := must(d, &messages.ProcessRun{Launch: launch("echo", "new")})
	d.killWorker()
	expectSame(t, []any{recorded.Stdout, d.recorded(recorded.RunID)}, []any{"new\n", "new\n"})
	expectSame(t, idsOf(d.runs()), []runID{recorded.RunID})
	expectSame(t, d.daemonInfo().Config.Process.MaxTracked, 9)
	if now := d.readFile("audit"); !strings.HasPrefix(now, audited) || !strings.Contains(now, `"echo new"`) {
		t.Errorf("the audit log went from\n%s\nto\n%s", audited, now)
	}
}

func TestUpgradeFromTheReleaseLeavesEverythingInTheUnnamedWorkspace(t *testing.T) {
	t.Parallel()
	d := startRelease(t, withConfig("process.max_tracked = 4"))
	old := d.populate("old")
	s := d.liveShell(t, "bash").open("")
	s.expect(run{Command: "read -p 'Name? '"}, `input Name\?`, anything)
	// A new MCP server can come before the daemon's restart.
	d.agent(".", "mcp").use("process_run", `{"command":"true"}`, "exit_code=0")

	d.upgrade()

	row := must(d, &messages.WorkspaceList{}).Workspaces[0]
	expectSame(t, []any{row.Name, row.Terminals, row.Services}, []any{"", 2, 1})
	await(t, "the question to be seen", func() bool { return d.activity(s.id) == `input "Name? "` })
	// The old keeper is enough for a new workspace and its stop.
	fresh := d.in("shop").populate("new")
	expectSame(t, must(d, stopOf("shop")).Stopped, len(fresh))
	expectAlive(t, fresh, false)
	expectAlive(t, old, true)
	expectSame(t, must(d, stopOf("")).Stopped, len(old)+1)
	expectAlive(t, old, false)
}

func TestUpgradeFromTheReleaseWatchesLimitsAndRefusesWhatNeedsANewKeeper(t *testing.T) {
	t.Parallel()
	d := startRelease(t)
	d.upgrade()
	expectMemoryHit(t, must(d, &messages.ProcessRun{Launch: limited(hog, memoryLimit(20))}).Usage)
	slowed := &messages.ProcessRun{Launch: limited("true", &messages.Limits{CPU: 1})}
	expectWithin(t, mustFail(d, messages.Unsupported, slowed).Message, "stop the daemon and start it again")
	web := serviceOf("web", "test -t 1 && echo up; exec sleep 300")
	web.TTY, web.Ready = true, &messages.Ready{Pattern: "up"}
	expectSame(t, must(d, web).State, messages.ServiceReady)
}

// releasedConfig sets every key that the release has.
const releasedConfig = `[process]
max_tracked = 7
capture_stdio = true
stop_timeout_ms = 1500
buffer_size = "1.5 MiB"
[terminal]
max_sessions = 5
buffer_size = 8192
scrollback = 50
[confirm]
actions = ["process.signal"]
patterns = ['\btouch \w']
timeout_ms = 90000
[audit]
path = "audit.jsonl"
`

func TestUpgradeFromTheReleaseKeepsItsConfigAndItsAuditLog(t *testing.T) {
	t.Parallel()
	d := startRelease(t, withConfig(releasedConfig))
	const log = ".config/deskbrid/audit.jsonl"
	work := func() {
		must(d, &messages.ProcessRun{Launch: launch("echo", "a b")})
		d.hold(`{"type":"process.run","command":"touch","args":["made"]}`).deny()
	}
	work()
	config, before := d.daemonInfo().Config, d.readFile(log)

	d.upgrade()

	now := d.daemonInfo().Config
	expectSame(t, []any{now.Process, now.Terminal, now.Confirm, now.Audit, d.readFile(d.config)},
		[]any{config.Process, config.Terminal, config.Confirm, config.Audit, releasedConfig})
	work()
	// The same work gives the same lines, apart from times, pids and ids.
	vary := regexp.MustCompile(`"time":"[^"]*"|"(target|confirmation_id)":"\w+"`)
	old := vary.ReplaceAllString(before, "")
	like(t, vary.ReplaceAllString(d.readFile(log), ""), old+`…"action":"daemon.restart"…`+"\n"+old)
	expectSame(t, strings.HasPrefix(d.readFile(log), before), true)
}

func TestUpgradeFromTheReleaseLetsAPersonAnswerTakeOverAndWatch(t *testing.T) {
	t.Parallel()
	d := startRelease(t)
	d.atPassword()
	d.upgrade()

	waiting, q := d.ask("t", "I need root")
	expectSame(t, []any{q.Secret, q.Echo}, []any{true, false})
	expectWithin(t, q.Program, d.path("sudo"))
	page := d.serveWeb()
	cookie, key := page.signIn()
	_, ask := page.dial(cookie, key, page.origin)
	like(t, ask(string(messages.AppendRequest(nil, messages.Envelope{Request: answerOf(q, password)}))), `{"ok":true…`)
	expectSame(t, waiting.must().Output, "\n"+accepted+"\n")
	like(t, ask(`{"type":"terminal.take","id":"t"}`), `{"ok":true…`)
	mustFail(d, messages.Busy, &run{Terminal: terminal("t"), Command: "true"})

	a := d.coreAgent()
	a.expect("run", command("echo new; (exit 3)"), "reason=done exit_code=3\n--- output\nnew")
	a.expect("serve", command("echo up; exec sleep 300", `"name":"web","pattern":"up"`), "reason=ready…")
	a.expect("output", `{"service":"web"}`, "…\nup")
	a.expect("stop", `{"all":true}`, "reason=stopped processes=2")
}
