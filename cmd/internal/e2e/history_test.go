package e2e

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/deskbrid/deskbrid/messages"
)

func TestHistoryFindsTheErrorInALongBuildAfterTheDaemonHasStopped(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	s := d.liveShell(t, "bash").open("")
	half := fmt.Sprint("yes 'compiling one more of the many files of a rather large project' | head -n ",
		roundsOf(40_000, 400_000))
	built := s.expect(run{Command: half + "; printf 'x.c:7: \\033[31merror\\033[0m: oops\\n'; " + half + "; false"},
		"done 1", anything)
	if built.OmittedBytes == 0 || strings.Contains(built.Output, "oops") {
		t.Fatal("the reply has it all")
	}
	whole := must(d, &messages.TerminalKill{Terminal: terminal(s.id)}).RunID
	d.stop()
	d.start()

	const line = "compiling one more of the many files of a rather large project\n"
	for _, id := range []runID{built.RunID, whole} {
		found := must(d, &historyRead{RunID: id, MaxBytes: 200, Filter: messages.Filter{Grep: "7: error", Context: 1}})
		expectSame(t, *found, messages.Output{
			Data: line + "x.c:7: error: oops\n" + line, EOF: true, NextOffset: d.runRow(id).OutputBytes,
		})
	}
	rows := must(d, &historyList{Grep: `^x\.c.*oops`}).Runs
	expectSame(t, idsOf(rows), []runID{built.RunID, whole})
	expectSame(t, rows[0].Matches, []string{"x.c:7: error: oops"})
	expectSame(t, rows[0].OutputBytes, built.NextOffset-built.StartOffset)

	var stored int64
	check(t, d.openHistory().QueryRow("SELECT sum(size) FROM chunks").Scan(&stored))
	expectSame(t, stored, rows[1].OutputBytes) // It is stored once.
}

func TestHistoryHasARowForEachKindOfRun(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	began := messages.Timestamp(time.Now())
	ask := func(request string) runID {
		var reply messages.Recorded
		check(t, json.Unmarshal([]byte(d.raw().ask(`{"workspace":"shop","client":"me",`+request+"}")), &reply))
		return reply.RunID
	}
	started := must(d, &messages.ProcessStart{Launch: launch("sleep", "300")})
	ran := ask(`"type":"process.run","command":"sh","args":["-c","echo out; echo err >&2; exit 3"],"cwd":"/usr"`)
	shell := ask(`"type":"terminal.create","command":"sh","name":"work"`)
	cd := ask(`"type":"terminal.run","id":"work","command":"cd /usr"`)
	asking := ask(`"type":"terminal.run","id":"work","command":"read x; echo got $x"`)
	expectSame(t, outcomeOf(d.runRow(asking)), "command running")
	expectSame(t, ask(`"type":"terminal.run","id":"work","data":"it\n"`), asking)
	expectSame(t, ask(`"type":"terminal.run","id":"work"`), asking)
	first := ask(`"type":"service.start","name":"web","command":"sh","args":["-c","echo $$; exec sleep 300"],` +
		`"ready":{"pattern":"\\n"}`)
	second := ask(`"type":"service.restart","name":"web"`)
	expectSame(t, ask(`"type":"service.stop","name":"web"`), second)
	waited := must(d, &messages.ProcessWait{Process: process(started.Pid), Timeout: millis(0)})
	expectSame(t, waited.RunID, started.RunID)

	rows := d.runs()
	expectSame(t, idsOf(rows), []runID{second, first, asking, cd, shell, ran, started.RunID})
	var got []string
	for _, row := range rows {
		got = append(got, strings.Join([]string{
			outcomeOf(row), row.Name, row.Command, strings.Replace(row.Cwd, d.home, "~", 1), row.Workspace, row.Client,
		}, "|"))
		if row.StartedAt.Before(began) || row.StartedAt.Add(row.DurationMs.Duration()).After(time.Now()) {
			t.Errorf("%s started at %v and took %d ms", row.Command, row.StartedAt, row.DurationMs)
		}
	}
	expectSame(t, got, []string{
		"service ended 143|web|sh -c 'echo $$; exec sleep 300'|~|shop|me",
		"service ended 143|web|sh -c 'echo $$; exec sleep 300'|~|shop|me",
		"command ended 0|work|read x; echo got $x|/usr|shop|me",
		"command ended 0|work|cd /usr|~|shop|me",
		"terminal running|work|sh|~|shop|me",
		"process ended 3||sh -c 'echo out; echo err >&2; exit 3'|/usr|shop|me",
		"process running||sleep 300|~||",
	})
	expectSame(t, rows[5].OutputBytes, 8)
	expectSame(t, d.recorded(asking), "it\ngot it\n")
	if a, b := d.recorded(first), d.recorded(second); a == b || !matchesWhole(`\d+\n\d+\n`, a+b) {
		t.Errorf("the service's runs printed %q and %q", a, b)
	}
	for name, mode := range map[string]string{
		historyDir: "drwx------", historyFile: "-rw-------", historyFile + "-wal": "-rw-------",
	} {
		info, err := os.Stat(d.path(name))
		check(t, err)
		expectSame(t, info.Mode().String(), mode)
	}

	d.stop()
	d.start()
	expectSame(t, outcomeOf(d.runRow(started.RunID)), "process ended 143")
	expectSame(t, d.runRow(shell).State, messages.RunEnded)
}

