package e2e

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/deskbrid/deskbrid/messages"
)

// The tests whose names begin with TestTree run twice: here, where the daemon watches the limits, and by make guest,
// where it has a cgroup.

func inGuest() bool { return os.Getenv("GUEST") != "" }

// startLimiter starts a daemon that is not root's, and that in the guest has been given a cgroup.
func startLimiter(t *testing.T, options ...option) *daemon {
	t.Helper()
	t.Parallel()
	user, mechanism := unprivileged(), "watched"
	if inGuest() {
		user, mechanism = inCgroup(true), "cgroup"
	}
	d := startDaemon(t, append(options, user)...)
	expectSame(t, d.daemonInfo().Features.Limits, mechanism)
	return d
}

// hog takes far more memory than any limit here allows, and keeps it.
const hog = "{ head -c 1G /dev/zero; sleep 300; } | tail"

func memoryLimit(megabytes messages.Size) *messages.Limits {
	return &messages.Limits{Memory: new(megabytes << 20)}
}

func limited(line string, limits *messages.Limits) messages.Launch {
	return messages.Launch{Command: line, Environment: messages.Environment{Shell: true, Limits: limits}}
}

// expectMemoryHit expects that a limit of 20 MB was hit.
func expectMemoryHit(t testing.TB, usage messages.Usage) {
	t.Helper()
	const megabytes = 20
	if usage.Limit != messages.LimitMemory || usage.PeakMemoryBytes < megabytes<<20*9/10 {
		t.Errorf("got %+v; want the limit of %d MB", usage, megabytes)
	}
}

func (d *daemon) limitedShell(t *testing.T, name string, limits *messages.Limits) *liveShell {
	return d.liveShell(t, name).openWith("", messages.TerminalCreate{Environment: messages.Environment{Limits: limits}})
}

func TestTreeOverItsMemoryIsKilled(t *testing.T) {
	d := startLimiter(t, withConfig("limits.memory = '20MB'"))
	neighbour, open := d.startSleeper(), d.newGate()
	check(t, os.Chmod(d.path("gate"), 0o666))
	// The hog is an orphan, and begins only once there is another worker.
	script := "(setsid sh -c 'echo $$ >>pids; read _ <gate; " + hog + "' &); echo $$ >>pids; exec sleep 300"
	pid := must(d, &messages.ProcessStart{Launch: limited(script, nil)}).Pid
	pids := d.pidsIn("pids", 2)
	d.killWorker()
	next := d.listenTo(messages.ProcessExited)
	open()
	waited := must(d, &messages.ProcessWait{Process: process(pid)})
	expectSame(t, []any{waited.Reason, waited.Status}, []any{messages.ReasonKilled, killedBy(syscall.SIGKILL)})
	expectMemoryHit(t, waited.Usage)
	expectMemoryHit(t, next().Usage)
	await(t, "the whole tree to end", func() bool { return !alive(pids[0]) && !alive(pids[1]) })
	expectSame(t, alive(neighbour), true)

	d.killWorker()
	expectSame(t, must(d, &messages.ProcessInfo{Process: process(pid)}).Usage, waited.Usage)
	expectSame(t, must(d, &messages.HistoryList{Failed: true}).Runs[0].Usage, waited.Usage)

	// A limit of 0 turns the config's off.
	unlimited := limited("{ head -c 30M /dev/zero; sleep 1; } | tail | wc -c", memoryLimit(0))
	ran := must(d, &messages.ProcessRun{Launch: unlimited})
	expectSame(t, []any{ran.Limit, ran.Stdout}, []any{messages.Limit(""), "31457280\n"})
}

func TestTreeLimitTakesOnlyTheCommandFromATerminal(t *testing.T) {
	d := startLimiter(t)
	for _, name := range []string{"bash", "dash", "ksh"} {
		s := d.limitedShell(t, name, memoryLimit(20))
		s.prints("kept=42", "")
		ran := s.expect(run{Command: hog}, `killed \d+`, anything)
		expectMemoryHit(t, ran.Usage)
		row := must(d, &messages.TerminalList{ID: s.id}).Sessions[0]
		expectSame(t, []any{row.State, row.Usage}, []any{messages.StatePrompt, ran.Usage})
		expectSame(t, must(d, &messages.HistoryList{MaxRuns: 1}).Runs[0].Usage, ran.Usage)

		expectSame(t, s.prints("echo $kept", "42\n").Limit, "")
		expectSame(t, must(d, &messages.TerminalList{ID: s.id}).Sessions[0].Limit, "")
	}
}

