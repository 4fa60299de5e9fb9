package top

import (
	"errors"
	"flag"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode"

	tea "charm.land/bubbletea/v2"
	"pgregory.net/rapid"

	"github.com/deskbrid/deskbrid/cmd/internal/view"
	"github.com/deskbrid/deskbrid/messages"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line, parsed later, can choose another
	m.Run()
}

func actor(path, kind string, vitals messages.Vitals) messages.ActorRow {
	return messages.ActorRow{Path: path, Kind: kind, Vitals: vitals}
}

func withProcesses(pids ...int) sample {
	s := sample{actors: []messages.ActorRow{
		{Path: "worker", Kind: "root"}, {Path: "worker/processes", Kind: "supervisor"},
	}}
	for _, pid := range pids {
		vitals := messages.Vitals{State: "running", Pid: pid}
		s.actors = append(s.actors, actor(fmt.Sprint("worker/processes/", pid), "process", vitals))
	}
	return s
}

func TestLoadsCoverDescendantsAndNoStrangers(t *testing.T) {
	before, now := withProcesses(10, 20, 30), withProcesses(10, 20, 30, 40)
	before.actors[2].OutputBytes, now.actors[2].OutputBytes, now.actors[5].OutputBytes = 100, 700, 5000
	now.at, now.actors[4].State = before.at.Add(2*time.Second), "exited"
	now.daemon = &messages.Daemon{WorkerPid: 5}
	for pid, ppid := range map[int]int{5: 4, 10: 4, 11: 10, 12: 11, 20: 21, 21: 20, 30: 1} {
		row := messages.ProcessRow{Pid: pid, PPid: ppid, CPUPercent: float64(pid), RSSBytes: 1}
		now.processes = append(now.processes, row)
	}
	var l actorView
	l.applySample(before)
	l.applySample(now)
	for path, want := range map[string]load{
		"worker": {5, 1, 0}, "worker/processes/10": {33, 3, 300}, "worker/processes/20": {41, 2, 0},
		"worker/processes/30": {}, "worker/processes/40": {}, "worker/processes": {74, 5, 300},
	} {
		if got := l.meter.loads[path]; got != want {
			t.Errorf("%s costs %+v; want %+v", path, got, want)
		}
	}
}

func TestAWorkspaceCountsAServicesProcessOnce(t *testing.T) {
	const shop = "worker/workspaces/shop"
	run := messages.Vitals{State: "running", Pid: 10}
	var v actorView
	v.applySample(sample{
		actors: []messages.ActorRow{
			{Path: shop, Kind: "workspace"}, actor(shop+"/web", "service", run), actor(shop+"/10", "process", run),
		},
		processes: []messages.ProcessRow{{Pid: 10, RSSBytes: 7}},
	})
	if got := v.meter.loads[shop].memory; got != 7 {
		t.Errorf("the workspace has %v bytes; want 7", got)
	}
}

func TestTheSelectionStaysWithItsActor(t *testing.T) {
	var actors actorView
	l := newList(&actors)
	apply := func(s sample) {
		actors.applySample(s)
		l.arrange()
	}
	expect := func(want string) {
		t.Helper()
		if got := l.selected().Base(); got != want {
			t.Fatalf("%s is selected; want %s", got, want)
		}
	}
	apply(withProcesses(99, 100, 101))
	l.move(3)
	expect("100")
	apply(withProcesses(7, 8, 100, 101))
	expect("100")
	apply(withProcesses(7, 8, 101))
	expect("101")
	l.fold()
	l.move(1)
	expect("processes")
	l.unfold()
	l.move(1)
	expect("7")
}

var sgr = regexp.MustCompile("\x1b\\[[0-9;]*m")

