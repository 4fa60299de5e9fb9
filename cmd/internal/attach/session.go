package attach

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/messages"
)

const (
	frameTime  = time.Second / 60
	pollTime   = time.Hour
	noticeTime = 2 * time.Second
	maxSize    = 1000 // of a terminal, in rows or columns
)

// outcome is why a session ended without an error.
type outcome string

const (
	detached outcome = "detached"
	ended    outcome = "ended"
	killed   outcome = "killed"
)

// session is one viewer's attachment.
type session struct {
	client        *client.Client
	remote        bool // the daemon's pids are another machine's
	terminal      messages.Terminal
	label         string
	write, resize bool
	take          bool
	taken         atomic.Pointer[client.Conn] // the connection that has the keyboard

	screen    *messages.Screen // the latest
	lostInput error            // the error of the last write that failed
}

// update is a new screen, or why there will be no more.
type update struct {
	screen *messages.Screen
	err    error
}

// run takes over the viewer's terminal, and gives it back as it was.
func (s *session) run(ctx context.Context) (outcome, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	fatal, redraw := make(chan os.Signal, 1), make(chan os.Signal, 1)
	signal.Notify(fatal, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	signal.Notify(redraw, syscall.SIGWINCH, syscall.SIGCONT)
	defer signal.Stop(fatal)
	defer signal.Stop(redraw)

	w, err := openWindow(s.write)
	if err != nil {
		return "", err
	}
	defer w.close()

	updates, sizes := make(chan update), make(chan size, 1)
	go s.watch(ctx, updates)
	go s.resizeToWindow(ctx, sizes)
	go s.keepTaken(ctx, updates)
	keys := s.forward(ctx, os.Stdin)
	status := s.statusText()
	bar, noticeOver := statusBar{text: status, overlay: overBlank}, time.After(noticeTime)
	for resized, held := true, false; ; {
		if resized && s.resize {
			sendLatest(sizes, w.size)
		}
		resized = false
		select {
		case u := <-updates:
			if errors.Is(u.err, messages.NotFound) {
				return killed, nil
			} else if u.err != nil {
				return "", u.err
			}
			s.screen = u.screen
			if s.screen.Exited {
				return ended, nil
			}
		case <-keys.detached:
			s.lostInput = keys.drain(s.lostInput)
			return detached, nil
		case <-keys.ignored:
			bar = statusBar{s.label + " is read-only: attach with --write to type; Ctrl-] detaches", overText}
			noticeOver = time.After(noticeTime)
		case s.lostInput = <-keys.failed:
			bar, noticeOver = statusBar{messages.Printable(s.lostInput.Error()), overText}, time.After(noticeTime)
		case held = <-keys.held:
		case <-noticeOver:
			bar = statusBar{text: status}
		case <-redraw:
			resized = true
			if err = w.reset(); err != nil {
				return "", err
			}
		case sig := <-fatal:
			return "", fmt.Errorf("detached by SIG%s", messages.SignalOf(sig.(syscall.Signal)))
		}
		if err := s.draw(w, bar, held); err != nil {
			return "", err
		}
	}
}

func (s *session) statusText() string {
	if s.take {
		return s.label + " (taken over): Ctrl-] hands it back"
	}
	if s.write {
		return s.label + ": Ctrl-] detaches"
	}
	return s.label + " (read-only): Ctrl-] detaches"
}

// draw paints the latest screen, if one has arrived.
func (s *session) draw(w *window, bar statusBar, held bool) error {
	if s.screen == nil {
		return nil
	}
	if held {
		bar = statusBar{"input is held for confirmation: see deskbrid-ctl top or web; Ctrl-] detaches", overText}
	}
	_, err := os.Stdout.WriteString(w.frame(s.screen, bar))
	return err
}

// watch sends each new screen, at most one a frame.
func (s *session) watch(ctx context.Context, updates chan<- update) {
	request := &messages.TerminalScreen{Terminal: s.terminal, Styles: true, Timeout: messages.MillisOf(pollTime)}
	for {
		screen, err := client.Do(ctx, s.client, request)
		if client.Interrupted(err) {
			request.Since = nil // a rebuilt screen can differ at the same revision
			screen, err = client.Retry(ctx, s.client, request)
		}
		select {
		case updates <- update{screen, err}:
		case <-ctx.Done():
			return
		}
		if err != nil {
			return
		}
		request.Since = &screen.Revision
		time.Sleep(frameTime)
	}
}

// resizeToWindow resizes the terminal. It has its own goroutine, because run must stay ready to detach.
func (s *session) resizeToWindow(ctx context.Context, sizes <-chan size) {
	for {
		select {
		case to := <-sizes:
			request := &messages.TerminalResize{
				Terminal: s.terminal, Rows: min(to.rows, maxSize), Cols: min(to.cols, maxSize),
			}
			// Any other error also ends watch, which reports it, or means that somebody else has taken over.
			if client.Interrupted(s.call(ctx, request)) {
				_, _ = client.Retry(ctx, s.client, request)
			}
		case <-ctx.Done():
			return
		}
	}
}

// sendLatest puts v in a channel of capacity 1 that has one sender, in place of a value not yet taken.
func sendLatest[T any](latest chan T, v T) {
	select {
	case <-latest:
	default:
	}
	latest <- v
}