func TestRunIsInTheHistoryAsItWasReported(t *testing.T) {
	inEachShell(t, func(s *liveShell) {
		s.open("")
		expect := func(reply *ran, output string) {
			s.t.Helper()
			row := s.runRow(reply.RunID)
			expectSame(s.t, []any{row.State, row.ExitCode}, []any{messages.RunEnded, reply.ExitCode})
			expectSame(s.t, s.recorded(reply.RunID), output+reply.Output)
		}
		expect(s.prints("printf 'a\\nb'", "a\nb"), "")
		s.starts("sh -c 'echo started; exec sleep 300'")
		expect(s.expect(pressing("C-c"), "done 130", anything), "started\n")
		if s.via == "" {
			expect(s.expect(run{Command: "exit 4"}, "exit 4", anything), "")
		}
	})
}

func TestHistoryListFiltersAndPages(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	const odd = `echo "100%_'; DROP TABLE runs; --"`
	a, b := d.record("seq 20; exit 1"), d.record(odd)
	await(t, "the next millisecond", func() bool { return time.Since(d.runRow(b).StartedAt) > time.Millisecond })
	var c messages.Ran
	check(t, json.Unmarshal([]byte(d.raw().ask(`{"type":"process.run","command":"false","workspace":"shop"}`)), &c))
	since := messages.Time(d.runRow(b).StartedAt.Format(time.RFC3339Nano))
	for _, test := range []struct {
		request historyList
		want    []runID
	}{
		{historyList{MaxRuns: 2}, []runID{c.RunID, b}},
		{historyList{Before: b}, []runID{a}},
		{historyList{Failed: true}, []runID{c.RunID, a}},
		{historyList{Failed: true, Narrowed: within("")}, []runID{a}},
		{historyList{Narrowed: within("shop")}, []runID{c.RunID}},
		{historyList{Narrowed: within("' OR 1 --")}, nil},
		{historyList{NewerThan: since}, []runID{c.RunID}},
		{historyList{NewerThan: "0001-01-01T00:00:00Z"}, []runID{c.RunID, b, a}},
		{historyList{Command: "%_"}, []runID{b}},
		{historyList{Command: "SEQ"}, nil},
		{historyList{Grep: "1"}, []runID{b, a}},
		{historyList{Grep: "'; DROP"}, []runID{b}},
		{historyList{Grep: "^2", MaxRuns: 1}, []runID{a}},
	} {
		expectSame(t, idsOf(must(d, &test.request).Runs), test.want)
	}
	expectSame(t, must(d, &historyList{Grep: "^1", Before: b}).Runs[0].Matches, []string{"1", "10", "11"})
	d.record("printf '%1000s needle %1000s\\n'")
	like(t, strings.Join(must(d, &historyList{Grep: "needle"}).Runs[0].Matches, "|"), " … omitted ...] … needle …")
	expectSame(t, len(must(d, &historyList{Grep: "needle"}).Runs[0].Matches), 1)
	expectWithin(t, mustFail(d, messages.InvalidParams, &historyList{NewerThan: "yesterday"}).Message, "timestamp")
	expectWithin(t, mustFail(d, messages.InvalidParams, &historyList{Before: "7"}).Message, "run_id")
}

