package e2e

import (
	"regexp"
	"strings"
	"testing"

	"github.com/deskbrid/deskbrid/messages"
)

func TestCorpusTextIsWhatAPersonSees(t *testing.T) {
	d := startCorpusDaemon(t)
	for _, program := range []struct {
		name, command, result string
		results               int
	}{
		{"vitest", "vitest run --globals", `\w+\.test\.js \(8 tests\)|\d+ passed`, 4},
		{"jest", "jest --verbose", `PASS.*|✓ adds \d|\d+ passed`, 20},
		{"ink", "node ink.mjs tasks", `built part \d+|12 of 12`, 13},
		{"cli-progress", "node bars.mjs", `file\d .* 100%`, 4},
	} {
		t.Run(program.name, func(t *testing.T) {
			s := d.corpusShell(t, "node "+program.name)
			// The verdicts have their own test, so a false prompt must not end this run.
			step := runs(program.command).slow().done(0)
			step.OnInput, step.MaxBytes = new(false), 1<<20
			reply, err := step.call(s)
			if problem := step.problem(reply, err); problem != "" {
				t.Fatal(problem)
			}
			screen := must(s.daemon, &messages.TerminalScreen{Terminal: terminal(s.id), Scrollback: 1000})
			seen := strings.Join(append(screen.Scrollback, screen.Lines...), "\n")
			_, seen, _ = strings.Cut(seen, program.command+"\n")
			seen, _, _ = strings.Cut(seen, "ready>")

			t.Logf("output has %d bytes, %.2f times the %d that a person sees",
				len(reply.Output), float64(len(reply.Output))/float64(len(seen)), len(seen))
			if 10*len(reply.Output) > 12*len(seen) {
				t.Error("that is over 1.2 times")
			}
			results := regexp.MustCompile(program.result).FindAllString(seen, -1)
			if len(results) != program.results {
				t.Errorf("the screen has the results %q; want %d", results, program.results)
			}
			for _, result := range results {
				expectWithin(t, reply.Output, result)
			}
		})
	}
}
