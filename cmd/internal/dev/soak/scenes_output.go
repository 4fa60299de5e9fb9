package soak

import (
	"fmt"
	"strings"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/messages"
)

// flood follows a child that prints in bursts and exits, or kills it half way.
func (u *user) flood(k kind) {
	var script strings.Builder
	lines, code := 0, u.rng.IntN(100)
	for range u.upTo(4) {
		burst := u.upTo(pick(u, 100, 5000, 50000))
		fmt.Fprintf(&script, "sleep 0.0%d; %s; ", u.rng.IntN(5), seq(lines, burst))
		lines += burst
	}
	c := u.start(k, fmt.Sprint(&script, "exit ", code))
	if c == nil {
		return
	}
	s := &stream{child: c, text: "\n"}
	if k == terminalKind {
		s.text = "\r\n"
	}
	s.total = int64(lines) * s.text.width()
	for !s.eof && !s.gone && !u.oneIn(50) {
		pick(u, s.readAtCursor, s.readAtCursor, s.readAtCursor, s.readBehindCursor, s.inspectOrResize)()
	}
	if s.eof {
		c.expectExit(code)
	}
	if !s.eof || u.oneIn(2) {
		c.end()
	}
	if s.eof || s.gone {
		s.expectHistory(code)
	}
}

func (c *child) expectExit(code int) {
	sent := c.u.exchange(c.wait("", longTimeout))
	status, err := checkReply[messages.Status](c.u, sent, messages.NotFound)
	if err == nil && !exitedWith(status.ExitCode, code) {
		c.u.failf("%d exited with %d, but the reply is %s", c.pid, code, sent.line)
	}
}

func exitedWith(got *int, want int) bool { return got != nil && *got == want }

// echo pipelines writes to cat, and requires them back whole and in order.
func (u *user) echo(k kind) {
	script := seq(0, 1) + "; cat; exit"
	if k == terminalKind {
		script = "stty raw -echo; " + script
	}
	c := u.start(k, script)
	if c == nil {
		return
	}
	s := &stream{child: c, text: "\n", total: numberedText("\n").width()}
	for turns := u.upTo(8); s.catchUp() && turns > 0; turns-- {
		pick(u, s.readBehindCursor, s.inspectOrResize, s.abandonRead, func() {})()
		if !s.writeMore() {
			break
		}
	}
	c.end()
}

// catchUp reads all the output that is due. It reports false if an outage has left the cursor's position unknown.
func (s *stream) catchUp() bool {
	for s.cursor < s.total && !s.cursorUnknown {
		s.readAtCursor()
	}
	if s.gone || s.eof {
		s.u.failf("cat (%d) ended by itself", s.pid)
	}
	return !s.cursorUnknown
}

// writeMore writes the next pieces of the text. It reports false if, after an outage, it is unknown whether they
// arrived.
func (s *stream) writeMore() bool {
	var writes []messages.Request
	var lengths []int
	for range s.u.upTo(4) {
		length := s.u.upTo(pick(s.u, 10, 1000, 40000))
		writes, lengths = append(writes, s.write(s.text.slice(s.total, s.total+int64(length)))), append(lengths, length)
		s.total += int64(length)
	}
	conn := s.u.connection()
	calls := conn.send(writes...)
	conn.collect(calls...)
	for i, sent := range calls {
		reply, err := checkReply[messages.Written](s.u, sent)
		if err != nil {
			return false
		}
		if reply.Written != lengths[i] {
			s.u.failf("a write of %d bytes to %d got %s", lengths[i], s.pid, sent.line)
		}
	}
	return true
}

// abandonRead leaves a read waiting and disconnects. That read must not consume what is printed next.
func (s *stream) abandonRead() {
	conn, _ := s.u.begin(s.read(messages.Read{Timeout: longTimeout}))
	conn.abandon()
}

// runProcess requires the true head and tail of the output, and a count of the rest.
func (u *user) runProcess() {
	lines, code, tag := u.upTo(pick(u, 100, 100000)), u.rng.IntN(100), u.tag()
	script := fmt.Sprintf("%s; cat >&2; exit %d", seq(0, lines), code)
	run := shellRun(script, tag)
	run.Data, run.BufferSize, run.MaxBytes = &tag, pick(u, 0, 1<<10), pick(u, 0, 1000)
	ran, err := ask(u, run, messages.LimitReached)
	if client.Interrupted(err) {
		u.stopByTag(processKind, tag)
	}
	if err != nil {
		return
	}
	// A rebuilt actor has only what the ring has kept, and counts the rest as omitted.
	_, rebuilt := u.crashed.Load((&child{u: u, pid: ran.Pid}).actorPath())
	if !exitedWith(ran.ExitCode, code) || ran.Stderr != tag ||
		!rebuilt && !isExcerpt(ran.Stdout, ran.OmittedBytes, lines) {
		u.failf("%q gave %.600s", script, messages.AppendLine(nil, ran))
	}
}

// pullExec requires every byte of a process.exec, however often its connection is lost in an outage.
func (u *user) pullExec() {
	lines, tag, text := u.upTo(pick(u, 100, 300000)), u.tag(), numberedText("\n")
	args := messages.Environment{Args: []string{"-c", seq(0, lines) + "; exit", tag}}
	// The connection becomes a subscriber, which the daemon would keep open after it has shut its sending side.
	defer func() { u.conn.abandon() }()
	sent := u.exchange(&messages.ProcessExec{Command: "sh", Environment: args})
	c, err := u.started(processKind, sent, messages.LimitReached)
	if client.Interrupted(err) {
		u.stopByTag(processKind, tag)
	}
	if err != nil {
		return
	}
	for offset, eof := int64(0), false; !eof; {
		pulled := must(u, &messages.ProcessPull{Process: c.process(), Offset: offset})
		end := offset + int64(len(pulled.Data))
		if string(pulled.Data) != text.slice(offset, end) || pulled.EOF && end != int64(lines)*text.width() {
			u.failf("%d prints %d lines, but a pull gave %d to %d, with eof %t: %.200q",
				c.pid, lines, offset, end, pulled.EOF, pulled.Data)
		}
		u.count("bytes pulled", end-offset)
		offset, eof = end, pulled.EOF
	}
}

// isExcerpt reports whether output is the given number of numbered lines, with one run of omitted bytes left out.
func isExcerpt(output string, omitted int64, lines int) bool {
	whole := numberedText("\n").slice(0, int64(lines)*numberedText("\n").width())
	if omitted == 0 {
		return output == whole
	}
	head, tail := 0, 0
	for head < min(len(output), len(whole)) && output[head] == whole[head] {
		head++
	}
	for tail < min(len(output), len(whole)) && output[len(output)-1-tail] == whole[len(whole)-1-tail] {
		tail++
	}
	// The line that marks the gap may begin and end with a newline, as the text there may.
	surplus := int64(head+tail-len(whole)) + omitted
	return head > 0 && tail > 0 && 0 <= surplus && surplus <= 2
}
