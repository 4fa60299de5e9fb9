package host

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/actors/host/proc"
)

// shelf is a keeper that spawns nothing. It has copies of one holding's files, for the next worker.
type shelf struct {
	Keeper
	t       *testing.T
	holding Holding
	forgets int
}

func (s *shelf) copyOf(h Holding) Holding {
	h.Files = maps.Clone(h.Files)
	for name, fd := range h.Files {
		dup, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
		succeed(s.t, err)
		h.Files[name] = dup
	}
	return h
}

func (s *shelf) Hold(h Holding, _ *Command) (pid, pidfd int, err error) {
	s.holding = s.copyOf(h)
	return 0, 0, nil
}

func (s *shelf) Forget(string) { s.forgets++ }

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// ringTrial is a stream on a real pipe, and a model of it: all that was written.
type ringTrial struct {
	t      *testing.T
	rng    *rand.Rand
	host   *Host
	keeper *shelf
	handle *Handle
	stream *Stream

	written            []byte
	returned, overrun  int64 // by the reader at the cursor
	capacity, position int64
}

// size is as likely to be a few bytes as a few pages.
func (r *ringTrial) size() int { return 1 + r.rng.IntN(1<<r.rng.IntN(18)) }

func (r *ringTrial) write() {
	p := make([]byte, r.size())
	for i := range p {
		p[i] = byte(r.rng.Uint32())
	}
	n, err := unix.Write(r.handle.files[fileSink[0]], p)
	if err != unix.EAGAIN {
		succeed(r.t, err)
		r.written = append(r.written, p[:n]...)
	}
}

func (r *ringTrial) fill() bool {
	n := r.stream.Fill()
	r.stream.Trim(r.stream.End())
	return n > 0
}

func (r *ringTrial) read() {
	s := r.stream
	if start := max(0, s.End()-r.capacity); s.Start() != start || s.Cursor() != r.position {
		r.t.Fatalf("it starts at %d with the cursor at %d; want %d and %d", s.Start(), s.Cursor(), start, r.position)
	}
	from := max(s.Cursor(), s.Start())
	got := make([]byte, min(int64(r.size()), s.End()-from))
	_, err := s.ReadAt(got, from)
	succeed(r.t, err)
	if !bytes.Equal(got, r.written[from:][:len(got)]) {
		r.t.Fatalf("the %d bytes at %d are not those that were written", len(got), from)
	}
	r.overrun, r.returned, r.position = r.overrun+from-s.Cursor(), r.returned+int64(len(got)), from+int64(len(got))
	s.Advance(r.position)()
}

// succeedWorker leaves nothing of the handle but the keeper's files.
func (r *ringTrial) succeedWorker() {
	r.handle.Discard()
	handle, err := r.host.Adopt(r.keeper.copyOf(r.keeper.holding))
	succeed(r.t, err)
	r.handle, r.stream = handle, handle.Streams[0]
}

func (r *ringTrial) checkMemory() {
	var stat unix.Stat_t
	succeed(r.t, unix.Fstat(r.stream.fd, &stat))
	used, limit := stat.Blocks*512, r.capacity*3/2+6*pageSize
	if r.host.Lacks.Holes != nil {
		succeed(r.t, unix.Fstat(r.stream.spare, &stat))
		used, limit = used+stat.Blocks*512, 2*(r.capacity+pipeChunk+6*pageSize)
	}
	if used > limit {
		r.t.Fatalf("a ring of %d bytes takes %d", r.capacity, used)
	}
}

func TestAnySplitOfAStreamGivesTheSameBytesOrCountsThem(t *testing.T) {
	t.Run("holes", func(t *testing.T) { tryRings(t, nil) })
	t.Run("two files", func(t *testing.T) { tryRings(t, unix.EOPNOTSUPP) })
}

func tryRings(t *testing.T, noHoles error) {
	keeper := &shelf{t: t}
	host, err := New(keeper, proc.Family{}, zerolog.New(zerolog.NewTestWriter(t)))
	succeed(t, err)
	defer host.Close()
	host.Lacks.Holes = noHoles
	var overruns int
	for seed := range uint64(60) {
		rng := rand.New(rand.NewPCG(seed, 0))
		r := &ringTrial{t: t, rng: rng, host: host, keeper: keeper, capacity: 1024 + rng.Int64N(1<<rng.IntN(22))}
		r.handle, err = host.Open(Plan{Key: "ring", Buffer: int(r.capacity)})
		succeed(t, err)
		r.stream = r.handle.Streams[0]
		succeed(t, unix.SetNonblock(r.handle.files[fileSink[0]], true))
		fill := func() { r.fill() }
		steps := []func(){r.write, r.write, fill, fill, r.read, r.read, r.read, r.checkMemory, r.succeedWorker}
		for range 200 {
			steps[rng.IntN(len(steps))]()
		}

		r.handle.files.Close(fileSink[0])
		keeper.holding.Files.Close(fileSink[0])
		for r.fill() {
		}
		for r.position < r.stream.End() {
			r.read()
		}
		total := int64(len(r.written))
		if r.stream.Open() || r.returned+r.overrun != total || total <= r.capacity && r.overrun > 0 {
			t.Fatalf("seed %d: of %d bytes, %d were returned and %d counted; open is %v",
				seed, total, r.returned, r.overrun, r.stream.Open())
		}
		if r.overrun > 0 {
			overruns++
		}
		r.handle.Discard()
		keeper.holding.Files.CloseAll()
	}
	if overruns == 0 || overruns == 60 {
		t.Errorf("the reader was overrun in %d trials, so one case went untried", overruns)
	}
}

