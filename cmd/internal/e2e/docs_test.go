package e2e

// TestDocs runs the examples in README.md and docs/*.md. Each page gets one
// bash, one HOME (its working directory, where ~/deskbrid is the clone) and one
// daemon, which has --allow-faults. A page whose examples run `deskbrid daemon`
// starts its own. Blocks run from top to bottom:
//
//	```python file=hello.py                  any block with file= is written there
//	print("hello")
//	```
//
//	```console                               a block in any other language is not run
//	$ python3 hello.py                       "$ " begins a command, and "> " continues it
//	hello                                    what it prints on a terminal of 100 columns
//	$ deskbrid process.start --json -- sleep 60
//	{"ok":true,"pid":12345}                  12345 is any number, and stands for it in later commands
//	$ deskbrid process.stop --pid 12345      if no output is shown, none is checked
//	$ deskbrid terminal.kill --id x  # exits 1
//	deskbrid: …no such terminal…             … is any text; on a line of its own, any lines
//	```
//
// A command must exit 0 unless its comment says otherwise. Colours, blank lines
// and the width of a gap are ignored. One page runs with
//
//	go test ./cmd/internal/e2e -run TestDocs/clients

import (
	"bufio"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/deskbrid/deskbrid/messages"
)

func TestDocs(t *testing.T) {
	t.Parallel()
	pages, err := filepath.Glob(filepath.Join(moduleRoot, "docs/*.md"))
	check(t, err)
	front, err := filepath.Glob(filepath.Join(moduleRoot, "*.md"))
	check(t, err)
	for _, page := range append(front, pages...) {
		t.Run(strings.TrimSuffix(filepath.Base(page), ".md"), func(t *testing.T) {
			t.Parallel()
			runPage(t, page)
		})
	}
}

func TestDocsNoticeAWrongExample(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		shown, printed string
		same           bool
	}{
		{"a  b\nc", "a b \r\n\r\n\x1b[1mc\x1b[0m\r\n", true},
		{"a\n…\nd", "a\nb\nc\nd\n", true},
		{"a\n…\nd", "a\nd\n", true},
		{"pid 12345, … ms", "pid 7, 2.5 ms", true},
		{"a…d", "a\nd", false},
		{"a", "a\nb", false},
		{"b", "ab", false},
		{"exit 0", "exit 1", false},
		{"a.c", "abc", false},
		{"12345", "null", false},
	} {
		if got := shownPattern(c.shown).MatchString(tidy(c.printed)); got != c.same {
			t.Errorf("%q against %q: got %v", c.shown, c.printed, got)
		}
	}
}

const anyPid = "12345"

var (
	fenced       = regexp.MustCompile("(?ms)^```(\\w*)(?: file=(\\S+))?[^\n]*\n(.*?)^```$")
	startsDaemon = regexp.MustCompile(`(?m)^\$ .*\bdeskbrid (daemon( |$)|exec )`)
	wantsStatus  = regexp.MustCompile(`# exits (\d+)`)
	otherProgram = regexp.MustCompile(`\b(fish|git|htop|jq|less|nano|nc|python3|tmux|vim|zsh)\b`)
	colour       = regexp.MustCompile("\x1b\\[[0-9;]*m")
)

// block is a fenced block of a page.
type block struct{ language, file, text string }

func blocksOf(t testing.TB, page string) (blocks []block) {
	t.Helper()
	text, err := os.ReadFile(page)
	check(t, err)
	for _, match := range fenced.FindAllStringSubmatch(string(text), -1) {
		blocks = append(blocks, block{match[1], match[2], match[3]})
	}
	return blocks
}

// docBlock returns the block of a page in docs/ that has a text, for a test that must set the scene itself.
func docBlock(t testing.TB, page, containing string) string {
	t.Helper()
	for _, b := range blocksOf(t, filepath.Join(moduleRoot, "docs", page)) {
		if strings.Contains(b.text, containing) {
			return b.text
		}
	}
	t.Fatalf("no block in %s has %q", page, containing)
	return ""
}

// example is a command and the output that the page shows for it.
type example struct{ command, shown string }

func examplesOf(t *testing.T, console string) (examples []example) {
	for line := range strings.Lines(console) {
		last := len(examples) - 1
		switch {
		case strings.HasPrefix(line, "$ "):
			examples = append(examples, example{command: line[2:]})
		case last < 0:
			t.Fatalf("a console block must begin with a command, not %q", line)
		case strings.HasPrefix(line, "> ") && examples[last].shown == "":
			examples[last].command += line[2:]
		default:
			examples[last].shown += line
		}
	}
	return examples
}

func runPage(t *testing.T, page string) {
	blocks := blocksOf(t, page)
	var consoles string
	for _, b := range blocks {
		if b.language == "console" {
			consoles += b.text
		}
	}
	if consoles == "" {
		return
	}
	for _, e := range examplesOf(t, consoles) {
		for _, program := range otherProgram.FindAllString(e.command, -1) {
			need(t, program)
		}
	}
	d := newDaemon(t, withFaults(), withGo())
	clone, err := filepath.Abs(moduleRoot)
	check(t, err)
	check(t, os.Symlink(clone, d.path("deskbrid")))
	if startsDaemon.MatchString(consoles) {
		d.stopDetached()
	} else {
		d.start()
	}
	reader := newReader(d)
	for _, b := range blocks {
		if b.file != "" {
			d.writeFile(b.file, b.text)
		} else if b.language == "console" {
			for _, e := range examplesOf(t, b.text) {
				reader.follow(e)
			}
		}
	}
}

