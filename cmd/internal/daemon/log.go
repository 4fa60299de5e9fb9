package daemon

import (
	"bytes"
	"io"
	"os"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/term"

	"github.com/deskbrid/deskbrid/messages"
)

// logger returns the log of the keeper or the worker, and a function to call before exiting.
func (o *options) logger(role string) (log zerolog.Logger, flush func()) {
	zerolog.TimeFieldFormat = time.RFC3339Nano
	zerolog.TimestampFunc = func() time.Time { return messages.Timestamp(time.Now()) }
	var out io.Writer = os.Stderr
	if term.IsTerminal(int(os.Stderr.Fd())) {
		out = zerolog.ConsoleWriter{Out: os.Stderr, TimeFormat: "15:04:05.000"}
	}
	log = zerolog.New(out).Level(zerolog.InfoLevel).With().Timestamp().Str("role", role).Logger()
	if o.verbose {
		log = log.Level(zerolog.DebugLevel)
	}
	queue := &logQueue{lines: make(chan logLine, maxQueuedLines)}
	go queue.drain(out, log)
	return log.Output(queue), queue.flush
}

const (
	maxQueuedLines = 4096
	// A line is normally written before its caller goes on, so that it is there when a reply or a crash comes. A log
	// that takes longer than this counts as stalled until it has caught up.
	logPatience = 5 * time.Millisecond
	// flushTimeout is how long a stalled log can delay an exit.
	flushTimeout = 500 * time.Millisecond
)

// logQueue stands between the daemon and a log that may stall, such as a pipe that nobody reads or a terminal on
// which someone has pressed Ctrl-S. When it is full, it drops lines and counts them.
type logQueue struct {
	lines   chan logLine
	stalled atomic.Bool
	dropped atomic.Int64
}

type logLine struct {
	text    []byte
	written chan struct{}
}

func (q *logQueue) Write(p []byte) (int, error) {
	line := logLine{bytes.Clone(p), make(chan struct{})}
	select {
	case q.lines <- line:
	default:
		q.dropped.Add(1)
		return len(p), nil
	}
	if !q.stalled.Load() {
		select {
		case <-line.written:
		case <-time.After(logPatience):
			q.stalled.Store(true)
		}
	}
	return len(p), nil
}

// drain writes the lines to out. It reports the dropped ones through direct, which also writes to out.
func (q *logQueue) drain(out io.Writer, direct zerolog.Logger) {
	for line := range q.lines {
		if line.text != nil {
			_, _ = out.Write(line.text) // There is nowhere to report that the log has failed.
		}
		if len(q.lines) == 0 {
			if n := q.dropped.Swap(0); n > 0 {
				direct.Warn().Int64("lines", n).Msg("the log was stalled, and lines were dropped")
			}
			q.stalled.Store(false)
		}
		close(line.written)
	}
}

func (q *logQueue) flush() {
	end := logLine{written: make(chan struct{})}
	go func() { q.lines <- end }()
	select {
	case <-end.written:
	case <-time.After(flushTimeout):
	}
}
