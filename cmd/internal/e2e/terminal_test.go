package e2e

import (
	"fmt"
	"regexp"
	"testing"
	"time"

	"github.com/deskbrid/deskbrid/messages"
)

// lastScreen waits for a terminal to end.
func (d *daemon) lastScreen(id string) string {
	d.t.Helper()
	expectSame(d.t, d.awaitTerminal(id, messages.TerminalWait{}), "exit:")
	return d.screen(id)
}

func TestTerminalCreate(t *testing.T) {
	t.Parallel()
	d := newDaemon(t, withEnv("TERM=dumb"))
	const script = "#!/bin/sh\necho $$ $TERM $PWD $* $(stty size) $(stty -a </dev/tty | grep -o '.iutf8')"
	withEnv("SHELL=" + d.writeFile("shell", script))(d)
	d.start()
	created := must(d, &messages.TerminalCreate{})
	if !regexp.MustCompile(`^pty_[0-9a-hjkmnp-tv-z]{26}$`).MatchString(created.ID) {
		t.Errorf("the id is %q", created.ID)
	}
	expectSame(t, d.lastScreen(created.ID), fmt.Sprintf("%d xterm-256color %s 24 80 iutf8", created.Pid, d.home))

	created = must(d, &messages.TerminalCreate{
		Rows: 5, Cols: 1000,
		Environment: messages.Environment{Args: []string{"arg"}, Cwd: "/", Env: map[string]string{"TERM": "vt100"}},
	})
	expectSame(t, d.lastScreen(created.ID), fmt.Sprint(created.Pid, " vt100 / arg 5 1000 iutf8"))

	d = startDaemon(t, withEnv("SHELL="))
	must(d, &messages.TerminalCreate{})
	expectSame(t, must(d, &messages.TerminalList{}).Sessions[0].Command, "/bin/sh")
}

func TestTerminalBufferSize(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	for asked, kept := range map[int]int{0: 64 << 10, 2000: 2000} {
		id := must(d, &messages.TerminalCreate{
			Command: "seq", Environment: messages.Environment{Args: []string{"20000"}}, BufferSize: asked,
		}).ID
		d.lastScreen(id)
		expectSame(t, len(must(d, &messages.TerminalRead{Terminal: terminal(id)}).Data), kept)
	}
}

func TestTerminalNameIsUniqueWhileItRuns(t *testing.T) {
	acrossSetbacks(t, func(t *testing.T, d *daemon, injectFault func(any)) {
		create := &messages.TerminalCreate{
			Command: "head", Environment: messages.Environment{Args: []string{"-n1"}}, Name: "pet",
		}
		first := must(d, create).ID
		injectFault(first)
		mustFail(d, messages.Busy, create)
		d.write("pet", "one\n")
		expectSame(t, d.lastScreen("pet"), "one\none")

		second := must(d, create).ID
		injectFault("terminals")
		d.write("pet", "two")
		d.awaitScreen(second, "two")
		expectSame(t, d.screen(first), "one\none")
		must(d, &messages.TerminalKill{Terminal: terminal("pet")})
		mustFail(d, messages.NotFound, &messages.TerminalScreen{Terminal: terminal(second)})
	})
}

func TestEndedTerminalsStayReadableAndDoNotCount(t *testing.T) {
	acrossSetbacks(t, func(t *testing.T, d *daemon, injectFault func(any)) {
		var ids []string
		for code := range 3 {
			ids = append(ids, d.createTerminal("sh", "-c", fmt.Sprintf("printf %d; exit %[1]d", code)))
			d.lastScreen(ids[code])
		}
		ids = append(ids, d.createTerminal("cat"), d.createTerminal("cat"))
		injectFault(ids[2])
		expectWithin(t, mustFail(d, messages.LimitReached, &messages.TerminalCreate{}).Message, "terminal.max_sessions")
		mustFail(d, messages.NotFound, &messages.TerminalRead{Terminal: terminal(ids[0])})
		listed := func(all bool) (rows []any) {
			for _, row := range must(d, &messages.TerminalList{All: all}).Sessions {
				rows = append(rows, row.ID, row.Exited, row.Status)
			}
			return rows
		}
		running := []any{ids[3], false, messages.Status{}, ids[4], false, messages.Status{}}
		expectSame(t, listed(false), running)
		expectSame(t, listed(true), append([]any{ids[1], true, exitedWith(1), ids[2], true, exitedWith(2)}, running...))

		ended := terminal(ids[2])
		mustFail(d, messages.Exited, &messages.TerminalWrite{Terminal: ended, Keys: []string{"C-c"}})
		mustFail(d, messages.Exited, &messages.TerminalResize{Terminal: ended, Rows: 24, Cols: 80})
		expectSame(t, *must(d, &messages.TerminalRead{Terminal: ended}),
			messages.Output{Data: "2", NextOffset: 1, EOF: true})
		expectRun(t, *must(d, &messages.TerminalKill{Terminal: ended}), messages.Stopped{Status: exitedWith(2)})
		mustFail(d, messages.NotFound, &messages.TerminalRead{Terminal: ended})
	}, withConfig("terminal.max_sessions = 2"))
}

