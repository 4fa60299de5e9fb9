package cli

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/deskbrid/deskbrid/cmd/internal/view"
	"github.com/deskbrid/deskbrid/messages"
)

// show prints a reply for a person. One that has no layout of its own is shown field by field.
func (c *call) show(request messages.Request, reply any, line []byte) error {
	if err := json.Unmarshal(line, reply); err != nil {
		return err
	}
	defer c.endLine()
	switch reply := reply.(type) {
	case *messages.Done:
		c.printf("ok\n")
	case *messages.Output:
		if read, ok := request.(*messages.HistoryRead); ok {
			c.showHistory(read, reply)
		} else {
			c.showOutput(readOf(request).Format, reply)
		}
		if c.action.Group() == "service" && reply.RunID != "" {
			c.note("that is its last run; deskbrid history shows those before it")
		}
		if reply.EOF {
			c.note("end of output")
		}
	case *messages.Ran:
		c.showRan(reply)
	case *messages.TerminalRan:
		c.showTerminalRan(reply)
	case *messages.Screen:
		c.showScreen(reply)
	case *messages.Processes:
		c.lines(processTable(reply.Processes).Lines(c.width))
	case *messages.Terminals:
		c.lines(terminalTable(reply.Sessions, c.client.Origin.Workspace).Lines(c.width))
	case *messages.Services:
		c.lines(serviceTable(reply.Services, c.client.Origin.Workspace).Lines(c.width))
		for _, row := range reply.Services {
			if row.EndReason != "" {
				c.note("%s: %s", messages.Printable(row.Name), messages.Printable(row.EndReason))
			}
		}
	case *messages.Workspaces:
		c.lines(workspaceTable(reply.Workspaces).Lines(c.width))
	case *messages.Runs:
		c.showRuns(reply.Runs)
	case *messages.Actors:
		c.lines(actorTable(reply.Actors).Lines(c.width))
	default:
		return c.showFields(c.action.Fields, line)
	}
	return nil
}

// showOutput passes control characters on only in a format that the caller chose for that.
func (p *printer) showOutput(format messages.Format, out *messages.Output) {
	p.noteDropped(out)
	if (format == messages.Text || format == messages.Asciicast) && p.terminal {
		out.Data = view.Text(out.Data)
	}
	p.write(p.stdout, out.Data)
}

func (p *printer) noteDropped(out *messages.Output) {
	if out.Dropped > 0 {
		p.note("%d bytes were overwritten before they were read", out.Dropped)
		p.noteHistory(out.RunID)
	}
}

// showRan prints what the program printed, and adds a note unless it exited with 0.
func (p *printer) showRan(ran *messages.Ran) {
	p.write(p.stdout, view.Text(ran.Stdout))
	stderr := ran.Stderr
	if _, ok := view.Terminal(p.stderr); ok && stderr != "" {
		p.endLine()
		p.write(p.stderr, view.Text(stderr))
	} else {
		fmt.Fprint(p.stderr, stderr)
	}
	if ran.OmittedBytes > 0 && !ran.Unrecorded {
		p.noteHistory(ran.RunID)
	}
	switch {
	case !ran.Exited:
		p.note("still running as pid %d; process.read, process.wait and process.stop take it from here", ran.Pid)
	case ran.Limit != "":
		p.note("it %s: %s", ran.Explain(), exitText(ran.Status))
	case ran.Reason == messages.ReasonKilled:
		p.note("stopped by kill_after: %s", exitText(ran.Status))
	case ran.ExitCode == nil || *ran.ExitCode != 0:
		p.note("%s", exitText(ran.Status))
	}
}

func (p *printer) showTerminalRan(ran *messages.TerminalRan) {
	for line := range strings.Lines(ran.BackgroundOutput) {
		p.note("before this command: %s", strings.TrimSuffix(line, "\n"))
	}
	p.write(p.stdout, view.Text(ran.Output))
	if ran.Lines != nil {
		p.endLine()
		p.showScreen(&messages.Screen{Lines: ran.Lines})
	}
	if ran.OmittedBytes > 0 && !ran.Unrecorded {
		p.noteHistory(ran.RunID)
	}
	p.noteOutcome(ran)
}

// noteOutcome says how a run stands, unless it has simply succeeded.
func (p *printer) noteOutcome(ran *messages.TerminalRan) {
	status := exitText(messages.Status{ExitCode: ran.ExitCode})
	if ran.Limit != "" {
		p.note("it %s", ran.Explain())
	}
	switch ran.Reason {
	case messages.ReasonDone:
		if ran.ExitCode == nil || *ran.ExitCode != 0 {
			p.note("%s", status)
		}
	case messages.ReasonKilled:
		cause := "kill_after"
		if ran.Limit != "" {
			cause = "that limit"
		}
		p.note("stopped by %s: %s", cause, status)
	case messages.ReasonExit:
		p.note("the terminal has ended: %s", status)
	case messages.ReasonInput:
		what := "input"
		if ran.Secret != nil && *ran.Secret {
			what = "a password"
		}
		if ran.Guessed {
			what += ", judging by the screen"
		}
		p.note("waiting for %s; answer with --data or --keys, or pass it to a person with --ask-user", what)
	default:
		if ran.QuestionID != "" {
			p.note("still waiting for a person to run 'deskbrid answer'; terminal.run without a command keeps waiting")
			return
		}
		why := string(ran.Reason)
		if ran.KillFailed {
			why += "; kill_after could only type C-c"
		}
		if ran.Listening {
			why += ", and listening for keys"
		}
		p.note("still running (%s); terminal.run without a command keeps waiting", why)
	}
}

func (p *printer) showScreen(screen *messages.Screen) {
	for _, line := range screen.Scrollback {
		p.printf("%s\n", messages.Printable(line))
	}
	p.lines(view.PaintTrimmed(screen))
	if screen.Stale {
		p.note("this screen could not be rebuilt whole after a crash")
	}
}

func exitText(status messages.Status) string {
	switch {
	case status.ExitCode == nil:
		return "exit code unknown"
	case status.Signal != "":
		return fmt.Sprintf("exit code %d (%s)", *status.ExitCode, status.Signal)
	}
	return fmt.Sprint("exit code ", *status.ExitCode)
}
