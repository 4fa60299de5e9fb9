package e2e

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/messages"
)

// A numberedFlood prints lines of ten digits, so each byte can be told from its offset.
type numberedFlood struct {
	name, newline string
	pid           int
	id            string // if it is on a terminal
	wraps         bool
}

func (f *numberedFlood) read(d *daemon, r messages.Read) (*messages.Output, error) {
	if f.id != "" {
		return try(d, &messages.TerminalRead{Terminal: terminal(f.id), Read: r})
	}
	return try(d, &messages.ProcessRead{Process: process(f.pid), Read: r})
}

func (f *numberedFlood) width() int64 { return int64(10 + len(f.newline)) }

func (f *numberedFlood) printed(from, to int64) string {
	var text strings.Builder
	for line := from / f.width(); line*f.width() < to; line++ {
		fmt.Fprint(&text, 1_000_000_000+line, f.newline)
	}
	return text.String()[from%f.width():][:to-from]
}

// follow reads to the end, and returns how many bytes it accounted for, and how many of those were dropped.
// Unseen are those that the shared cursor passed in a reply that died with the worker.
func (f *numberedFlood) follow(d *daemon, byOffset bool) (end, dropped, unseen int64) {
	for interrupted := false; ; {
		r := messages.Read{Timeout: longWait}
		if byOffset {
			r.Offset = &end
		}
		out, err := f.read(d, r)
		if client.Interrupted(err) {
			interrupted = true
			continue
		} else if err != nil {
			d.t.Errorf("%s: %v", f.name, err)
			return
		}
		from := out.NextOffset - int64(len(out.Data))
		gap := from - out.Dropped - end
		if gap < 0 || gap > 0 && (byOffset || !interrupted) || out.Data != f.printed(from, out.NextOffset) {
			d.t.Errorf("%s: after %d came %d dropped and %.60q up to %d",
				f.name, end, out.Dropped, out.Data, out.NextOffset)
			return
		}
		end, interrupted = out.NextOffset, false
		dropped += out.Dropped
		unseen += gap
		if out.EOF {
			return
		}
	}
}

func TestHundredKillsDuringAFloodLoseAndRepeatNoByte(t *testing.T) { killDuringAFlood(t, 100) }

func TestKillsDuringAFloodLoseNoByteWithoutHolePunching(t *testing.T) {
	killDuringAFlood(t, 25, withoutHolePunching())
}

func killDuringAFlood(t *testing.T, kills int64, options ...option) {
	t.Parallel()
	const burst = 2000 // lines
	d := startDaemon(t, options...)
	// Each line of input releases a burst, which keeps the flood beside the kills however slow the machine is.
	script := fmt.Sprintf(`n=1000000000; while read _; do seq $n $((n+%d-1)); n=$((n+%[1]d)); done <$0`, burst)
	var floods []*numberedFlood
	var taps []int
	for _, size := range []int{8 << 20, 1024} {
		for _, kind := range []string{"pipe", "pty"} {
			f := &numberedFlood{name: fmt.Sprint(kind, size), newline: "\n", wraps: size == 1024}
			check(t, syscall.Mkfifo(d.path(f.name), 0o600))
			tap, err := syscall.Open(d.path(f.name), syscall.O_RDWR|syscall.O_CLOEXEC, 0)
			check(t, err)
			l := launch("sh", "-c", script, f.name)
			l.Capture, l.BufferSize = new(true), size
			if kind == "pipe" {
				f.pid = must(d, &messages.ProcessStart{Launch: l}).Pid
			} else {
				create := &messages.TerminalCreate{Command: "sh", Environment: l.Environment, BufferSize: size}
				f.id, f.newline = must(d, create).ID, "\r\n"
			}
			floods, taps = append(floods, f), append(taps, tap)
		}
	}

	var readers sync.WaitGroup
	var lostReplies atomic.Int64
	for _, f := range floods {
		for _, byOffset := range []bool{true, false} {
			readers.Go(func() {
				end, dropped, unseen := f.follow(d, byOffset)
				lostReplies.Add(unseen)
				if end != kills*burst*f.width() || f.wraps != (dropped > 0) {
					t.Errorf("%s: it ended at %d with %d dropped", f.name, end, dropped)
				}
			})
		}
	}
	defer func() {
		for _, tap := range taps {
			syscall.Close(tap)
		}
		readers.Wait()
		t.Logf("the shared cursors passed %d bytes in replies that died with a worker", lostReplies.Load())
	}()
	random, worker := rand.New(rand.NewPCG(1, 2)), 0
	for range kills {
		worker = d.awaitOtherWorker(worker)
		for _, tap := range taps {
			_, err := syscall.Write(tap, []byte("\n"))
			check(t, err)
		}
		time.Sleep(time.Duration(random.Int64N(int64(30 * time.Millisecond))))
		d.signalOwn(worker, syscall.SIGKILL)
	}
}
