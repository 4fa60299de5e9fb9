package soak

import (
	"bytes"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"time"

	"github.com/deskbrid/deskbrid/cmd/internal/dev/testdaemon"
	"github.com/deskbrid/deskbrid/messages"
)

// shortages start a daemon with too little of a kernel resource. Those that replace the worker while no descriptor may
// be free have no bystander, which would need one to connect again.
var shortages = []episode{
	{alone: true, daemon: withDescriptors(128), scene: scene{"out of descriptors", func(u *user) {
		cause := regexp.MustCompile(`too many open files`)
		u.exhaust(terminalKind, cause)
		u.exhaust(processKind, cause)
	}}},
	{alone: true, daemon: withFewPTYs, scene: scene{"out of PTYs", func(u *user) {
		u.exhaust(terminalKind, regexp.MustCompile(`(?i)\bPTYs?\b|pseudo-?terminal`))
	}}},
	{daemon: withFewProcesses(), scene: scene{"out of processes", (*user).exhaustProcesses}},
	{daemon: withDescriptors(1024), scene: scene{"600 runs with 1024 descriptors", (*user).runMany}},
}

func withDescriptors(n int) testdaemon.Options {
	return testdaemon.Options{Wrapper: []string{"sh", "-c", fmt.Sprintf(`ulimit -n %d && exec "$@"`, n), "sh"}}
}

// A devpts of its own lowers the limit for nobody else.
var withFewPTYs = testdaemon.Options{Wrapper: []string{
	"unshare", "-Urm", "sh", "-c",
	`mount -t devpts -o newinstance,max=8,ptmxmode=666 devpts /dev/pts && exec "$@"`, "sh",
}}

// processLimit also counts the threads of the keeper and the worker.
var processLimit = 100 + 4*runtime.NumCPU()

// withFewProcesses has the kernel count the daemon's processes apart from all others. A user namespace does that, but
// root is exempt from the limit even there, so root takes a uid that nobody uses.
func withFewProcesses() testdaemon.Options {
	limit := []string{"prlimit", fmt.Sprint("--nproc=", processLimit)}
	if os.Getuid() == 0 {
		return testdaemon.Options{Wrapper: limit, UID: 1<<30 + os.Getpid()}
	}
	return testdaemon.Options{Wrapper: append([]string{"unshare", "-Ur"}, limit...)}
}

// exhaustProcesses has a child fork up to the limit. A start must then fail with the cause, and the stop must work,
// in the same keeper and worker.
func (u *user) exhaustProcesses() {
	before := must(u, &messages.DaemonInfo{})
	// A shell exits when it cannot fork, and the trap keeps its place. The sleeps end by themselves if the daemon dies.
	c := u.start(processKind,
		fmt.Sprintf(`trap 'exec sleep 60' EXIT; for i in $(seq %d); do sleep 60 & done`, processLimit))
	if c == nil {
		u.failf("the first start was refused")
	}
	sent := u.exchange(c.wait("fork", longTimeout))
	waited, err := checkReply[messages.Waited](u, sent)
	if err != nil || waited.Reason != messages.ReasonPattern {
		u.failf("no fork failed: %v got %s", sent, sent.line)
	}
	start := startRequest(processKind, "", 0, nil, "sleep", "60")
	var refusal error
	for tries := 0; refusal == nil && tries < processLimit; tries++ { // a thread that ended may have left room
		_, refusal = u.started(processKind, u.exchange(start), messages.SpawnFailed)
	}
	c.end()
	after := must(u, &messages.DaemonInfo{})
	if after.Pid != before.Pid || after.WorkerPid != before.WorkerPid {
		u.failf("keeper %d and worker %d became %d and %d", before.Pid, before.WorkerPid, after.Pid, after.WorkerPid)
	}
	must(u, shellRun("true", ""))
	cause := regexp.MustCompile(`(?i)limit on (the number of )?processes|nproc|ulimit -u`)
	if !cause.MatchString(fmt.Sprint(refusal)) {
		u.failf("a start at the limit ended with the error %q, which does not match %v", fmt.Sprint(refusal), cause)
	}
	fmt.Fprintf(u.out, "%s: %q; it recovered\n", u.scene, refusal)
}

