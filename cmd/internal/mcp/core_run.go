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

func (u *use) run(ctx context.Context) (*answer, error) {
	request := &messages.TerminalRun{
		Terminal: messages.Terminal{ID: u.own(u.Terminal)}, Command: u.Command, Data: u.Data, Keys: u.Keys,
		AskUser: u.AskUser, Timeout: u.Timeout, Pattern: u.Pattern, AssumeShell: u.AssumeShell && u.Command != "",
		Budget: messages.Budget{MaxBytes: maxText, Filter: messages.Filter{Grep: u.Grep}},
	}
	a := &answer{}
	ran, err := ask(ctx, u, request)
	if u.Command != "" && u.isGone(ctx, err) {
		if err := u.open(ctx, a); err != nil {
			return nil, err
		}
		ran, err = ask(ctx, u, request)
	}
	switch {
	case errors.Is(err, messages.NotFound):
		return nil, messages.NotFound.Errorf("there is no terminal %q; a command opens it", u.Terminal)
	case errors.Is(err, messages.Busy) && u.Command != "":
		a = failed(err)
		a.notef("To run it beside that, give another terminal name.")
		return a, nil
	case err != nil:
		return nil, err
	}
	u.summarize(a, ran)
	u.advise(a, ran)
	u.show(ctx, a, ran)
	a.nothingYet = ran.Reason == messages.ReasonTimeout && a.sections == ""
	return a, nil
}

// isGone asks again after exited, which may also mean that only a shell behind ssh has ended.
func (u *use) isGone(ctx context.Context, err error) bool {
	if errors.Is(err, messages.Exited) {
		list, err := ask(ctx, u, &messages.TerminalList{ID: u.own(u.Terminal), All: true})
		return err == nil && len(list.Sessions) > 0 && list.Sessions[0].Exited
	}
	return errors.Is(err, messages.NotFound)
}

// open reads no startup file, which could start another shell or ask something. This server's variables are passed.
func (u *use) open(ctx context.Context, a *answer) error {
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
		a.notef("The terminal had ended, so this is a new shell, without the old one's folder and variables.")
	}
	return err
}

// noteFolder returns where the terminal was before, or "" if this server has not used it.
func (u *use) noteFolder(now string) (before string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	before, u.folders[u.Terminal] = u.folders[u.Terminal], now
	return before
}

func (u *use) summarize(a *answer, ran *messages.TerminalRan) {
	a.add("reason", ran.Reason)
	if ran.ExitCode != nil {
		a.add("exit_code", *ran.ExitCode)
		a.known.runs = []messages.RunID{ran.RunID}
	} else {
		a.known.running = ran.RunID
	}
	if ran.ExitCode != nil || ran.Reason == messages.ReasonInput || ran.QuestionID != "" {
		a.known.topics = []topic{aboutTerminalNow(u.Terminal)}
	}
	if ran.Cwd != "" && u.noteFolder(ran.Cwd) != ran.Cwd {
		a.add("cwd", ran.Cwd)
	}
	if ran.Prompt != nil && *ran.Prompt != "" && ran.Lines == nil {
		a.add("prompt", *ran.Prompt)
	}
	for _, flag := range []struct {
		name string
		set  bool
	}{{"secret", ran.Secret != nil && *ran.Secret}, {"guessed", ran.Guessed}, {"listening", ran.Listening}} {
		if flag.set {
			a.add(flag.name, true)
		}
	}
}

// advise says what to do next, unless the call shows that the model knows.
func (u *use) advise(a *answer, ran *messages.TerminalRan) {
	switch {
	case ran.QuestionID != "":
		a.notef("The user has yet to answer in %s. %s", u.daemon.whereToAnswer(), u.howToWait())
	case ran.Secret != nil && *ran.Secret:
		a.notef("Do not ask for this secret in the chat. Tell the user to answer in %s, and call run with ask_user.",
			u.daemon.whereToAnswer())
	case ran.Reason == messages.ReasonInput && u.firstTime("input"):
		a.notef(`Answer with data (end a line with \n) or keys. At the prompt of a shell behind ssh or docker, ` +
			`give command and assume_shell.`)
	case ran.Reason == messages.ReasonTimeout && !u.onlyWaits(),
		ran.ExitCode == nil && ran.Reason != messages.ReasonInput && u.firstTime("running"):
		a.notef(`It is still running. %s To interrupt it, give keys ["C-c"].`, u.howToWait())
		u.firstTime("running")
	}
	if ran.Limit != "" {
		a.notef("It %s.", ran.Explain())
	}
}

func (c *core) firstTime(advice string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	first := !c.advised[advice]
	c.advised[advice] = true
	return first
}

func (u *use) show(ctx context.Context, a *answer, ran *messages.TerminalRan) {
	if ran.RunID != "" {
		a.rest = fmt.Sprintf(`output {"run_id":%q} with grep or offset finds it`, ran.RunID)
	}
	switch {
	case ran.OmittedBytes > 0 && a.rest == "":
		a.notef("%d bytes were left out, and the history is off, so give grep or write the output to a file.",
			ran.OmittedBytes)
	case ran.OmittedBytes > 0:
		a.notef("%d bytes were left out: %s.", ran.OmittedBytes, a.rest)
	case u.Grep != "" && a.rest != "":
		a.add("run_id", ran.RunID)
	}
	const maxBackground = 1 << 10
	if background := lastBytes(ran.BackgroundOutput, maxBackground); background != ran.BackgroundOutput {
		a.section("the end of what was printed before this command", background)
	} else {
		a.section("printed before this command", background)
	}
	// A menu that is drawn in place has its output on the screen too, unless some of that has scrolled off.
	if ran.Lines == nil || ran.AltScreen || strings.Count(ran.Output, "\n") >= len(ran.Lines) {
		a.section("output", ran.Output)
	}
	if ran.Lines == nil {
		return
	}
	terminal := messages.Terminal{ID: u.own(u.Terminal)}
	screen, err := ask(ctx, u, &messages.TerminalScreen{Terminal: terminal, Styles: true})
	if err != nil {
		screen = &messages.Screen{Lines: ran.Lines}
	}
	showScreen(a, screen)
}
