// Package e2e tests the built binaries. A test looks like this:
//
//	t.Parallel()
//	d := startDaemon(t, withConfig("process.max_tracked = 1"))
//	pid := must(d, &messages.ProcessStart{Launch: launch("sleep", "60")}).Pid
//	mustFail(d, messages.LimitReached, &messages.ProcessStart{Launch: launch("true")})
//	pending := begin(d, &messages.ProcessWait{Process: process(pid)})
//	...
//	waited := pending.must()
//
// Every daemon has its own socket and HOME. When the test ends it is stopped,
// and must exit 0, leave no process or socket, and have logged no race or panic.
//
//	harness_daemon_test.go   startDaemon and its options, killWorker, the log, d.sh for command lines
//	harness_call_test.go     must, mustFail, begin, d.raw for lines of JSON, shorthands for requests
//	harness_core_test.go     signalOwn, awaitOtherWorker, private namespaces, checks of raw replies
//	harness_child_test.go    scripts as children, expectSame, awaitActor, acrossSetbacks
//	harness_hosts_test.go    withoutInputProbe, likeGVisor and other options that take abilities away
//	run_harness_test.go      liveShell, for terminal.run in a real shell
//	main_test.go             binary, need, skipOutsideCI, await, alive
//	script_test.go           runs testdata/script/*.txtar
package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// patience is the timeout of every wait. It can be long, because only a failing test waits that long.
var patience = 30 * time.Second

func init() {
	if inGuest() { // Its processor is emulated.
		patience *= 4
		longWait *= 4
	}
}

const moduleRoot = "../../.."

var binDir string

// installedBinaries is the variable that names a folder of binaries to test in place of a fresh build.
const installedBinaries = "E2E_BIN"

func TestMain(m *testing.M) {
	binDir = os.Getenv(installedBinaries)
	if binDir != "" {
		m.Run()
		return
	}
	var err error
	if binDir, err = os.MkdirTemp("", "deskbrid-bin"); err == nil {
		defer os.RemoveAll(binDir)
		err = build()
	}
	if err != nil {
		os.RemoveAll(binDir)
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	m.Run()
}

func build() error {
	cmd := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-w", fmt.Sprint("-race=", underRace()),
		"-gcflags="+buildSetting("-gcflags"), "-o", binDir, "./cmd/...")
	cmd.Dir = moduleRoot
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("cannot build the binaries: %w\n%s", err, out)
	}
	return os.Chmod(binDir, 0o755) // for daemons that run as another user
}

func underRace() bool { return buildSetting("-race") == "true" }

// buildSetting returns a flag that these tests were built with, or "".
func buildSetting(key string) string {
	info, _ := debug.ReadBuildInfo()
	for _, setting := range info.Settings {
		if setting.Key == key {
			return setting.Value
		}
	}
	return ""
}

// dependOnSources stats the source files, so that go test's cache depends on them. The cache does not see what a
// child process reads, and records only what happens during a test.
var dependOnSources = sync.OnceValue(func() error {
	return walkProject(func(path string) (err error) {
		if filepath.Ext(path) != "" && filepath.Dir(path) != "docs" { // Not only Go: some files are embedded.
			_, err = os.Stat(filepath.Join(moduleRoot, path))
		}
		return err
	})
})

// walkProject visits the project's own files, by their paths from its root, and none that a build has fetched.
func walkProject(visit func(path string) error) error {
	return fs.WalkDir(os.DirFS(moduleRoot), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", "bin", "dist"}, path):
			return fs.SkipDir
		}
		return visit(path)
	})
}

// binary returns the path of a built program, such as "deskbrid-ctl".
func binary(t testing.TB, name string) string {
	t.Helper()
	check(t, dependOnSources())
	return filepath.Join(binDir, name)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// skipOutsideCI ends a test that lacks a program or a privilege. CI must run every test, so there it fails.
func skipOutsideCI(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}

// need returns a program's path. Without the program the test skips, or in CI fails.
func need(t testing.TB, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		skipOutsideCI(t, "%s is not installed", program)
	}
	if program == "nc" {
		// Several programs have this name, and only OpenBSD's has both flags.
		usage, _ := exec.Command(path, "-h").CombinedOutput() // its status depends on the version
		if !strings.Contains(string(usage), "\t-N") || !strings.Contains(string(usage), "\t-U") {
			skipOutsideCI(t, "netcat-openbsd is not installed: %s lacks -N or -U", path)
		}
	}
	return path
}

// needFile is need for a file or a folder that is not a program.
func needFile(t testing.TB, path string) {
	t.Helper()
	if _, err := os.Stat(path); err != nil {
		skipOutsideCI(t, "%s is missing", path)
	}
}

// await polls until cond holds. It is for what no request can wait for.
func await(t testing.TB, what string, cond func() bool) {
	t.Helper()
	if !eventually(cond) {
		t.Fatalf("gave up waiting for %s", what)
	}
}

func eventually(cond func() bool) bool {
	deadline := time.Now().Add(patience)
	for pause := time.Millisecond; !cond(); pause = min(2*pause, 25*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

// alive asks the kernel whether a process exists, as a zombie too.
func alive(pid int) bool {
	_, err := os.Stat(fmt.Sprint("/proc/", pid))
	return err == nil
}
