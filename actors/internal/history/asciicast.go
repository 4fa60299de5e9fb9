package history

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/internal/text"
	"github.com/deskbrid/deskbrid/messages"
)

// header is the first line of an asciicast v2 file. Each further line is an event: [seconds, type, data].
type header struct {
	Version   int    `json:"version"`
	Width     int    `json:"width"`
	Height    int    `json:"height"`
	Timestamp int64  `json:"timestamp"`
	Command   string `json:"command"`
}

// asciicast returns the lines for so many bytes of a stretch, and the offset at which to go on. A read from the
// run's start begins with the header, so the replies joined together are one file.
func (r *reader) asciicast(s *stretch, from int64, final bool, limit int) (_ string, next int64, err error) {
	var lines []byte
	var size host.Size
	for _, p := range s.pieces {
		if p.Offset < from || size.Rows == 0 {
			size = p.Size
		}
	}
	started := r.run.Started()
	if r.from == r.start() {
		lines = messages.AppendLine(lines, header{
			Version: 2, Width: cmp.Or(size.Cols, 80), Height: cmp.Or(size.Rows, 24),
			Timestamp: started.Unix(), Command: r.run.Command,
		})
	}
	next, stop := from, min(from+int64(limit), s.end())
	for i, p := range s.pieces {
		end := stop
		if i+1 < len(s.pieces) {
			end = min(end, s.pieces[i+1].Offset)
		}
		var data string
		// A character that is cut in two goes with its second piece.
		data, next, err = text.Read(s, next, end, final && end == s.end(), text.Query{MaxBytes: limit})
		if err != nil {
			return "", 0, err
		}
		if data == "" {
			continue
		}
		seconds := float64(max(0, p.At.Sub(started).Milliseconds())) / 1000
		if p.Size != size {
			size = p.Size
			lines = messages.AppendLine(lines, []any{seconds, "r", fmt.Sprintf("%dx%d", size.Cols, size.Rows)})
		}
		if size.Rows == 0 { // A terminal would have added the carriage returns.
			data = strings.ReplaceAll(data, "\n", "\r\n")
		}
		lines = messages.AppendLine(lines, []any{seconds, "o", data})
	}
	return string(lines), next, nil
}
