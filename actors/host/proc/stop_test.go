package proc

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// escapee leaves its parent and its session, ignores polite signals, and prints its pid.
const escapee = `(setsid sh -c 'trap "" TERM HUP; echo $$; exec sleep 300' &)`

func wantPids(t *testing.T, got []int, want ...int) {
	t.Helper()
	slices.Sort(want)
	if !slices.Equal(got, want) {
		t.Errorf("got pids %v, want %v", got, want)
	}
}

func TestStopEndsAnEscapeeAndNothingElse(t *testing.T) {
	asKeeper(t, func(k *testKeeper) {
		for _, listsChildren := range []bool{kernelListsChildren, false} {
			kernelListsChildren = listsChildren
			other := k.sh(escapee + "; exec sleep 300")
			otherOrphan := k.awaitOrphan(other.number())
			nameless := k.awaitOrphan(k.sh("(env -i setsid sleep 300 & echo $!)").number())
			c := k.sh(escapee + "; exec sleep 300")
			orphan := k.awaitOrphan(c.number())
			k.Leads = func(pid int) bool { return pid == other.pid }

			stop := NewStop(c.tree(), unix.SIGTERM)
			until(t, "only the escapee is left", func() bool {
				return slices.Equal(k.step(stop, false), []int{orphan})
			})
			if got := c.status().Signal(); got != unix.SIGTERM {
				t.Errorf("the leader died of %v", got)
			}
			k.finish(stop, true)
			c.wantExtinct()
			k.wantReaped(c.pid, orphan)
			k.wantUntouched(other.pid, otherOrphan, nameless)
		}
	})
}

func TestStopSignalsOnceAndContinues(t *testing.T) {
	asKeeper(t, func(k *testKeeper) {
		c := k.sh(`trap 'echo hup' HUP; echo ready; while :; do read line && echo $line; done`)
		c.line()
		orFatal(t, c.Signal(unix.SIGSTOP))
		k.awaitState(c.pid, 'T')
		stop := NewStop(c.tree(), unix.SIGHUP)
		k.step(stop, false)
		if got := c.line(); got != "hup" {
			t.Fatalf("got %q, want hup", got)
		}
		wantPids(t, k.step(stop, false), c.pid)
		c.say("once")
		if got := c.line(); got != "once" {
			t.Errorf("got %q after a second step", got)
		}
	})
}

func TestStopRemembersWhoHidesLater(t *testing.T) {
	asKeeper(t, func(k *testKeeper) {
		c := k.sh(`env -i setsid sh -c 'trap "" TERM; echo $$; exec sleep 300' & wait`)
		hider := c.number()
		stop := NewStop(c.tree(), unix.SIGTERM)
		k.step(stop, false)
		k.awaitOrphan(hider)
		c.status()
		wantPids(t, c.tree().Members())
		wantPids(t, k.step(stop, false), hider)
		k.finish(stop, true)
		c.wantExtinct()
	})
}

func TestStopWaitsForTheKeeperToReap(t *testing.T) {
	asKeeper(t, func(k *testKeeper) {
		k.reaping.Lock()
		c := k.start("sleep", "300")
		stop := NewStop(c.tree(), unix.SIGTERM)
		k.step(stop, false)
		orFatal(t, c.Wait())
		wantPids(t, k.step(stop, false), c.pid)
		wantPids(t, c.tree().Members())
		k.reaping.Unlock()
		k.finish(stop, false)
		k.wantReaped(c.pid)
	})
}

func TestStopOutrunsForks(t *testing.T) {
	// Each gives up by itself, should the test die.
	const prelude = "signal.signal(signal.SIGTERM, signal.SIG_IGN)\n" +
		"end = time.time() + 30\nprint()\nwhile time.time() < end:\n"
	loops := map[string]string{
		"forking":          " if not os.fork(): os.setsid(); time.sleep(30); break\n time.sleep(0.001)",
		"hopping":          " if os.fork(): os._exit(0)",
		"hopping sessions": " if os.fork(): os._exit(0)\n os.setsid()",
		"hopping, with exec": ` os.environ['H'] = '[ $((N+=1)) -lt 9999 ] && N=$N setsid sh -c "$H" &'; ` +
			`os.execlp('sh', 'sh', '-c', os.environ['H'])`,
	}
	asInit(t, func(k *testKeeper) {
		for name, loop := range loops {
			t.Log(name)
			for range 3 {
				c := k.python(prelude + loop)
				c.line()
				stop := NewStop(c.tree(), unix.SIGTERM)
				for end := time.Now().Add(50 * time.Millisecond); time.Now().Before(end); {
					if len(k.step(stop, false)) == 0 {
						t.Fatalf("%s: taken for gone while it ignores TERM", name)
					}
				}
				k.finish(stop, true)
				c.wantExtinct()
			}
		}
	})
}

