package e2e

import (
	"os/exec"
	"runtime"
	"testing"
	"time"
)

// python returns a command that runs code with some modules at hand. listen() starts a thread that reads the
// terminal, say() prints at once, and hide() has the kernel hide the process as it does a setuid one.
func (s *liveShell) python(code string) string {
	s.writeFile(s.file("program.py"), `import ctypes, getpass, os, select, socket, sys, termios, threading, time, tty
def listen(): threading.Thread(target=os.read, args=(0, 1), daemon=True).start()
def say(text): os.write(1, text.encode())
def hide(): ctypes.CDLL(None).prctl(4, 0)
near, far = socket.socketpair()
`+code+"\n")
	return "python3 -S program.py"
}

// inBash runs each case in a bash of its own, under one daemon that is not root's.
func inBash[C any](t *testing.T, cases map[string]C, test func(s *liveShell, c C)) {
	t.Parallel()
	needSystem(t, "python3")
	d := startDaemon(t, unprivileged())
	var names []string
	for name := range cases {
		names = append(names, name)
	}
	sideBySide(t, names, func(t *testing.T, name string) { test(d.liveShell(t, "bash").open(""), cases[name]) })
}

func TestRunTakesNoListenerForAQuestion(t *testing.T) {
	inBash(t, map[string]string{
		"a thread reads while another sleeps": "listen(); time.sleep(1.5)",
		"the main thread reads":               "threading.Timer(1.5, os._exit, [0]).start(); os.read(0, 1)",
		"a thread reads while another works":  "listen(); end = time.time() + 0.5\nwhile time.time() < end: pass",
		"a child works":                       "listen(); os.system('sleep 1.5')",
		"a runtime shuts down": "def named(f): " +
			"threading.Thread(target=lambda: (ctypes.CDLL(None).prctl(15, b'x'), f())).start()\n" +
			"named(lambda: os.read(0, 1)); named(lambda: (time.sleep(1.5), os._exit(0))); threading.Event().wait()",
		"a key is polled for":      "for _ in range(15): select.select([0], [], [], 0.1)",
		"a socket is awaited":      "select.select([0, near], [], [], 1.5)",
		"progress that trails off": "say('Building... '); select.select([0, near], [], [], 1.5)",
		"a spinner": "tty.setcbreak(0); say('Go? yes\\n\\x1b[?25l')\n" +
			"for frame in '⠋⠙⠹⠸' * 4: say('\\r' + frame + ' Working'); select.select([0], [], [], 0.08)",
		"a status that a timer redraws": "for n in range(3): " +
			"say(f'\\rStep: {n}'); select.select([0, near], [], [], 0.7)",
		"hidden work":      "hide(); say('Unpacking... '); time.sleep(1.5)",
		"a hidden builder": "hide(); say('Next: '); end = time.time() + 0.8\nwhile time.time() < end: pass",
	}, func(s *liveShell, code string) {
		s.expect(run{Command: s.python(code + "\nos._exit(0)")}, "done 0", anything)
	})
}

func TestRunFindsAQuestionBesideOtherWork(t *testing.T) {
	const await = "; select.select([0, near], [], []); os.read(0, 9)"
	type question struct{ code, summary string }
	inBash(t, map[string]question{
		"a prompt":         {"say('Name: ')" + await, "input Name:"},
		"a default":        {"say('Name: app')" + await, "input Name: app"},
		"a line to itself": {"say('Overwrite it? [y/N]\\n')" + await, "input"},
		"a menu":           {"tty.setcbreak(0); say('\\x1b[?25l? Pick\\n❯ a\\n  b\\n')" + await, "input"},
		"a full screen":    {"say('\\x1b[?1049hhello\\n')" + await, "input"},
		"a deadline":       {"select.select([0], [], [], 60); input()", "input"},
		"a ticking thread": {"threading.Timer(60, print).start(); input('Go? ')", `input Go\?`},
		"a listening parent": {
			"if os.fork(): threading.Thread(target=select.select, args=([0], [], [])).start(); os.wait()\n" +
				"else: input()",
			"input",
		},
		"a relay to a reader":  {"import pty; pty.spawn(['head', '-1'])", "input"},
		"a password, raw":      {"tty.setcbreak(0); say('Your token '); input()", `input secret Your token`},
		"a password, relayed":  {"say('[sudo] password for me: ')" + await, `input secret \[sudo\] password for me:`},
		"a token that's shown": {"input('Token: ')", "input Token:"},
		"a hidden prompt":      {"hide(); input('Remove it? [Y/n] ')", `input guessed Remove it\? \[Y/n\]`},
		"a hidden password":    {"hide(); getpass.getpass()", "input secret guessed Password:"},
		"a hidden full screen": {"hide(); say('\\x1b[?1049hhello\\n'); input()", "input guessed"},
		"a reader outside the group": {
			"if not os.fork(): os.setsid(); tty.setcbreak(0); say('PIN: '); os.read(0, 1); far.send(b'.')\n" +
				"else: near.recv(1)",
			"input secret guessed PIN:",
		},
	}, func(s *liveShell, c question) {
		s.expect(run{Command: s.python(c.code + "\nos._exit(0)")}, c.summary, anything)
		s.expect(run{Data: "y\n"}, "done 0", anything)
	})
}

