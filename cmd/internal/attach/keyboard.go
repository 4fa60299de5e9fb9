package attach

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"time"

	"github.com/deskbrid/deskbrid/messages"
)

const (
	maxQueued = 4096 // reads of the keyboard
	drainTime = 2 * time.Second
)

// detachKey is Ctrl-], or Ctrl-5, which many keyboards need for it. It has three forms: the control code, xterm's
// modifyOtherKeys, and kitty's, which also names the key in other layouts and adds Caps Lock and Num Lock to Ctrl.
var detachKey = regexp.MustCompile(`\x1d|\x1b\[27;5;(93|53)~|\x1b\[((93|53)(:\d*)*|\d+:\d*:93);(5|69|133|197)(:1)?u`)

// keyboard reports what happens to the keys that the viewer types.
type keyboard struct {
	detached chan struct{} // closed at Ctrl-], or when the input ends
	ignored  chan struct{} // receives when a key is pressed in a read-only session
	held     chan bool     // receives when a write begins to wait for confirmation, and when that is over
	failed   chan error
	sent     chan struct{} // closed once every key before the detach has been written
}

// forward reads keys and writes them to the terminal. A queue lies between the
// two, so that Ctrl-] works while a write is stuck or waits for confirmation.
func (s *session) forward(ctx context.Context, input io.Reader) *keyboard {
	k := &keyboard{
		detached: make(chan struct{}), ignored: make(chan struct{}, 1), held: make(chan bool, 1),
		failed: make(chan error, 1), sent: make(chan struct{}),
	}
	queue := make(chan []byte, maxQueued)
	go k.read(input, queue, s.write)
	go k.write(queue, func(keys []byte) error { return s.send(ctx, keys, k.held) })
	return k
}

func (k *keyboard) read(input io.Reader, queue chan<- []byte, writable bool) {
	defer close(k.detached)
	defer close(queue)
	for buf := make([]byte, 4096); ; {
		n, err := input.Read(buf)
		keys, at := buf[:n], detachKey.FindIndex(buf[:n])
		if at != nil {
			keys = keys[:at[0]]
		}
		if len(keys) > 0 && writable {
			queue <- bytes.Clone(keys)
		} else if len(keys) > 0 {
			sendLatest(k.ignored, struct{}{})
		}
		if at != nil || err != nil {
			return
		}
	}
}

func (k *keyboard) write(queue <-chan []byte, send func([]byte) error) {
	defer close(k.sent)
	for keys := range queue {
		err := send(keys)
		if errors.Is(err, messages.Denied) {
			// What was typed behind the line was meant to follow it, and another Enter would submit it again.
			for range len(queue) {
				<-queue
			}
			err = fmt.Errorf("%w; what you typed after it was dropped, and Ctrl-C clears the line", err)
		}
		if err != nil {
			sendLatest(k.failed, err)
		}
	}
}

// drain gives the last keys a moment to arrive. It returns why some did not, or else the earlier failure.
func (k *keyboard) drain(earlier error) error {
	select {
	case <-k.sent:
	case <-time.After(drainTime):
		return errors.New("the terminal had not taken it yet")
	}
	select {
	case err := <-k.failed:
		return err
	default:
		return earlier
	}
}
