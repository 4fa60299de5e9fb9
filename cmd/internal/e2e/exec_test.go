package e2e

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/messages"
)

// expectLikePlain runs a line twice, with nothing and with deskbrid exec in place of each X.
func (d *daemon) expectLikePlain(line string) {
	d.t.Helper()
	got, want := d.sh(strings.ReplaceAll(line, "X ", "deskbrid exec -- ")), d.sh(strings.ReplaceAll(line, "X ", ""))
	if got != want || want == (outcome{}) {
		d.t.Errorf("%s\n got %.500s\nwant %.500s", line, fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want))
	}
}

// likePlainAnywhere also holds with --host.
var likePlainAnywhere = []string{
	`X sh -c 'echo out; echo err >&2; exit 3'`,
	`X sh -c 'for i in $(seq 300); do echo o$i; echo e$i >&2; done' 2>&1`,
	`X sh -c 'kill -USR1 $$' 2>/dev/null & wait $! 2>/dev/null`,
	`X printf '[%s]' '' 'a b' '$HOME' -n '*' --help`,
	`printf '\0\377\r\n\033[m' | X cat | od -c`,
	`X cat <&- 2>/dev/null; echo | X wc -c`,
	`seq 500000 | X cat | (sleep 0.3; cksum)`,
	`seq 1e9 | X cat | head -1; echo ${PIPESTATUS[@]}`,
	`X sh -c 'yes >&2; echo $?' 2> >(head -1 >/dev/null)`,
	// The reader takes none of the output before the last of the errors has come.
	`mkfifo p$$; X sh -c 'seq 200000 & seq 200000 >&2; exec 2>&-; wait' 2>p$$ | (head -200000 p$$ | cksum; cksum)`,
}

func TestExecBehavesAsTheCommandWould(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withConfig("process.buffer_size = 1024"), withEnv("OF_THE_DAEMON=1"))
	for _, line := range slices.Concat(likePlainAnywhere, []string{
		`mkdir -p 'a b'; ln -sfn 'a b' link; cd link; X sh -c 'pwd; pwd -P'`,
		`unset OF_THE_DAEMON; A=$'é\n=' TERM=dumb X env | grep -v '^DESKBRID_TREE=\|^_=' | sort`,
		`umask 027; X sh -c umask`,
		`seq 3 | { X true; X sh -c 'read line; echo got $line'; cat; }`,
		`seq 3 >three; { X head -1; X cat; X test -f /dev/stdin; echo $?; } <three`,
		`X sh -c 'echo $0; test -t 0 || test -t 1 || test -t 2 || echo no terminal'`,
	}) {
		d.expectLikePlain(line)
	}
}

func TestExecSaysWhyItCannot(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	d.shell(`echo text >plain; printf '#!/none\n' >orphan; chmod +x orphan`)
	d.expectFailure("deskbrid exec nosuch", 127, `"nosuch": no such program`)
	d.expectFailure("deskbrid exec ./orphan", 127, "interpreter")
	d.expectFailure("deskbrid exec ./plain", 126, "permission denied")
	d.expectFailure("deskbrid exec /", 126, "directory")
	d.expectFailure("deskbrid exec", 125, "needs a command")
	d.expectFailure("deskbrid exec --nope true", 125, "--nope")
	d.expectFailure("deskbrid exec --kill-after soon true", 125, "kill")
	d.expectFailure("deskbrid exec --cwd none true", 125, "bad cwd")
	d.expectFailure("deskbrid exec --shell echo two", 125, "whole line")
	d.expectFailure(`deskbrid exec echo $'\xff'`, 125, "not UTF-8")
	d.expectFailure("deskbrid exec echo lost >/dev/full", 125, "no space left")
	d.expectFailure("deskbrid exec --kill-after 50 sleep 300", 143, "--kill-after")
	d.expectFailure("deskbrid exec --limits-memory 20MB --shell '"+hog+"'", 137, "limit on memory")
	expectErrorLine(t, d.raw().ask(fmt.Sprintf(`{"type":"process.pull","pid":%d}`, d.startSleeper())),
		messages.InvalidParams, "not started by process.exec")
}

