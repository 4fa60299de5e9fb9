package messages

import "strings"

// TerminalRun is terminal.run.
type TerminalRun struct {
	returns[TerminalRan]
	Terminal
	Command   string   `json:"command,omitempty" doc:"a command for the shell at its prompt; it may span lines"`
	Data      string   `json:"data,omitempty" doc:"input for the program that is running; \\n is the Enter key"`
	Keys      []string `json:"keys,omitempty" doc:"keys to press after data, by tmux's names: Enter, Escape, Up, C-c"`
	Paste     bool     `json:"paste,omitempty" doc:"send data unchanged, and bracketed as a paste if the program asked for that"`
	Click     *Click   `json:"click,omitempty" doc:"click the left mouse button, before data and keys: on a text, or at a row and col"`
	Timeout   *Millis  `json:"timeout,omitempty" default:"30000" doc:"return after this long, and leave the command running"`
	Pattern   Pattern  `json:"pattern,omitempty" doc:"return when the output matches, and leave the command running"`
	OnInput   *bool    `json:"on_input,omitempty" doc:"return when the program waits for input; by default true, and false with pattern"`
	KillAfter Millis   `json:"kill_after,omitempty" range:"1,9007199254740991" doc:"stop the command's tree after this long; the shell lives"`

	AssumeShell bool   `json:"assume_shell,omitempty" doc:"with command: the prompt that shows is a shell's, behind ssh, docker exec, sudo -s or su; needed once for each shell"`
	Record      *bool  `json:"record,omitempty" doc:"with command: false keeps its output out of the history"`
	AskUser     string `json:"ask_user,omitempty" doc:"a sentence that asks a person to answer the prompt that shows, such as one for a password; you never see a hidden answer"`
	Budget
}

// Types reports whether the run has a command or input to type.
func (r *TerminalRun) Types() bool {
	return r.Command != "" || r.Data != "" || len(r.Keys) > 0 || r.Click != nil
}

func (r *TerminalRun) check(has given) error {
	switch {
	case has("command") && r.Command == "":
		return invalid("command", "must not be empty; leave it out to keep waiting")
	case strings.Contains(r.Command, "\x00"):
		return invalid("command", "must not contain a NUL byte")
	case r.Command != "" && (r.Data != "" || len(r.Keys) > 0):
		return invalid("command", "cannot go with data or keys: run it first, then answer it")
	case r.AssumeShell && r.Command == "":
		return invalid("assume_shell", "needs a command")
	case r.Record != nil && r.Command == "":
		return invalid("record", "needs a command")
	case r.Command != "" && r.Click != nil:
		return invalid("command", "cannot go with click: run it first, then click")
	case has("ask_user") && strings.TrimSpace(r.AskUser) == "":
		return invalid("ask_user", "must not be empty; say what you need from the person, and why")
	case r.AskUser != "" && r.Types():
		return invalid("ask_user", "cannot go with command, data, keys or click: get to the prompt first, then ask")
	}
	return checkMessage("ask_user", r.AskUser)
}

// TerminalRan is the reply to terminal.run.
type TerminalRan struct {
	Reason       Reason   `json:"reason" doc:"done, killed (by kill_after or a limit), input, pattern, timeout or exit (the terminal ended)"`
	Output       string   `json:"output" doc:"the text printed since the previous reply for this command, without prompt or echo"`
	OmittedBytes int64    `json:"omitted_bytes" doc:"bytes left out to fit max_bytes"`
	StartOffset  int64    `json:"start_offset" doc:"where output begins in the terminal's stream"`
	NextOffset   int64    `json:"next_offset" doc:"where it ends"`
	RunID        RunID    `json:"run_id,omitempty" doc:"the command's run in the history; the terminal's for a program that terminal.run did not start"`
	Unrecorded   bool     `json:"unrecorded,omitempty" doc:"the history does not keep its output, since record was false"`
	ExitCode     *int     `json:"exit_code,omitempty" doc:"with done, killed and exit"`
	Cwd          string   `json:"cwd,omitempty" doc:"with done and killed: the shell's directory"`
	DurationMs   *Millis  `json:"duration_ms,omitempty" doc:"with done and killed: how long the command ran"`
	Prompt       *string  `json:"prompt,omitempty" doc:"with input: the cursor's line"`
	Secret       *bool    `json:"secret,omitempty" doc:"with input: it is a password prompt"`
	Guessed      bool     `json:"guessed,omitempty" doc:"with input: the kernel hides the program, as under sudo, so this was judged by the screen"`
	Listening    bool     `json:"listening,omitempty" doc:"with timeout: the program reads the terminal while it works, so it takes input"`
	QuestionID   string   `json:"question_id,omitempty" doc:"with timeout: this question is still open, and a run with no input waits on for the person"`
	KillFailed   bool     `json:"kill_failed,omitempty" doc:"kill_after could only type C-c, as behind ssh, and the command did not end"`
	Match        string   `json:"match,omitempty" doc:"with pattern: the text that matched"`
	AltScreen    bool     `json:"alt_screen,omitempty" doc:"a full-screen program is showing"`
	Lines        []string `json:"lines,omitempty" doc:"the screen: with alt_screen, and with input or timeout if the program has drawn in place"`
	Cursor       *Cursor  `json:"cursor,omitempty" doc:"with lines"`

	BackgroundOutput string `json:"background_output,omitempty" doc:"in a command's first reply: what was printed since the last result, other than the prompt"`
	Usage
}