func TestHistoryReadsStreamsOffsetsAndFormats(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	open := d.newGate()
	started := must(d, &messages.ProcessStart{Launch: shScript(
		`echo one >&2; read _ <gate; printf '\033[1m10%%\r99%%\n'; read _ <gate; echo é >&2; read _ <gate; echo end`)})
	read := func(r historyRead) string {
		r.RunID = started.RunID
		out := must(d, &r)
		return fmt.Sprintf("%q %d %v", out.Data, out.NextOffset, out.EOF)
	}
	for _, printed := range []messages.Pattern{"one", "99", "é"} {
		d.awaitPrinted(started.Pid, printed)
		expectSame(t, must(d, &historyRead{RunID: started.RunID}).EOF, false) // Each piece is stored apart.
		open()
	}
	must(d, &messages.ProcessWait{Process: process(started.Pid)})
	for want, request := range map[string]historyRead{
		`"one\n99%\né\nend\n" 23 true`:     {},
		`"\x1b[1m10%\r99%\nend\n" 16 true`: {Stream: "stdout", Format: messages.Raw},
		`"one\né\n" 7 true`:                {Stream: "stderr"},
		`"\nend\n" 23 true`:                {Offset: -6},
		`"nd\n" 16 true`:                   {Stream: "stdout", Offset: 13},
		`"w6kK" 7 true`:                    {Stream: "stderr", Offset: -3, Format: messages.Base64},
		`"one\n" 4 false`:                  {MaxBytes: 4},
		`"" 23 true`:                       {Offset: 23},
		`"one\n" 19 false`:                 {MaxBytes: 7, Filter: grepping("n")},
		`"é\nend\n" 23 true`:               {Offset: 4, Filter: messages.Filter{Grep: "n|10", Context: 1}},
	} {
		expectSame(t, read(request), want)
	}
	mustFail(d, messages.InvalidParams, &historyRead{RunID: started.RunID, Offset: 24})
	mustFail(d, messages.NotFound, &historyRead{RunID: "' OR 1 --"})
}

func TestHistoryKeepsTheHeadAndTailOfEachLongRun(t *testing.T) {
	t.Parallel()
	const limit, lines = 64 << 10, 100_000
	d := startDaemon(t, withConfig(fmt.Sprint("history.max_run_size = ", limit)))
	s := d.liveShell(t, "bash").open("")
	printed := seqOutput(lines)
	onTerminal := strings.ReplaceAll(printed, "\n", "\r\n")
	command := run{Command: fmt.Sprint("seq ", lines)}
	for id, printed := range map[runID]string{
		d.record(command.Command):                   printed,
		s.expect(command, "done 0", anything).RunID: onTerminal,
		s.expect(command, "done 0", `(?s).+`).RunID: onTerminal,
	} {
		dropped := d.expectRecorded(id, "both", printed)
		if kept := int64(len(printed)) - dropped; kept > limit || kept < limit*3/4 {
			t.Errorf("%d bytes were kept", kept)
		}
		found := must(d, &historyRead{RunID: id, Filter: grepping("^(1|50000|99999)$")})
		expectSame(t, []any{found.Data, found.Dropped, found.EOF}, []any{"1\n99999\n", dropped, true})
	}
	justFits := d.record(fmt.Sprint("yes | head -c ", limit))
	expectSame(t, d.expectRecorded(justFits, "both", strings.Repeat("y\n", limit/2)), 0)
}

