package e2e

import (
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/messages"
)

func TestRunAsksAPersonForAPassword(t *testing.T) {
	inEachShell(t, func(s *liveShell) {
		s.open("").expect(run{Command: s.writeFile(s.file("sudo"), likeSudo)}, `input secret \[sudo\].*`, anything)
		waiting, q := s.ask(s.id, "I need root")
		expectSame(s.t, []any{q.Prompt, q.Secret, q.Echo}, []any{"[sudo] password for ada: ", true, false})
		must(s.daemon, answerOf(q, password))
		s.await(waiting, "done 0", `\n`+accepted+`\n`)
		s.usable()
	})
}

func TestAQuestionIsListedAnnouncedAndAudited(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withRecords())
	d.client.Origin = messages.Origin{Workspace: "shop", Client: "coder"}
	d.atPassword()
	next := d.listenTo("question.*")
	waiting, q := d.ask("t", "I need root")
	id := must(d, &messages.TerminalList{}).Sessions[0].ID
	expectSame(t, q, messages.QuestionRow{
		QuestionID: q.QuestionID, ID: id, Name: "t", Message: "I need root", Prompt: "[sudo] password for ada: ",
		Secret: true, Cwd: d.home, Program: q.Program, AskedAt: q.AskedAt, Origin: d.client.Origin,
	})
	like(t, q.Program, "/…sh "+d.path("sudo")+" make install")
	expectSame(t, len(must(d, &messages.QuestionList{Narrowed: within("")}).Pending), 0)

	must(d, answerOf(q, password+"\r\n"))
	reply := waiting.must()
	expectSame(t, reply.Output, "\n"+accepted+"\n")
	about := messages.Event{QuestionID: q.QuestionID, ID: id, Name: "t", Origin: q.Origin}
	asked, closed := about, about
	asked.Event, asked.Message, asked.Prompt, asked.Secret = messages.QuestionAsked, q.Message, &q.Prompt, &q.Secret
	closed.Event, closed.Outcome = messages.QuestionClosed, "answered"
	expectEvents(t, next, asked, closed)
	// The outcome follows the target at once, so the line does not give the answer's length away.
	expectWithin(t, d.readFile("audit.jsonl"), `"action":"question.answer","target":"`+q.QuestionID+`","outcome":"ok"`)
	d.expectPasswordNowhere(reply, mustFail(d, messages.Exited, answerOf(q, password)), d.questions())
	mustFail(d, messages.NotFound, answerOf(messages.QuestionRow{QuestionID: "qst_1"}, "x"))
}

func TestAPasswordThatIsTypedKeyByKeyIsSavedNowhere(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withRecords())
	d.atPassword()
	waiting, _ := d.ask("t", "I need root")
	next := d.listenTo(messages.QuestionClosed)
	for _, key := range password {
		d.write("t", string(key))
	}
	expectSame(t, next().Outcome, "typed")
	d.expectPasswordNowhere()
	d.write("t", "\n")
	// However long the search has taken, the only other result is the same prompt again.
	reply := waiting.must()
	if reply.Reason == messages.ReasonInput {
		reply = must(d, &run{Terminal: terminal("t")})
	}
	expectWithin(t, reply.Output, accepted)

	d.prompted(d.path("sudo"))
	expectWithin(t, must(d, &run{Terminal: terminal("t"), Data: password + "\n"}).Output, accepted)
	d.expectPasswordNowhere()
}

func TestAQuestionOutlivesItsCallAndTheWorker(t *testing.T) {
	acrossSetbacks(t, func(t *testing.T, d *daemon, setback func(actor any)) {
		d.atPassword()
		asked := &run{Terminal: terminal("t"), AskUser: "I need root", Timeout: millis(0)}
		first := must(d, asked)
		expectSame(t, first.Reason, messages.ReasonTimeout)
		expectSame(t, must(d, asked).QuestionID, first.QuestionID)
		before := d.questions()
		setback("t")
		expectSame(t, d.questions(), before)
		bare := must(d, &run{Terminal: terminal("t"), Timeout: millis(300)})
		expectSame(t, []any{bare.Reason, bare.QuestionID}, []any{messages.ReasonTimeout, first.QuestionID})

		waiting := begin(d, &run{Terminal: terminal("t")})
		_, err := client.Do(d.ctx(), d.connect(), answerOf(before[0], password))
		check(t, err)
		expectSame(t, waiting.must().Output, "\n"+accepted+"\n")
	})
}

