package e2e

import (
	"fmt"
	"io"
	"testing"

	"github.com/deskbrid/deskbrid/messages"
)

func TestProxyStartsADaemonAndAnswersAfterItsInputEnds(t *testing.T) {
	t.Parallel()
	d := newDaemon(t, withEnv("DESKBRID_SOCKET=", "DESKBRID_HOST=-nowhere"), withConfig("process.max_trakced = 1"))
	d.stopDetached()
	d.expectFailure("deskbrid proxy", 3, "none could be started", "max_trakced")
	d.writeFile(d.config, "")
	expectSame(t, d.sh("echo '"+pingLine+"' | deskbrid proxy"), outcome{stdout: okLine + "\n"})

	open := d.newGate()
	pid := d.startScript("read _ <gate; echo late")
	proxy := d.command("sh", "-c",
		fmt.Sprintf(`echo '{"type":"process.read","pid":%d,"timeout":600000}' | deskbrid proxy >reply`, pid))
	check(t, proxy.Start())
	d.awaitParked(pid, 1)
	open()
	check(t, proxy.Wait())
	expectWithin(t, d.readFile("reply"), `"data":"late\n"`)
}

func TestProxyPassesOnAHangUp(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	id := d.createTerminal("cat")
	for _, endInput := range []bool{false, true} {
		proxy := d.command("deskbrid", "proxy")
		input, err := proxy.StdinPipe()
		check(t, err)
		output, err := proxy.StdoutPipe()
		check(t, err)
		check(t, proxy.Start())
		_, err = io.WriteString(input, `{"type":"terminal.read","id":"`+id+`","timeout":600000}`+"\n")
		check(t, err)
		if endInput {
			input.Close()
		}
		d.awaitParked(id, 1)
		output.Close()
		check(t, proxy.Wait())
		d.awaitParked(id, 0)
	}
	d.write(id, "k")
	read := must(d, &messages.TerminalRead{Terminal: terminal(id), Read: messages.Read{Timeout: longWait}})
	expectSame(t, read.Data, "k")
}
