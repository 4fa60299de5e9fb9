package host

import (
	"strings"

	"github.com/oklog/ulid/v2"

	"github.com/deskbrid/deskbrid/messages"
)

// NewID returns a prefix followed by a lower-case ULID.
func NewID(prefix string) string { return prefix + strings.ToLower(ulid.Make().String()) }

// NewRunID returns the id of a run that starts now.
func NewRunID() messages.RunID { return messages.RunID(NewID(messages.RunPrefix)) }
