package proc

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestTreeOutlivesItsLeader(t *testing.T) {
	const bigEnv = `env -i BIG=$(printf %0100000d 0) ` + MarkerVar + `=$` + MarkerVar
	asKeeper(t, func(k *testKeeper) {
		for name, script := range map[string]string{
			"by marker":                      `setsid sleep 300 & echo $!`,
			"by marker, after 100 KB":        bigEnv + ` setsid sleep 300 & echo $!`,
			"by session":                     `env -i sleep 300 & echo $!`,
			"by session, in another group":   `set -m; env -i sleep 300 & echo $!`,
			"by a session founded in a tree": `setsid sh -c 'env -i sleep 300 & echo $!; sleep 300 &'`,
		} {
			c := k.start("bash", "-c", script)
			orphan := k.awaitOrphan(c.number())
			c.status()
			c.SetEnded(time.Now())
			if members := c.tree().Members(); !slices.Contains(members, orphan) {
				t.Errorf("%s: members %v lack %d", name, members, orphan)
			}
			k.finish(NewStop(c.tree(), unix.SIGTERM), false)
			c.wantExtinct()
		}
	})
}

func TestTreeFollowsEveryThread(t *testing.T) {
	asKeeper(t, func(k *testKeeper) {
		// An orphan whose main thread has ended, and whose other thread has a child that shows nothing.
		c := k.python(`
import ctypes, subprocess
if os.fork(): os._exit(0)
os.setsid()
def work():
    print(os.getpid())
    print(subprocess.Popen(['/bin/sleep', '300'], env={}, start_new_session=True).pid)
    time.sleep(300)
threading.Thread(target=work).start()
ctypes.CDLL(None).pthread_exit(0)`)
		orphan, child := c.number(), c.number()
		k.awaitState(orphan, 'Z')
		c.status()
		wantPids(t, c.tree().Members(), orphan, child)

		info, err := new(Lister).Info(orphan)
		orFatal(t, err)
		if !Exists(orphan) || info.State == "zombie" || info.program != "python3" {
			t.Errorf("a process with a live thread: exists %v, %+v", Exists(orphan), info)
		}
		k.finish(NewStop(c.tree(), unix.SIGTERM), false)
		c.wantExtinct()
	})
}

func TestOrphanIsNotLostInTheMiddleOfAnExec(t *testing.T) {
	asKeeper(t, func(k *testKeeper) {
		c := k.sh(`export AGAIN='exec sh -c "$AGAIN"'; setsid sh -c "echo; $AGAIN" &`)
		c.line()
		c.status()
		for range 2000 {
			if len(k.step(NewStop(c.tree(), unix.SIGWINCH), false)) == 0 {
				t.Fatal("taken for gone")
			}
		}
	})
}

func TestChildIsNotSkippedWhileSiblingsExit(t *testing.T) {
	asKeeper(t, func(k *testKeeper) {
		// The list of children is longer than a page, and is reaped from the front while we read it.
		const stay = 1100
		c := k.python(fmt.Sprintf(`
zombies = [os.fork() or os._exit(0) for _ in range(100 + %d)]
for pid in zombies[100:]: print(pid)
input()
for pid in zombies[:100]: os.waitpid(pid, 0); time.sleep(0.002)
os.execlp('sleep', 'sleep', '300')`, stay))
		var want []int
		for range stay {
			want = append(want, c.number())
		}
		c.say("")
		for reaping := true; reaping; {
			reaping = c.Alive() && Command(c.pid) != "sleep 300"
			s := scan{tracker: newTracker(c.tree()), procReader: newReader()}
			got := s.children(c.pid, false)
			s.release()
			slices.Sort(got)
			missing := slices.ContainsFunc(want, func(pid int) bool {
				_, found := slices.BinarySearch(got, pid)
				return !found
			})
			if missing && !s.incomplete || s.incomplete && !reaping {
				t.Fatalf("a child is missing: %v; unsure: %v", missing, s.incomplete)
			}
		}
	})
}

func TestJobSparesTheShellAndOlderJobs(t *testing.T) {
	asKeeper(t, func(k *testKeeper) {
		shell := k.start("bash", "-c", `exec 2>/dev/null; set -m; while read -r line; do eval "$line"; done`)
		shell.say(`sh -c 'trap "sleep 300 & echo \$!; (sleep 300 & echo \$!)" USR1; echo $$; sleep 300 & wait; wait' &`)
		older := shell.number()
		shell.say(escapee)
		olderOrphan := k.awaitOrphan(shell.number())

		since := NewMark()
		orFatal(t, unix.Kill(older, unix.SIGUSR1))
		lateChild, lateOrphan := shell.number(), k.awaitOrphan(shell.number())
		shell.say(escapee + `; sh -c 'echo $$; exec sleep 300'; echo $?`)
		first, second := shell.number(), shell.number()
		for _, pid := range []int{first, second} { // Members looks once, and an exec hides the marker for a moment.
			k.awaitStat(pid, "sleeps", func(st procStat) bool { return st.name == "sleep" && st.state == 'S' })
		}

		job := k.Job(shell.Process, shell.marker, shell.pid, since)
		wantPids(t, job.Members(), first, second)
		k.finish(NewStop(job, unix.SIGTERM), true)
		if status := shell.number(); status != 137 {
			t.Errorf("the shell saw status %d, want 137", status)
		}
		k.wantReaped(first, second)
		k.wantUntouched(shell.pid, older, olderOrphan, lateChild, lateOrphan)
	})
}

func TestMarkOrdersOneTickByPid(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		last, start int64
		pid         int
		after       bool
	}{
		{500, 99, 501, false}, {500, 101, 400, true},
		{500, 100, 500, false}, {500, 100, 499, false}, {500, 100, 501, true},
		{32767, 100, 301, true}, {301, 100, 32767, false}, {4194300, 100, 301, true},
	} {
		if got := (Mark{Ticks: 100, LastPid: c.last}).precedes(procStat{pid: c.pid, start: c.start}); got != c.after {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
