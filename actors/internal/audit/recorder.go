package audit

import (
	"bytes"
	"cmp"
	"io"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/messages"
)

// Recorder is the two places where requests are recorded: the audit log and the verbose log.
// It is safe in any goroutine.
type Recorder struct {
	Audit   io.Writer // nil if it is off
	Log     zerolog.Logger
	Torn    bool // a full disk has left half a line at the end of Audit
	failure atomic.Pointer[string]

	mu sync.Mutex // guards Torn and the writes
}

// Watch has a call recorded by whichever goroutine answers it. That goroutine then waits for the file,
// so actors use Auditor.Watch instead. It stays because it is released.
func (r *Recorder) Watch(call *messages.Call) { r.watch(call, r.write) }

// watch gives record the call's line. A call that goes on to wait is recorded as soon as it has taken effect,
// since the worker or the client may not last until the reply.
func (r *Recorder) watch(call *messages.Call, record func(line)) {
	if r.Log.GetLevel() <= zerolog.DebugLevel {
		began := call.Began
		call.Observe(func(answer messages.Answer) {
			l := describe(call, answer)
			r.Log.Debug().Str("action", l.Action).Str("target", l.Target).Int("peer_pid", l.PeerPid).
				Str("outcome", l.Outcome).Dur("ms", time.Since(began)).Msg("request")
		})
	}
	if !r.audits(call) {
		return
	}
	var recorded atomic.Bool
	observe := func(answer messages.Answer) {
		// A stop that leaves survivors gets a second line, because it was not ok after all.
		if !recorded.Swap(true) || answer.Failure != nil && answer.Failure.Survivors != nil {
			record(describe(call, answer))
		}
	}
	call.OnEffect = func(result any) { observe(messages.Answer{Result: result}) }
	call.Observe(observe)
}

func (r *Recorder) audits(call *messages.Call) bool {
	return r.Audit != nil && call.Action.Is(messages.Audited)
}

func (r *Recorder) write(l line) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var text []byte
	if r.Torn {
		text = append(text, '\n')
	}
	l.Time = messages.Timestamp(time.Now())
	text = messages.AppendLine(text, l)
	n, err := r.Audit.Write(text)
	if n > 0 {
		r.Torn = text[n-1] != '\n'
	}
	if err != nil {
		r.Log.Error().Err(err).Msg("cannot write the audit log")
		r.failure.Store(new(err.Error()))
	}
}

// pollRoom reports whether the audit log can take a line, waiting up to a timeout in milliseconds, or with -1 for
// ever. Only a pipe or a device can say that it cannot.
func (r *Recorder) pollRoom(timeout int) (room bool) {
	file, ok := r.Audit.(syscall.Conn)
	if !ok {
		return true
	}
	raw, err := file.SyscallConn()
	if err == nil {
		err = raw.Control(func(fd uintptr) {
			ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLOUT}}, timeout)
			room = ready > 0
		})
	}
	return room || err != nil
}

// logUnwritten puts a line that the audit log would not take in the daemon's log.
func (r *Recorder) logUnwritten(l line) {
	l.Time = messages.Timestamp(time.Now())
	text := bytes.TrimSpace(messages.AppendLine(nil, l))
	r.Log.Error().RawJSON("line", text).Msg("the audit log did not take this line")
}

// Failure returns the last error in writing the audit log, or "".
func (r *Recorder) Failure() string { return *cmp.Or(r.failure.Load(), new("")) }