func TestExecStartsNoDaemonAtASocketThatItIsKeptFrom(t *testing.T) {
	t.Parallel()
	needsRoot(t)
	d := startDaemon(t)
	got := d.sh(need(t, "setpriv") + " --reuid 65534 deskbrid exec --cwd / true")
	expectSame(t, got, outcome{"", "deskbrid: no daemon answers at " + d.socket + ": permission denied\n", 125})
}

func TestExecIsInTheHistoryAndTheWorkspaceOfADaemonThatItStarts(t *testing.T) {
	t.Parallel()
	d := newDaemon(t)
	d.stopDetached()
	const script = "sleep 300 & echo $! >pid; echo out; echo err >&2; exit 3"
	expectSame(t, d.sh("deskbrid exec --workspace shop --shell '"+script+"'"), outcome{"out\n", "err\n", 3})
	row := d.runs()[0]
	expectSame(t, []string{row.Command, row.Cwd, row.Workspace, outcomeOf(row)},
		[]string{script, d.home, "shop", "process ended 3"})
	expectSame(t, must(d, &historyRead{RunID: row.RunID, Stream: "stderr"}).Data, "err\n")
	left := d.pidsIn("pid", 1)[0]
	expectSame(t, must(d, &messages.WorkspaceStop{Name: new("shop")}).Stopped, 1)
	await(t, "what it left behind to end", func() bool { return !alive(left) })
}

// standIn is a deskbrid exec whose output is read only when the test chooses to.
type standIn struct {
	*exec.Cmd
	out *bufio.Reader
}

func (d *daemon) exec(script string) standIn {
	// Whoever runs the tests may have HUP or INT ignored, and exec would respect that.
	cmd := d.command("env", "--default-signal", binary(d.t, "deskbrid"), "exec", "sh", "-c", script)
	out, err := cmd.StdoutPipe()
	check(d.t, err)
	check(d.t, cmd.Start())
	return standIn{cmd, bufio.NewReader(out)}
}

func (s standIn) finish(t testing.TB) (rest string, status int) {
	t.Helper()
	text, err := io.ReadAll(s.out)
	check(t, err)
	_ = s.Wait() // The status is returned.
	return string(text), s.ProcessState.ExitCode()
}

func (s standIn) expectLine(t testing.TB, want string) {
	t.Helper()
	line, _ := s.out.ReadString('\n')
	expectSame(t, line, want+"\n")
}

func TestExecMakesItsCommandWaitAndLosesNoByteToACrash(t *testing.T) {
	acrossSetbacks(t, func(t *testing.T, d *daemon, setback func(actor any)) {
		const lines = 1_000_000
		s := d.exec(fmt.Sprint("echo $$ >pid; seq ", lines, "; exit 7"))
		pid, got := d.pidsIn("pid", 1)[0], make([]byte, 3<<20)
		for piece := range slices.Chunk(got, 1<<20) {
			_, err := io.ReadFull(s.out, piece)
			check(t, err)
			setback(pid)
		}
		waited := must(d, &messages.ProcessWait{Process: process(pid), Timeout: millis(300)})
		expectSame(t, waited.Reason, messages.ReasonTimeout)
		rest, status := s.finish(t)
		expectSame(t, []any{string(got)+rest == seqOutput(lines), status}, []any{true, 7})
	}, withConfig("process.buffer_size = 1024"))
}

func TestExecOutlastsAnUpgradeAndThenTheDaemon(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withConfig("process.max_tracked = 1"))
	open := d.newGate()
	s := d.exec("echo $$ >pid; echo begun; read _ <gate; seq 50000")
	s.expectLine(t, "begun")
	pid := d.pidsIn("pid", 1)[0]
	expectErrorLine(t, d.raw().ask(fmt.Sprintf(`{"type":"process.pull","pid":%d}`, pid)), messages.Busy)
	must(d, &messages.DaemonRestart{})
	open()
	must(d, &messages.ProcessWait{Process: process(pid)})
	d.awaitDropped(pid) // So it has pulled everything, though its reader has yet to take most of that.
	must(d, &messages.DaemonStop{})
	rest, status := s.finish(t)
	expectSame(t, []any{rest == seqOutput(50000), status}, []any{true, 0})
}