// runMany requires that the records of ended runs give their descriptors up to new ones.
func (u *user) runMany() {
	for i := range 600 {
		ran := must(u, shellRun("echo a; echo b >&2", fmt.Sprint("run-", i+1)))
		if !exitedWith(ran.ExitCode, 0) || ran.Stdout != "a\n" || ran.Stderr != "b\n" {
			u.failf("run %d gave %s", i+1, messages.AppendLine(nil, ran))
		}
	}
}

// exhaust starts children until a start fails, which must name the cause. The running children must keep working,
// also through many connections and an outage, and stopping them must make room again.
func (u *user) exhaust(k kind, cause *regexp.Regexp) {
	script := seq(0, 1) + "; exec cat"
	if k == terminalKind {
		script = "stty raw -echo; " + script
	}
	start := func() (*stream, error) {
		sent := u.exchange(startRequest(k, "", 0, nil, "sh", "-c", script))
		c, err := u.started(k, sent, messages.SpawnFailed, messages.LimitReached)
		if err != nil {
			return nil, err
		}
		c.buffer = 64 << 10
		s := &stream{child: c, text: "\n", total: numberedText("\n").width()}
		s.catchUp()
		return s, nil
	}
	tree, orphan := u.startStubborn(k)
	var running []*stream
	checkEcho := func() {
		for _, s := range running {
			if !s.writeMore() || !s.catchUp() {
				u.failf("%d was interrupted", s.pid)
			}
		}
	}
	var refusal error
	for refused := 0; refused < 20; {
		s, err := start()
		if err == nil {
			running = append(running, s)
			continue
		}
		refused, refusal = refused+1, err
		if !cause.MatchString(err.Error()) || running == nil {
			u.failf("start %d failed with %q, which does not match %v", len(running)+1, err, cause)
		}
	}
	u.withManyConnections(func() {
		checkEcho()
		u.checkWithoutDescriptors(tree, orphan, cause)
	})
	u.replaceWorker(false)
	checkEcho()
	tree.end()
	for _, s := range running {
		s.end()
	}
	again, err := start()
	if err != nil {
		u.failf("after %d were stopped, a start failed with: %v", len(running), err)
	}
	again.end()
	u.stopAll()
	u.awaitStableUsage(nil)
	fmt.Fprintf(u.out, "%s: %d started, then %q; it recovered\n", u.scene, len(running), refusal)
}

// checkWithoutDescriptors makes requests that need descriptors of their own. Each must fail with the cause, or else
// give the right reply.
func (u *user) checkWithoutDescriptors(tree *child, orphan int, cause *regexp.Regexp) {
	for _, q := range []struct {
		request messages.Request
		want    string
	}{
		{&messages.ProcessExists{Pid: tree.pid}, `"exists":true`},
		{&messages.ProcessExists{Name: "sleep"}, `"exists":true`},
		{&messages.ProcessList{}, fmt.Sprintf(`"pid":%d,`, orphan)},
		{&messages.ProcessInfo{Process: tree.process()}, strconv.Itoa(orphan)},
		{&messages.ProcessWait{Process: messages.Process{Pid: orphan}, Timeout: millis(0)}, `"exited":false`},
		{tree.stop(), `"escalated":true`},
	} {
		sent := u.exchange(q.request)
		if sent.err != nil && !cause.MatchString(sent.err.Error()) ||
			sent.err == nil && !bytes.Contains(sent.line, []byte(q.want)) {
			u.failf("%v got %.300s", sent, sent.line)
		}
		if sent.err == nil && messages.ActionOf(q.request).Is(messages.Destructive) && u.daemon.Runs(orphan) {
			u.failf("%d outlived the stop of %d", orphan, tree.pid)
		}
	}
}

// withManyConnections opens more connections than there may be descriptors for.
// Each must be served once others have left.
func (u *user) withManyConnections(meanwhile func()) {
	conns := make([]*trackedConn, 200)
	for i := range conns {
		conns[i] = u.dial()
		conns[i].send(&messages.Ping{})
	}
	time.Sleep(100 * time.Millisecond) // for the daemon to accept all that it can
	meanwhile()
	for _, conn := range conns {
		conn.finish()
	}
}
