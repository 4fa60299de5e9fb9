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

// shortage is something of the kernel's that a daemon is started with too little of.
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
		wrapper: []string{"unshare", "-Urm", "sh", "-c", `mount -t devpts -o newinstance,max=8,ptmxmode=666 devpts /dev/pts && exec "$@"`, "sh"},
	},
}

func (short shortage) run(ctx context.Context, s *soak) error {
	probe := append(slices.Clone(short.wrapper), "true")
	if out, err := exec.CommandContext(ctx, probe[0], probe[1:]...).CombinedOutput(); err != nil {
		fmt.Fprintf(s.out, "out of %s: skipped, as this machine cannot lower the limit: %v: %q\n", short.of, err, out)
		return context.Cause(ctx)
	}
	return s.with(ctx, short.wrapper, func(s *soak) {
		u := s.newUser("glutton", 0)
		u.scene = "out of " + short.of
		for _, k := range short.kinds {
			u.exhaust(k, short.cause)
		}
	})
}

// exhaust starts children until that fails, with the cause. Those that run must carry on, also through a
// crowd of clients and an outage, and they can be stopped, which makes room again.
func (u *user) exhaust(k kind, cause *regexp.Regexp) {
	script := seq(0, 1) + "; exec cat"
	if k == terminalKind {
		script = "stty raw -echo; " + script
	}
	start := func() (*stream, error) {
		l := u.connection()
		sent := l.send(startRequest(k, "", 0, "sh", "-c", script))[0]
		l.collect(sent)
		c, err := u.started(k, sent, messages.SpawnFailed, messages.LimitReached)
		if err != nil {
			return nil, err
		}
		c.buffer = 64 << 10
		s := &stream{child: c, text: "\n", total: numbering("\n").width()}
		s.catchUp()
		return s, nil
	}
	tree, orphan := u.startStubborn(k)
	var running []*stream
	converse := func() {
		for _, s := range running {
			if !s.feed() || !s.catchUp() {
				u.failf("%d was interrupted", s.pid)
			}
		}
	}
	var refusal error
	for refused := 0; refused < 20; {
		if s, err := start(); err == nil {
			running = append(running, s)
		} else if refused, refusal = refused+1, err; !cause.MatchString(err.Error()) || running == nil {
			u.failf("start %d failed with %q, which does not match %v", len(running)+1, err, cause)
		}
	}
	u.crowd(func() {
		converse()
		u.pry(tree, orphan, cause)
	})
	u.replaceWorker(false)
	converse()
	tree.end()
	for _, s := range running {
		s.end()
	}
	again, err := start()
	if err != nil {
		u.failf("after %d were stopped, a start failed with: %v", len(running), err)
	}
	again.end()
	u.sweep()
	u.settle(nil)
	fmt.Fprintf(u.out, "%s: %d started, then %q; it recovered\n", u.scene, len(running), refusal)
}

// pry makes requests that need descriptors of their own. Each must fail with the cause, or else be right.
func (u *user) pry(tree *child, orphan int, cause *regexp.Regexp) {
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
		l := u.connection()
		a := l.send(q.request)[0]
		l.collect(a)
		if a.err != nil && !cause.MatchString(a.err.Error()) || a.err == nil && !bytes.Contains(a.line, []byte(q.want)) {
			u.failf("%v got %.300s", a, a.line)
		}
		if a.err == nil && messages.ActionOf(q.request).Is(messages.Destructive) && u.daemon.Runs(orphan) {
			u.failf("%d outlived the stop of %d", orphan, tree.pid)
		}
	}
}

// crowd opens more connections than there may be descriptors for. Each must be served once others have left.
func (u *user) crowd(meanwhile func()) {
	links := make([]*link, 200)
	for i := range links {
		links[i] = u.dial()
		links[i].send(&messages.Ping{})
	}
	time.Sleep(100 * time.Millisecond) // for it to accept all that it can
	meanwhile()
	for _, l := range links {
		l.finish()
	}
}
