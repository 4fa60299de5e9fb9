package e2e

import (
	"fmt"
	"testing"

	"github.com/deskbrid/deskbrid/messages"
)

// asRootInDocker leaves root the capabilities that Docker gives by default, which lack CAP_SYS_PTRACE.
func asRootInDocker() option {
	const kept = "+chown,+dac_override,+fowner,+fsetid,+kill,+setgid,+setuid,+setpcap,+net_bind_service,+net_raw," +
		"+sys_chroot,+mknod,+audit_write,+setfcap"
	return func(d *daemon) {
		needsRoot(d.t)
		withWrapper(need(d.t, "setpriv"), "--inh-caps=-all", "--bounding-set=-all,"+kept)(d)
	}
}

// startWithOrphan starts a tree whose orphan has left the session. The command must print "pid N".
func (d *daemon) startWithOrphan(command string) (leader, orphan int) {
	d.t.Helper()
	leader = d.startScript("(setsid " + command + " &); echo orphaned; exec sleep 300")
	_, err := fmt.Sscanf(d.awaitPrinted(leader, `pid \d+\n`), "pid %d", &orphan)
	check(d.t, err)
	d.awaitPrinted(leader, "orphaned")
	return leader, orphan
}

func TestRootInDockerSeesAProgramThatRunsAsAnotherUser(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, asRootInDocker())
	expectSame(t, d.daemonInfo().Features.OtherUsers, false)
	leader, orphan := d.startWithOrphan(
		`setpriv --reuid 65534 --regid 65534 --clear-groups sh -c 'echo pid $$; exec ` + listenAnywhere(t) + `'`)
	d.expectListener(leader)
	info := must(d, &messages.ProcessInfo{Process: process(leader)})
	expectSame(t, []any{info.Descendants, info.Unseen}, []any{[]int{orphan}, ""})
	expectSame(t, must(d, &messages.ProcessStop{Process: process(leader)}).Unseen, "")
	expectGone(t, []int{orphan})
	d.killWorker()
	must(d, &messages.Ping{})
}

// A process that changes its user without an exec can be inspected only with CAP_SYS_PTRACE.
func TestRepliesSayWhatTheKernelHides(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, asRootInDocker())
	hider := need(t, "python3") + " " + d.writeFile("hider.py", `import os, time
os.setuid(65534)
os.write(1, b"pid %d\n" % os.getpid())
time.sleep(300)`)

	start := serviceOf("hider", "exec "+hider)
	start.Ready = &messages.Ready{Pattern: `\d+\n`}
	row := must(d, start)
	want := fmt.Sprintf("cannot see the ports of processes [%d]", *row.Pid)
	expectWithin(t, row.Unseen, want)
	expectWithin(t, must(d, &messages.ProcessInfo{Process: process(*row.Pid)}).Unseen, want)
	waited := must(d, &messages.ProcessWait{Process: process(*row.Pid), Port: 1, Timeout: millis(1)})
	expectWithin(t, waited.Unseen, want)

	leader, orphan := d.startWithOrphan(hider)
	expectSame(t, must(d, &messages.ProcessStop{Process: process(leader)}).Unseen, "")
	expectGone(t, []int{orphan})

	// This one has also lost the limit that marks its tree.
	leader, orphan = d.startWithOrphan("prlimit --locks=unlimited " + hider)
	stopped := must(d, &messages.ProcessStop{Process: process(leader)})
	expectWithin(t, stopped.Unseen, fmt.Sprintf("cannot see whether orphans [%d] came from this tree", orphan))
}
