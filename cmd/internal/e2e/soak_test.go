package e2e

import (
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"
)

// runBench runs deskbrid-bench, which starts and judges daemons of its own.
func runBench(t *testing.T, args ...string) string {
	t.Helper()
	cmd := exec.Command(binary(t, "deskbrid-bench"), args...)
	cmd.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0")
	runtime.LockOSThread() // Otherwise another test could take this thread and end it, which would send Pdeathsig.
	defer runtime.UnlockOSThread()
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return string(out)
}

func TestSoak(t *testing.T) {
	t.Parallel()
	need(t, "bash")
	need(t, "setsid")
	report := runBench(t, "soak", "--duration=8s", "--seed=1", "--clients=16")
	t.Log(report)
	for _, proof := range []string{
		"scenes: ", "crashes: ", "connections lost in an outage", "too many open files", "every check held",
		"the slowest ping of all", "another worker answers", "a new connection is answered", "it recovers",
	} {
		if !strings.Contains(report, proof) {
			t.Errorf("the report lacks %q", proof)
		}
	}
	for line := range strings.Lines(report) {
		if strings.Contains(line, ": skipped") {
			skipOutsideCI(t, "all else held, but %s", line)
		}
	}
}

// The rows check their own work, so this tests the protocol of each kind of host. It checks no measurement.
func TestBenchMeasuresEveryHost(t *testing.T) {
	t.Parallel()
	need(t, "bash")
	need(t, "tmux")
	rows := []string{"echo", "screen", "prompt", "restart", "scale-connections"}
	table := runBench(t, "--rounds=1", "--rows", strings.Join(rows, ","))
	for _, row := range rows {
		if !strings.Contains(table, "\n| "+row+" | ") {
			t.Errorf("there is no row %s in:\n%s", row, table)
		}
	}
}
