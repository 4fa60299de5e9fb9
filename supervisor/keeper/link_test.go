package keeper

import (
	"encoding/binary"
	"errors"
	"io"
	"reflect"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/host/proc"
	"github.com/deskbrid/deskbrid/messages"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func linkPair(t *testing.T) (a, b *link) {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	check(t, err)
	open := func(fd int) *link {
		l, err := newLink(fd)
		check(t, err)
		check(t, l.conn.SetDeadline(time.Now().Add(30*time.Second)))
		t.Cleanup(func() { l.conn.Close() })
		return l
	}
	return open(ends[0]), open(ends[1])
}

func packet(body string) []byte {
	return append(binary.LittleEndian.AppendUint32(nil, uint32(len(body))), body...)
}

var noon = time.Date(2026, 6, 27, 12, 0, 0, 5, time.UTC)

// version1 is what keepers that are running now say and expect. Lines may be added; none may change.
var version1 = map[string]frame{
	`{"op":"hello","key":"","version":1,` +
		`"family":{"keeper":7,"instance":"ABC","started":"2026-06-27T12:00:00.000000005Z"},"settings":"e30="}`: {
		Op: opHello, Version: linkVersion,
		Family: &family{Keeper: 7, Instance: "ABC", Started: noon}, Settings: []byte("{}"),
	},
	`{"op":"ready","key":"","version":1,"error":"no"}`: {Op: opReady, Version: linkVersion, Error: "no"},
	`{"op":"holding","key":"k","label":"e30=","pid":9,"exit":{"status":2304,"at":"2026-06-27T12:00:00.000000005Z"}}`: {
		Op:      opHolding,
		Holding: host.Holding{Key: "k", Label: []byte("{}"), Pid: 9, Exit: &host.Exit{Status: 9 << 8, At: noon}},
	},
	`{"op":"hello","key":"","version":1,"abilities":["a"]}`: {
		Op: opHello, Version: linkVersion, Abilities: []host.Ability{"a"},
	},
	`{"op":"begin","key":""}`:    {Op: opBegin},
	`{"op":"serving","key":""}`:  {Op: opServing},
	`{"op":"retire","key":""}`:   {Op: opRetire},
	`{"op":"shutdown","key":""}`: {Op: opShutdown},
	`{"op":"hold","seq":1,"key":"k","command":{"path":"/bin/sh","argv":["sh"],"env":["A=b"],"dir":"/","tty":true}}`: {
		Op: opHold, Seq: 1, Holding: host.Holding{Key: "k"},
		Command: &host.Command{Path: "/bin/sh", Argv: []string{"sh"}, Env: []string{"A=b"}, Dir: "/", TTY: true},
	},
	`{"op":"release","key":"k","names":["stdin"]}`: {
		Op: opRelease, Holding: host.Holding{Key: "k"}, Names: []string{"stdin"},
	},
	`{"op":"forget","key":"k"}`: {Op: opForget, Holding: host.Holding{Key: "k"}},
	`{"op":"probe","seq":2,"key":"","pid":9,"tty":34816}`: {
		Op: opProbe, Seq: 2, Holding: host.Holding{Pid: 9}, TTY: 34816,
	},
	`{"op":"restart","seq":3,"key":""}`:                      {Op: opRestart, Seq: 3},
	`{"op":"stop","key":""}`:                                 {Op: opStop},
	`{"op":"result","seq":1,"key":"","error":"e","errno":2}`: {Op: opResult, Seq: 1, Error: "e", Errno: unix.ENOENT},
	`{"op":"result","seq":2,"key":"","foreground":{"activity":"reading",` +
		`"program":{"pid":9,"started":1,"stack":2,"name":"n","exe":"/n","args":["n"],"forked":true},` +
		`"leader":{"pid":8,"started":3,"name":"l"},` +
		`"launching":true,"read_size":4,"buffered":true,"depth":5}}`: {
		Op: opResult, Seq: 2, Foreground: &proc.Foreground{
			Activity: proc.Reading,
			Program: proc.Program{
				PID: 9, Started: 1, Stack: 2, Name: "n", Exe: "/n", Args: []string{"n"}, Forked: true,
			},
			Leader: proc.Program{PID: 8, Started: 3, Name: "l"}, Launching: true, ReadSize: 4, Buffered: true, Depth: 5,
		},
	},
	`{"op":"exited","key":"k","exit":{"status":15,"at":"2026-06-27T12:00:00.000000005Z"}}`: {
		Op: opExited, Holding: host.Holding{Key: "k", Exit: &host.Exit{Status: 15, At: noon}},
	},
}

func TestFramesOfVersion1AreReadAndWrittenAsEver(t *testing.T) {
	ours, theirs := linkPair(t)
	for body, want := range version1 {
		check(t, ours.send(want))
		sent := make([]byte, 1024)
		n, err := theirs.conn.Read(sent)
		check(t, err)
		if string(sent[:n]) != string(packet(body)) {
			t.Errorf("sent %q, want %s", sent[:n], body)
		}

		want.Files = host.Files{}
		for _, body := range []string{body, `{"from_a_later_version":[1],` + body[1:]} {
			_, err := theirs.conn.Write(packet(body))
			check(t, err)
			if got, err := ours.receive(); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("%s was read as %+v, %v", body, got, err)
			}
		}
	}
	if linkFD != 3 || fileStdio != [3]string{"0", "1", "2"} {
		t.Error("an old keeper puts the link at 3, and finds a command's stdio by these names")
	}
}

