package e2e

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/deskbrid/deskbrid/messages"
)

func TestFramingTakesLinesAsPeopleSendThem(t *testing.T) {
	t.Parallel()
	c := startDaemon(t).raw()
	for _, b := range []byte("\n\r\n \t\n" + pingLine + "\r\n\n  " + pingLine + " \n" + pingLine) {
		_, err := c.Write([]byte{b})
		check(t, err)
	}
	check(t, c.CloseWrite())
	expectSame(t, c.rest(), []string{okLine, okLine, okLine})
}

func TestBadRequestNamesItsCauseAndTheConnectionCarriesOn(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	d.writeFile("garbage", "\x00\x01")
	d.shell("touch plain")
	c := d.raw()
	for _, bad := range []struct {
		line  string
		code  messages.Code
		names string
	}{
		{`{"type":"ping"`, messages.InvalidJSON, ""},
		{`[{"type":"ping"}]`, messages.InvalidJSON, ""},
		{`null`, messages.InvalidJSON, ""},
		{pingLine + pingLine, messages.InvalidJSON, ""},
		{"\x00\xff\xfe", messages.InvalidJSON, ""},
		{strings.Repeat(`{"a":`, 100_000), messages.InvalidJSON, ""},
		{`{"type":"process.strat"}`, messages.UnknownAction, "process.start"},
		{`{"type":"ping","id":7}`, messages.InvalidParams, `"id"`},
		{`{"type":"ping","request_id":{}}`, messages.InvalidParams, "request_id"},
		{`{"type":"terminal.read","id":"x","timeout_ms":1}`, messages.InvalidParams, `"timeout"`},
		{`{"type":"terminal.read","id":"x","timeout":-1}`, messages.InvalidParams, `"timeout"`},
		{`{"type":"terminal.read","id":null}`, messages.InvalidParams, `"id"`},
		{`{"type":"terminal.read","id":"x","grep":"("}`, messages.InvalidParams, `"grep"`},
		{`{"type":"terminal.read","id":"x","grep":"` + strings.Repeat("a", 4096) + `"}`,
			messages.NotFound, "no such terminal"},
		{`{"type":"terminal.read","id":"x","grep":"` + strings.Repeat("a", 4097) + `"}`,
			messages.InvalidParams, `"grep"`},
		{`{"type":"process.exists","pid":0}`, messages.InvalidParams, `"pid"`},
		{`{"type":"process.exists","pid":4294967297}`, messages.InvalidParams, `"pid"`},
		{`{"type":"process.exists","pid":"12"}`, messages.InvalidParams, `"pid"`},
		{`{"type":"process.wait","pid":2147483647}`, messages.NotFound, "2147483647"},
		{`{"type":"terminal.create","rows":0}`, messages.InvalidParams, `"rows"`},
		{`{"type":"terminal.create","cols":1001}`, messages.InvalidParams, `"cols"`},
		{`{"type":"terminal.create","buffer_size":1023}`, messages.InvalidParams, `"buffer_size"`},
		{`{"type":"process.start","command":"true","buffer_size":67108865}`, messages.InvalidParams, `"buffer_size"`},
		{`{"type":"process.start","command":"no-such-program"}`, messages.SpawnFailed, "no such program"},
		{`{"type":"terminal.create","command":"./plain"}`, messages.SpawnFailed, "not executable"},
		{`{"type":"terminal.create","command":"./garbage"}`, messages.SpawnFailed, "not executable"},
		{`{"type":"terminal.create","cwd":"plain"}`, messages.SpawnFailed, "cwd"},
		{`{"type":"process.start","command":"true","args":["` + strings.Repeat("a", 1<<20) + `"]}`,
			messages.SpawnFailed, "too long"},
		{`{"type":"debug.crash","path":"worker"}`, messages.Forbidden, "--allow-faults"},
	} {
		expectErrorLine(t, c.ask(bad.line), bad.code, bad.names)
	}
	expectSame(t, c.ask(`{"type":"terminal.resize","id":"pty_01j3","rows":1,"cols":1}`),
		`{"ok":false,"error":{"code":"not_found","message":"cannot resize pty_01j3: no such terminal"}}`)
	const nulls = `{"type":"process.run","command":"true","args":null,"cwd":null,"timeout":null,"request_id":null}`
	expectWithin(t, c.ask(nulls), `{"ok":true,"pid":`)
}

func TestRequestLineMayHaveEightMebibytes(t *testing.T) {
	t.Parallel()
	c := startDaemon(t).raw()
	padded := func(size int) string { return pingLine + strings.Repeat(" ", size-len(pingLine)) }
	expectSame(t, c.ask(padded(8<<20)+"\r"), okLine)
	c.send(padded(8<<20+1), padded(9<<20)+pingLine, pingLine)
	check(t, c.CloseWrite())
	expectErrorLine(t, c.receive(), messages.TooLarge, "8388608")
	expectErrorLine(t, c.receive(), messages.TooLarge)
	expectSame(t, c.rest(), []string{okLine})
}

func TestRequestIDIsEchoedVerbatim(t *testing.T) {
	t.Parallel()
	c := startDaemon(t).raw()
	for _, id := range []string{`0`, `""`, `-1.50e3`, `123456789012345678901234567890`, `"\u00e9<é>\n"`} {
		expectSame(t, c.ask(`{"type":"ping","request_id":`+id+`}`), `{"ok":true,"request_id":`+id+`}`)
		for _, bad := range []string{
			`"type":"nothing"`, `"type":"ping","x":1`, `"type":"terminal.kill","id":"x"`, `"type":5`, `"x":1`,
		} {
			expectWithin(t, c.ask(`{`+bad+`,"request_id":`+id+`}`), `{"ok":false,"request_id":`+id+`,"error":{`)
		}
	}
}

