package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestScripts runs testdata/script/*.txtar with the built binaries in PATH. Beside testscript's own commands:
//
//	daemon [FLAG…]        start the script's daemon, in $WORK, with config.toml if the script has one
//	killworker            kill its worker
//	need PROGRAM          skip if it is not installed
//	capture NAME REGEXP   set a variable to the first group of a match in the last stdout
//	status N PROGRAM…     run a program that must exit with N
func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.RunT(scriptT{t}, testscript.Params{
		Dir:   "testdata/script",
		Setup: setUpScript,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"daemon":     func(ts *testscript.TestScript, _ bool, flags []string) { scriptDaemon(ts, flags) },
			"killworker": func(ts *testscript.TestScript, _ bool, _ []string) { daemonOf(ts).killWorker() },
			"need":       func(ts *testscript.TestScript, _ bool, args []string) { need(daemonOf(ts).t, args[0]) },
			"capture":    scriptCapture,
			"status":     scriptStatus,
		},
	})
}

// scriptT lets Setup reach the script's own *testing.T.
type scriptT struct{ *testing.T }

func (t scriptT) Run(name string, f func(testscript.T)) {
	t.T.Run(name, func(t *testing.T) { f(scriptT{t}) })
}

func (scriptT) Verbose() bool { return testing.Verbose() }

func setUpScript(env *testscript.Env) error {
	d := newDaemon(env.T().(scriptT).T)
	env.Vars = append(env.Vars, d.env...)
	env.Values["daemon"] = d
	return nil
}

func daemonOf(ts *testscript.TestScript) *daemon { return ts.Value("daemon").(*daemon) }

func scriptDaemon(ts *testscript.TestScript, flags []string) {
	d := daemonOf(ts)
	work := ts.Getenv("WORK")
	if config, err := os.ReadFile(filepath.Join(work, "config.toml")); err == nil {
		withConfig(string(config))(d)
	}
	d.wrapper, d.flags = []string{"sh", "-c", `cd "$0" && exec "$@"`, work}, flags
	d.faults = strings.Contains(strings.Join(flags, " "), "--allow-faults")
	d.start()
}

func scriptCapture(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile("(?m)" + args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if len(match) < 2 {
		ts.Fatalf("no match with a group for %s in stdout", args[1])
	}
	ts.Setenv(args[0], match[1])
}

func scriptStatus(ts *testscript.TestScript, _ bool, args []string) {
	got := 0
	if err := ts.Exec(args[1], args[2:]...); err != nil {
		exit, ok := err.(interface{ ExitCode() int })
		if !ok {
			ts.Fatalf("%v", err)
		}
		got = exit.ExitCode()
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
}
