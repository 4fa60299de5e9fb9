package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/deskbrid/deskbrid/messages"
)

// inCgroup starts the daemon as nobody in a new cgroup, which may be delegated to that user.
func inCgroup(delegated bool) option {
	return func(d *daemon) {
		if !inGuest() {
			d.t.Skip("needs make guest, since it changes cgroups")
		}
		d.cgroup = "/sys/fs/cgroup/" + filepath.Base(d.home)
		check(d.t, os.Mkdir(d.cgroup, 0o755))
		unprivileged()(d)
		for _, name := range []string{"", "cgroup.procs", "cgroup.subtree_control", "cgroup.threads"} {
			if delegated {
				check(d.t, os.Chown(filepath.Join(d.cgroup, name), 65534, 65534))
			}
		}
	}
}

func (d *daemon) awaitCgroups(trees int, others ...string) {
	d.t.Helper()
	await(d.t, fmt.Sprint(trees, " cgroups of trees, and ", others), func() bool {
		files, _ := filepath.Glob(d.cgroup + "/*/cgroup.procs")
		found, _ := filepath.Glob(d.cgroup + "/deskbrid-tree-*")
		return len(found) == trees && len(files) == trees+len(others)
	})
}

func TestTreeCgroupsAreRemovedOnceEmpty(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, inCgroup(true))
	open := d.newGate()
	check(t, os.Chmod(d.path("gate"), 0o666))
	mustFail(d, messages.SpawnFailed, &messages.ProcessRun{Launch: launch(d.writeFile("junk", "no program"))})
	must(d, &messages.ProcessRun{Launch: launch("true")})
	must(d, &messages.ProcessRun{Launch: shScript("read _ <gate >/dev/null 2>&1 &")})
	sleeper := d.startSleeper()
	d.awaitCgroups(2, "daemon")
	expectWithin(t, d.readFile(fmt.Sprintf("/proc/%d/cgroup", sleeper)), filepath.Base(d.home)+"/deskbrid-tree-")
	d.killWorker()
	open()
	d.awaitCgroups(1, "daemon")

	// The cgroup still knows an orphan that has dropped every other sign of its tree.
	script := `ulimit -x unlimited; env -i setsid -f /bin/sh -c 'echo $$ >>pids; exec /bin/sleep 300' >/dev/null 2>&1`
	leader := must(d, &messages.ProcessRun{Launch: limited(script, nil)}).Pid
	orphans := d.pidsIn("pids", 1)
	expectSame(t, must(d, &messages.ProcessInfo{Process: process(leader)}).Descendants, orphans)
	expectSame(t, must(d, &messages.ProcessStop{Process: process(leader)}).Escalated, false)
	expectGone(t, orphans)

	d.signal(syscall.SIGKILL)
	d.wait()
	d.awaitCgroups(0)

	d.start()
	sleeper = d.startSleeper()
	worker := d.daemonInfo().WorkerPid
	d.signalOwn(worker, syscall.SIGSTOP)
	d.signal(syscall.SIGKILL)
	d.signalOwn(worker, syscall.SIGKILL)
	d.signalOwn(sleeper, syscall.SIGKILL)
	d.wait()
	await(t, "all to die", func() bool { return d.readFile(d.cgroup+"/cgroup.events") == "populated 0\nfrozen 0\n" })
	d.awaitCgroups(1, "daemon")
	d.start()
	expectSame(t, d.daemonInfo().Features.Limits, "cgroup")
	d.awaitCgroups(0, "daemon")
	d.startSleeper()
	must(d, &messages.DaemonStop{})
	expectSame(t, d.wait(), 0)
	d.awaitCgroups(0)
}

func TestTreeCgroupsAreUsedOnlyIfTheyWereGiven(t *testing.T) {
	t.Parallel()
	shared := func(d *daemon) {
		stranger := strconv.Itoa(d.startOutsider("exec sleep 300"))
		check(d.t, os.WriteFile(d.cgroup+"/cgroup.procs", []byte(stranger), 0))
	}
	asRoot := func(d *daemon) { d.user = nil }
	bySystemd := func(d *daemon) { check(d.t, syscall.Setxattr(d.cgroup, "user.delegate", []byte("1"), 0)) }
	for name, c := range map[string]struct {
		options []option
		limits  string
	}{
		"not delegated":       {[]option{inCgroup(false)}, "watched"},
		"root may write":      {[]option{inCgroup(false), asRoot}, "watched"},
		"shared with another": {[]option{inCgroup(true), shared}, "watched"},
		"delegated to root":   {[]option{inCgroup(false), asRoot, bySystemd}, "cgroup"},
	} {
		t.Run(name, func(t *testing.T) {
			d := startDaemon(t, c.options...)
			expectSame(t, d.daemonInfo().Features.Limits, c.limits)
			d.startSleeper()
			if c.limits == "watched" {
				d.awaitCgroups(0)
			}
		})
	}
}
