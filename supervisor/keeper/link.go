package keeper

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/host/cgroup"
	"github.com/deskbrid/deskbrid/actors/host/proc"
)

// linkVersion changes only when an old keeper and a new worker could not
// understand each other. Adding a field does not change it: both sides ignore
// the ones that they do not know.
const linkVersion = 1

// abilities lists what this keeper can do beyond the first version of the link. A keeper ignores the fields that it
// does not know, so a worker must find the ability here before it relies on a new field or op.
var abilities = []host.Ability{checksWorker, host.ExecOptions}

const (
	checksWorker host.Ability = "watchdog" // a keeper's: it knows opCheck
	answersPing  host.Ability = "ping"     // a worker's: it answers opPing
)

// op is what a frame asks or tells.
type op string

const (
	// The life of a worker, in order.
	opHello    op = "hello"    // to the worker: Version, Abilities, Family, and any Settings to carry on with
	opReady    op = "ready"    // to the keeper: Version, Abilities and Settings, or an Error
	opHolding  op = "holding"  // to the worker: one Holding and its files
	opBegin    op = "begin"    // to the worker: that was all; the files are the listening sockets
	opServing  op = "serving"  // to the keeper
	opRetire   op = "retire"   // to the worker: another is ready, so exit and leave the children
	opShutdown op = "shutdown" // to the worker: stop the children and exit

	// From the worker. Those with a Seq get a result with the same one.
	opHold    op = "hold"
	opRelease op = "release"
	opForget  op = "forget"
	opProbe   op = "probe"
	opRestart op = "restart"
	opStop    op = "stop"

	opResult op = "result"
	opExited op = "exited" // to the worker: a Holding's Key and Exit
	opListen op = "listen" // to the worker: the files are listening sockets that replace those of their names

	opCheck op = "check" // to the keeper: send a ping
	opPing  op = "ping"  // to the worker
	opPong  op = "pong"  // to the keeper: the actors that every request passes through still run
)

// frame is one message on the link. On the wire it is a 32-bit length, to
// which its descriptors are attached, and then JSON.
type frame struct {
	Op  op     `json:"op"`
	Seq uint64 `json:"seq,omitempty"`
	host.Holding
	Attached []string `json:"attached,omitempty"` // the names of Files, in the order sent

	Version    int              `json:"version,omitempty"`
	Abilities  []host.Ability   `json:"abilities,omitempty"`
	Family     *family          `json:"family,omitempty"`
	Settings   []byte           `json:"settings,omitempty"`
	Command    *host.Command    `json:"command,omitempty"`
	Names      []string         `json:"names,omitempty"`
	TTY        uint64           `json:"tty,omitempty"`
	Foreground *proc.Foreground `json:"foreground,omitempty"`
	Error      string           `json:"error,omitempty"`
	Errno      syscall.Errno    `json:"errno,omitempty"`
}

// family is what a worker needs to know of its keeper.
type family struct {
	Keeper   int       `json:"keeper"`
	Instance string    `json:"instance"`
	Started  time.Time `json:"started"`
	// Cgroup is the one that the keeper has been given, and NoCgroup says why there is none.
	Cgroup   cgroup.Group `json:"cgroup,omitempty"`
	NoCgroup string       `json:"no_cgroup,omitempty"`
}

// fileStdio names the files that a hold lends to its command.
var fileStdio = [3]string{"0", "1", "2"}

// complete reports whether every descriptor arrived. The kernel drops those for which the receiver has no room.
func (f *frame) complete() bool { return len(f.Files) == len(f.Attached) }

const maxFiles = 32

// link is one end of the socket between keeper and worker. Any goroutine may send; one receives.
type link struct {
	conn    *net.UnixConn
	sending sync.Mutex
	oob     []byte
}

// newLink takes over a socket.
func newLink(fd int) (*link, error) {
	file := os.NewFile(uintptr(fd), "link")
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	return &link{conn: conn.(*net.UnixConn), oob: make([]byte, unix.CmsgSpace(maxFiles*4))}, nil
}

func (l *link) send(f frame) error {
	var fds []int
	for name, fd := range f.Files {
		f.Attached, fds = append(f.Attached, name), append(fds, fd)
	}
	body, err := json.Marshal(f)
	if err != nil {
		return err
	}
	var rights []byte
	if fds != nil {
		rights = unix.UnixRights(fds...)
	}
	packet := append(binary.LittleEndian.AppendUint32(make([]byte, 0, 4+len(body)), uint32(len(body))), body...)

	l.sending.Lock()
	defer l.sending.Unlock()
	n, _, err := l.conn.WriteMsgUnix(packet, rights, nil)
	// The kernel limits the descriptors that a user has in transit, on all sockets together, to the sender's
	// ulimit -n. They are fewer as soon as their receivers have read.
	for start := time.Now(); errors.Is(err, unix.ETOOMANYREFS) && time.Since(start) < workerTimeout/2; {
		time.Sleep(5 * time.Millisecond)
		n, _, err = l.conn.WriteMsgUnix(packet, rights, nil)
	}
	if err == nil && n < len(packet) {
		_, err = l.conn.Write(packet[n:])
	}
	return err
}

func (l *link) receive() (f frame, err error) {
	var length [4]byte
	n, oobn, _, _, err := l.conn.ReadMsgUnix(length[:], l.oob)
	if err != nil {
		return f, err
	}
	var fds []int
	if control, _ := unix.ParseSocketControlMessage(l.oob[:oobn]); len(control) > 0 {
		fds, _ = unix.ParseUnixRights(&control[0]) // frame.complete reports any that are missing.
	}
	if _, err = io.ReadFull(l.conn, length[n:]); err == nil {
		body := make([]byte, binary.LittleEndian.Uint32(length[:]))
		if _, err = io.ReadFull(l.conn, body); err == nil {
			err = json.Unmarshal(body, &f)
		}
	}
	f.Files = host.Files{}
	for i, fd := range fds {
		if err != nil || i >= len(f.Attached) {
			unix.Close(fd)
			continue
		}
		f.Files[f.Attached[i]] = fd
	}
	return f, err
}