func TestStopWaitsForAnOrphanThatIsExiting(t *testing.T) {
	asKeeper(t, func(k *testKeeper) {
		for range 3 {
			// Its environment goes first, then its many pages, and only then its descriptors.
			c := k.python("if os.fork(): os._exit(0)\nos.setsid()\n" +
				"held = b'x' * (64 << 20)\nprint(os.getpid())\ninput()\nos._exit(0)")
			orphan := c.number()
			c.status()
			c.say("exit")
			r := newReader()
			until(t, "the orphan's environment is gone", func() bool {
				environ, _ := r.read(procPath(orphan, "environ"))
				return len(environ) == 0
			})
			r.release()
			k.finish(NewStop(c.tree(), unix.SIGTERM), false)
			c.wantExtinct()
		}
	})
}

func TestStrangersThatExitHoldAStopUpOnlyBriefly(t *testing.T) {
	var stop Stop
	now := time.Now()
	if !stop.awaitsExitingOrphan([]int{7, 8}, now) ||
		!stop.awaitsExitingOrphan([]int{8, 9}, now.Add(orphanExitTimeout/2)) {
		t.Error("it did not wait")
	} else if stop.awaitsExitingOrphan([]int{9}, now) {
		t.Error("it waits for one that began to exit after the scope was empty")
	} else if stop.awaitsExitingOrphan([]int{8}, now.Add(orphanExitTimeout)) {
		t.Error("it waits for one that is stuck")
	}
}

func TestStopNeedsNoFreeDescriptor(t *testing.T) {
	asKeeper(t, func(k *testKeeper) {
		if err := unix.CloseRange(1<<30, 1<<30, 0); err != nil {
			skipOutsideCI(t, "needs Linux 5.9")
		}
		const limit = 32
		c := k.sh(`for i in $(seq 100); do sleep 300 & done; ` + escapee + `; wait`)
		k.awaitOrphan(c.number())

		orFatal(t, syscall.Setrlimit(unix.RLIMIT_NOFILE, &syscall.Rlimit{Cur: limit, Max: limit}))
		for fd, err := unix.Dup(2); err == nil; fd, err = unix.Dup(2) {
			defer unix.Close(fd)
		}
		if _, err := Open(c.pid); !errors.Is(err, unix.EMFILE) {
			t.Fatalf("Open = %v, want EMFILE", err)
		}
		if n := len(c.tree().Members()); n != 102 || !Exists(c.pid) {
			t.Errorf("%d members, want 102; the leader exists: %v", n, Exists(c.pid))
		}
		stop := NewStop(c.tree(), unix.SIGTERM)
		until(t, "only the escapee is left", func() bool { return len(k.step(stop, false)) == 1 })
		k.finish(stop, true)
		c.wantExtinct()
		if _, err := os.Stdout.Stat(); err != nil {
			t.Errorf("our own stdout: %v", err)
		}
	})
}

func TestStopOfAStranger(t *testing.T) {
	asKeeper(t, func(k *testKeeper) {
		// The outer sleep never reaps, so the stranger stays a zombie.
		c := k.sh(`sh -c 'echo $$; sleep 300 & echo $!; setsid sleep 300 & echo $!; wait' & exec sleep 300`)
		stranger, err := Open(c.number())
		orFatal(t, err)
		defer stranger.Close()
		first, second := c.number(), c.number()
		wantPids(t, k.Below(stranger).Members(), stranger.pid, first, second)

		leaf, err := Open(first)
		orFatal(t, err)
		defer leaf.Close()
		k.finish(NewStop(k.Below(leaf), unix.SIGTERM), false)
		k.wantUntouched(stranger.pid, second)

		k.finish(NewStop(k.Below(stranger), unix.SIGTERM), false)
		k.awaitState(stranger.pid, 'Z')
		k.wantReaped(second)
		k.wantUntouched(c.pid)
	})
}

func TestOnlySparesDescendants(t *testing.T) {
	asKeeper(t, func(k *testKeeper) {
		c := k.sh(`sleep 300 & echo $!; wait`)
		child := c.number()
		k.finish(NewStop(k.Only(c.Process), unix.SIGTERM), true)
		k.wantReaped(c.pid)
		k.wantUntouched(child)
	})
}

func TestGuard(t *testing.T) {
	t.Parallel()
	f := Family{Keeper: 10, Worker: 11}
	for pid, refused := range map[int]bool{
		-10: true, -1: true, 0: true, 1: true, 2: false, 10: true, 11: true, 12: false,
	} {
		if err := f.Guard(pid); errors.Is(err, ErrForbidden) != refused {
			t.Errorf("Guard(%d) = %v", pid, err)
		}
	}
}

func TestNoScopeIncludesTheWorker(t *testing.T) {
	asKeeper(t, func(k *testKeeper) {
		worker, c := k.start("sleep", "300"), k.sh("(env -i setsid sleep 300 & echo $!); exec sleep 300")
		nameless := k.awaitOrphan(c.number())
		f := k.Family
		f.Worker = worker.pid
		for _, scope := range []Scope{
			f.Only(worker.Process), f.Below(worker.Process), f.Tree(worker.Process, worker.marker),
		} {
			if _, err := NewStop(scope, unix.SIGTERM).Step(true); !errors.Is(err, ErrForbidden) {
				t.Errorf("Step = %v, want ErrForbidden", err)
			}
		}
		if err := f.Signal(worker.Process, unix.SIGKILL); !errors.Is(err, ErrForbidden) {
			t.Errorf("Signal = %v, want ErrForbidden", err)
		}
		k.finish(NewStop(f.Everything(), unix.SIGTERM), false)
		k.wantReaped(c.pid, nameless)
		k.wantUntouched(worker.pid)
	})
}

