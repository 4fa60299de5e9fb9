//go:build clients

package e2e

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

func TestClientRealTypeScriptSDKFollowsALongCommand(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	script, err := os.ReadFile("testdata/real/follow.mjs")
	check(t, err)
	check(t, os.Symlink(realPackage(t, "."), d.path("node_modules")))
	ctx, cancel := context.WithTimeout(t.Context(), 90*time.Second+2*patience)
	defer cancel()
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, need(t, "node"), d.writeFile("follow.mjs", string(script)),
		"sleep 90; echo built; (exit 7)")
	cmd.Dir, cmd.Env, cmd.Stderr, cmd.WaitDelay = d.home, d.env, &stderr, patience
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v\n%s", err, &stderr)
	}

	var calls []struct {
		Text     string
		Seconds  float64
		Progress int
	}
	check(t, json.Unmarshal(out, &calls))
	t.Logf("%+v", calls)
	for _, call := range calls {
		// Progress comes every 3 s, and the last call may be shorter than that.
		if call.Seconds > 50 || call.Seconds > 10 && call.Progress == 0 {
			t.Errorf("a call took %.1f s, with %d reports of progress", call.Seconds, call.Progress)
		}
	}
	like(t, calls[0].Text, "reason=timeout…To wait on, call run {}.…")
	like(t, calls[len(calls)-1].Text, "reason=done exit_code=7…")
	expectWithin(t, string(out), `--- output\nbuilt"`)
}
