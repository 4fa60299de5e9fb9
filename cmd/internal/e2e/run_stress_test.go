package e2e

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/messages"
)

var fullCounts = flag.Bool("full", false,
	"have the tests of terminal.run do 10,000 commands, 1000 interrupts and 200 faults in each shell, "+
		"and those of the history 100 kills and a build of 50 MB")

func roundsOf(usual, full int) int {
	if *fullCounts {
		return full
	}
	return usual
}

func (s *liveShell) openWithHooks() {
	s.open(s.or(s.pick(`PROMPT_COMMAND='last=$?; printf "\e]0;title\a"'; PS1='\w\n$last> '`,
		`precmd() { print -n '\e]0;title\a'; }; RPS1='%?'`,
		`PS1='$? $PWD> '`), "function fish_right_prompt; echo $status; end"))
}

func TestRunManyCommandsInARow(t *testing.T) {
	inEachShell(t, func(s *liveShell) {
		s.openWithHooks()
		for i := range roundsOf(100, 10_000) {
			command := fmt.Sprintf("echo $? && echo b%d; (exit %d)", i, (i+1)%100)
			s.expect(run{Command: command}, fmt.Sprint("done ", (i+1)%100), fmt.Sprintf("%d\nb%d\n", i%100, i))
		}
	})
}

// dither waits up to some milliseconds, and mostly far less, since the first moments of a command differ most.
func dither(random *rand.Rand, most float64) {
	f := random.Float64()
	time.Sleep(time.Duration(f * f * f * most * float64(time.Millisecond)))
}

func TestRunInterruptedAtRandomMoments(t *testing.T) {
	inEachShell(t, func(s *liveShell) {
		s.openWithHooks()
		random := rand.New(rand.NewPCG(1, 2))
		for i := range roundsOf(40, 1000) {
			command := []string{"sleep 60", "cat", "sleep 60 | cat", "read x", "sleep 0.003"}[i%5]
			want := "done 130"
			if command == "sleep 0.003" {
				want = "done (0|130)"
			}
			const echo = `(\^C)?\n*`
			if i%2 == 0 {
				pending := begin(s.daemon, s.request(run{Command: command, OnInput: new(false)}))
				dither(random, 20)
				s.expect(pressing("C-c"), want, echo)
				s.await(pending, want, echo)
				pending.conn.Close()
			} else {
				s.expect(run{Command: command, Timeout: millis(0)}, "timeout|done 0", "")
				dither(random, 20)
				s.write(s.id, "", "C-c")
				s.expect(run{}, want, echo)
			}
			s.prints(fmt.Sprint("echo ", i), fmt.Sprintln(i))
		}
	})
}

// withEachFault gives a test each shell with each way to lose the terminal's actor.
func withEachFault(t *testing.T, test func(s *liveShell, fault func())) {
	t.Parallel()
	for _, how := range []string{"worker", "actor"} {
		t.Run(how, func(t *testing.T) {
			inEachShell(t, func(s *liveShell) {
				test(s, func() {
					if how == "worker" {
						s.killWorker()
					} else {
						must(s.daemon, &messages.DebugCrash{Actor: messages.Actor{Path: s.actor().Path}})
					}
				})
			}, withFaults(), withConfig("process.stop_timeout_ms = 300"))
		})
	}
}

func TestRunSurvivesAFault(t *testing.T) {
	withEachFault(t, func(s *liveShell, fault func()) {
		s.open("").expect(run{Command: "x=kept; echo last; (exit 3)"}, "done 3", "last\n")
		s.awaitScreen(s.id, `ready>\s*\z`)
		s.write(s.id, map[bool]string{false: "touch 'half\n", true: "touch half"}[s.far()])
		fault()
		s.expect(run{}, "done 3", "last\n")
		s.prints("ls; echo $? $x", "0 kept\n")

		// Far more than the buffer holds is printed, and the command ends, with nobody waiting.
		s.starts("echo started; " + held + "; echo first; seq 30000; " + held + "; echo end; (exit 9)")
		s.release()
		s.awaitScreen(s.id, "^30000$")
		fault()
		s.release()
		s.awaitScreen(s.id, "^end$")
		fault()
		s.expect(run{}, "done 9", `(?s)first\n1\n2\n.*\n30000\nend\n`)

		s.expect(run{Command: "stty -echo; printf PIN:; read x; stty echo; echo $x; cat"}, "input secret PIN:", "PIN:")
		s.screen(s.id) // The actor saves that it has replied before it takes this request.
		fault()
		s.expect(run{Timeout: millis(100)}, "input secret PIN:", "")
		s.expect(run{Data: "word\n"}, "input", "word\n")
		s.expect(run{KillAfter: 100, Timeout: millis(0), OnInput: new(false)}, "timeout", "")
		fault()
		s.expect(run{OnInput: new(false)}, map[bool]string{false: "killed 143", true: "killed 130"}[s.far()], anything)
		s.usable()
	})
}

func TestRunSurvivesAFaultAtAnyMoment(t *testing.T) {
	withEachFault(t, func(s *liveShell, fault func()) {
		s.open("").prints("n=0; echo $n", "0\n")
		random, count := rand.New(rand.NewPCG(3, 4)), 0
		for i := range roundsOf(8, 100) {
			// A long command takes several steps to type, and a new shell has to be greeted.
			suffixes := []string{
				"", " #" + strings.Repeat("long", 5000), "; sleep 0.01", "; export n; exec " + program(s.name),
			}
			if s.far() {
				suffixes[3] = ""
			}
			command := s.or("n=$((n+1))", "set n (math $n + 1)") + "; echo ran $n" + suffixes[i%4]
			conn := s.connect()
			sent, err := conn.Send(s.ctx(), messages.Envelope{Request: s.request(run{Command: command})})
			check(s.t, err)
			dither(random, 30)
			fault()
			reply, err := client.Decode[ran](sent[0].Wait(s.ctx()))
			conn.Close()
			if client.Interrupted(err) || errors.Is(err, messages.Internal) {
				reply, err = try(s.daemon, s.request(run{}))
			}
			// The command ran whole and its result is known, or it did not run.
			if !errors.Is(err, messages.InvalidParams) && (err != nil || reply.Output != fmt.Sprintln(count)) {
				count++
				s.judge(command[:23], reply, err, "done 0", fmt.Sprintln("ran", count)+"("+banner.String()+")?")
			}
			s.prints("echo $n", fmt.Sprintln(count))
		}
	})
}
