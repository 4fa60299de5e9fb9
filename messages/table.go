package messages

// table has one row for each action. Routing, confirmation, the audit log and every client read it.
var table = []*Action{
	{
		Name: "process.run", request: &ProcessRun{}, Handler: ByProcesses, CoveredBy: "process.start",
		Traits:  Audited | Destructive | Agent | Starts | Repeatable,
		Summary: "Run a program to its end and return its output",
		Doc: "For builds, tests and other commands that need no terminal. No shell is involved unless shell is " +
			"true. Long output keeps its head and tail; grep finds what lies between. At the timeout the output " +
			"so far is returned and the process keeps running.",
		Example: `{ command: "ls", args: ["-l", "/"] }`,
	},
	{
		Name: "process.start", request: &ProcessStart{}, Handler: ByProcesses,
		Traits:  Audited | Destructive | Agent | Starts,
		Summary: "Start a background process",
		Doc: "Returns at once. The process has its own session and no terminal. Its output is discarded " +
			"unless capture is true.",
		Example: `{ command: "sleep", args: ["60"] }`,
	},
	{
		Name: "process.wait", request: &ProcessWait{}, Handler: ByProcess,
		Traits:  Query | Agent,
		Summary: "Wait until a process exits, prints a pattern or listens on a port",
		Doc: "Use it in place of sleeping. It works on any pid, and gives the same status however " +
			"often it is asked.",
		Example: `{ pid: 12345, timeout: 30000 }`,
	},
	{
		Name: "process.read", request: &ProcessRead{}, Handler: ByProcess,
		Traits:  Query | Agent,
		Summary: "Read a process's captured output",
		Doc:     "Needs a process that was started with capture, or by process.run.",
		Example: `{ pid: 12345, stream: "stderr", format: "text" }`,
	},
	{
		Name: "process.write", request: &ProcessWrite{}, Handler: ByProcess,
		Traits:  Audited | Destructive | Agent | ReviewedByHandler,
		Summary: "Write to a process's standard input",
		Doc:     "Needs a process that was started with stdin.",
		Example: `{ pid: 12345, data: "yes\n", close: true }`,
	},
	{
		Name: "process.stop", request: &ProcessStop{}, Handler: ByProcess,
		Traits:  Audited | Destructive | Agent | Stops | Repeatable,
		Summary: "Stop a process and its descendants",
		Doc:     "Sends TERM, and KILL after the grace period. Replies once everything in scope is dead.",
		Example: `{ pid: 12345 }`,
	},
	{
		Name: "process.signal", request: &ProcessSignal{}, Handler: ByProcess,
		Traits:  Audited | Destructive | Agent,
		Summary: "Send a signal to one process",
		Doc:     "Pid 1 and the daemon's own processes are refused.",
		Example: `{ pid: 12345, signal: "HUP" }`,
	},
	{
		Name: "process.exists", request: &ProcessExists{}, Handler: ByProcesses,
		Traits:  Query,
		Summary: "Check whether a process is alive",
		Doc:     "Takes a pid or a name, and asks the kernel. A zombie does not exist.",
		Example: `{ name: "python3" }`,
	},
	{
		Name: "process.list", request: &ProcessList{}, Handler: ByProcesses,
		Traits:  Query | Agent,
		Summary: "List processes",
		Doc:     "Every process that the daemon's user can see, unless name or tracked narrows it.",
		Example: `{ tracked: true }`,
	},
	{
		Name: "process.info", request: &ProcessInfo{}, Handler: ByProcess,
		Traits:  Query | Agent,
		Summary: "Describe a process, with its descendants and ports",
		Doc:     "A process that the daemon started is still described after it has ended.",
		Example: `{ pid: 12345 }`,
	},
	{
		Name: "process.exec", request: &ProcessExec{}, Handler: ByProcesses, CoveredBy: "process.start",
		Traits:  Audited | Destructive | Starts | Subscribes,
		Summary: "Start a process that belongs to this connection, as deskbrid exec does",
		Doc: "It waits whenever process.pull falls behind its output, and its tree is stopped if the connection " +
			"closes before it ends. A descriptor that came with the connection's first byte becomes its stdin.",
		Example: `{ command: "make", args: ["test"] }`,
	},
	{
		Name: "process.pull", request: &ProcessPull{}, Handler: ByProcess,
		Traits:  Query | Subscribes,
		Summary: "Wait for the next output of this connection's process.exec",
		Doc:     "No byte is dropped. After a restart of the worker, the first connection to ask within 10 s gets it.",
		Example: `{ pid: 12345, offset: 4096 }`,
	},
	{
		Name: "process.control", request: &ProcessControl{}, Handler: ByProcess,
		Traits:  Audited | Destructive | Subscribes,
		Summary: "Pass a signal, a resize or a closed pipe on to this connection's process.exec",
		Doc:     "If it then dies of HUP, INT, QUIT or TERM, the rest of its tree is stopped.",
		Example: `{ pid: 12345, signal: "INT" }`,
	},

	{
		Name: "terminal.create", request: &TerminalCreate{}, Handler: ByTerminals,
		Traits:  Audited | Destructive | Agent | Starts,
		Summary: "Open a terminal that runs a shell or another program",
		Doc: "For work that keeps state or may ask questions. Drive it with terminal.run, and end it with " +
			"terminal.kill.",
		Example: `{ command: "bash", name: "work" }`,
	},
	{
		Name: "terminal.run", request: &TerminalRun{}, Handler: ByTerminal, CoveredBy: "terminal.write",
		Traits:  Audited | Destructive | Agent | ReviewedByHandler,
		Summary: "Type into a terminal and wait until there is something to decide",
		Doc: "With command, runs it in the shell and returns when it is done or asks for input. " +
			"With data, keys or click, answers the program that is running and waits again. With ask_user, has a " +
			"person answer it. With none of them, keeps waiting. See reason in the reply.",
		Example: `{ id: "work", command: "make test" }`,
	},
	{
		Name: "terminal.write", request: &TerminalWrite{}, Handler: ByTerminal,
		Traits:  Audited | Destructive | Agent | ReviewedByHandler,
		Summary: "Send bytes or keys to a terminal",
		Doc: "Adds nothing, so end a line with \\n or the Enter key. It does not wait for the result; terminal.run " +
			"does.",
		Example: `{ id: "work", data: "echo hello\n" }`,
	},
	{
		Name: "terminal.read", request: &TerminalRead{}, Handler: ByTerminal,
		Traits:  Query | Agent,
		Summary: "Read a terminal's output",
		Doc: "Returns what was printed since the last read, or from an offset. For a full-screen program use " +
			"terminal.screen.",
		Example: `{ id: "work", timeout: 1000 }`,
	},
	{
		Name: "terminal.screen", request: &TerminalScreen{}, Handler: ByTerminal,
		Traits:  Query | Agent,
		Summary: "Show what a terminal's screen looks like",
		Doc:     "For editors, pagers and menus. With styles it shows what is highlighted.",
		Example: `{ id: "work", scrollback: 100 }`,
	},
	{
		Name: "terminal.wait", request: &TerminalWait{}, Handler: ByTerminal,
		Traits:  Query | Agent,
		Summary: "Wait until a terminal prints or shows a pattern, goes quiet or exits",
		Doc:     "Use it in place of sleeping. It consumes nothing.",
		Example: `{ id: "work", pattern: "listening on", timeout: 10000 }`,
	},
	{
		Name: "terminal.resize", request: &TerminalResize{}, Handler: ByTerminal,
		Traits:  Agent,
		Summary: "Change a terminal's size",
		Doc:     "The program in the foreground gets SIGWINCH.",
		Example: `{ id: "work", rows: 40, cols: 120 }`,
	},
	{
		Name: "terminal.list", request: &TerminalList{}, Handler: ByTerminals,
		Traits:  Query | Agent,
		Summary: "List terminals",
		Doc:     "Each row says what is in the foreground, in which directory, and whether it waits for input.",
		Example: `{ all: true }`,
	},
	{
		Name: "terminal.kill", request: &TerminalKill{}, Handler: ByTerminal,
		Traits:  Audited | Destructive | Agent | Stops | Repeatable,
		Summary: "End a terminal and everything started in it",
		Doc: "Sends HUP, and KILL after the grace period. Replies once everything in scope is dead; then the id is " +
			"gone.",
		Example: `{ id: "work" }`,
	},
	{
		Name: "terminal.take", request: &TerminalTake{}, Handler: ByTerminal,
		Traits:  Audited | Subscribes,
		Summary: "Take a terminal's keyboard for this connection",
		Doc: "Until terminal.release, or until this connection closes, the input, commands and resizes of others " +
			"are busy.",
		Example: `{ id: "work" }`,
	},
	{
		Name: "terminal.release", request: &TerminalRelease{}, Handler: ByTerminal,
		Traits:  Audited,
		Summary: "Hand a terminal's keyboard back",
		Doc:     "Only the connection that has taken it can.",
		Example: `{ id: "work" }`,
	},

	{
		Name: "service.start", request: &ServiceStart{}, Handler: ByServices, CoveredBy: "process.start",
		Traits:  Audited | Destructive | Agent | Starts | Repeatable,
		Summary: "Start a named process and keep it running",
		Doc:     "For servers and watchers. Replies once it is ready, has ended or given up, or at the timeout.",
		Example: `{ name: "web", command: "python3", args: ["-m", "http.server", "8080"], ready: { port: 8080 } }`,
	},
	{
		Name: "service.list", request: &ServiceList{}, Handler: ByServices,
		Traits:  Query | Agent,
		Summary: "List services",
		Doc:     "Stopped and failed ones are listed until their name is used again.",
		Example: `{ in_workspace: "shop" }`,
	},
	{
		Name: "service.read", request: &ServiceRead{}, Handler: ByService,
		Traits:  Query | Agent,
		Summary: "Read a service's output",
		Doc:     "Each stream runs on across restarts, and ends when the service is stopped or has failed.",
		Example: `{ name: "web", stream: "stderr", offset: -2000 }`,
	},
	{
		Name: "service.restart", request: &ServiceRestart{}, Handler: ByServices, CoveredBy: "process.start",
		Traits:  Audited | Destructive | Agent | Starts | ReviewedByHandler,
		Summary: "Stop a service's processes and start it again",
		Doc:     "The old tree is dead before the new process starts. Replies as service.start does.",
		Example: `{ name: "web" }`,
	},
	{
		Name: "service.stop", request: &ServiceStop{}, Handler: ByService,
		Traits:  Audited | Destructive | Agent | Stops | Repeatable,
		Summary: "Stop a service",
		Doc:     "Replies once its whole tree is dead. Its output stays readable.",
		Example: `{ name: "web" }`,
	},

	{
		Name: "workspace.list", request: &WorkspaceList{}, Handler: ByWorkspaces,
		Traits:  Query | Agent,
		Summary: "List workspaces, with their memory and ports",
		Doc:     "A workspace groups what one agent or project has started. It is listed while something runs in it.",
		Example: `{ in_workspace: "shop" }`,
	},
	{
		Name: "workspace.stop", request: &WorkspaceStop{}, Handler: ByWorkspaces,
		Includes: []string{"process.stop", "terminal.kill", "service.stop"},
		Traits:   Audited | Destructive | Agent | Stops | Repeatable,
		Summary:  "End everything that was started in a workspace",
		Doc:      "That includes what ended commands left behind. Replies once all of it is dead.",
		Example:  `{ name: "shop" }`,
	},
	{
		Name: "workspace.join", request: &WorkspaceJoin{}, Handler: ByWorkspaces,
		Traits:  Subscribes,
		Summary: "Make this connection a member of the request's workspace",
		Doc: "It stays one until workspace.leave, or until it closes. Its number lets it choose names that no " +
			"other member does.",
		Example: `{ stop_on_exit: true }`,
	},
	{
		Name: "workspace.leave", request: &WorkspaceLeave{}, Handler: ByWorkspaces,
		Summary: "End this connection's membership",
		Doc:     "If that stops the workspace, it replies as workspace.stop does.",
		Example: `{}`,
	},

	{
		Name: "history.list", request: &HistoryList{}, Handler: ByHistory,
		Traits:  Query | Agent,
		Summary: "List past and present runs, or search their output",
		Doc:     "Every process, service run, terminal and terminal.run command is a run, and outlives the daemon.",
		Example: `{ failed: true, max_runs: 10 }`,
	},
	{
		Name: "history.read", request: &HistoryRead{}, Handler: ByHistory,
		Traits:  Query | Agent,
		Summary: "Read or search all of a run's output",
		Doc:     "Finds what a reply left out or a buffer dropped, also while the run goes on.",
		Example: `{ run_id: "run_01j3", grep: "error", context: 2 }`,
	},
	{
		Name: "history.delete", request: &HistoryDelete{}, Handler: ByHistory,
		Traits:  Audited | Destructive,
		Summary: "Delete runs and their output from the history",
		Doc:     "Takes at least one parameter, and all that are given must hold. Runs that go on are skipped.",
		Example: `{ run_id: "run_01j3" }`,
	},

	{
		Name: "event.subscribe", request: &EventSubscribe{}, Handler: ByEvents,
		Traits:  Subscribes,
		Summary: "Receive events on this connection",
		Doc:     "An event is a line with event and time, and no ok.",
		Example: `{ events: ["process.*"] }`,
	},
	{
		Name: "event.unsubscribe", request: &EventUnsubscribe{}, Handler: ByEvents,
		Summary: "Stop receiving events",
		Doc:     "Takes the same names as event.subscribe.",
		Example: `{ events: ["*"] }`,
	},

	{
		Name: "question.list", request: &QuestionList{}, Handler: ByTerminals,
		Traits:  Query,
		Summary: "List the prompts that agents have asked a person to answer",
		Doc:     "terminal.run opens one with ask_user.",
		Example: `{ in_workspace: "shop" }`,
	},
	{
		Name: "question.answer", request: &QuestionAnswer{}, Handler: ByTerminals,
		Traits:  Audited | Destructive | ReviewedByHandler | ForPerson,
		Summary: "Type the answer to a question, and Enter",
		Doc: "Only if the same program is still at that prompt. The answer is stored nowhere, unless the terminal " +
			"shows it. For a password use 'deskbrid answer', which keeps it off the command line.",
		Example: `{ question_id: "qst_01j3", data: "yes", allow_echo: true }`,
	},
	{
		Name: "question.decline", request: &QuestionDecline{}, Handler: ByTerminals,
		Traits:  Audited,
		Summary: "Refuse to answer a question",
		Doc:     "The run that waits gets the error denied, with the reason. The program stays at its prompt.",
		Example: `{ question_id: "qst_01j3", reason: "not on this machine" }`,
	},

	{
		Name: "confirmation.list", request: &ConfirmationList{}, Handler: ByApprovals,
		Traits:  Query,
		Summary: "List the requests that wait for confirmation",
		Doc:     "Oldest first.",
		Example: `{ in_workspace: "shop" }`,
	},
	{
		Name: "confirmation.confirm", request: &ConfirmationConfirm{}, Handler: ByApprovals,
		Traits:  Audited | ForPerson,
		Summary: "Let a held request run",
		Doc:     "The connection that sent the request, and the daemon's descendants, cannot confirm it.",
		Example: `{ confirmation_id: "cfm_01j3" }`,
	},
	{
		Name: "confirmation.deny", request: &ConfirmationDeny{}, Handler: ByApprovals,
		Traits:  Audited,
		Summary: "Refuse a held request",
		Doc:     "Its sender gets the error denied, with the reason.",
		Example: `{ confirmation_id: "cfm_01j3" }`,
	},

	{
		Name: "ping", request: &Ping{}, Handler: ByRoot,
		Traits:  Query,
		Summary: "Check that the daemon answers",
		Doc:     "Does nothing else.",
		Example: `{}`,
	},
	{
		Name: "daemon.info", request: &DaemonInfo{}, Handler: ByRoot,
		Traits:  Query,
		Summary: "Describe the daemon",
		Doc:     "Its version, configuration and counts.",
		Example: `{}`,
	},
	{
		Name: "daemon.restart", request: &DaemonRestart{}, Handler: ByRoot,
		Traits:  Audited,
		Summary: "Move to the binary now on disk and reread the config",
		Doc: "Children carry on and connections close. If the binary or the config is unusable, it fails and nothing " +
			"changes.",
		Example: `{}`,
	},
	{
		Name: "daemon.stop", request: &DaemonStop{}, Handler: ByRoot,
		Traits:  Audited | Destructive,
		Summary: "Stop the daemon and everything that it started",
		Doc:     "Replies once the children are dead and the socket is removed.",
		Example: `{}`,
	},

	{
		Name: "debug.tree", request: &DebugTree{}, Handler: ByRoot,
		Traits:  Query,
		Summary: "List the actors",
		Doc:     "Parents come before their children.",
		Example: `{}`,
	},
	{
		Name: "debug.inspect", request: &DebugInspect{}, Handler: ByRoot,
		Traits:  Query,
		Summary: "Show one actor's state",
		Doc:     "Its waiters, timers, buffer use and last failure.",
		Example: `{ path: "worker/terminals" }`,
	},
	{
		Name: "debug.trace", request: &DebugTrace{}, Handler: ByRoot,
		Traits:  Subscribes,
		Summary: "Receive a debug.message event for each message that actors handle",
		Doc:     "Lasts until the connection closes. Payloads are never shown.",
		Example: `{ path: "worker/terminals" }`,
	},
	{
		Name: "debug.profile", request: &DebugProfile{}, Handler: ByRoot,
		Traits:  Query,
		Summary: "Take a pprof profile of the worker",
		Doc:     "Open it with go tool pprof.",
		Example: `{ kind: "heap" }`,
	},
	{
		Name: "debug.crash", request: &DebugCrash{}, Handler: ByRoot,
		Summary: "Make an actor panic",
		Doc:     "Needs a daemon that runs with --allow-faults.",
		Example: `{ path: "worker/terminals" }`,
	},
}
