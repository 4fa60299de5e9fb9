package soak

import (
	"bytes"
	"compress/gzip"
	"io"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/deskbrid/deskbrid/messages"
)

// liveHeap is what the worker's heap holds after a collection. Its resident size would show a leak
// less well, since that follows the busiest moment of the last minutes.
func (u *user) liveHeap() (total int64) {
	heap := &messages.DebugProfile{Kind: "heap"}
	must(u, heap) // each profile collects once, and pools take two collections to empty
	unzipped, err := gzip.NewReader(bytes.NewReader(must(u, heap).Profile))
	u.check(err)
	profile, err := io.ReadAll(unzipped)
	u.check(err)
	// In pprof's format a profile has samples, and a sample has values, of which a heap's last is the bytes in use.
	const samples, values = 2, 2
	for _, sample := range fields(profile, samples) {
		for _, packed := range fields(sample, values) {
			var last uint64
			for n := 0; len(packed) > 0 && n >= 0; packed = packed[max(n, 0):] {
				last, n = protowire.ConsumeVarint(packed)
			}
			total += int64(last)
		}
	}
	return total
}

// fields returns the contents of a protobuf message's fields of one number.
func fields(message []byte, wanted protowire.Number) (contents [][]byte) {
	for {
		number, _, size := protowire.ConsumeField(message)
		if size < 0 {
			return contents
		}
		if number == wanted {
			content, _ := protowire.ConsumeBytes(message[protowire.SizeTag(number):])
			contents = append(contents, content)
		}
		message = message[size:]
	}
}
