package host

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/actors/host/proc"
	"github.com/deskbrid/deskbrid/messages"
)

// Label is what never changes about a handle. It is stored as JSON with the keeper.
type Label struct {
	Kind     string          `json:"kind"`
	Spec     json.RawMessage `json:"spec"` // for the actor of that kind
	Created  time.Time       `json:"created"`
	Buffer   int             `json:"buffer,omitempty"`   // bytes kept of each stream
	Device   uint64          `json:"device,omitempty"`   // of a PTY's slave
	Stranger bool            `json:"stranger,omitempty"` // the process is not our child

	Workspace string             `json:"workspace,omitempty"`
	StopStyle messages.StopStyle `json:"stop_style,omitzero"`

	// TTYStream is set for a process.exec with a PTY. That child has two streams, and this is the index of the one on
	// the PTY. Its input goes to the PTY only if Keyboard is set.
	TTYStream *int `json:"tty_stream,omitempty"`
	Keyboard  bool `json:"keyboard,omitempty"`
}

// Handle is everything about a process, terminal or service that outlives its
// actor. Its fields are set once. Only its actor calls its methods, unless they
// say otherwise.
type Handle struct {
	Key string
	Label
	Pid     int
	Process *proc.Process // nil for a service, which has only streams
	Ledger  *Ledger
	Streams []*Stream     // a PTY's output; or stdout and stderr; or none
	Both    *Interleaving // nil unless there are two streams
	PTY     *PTY

	host     *Host
	held     bool // the keeper has a copy
	files    Files
	released []string // the files that only the keeper still has
	input    *pollFD
	exit     atomic.Pointer[Exit]
	waker    atomic.Pointer[func()]
}

// assemble builds a handle around its files, which are either new or received from the keeper.
func (h *Host) assemble(key string, label Label, files Files) *Handle {
	handle := &Handle{Key: key, Label: label, host: h, files: files}
	handle.Ledger = &Ledger{fd: files[fileLedger], warn: handle.warn}
	open := func(name string) *pollFD {
		if fd, ok := files[name]; ok {
			return &pollFD{fd: fd, name: name, wake: handle.Wake, poller: h.poller}
		}
		return nil
	}
	for i, name := range fileStream {
		if label.Buffer > 0 && (i == 0 || label.Device == 0 || label.TTYStream != nil) {
			stream := &Stream{
				fd: files.get(name), spare: files.get(fileSpare[i]), index: i, capacity: int64(label.Buffer),
				source: open(filePipe[i]), stage: -1, handle: handle,
			}
			stream.lastOutput.Store(label.Created.UnixNano())
			handle.Streams = append(handle.Streams, stream)
		}
	}
	if streams := handle.Streams; len(streams) == 2 {
		handle.Both = &Interleaving{out: streams[0], err: streams[1], ledger: handle.Ledger, turns: []turn{{}}}
	}
	handle.input = open(fileStdin)
	if label.Device != 0 {
		handle.PTY = &PTY{Device: label.Device, keeper: h.keeper, master: files.get(fileMaster)}
		stream := handle.Streams[*cmp.Or(label.TTYStream, new(0))]
		stream.source, stream.stage = open(fileMaster), files.get(fileStage)
		if label.TTYStream == nil || label.Keyboard {
			handle.input = stream.source
		}
	}
	return handle
}

// setProcess gives the handle its process.
func (h *Handle) setProcess(pid, pidfd int) {
	h.host.mu.Lock()
	defer h.host.mu.Unlock()
	h.Pid, h.Process = pid, proc.Adopt(pid, pidfd)
	h.host.updateLeaders(h)
}

// Adopt rebuilds the handle of something that an earlier worker started.
func (h *Host) Adopt(holding Holding) (*Handle, error) {
	var label Label
	if err := json.Unmarshal(holding.Label, &label); err != nil {
		return nil, fmt.Errorf("cannot adopt %s: %w", holding.Key, err)
	}
	pidfd := holding.Files.get(FilePidfd)
	delete(holding.Files, FilePidfd)
	holding.Files.Close(fileSlave)
	handle := h.assemble(holding.Key, label, holding.Files)
	handle.held = true
	handle.exit.Store(holding.Exit)
	handle.Ledger.load()
	if handle.Ledger.Word(wordStdinClosed) != 0 {
		handle.CloseInput()
	}
	for _, stream := range handle.Streams {
		stream.load()
	}
	if handle.Both != nil {
		handle.Both.load()
	}
	h.add(handle)
	if holding.Pid != 0 {
		handle.setProcess(holding.Pid, pidfd)
	}
	if label.Stranger {
		go handle.watchStranger()
	}
	return handle, nil
}