func TestFilesTravelByNameWithAFrameOfAnySize(t *testing.T) {
	ours, theirs := linkPair(t)
	files := host.Files{}
	defer files.CloseAll()
	for _, name := range []string{"a", "b"} {
		fd, err := unix.MemfdCreate(name, unix.MFD_CLOEXEC)
		check(t, err)
		files[name] = fd
		_, err = unix.Write(fd, []byte(name))
		check(t, err)
	}
	go func() {
		rights := unix.UnixRights(files["b"], files["a"])
		_, _, err := theirs.conn.WriteMsgUnix(packet(`{"op":"holding","attached":["b","a"]}`), rights, nil)
		large := frame{Holding: host.Holding{Key: strings.Repeat("k", 1<<20), Files: files}}
		if err = errors.Join(err, theirs.send(large)); err != nil {
			t.Error(err)
		}
		theirs.conn.Close()
	}()
	for _, size := range []int{0, 1 << 20} {
		f, err := ours.receive()
		check(t, err)
		if len(f.Key) != size || len(f.Files) != 2 || !f.complete() {
			t.Errorf("got a key of %d bytes, and %v", len(f.Key), f.Files)
		}
		for name, fd := range f.Files {
			content := make([]byte, 1)
			if _, err := unix.Pread(fd, content, 0); err != nil || string(content) != name {
				t.Errorf("%s holds %q, %v", name, content, err)
			}
		}
		f.Files.CloseAll()
	}
	if _, err := ours.receive(); !errors.Is(err, io.EOF) {
		t.Errorf("the end was %v", err)
	}
}

func TestOldKeeperRefusesWhatItDoesNotKnow(t *testing.T) {
	ours, theirs := linkPair(t)
	new(keeper).serve(&worker{link: ours}, frame{Op: "teleport", Seq: 4})
	if f, err := theirs.receive(); err != nil || f.Seq != 4 || !strings.Contains(f.Error, `"teleport"`) {
		t.Errorf("got %+v, %v", f, err)
	}
}

func TestWorkerThatLosesItsKeeperWaitsForNothing(t *testing.T) {
	ours, theirs := linkPair(t)
	r := &Remote{link: ours, waiting: map[uint64]chan frame{}}
	orders, restarted := make(chan Order, 1), make(chan error)
	go r.Listen(nil, func(order Order) { orders <- order })
	go func() { restarted <- r.Restart() }()
	for range 2 { // serving, and the restart
		_, err := theirs.receive()
		check(t, err)
	}
	theirs.conn.Close()
	if order := <-orders; order != Orphaned {
		t.Errorf("the order was %v", order)
	}
	for _, err := range []error{<-restarted, r.Restart()} {
		if !errors.Is(err, messages.Unavailable) {
			t.Errorf("a request got %v", err)
		}
	}
}

func TestWorkerIsKnownToServeBeforeItsFirstRequest(t *testing.T) {
	ours, theirs := linkPair(t)
	r := &Remote{link: ours}
	r.Busy()
	r.Busy()
	ours.conn.Close() // It is killed before it gets to Listen.
	if f, err := theirs.receive(); err != nil || f.Op != opServing {
		t.Errorf("the keeper got %+v, %v", f, err)
	}
	if f, err := theirs.receive(); !errors.Is(err, io.EOF) {
		t.Errorf("the keeper then got %+v, %v", f, err)
	}
}

func TestBackoffDoublesUpToItsLimit(t *testing.T) {
	for crashes, want := range map[int]time.Duration{
		0: 0, 1: 50 * time.Millisecond, 3: 200 * time.Millisecond, 8: 5 * time.Second, 1000: 5 * time.Second,
	} {
		if got := respawnDelay(crashes); got != want {
			t.Errorf("after %d crashes it is %v", crashes, got)
		}
	}
}

func TestCommandIsNotSentToAKeeperThatLacksAnAbilityItNeeds(t *testing.T) {
	ours, theirs := linkPair(t)
	r := &Remote{link: ours, abilities: []host.Ability{"chdir"}, waiting: map[uint64]chan frame{}}
	_, _, err := r.Hold(host.Holding{}, &host.Command{Needs: []host.Ability{"chdir", "teleport"}})
	if !errors.Is(err, messages.Unsupported) || !strings.Contains(err.Error(), `"teleport"`) {
		t.Errorf("got %v", err)
	}
	ours.conn.Close()
	if f, err := theirs.receive(); !errors.Is(err, io.EOF) {
		t.Errorf("the keeper got %+v, %v", f, err)
	}
}
