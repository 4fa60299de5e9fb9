package e2e

import (
	"strings"
	"testing"

	"github.com/deskbrid/deskbrid/messages"
)

func TestCorpusShellsOfOtherAges(t *testing.T) {
	d := startCorpusDaemon(t)
	const dir = "/run/corpus/tools/shells/bin/"
	for _, line := range []string{"bash", "bash --noediting", "fish"} {
		t.Run(line, func(t *testing.T) {
			words := strings.Fields(line)
			needFile(t, dir+words[0])
			create := messages.TerminalCreate{Command: dir + words[0]}
			create.Args = words[1:]
			s := d.liveShell(t, words[0]).openWith("", create)
			s.prints("echo one\necho two", "one\ntwo\n")
			for _, unfinished := range []string{"if true; then", `echo a \`, "cat <<E\nopen"} {
				s.expect(run{Command: unfinished}, `done \d+`, anything)
			}
			s.expect(run{Command: "printf 'Name> '; read x"}, "input Name>", "Name> ")
			s.refuses(run{Command: "true"}, messages.Busy, "foreground")
			s.expect(run{Data: "Ada\n"}, "done 0", "Ada\n")
			s.prints(dir+line, "")
			s.starts("echo started; sleep 60")
			s.expect(pressing("C-c"), "done 130", anything)
			s.usable()
		})
	}
}