func TestHistoryStoresNoSecretAndNothingUnrecorded(t *testing.T) {
	acrossSetbacks(t, func(t *testing.T, d *daemon, setback func(any)) {
		variable, typed, piped, hidden := rand.Text(), rand.Text(), rand.Text(), rand.Text()
		d.writeFile("hidden", hidden+"\n")
		show := "cat " + d.path("hidden")
		quiet := shScript("cat >/dev/null")
		quiet.Env = map[string]string{"TOKEN": variable}
		must(d, &messages.ProcessRun{Launch: quiet, Data: &piped})
		loud := shScript(show)
		loud.Record = new(false)
		id := must(d, &messages.ProcessRun{Launch: loud}).RunID
		expectSame(t, d.expectRecorded(id, "both", hidden+"\n"), int64(len(hidden)+1))
		must(d, &messages.ServiceStart{
			Service: messages.Service{Name: "web"}, Command: "sh", Environment: loud.Environment,
			Ready: &messages.Ready{Pattern: "never"},
		})
		private := messages.TerminalCreate{Environment: messages.Environment{Record: new(false)}}
		d.liveShell(t, "bash").openWith("", private).prints(show, hidden+"\n")

		s := d.liveShell(t, "bash").open("")
		s.expect(run{Command: "read -sp Password: x"}, "input secret Password:", anything)
		s.expect(run{Data: typed + "\n"}, "done 0", "")
		s.expect(run{Command: show + "; " + held + "; " + show, Record: new(false), Pattern: `\n`}, "pattern", anything)
		s.screen(s.id) // The actor notes that it has returned the first line only after its reply.
		setback(s.id)
		s.release()
		unrecorded := s.expect(run{}, "done 0", hidden+"\n").RunID
		s.prints("echo after", "after\n")
		expectSame(t, outcomeOf(d.runRow(unrecorded))+d.recorded(unrecorded), "command ended 0<gap>")
		whole := d.recorded(must(d, &messages.TerminalKill{Terminal: terminal(s.id)}).RunID)
		if !matchesWhole(`(?s).*Password:.*<gap>.*\nafter\n.*`, whole) {
			t.Errorf("the terminal's run has %q", whole)
		}
		d.expectInNoFile(variable, typed, piped, hidden)
		s.refuses(run{Data: "x", Record: new(false)}, messages.InvalidParams, "needs a command")
	})
}

func TestHistoryDeleteLeavesNoByteInAnyFile(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withConfig("audit.path = '~/audit'"))
	s := d.liveShell(t, "bash").open("")
	secrets, remove := []string{rand.Text(), rand.Text(), rand.Text()}, func(r messages.HistoryDelete) string {
		return fmt.Sprint(*must(d, &r))
	}
	old := d.record("echo " + secrets[0])
	kept := s.prints("echo "+secrets[1], secrets[1]+"\n").RunID
	leaked := s.prints("echo "+secrets[2], secrets[2]+"\n").RunID
	whole := d.runs()[3].RunID
	expectWithin(t, d.historyBytes(), secrets[2])

	expectSame(t, remove(messages.HistoryDelete{RunID: leaked, Narrowed: within("other")}), "{0 0}")
	expectSame(t, remove(messages.HistoryDelete{RunID: whole}), "{0 1}")
	expectSame(t, remove(messages.HistoryDelete{RunID: leaked}), "{1 0}")
	d.expectInNoFile(secrets[2])
	mustFail(d, messages.NotFound, &historyRead{RunID: leaked})
	if text := d.recorded(whole); strings.Contains(text, secrets[2]) || !strings.Contains(text, secrets[1]) {
		t.Errorf("the terminal's run has %q", text)
	}
	expectWithin(t, d.readFile("audit"), `"action":"history.delete","target":"`+string(leaked)+`","outcome":"ok"`)

	cutoff := messages.Time(d.runRow(old).StartedAt.Add(time.Microsecond).Format(time.RFC3339Nano))
	if got := remove(messages.HistoryDelete{OlderThan: cutoff}); got != "{1 1}" {
		t.Errorf("older_than gave %s", got)
	}
	// The children still have their records and their buffers, from which a new worker must bring nothing back.
	d.killWorker()
	expectSame(t, idsOf(d.runs()), []runID{kept, whole})
	must(d, &messages.TerminalKill{Terminal: terminal(s.id)})
	expectSame(t, remove(messages.HistoryDelete{RunID: whole}), "{2 0}")
	d.expectInNoFile(secrets...)
	mustFail(d, messages.InvalidParams, &messages.HistoryDelete{})
	expectErrorLine(t, d.raw().ask(`{"type":"history.delete","run_id":"","in_workspace":""}`), messages.InvalidParams)
}

