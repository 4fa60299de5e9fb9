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
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// These tests run only on request, since each version of a terminal has quirks of its own.
var (
	xtermScripts = flag.Int("xterm", 0, "how many random scripts to compare with xterm 379")
	tmuxScripts  = flag.Int("tmux", 0, "how many random scripts to compare with tmux 3.3a")
)

// relay is the program in a pane. It prints what the test writes, and passes the terminal's answers back.
const relay = "stty raw -echo; cat <&1 >out & exec cat in"

// pane is a live terminal of the test's own, which shows what is written to it.
type pane struct {
	t       *testing.T
	dir     string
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
	return &pane{t: t, dir: dir, in: fifo("in"), replies: bufio.NewReader(fifo("out"))}
}

func (p *pane) tmux(args ...string) string {
	socket := filepath.Join(p.dir, "tmux")
	cmd := exec.Command("tmux", append([]string{"-u", "-f", os.DevNull, "-S", socket}, args...)...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		p.t.Fatalf("tmux %v: %v: %s", args, err, out)
	}
	return string(out)
}

// write returns the terminal's answers once it has taken text in, which its answer to a status query shows.
func (p *pane) write(text string) string {
	if _, err := p.in.WriteString(text + "\x1b[5n"); err != nil {
		p.t.Fatal(err)
	}
	answers, err := p.replies.ReadString('n')
	if err != nil {
		p.t.Fatal(err)
	}
	return answers
}

// step is output, or else a resize.
type step struct {
	Text       string
	Rows, Cols int
}

// compareWithTmux plays a script on both, and returns the scrollback, rows and cursor of each.
func (p *pane) compareWithTmux(script []step) (ours, theirs []string) {
	s := New(6, 12, 2000)
	p.tmux("resize-window", "-y", "6", "-x", "12")
	pending := "\x1b[?1049l\x1bc\x1b[?1049h\x1b[?1049l\x1b[3J\x1b7"
	s.Feed([]byte(pending))
	for _, st := range script {
		s.Feed([]byte(st.Text))
		pending += st.Text
		if st.Text == "" {
			p.write(pending)
			pending = ""
			p.tmux("resize-window", "-y", fmt.Sprint(st.Rows), "-x", fmt.Sprint(st.Cols))
			s.Resize(st.Rows, st.Cols)
		}
	}
	p.write(pending)
	captured := p.tmux("capture-pane", "-p", "-S", "-", ";", "display", "-p", "#{cursor_y},#{cursor_x}")
	theirs = strings.Split(captured, "\n")
	return slices.Concat(s.Scrollback(2000), s.Lines(), []string{fmt.Sprint(s.y, ",", s.x), ""}), theirs
}

// compareWithXterm plays a script on both, and returns the rows and cursor of each. It reads each of xterm's cells
// as the checksum of a rectangle.
func (p *pane) compareWithXterm(script []step) (ours, theirs []string) {
	const rows, cols = 6, 12
	text := "\x1b[?1049h\x1b[H\x1b7\x1b[?1049l\x1b[?45l\x1bc\x1b[!p\x1b7"
	for _, st := range script {
		text += st.Text
	}
	text += "\x1b[6n"
	s := whole(New(rows, cols, 0), []byte(text))
	text += "\x1b[?69l\x1b[?6l\x1b[r"
	for i := range rows * cols {
		text += fmt.Sprintf("\x1b[1;1;%d;%d;%[1]d;%[2]d*y", i/cols+1, i%cols+1)
	}
	answers := strings.Split(p.write(text), "\x1bP1!~")
	for row := range slices.Chunk(answers[1:], cols) {
		var cells []byte
		for _, answer := range row {
			negated, err := strconv.ParseUint(answer[:4], 16, 16)
			if err != nil {
				p.t.Fatal(err)
			}
			cells = append(cells, max(byte(-negated), ' '))
		}
		theirs = append(theirs, strings.TrimRight(string(cells), " "))
	}
	return append(s.Lines(), string(s.Answers())), append(theirs, answers[0])
}