func TestAnotherUsersProcess(t *testing.T) {
	asKeeper(t, func(k *testKeeper) {
		if os.Getuid() != 0 {
			skipOutsideCI(t, "needs root, to be two users")
		}
		c := k.sh(`sh -c 'exec sleep 300' & echo $!; exec sleep 300`)
		zombie, err := Open(c.number())
		orFatal(t, err)
		defer zombie.Close()
		k.awaitStat(c.pid, "will not reap", func(st procStat) bool { return st.name == "sleep" })
		orFatal(t, zombie.Signal(unix.SIGKILL))
		orFatal(t, zombie.Wait())

		orFatal(t, syscall.Setresuid(nobodyUID, nobodyUID, 0))
		defer func() { orFatal(t, syscall.Setresuid(0, 0, 0)) }()
		if _, err := NewStop(c.tree(), unix.SIGTERM).Step(false); !errors.Is(err, ErrForbidden) {
			t.Errorf("Step = %v, want ErrForbidden", err)
		}
		if status, ok := zombie.Status(); ok {
			t.Errorf("Status = %v, which the kernel does not tell this user", status)
		}
	})
}

func TestEverythingAfterTheKeeperIsKilled(t *testing.T) {
	asInit(t, func(k *testKeeper) {
		bystander := k.sh(escapee + "; exec sleep 300")
		bystanderOrphan := k.awaitOrphan(bystander.number())
		// The instance's name is a prefix of the next one, and the keeper's pid is a stranger's by now.
		dead := Family{Keeper: bystander.pid, Instance: k.Instance + "0"}
		k.Instance = dead.Instance
		marked := k.sh(escapee + "; (env -i sleep 300 & echo $!); exec sleep 300")
		k.awaitOrphan(marked.number())
		k.awaitOrphan(marked.number())
		wiped := k.start("env", "-i", "sh", "-c", "(sleep 300 & echo $!); exec sleep 300")
		k.awaitOrphan(wiped.number())
		k.Instance += "0"
		next := k.start("sleep", "300")

		k.finish(NewStop(dead.Everything(wiped.Process), unix.SIGTERM), true)
		marked.wantExtinct()
		wiped.wantExtinct()
		k.wantUntouched(bystander.pid, bystanderOrphan, next.pid)
	})
}

func TestReusedPidBringsInNobody(t *testing.T) {
	asInit(t, func(k *testKeeper) {
		// Threads draw on the same pids, so have the runtime make some to spare first.
		var spare sync.WaitGroup
		for range 16 {
			spare.Go(func() {
				runtime.LockOSThread()
				defer runtime.UnlockOSThread()
				k.awaitTicks(2 * tickDuration)
			})
		}
		spare.Wait()
		const pid = 5000
		startAt := func(script string) *testChild {
			k.ended.Delete(pid)
			if err := os.WriteFile("/proc/sys/kernel/ns_last_pid", []byte(strconv.Itoa(pid-1)), 0); err != nil {
				skipOutsideCI(t, "cannot choose a pid: %v", err)
			}
			c := k.sh(script)
			if c.pid != pid {
				t.Fatalf("got pid %d, want %d", c.pid, pid)
			}
			return c
		}
		old := startAt("read line")
		stop := NewStop(old.tree(), unix.SIGWINCH)
		wantPids(t, k.step(stop, false), pid)
		old.say("")
		old.status()
		old.SetEnded(time.Now())
		k.awaitTicks(pidReuseDelay)

		heir := startAt("(env -i sleep 300 & echo $!); read line")
		orphan := k.awaitOrphan(heir.number())
		wantPids(t, old.tree().Members())
		k.finish(stop, true)
		k.wantUntouched(heir.pid, orphan)

		heir.say("")
		heir.status()
		k.finish(NewStop(old.tree(), unix.SIGTERM), true)
		k.wantUntouched(orphan)
	})
}

// BenchmarkStopLoneLeader times the two steps that end a leader with no descendants, not its death.
func BenchmarkStopLoneLeader(b *testing.B) {
	for _, others := range []int{0, 1000} {
		b.Run(fmt.Sprint(others, "_others"), func(b *testing.B) {
			k := newTestKeeper(b)
			leads := map[int]bool{}
			for range others {
				leads[k.start("sleep", "300").pid] = true
			}
			k.Leads = func(pid int) bool { return leads[pid] }
			var took []time.Duration
			for b.Loop() {
				c := k.start("sleep", "300")
				k.awaitState(c.pid, 'S')
				began := time.Now()
				stop := NewStop(c.tree(), unix.SIGHUP)
				k.step(stop, false)
				first := time.Since(began)
				c.status()
				began = time.Now()
				k.finish(stop, false)
				took = append(took, first+time.Since(began))
				c.release()
			}
			slices.Sort(took)
			b.ReportMetric(float64(took[len(took)/2]), "ns/op")
		})
	}
}