// watchStranger waits for a stranger to exit, because the keeper reports only the exits of its own children.
func (h *Handle) watchStranger() {
	if h.Process.Wait() == nil {
		status, known := h.Process.Status()
		h.exit.Store(&Exit{Status: status, Unknown: !known, At: time.Now()})
		h.Wake()
	}
}

// OnWake sets what is called, in some other goroutine, when the process has
// ended or when something that Arm asked for has happened.
func (h *Handle) OnWake(f func()) { h.waker.Store(&f) }

// Wake calls what OnWake has set. It is safe in any goroutine.
func (h *Handle) Wake() {
	if f := h.waker.Load(); f != nil {
		(*f)()
	}
}

// Arm asks for one wake-up when there is output or, if writing, room for input.
func (h *Handle) Arm(writing bool) {
	for _, stream := range h.Streams {
		if stream.source == nil || stream.starved || stream.Full() {
			continue
		}
		events := uint32(unix.EPOLLIN)
		if writing && stream.source == h.input {
			events, writing = events|unix.EPOLLOUT, false
		}
		h.warn(stream.source.arm(events))
	}
	if writing && h.input != nil {
		h.warn(h.input.arm(unix.EPOLLOUT))
	}
	// Output usually ends just before the process exits. The release waits for the exit, so that it does not delay
	// the keeper's report of it.
	if h.Process == nil || h.Exit() != nil || slices.Contains(h.released, fileStdin) {
		h.flushReleased()
	}
}

func (h *Handle) flushReleased() {
	if h.released != nil {
		h.host.keeper.Release(h.Key, h.released...)
		h.released = nil
	}
}

// Exit returns how the process ended, or nil. It is safe in any goroutine.
func (h *Handle) Exit() *Exit { return h.exit.Load() }

// Marker is the value of proc.MarkerVar in the process's tree.
func (h *Handle) Marker() string { return h.host.Family.Marker(h.Key, h.Workspace) }

// Tree is the process and its descendants. It is safe in any goroutine.
func (h *Handle) Tree() proc.Scope {
	if h.Stranger {
		return h.host.Family.Below(h.Process)
	}
	return h.host.Family.Tree(h.Process, h.Marker()).MainFirst(h.StopStyle.StopMainFirst)
}

// Writable reports whether the child has an input that is still open.
func (h *Handle) Writable() bool { return h.input != nil }

// Write gives the child as much of p as the kernel takes now, which may be nothing.
func (h *Handle) Write(p []byte) (int, error) {
	if h.input == nil {
		return 0, unix.EPIPE
	}
	n, err := unix.Write(h.input.fd, p)
	if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EINTR) {
		return 0, nil
	}
	return max(n, 0), err
}

// InputFull reports whether the kernel has no room for a Write.
func (h *Handle) InputFull() bool {
	if h.input == nil {
		return false
	}
	n, err := unix.Poll([]unix.PollFd{{Fd: int32(h.input.fd), Events: unix.POLLOUT}}, 0)
	return n == 0 && err == nil
}

// CloseInput closes the pipe to a process's stdin.
func (h *Handle) CloseInput() {
	if h.input != nil && (h.PTY == nil || h.TTYStream != nil && !h.Keyboard) {
		h.Ledger.Raise(wordStdinClosed, 1)
		h.input.remove()
		h.input = nil
		h.release(fileStdin)
	}
}

// release closes files for good. The keeper closes its copies after the next Arm.
func (h *Handle) release(names ...string) {
	h.files.Close(names...)
	h.released = append(h.released, names...)
}

// Discard frees everything. The process, if it is our child, must have ended.
func (h *Handle) Discard() {
	h.host.remove(h)
	for _, stream := range h.Streams {
		if stream.source != nil {
			stream.source.remove()
		}
	}
	if h.input != nil {
		h.input.remove()
	}
	if h.PTY != nil {
		h.PTY.detach()
	}
	if h.Process != nil {
		h.Process.Close()
	}
	h.Ledger.close()
	h.files.CloseAll()
}

// warn logs a failure that there is no request to report to, such as a lack of memory for the ledger.
func (h *Handle) warn(err error) {
	if err != nil {
		h.host.log.Error().Err(err).Str("kind", h.Kind).Str("key", h.Key).Msg("system call failed")
	}
}
