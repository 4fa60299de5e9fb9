package screen

import (
	"bufio"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

var tmuxScripts = flag.Int("tmux", 0, "how many random scripts to compare with tmux 3.3a")

// pane is a tmux pane on a private server, which shows what is written to it.
type pane struct {
	t       *testing.T
	socket  string
	in      *os.File
	replies *bufio.Reader
}

func newPane(t *testing.T) *pane {
	dir := t.TempDir()
	fifo := func(name string) *os.File {
		path := filepath.Join(dir, name)
		if err := syscall.Mkfifo(path, 0o600); err != nil {
			t.Fatal(err)
		}
		f, err := os.OpenFile(path, os.O_RDWR, 0)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { f.Close() })
		return f
	}
	p := &pane{t: t, socket: filepath.Join(dir, "tmux"), in: fifo("in"), replies: bufio.NewReader(fifo("out"))}
	p.run("new-session", "-d", "-c", dir, "sh", "-c", "stty raw -echo; cat in & exec cat >out")
	t.Cleanup(func() { p.run("kill-server") })
	return p
}

func (p *pane) run(args ...string) string {
	cmd := exec.Command("tmux", append([]string{"-u", "-f", os.DevNull, "-S", p.socket}, args...)...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		p.t.Fatalf("tmux %v: %v: %s", args, err, out)
	}
	return string(out)
}

// write returns once tmux has taken text in, which its answer to a status query shows.
func (p *pane) write(text string) {
	if _, err := p.in.WriteString(text + "\x1b[5n"); err != nil {
		p.t.Fatal(err)
	}
	if _, err := p.replies.ReadString('n'); err != nil {
		p.t.Fatal(err)
	}
}

// step is output, or else a resize.
type step struct {
	Text       string
	Rows, Cols int
}

// compare plays a script on both, and returns the scrollback, rows and cursor of each.
func (p *pane) compare(script []step) (ours, theirs []string) {
	s := New(6, 12, 2000)
	p.run("resize-window", "-y", "6", "-x", "12")
	pending := "\x1b[?1049l\x1bc\x1b[?1049h\x1b[?1049l\x1b[3J\x1b7"
	s.Feed([]byte(pending))
	for _, st := range script {
		s.Feed([]byte(st.Text))
		pending += st.Text
		if st.Text == "" {
			p.write(pending)
			pending = ""
			p.run("resize-window", "-y", fmt.Sprint(st.Rows), "-x", fmt.Sprint(st.Cols))
			s.Resize(st.Rows, st.Cols)
		}
	}
	p.write(pending)
	captured := p.run("capture-pane", "-p", "-S", "-", ";", "display", "-p", "#{cursor_y},#{cursor_x}")
	theirs = strings.Split(captured, "\n")
	return slices.Concat(s.Scrollback(2000), s.Lines(), []string{fmt.Sprint(s.y, ",", s.x), ""}), theirs
}

// Each vocabulary is things that tmux and this package do alike in any order; docs/emulator.md has the rest.
// In a word, # stands for a number and ^ for ESC.
var vocabularies = [][]string{
	// Regions and modes.
	strings.Fields(`^[#;#r ^[#;#H ^[#A ^[#B ^[#C ^[#D ^[#E ^[#F ^[#G ^[#d ^[#J ^[#K ^[#S ^[#T ^[#X ^[#P ^[@ ^[#Z ^[#g
		^M ^D ^E ^H ^7 ^8 ^[s ^[u ^[?7l ^[?7h ^[?7h ^[?1049h ^[?1049l ^[44m ^[m x^[#b ^[J ^[K`),
	// Whole rows.
	strings.Fields(`^[#;#H ^[#L ^[#M ^[#S ^[#T ^M ^[#K ^[#J ^[44m ^[m`),
	// Wide and combining characters.
	strings.Fields("日本語 e\u0301 😀 x한 ü ^[K ^[31m ^[m"),
	// What is on the screen when it is resized.
	strings.Fields(`^[#;#H ^[#A ^[#C ^[#K ^[K ^[#J ^[J ^[#X ^[#S ^[31m ^[m`),
}

func randomScript(rng *rand.Rand) []step {
	kind := rng.IntN(len(vocabularies))
	words := vocabularies[kind]
	script := make([]step, 40)
	for i := range script {
		switch k := rng.IntN(10); {
		case k < 3:
			script[i].Text = "abcdefghijklmnopqrstuvwxyz"[rng.IntN(26):]
		case k < 5:
			script[i].Text = []string{"\r\n", "\r\n", "\n", "\r", "\t"}[rng.IntN(5)]
		default:
			word := words[rng.IntN(len(words))]
			for strings.Contains(word, "#") {
				word = strings.Replace(word, "#", fmt.Sprint([]int{1, 1, 2, 3, 5, 6, 11, 99}[rng.IntN(8)]), 1)
			}
			script[i].Text = strings.ReplaceAll(word, "^", "\x1b")
		}
	}
	if kind == len(vocabularies)-1 {
		script[20+rng.IntN(20)] = step{Rows: 2 + rng.IntN(8), Cols: 4 + rng.IntN(16)}
	}
	return script
}

// TestAgainstTmux runs only on request, since each version of tmux has quirks of its own. It cuts a script
// that differs down to the steps that matter.
func TestAgainstTmux(t *testing.T) {
	if *tmuxScripts == 0 {
		t.Skip("pass -tmux N to compare N random scripts with tmux")
	}
	p := newPane(t)
	for seed := range uint64(*tmuxScripts) {
		script := randomScript(rand.New(rand.NewPCG(seed, 0)))
		if slices.Equal(p.compare(script)) {
			continue
		}
		for i := len(script) - 1; i >= 0; i-- {
			if shorter := slices.Delete(slices.Clone(script), i, i+1); !slices.Equal(p.compare(shorter)) {
				script = shorter
			}
		}
		ours, theirs := p.compare(script)
		t.Errorf("seed %d: %q\nours %q\ntmux %q", seed, fmt.Sprint(script), ours, theirs)
	}
}
