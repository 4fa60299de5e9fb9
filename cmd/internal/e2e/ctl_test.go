package e2e

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/deskbrid/deskbrid/messages"
)

// ctl runs a deskbrid-ctl command line, which must end with this status and print something that matches each pattern.
func (d *daemon) ctl(words string, status int, patterns ...string) string {
	d.t.Helper()
	got := d.sh("deskbrid-ctl " + words)
	matches := func(pattern string) bool {
		return regexp.MustCompile("(?m)" + pattern).MatchString(got.stdout + got.stderr)
	}
	if i := slices.IndexFunc(patterns, func(p string) bool { return !matches(p) }); i >= 0 {
		d.t.Fatalf("%s printed no %q:\n%s%s", words, patterns[i], got.stdout, got.stderr)
	}
	if got.status != status {
		d.t.Fatalf("%s ended with %d; want %d:\n%s%s", words, got.status, status, got.stdout, got.stderr)
	}
	return got.stdout
}

func ctlJSON[R any](d *daemon, words string) (reply R) {
	d.t.Helper()
	check(d.t, json.Unmarshal([]byte(d.ctl(words+" --json", 0)), &reply))
	return reply
}

func TestCtlTree(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	pid := must(d, &messages.ProcessStart{Launch: launch("sh", "-c", "sleep 300", "\x1b[2J")}).Pid
	id := must(d, &messages.TerminalCreate{Command: "cat", Name: "work"}).ID
	d.ctl("tree", 0,
		`\AACTOR +STATE +MBOX +HANDLED +RESTARTS +CHILD\nworker `,
		`^├ terminals .*\n│ └ `+id+` +running +\d+ +[1-9]\d* +0  work: cat$`,
		fmt.Sprintf(`^├ processes .*\n│ └ %d +running .* sh -c 'sleep 300' '\\x1b\[2J'$`, pid),
		`^├ bridge .*\n│ ├ conn-\d+ `)
	actors := ctlJSON[messages.Actors](d, "tree").Actors
	if !slices.ContainsFunc(actors, func(a messages.ActorRow) bool { return a.Path == "worker/terminals/"+id }) {
		t.Errorf("--json gave %+v", actors)
	}
	d.ctl("__complete inspect ''", 0, `^worker/terminals/`+id+`$`)
}

func TestCtlShowsWorkspaces(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	d.createNamed("work")
	d.in("blog").createNamed("work")
	must(d.in("shop"), serviceOf("web", "exec sleep 300"))
	id := d.in("shop").createNamed("work")
	d.ctl("tree", 0, `^├ workspaces .*\n│ ├ blog .*\n.* work: .*\n│ └ shop .*\n│   ├ `+id+` .*\n│   ├ web `)
	d.ctl("tree --workspace shop", 0, `^├ terminals .*\n├ services `, `^├ workspaces .*\n│ └ shop `)
	for _, words := range []string{"shop/work", "work --workspace shop", id + " --workspace blog"} {
		d.ctl("inspect "+words, 0, `\Aworker/workspaces/shop/`+id+`$`)
	}
	d.ctl("inspect /work", 0, `\Aworker/terminals/`)
	d.ctl("inspect shop", 0, `^actor +workspace`)
}

func TestCtlInspectAndCrash(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withFaults())
	start := &messages.ProcessStart{Launch: launch("sh", "-c", "echo hello; exec sleep 300")}
	start.Capture, start.BufferSize = new(true), 4096
	pid := must(d, start).Pid
	must(d, &messages.ProcessWait{Process: process(pid), Pattern: "hello"})
	begin(d, &messages.ProcessWait{Process: process(pid), Timeout: millis(600_000)})
	d.ctl(fmt.Sprint("inspect ", pid), 0, fmt.Sprintf(`\Aworker/processes/%d$`, pid), `^buffers +stdout: 6B of 4.0K$`,
		fmt.Sprintf(`^waiters +process.wait from pid %d, for `, os.Getpid()),
		`^timers +.+ in (9m|10m)`, `^failure +none$`)

	d.ctl(fmt.Sprint("crash ", pid), 0, "^crashed")
	d.ctl(fmt.Sprint("inspect ", pid), 0, `restarts 1$`, `^failure +\d{4}-.*, handling .+\n +.+`, `stdout: 6B`)
	d.ctl(fmt.Sprint("crash --json ", pid), 0, `\A\{"ok":true\}\n\z`)
	actor := ctlJSON[messages.ActorDetail](d, fmt.Sprint("inspect ", pid))
	if actor.Restarts != 2 || actor.LastFailure == nil {
		t.Errorf("--json gave %+v", actor)
	}
}

