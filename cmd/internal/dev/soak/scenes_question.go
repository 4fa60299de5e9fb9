package soak

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/cmd/internal/dev/testdaemon"
	"github.com/deskbrid/deskbrid/messages"
)

// hiddenAnswer begins every answer. No line on any connection may have it, and nor may the daemon's log.
const hiddenAnswer = "hidden-answer-"

// promptScript reads two lines, so an answer that is typed twice shows. It prints them in capitals, so that it does
// not itself give the answer away.
const promptScript = `stty -echo; printf 'Password: '; read a; printf '\nToken: '; read b; ` +
	`echo "got $a,$b." | tr a-z A-Z; sleep 1000; exit`

// askQuestion has a person answer or decline a prompt. The program must get the answer once, or nothing.
func (u *user) askQuestion() {
	c := u.start(terminalKind, promptScript)
	if c == nil {
		return
	}
	question := c.openQuestion()
	conn := u.connection()
	waiting := conn.send(&messages.TerminalRun{Terminal: c.terminal(), Timeout: millis(longTimeout)})[0]
	person, answer := u.newUser(u.name+"'s person", 0), fmt.Sprint(hiddenAnswer, u.rng.Int())
	declines := u.oneIn(3)
	firstLine, outcome := answer, "answered"
	var reply messages.RequestFor[messages.Done] = &messages.QuestionAnswer{Question: question, Data: &answer}
	if declines {
		firstLine, outcome = "end", "declined"
		reply = &messages.QuestionDecline{Question: question, Refusal: messages.Refusal{Reason: "not today"}}
	}
	person.closeQuestion(question, reply)

	conn.collect(waiting)
	ran, err := checkReply[messages.TerminalRan](u, waiting, messages.Denied)
	told := err == nil && ran.Reason == messages.ReasonInput && strings.Contains(ran.Output, "Token:")
	if declines {
		told = errors.Is(err, messages.Denied) && strings.Contains(err.Error(), "not today")
	}
	if !told && !client.Interrupted(err) {
		u.failf("%s was %s, but the run that waited got %s", question.QuestionID, outcome, waiting.line)
	}
	c.expectLinesRead(firstLine + ",end")
	u.count("questions: "+outcome, 1)
	c.end()
}

func (c *child) openQuestion() (question messages.Question) {
	u := c.u
	run := &messages.TerminalRun{Terminal: c.terminal(), AskUser: "The soak needs a password.", Timeout: millis(100)}
	u.exchangeWithRetry(c.wait("Password:", longTimeout))
	err := testdaemon.Await(u.ctx, func() error {
		ran, err := ask(u, run, messages.Busy) // On a busy machine the timeout can come before the question opens.
		if err != nil {
			return err
		}
		question.QuestionID = ran.QuestionID
		return errorUnless(ran.QuestionID != "", "asking in %s gave %s", c.id, messages.AppendLine(nil, ran))
	})
	if err != nil {
		u.failf("%v", err)
	}
	return question
}

// closeQuestion requires that the question is listed until it gets the reply, and not afterwards.
func (u *user) closeQuestion(question messages.Question, reply messages.RequestFor[messages.Done]) {
	listed := func() bool {
		return slices.ContainsFunc(must(u, &messages.QuestionList{}).Pending, func(row messages.QuestionRow) bool {
			return row.QuestionID == question.QuestionID
		})
	}
	before := listed()
	if _, err := ask(u, reply); err != nil {
		_, _ = askWithRetry(u, reply, messages.Exited) // The interrupted request may have closed it.
	}
	if after := listed(); !before || after {
		u.failf("%s was listed before its reply: %t, and after it: %t", question.QuestionID, before, after)
	}
	u.disconnect()
}

// expectLinesRead types "end" at each prompt that is left, and requires the two lines that promptScript has read.
func (c *child) expectLinesRead(lines string) {
	u := c.u
	must(u, c.write("end\nend\n"))
	u.exchangeWithRetry(c.wait(`GOT .*\.`, longTimeout))
	// The connection checks both replies for the answer itself.
	for _, out := range []*messages.Output{
		must(u, c.read(messages.Read{Offset: new(int64(0))})), must(u, &messages.HistoryRead{RunID: c.runID}),
	} {
		if !strings.Contains(out.Data, "GOT "+strings.ToUpper(lines)+".") {
			u.failf("%s should have read %s, but printed %q", c.id, lines, out.Data)
		}
	}
}
