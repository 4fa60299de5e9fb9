package e2e

import (
	"errors"
	"fmt"
	"net"
	"os"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/messages"
)

// startHousehold starts one of everything that is hard to stop, and returns their pids.
func (d *daemon) startHousehold() []int {
	d.t.Helper()
	const deaf = `(setsid sh -c 'trap "" TERM HUP; echo $$ >>pids; exec sleep 300' &); echo $$ >>pids`
	d.startScript(`trap 'touch tidied; exit' TERM; ` + deaf + `; sleep 300 & wait`)
	d.startScript(`echo $$ >>pids; kill -STOP $$`)
	d.write(d.createTerminal("sh"), deaf+"\n")
	must(d, &messages.ServiceStart{
		Service: messages.Service{Name: "web"}, Restart: messages.Always,
		Command: "sh", Environment: messages.Environment{Args: []string{"-c", "echo $$ >>pids; exec sleep 300"}},
	})
	return d.pidsIn("pids", 6)
}

func (d *daemon) expectNothingLeft(pids []int) {
	d.t.Helper()
	for _, pid := range pids {
		if alive(pid) {
			d.t.Errorf("%d is left", pid)
		}
	}
	expectSame(d.t, d.processes(), nil)
	for _, path := range []string{d.socket, d.socket + ".lock"} {
		if _, err := os.Lstat(path); err == nil {
			d.t.Errorf("%s is left", path)
		}
	}
}

const shortGrace = "process.stop_timeout_ms = 500"

func TestShutdownLeavesNoChildZombieOrSocket(t *testing.T) {
	t.Parallel()
	for name, stop := range map[string]func(*daemon){
		"TERM":        func(d *daemon) { d.signal(syscall.SIGTERM) },
		"INT":         func(d *daemon) { d.signal(syscall.SIGINT) },
		"daemon.stop": func(d *daemon) { must(d, &messages.DaemonStop{}) },
		"after a kill of the worker": func(d *daemon) {
			d.killWorker()
			must(d, &messages.DaemonStop{})
		},
		"with the worker stopped": func(d *daemon) {
			d.signalOwn(d.daemonInfo().WorkerPid, syscall.SIGSTOP)
			d.signal(syscall.SIGTERM)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := startDaemon(t, withConfig(shortGrace))
			pids := append(d.startHousehold(), d.daemonInfo().WorkerPid)
			stop(d)
			expectSame(t, d.wait(), 0)
			d.expectNothingLeft(pids)
			d.readFile("tidied")
		})
	}
}

func TestSecondTERMHasTheKeeperFinishTheShutdown(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withConfig("process.stop_timeout_ms = 600000"))
	pids := append(d.startHousehold(), d.daemonInfo().WorkerPid)
	d.signal(syscall.SIGTERM)
	d.awaitLogged("SIGTERM")
	d.signal(syscall.SIGTERM)
	expectSame(t, d.wait(), 0)
	d.expectNothingLeft(pids)
}

func TestStoppingDaemonAnswersEveryRequestAndStartsNothing(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withConfig("process.stop_timeout_ms = 60000"))
	outsider, stubborn, c := d.startOutsider("exec sleep 300"), d.startStubborn(), d.raw()
	wait := begin(d, &messages.ProcessWait{Process: process(outsider)})
	stop := begin(d, &messages.DaemonStop{})
	d.awaitActor("worker", "stopping", func(a *messages.ActorDetail) bool { return a.State == "stopping" })
	expectErrorLine(t, c.ask(`{"type":"process.start","command":"true"}`), messages.Unavailable, "stopping")
	expectErrorLine(t, c.ask(`{"type":"terminal.create"}`), messages.Unavailable, "stopping")
	expectErrorLine(t, c.ask(`{"type":"daemon.restart"}`), messages.Unavailable, "stopping")

	d.signalOwn(stubborn, syscall.SIGKILL)
	stop.must()
	if _, err := wait.wait(); !errors.Is(err, messages.Unavailable) {
		t.Errorf("the wait got %v", err)
	}
	expectSame(t, d.wait(), 0)
	expectSame(t, d.processes(), []int{outsider})
}

