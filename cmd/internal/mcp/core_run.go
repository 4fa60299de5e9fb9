package mcp

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/deskbrid/deskbrid/messages"
)

// pagerVariables are set to cat, because a model would only have to find its way out of a pager.
var pagerVariables = strings.Fields("PAGER GIT_PAGER MANPAGER SYSTEMD_PAGER GH_PAGER AWS_PAGER PSQL_PAGER BAT_PAGER")

func (u *coreCall) run(ctx context.Context) (*coreResult, error) {
	request := &messages.TerminalRun{
		Terminal: messages.Terminal{ID: u.own(u.Terminal)}, Command: u.Command, Data: u.Data, Keys: u.Keys,
		AskUser: u.AskUser, Timeout: u.Timeout, Pattern: u.Pattern, AssumeShell: u.AssumeShell && u.Command != "",
		Budget: messages.Budget{MaxBytes: maxText, Filter: messages.Filter{Grep: u.Grep}},
	}
	r := &coreResult{}
	ran, err := ask(ctx, u, request)
	if u.Command != "" && u.isGone(ctx, err) {
		if err := u.open(ctx, r); err != nil {
			return nil, err
		}
		ran, err = ask(ctx, u, request)
	}
	switch {
	case errors.Is(err, messages.NotFound):
		return nil, messages.NotFound.Errorf("there is no terminal %q; a command opens it", u.Terminal)
	case errors.Is(err, messages.Busy) && u.Command != "":
		r = failed(err)
		r.notef("To run it beside that, give another terminal name.")
		return r, nil
	case err != nil:
		return nil, err
	}
	u.summarize(r, ran)
	u.advise(r, ran)
	u.show(ctx, r, ran)
	r.nothingYet = ran.Reason == messages.ReasonTimeout && r.sections == ""
	return r, nil
}

// isGone asks again after exited, which may also mean that only a shell behind ssh has ended.
func (u *coreCall) isGone(ctx context.Context, err error) bool {
	if errors.Is(err, messages.Exited) {
		list, err := ask(ctx, u, &messages.TerminalList{ID: u.own(u.Terminal), All: true})
		return err == nil && len(list.Sessions) > 0 && list.Sessions[0].Exited
	}
	return errors.Is(err, messages.NotFound)
}

// open reads no startup file, which could start another shell or ask something. This server's variables are passed.
func (u *coreCall) open(ctx context.Context, r *coreResult) error {
	create := &messages.TerminalCreate{Name: u.Terminal, Rows: 40, Cols: 120, Command: "bash"}
	create.Args, create.Env = []string{"--norc"}, map[string]string{"PS1": "$ ", "PROMPT_COMMAND": "", "ENV": ""}
	for _, name := range pagerVariables {
		create.Env[name] = "cat"
	}
	_, err := ask(ctx, u, create)
	if errors.Is(err, messages.SpawnFailed) {
		create.Command, create.Args = "/bin/sh", nil
		_, err = ask(ctx, u, create)
	}
	if errors.Is(err, messages.Busy) { // Another call has just opened it.
		return nil
	}
	if u.noteFolder(u.daemon.cwd) != "" && err == nil {
		r.notef("The terminal had ended, so this is a new shell, without the old one's folder and variables.")
	}
	return err
}

// noteFolder returns where the terminal was before, or "" if this server has not used it.
func (u *coreCall) noteFolder(now string) (before string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	before, u.folders[u.Terminal] = u.folders[u.Terminal], now
	return before
}

func (u *coreCall) summarize(r *coreResult, ran *messages.TerminalRan) {
	r.add("reason", ran.Reason)
	if ran.ExitCode != nil {
		r.add("exit_code", *ran.ExitCode)
		r.reported.runs = []messages.RunID{ran.RunID}
	} else {
		r.reported.running = ran.RunID
	}
	if ran.ExitCode != nil || ran.Reason == messages.ReasonInput || ran.QuestionID != "" {
		r.reported.topics = []topic{aboutTerminalNow(u.Terminal)}
	}
	if ran.Cwd != "" && u.noteFolder(ran.Cwd) != ran.Cwd {
		r.add("cwd", ran.Cwd)
	}
	if ran.Prompt != nil && *ran.Prompt != "" && ran.Lines == nil {
		r.add("prompt", *ran.Prompt)
	}
	for _, flag := range []struct {
		name string
		set  bool
	}{{"secret", ran.Secret != nil && *ran.Secret}, {"guessed", ran.Guessed}, {"listening", ran.Listening}} {
		if flag.set {
			r.add(flag.name, true)
		}
	}
}

// advise says what to do next, unless the call shows that the model knows.
func (u *coreCall) advise(r *coreResult, ran *messages.TerminalRan) {
	switch {
	case ran.QuestionID != "":
		r.notef("The user has yet to answer in %s. %s", u.daemon.whereToAnswer(), u.howToWait())
	case ran.Secret != nil && *ran.Secret:
		r.notef("Do not ask for this secret in the chat. Tell the user to answer in %s, and call run with ask_user.",
			u.daemon.whereToAnswer())
	case ran.Reason == messages.ReasonInput && u.firstTime("input"):
		r.notef(`Answer with data (end a line with \n) or keys. At the prompt of a shell behind ssh or docker, ` +
			`give command and assume_shell.`)
	case ran.Reason == messages.ReasonTimeout && !u.onlyWaits(),
		ran.ExitCode == nil && ran.Reason != messages.ReasonInput && u.firstTime("running"):
		r.notef(`It is still running. %s To interrupt it, give keys ["C-c"].`, u.howToWait())
		u.firstTime("running") // After a timeout, this advice has yet to be recorded as given.
	}
	if ran.Limit != "" {
		r.notef("It %s.", ran.Explain())
	}
}

// firstTime records a piece of advice as given, and reports whether it is new to the model.
func (c *core) firstTime(advice string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	first := !c.advised[advice]
	c.advised[advice] = true
	return first
}

func (u *coreCall) show(ctx context.Context, r *coreResult, ran *messages.TerminalRan) {
	if ran.RunID != "" {
		r.rest = fmt.Sprintf(`output {"run_id":%q} with grep or offset finds it`, ran.RunID)
	}
	switch {
	case ran.OmittedBytes > 0 && r.rest == "":
		r.notef("%d bytes were left out, and the history is off, so give grep or write the output to a file.",
			ran.OmittedBytes)
	case ran.OmittedBytes > 0:
		r.notef("%d bytes were left out: %s.", ran.OmittedBytes, r.rest)
	case u.Grep != "" && r.rest != "":
		r.add("run_id", ran.RunID)
	}
	const maxBackground = 1 << 10
	if background := lastBytes(ran.BackgroundOutput, maxBackground); background != ran.BackgroundOutput {
		r.section("the end of what was printed before this command", background)
	} else {
		r.section("printed before this command", background)
	}
	// A menu that is drawn in place has its output on the screen too, unless some of that has scrolled off.
	if ran.Lines == nil || ran.AltScreen || strings.Count(ran.Output, "\n") >= len(ran.Lines) {
		r.section("output", ran.Output)
	}
	if ran.Lines == nil {
		return
	}
	terminal := messages.Terminal{ID: u.own(u.Terminal)}
	screen, err := ask(ctx, u, &messages.TerminalScreen{Terminal: terminal, Styles: true})
	if err != nil {
		screen = &messages.Screen{Lines: ran.Lines}
	}
	showScreen(r, screen)
}
