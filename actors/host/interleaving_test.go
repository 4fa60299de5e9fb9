package host

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/rs/zerolog"
	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/actors/host/proc"
)

func TestBothStreamsKeepTheirOrderThroughWrapsAndWorkers(t *testing.T) {
	keeper := &shelf{t: t}
	host, err := New(keeper, proc.Family{}, zerolog.New(zerolog.NewTestWriter(t)))
	succeed(t, err)
	defer host.Close()
	for seed := range uint64(20) {
		const capacity = 1024
		r := &ringTrial{t: t, rng: rand.New(rand.NewPCG(seed, 0)), host: host, keeper: keeper}
		r.handle, err = host.Open(Plan{Key: "both", Buffer: capacity})
		succeed(t, err)
		var places [2][]int // where each byte of each stream is among all that was written
		for range 500 {
			i, p := r.rng.IntN(2), make([]byte, 1+r.rng.IntN(1<<r.rng.IntN(1+int(seed)/2)))
			for j := range p {
				p[j], places[i] = byte(r.rng.Uint32()), append(places[i], len(r.written)+j)
			}
			_, err := unix.Write(r.handle.files[fileSink[i]], p)
			succeed(t, err)
			r.written = append(r.written, p...)
			switch r.rng.IntN(20) {
			case 0: // The worker dies as soon as the bytes are in.
				_, err := r.handle.Streams[i].fill()
				succeed(t, err)
				r.succeedWorker()
			default:
				r.handle.Streams[i].Fill()
			}

			start := 0
			for _, own := range places {
				if dropped := len(own) - capacity; dropped > 0 {
					start = max(start, own[dropped-1]+1)
				}
			}
			both, from := r.handle.Both, start+r.rng.IntN(len(r.written)-start)
			got := make([]byte, len(r.written)-from)
			_, err = both.ReadAt(got, int64(from))
			if err != nil || both.Start() != int64(start) || !bytes.Equal(got, r.written[from:]) {
				t.Fatalf("seed %d: starts at %d, not %d, or differs from %d: %v", seed, both.Start(), start, from, err)
			}
		}
		r.handle.Discard()
		keeper.holding.Files.CloseAll()
	}
}
