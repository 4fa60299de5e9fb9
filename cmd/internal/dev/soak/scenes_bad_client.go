package soak

import (
	"bytes"
	"slices"
	"time"

	"github.com/deskbrid/deskbrid/messages"
)

// query returns a request that changes nothing and cannot fail.
func (u *user) query() messages.Request {
	if u.oneIn(100) {
		return pick[messages.Request](u, &messages.DebugTree{}, &messages.TerminalList{All: true},
			&messages.ProcessList{Tracked: true}, &messages.ServiceList{})
	}
	return pick[messages.Request](u,
		&messages.Ping{}, &messages.Ping{}, &messages.ConfirmationList{}, &messages.DaemonInfo{})
}

// vanish sends waits that never end, starts and half a line, and then disconnects. Whatever they leak shows in the
// usage at rest.
func (u *user) vanish() {
	requests := []messages.Request{
		&messages.ProcessWait{Process: messages.Process{Pid: u.daemon.Keeper}},
		&messages.ProcessRun{Launch: messages.Launch{Command: "true"}},
		&messages.ProcessStart{Launch: messages.Launch{Command: "/no/such/program"}},
		&messages.TerminalCreate{Command: "true"},
		&messages.EventSubscribe{Topics: messages.Topics{Events: []string{"*"}}},
		u.query(),
	}
	u.rng.Shuffle(len(requests), func(i, j int) { requests[i], requests[j] = requests[j], requests[i] })
	conn := u.dial()
	conn.send(requests[:u.upTo(len(requests))]...)
	conn.write([]byte(`{"type":"terminal.li`))
	conn.writing.Wait()
	time.Sleep(pick(u, 0, time.Millisecond, 20*time.Millisecond))
	conn.abandon()
}

// stall asks for more than the socket holds and reads nothing for a while. Then it takes every reply, or leaves.
func (u *user) stall() {
	requests := []messages.Request{&messages.EventSubscribe{Topics: messages.Topics{Events: []string{"*"}}}}
	if u.oneIn(10) {
		requests = append(requests, &messages.DebugTrace{Path: "worker/terminals"})
	}
	for range u.upTo(pick(u, 100, 100, 1000, 6000)) {
		requests = append(requests, u.query())
	}
	conn := u.dial()
	calls := conn.send(requests...)
	time.Sleep(time.Duration(u.upTo(1000)) * time.Millisecond)
	if u.oneIn(3) {
		conn.abandon()
		return
	}
	conn.collect(calls...)
	for _, sent := range calls {
		if sent.err != nil {
			_, _ = checkReply[messages.Done](u, sent)
		}
	}
	// A subscriber stays connected after it has shut its sending side, so a ping has to flush out a surplus reply.
	conn.collect(conn.send(&messages.Ping{})...)
	conn.abandon()
}

// overload exceeds a connection's limit on unsent replies or on requests in flight, and then takes every reply or
// disconnects.
func (u *user) overload() {
	const lines, replies, waits = 7000, 200, 5000
	c := u.start(processKind, seq(0, lines)+"; sleep 1000; exit")
	if c == nil {
		return
	}
	s := &stream{child: c, text: "\n", total: lines * numberedText("\n").width()}
	s.catchUp()
	read := messages.Read{Offset: new(int64(0))}
	requests := slices.Repeat([]messages.Request{c.read(read)}, replies)
	if u.oneIn(2) {
		read = messages.Read{Offset: &s.cursor, Timeout: 200}
		requests = slices.Repeat([]messages.Request{c.read(read)}, waits)
	}
	conn := u.dial()
	calls := conn.send(requests...)
	time.Sleep(time.Duration(u.upTo(500)) * time.Millisecond)
	if u.oneIn(2) {
		conn.abandon()
	}
	conn.finish()
	for _, sent := range calls {
		if out, err := checkReply[messages.Output](u, sent); err == nil {
			s.verify(read, out)
		}
	}
	c.end()
}

// garbage requires one error for each bad line, in order, on a connection that stays usable.
func (u *user) garbage() {
	var lines []byte
	var codes []messages.Code
	for range u.upTo(20) {
		line, code := u.badLine()
		lines, codes = append(append(lines, line...), pick(u, "\n", "\r\n", "\n\n \n")...), append(codes, code)
	}
	conn := u.connection()
	conn.write(lines)
	for i, code := range codes {
		line, header := conn.next()
		if line == nil || header.Error != nil && header.Error.Code == messages.Unavailable {
			conn.interrupt("garbage ended the connection")
			return
		}
		if header.Error == nil || header.Error.Code != code {
			u.failf("bad line %d of %.2000q is %s, but got %.300s", i, lines, code, line)
		}
	}
	must(u, &messages.Ping{})
}

func (u *user) badLine() ([]byte, messages.Code) {
	if u.oneIn(500) {
		return bytes.Repeat([]byte("x"), messages.MaxLine+u.upTo(100)), messages.TooLarge
	}
	switch u.rng.IntN(4) {
	case 0:
		noise := []byte{'?'}
		for range u.upTo(2000) {
			noise = append(noise, byte(u.rng.Uint32()))
		}
		return slices.DeleteFunc(noise, func(b byte) bool { return b == '\n' }), messages.InvalidJSON
	case 1:
		whole := `{"type":"terminal.read","id":"none","max_bytes":100,"grep":"\u00e9"}`
		nested := `{"a":` + string(bytes.Repeat([]byte("["), 20000))
		truncated := whole[:u.upTo(len(whole)-1)]
		return []byte(pick(u, truncated, "null", "[{}]", "12", nested)), messages.InvalidJSON
	case 2:
		return []byte(pick(u, `{"type":"terminal.explode"}`, `{"type":"\u001b[2J"}`)), messages.UnknownAction
	}
	return []byte(pick(u,
		`{"type":"ping","extra":1}`, `{"type":"process.wait","pid":0}`, `{"type":"process.info","pid":4294967297}`,
		`{"type":"process.start","command":7}`, `{"type":"terminal.create","rows":1e99}`, `{"type":"terminal.read"}`,
		`{"type":"terminal.wait","id":"none","pattern":"("}`,
	)), messages.InvalidParams
}