func TestADeclinedQuestionTellsOneRunWhy(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	d.atPassword()
	decline := func(q messages.QuestionRow, reason string) {
		must(d, &messages.QuestionDecline{
			Question: messages.Question{QuestionID: q.QuestionID}, Refusal: messages.Refusal{Reason: reason},
		})
	}
	waiting, q := d.ask("t", "I need root")
	decline(q, "install it under ~/.local")
	if _, err := waiting.wait(); !errors.Is(err, messages.Denied) || !strings.HasSuffix(err.Error(), "under ~/.local") {
		t.Errorf("the run got %v", err)
	}

	must(d, &run{Terminal: terminal("t"), AskUser: "Please", Timeout: millis(0)})
	decline(d.questions()[0], "still no")
	d.killWorker()
	expectWithin(t, mustFail(d, messages.Denied, &run{Terminal: terminal("t")}).Message, "still no")
	expectSame(t, must(d, &run{Terminal: terminal("t")}).Reason, messages.ReasonInput)
}

func TestAnAnswerNeverReachesAnotherPrompt(t *testing.T) {
	t.Parallel()
	// The first prompt gives way when the test sends USR1, and what follows would take anything that is typed.
	const script = `import getpass, os, signal, sys, time
def leave(*_): raise TimeoutError
signal.signal(signal.SIGUSR1, leave)
open("pid", "w").write(f"{os.getpid()}\n")
print("for alice")
try: getpass.getpass()
except TimeoutError: open("left", "w"); exec(sys.argv[1])
`
	for name, then := range map[string]string{
		"the shell":        "pass",
		"another prompt":   "input('Name: ')",
		"echo turned on":   "input()",
		"the next round":   "print(); print('for bob'); getpass.getpass()",
		"another program":  "os.system('stty -echo'); os.execvp('cat', ['cat'])",
		"work, in silence": "os.system('stty -echo'); time.sleep(300)",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := startDaemon(t)
			d.namedShell("bash", "--norc")
			d.prompted(fmt.Sprintf("%s %s %q", need(t, "python3"), d.writeFile("ask.py", script), then))
			next := d.listenTo(messages.QuestionClosed)
			_, q := d.ask("t", "For alice")
			pid := d.pidsIn("pid", 1)[0]
			d.signalOwn(pid, syscall.SIGUSR1)
			// Only a signal that has been handled has made the program leave.
			await(t, "the signal", func() bool { return d.exists("left") })
			answer := answerOf(q, password)
			answer.AllowEcho = true
			mustFail(d, messages.Exited, answer)
			expectSame(t, next().Outcome, "gone")
			expectSame(t, len(d.questions()), 0)
		})
	}
}

func TestAQuestionClosesUnwatchedWhenItsProgramMovesOn(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	d.namedShell("bash", "--norc")
	d.prompted(`sh -c 'echo $$ >pid; read -p "Name? " name'; sleep 300`)
	next := d.listenTo(messages.QuestionClosed)
	must(d, &run{Terminal: terminal("t"), AskUser: "First", Timeout: millis(0)})
	must(d, &run{Terminal: terminal("t"), AskUser: "Second", Timeout: millis(0)})
	expectSame(t, next().Outcome, "replaced")
	d.signalOwn(d.pidsIn("pid", 1)[0], syscall.SIGTERM)
	expectSame(t, next().Outcome, "gone")
}

func TestAnAnswerThatWouldShowNeedsConsent(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	d.namedShell("bash", "--norc")
	for _, prompt := range []string{`read -p "Password: "`, `read -ep "Name: "`} {
		d.prompted(prompt + ` word; echo "<$word>"`)
		waiting, q := d.ask("t", "Tell me")
		expectSame(t, q.Echo, true)
		answer := answerOf(q, "Ada é")
		expectWithin(t, mustFail(d, messages.InvalidParams, answer).Message, "allow_echo")
		answer.AllowEcho = true
		must(d, answer)
		expectSame(t, waiting.must().Output, "Ada é\n<Ada é>\n")
	}
}

func TestOnlyWhoCanConfirmCanAnswer(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withConfig(guarded))
	d.atPassword()
	waiting, q := d.ask("t", "I need root")
	if _, err := client.Do(d.ctx(), waiting.conn, answerOf(q, "x")); !errors.Is(err, messages.Forbidden) {
		t.Errorf("the connection that asked got %v", err)
	}
	child := launch("deskbrid", "question.answer", q.QuestionID, "--data", "x")
	expectWithin(t, must(d, &messages.ProcessRun{Launch: child}).Stdout, `"code":"forbidden"`)

	held := d.hold(`{"type":"question.answer","question_id":%q,"data":"touch made"}`, q.QuestionID)
	expectSame(t, held.Summary, "t: ******** (input at a password prompt)")
	held.deny()
	expectSame(t, d.questions(), []messages.QuestionRow{q})
}

