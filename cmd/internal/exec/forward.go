package exec

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/messages"
)

// The command's two streams of output, as indexes.
const (
	stdout = iota
	stderr
)

// forward joins the command to this process until it has ended, and all of its output has been written.
func (s *session) forward(ctx context.Context) (status int, err error) {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	check := func(err error) {
		if err != nil {
			abort(err)
		}
	}
	// No signal may end this process while the terminal is in raw mode.
	exited := make(chan struct{})
	go s.passSignals(ctx, catchSignals(), exited)
	restore := s.enterRawMode()
	if s.input != nil {
		go func() { check(s.copyInput(ctx)) }()
	}
	var output sync.WaitGroup
	output.Go(func() { check(s.copyOutput(ctx, stdout, exited)) })
	output.Go(func() { check(s.copyOutput(ctx, stderr, exited)) })
	waited, err := client.Do(ctx, s, &messages.ProcessWait{Process: s.process})
	check(err)
	restore()
	close(exited)
	output.Wait()
	switch {
	case ctx.Err() != nil:
		return 0, context.Cause(ctx)
	case waited.Limit != "":
		note("the command %s", waited.Explain())
	case waited.Reason == messages.ReasonKilled:
		note("the command was stopped by --kill-after")
	}
	s.passInterruptUp(waited.Signal)
	return *waited.ExitCode, nil
}

func (s *session) enterRawMode() (restore func()) {
	if s.keyboard() {
		fd := int(s.input.Fd())
		if before, err := term.MakeRaw(fd); err == nil {
			// Others print here too, as make does.
			setOutputProcessing(s.screen, true)
			return func() { _ = term.Restore(fd, before) } // It fails only if the terminal has gone.
		}
	}
	return func() {}
}

func (s *session) copyInput(ctx context.Context) error {
	for buffer := make([]byte, 256<<10); ; {
		if s.background {
			awaitTyping()
		}
		n, ended := s.input.Read(buffer)
		if s.keyboard() && bytes.IndexByte(buffer[:n], 'C'&0x1f) >= 0 {
			s.interrupted.Store(true)
		}
		write := messages.Write{
			Data: base64.StdEncoding.EncodeToString(buffer[:n]), Format: messages.Base64,
			Timeout: new(messages.MillisOf(365 * 24 * time.Hour)),
		}
		_, err := client.Do(ctx, s, &messages.ProcessWrite{Process: s.process, Close: ended != nil, Write: write})
		switch {
		case errors.Is(err, messages.Exited):
			return nil
		case err != nil && (!s.keyboard() || !client.Interrupted(err)): // A person sees that a key was lost.
			return fmt.Errorf("cannot pass all of the input on: %w", err)
		case errors.Is(ended, io.EOF), errors.Is(ended, syscall.EIO): // The second is a terminal that has gone.
			return nil
		case ended != nil:
			return ended
		}
	}
}

// copyOutput asks for more only when the last is written, so that the command waits for our reader. Once the command
// has exited, the little that is left is fetched at once, in case the daemon stops meanwhile.
func (s *session) copyOutput(ctx context.Context, stream int, exited <-chan struct{}) error {
	pieces, written := make(chan []byte, maxPiecesAfterExit), make(chan struct{}, 1)
	failure := make(chan error, 1)
	go func() { failure <- s.write(ctx, stream, pieces, written) }()
	pull := &messages.ProcessPull{Process: s.process, Stream: []string{"stdout", "stderr"}[stream]}
	for eof := false; !eof; {
		piece, err := client.Do(ctx, s, pull)
		if err != nil {
			close(pieces)
			return errors.Join(err, <-failure)
		}
		pieces <- piece.Data
		pull.Offset, eof = pull.Offset+int64(len(piece.Data)), piece.EOF
		select {
		case <-written:
		case <-exited:
		case err := <-failure:
			return err
		}
	}
	close(pieces)
	return <-failure
}

// maxPiecesAfterExit is more than the daemon's window and the largest pipe can hold.
const maxPiecesAfterExit = 16

func (s *session) write(ctx context.Context, stream int, pieces <-chan []byte, written chan<- struct{}) error {
	for piece := range pieces {
		err := s.print(stream, piece)
		if errors.Is(err, syscall.EPIPE) { // The command now meets the same, as it would have.
			s.closed[stream].Store(true)
			_, err = client.Do(ctx, s, s.state())
			return err
		} else if err != nil {
			return err
		}
		select {
		case written <- struct{}{}:
		default:
		}
	}
	return nil
}

// print writes to stdout or stderr. What comes from the command's terminal has been translated there already.
func (s *session) print(stream int, piece []byte) error {
	if s.keyboard() && s.screen == unix.Stdout+stream {
		setOutputProcessing(s.screen, false)
		defer setOutputProcessing(s.screen, true)
	}
	_, err := []*os.File{os.Stdout, os.Stderr}[stream].Write(piece)
	return err
}
