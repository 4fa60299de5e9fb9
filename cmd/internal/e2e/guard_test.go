package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/deskbrid/deskbrid/messages"
)

// A guard that failed could reach nothing but the namespace's own processes.
func TestPidGuardsInAPrivateNamespace(t *testing.T) {
	t.Parallel()
	need(t, "nc")
	for name, script := range map[string]string{
		"below an init": `trap 'echo init was signalled' USR1 TERM; deskbrid daemon --detach >/dev/null; . ./ask`,
		"as pid 1": `(until deskbrid ping >/dev/null 2>&1; do sleep 0.02; done; . ./ask) & ` +
			`exec deskbrid daemon 2>.log`,
	} {
		d := newDaemon(t)
		d.writeFile("ask", `
			field() { deskbrid daemon.info | grep -o "\"$1\":[0-9]*" | cut -d: -f2; }
			keeper=$(field pid) worker=$(field worker_pid)
			for pid in 1 $keeper $worker 0 -1 -$keeper 4294967297 4294967295; do
				echo '{"type":"process.signal","signal":"USR1","pid":'$pid'}'
				echo '{"type":"process.stop","pid":'$pid'}'
				echo '{"type":"process.stop","scope":"tree","once":true,"pid":'$pid'}'
			done | nc -NU $DESKBRID_SOCKET
			[ $(field worker_pid) = $worker ] && echo unharmed
			deskbrid daemon.stop >/dev/null`)
		words := append(privateNamespaces(t), "sh", "-c", script)
		out, err := d.command(words[0], words[1:]...).Output()
		lines := strings.Split(strings.TrimSpace(string(out)), "\n")
		if err != nil || len(lines) != 25 || lines[24] != "unharmed" {
			t.Fatalf("%s: %v\n%s", name, err, out)
		}
		for _, line := range lines[:9] {
			expectErrorLine(t, line, messages.Forbidden)
		}
		for _, line := range lines[9:24] {
			expectErrorLine(t, line, messages.InvalidParams, `"pid"`)
		}
	}
}

func TestChildrenIgnoreAndBlockNoSignalHoweverTheDaemonWasStarted(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withWrapper(need(t, "env"), "--ignore-signal", "--block-signal"))
	const clean = "SigBlk:\t0000000000000000\nSigIgn:\t0000000000000000\n"
	for range 2 {
		for range 8 { // whichever thread forks
			grep := launch("grep", "^Sig[BI]", "/proc/self/status")
			expectSame(t, must(d, &messages.ProcessRun{Launch: grep}).Stdout, clean)
		}
		created := must(d, &messages.TerminalCreate{Command: "cat"})
		expectWithin(t, d.readFile(fmt.Sprintf("/proc/%d/status", created.Pid)), clean)
		d.write(created.ID, "\x03")
		expectSame(t, must(d, &messages.TerminalWait{Terminal: terminal(created.ID)}).Signal, "INT")

		worker := d.daemonInfo().WorkerPid
		d.signal(syscall.SIGHUP)
		d.awaitOtherWorker(worker)
	}
}
