package text

import "time"

// workPerPiece bounds the bytes of a piece times the size of the patterns that search it. At worst each byte steps
// every instruction of a pattern, and this many steps take a few milliseconds.
const workPerPiece = 256 << 10

// PieceSize returns how many bytes patterns of this total size are sure to search quickly. It is never small enough
// for the work of starting a piece to matter.
func PieceSize(patternSize int) int { return max(64, workPerPiece/max(1, patternSize)) }

// PipeCols returns where a line from a pipe should be taken to wrap, if a grep of this size is to search it. A row
// is searched all at once, when it can no longer be redrawn, so a slow pattern needs short rows.
func PipeCols(patternSize int) int { return min(pipeCols, 16*PieceSize(patternSize)) }

// SearchGrace is how long after a request's timeout its pattern may go on searching output that came in time.
const SearchGrace = 250 * time.Millisecond
