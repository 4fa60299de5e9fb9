package text

import "time"

// workPerPiece bounds the bytes of a piece times the size of the patterns that search it. At worst each byte steps
// every instruction of a pattern, and this many steps take a few milliseconds.
const workPerPiece = 256 << 10

// PieceSize returns how many bytes patterns of this total size are sure to search quickly. It is never small enough
// for the work of starting a piece to matter.
func PieceSize(patternSize int) int { return max(64, workPerPiece/max(1, patternSize)) }

// maxHeldFor returns how much text may be held back from a pattern of this size. Text is searched all at once, when it
// can no longer be redrawn, so a slow pattern needs it to be short.
func maxHeldFor(patternSize int) int { return min(pipeCols, 16*workPerPiece/patternSize) }

// SearchGrace is how long after a request's timeout its pattern may go on searching output that came in time.
const SearchGrace = 250 * time.Millisecond