func TestExecKeepsItsRecordUntilAllHasBeenPulled(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withConfig("process.max_tracked = 1"))
	conn := d.connect()
	started, err := client.Do(d.ctx(), conn, &messages.ProcessExec{Command: "uname"})
	check(t, err)
	ended := &messages.ProcessWait{Process: process(started.Pid)}
	must(d, ended)
	d.record("true")
	d.record("true")
	pulled, err := client.Do(d.ctx(), conn, &messages.ProcessPull{Process: ended.Process})
	check(t, err)
	expectSame(t, *pulled, messages.Pulled{Data: []byte("Linux\n"), EOF: true})
	_, err = client.Do(d.ctx(), conn, &messages.ProcessPull{Process: ended.Process, Stream: "stderr"})
	check(t, err)
	d.awaitDropped(started.Pid)
}

// awaitDropped runs other processes until the record of an ended one has made way for theirs.
func (d *daemon) awaitDropped(pid int) {
	d.t.Helper()
	await(d.t, "the record to make way", func() bool {
		d.record("true")
		_, err := try(d, &messages.ProcessWait{Process: process(pid)})
		return errors.Is(err, messages.NotFound)
	})
}

const withChildren = "setsid sleep 300 & echo $! >>pids; echo $$ >>pids; echo ready; "

func (d *daemon) awaitDeath(pids []int) {
	d.t.Helper()
	await(d.t, "the tree to end", func() bool { return !slices.ContainsFunc(pids, alive) })
}

func TestExecThatIsKilledTakesItsTreeWithIt(t *testing.T) {
	t.Parallel()
	for _, sig := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, 0} {
		t.Run(fmt.Sprint(int(sig)), func(t *testing.T) {
			t.Parallel()
			d := startDaemon(t)
			// dash holds back an INT that comes while it forks, so the last line is its child's.
			s := d.exec(withChildren + "echo forked >note; tail -f note; :")
			s.expectLine(t, "ready")
			s.expectLine(t, "forked")
			want := 128 + int(sig)
			if sig == 0 { // It dies while there is no worker to notice.
				check(t, s.Process.Signal(syscall.SIGSTOP))
				d.killWorker()
				sig = syscall.SIGKILL
			}
			if sig == syscall.SIGKILL {
				want = -1
			}
			check(t, s.Process.Signal(sig))
			_, status := s.finish(t)
			expectSame(t, status, want)
			d.awaitDeath(d.pidsIn("pids", 2))
		})
	}
}

func TestExecPassesSignalsOnAndStopsWithItsCommand(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	s := d.exec(`trap 'echo usr1' USR1; trap 'echo term; exit 4' TERM; ` + withChildren + "while :; do wait; done")
	s.expectLine(t, "ready")
	pids := d.pidsIn("pids", 2)
	check(t, s.Process.Signal(syscall.SIGUSR1))
	s.expectLine(t, "usr1")

	check(t, s.Process.Signal(syscall.SIGTSTP))
	for _, pid := range []int{s.Process.Pid, pids[1]} {
		info := &messages.ProcessInfo{Process: process(pid)}
		await(t, "a stop", func() bool { return must(d, info).State == "stopped" })
	}
	check(t, s.Process.Signal(syscall.SIGCONT))
	check(t, s.Process.Signal(syscall.SIGTERM))
	rest, status := s.finish(t)
	expectSame(t, []any{rest, status, alive(pids[0])}, []any{"term\n", 4, true})
}

func TestExecWaitsForConfirmationAndSaysSo(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withConfig(audited+guarded))
	notes, stderr, err := os.Pipe()
	check(t, err)
	defer notes.Close()
	cmd, _ := d.streaming(stderr, "exec", "touch", "made")
	stderr.Close()
	s := standIn{cmd, bufio.NewReader(notes)}
	s.expectLine(t,
		"deskbrid: waiting for a person to confirm this command, in 'deskbrid-ctl web' or 'deskbrid-ctl top'")
	must(d, denyOf(d.nextHold().ConfirmationID))
	rest, status := s.finish(t)
	expectWithin(t, rest, "denied")
	expectSame(t, []any{status, d.exists("made")}, []any{125, false})
	expectWithin(t, d.readFile("audit.jsonl"), `"action":"process.exec","target":"","command":"touch made"`)
}

