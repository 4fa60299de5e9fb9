package e2e

import (
	"testing"

	"github.com/deskbrid/deskbrid/messages"
)

func TestAStopWithAnotherSignalEscalatesUnlessOnce(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	const script = `trap "echo usr >>heard" USR1; : >heard; while :; do sleep 600 & wait; done`
	pid := must(d, &messages.ProcessStart{Launch: launch("sh", "-c", script)}).Pid
	stop := func(how messages.Stop) *messages.ProcessStop {
		how.Signal = "usr1"
		return &messages.ProcessStop{Process: process(pid), Stop: how}
	}
	d.awaitFile("heard", "")
	mustFail(d, messages.InvalidParams, stop(messages.Stop{Once: true, Timeout: millis(0)}))
	if stopped := must(d, stop(messages.Stop{Once: true})); stopped.ExitCode != nil || stopped.Escalated {
		t.Errorf("once gave %+v", stopped)
	}
	d.awaitFile("heard", "usr\n")
	stopping := begin(d, stop(messages.Stop{Timeout: millis(600000)}))
	d.awaitFile("heard", "usr\nusr\n")
	must(d, stop(messages.Stop{Timeout: millis(0)}))
	if stopped := stopping.must(); stopped.Signal != "KILL" || !stopped.Escalated {
		t.Errorf("the stop gave %+v", stopped)
	}
}