func TestEveryFrameFitsItsWindowAndIsOnlyText(t *testing.T) {
	text := rapid.Custom(func(t *rapid.T) string {
		pieces := []string{"a", "日本", "\x1b[2J", "\x1b]0;x\a", "\r\n", "\t", "\u202e", "\u009b", "e\u0301"}
		piece := rapid.SampledFrom(pieces).Draw(t, "piece")
		return strings.Repeat(piece, rapid.SampledFrom([]int{0, 1, 30, 500}).Draw(t, "times"))
	})
	keys := rapid.SampledFrom([]rune{
		'j', 'k', 'G', 'g', 'h', 'l', 's', 'i', 'y', 't', 'x', 'n', tea.KeyEnter, tea.KeyTab, tea.KeyPgDown,
	})
	rapid.Check(t, func(t *rapid.T) {
		m := newModel(source{workspace: fmt.Sprintf("%.128s", text.Draw(t, "workspace"))}, time.Second)
		m.applySample(withProcesses(), time.Now())
		t.Repeat(map[string]func(*rapid.T){
			"key": func(t *rapid.T) { m.Update(tea.KeyPressMsg{Code: keys.Draw(t, "key")}) },
			"resize": func(t *rapid.T) {
				width := rapid.IntRange(30, 200).Draw(t, "width")
				height := rapid.IntRange(8, 60).Draw(t, "height")
				m.Update(tea.WindowSizeMsg{Width: width, Height: height})
			},
			"sample": func(t *rapid.T) {
				s, words := withProcesses(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12), text.Draw(t, "text")
				vitals := messages.Vitals{Name: words, Command: words}
				s.actors = append(s.actors, actor("worker/"+words, "terminal", vitals))
				s.daemon = &messages.Daemon{Version: words}
				label := fmt.Sprintf("%.128s", words) // The daemon refuses longer ones.
				origin := messages.Origin{Workspace: label, Client: label}
				asks := messages.Activity{State: messages.StateInput, Prompt: &words}
				s.lists = &lists{
					workspaces: []messages.WorkspaceRow{{Name: label, Clients: []string{label}, Terminals: 1}},
					terminals:  []messages.TerminalRow{{ID: "pty_1", Name: label, Activity: asks, Origin: origin}},
					services:   []messages.ServiceRow{{Name: label, Command: words, Ports: make([]int, 99)}},
					tracked:    []messages.ProcessRow{{Pid: 1, Command: words, Origin: origin}},
				}
				for i := range rapid.IntRange(0, 6).Draw(t, "held") {
					row := messages.ConfirmationRow{ConfirmationID: fmt.Sprint(i), Summary: words, Origin: origin}
					s.pending = append(s.pending, row)
				}
				if rapid.Bool().Draw(t, "trouble") {
					s.err = errors.New(words)
				}
				m.Update(s)
			},
			"output": func(t *rapid.T) {
				lines := rapid.SliceOfN(text, 0, 3)
				stdout := lines.Draw(t, "stdout")
				stderr := lines.Draw(t, "stderr")
				members := []messages.ProcessRow{{Pid: 2, Command: text.Draw(t, "command")}}
				m.Update(preview{subject: m.subject(), stdout: stdout, stderr: stderr, members: members})
				m.Update(resumed(text.Draw(t, "notice")))
			},
			"": func(t *rapid.T) {
				lines := m.lines()
				if !m.tooSmall() && len(lines) != m.height {
					t.Fatalf("%d lines in a window of %d", len(lines), m.height)
				}
				for _, line := range lines {
					line = sgr.ReplaceAllString(line, "")
					isControl := func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Bidi_Control) }
					if view.Width(line) > m.width || strings.ContainsFunc(line, isControl) {
						t.Fatalf("in a window of %d: %q", m.width, line)
					}
				}
			},
		})
	})
}

func TestAWindowTooSmallToShowAConfirmationCannotAnswerIt(t *testing.T) {
	m := newModel(source{}, time.Second)
	m.approvals.setPending(held("a"))
	m.approvals.advance(time.Time{})
	m.approvals.advance(time.Now())
	if m.press("y", time.Now()) != nil {
		t.Error("it was answered unseen")
	}
	m.width, m.height = 80, 24
	if m.press("y", time.Now()) == nil {
		t.Error("it was not answered once it was seen")
	}
}