func TestTerminalListTellsWhatIsInTheForeground(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	began := time.Now()
	created := must(d, &messages.TerminalCreate{Command: "sh", Name: "work", Rows: 10, Cols: 40})
	row := func() messages.TerminalRow { return must(d, &messages.TerminalList{}).Sessions[0] }
	expectSame(t, d.awaitTerminal("work", messages.TerminalWait{Idle: millis(50)}), "idle:")
	d.write("work", "sh -c 'echo $$ >pids; cd /usr; exec sleep 300'\n")
	job := &messages.Foreground{Pid: d.pidsIn("pids", 1)[0], Command: "sleep 300"}
	await(t, "sleep", func() bool { return *row().Foreground == *job })
	expectSame(t, d.awaitTerminal("work", messages.TerminalWait{Idle: millis(50)}), "idle:")
	d.killWorker()
	got := row()
	expectSame(t, []any{got.ID, got.Pid, got.Name, got.Command, got.Rows, got.Cols, got.Cwd, got.Foreground},
		[]any{created.ID, created.Pid, "work", "sh", 10, 40, "/usr", job})
	if got.IdleMs < 40 || got.ElapsedMs < got.IdleMs+40 ||
		got.ElapsedMs.Duration() > time.Since(began) || got.CreatedAt.Sub(began).Abs() > patience {
		t.Errorf("got %+v", got)
	}
	d.write("work", "", "C-c")
	await(t, "the shell", func() bool { return row().Foreground.Pid == created.Pid })
	expectSame(t, row().Cwd, d.home)
}

func TestResizeReachesTheProgram(t *testing.T) {
	acrossSetbacks(t, func(t *testing.T, d *daemon, injectFault func(any)) {
		const script = `trap 'stty size' WINCH; echo ready; while :; do read x && stty rows 7; done`
		id := d.createTerminal("sh", "-c", script)
		resize := &messages.TerminalResize{Terminal: terminal(id), Rows: 40, Cols: 120}
		await(t, "the shell to read", func() bool {
			if d.screen(id) != "ready" {
				return false
			}
			pid := must(d, &messages.TerminalList{}).Sessions[0].Pid
			return must(d, &messages.ProcessInfo{Process: process(pid)}).State == "sleeping"
		})
		must(d, resize)
		d.awaitScreen(id, "40 120")
		injectFault(id)
		row := must(d, &messages.TerminalList{}).Sessions[0]
		expectSame(t, []int{row.Rows, row.Cols}, []int{40, 120})

		// A size that the program has set itself is put right, though the screen's does not change.
		d.write(id, "\n")
		d.awaitScreen(id, "7 120")
		must(d, resize)
		await(t, "the kernel's size", func() bool {
			return d.sh(fmt.Sprintf("stty size </proc/%d/fd/0", row.Pid)).stdout == "40 120\n"
		})
	})
}

func TestTerminalListNamesAPipelineThatOutlivesItsLeader(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	d.write(d.createTerminal(need(t, "bash"), "--norc"), "true | sleep 300\n")
	await(t, "sleep in the foreground", func() bool {
		return must(d, &messages.TerminalList{}).Sessions[0].Foreground.Command == "sleep 300"
	})
}