func TestExecGivesATerminalWhereItHasOne(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withRecords())
	d.writeFile("ttys", "#!/bin/sh\nfor fd in 0 1 2; do test -t $fd && all=$all$fd; done; echo \"on $all.\" >&$1\n")
	d.writeFile("sudo", likeSudo)
	s := d.liveShell(t, "bash").openWith("X() { deskbrid exec -- \"$@\"; }; cd "+d.home, messages.TerminalCreate{
		Environment: messages.Environment{Env: map[string]string{"PATH": binDir + ":" + os.Getenv("PATH")}},
	})
	modes := s.expect(run{Command: "stty -g"}, "done 0", anything).Output
	s.prints("X ./ttys 1", "on 012.\n")
	s.prints("X ./ttys 1 </dev/null", "on 12.\n")
	s.prints("X ./ttys 2 2>f; od -An -c f", "   o   n       0   1   .  \\n\n")
	s.prints("X ./ttys 1 >f; od -An -c f", "   o   n       0   2   .  \\n\n")
	s.prints("X ./ttys 1 | cat", "on 02.\n")
	s.prints("X ./ttys 1 >f 2>&1; cat f", "on 0.\n")

	begin := func(command, shown string) {
		t.Helper()
		s.expect(run{Command: command, Pattern: messages.Pattern(shown)}, "pattern .*", anything)
	}
	finish := func(r run, summary, output string) {
		t.Helper()
		r.OnInput = new(false)
		s.expect(r, summary, output)
	}
	begin("echo piped | X sh -c './sudo; cat'", "password for ada")
	finish(run{Data: password + "\n"}, "done 0", `\n`+accepted+`\npiped\n`)
	d.expectPasswordNowhere()

	begin(`X sh -c 'trap "stty size; exit" WINCH; stty size; while :; do sleep 0.02; done'`, `24 80\s`)
	must(d, &messages.TerminalResize{Terminal: terminal(s.id), Rows: 30, Cols: 100})
	finish(run{}, "done 0", `\s*30 100\n`)

	begin(`sh -c 'for i in 1 2; do deskbrid exec -- sh -c "echo round $i; exec sleep 300"; done'`, `round 1\s`)
	finish(pressing("C-c"), "done 130", `[\s^C]*`)

	s.expect(run{Command: "X sh -c 'sleep 0.1; echo late' & wait"}, "done 0", `(?s).*late\n.*`)
	s.prints("stty -g", modes)

	// The second begins while the first has the keyboard, and outlasts it. A third program prints between them.
	d.shell("mkfifo first second third")
	d.writeFile("parallel", `{ deskbrid exec sh -c 'echo >first; read _ <second' </etc/passwd; echo >third; } &
		read _ <first; stty -a | grep -o ' -*opost\|^-*opost'
		deskbrid exec sh -c 'echo >second; read _ <third'; wait`)
	finish(run{Command: "sh parallel; stty -g"}, "done 0", ` ?opost\n`+modes)

	finish(run{Command: "deskbrid exec sh -c 'echo >first; cat >typed' & read _ <first; fg", Pattern: `typed'\s+$`},
		"pattern .*", anything)
	finish(run{Data: "after fg\n", Keys: []string{"C-d"}}, "done 0", anything)
	expectSame(t, d.readFile("typed"), "after fg\n")
}

func TestExecOnAnotherMachine(t *testing.T) {
	t.Parallel()
	far := startDaemon(t)
	near := serveSSH(far, "sh").near
	for _, line := range likePlainAnywhere {
		near.expectLikePlain(line)
	}
	near.shellPrints(`HERE=1 deskbrid exec --env A=2 --cwd .local --shell 'echo "$HERE$A $PWD"'`,
		"^2 "+far.home+"/.local\n$")
	s := near.exec(withChildren + "sleep 300")
	s.expectLine(t, "ready")
	check(t, s.Process.Kill())
	s.finish(t)
	far.awaitDeath(far.pidsIn("pids", 2))
}

func TestExecUnderTheKeeperOfTheRelease(t *testing.T) {
	t.Parallel()
	d := startRelease(t)
	d.expectFailure("deskbrid exec true", 125, "daemon.restart")
	d.upgrade()
	d.expectLikePlain(`seq 3 | A=b X sh -c 'cat; echo $A >&2; exit 3'`)
	d.expectFailure("umask 0137; deskbrid exec true", 125, "keeper")
}
