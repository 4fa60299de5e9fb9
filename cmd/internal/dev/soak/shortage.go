package soak

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/deskbrid/deskbrid/messages"
)

// shortage is a kernel resource that a daemon is started with too little of.
type shortage struct {
	of      string
	wrapper []string
	kinds   []kind         // the starts that need it
	cause   *regexp.Regexp // what their failure must say
}

var shortages = []shortage{
	{
		of: "descriptors", kinds: []kind{terminalKind, processKind}, cause: regexp.MustCompile(`too many open files`),
		wrapper: []string{"sh", "-c", `ulimit -n 128 && exec "$@"`, "sh"},
	},
	{
		// A devpts of its own lowers the limit for nobody else.
		of: "PTYs", kinds: []kind{terminalKind}, cause: regexp.MustCompile(`(?i)\bPTYs?\b|pseudo-?terminal`),
		wrapper: []string{
			"unshare", "-Urm", "sh", "-c",
			`mount -t devpts -o newinstance,max=8,ptmxmode=666 devpts /dev/pts && exec "$@"`, "sh",
		},
	},
}

func (short shortage) run(ctx context.Context, s *soak) error {
	probe := append(slices.Clone(short.wrapper), "true")
	if out, err := exec.CommandContext(ctx, probe[0], probe[1:]...).CombinedOutput(); err != nil {
		fmt.Fprintf(s.out, "out of %s: skipped, as this machine cannot lower the limit: %v: %q\n", short.of, err, out)
		return context.Cause(ctx)
	}
	return s.withDaemon(ctx, short.wrapper, func(s *soak) {
		u := s.newUser("glutton", 0)
		u.scene = "out of " + short.of
		for _, k := range short.kinds {
			u.exhaust(k, short.cause)
		}
	})
}

// exhaust starts children until a start fails, which must name the cause. The running children must keep working,
// also through many connections and an outage, and stopping them must make room again.
func (u *user) exhaust(k kind, cause *regexp.Regexp) {
	script := seq(0, 1) + "; exec cat"
	if k == terminalKind {
		script = "stty raw -echo; " + script
	}
	start := func() (*stream, error) {
		conn := u.connection()
		sent := conn.send(startRequest(k, "", 0, "sh", "-c", script))[0]
		conn.collect(sent)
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
		conn := u.connection()
		sent := conn.send(q.request)[0]
		conn.collect(sent)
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