func TestTreeLimitHoldsForWhatAPersonTypesAndWithoutAShell(t *testing.T) {
	d := startLimiter(t)
	s := d.limitedShell(t, "bash", memoryLimit(20))
	d.write(s.id, "kept=42; "+hog, "Enter")
	await(t, "the limit", func() bool {
		return must(d, &messages.TerminalList{}).Sessions[0].Limit == messages.LimitMemory
	})
	d.write(s.id, "", "C-c") // The kernel kills only the largest process of the pipeline.
	s.prints("echo $kept", "42\n")

	program := messages.Environment{Shell: true, Limits: memoryLimit(20)}
	created := must(d, &messages.TerminalCreate{Command: hog, Environment: program})
	waited := must(d, &messages.ProcessWait{Process: process(created.Pid)})
	expectSame(t, waited.Reason, messages.ReasonKilled)
	expectMemoryHit(t, waited.Usage)
	expectMemoryHit(t, must(d, &messages.TerminalWait{Terminal: terminal(created.ID)}).Usage)
}

func TestTheWatcherSparesAnEarlierJobAndBlamesANestedShell(t *testing.T) {
	d := startLimiter(t)
	s := d.limitedShell(t, "bash", memoryLimit(100))
	const holds = "{ head -c %dM /dev/zero; touch %s; sleep 300; } | tail"
	server := fmt.Sprintf(holds, 60, "full") + " & until [ -e full ]; do sleep 0.01; done"
	s.expect(run{Command: server}, "done 0", anything)
	expectSame(t, s.expect(run{Command: fmt.Sprintf(holds, 45, "over")}, "killed 137", anything).Limit, "memory")
	s.expect(run{Command: "jobs"}, "done 0", `.*Running .*60M.*\n`)

	s.expect(run{Command: "bash --norc"}, "done 0", anything)
	grown := s.expect(run{Command: `x=$(head -c 200M /dev/zero | tr '\0' a); sleep 300`}, "killed 137", anything)
	expectSame(t, grown.Limit, messages.LimitMemory)
	s.prints("echo alive", "alive\n")
}

func TestTreeLimitHoldsAForkLoop(t *testing.T) {
	d := startLimiter(t)
	// Where the kernel refuses a fork, dash gives up.
	const loop = `dash -c 'for i in $(seq 200); do sleep 300 & done; wait'`
	limits, before := &messages.Limits{Processes: new(10)}, len(d.processes())
	reason, most := messages.ReasonKilled, 0
	if inGuest() {
		reason, most = messages.ReasonExit, 10
	}
	ran := must(d, &messages.ProcessRun{Launch: limited(loop, limits)})
	expectSame(t, []any{ran.Reason, ran.Limit}, []any{reason, messages.LimitProcesses})
	if left := len(d.processes()) - before; left > most {
		t.Errorf("%d processes are left", left)
	}

	s := d.limitedShell(t, "bash", limits)
	expectSame(t, s.expect(run{Command: loop}, `killed 137|done 2`, anything).Limit, messages.LimitProcesses)
	s.prints("echo alive", "alive\n")
}

func TestTreeLimitCountsSharedPagesOnce(t *testing.T) {
	d := startLimiter(t)
	needSystem(t, "python3")
	d.writeFile("workers.py", `import os, time
data = b"x" * (40 << 20)
for _ in range(7):
    if os.fork() == 0:
        time.sleep(1)
        os._exit(0)
for _ in range(7):
    os.wait()
print("done")`)
	ran := must(d, &messages.ProcessRun{Launch: limited("/usr/bin/python3 workers.py", memoryLimit(100))})
	expectSame(t, []any{ran.Stdout, ran.Limit}, []any{"done\n", messages.Limit("")})
	if peak := ran.PeakMemoryBytes >> 20; peak < 40 || peak > 100 || *ran.CPUMs == 0 {
		t.Errorf("it used %d MB and %d ms", peak, *ran.CPUMs)
	}
}

func TestTreeLimitLetsRuntimesStart(t *testing.T) {
	d := startLimiter(t)
	d.writeFile(".config/go/telemetry/mode", "off") // Otherwise go leaves a child behind.
	for _, line := range []string{"node -e 'setTimeout(() => {}, 400)'", "go version", "java -version"} {
		need(t, strings.Fields(line)[0])
		ran := must(d, &messages.ProcessRun{Launch: limited(line, memoryLimit(512))})
		expectSame(t, []any{ran.Status, ran.Limit}, []any{exitedWith(0), messages.Limit("")})
	}
}

