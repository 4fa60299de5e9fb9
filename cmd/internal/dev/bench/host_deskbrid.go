package bench

import (
	"bytes"
	"cmp"
	"os"

	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/cmd/internal/dev/testdaemon"
	"github.com/deskbrid/deskbrid/messages"
)

// daemon is deskbrid as a host.
type daemon struct {
	*testdaemon.Daemon
	*lineConn
}

func startDaemon(t *trial, config string) *daemon {
	started, err := testdaemon.Start(t.ctx, testdaemon.Options{Binary: t.Binary, Config: config})
	t.check(err)
	t.cleanUp(started.Close)

	// net.Dial is avoided because its descriptors go through Go's poller.
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	t.check(err)
	socket := os.NewFile(uintptr(fd), started.Socket)
	t.cleanUp(socket.Close)
	t.check(unix.Connect(fd, &unix.SockaddrUnix{Name: started.Socket}))

	d := &daemon{started, newLineConn(t, socket, socket)}
	t.profiled = cmp.Or(t.profiled, d)
	return d
}

// reply returns the next reply, which must be a success.
func (d *daemon) reply() []byte {
	line := d.receive()
	if !bytes.HasPrefix(line, []byte(`{"ok":true`)) {
		d.t.failf("deskbrid answered %s", line)
	}
	return line
}

// caller returns a function that makes the same request each time, and fails unless the reply holds want.
func (d *daemon) caller(request messages.Request, want string) func() []byte {
	line, wanted := string(messages.AppendRequest(nil, messages.Envelope{Request: request})), []byte(want)
	return func() []byte {
		d.sendf("%s", line)
		reply := d.reply()
		if !bytes.Contains(reply, wanted) {
			d.t.failf("want %s, but deskbrid answered %.500s", want, reply)
		}
		return reply
	}
}

// do makes a request and decodes its reply.
func do[R any](d *daemon, request messages.RequestFor[R]) *R {
	reply, err := client.Decode[R](d.caller(request, "")(), nil)
	d.t.check(err)
	return reply
}

func launch(argv ...string) messages.Launch {
	return messages.Launch{Command: argv[0], Environment: messages.Environment{Args: argv[1:]}}
}

func (d *daemon) saveProfile(request *messages.DebugProfile) error {
	reply, err := client.Do(d.t.ctx, d, request)
	if err != nil {
		return err
	}
	return os.WriteFile(d.t.Profile, reply.Profile, 0o644)
}

func (d *daemon) group() testdaemon.Group {
	return testdaemon.Group{d.Keeper, do(d, &messages.DaemonInfo{}).WorkerPid}
}

func (d *daemon) create(argv ...string) *session {
	created := do(d, &messages.TerminalCreate{Command: argv[0], Environment: messages.Environment{Args: argv[1:]}})
	return &session{d: d, Terminal: messages.Terminal{ID: created.ID}, leader: created.Pid}
}

func (d *daemon) open(argv ...string) terminal       { return d.create(argv...) }
func (d *daemon) background(argv ...string) terminal { return d.create(argv...) }

// session is one of deskbrid's terminals.
type session struct {
	messages.Terminal
	d      *daemon
	leader int
	output unreadOutput
}

func (s *session) pid() int { return s.leader }

func (s *session) sendAndAwait(input, want string) {
	const (
		write = `{"type":"terminal.write","request_id":1,"id":%[1]q,"data":%[2]q}` + "\n"
		read  = `{"type":"terminal.read","request_id":2,"id":%[1]q,"timeout":600000}` + "\n"
	)
	if input != "" {
		s.d.sendf(write+read, s.ID, input)
		s.collect()
		s.collect()
	}
	for !s.output.take(want) {
		s.d.sendf(read, s.ID)
		s.collect()
	}
}

// collect takes a reply, and keeps its data if it is a read's.
func (s *session) collect() {
	_, rest, _ := bytes.Cut(s.d.reply(), []byte(`"data":"`))
	data, rest, _ := bytes.Cut(rest, []byte(`","eof":`))
	s.output = append(s.output, data...)
	if bytes.HasPrefix(rest, []byte("true")) {
		s.d.t.failf("the terminal ended after %q", s.output)
	}
}

func (s *session) shows(text string) bool {
	s.d.sendf(`{"type":"terminal.screen","id":%q}`+"\n", s.ID)
	return bytes.Contains(s.d.reply(), []byte(text))
}

func (s *session) kill() {
	s.d.sendf(`{"type":"terminal.kill","id":%q}`+"\n", s.ID)
	s.d.reply()
}

func (s *session) screenCommand() []string {
	return []string{s.d.t.Binary, "terminal.screen", "--socket", s.d.Socket, s.ID}
}