func TestTheCommandLineDeletesNoMoreThanItSays(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	kept, unnamed := d.in("shop").record("true"), d.record("true")
	for _, line := range []string{"history delete " + string(unnamed), "history " + string(unnamed)} {
		expectWithin(t, d.sh("deskbrid "+line).stderr, "did you mean deskbrid history.")
	}
	expectWithin(t, d.sh("deskbrid history.delete --older-than lately").stderr, "an age such as")
	for _, age := range []string{"1d", "0.5D", "2h", "2020-01-01", "2020-01-01T00:00:00+02:00"} {
		expectWithin(t, d.sh("deskbrid history.delete --older-than "+age).stdout, `"deleted":0`)
	}
	expectWithin(t, d.sh("deskbrid history.delete --workspace '' --older-than 1us").stdout, `"deleted":1`)
	expectSame(t, idsOf(d.runs()), []runID{kept})
}

func TestHistoryCanBeTurnedOff(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withoutHistory())
	s := d.liveShell(t, "bash").open("")
	expectSame(t, []runID{d.record("echo a"), s.prints("echo b", "b\n").RunID}, []runID{"", ""})
	expectWithin(t, mustFail(d, messages.Unsupported, &historyList{}).Message, "history.enabled")
	if _, err := os.Stat(d.path(".local")); err == nil {
		t.Error("the folder was made")
	}

	// What was started meanwhile stays out of it.
	d.writeFile(d.config, "history.path = '~/else where?'")
	must(d, &messages.DaemonRestart{})
	expectSame(t, s.prints("echo c", "c\n").RunID, "")
	id := d.record("echo d")
	expectSame(t, idsOf(d.runs()), []runID{id})
	d.readFile("else where?/history.db")
}

func TestHistoryExportPlaysInAsciinema(t *testing.T) {
	t.Parallel()
	need(t, "asciinema")
	d := startDaemon(t)
	open := d.newGate()
	created := must(d, &messages.TerminalCreate{Command: "sh", Environment: messages.Environment{
		Args: []string{"-c", `printf '\033[1mcaf\303'; read _ <gate; sleep 0.3; printf '\251\n'; seq 200000`},
	}})
	d.awaitScreen(created.ID, "caf")
	must(d, &messages.TerminalResize{Terminal: terminal(created.ID), Rows: 30, Cols: 100})
	open()
	must(d, &messages.TerminalWait{Terminal: terminal(created.ID)})

	expectSame(t, d.sh("deskbrid history export "+string(created.RunID)+" >cast"), outcome{})
	lines := strings.Split(d.readFile("cast"), "\n")
	expectWithin(t, lines[0], `{"version":2,"width":80,"height":24,"timestamp":`)
	var first, resize []any
	check(t, json.Unmarshal([]byte(lines[1]), &first))
	check(t, json.Unmarshal([]byte(lines[2]), &resize))
	expectSame(t, slices.Concat(first[1:], resize[1:]), []any{"o", "\x1b[1mcaf", "r", "100x30"})
	if pause := resize[0].(float64) - first[0].(float64); pause < 0.29 {
		t.Errorf("the pause is %v s", pause)
	}
	player := d.createTerminal("sh", "-c", "asciinema play -i 0.01 -s 100 cast >played")
	expectSame(t, must(d, &messages.TerminalWait{Terminal: terminal(player)}).Status, exitedWith(0))
	expectSame(t, d.readFile("played"), strings.ReplaceAll("\x1b[1mcafé\n"+seqOutput(200000), "\n", "\r\n"))
}