func TestAQuestionNeedsAPromptAndAnAnswerOneLine(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	d.namedShell("bash", "--norc")
	ask := &run{Terminal: terminal("t"), AskUser: "Well?"}
	mustFail(d, messages.Exited, ask)
	must(d, &run{Terminal: terminal("t"), Command: "echo started; sleep 300", Pattern: "started"})
	expectWithin(t, mustFail(d, messages.Busy, ask).Message, "sleep is not waiting for input")

	c := d.raw()
	for members, part := range map[string]string{
		`"terminal.run","id":"t","ask_user":" "`:                "must not be empty",
		`"terminal.run","id":"t","ask_user":"a","command":"ls"`: "cannot go with",
		`"question.answer","question_id":"q"`:                   "is required",
		`"question.answer","question_id":"q","data":"a\nb"`:     "one line",
	} {
		expectErrorLine(t, c.ask(`{"type":`+members+`}`), messages.InvalidParams, part)
	}

	// A program that no run has started can be asked about too.
	id := d.createTerminal("sh", "-c", `read -p "Go? " word; echo "<$word>"`)
	waiting, q := d.ask(id, "Just Enter")
	answer := answerOf(q, "")
	answer.AllowEcho = true
	must(d, answer)
	expectSame(t, waiting.must().Output, "\n<>\n")
}

// answerWindow runs deskbrid answer in a terminal of another daemon, since a daemon's own descendants cannot answer.
func answerWindow(d *daemon, args string) topWindow {
	host := startDaemon(d.t)
	script := fmt.Sprintf(`was=$(stty -g); trap : INT; deskbrid answer --socket %s %s; echo "status $?"
		[ "$was" = "$(stty -g)" ] && echo restored; exec sleep 300`, d.socket, args)
	return topWindow{host, host.createTerminal("sh", "-c", script)}
}

func TestAnswerAnswersAndDeclinesOnATerminal(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withRecords())
	answerWindow(d, "").shows(`No question is open.\nstatus 0`)
	d.atPassword()
	waiting, _ := d.ask("t", "I need root\n  Program: /usr/bin/sudo\x1b[2J")
	answerWindow(d, "other").shows(`no question is open for "other"`, `status 1`)

	w := answerWindow(d, "")
	w.shows(`It says: I need root Program: /usr/bin/sudo\\x1b\[2J\n  Prompt:  \[sudo\] password`, `^Answer:`)
	w.press("x", "C-c")
	w.shows(`status 130\nrestored`)

	w = answerWindow(d, "t")
	w.shows(`^Answer:`)
	w.host.write(w.id, password+"\n")
	w.shows(`^Answer:\nSent.\nstatus 0\nrestored`)
	reply := waiting.must()
	expectWithin(t, reply.Output, accepted)
	d.expectPasswordNowhere(reply)

	d.prompted(`read -p "Name? "`)
	waiting, _ = d.ask("t", "Who are you?")
	w = answerWindow(d, "")
	w.shows(`WARNING: the terminal will show your answer`, `^Answer:`)
	w.press("C-d")
	w.shows(`Why not`)
	w.host.write(w.id, "guess\n")
	w.shows(`Declined.\nstatus 0\nrestored`)
	if _, err := waiting.wait(); !errors.Is(err, messages.Denied) || !strings.HasSuffix(err.Error(), ": guess") {
		t.Errorf("the run got %v", err)
	}
}

func TestAnswerGoesOnAfterAQuestionThatHasClosed(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	first := d.createTerminal("sh", "-c", `read -p "Go? " word`)
	d.ask(first, "The first")
	d.atPassword()
	waiting, _ := d.ask("t", "The second")
	w := answerWindow(d, "")
	w.shows(`The first`, `^Answer:`)
	must(d, &messages.TerminalKill{Terminal: terminal(first)})
	w.host.write(w.id, "yes\n")
	w.shows(`nothing was typed`, `The second(.|\n)*^Answer:`)
	w.host.write(w.id, password+"\n")
	w.shows(`Sent.\nstatus 1`)
	expectWithin(t, waiting.must().Output, accepted)
}

func TestTopListsAndAnswersQuestions(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	d.atPassword()
	waiting, _ := d.ask("t", "I need root")
	top := watch(d, 80, 24)
	top.shows(`QUESTIONS: 1 .*\n┃ t: an agent says “I need root”`)
	top.press("r")
	top.shows(`^Answer:`)
	top.host.write(top.id, password+"\n")
	expectWithin(t, waiting.must().Output, accepted)
	top.shows(`\Adeskbrid .*\nWORKSPACE`)
}

// TestCorpusSudoIsAnsweredByAPerson has the real sudo, which the daemon cannot look into.
func TestCorpusSudoIsAnsweredByAPerson(t *testing.T) {
	d := startCorpusDaemon(t)
	s := d.corpusShell(t, "sudo")
	s.expect(run{Command: "sudo -u other id -un"}, `input secret guessed \[sudo\].*`, anything)
	waiting, q := d.ask(s.id, "I need to be other")
	expectSame(t, []any{q.Program, q.Echo, q.Cwd != ""}, []any{"sudo -u other id -un", false, true})
	must(d, answerOf(q, "sesame"))
	s.await(waiting, "done 0", `\nother\n`)
	if strings.Contains(d.memfds()+d.historyBytes(), "sesame") {
		t.Error("the password was stored")
	}
}