// randomScript mixes text, followed by textEnd, with words. In a word, # stands for a number, ^ for ESC and _ for a
// space.
func randomScript(rng *rand.Rand, vocabulary, textEnd string) []step {
	words := append(strings.Fields(vocabulary), "\r\n", "\r\n", "\n", "\r", "\t")
	script := make([]step, 40)
	for i := range script {
		word := words[rng.IntN(len(words))]
		if rng.IntN(10) < 3 {
			word = "abcdefghijklmnopqrstuvwxyz"[rng.IntN(26):] + textEnd
		}
		for strings.Contains(word, "#") {
			word = strings.Replace(word, "#", fmt.Sprint([]int{1, 1, 2, 3, 5, 6, 11, 99}[rng.IntN(8)]), 1)
		}
		script[i].Text = strings.NewReplacer("^", "\x1b", "_", " ").Replace(word)
	}
	return script
}

// expectAlike cuts a script that differs down to the steps that matter.
func expectAlike(t *testing.T, script []step, compare func([]step) (ours, theirs []string)) {
	if slices.Equal(compare(script)) {
		return
	}
	for i := len(script) - 1; i >= 0; i-- {
		if shorter := slices.Delete(slices.Clone(script), i, i+1); !slices.Equal(compare(shorter)) {
			script = shorter
		}
	}
	ours, theirs := compare(script)
	t.Errorf("%q\n  ours %q\ntheirs %q", fmt.Sprint(script), ours, theirs)
}

func TestAgainstXterm(t *testing.T) {
	if *xtermScripts == 0 {
		t.Skip("pass -xterm N to compare N random scripts with xterm")
	}
	p := newPane(t)
	xterm := exec.Command("xvfb-run", "-a", "xterm", "-geometry", "12x6", "-xrm", "*disallowedWindowOps:",
		"-e", "sh", "-c", relay)
	xterm.Dir = p.dir
	if err := xterm.Start(); err != nil {
		t.Fatal(err)
	}
	const common = `^[#;#r ^[#;#H ^[#A ^[#B ^[#C ^[#D ^[#E ^[#F ^[#G ^[#d ^[#e ^[#a ^[#J ^[#K ^[J ^[K ^[#S ^[#T ^[#X
		^[#P ^[#@ ^[#Z ^[#I ^[#g ^[#L ^[#M ^M ^D ^E ^H ^[?7l ^[?7h ^[?7h x^[#b ^[#_@ ^[#_A ^[#'} ^[#'~ ^l ^m
		^[?6h ^[?6l ` + "\b "
	// These are kept apart, and a cursor is saved only after a move, to stay clear of the known differences.
	vocabularies := []string{
		strings.Repeat("^[?69h^[#;#s ", 8) + "^[?69l",
		"^[4h ^[4l ^[?45h ^[?45h ^[!p ^[?3l ^[20h",
		"^[#G^7 ^8 ^[#G^[?1049h ^[?1049l",
		"^[#G^7 ^8 ^[?47h ^[?47l ^[?1047h ^[?1047l",
	}
	for seed := range *xtermScripts {
		rng := rand.New(rand.NewPCG(uint64(seed), 0))
		expectAlike(t, randomScript(rng, common+vocabularies[seed%len(vocabularies)], ""), p.compareWithXterm)
	}
	p.in.Close()
	if err := xterm.Wait(); err != nil {
		t.Error(err)
	}
}

// TestAgainstTmux covers wrapping anew, which xterm does not do. The two differ on a pending wrap, so none is left.
func TestAgainstTmux(t *testing.T) {
	if *tmuxScripts == 0 {
		t.Skip("pass -tmux N to compare N random scripts with tmux")
	}
	p := newPane(t)
	p.tmux("new-session", "-d", "-c", p.dir, "sh", "-c", relay)
	t.Cleanup(func() { p.tmux("kill-server") })
	for seed := range *tmuxScripts {
		rng := rand.New(rand.NewPCG(uint64(seed), 0))
		script := randomScript(rng, `^[#;#H ^[#A ^[#C ^[#K ^[K ^[#J ^[J ^[#X ^[#S ^[31m ^[m`, "\x1b[#G")
		script[20+rng.IntN(20)] = step{Rows: 2 + rng.IntN(8), Cols: 4 + rng.IntN(16)}
		expectAlike(t, script, p.compareWithTmux)
	}
}