// stopDetached has a daemon that the test starts in some other way stopped at its end.
func (d *daemon) stopDetached() {
	d.t.Cleanup(func() { _, _ = try(d, &messages.DaemonStop{}) }) // if it fails, cleanUp finds what is left
}

var goSettings = sync.OnceValues(func() ([]byte, error) {
	// A workspace reads every module's go.mod, also those that no build for Linux fetches.
	if out, err := exec.Command("go", "mod", "download").CombinedOutput(); err != nil {
		return nil, fmt.Errorf("go mod download: %w: %s", err, out)
	}
	return exec.Command("go", "env", "GOCACHE", "GOMODCACHE").Output()
})

// withGo lets the go command work offline in the daemon's home, and share its cache with make build.
func withGo() option {
	return func(d *daemon) {
		out, err := goSettings()
		check(d.t, err)
		cache, modules, _ := strings.Cut(strings.TrimSpace(string(out)), "\n")
		withEnv("GOCACHE="+cache, "GOMODCACHE="+modules, "GOPROXY=off", "GOFLAGS=-trimpath", "CGO_ENABLED=0")(d)
		d.writeFile(".config/go/telemetry/mode", "off") // else go leaves a child behind
	}
}

// reader is someone who types a page's commands into bash.
type reader struct {
	t     testing.TB
	input io.Writer
	lines chan string
	pid   string
}

func newReader(d *daemon) *reader {
	master, slave, err := pty.Open()
	check(d.t, err)
	defer slave.Close()
	check(d.t, pty.Setsize(master, &pty.Winsize{Rows: 40, Cols: 100}))
	bash := exec.Command(need(d.t, "bash"))
	bash.Dir, bash.Env = d.home, slices.Concat(d.env, []string{"TERM=xterm-256color"})
	bash.Stdout, bash.Stderr = slave, slave
	input, err := bash.StdinPipe()
	check(d.t, err)
	check(d.t, bash.Start())
	d.t.Cleanup(func() {
		_ = bash.Process.Kill() // it may be stuck in an example
		_ = bash.Wait()
		master.Close()
	})
	r := &reader{t: d.t, input: input, lines: make(chan string, 1024), pid: anyPid}
	go func() {
		defer close(r.lines)
		for output := bufio.NewReader(master); ; {
			line, err := output.ReadString('\n')
			if err != nil {
				return
			}
			r.lines <- line
		}
	}()
	return r
}

func (r *reader) follow(e example) {
	printed, status := r.run(strings.ReplaceAll(e.command, anyPid, r.pid))
	want := "0"
	if match := wantsStatus.FindStringSubmatch(e.command); match != nil {
		want = match[1]
	}
	if status != want {
		r.t.Fatalf("$ %sexited %s, not %s, and printed:\n%s", e.command, status, want, printed)
	}
	if tidy(e.shown) == "" {
		return
	}
	match := shownPattern(e.shown).FindStringSubmatch(tidy(printed))
	if match == nil {
		r.t.Errorf("$ %sprinted:\n%s\nbut the page shows:\n%s", e.command, printed, e.shown)
	} else if len(match) > 1 {
		r.pid = match[1]
	}
}

func (r *reader) run(command string) (printed, status string) {
	end := rand.Text()
	_, err := fmt.Fprintf(r.input, "%s </dev/null; echo %s $?\n", messages.CommandLine("eval", []string{command}), end)
	check(r.t, err)
	for deadline := time.After(4 * patience); ; { // an example may compile
		select {
		case line, open := <-r.lines:
			if !open {
				r.t.Fatalf("$ %sended the shell:\n%s", command, printed)
			}
			text, status, ended := strings.Cut(line, end)
			printed += text
			if ended {
				return printed, strings.TrimSpace(status)
			}
		case <-deadline:
			r.t.Fatalf("$ %sdid not end:\n%s", command, printed)
		}
	}
}

// tidy removes what is not compared. Every line of its result ends in a newline.
func tidy(text string) (tidied string) {
	for line := range strings.Lines(colour.ReplaceAllString(text, "")) {
		if words := strings.Fields(line); len(words) > 0 {
			tidied += strings.Join(words, " ") + "\n"
		}
	}
	return tidied
}

func shownPattern(shown string) *regexp.Regexp {
	pattern := "^"
	for line := range strings.Lines(tidy(shown)) {
		if line == "…\n" {
			pattern += `(?:.*\n)*?`
		} else {
			pattern += strings.NewReplacer("…", ".*", anyPid, `(\d+)`).Replace(regexp.QuoteMeta(line))
		}
	}
	return regexp.MustCompile(pattern + "$")
}
