package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/deskbrid/deskbrid/messages"
)

func TestFeaturesSayWhatTheHostLacks(t *testing.T) {
	t.Parallel()
	whole := startDaemon(t, unprivileged()).daemonInfo().Features
	if !whole.InputProbe || !whole.Foreground || whole.Buffers != "holes" {
		skipOutsideCI(t, "this host is restricted already: %+v", whole)
	}
	expectSame(t, whole, messages.Features{
		Terminals: true, Foreground: true, InputProbe: true, Trees: "search", Limits: "watched", Buffers: "holes",
	})
	for name, host := range map[string]struct {
		option  option
		degrade func(*messages.Features)
	}{
		"Yama":  {withoutInputProbe(), func(f *messages.Features) { f.InputProbe = false }},
		"holes": {withoutHolePunching(), func(f *messages.Features) { f.Buffers = "two_files" }},
		"foreground": {withoutForegroundGroup(), func(f *messages.Features) {
			f.InputProbe, f.Foreground = false, false
		}},
		"gVisor": {likeGVisor(), func(f *messages.Features) {
			f.InputProbe, f.Foreground, f.Buffers = false, false, "two_files"
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d, want := startDaemon(t, host.option, unprivileged()), whole
			host.degrade(&want)
			expectSame(t, d.daemonInfo().Features, want)
			d.killWorker()
			expectSame(t, d.daemonInfo().Features, want)
		})
	}
}

func TestWithoutPidfdsTheDaemonRefusesToStart(t *testing.T) {
	t.Parallel()
	d := newDaemon(t, withoutPidfds())
	for _, flags := range []string{"", "--detach"} {
		d.refusesToStart(flags, "without pidfds (pidfd_open: function not implemented)")
	}
}

func TestDoctorSaysWhatDegradesAndNeedsNoDaemon(t *testing.T) {
	t.Parallel()
	expect := func(host option, status int, pattern string) {
		t.Helper()
		got := newDaemon(t, host).sh("deskbrid doctor")
		if got.status != status || !regexp.MustCompile(pattern).MatchString(got.stdout) {
			t.Errorf("got %+v; want status %d and %s", got, status, pattern)
		}
	}
	expect(withoutInputProbe(), 0, `input_probe +no \(.*syscall: operation not permitted\)\n.*done stays exact`)
	expect(likeGVisor(), 0, `(?s)foreground +no \(TIOCGPGRP: .*limits +watched.*buffers +two_files \(fallocate: `)
	expect(withoutPidfds(), 1, `pidfds +no \(pidfd_open: .*\n.*does not start.*\n.*Linux 5.3`)
}

func TestGVisorStopsATreeWithItsOrphans(t *testing.T) {
	forEachStoppable(t, func(t *testing.T, d *daemon, start func(string) stoppable) {
		// An orphan with no environment must neither be taken for a member nor keep the stop from ending.
		other := start(`(setsid sh -c 'echo $$ >>others; exec env -i sleep 300' &); exec sleep 300`)
		s := start(escapeeScript)
		others, tree := append(d.pidsIn("others", 1), other.pid), append(d.pidsIn("pids", 2), s.pid)
		for _, pid := range slices.Concat(others, tree[:2]) {
			await(t, "the last exec", func() bool {
				return strings.HasPrefix(d.readFile(fmt.Sprintf("/proc/%d/cmdline", pid)), "sleep")
			})
		}
		d.killWorker()
		expectRun(t, *must(d, s.stop(messages.Stop{Timeout: millis(200)})),
			messages.Stopped{Status: killedBy(s.polite), Escalated: true})
		expectGone(t, tree)
		expectSame(t, []bool{alive(others[0]), alive(others[1])}, []bool{true, true})
	}, likeGVisor())
}

func TestGVisorGivesNoFalseAnswer(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, likeGVisor())
	must(d, &messages.TerminalCreate{Command: "cat"})
	row := must(d, &messages.TerminalList{}).Sessions[0]
	expectSame(t, []any{row.Foreground, row.Cwd}, []any{(*messages.Foreground)(nil), d.home})

	// Its stat file shows status 0.
	stranger := d.startOutsider("exit 7")
	waited := must(d, &messages.ProcessWait{Process: process(stranger), Timeout: new(longWait)})
	expectSame(t, *waited, messages.Waited{Exited: true, Reason: messages.ReasonExit})
}

