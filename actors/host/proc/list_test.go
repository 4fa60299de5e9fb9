package proc

import (
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func listed(t *testing.T, l *Lister, pid int) Info {
	t.Helper()
	infos, err := l.List()
	orFatal(t, err)
	i := slices.IndexFunc(infos, func(info Info) bool { return info.Pid == pid })
	if i < 0 {
		t.Fatalf("%d is not listed", pid)
	}
	return infos[i]
}

func TestListDescribesAProcess(t *testing.T) {
	asKeeper(t, func(k *testKeeper) {
		const name = "a) R 1 (b\nc"
		dir, err := filepath.EvalSymlinks(t.TempDir())
		orFatal(t, err)
		orFatal(t, os.Symlink("/bin/sh", filepath.Join(dir, name)))
		t.Chdir(dir)
		long := strings.Repeat("x", 100_000)
		c := k.start("./"+name, "-c", "echo; read line; exec sleep 300", long)
		c.line()
		k.awaitState(c.pid, 'S')
		me, err := user.Current()
		orFatal(t, err)

		var l Lister
		got := listed(t, &l, c.pid)
		if want := "./" + name + " -c echo; read line; exec sleep 300 " + long; got.Command != want {
			t.Errorf("command %.80q of %d bytes, want %d", got.Command, len(got.Command), len(want))
		}
		got.Command = ""
		if got.Name != name || got.PPid != os.Getpid() || got.User != me.Username || got.State != "sleeping" ||
			time.Since(got.Started).Abs() > longWait || Cwd(c.pid) != dir {
			t.Errorf("%+v in %q", got, Cwd(c.pid))
		}

		k.reaping.Lock()
		defer k.reaping.Unlock()
		c.say("")
		until(t, "the exec shows", func() bool { return listed(t, &l, c.pid).Command == "sleep 300" })
		for _, step := range []struct {
			sig   unix.Signal
			state string
		}{{unix.SIGSTOP, "stopped"}, {unix.SIGKILL, "zombie"}} {
			orFatal(t, c.Signal(step.sig))
			until(t, "it is "+step.state, func() bool { return listed(t, &l, c.pid).State == step.state })
		}
		if got := Command(c.pid); got != "[sleep]" {
			t.Errorf("a zombie's command is %q", got)
		}
	})
}

func TestListMeasuresMemoryAndCPU(t *testing.T) {
	asKeeper(t, func(k *testKeeper) {
		const size = 64 << 20
		c := k.python(fmt.Sprintf("held = b'x' * %d\nwhile time.process_time() < 0.1: pass\nprint()\ninput()", size))
		c.line()
		var system unix.Sysinfo_t
		orFatal(t, unix.Sysinfo(&system))
		var l Lister
		got := listed(t, &l, c.pid)
		share := 100 * float64(got.RSS) / float64(system.Totalram*uint64(system.Unit))
		if got.RSS < size*9/10 || got.RSS > 2*size || math.Abs(got.MemoryPercent-share) > 0.01 || got.CPUPercent <= 0 {
			t.Errorf("%+v, want %.2f%% of memory", got, share)
		}
		until(t, "its use falls to nothing", func() bool {
			info, err := l.Info(c.pid)
			return err == nil && info.CPUPercent == 0
		})
	})
}

func TestCPUPercentIsRecentAndSteady(t *testing.T) {
	t.Parallel()
	var m cpuMeter
	// Idle for 9 s, then busy.
	at := func(now time.Duration) float64 {
		return m.percent(procStat{pid: 7, cpu: toTicks(now - 9*time.Second)}, now)
	}
	if first, again := at(10*time.Second), at(10*time.Second+time.Millisecond); first != 10 || again != 10 {
		t.Errorf("first seen: %v, then %v; want the lifetime average of 10", first, again)
	}
	for now := 11 * time.Second; now < 13*time.Second; now += 3 * time.Millisecond {
		if got := at(now); math.Abs(got-100) > 5 {
			t.Fatalf("at %v: %v, want about 100", now, got)
		}
	}
	nextOwner := procStat{pid: 7, start: toTicks(13 * time.Second), cpu: toTicks(time.Second)}
	if got := m.percent(nextOwner, 15*time.Second); got != 50 {
		t.Errorf("the pid's next owner: %v, want 50", got)
	}
}

func TestListerForgetsTheDead(t *testing.T) {
	t.Parallel()
	var l Lister
	for name, ask := range map[string]func() error{
		"List": func() error { _, err := l.List(); return err },
		"Info": func() error { _, err := l.Info(os.Getpid()); return err },
	} {
		const noPid = 1 << 30
		for i := range 2*l.cpu.live + 100 {
			l.cpu.percent(procStat{pid: noPid + i}, time.Second)
		}
		orFatal(t, ask())
		if _, kept := l.cpu.history[noPid]; kept {
			t.Errorf("%s keeps the history of a process that is gone", name)
		}
	}
}

func TestExistsNamed(t *testing.T) {
	asKeeper(t, func(k *testKeeper) {
		id := fmt.Sprint(os.Getpid(), "q")
		path := filepath.Join(t.TempDir(), "name"+id)
		orFatal(t, os.Symlink("/bin/sh", path))
		script := fmt.Sprintf(`exec -a /dir%s/a-long-program-name-%[1]s %s -c 'echo; read line' /arg%[1]s`, id, path)
		c := k.start("bash", "-c", script)
		c.line()
		check := func(name string, want bool) {
			t.Helper()
			if got, err := ExistsNamed(name); got != want || err != nil {
				t.Errorf("ExistsNamed(%q) = %v, %v", name, got, err)
			}
		}
		check("name"+id, true)
		check("program-name-"+id, true)
		check("dir"+id, false)
		check("arg"+id, false)

		k.reaping.Lock()
		defer k.reaping.Unlock()
		c.say("")
		orFatal(t, c.Wait())
		check("name"+id, false)
	})
}

func TestNameAndParent(t *testing.T) {
	asKeeper(t, func(k *testKeeper) {
		c := k.sh("sleep 300 & echo $!; wait")
		child := c.number()
		until(t, "the child is named sleep", func() bool { return Name(child) == "sleep" })
		for pid, want := range map[int]int{child: c.pid, c.pid: os.Getpid()} {
			if got, err := Parent(pid); got != want || err != nil {
				t.Errorf("Parent(%d) = %d, %v; want %d", pid, got, err, want)
			}
		}

		k.finish(NewStop(c.tree(), unix.SIGTERM), true)
		for _, pid := range []int{c.pid, 0, -1, 1<<31 - 1} {
			if _, err := Parent(pid); !errors.Is(err, ErrNotFound) || Name(pid) != "" {
				t.Errorf("pid %d: Parent %v, Name %q", pid, err, Name(pid))
			}
		}
	})
}

func TestCommandIsNotLostInTheMiddleOfAnExec(t *testing.T) {
	asKeeper(t, func(k *testKeeper) {
		c := k.sh(`export AGAIN='exec sh -c "$AGAIN"'; echo; eval "$AGAIN"`)
		c.line()
		for range 5000 {
			if command := Command(c.pid); !strings.Contains(command, "$AGAIN") {
				t.Fatalf("the command is %q", command)
			}
		}
	})
}

func BenchmarkList1000(b *testing.B) {
	k := newTestKeeper(b)
	k.sh("for i in $(seq 1000); do sleep 300 & done; echo; wait").line()
	b.Run("List", func(b *testing.B) {
		var l Lister
		for b.Loop() {
			_, err := l.List()
			orFatal(b, err)
		}
	})
	k.reaping.Lock()
	defer k.reaping.Unlock()
	for _, args := range [][]string{{"aux"}, {"-eo", "pid,ppid,user,pcpu,pmem,rss,stat,comm,args"}} {
		b.Run("ps"+args[0], func(b *testing.B) {
			ps := need(b, "ps")
			for b.Loop() {
				orFatal(b, exec.Command(ps, args...).Run())
			}
		})
	}
}