func TestShutdownAmidStartsLeavesNothing(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	var clients sync.WaitGroup
	for range 4 {
		clients.Go(func() {
			for err := error(nil); err == nil; {
				_, err = try(d, &messages.ProcessStart{Launch: launch("sleep", "300")})
			}
		})
	}
	await(t, "the starts", func() bool { return d.daemonInfo().Processes > 8 })
	d.signal(syscall.SIGTERM)
	expectSame(t, d.wait(), 0)
	clients.Wait()
	d.expectNothingLeft(nil)
}

func TestSignalAsSoonAsTheSocketExistsIsHeeded(t *testing.T) {
	t.Parallel()
	d := newDaemon(t)
	for range 5 {
		keeper := d.command("deskbrid", "daemon")
		check(t, keeper.Start())
		for deadline := time.Now().Add(patience); time.Now().Before(deadline) && syscall.Access(d.socket, 0) != nil; {
		}
		check(t, keeper.Process.Signal(syscall.SIGTERM))
		check(t, keeper.Wait())
		d.expectNothingLeft(nil)
	}
}

func TestKilledKeeperTakesEverythingWithIt(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withConfig(shortGrace))
	d.startHousehold()
	d.killWorker() // so that the one who stops them did not start them
	wait := begin(d, &messages.ProcessWait{Process: process(d.startStubborn())})
	d.signal(syscall.SIGKILL)
	d.wait()
	await(t, "everything to end", func() bool { return len(d.processes()) == 0 })
	d.readFile("tidied")
	if _, err := wait.wait(); !errors.Is(err, messages.Unavailable) {
		t.Errorf("the wait got %v", err)
	}
	if _, err := try(d, &messages.Ping{}); !errors.Is(err, client.ErrNoDaemon) {
		t.Errorf("a ping got %v", err)
	}

	_, err := os.Lstat(d.socket)
	check(t, err)
	d.start()
	expectSame(t, d.daemonInfo().Processes, 0)
}

func TestNextDaemonNeedNotWaitForAKilledKeepersWorker(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withConfig("process.stop_timeout_ms = 60000"))
	old, stubborn := d.daemonInfo().WorkerPid, d.startStubborn()
	d.signal(syscall.SIGKILL)
	d.wait()
	d.start()
	d.awaitLogged("the keeper is gone") // until then the old worker accepts, and would keep our connection
	d.client.Close()
	d.client = client.New(d.socket)
	d.awaitOtherWorker(old)
	sleeper := d.startSleeper()
	d.signalOwn(stubborn, syscall.SIGKILL)
	await(t, "the old worker to end", func() bool { return !d.owns(old) })
	expectSame(t, d.owns(sleeper), true)
	expectSame(t, d.raw().ask(pingLine), okLine)
}

func TestDetachReturnsOnceTheSocketAnswers(t *testing.T) {
	t.Parallel()
	d := newDaemon(t)
	d.stopDetached()
	d.writeFile("my.toml", "process.max_tracked = 3")
	// Through cat, which would wait for a daemon that kept any descriptor of the pipe.
	got := d.sh("deskbrid daemon --detach --verbose --config my.toml 2>&1 7>&1 | cat")
	announcement := regexp.MustCompile(`^deskbrid is listening on (\S+) \(pid (\d+)\); its log is (\S+)\n$`)
	said := announcement.FindStringSubmatch(got.stdout)
	if said == nil || got.status != 0 {
		t.Fatalf("%+v", got)
	}
	info := d.daemonInfo()
	expectSame(t, said[1:3], []string{d.socket, fmt.Sprint(info.Pid)})
	expectSame(t, info.Config.Process.MaxTracked, 3)
	expectWithin(t, d.readFile(said[3]), `"action":"daemon.info"`)
	expectSame(t, strings.Fields(d.readFile(fmt.Sprintf("/proc/%d/stat", info.Pid)))[5], said[2]) // its session
}

func TestServiceManagerIsToldOfEachState(t *testing.T) {
	t.Parallel()
	d := newDaemon(t)
	address := "@" + d.home
	manager, err := net.ListenPacket("unixgram", address)
	check(t, err)
	defer manager.Close()
	told := func(state string) {
		t.Helper()
		said := make([]byte, 64)
		check(t, manager.SetReadDeadline(time.Now().Add(patience)))
		n, _, err := manager.ReadFrom(said)
		check(t, err)
		expectSame(t, string(said[:n]), state)
	}
	withEnv("NOTIFY_SOCKET=" + address)(d)
	d.start()
	told("READY=1")
	d.signal(syscall.SIGHUP)
	told("READY=1")
	d.stop()
	told("STOPPING=1")
}