func TestTreeLimitOnCPUSlowsItDownOrIsRefused(t *testing.T) {
	d := startLimiter(t)
	spin := &messages.ProcessRun{Launch: limited("while :; do :; done", &messages.Limits{CPU: 0.1})}
	if !inGuest() {
		expectWithin(t, mustFail(d, messages.Unsupported, spin).Message, "limits.cpu needs a cgroup")
		start := serviceOf("web", "touch started")
		start.Limits = spin.Limits
		mustFail(d, messages.Unsupported, start)
		expectSame(t, len(must(d, &messages.ServiceList{}).Services), 0)
		return
	}
	spin.KillAfter = 3000
	if used := *must(d, spin).CPUMs; used == 0 || used > 900 {
		t.Errorf("it used %d ms in 3 s", used)
	}
}

func TestTreeOfAServiceSaysWhichLimitEndedIt(t *testing.T) {
	d := startLimiter(t)
	start := serviceOf("web", hog)
	start.Limits, start.MaxRestarts, start.Ready = memoryLimit(20), new(1), &messages.Ready{Pattern: "never"}
	row := must(d, start)
	expectSame(t, []any{row.State, row.Restarts}, []any{messages.ServiceFailed, 1})
	expectMemoryHit(t, row.Usage)
	like(t, row.EndReason, "it hit its limit on memory, with a peak of …MiB, and its budget of 1 restarts…")
}

func TestTreeHasNoWayOut(t *testing.T) {
	d := startLimiter(t, withConfig("process.max_tracked = 3"))
	need(t, "ssh-agent")
	// ssh-agent makes itself undumpable, which hides its environment.
	escape := func(d *daemon, file string) (leader int, escapees []int) {
		script := fmt.Sprintf(`env -i setsid -f /bin/sh -c 'echo $$ >>%[1]s; exec /bin/sleep 300'
			eval $(ssh-agent -a %[1]s.sock) >/dev/null; echo $SSH_AGENT_PID >>%[1]s`, file)
		leader = must(d, &messages.ProcessRun{Launch: limited(script, nil)}).Pid
		escapees = d.pidsIn(file, 2)
		return leader, escapees
	}
	_, bystanders := escape(d, "bystanders")
	_, ofShop := escape(d.in("shop"), "shop")
	leader, own := escape(d, "own")
	d.killWorker()
	expectSame(t, must(d, &messages.ProcessStop{Process: process(leader)}).Unseen, "")
	expectGone(t, own)
	expectAlive(t, append(ofShop, bystanders...), true)

	for range 4 { // These push out the record of the workspace's first command.
		must(d.in("shop"), &messages.ProcessRun{Launch: launch("true")})
	}
	expectSame(t, must(d, stopOf("shop")), &messages.WorkspaceStopped{Stopped: 2})
	expectGone(t, ofShop)
	expectAlive(t, bystanders, true)
	must(d, stopOf(""))
	expectGone(t, bystanders)
}

func TestTreeGoesBeforeTheDaemonWhenMemoryRunsOut(t *testing.T) {
	d := startLimiter(t)
	score := func(pid int) int {
		n, err := strconv.Atoi(strings.TrimSpace(d.readFile(fmt.Sprintf("/proc/%d/oom_score", pid))))
		check(t, err)
		return n
	}
	child := d.startSleeper()
	d.killWorker()
	for _, pid := range d.pair() {
		if score(child) < score(pid)+100 {
			t.Errorf("the child has %d, and the daemon %d", score(child), score(pid))
		}
	}
}

func TestLimitsAreChecked(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	c := d.raw()
	for limits, why := range map[string]string{
		`{"memory":512}`: `give at least "1MB"`, `{"memory":"lots"}`: `a size such as "512MB"`,
		`{"memory":-1}`: "from 0 to", `{"processes":1.5}`: "must be an integer", `{"cpu":"1"}`: "must be a number",
		`{"memory":"99999999TB"}`: "a size such as",
		`{"cpu":-1}`:              "from 0.01", `{"mem":1}`: "memory", `7`: "must be an object",
	} {
		line := c.ask(`{"type":"process.run","command":"true","limits":` + limits + `}`)
		expectErrorLine(t, line, messages.InvalidParams, why)
	}
	for _, size := range []string{`"512MB"`, `" 0.5 gib "`, `"512m"`, `536870912`} {
		expectWithin(t, c.ask(`{"type":"process.run","command":"true","limits":{"memory":`+size+`}}`), `"exit_code":0`)
	}
	expectWithin(t, d.sh("deskbrid process.run --limits-cpu 0.5 true").stdout, `"unsupported"`)
	d.agent(".", "mcp").use("process_run", `{"command":"`+hog+`","shell":true,"limits":{"memory":"20MB"}}`,
		`reason=killed .*limit=memory .*\nnote: It hit its limit on memory, with a peak of \S+iB`)
}