func TestGVisorFindsPorts(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, likeGVisor())
	d.expectListener(d.startScript(listenAnywhere(t) + " & wait"))
}

// listenAnywhere is a command that listens on a free port, and prints which.
func listenAnywhere(t *testing.T) string { return need(t, "nc") + " -lvn 127.0.0.1 0" }

// expectListener checks that the daemon finds the port of a tree that runs listenAnywhere.
func (d *daemon) expectListener(pid int) {
	d.t.Helper()
	var port int
	_, err := fmt.Sscanf(d.awaitPrinted(pid, `127.0.0.1 \d+\n`), "127.0.0.1 %d", &port)
	check(d.t, err)
	waited := must(d, &messages.ProcessWait{Process: process(pid), Port: port, Timeout: new(longWait)})
	expectSame(d.t, waited.Reason, messages.ReasonPort)
	await(d.t, "the port in process.info", func() bool { // /proc/net/tcp can skip a line while other sockets close.
		return slices.Equal(must(d, &messages.ProcessInfo{Process: process(pid)}).Ports, []int{port})
	})
}

// TestUnderRunsc runs other tests in real gVisor. It skips in CI too, which has none.
func TestUnderRunsc(t *testing.T) {
	t.Parallel()
	runsc, err := exec.LookPath("runsc")
	if err != nil {
		t.Skip("runsc is not installed")
	}
	self, err := os.Executable()
	check(t, err)
	sandboxed := func(words ...string) ([]byte, error) {
		rootless := fmt.Sprint("--rootless=", os.Geteuid() != 0)
		flags := []string{"--network=none", "--ignore-cgroups", "--root", t.TempDir(), rootless, "do"}
		cmd := exec.CommandContext(t.Context(), runsc, append(flags, words...)...)
		cmd.Env = append(os.Environ(), installedBinaries+"="+binDir)
		return cmd.CombinedOutput()
	}
	if out, err := sandboxed(binary(t, "deskbrid"), "doctor"); err != nil {
		t.Skipf("this runsc is too old, or cannot run here: %v\n%s", err, out)
	}
	tests := []string{
		"TestGVisor", "TestStopEnds", "TestCleanupIsNot", "TestKillAfterStopsTheTree", "TestHTTPServerAsAService",
		"TestNewWorkerAdoptsEverything", "TestReadsCarryOn", "TestShutdownLeavesNoChild", "TestKilledKeeperTakes",
		"TestRunKeepsTheShellsState$", "TestRunInNested", "TestRunKillsAfter", "TestRunBehindARelay",
	}
	out, err := sandboxed(self, "-test.v", "-settings", "bash@gvisor,dash@gvisor",
		"-test.run", "^("+strings.Join(tests, "|")+")")
	for _, name := range tests {
		if err != nil || !strings.Contains(string(out), "\n--- PASS: "+strings.TrimSuffix(name, "$")) {
			t.Fatalf("%v; looking for %s in:\n%s", err, name, out)
		}
	}
}

func TestUpgradeWithoutHolePunchingServesOldAndNewStreams(t *testing.T) {
	t.Parallel()
	d := startRelease(t, withoutHolePunching())
	open := d.newGate()
	flood := shScript("echo before; read _ <gate; seq 30000")
	flood.BufferSize = 1024
	old := must(d, &messages.ProcessStart{Launch: flood}).Pid
	d.awaitPrinted(old, "before")
	d.upgrade()
	expectSame(t, d.daemonInfo().Features.Buffers, "two_files")
	pids := []int{old, must(d, &messages.ProcessStart{Launch: flood}).Pid}
	open()
	open()
	all := "before\n" + seqOutput(30000)
	for _, pid := range pids {
		must(d, &messages.ProcessWait{Process: process(pid)})
		d.killWorker()
		out := must(d, &messages.ProcessRead{Process: process(pid)})
		expectSame(t, []any{out.Data, out.NextOffset}, []any{all[len(all)-1024:], int64(len(all))})
	}
}
