package host

import (
	"strings"

	"github.com/oklog/ulid/v2"
)

// NewID returns a prefix followed by a lower-case ULID.
func NewID(prefix string) string { return prefix + strings.ToLower(ulid.Make().String()) }