func TestRequestWithoutAnIDIsFinishedBeforeTheNextStarts(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	c := d.raw()
	c.send(`{"type":"process.run","command":"sh","args":["-c","sleep 0.1; echo first >file"]}`, `broken`,
		`{"type":"ping","request_id":1}`, `{"type":"process.run","command":"cat","args":["file"]}`)
	check(t, c.CloseWrite())
	expectWithin(t, c.receive(), `"stdout":""`)
	expectErrorLine(t, c.receive(), messages.InvalidJSON)
	expectSame(t, c.receive(), `{"ok":true,"request_id":1}`)
	expectWithin(t, c.receive(), `"stdout":"first\n"`)
	expectSame(t, c.rest(), []string{})
}

func TestRequestWithAnIDHoldsUpNothing(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	pid, c := d.startSleeper(), d.raw()
	c.send(fmt.Sprintf(`{"type":"process.wait","pid":%d,"request_id":"wait"}`, pid))
	expectSame(t, c.ask(pingLine), okLine)
	must(d, &messages.ProcessStop{Process: process(pid)})
	expectWithin(t, c.receive(), `{"ok":true,"request_id":"wait","exited":true`)
}

func TestPipelinedRequestsStartInOrderAndGetOneReplyEach(t *testing.T) {
	t.Parallel()
	const writes = 1000
	d := startDaemon(t)
	c := d.raw()
	lines := []string{
		`{"type":"terminal.create","name":"t","command":"sh","args":["-c","exec cat >typed"],"request_id":0}`,
	}
	for i := 1; i <= writes; i++ {
		write := fmt.Sprintf(`{"type":"terminal.write","id":"t","data":"%d\n","timeout":30000,"request_id":%[1]d}`, i)
		lines = append(lines, write)
	}
	c.send(lines...)
	check(t, c.CloseWrite())
	replies, ids := c.rest(), map[string]bool{}
	for _, reply := range replies {
		expectWithin(t, reply, `{"ok":true`)
		ids[string(headerOf(t, reply).RequestID)] = true
	}
	expectSame(t, []int{len(replies), len(ids)}, []int{writes + 1, writes + 1})
	d.pidsIn("typed", writes)
	expectSame(t, d.readFile("typed"), seqOutput(writes))
}

func TestHalfClosedClientGetsEveryReply(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	open := d.newGate()
	pid, c := d.startScript("read _ <gate; echo late"), d.raw()
	_, err := fmt.Fprintf(c, `{"type":"process.read","pid":%d,"timeout":30000,"request_id":1}`+"\n"+
		`{"type":"process.wait","pid":%[1]d}`, pid)
	check(t, err)
	check(t, c.CloseWrite())
	d.awaitParked(pid, 2)
	open()
	expectWithin(t, c.receive(), `"data":"late\n"`)
	expectWithin(t, c.receive(), `"exit_code":0`)
	expectSame(t, c.rest(), []string{})
}

func TestDepartedClientsReadsAndWaitsAreCancelledAndConsumeNothing(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	id := d.createTerminal("cat")
	read := fmt.Sprintf(`{"type":"terminal.read","id":%q,"timeout":30000`, id)
	for _, halfCloseFirst := range []bool{false, true} {
		c := d.raw()
		wait := fmt.Sprintf(`{"type":"terminal.wait","id":%q,"request_id":2}`, id)
		c.send(read+`,"request_id":1}`, wait, read+`}`, read+`}`)
		if halfCloseFirst {
			check(t, c.CloseWrite())
		}
		d.awaitParked(id, 3)
		c.Close()
		d.awaitParked(id, 0)
	}
	// Now the output races the news of the departure.
	for range 50 {
		c := d.raw()
		c.send(read + `}`)
		c.Close()
		d.write(id, "x")
		next := must(d, &messages.TerminalRead{Terminal: terminal(id), Read: messages.Read{Timeout: longWait}}).Data
		expectSame(t, next, "x")
	}
	await(t, "the connections to be dropped", func() bool { return d.daemonInfo().Connections == 1 })
}

func TestDepartedClientsStartsWritesAndStopsFinish(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	stubborn, doomed, c := d.startStubborn(), d.createTerminal("cat"), d.raw()
	_, err := io.WriteString(c, strings.Join([]string{
		fmt.Sprintf(`{"type":"process.wait","pid":%d}`, stubborn),
		fmt.Sprintf(`{"type":"process.stop","pid":%d,"timeout":50}`, stubborn),
		fmt.Sprintf(`{"type":"terminal.kill","id":%q}`, doomed),
		`{"type":"terminal.create","command":"cat","name":"left"}`,
		`{"type":"terminal.write","id":"left","data":"goodbye"}`,
	}, "\n"))
	check(t, err)
	c.Close()
	await(t, "the write", func() bool {
		screen, err := try(d, &messages.TerminalScreen{Terminal: terminal("left")})
		return err == nil && screen.Lines[0] == "goodbye"
	})
	expectSame(t, alive(stubborn), false)
	expectSame(t, d.daemonInfo().Terminals, 1)
}