// A kernel frees only the pages that lie wholly inside a hole, and zeroes the rest of it.
func TestMemoryStaysFlatWhenPagesAreLarge(t *testing.T) {
	const page, capacity = 64 << 10, 1024
	punch = func(fd int, from, to int64) error {
		if from, to = (from+page-1)&^(page-1), to&^(page-1); from < to {
			return punchHole(fd, from, to)
		}
		return nil
	}
	defer func() { punch = punchHole }()
	keeper := &shelf{t: t}
	host, err := New(keeper, proc.Family{}, zerolog.New(zerolog.NewTestWriter(t)))
	succeed(t, err)
	defer host.Close()
	handle, err := host.Open(Plan{Key: "ring", Buffer: capacity})
	succeed(t, err)
	defer keeper.holding.Files.CloseAll()
	defer handle.Discard()

	r := &ringTrial{stream: handle.Streams[0]}
	for range 1000 {
		_, err := unix.Write(handle.files[fileSink[0]], make([]byte, 5000))
		succeed(t, err)
		r.fill()
	}
	var stat unix.Stat_t
	succeed(t, unix.Fstat(r.stream.fd, &stat))
	if used := stat.Blocks * 512; r.stream.End() != 5_000_000 || used > 2*page {
		t.Errorf("after %d bytes, a ring of %d takes %d", r.stream.End(), capacity, used)
	}
}

func TestOutputWaitsWhileThereIsNoMemoryForIt(t *testing.T) {
	defer func() { store = splice }()
	keeper := &shelf{t: t}
	host, err := New(keeper, proc.Family{}, zerolog.Nop())
	succeed(t, err)
	defer host.Close()
	for _, plan := range []Plan{{Key: "pipe"}, {Key: "pty", PTY: &Size{Rows: 24, Cols: 80}}} {
		plan.Buffer = 1024
		handle, err := host.Open(plan)
		succeed(t, err)
		stream, woken := handle.Streams[0], make(chan struct{}, 1)
		handle.OnWake(func() { woken <- struct{}{} })
		child, isPipe := keeper.holding.Files[fileSink[0]]
		if !isPipe {
			child = keeper.holding.Files[fileSlave]
		}
		_, err = unix.Write(child, []byte("abcdef"))
		succeed(t, err)

		// First nothing fits, and then two bytes at a time.
		for _, room := range []int{0, 0, 2, 2, 2} {
			store = func(from, to int, offset *int64, _ int) (int, error) {
				if room == 0 {
					return 0, unix.ENOMEM
				}
				return splice(from, to, offset, room)
			}
			handle.Arm(false)
			select {
			case <-woken:
			case <-time.After(30 * time.Second):
				t.Fatalf("%s: nothing tries again after %d bytes", plan.Key, stream.End())
			}
			stream.Fill()
		}
		got := make([]byte, 6)
		if _, err := stream.ReadAt(got, 0); err != nil || string(got) != "abcdef" || !stream.Open() {
			t.Errorf("%s: got %q, %v; open is %v", plan.Key, got, err, stream.Open())
		}
		handle.Discard()
		keeper.holding.Files.CloseAll()
	}
}

func TestDiscardingAHandleSparesANewerOneWithItsKey(t *testing.T) {
	keeper := &shelf{t: t}
	host, err := New(keeper, proc.Family{}, zerolog.New(zerolog.NewTestWriter(t)))
	succeed(t, err)
	defer host.Close()
	open := func() *Handle {
		handle, err := host.Open(Plan{Key: "run"})
		succeed(t, err)
		keeper.holding.Files.CloseAll()
		return handle
	}
	older, newer := open(), open()
	older.Discard()
	if host.handles["run"] != newer || keeper.forgets != 0 {
		t.Error("the newer handle was dropped with the older")
	}
	newer.Discard()
	if host.handles["run"] != nil || keeper.forgets != 1 {
		t.Error("the newer handle was not dropped")
	}
}