func TestCtlSaysWhyItCannot(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	d.ctl("inspect nobody", 1, `^deskbrid-ctl: .*nobody`)
	d.ctl("inspect nobody --json", 1, `\A\{"ok":false,"error":\{"code":"not_found".*\n\z`)
	d.ctl("trace nobody --json", 1, `\A\{"ok":false,.*"not_found".*\n\z`)
	d.ctl("crash worker/terminals", 1, `--allow-faults`)
	d.ctl("inspect", 2, `--help`)
	d.ctl("top", 2, `needs a terminal`)
	d.ctl("profile disk", 2, `cpu, heap, goroutine`)
	d.ctl("profile -d 0", 2, `at least 1ms`)
	d.ctl("profile -d 10m -o missing/cpu.pprof", 1, `missing: no such file`)
	d.ctl("tree --socket absent.sock", 3, `no daemon answers at absent.sock`)
}

func TestCtlProfile(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	d.ctl("profile --duration 50ms", 0, `go tool pprof deskbrid-cpu-.*\.pprof$`)
	d.ctl("profile Heap -o 'my heap'", 0, `go tool pprof 'my heap'$`)
	saved, _ := filepath.Glob(d.path("deskbrid-cpu-*.pprof"))
	if len(saved) != 1 {
		t.Fatalf("it saved %q", saved)
	}
	for _, c := range []struct{ profile, holds string }{
		{d.readFile(saved[0]), "nanoseconds"},
		{d.readFile("my heap"), "inuse_space"},
		{d.ctl("profile goroutine -o -", 0), "runtime.gopark"},
		{string(ctlJSON[messages.Profile](d, "profile heap").Profile), "inuse_space"},
	} {
		unzipped, err := gzip.NewReader(strings.NewReader(c.profile))
		check(t, err)
		if proto, err := io.ReadAll(unzipped); err != nil || !strings.Contains(string(proto), c.holds) {
			t.Errorf("a profile lacks %s: %v", c.holds, err)
		}
	}
}

func TestCtlTraceShowsNoPayloadAndFollowsARestart(t *testing.T) {
	t.Parallel()
	d, host := startDaemon(t), startDaemon(t)
	id := d.createTerminal("cat")
	follow := func(args ...string) int {
		start := &messages.ProcessStart{Launch: launch("deskbrid-ctl", append(args, "--socket", d.socket)...)}
		start.Capture = new(true)
		return must(host, start).Pid
	}
	expect := func(pid int, pattern string) {
		t.Helper()
		wait := &messages.ProcessWait{
			Process: process(pid), Pattern: messages.Pattern(pattern), Timeout: new(messages.MillisOf(patience / 2)),
		}
		if waited := must(host, wait); waited.Reason != messages.ReasonPattern {
			printed := must(host, &messages.ProcessRead{Process: process(pid)}).Data
			t.Fatalf("waiting for %q ended in %s:\n%s", pattern, waited.Reason, printed)
		}
	}
	all, one := follow("trace"), follow("trace", id, "--json")
	expect(all, "^tracing every actor")
	expect(one, "^tracing "+id)
	d.write(id, "hunter2\n")
	expect(all, `^[\d:.]{12} +\d+µs  terminal.write +\S+ → terminals/`+id+`$`)
	expect(one, `^\{"event":"debug.message",.*"receiver":"worker/terminals/`+id+`","type":"terminal.write"`)

	d.killWorker()
	expect(all, `(?s)the worker has gone.*^tracing`)
	must(d, &messages.TerminalResize{Terminal: terminal(id), Rows: 5, Cols: 50})
	expect(all, `terminal.resize +\S+ → terminals/`+id)

	must(d, &messages.DaemonStop{})
	for _, pid := range []int{all, one} {
		if status := must(host, &messages.ProcessWait{Process: process(pid)}); *status.ExitCode != 3 {
			t.Errorf("trace ended with %d when the daemon stopped", *status.ExitCode)
		}
		for line := range strings.Lines(must(host, &messages.ProcessRead{Process: process(pid)}).Data) {
			if strings.Contains(line, "hunter2") ||
				pid == one && !strings.Contains(line, `"receiver":"worker/terminals/`+id) {
				t.Errorf("trace printed %s", line)
			}
		}
	}
}