func TestClientsSayWhichHistoryReadFindsWhatWasLeftOut(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	a := d.agent("project", "mcp")
	ran := structuredAs[messages.Ran](t, a.use("process_run",
		`{"command":"seq","args":["9000"],"max_bytes":99,"buffer_size":1024}`, `history_read with run_id "run_\w+"`))
	a.use("process_read", fmt.Sprintf(`{"pid":%d}`, ran.Pid), fmt.Sprintf("history_read with run_id %q", ran.RunID))
	a.use("history_read", fmt.Sprintf(`{"run_id":%q,"grep":"^4500$"}`, ran.RunID), "^eof=true .*\n--- data\n4500$")
	a.use("history_read", fmt.Sprintf(`{"run_id":%q}`, ran.RunID), "read on from offset 32768")
	a.use("history_list", `{"grep":"^4500$"}`, string(ran.RunID)+` process "seq 9000" .*\["4500"\]`)

	// No hint leads to a run that has nothing.
	ran = structuredAs[messages.Ran](t, a.use("process_run",
		`{"command":"seq","args":["9000"],"max_bytes":99,"buffer_size":1024,"record":false}`, "process_read with"))
	a.use("process_read", fmt.Sprintf(`{"pid":%d}`, ran.Pid), "and are gone")
	s := d.liveShell(t, "bash").open("")
	expectSame(t, s.expect(run{Command: "true", Record: new(false)}, "done 0", "").Unrecorded, true)
	expectSame(t, s.prints("true", "").Unrecorded, false)

	person := d.createTerminal("deskbrid", "process.run", "--max-bytes", "50", "--", "seq", "9000")
	d.awaitScreen(person, `history\.read run_\w+`)
	d.record("printf 'a\\bb\\0\\302\\233c\\n' # \x1b[2J\n")
	table := d.sh(`deskbrid history --newer-than 1h --grep 'b.*c' printf`).stdout
	if !matchesWhole(`RUN .*COMMAND\nrun_\w+ .*printf.*\n    b.+c\n`, table) ||
		strings.ContainsAny(table, "\x1b\x00\u009b") {
		t.Errorf("the table is %q", table)
	}
}

// The fixture is a file that the first version with a history wrote. It is never written again.
func TestHistoryOfTheFirstFormatOpens(t *testing.T) {
	t.Parallel()
	d := newDaemon(t, withConfig("history.max_age_days = 36500"))
	fixture, err := os.ReadFile(filepath.Join("testdata", "history-1.db"))
	check(t, err)
	d.writeFile(historyFile, string(fixture))
	d.start()
	var got []string
	rows := d.runs()
	for _, row := range rows {
		got = append(got, fmt.Sprintf("%s|%s|%s|%q", outcomeOf(row), row.Workspace, row.Command, d.recorded(row.RunID)))
	}
	expectSame(t, got, []string{
		`service ended 0||echo up|"up\n"`,
		`command ended 1||echo héllo; false|"héllo\n"`,
		`terminal lost||sh|"$ echo héllo; false\nhéllo\n$ "`,
		`process ended 3|shop|sh -c 'echo out; sleep 1; echo err >&2; exit 3'|"out\nerr\n"`,
	})
	cast := must(d, &historyRead{RunID: rows[3].RunID, Stream: "stderr", Format: messages.Asciicast}).Data
	if !matchesWhole(`\{.*\}\n\[1\.\d+,"o","err\\r\\n"\]\n`, cast) {
		t.Errorf("the recording is %q", cast)
	}
	expectSame(t, d.recorded(d.record("echo new")), "new\n")
	d.expectNoHistoryError()
}