func TestRunSaysThatAProgramListens(t *testing.T) {
	inBash(t, map[string][2]string{
		"a server":  {"select.select([0, near], [], [])", "timeout listening"},
		"a sleeper": {"time.sleep(60)", "timeout"},
	}, func(s *liveShell, c [2]string) {
		s.starts(s.python("say('started\\n'); " + c[0]))
		s.expect(run{Timeout: millis(1000)}, c[1], "")
	})
}

func TestRunTakesNoAnsweredQuestionForANewOne(t *testing.T) {
	inBash(t, map[string]string{"": ""}, func(s *liveShell, _ string) {
		s.expect(run{Command: s.python("input('Go on? [Y/n] '); select.select([0, near], [], [], 1.5)")},
			`input Go on\? \[Y/n\]`, anything)
		s.expect(run{Data: "\n"}, "done 0", "\n")
		s.expect(run{Command: s.python("select.select([0, near], [], [], 1.5)") + "; echo $?"}, "done 0", "0\n")
	})
}

func TestRunFindsAReaderThatWasSuspended(t *testing.T) {
	inBash(t, map[string]string{"": ""}, func(s *liveShell, _ string) {
		s.expect(run{Command: s.python("p = select.poll(); p.register(0, 1); p.poll(60000); input()")}, "input", "")
		s.expect(pressing("C-z"), "done 148", anything)
		s.expect(run{Command: "fg"}, "input", anything)
		s.expect(run{Data: "\n"}, "done 0", "\n")
	})
}

func TestRunFindsA32BitReader(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("only the 32-bit calls of x86 are known")
	}
	inBash(t, map[string]string{"": ""}, func(s *liveShell, _ string) {
		s.writeFile(s.file("ask.go"), "package main\nimport \"os\"\nfunc main() { os.Stdin.Read(make([]byte, 9)) }\n")
		build := exec.Command("go", "build", "-o", s.file("ask"), s.file("ask.go"))
		build.Env = append(build.Environ(), "GOARCH=386", "CGO_ENABLED=0")
		if out, err := build.CombinedOutput(); err != nil {
			s.t.Fatalf("%v: %s", err, out)
		}
		if err := exec.Command(s.file("ask")).Run(); err != nil {
			s.t.Skipf("this kernel runs no 32-bit program: %v", err)
		}
		s.expect(run{Command: "./ask"}, "input", "")
		s.expect(run{Data: "\n"}, "done 0", "\n")
	})
}

func TestRunRepeatsAQuestionOnlyAfterWaitingForAChange(t *testing.T) {
	t.Parallel()
	s := startDaemon(t, unprivileged()).liveShell(t, "bash").open("")
	s.expect(run{Command: "(" + held + "; printf 'Well? ') & read -p 'Go? '"}, `input Go\?`, anything)
	s.screen(s.id) // The actor saves that it has replied before it takes this request.
	s.killWorker()
	began := time.Now()
	s.expect(run{Timeout: millis(400)}, `input Go\?`, "")
	if took := time.Since(began); took < 400*time.Millisecond {
		t.Errorf("the question was repeated after %v", took)
	}
	waiting := begin(s.daemon, s.request(run{}))
	s.release()
	s.await(waiting, `input Go\? Well\?`, `Well\? `)
}
