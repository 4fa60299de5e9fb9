package remote

import (
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"time"

	"github.com/hashicorp/yamux"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// joined returns a socket that is joined to a stream.
func joined(t *testing.T, open func() (*yamux.Stream, error)) *net.UnixConn {
	stream, err := open()
	check(t, err)
	inner, outer, err := socketPair()
	check(t, err)
	t.Cleanup(func() { outer.Close() })
	check(t, outer.SetDeadline(time.Now().Add(time.Minute)))
	go join(inner, stream)
	return outer
}

func TestAReaderThatStopsHoldsUpOnlyItsOwnWriter(t *testing.T) {
	a, b := net.Pipe()
	near, err := yamux.Client(a, muxConfig())
	check(t, err)
	defer near.Close()
	far, err := yamux.Server(b, muxConfig())
	check(t, err)
	defer far.Close()

	stopped, flooding := joined(t, near.OpenStream), joined(t, far.AcceptStream)
	check(t, flooding.SetWriteDeadline(time.Now().Add(300*time.Millisecond)))
	flood := make([]byte, 16<<20)
	if n, err := flooding.Write(flood); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("%d bytes were taken although nobody reads: %v", n, err)
	}

	reading, writing := joined(t, near.OpenStream), joined(t, far.AcceptStream)
	go func() {
		defer writing.Close()
		_, _ = writing.Write(flood) // the reader counts what came
	}()
	if n, err := io.Copy(io.Discard, reading); n != int64(len(flood)) || err != nil {
		t.Fatalf("the other reader got %d bytes: %v", n, err)
	}

	stopped.Close()
	if _, err := flooding.Read(make([]byte, 1)); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("the hang-up was not passed on: %v", err)
	}
	for deadline := time.Now().Add(time.Minute); near.NumStreams()+far.NumStreams() > 0; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("streams were left open")
		}
	}
}
