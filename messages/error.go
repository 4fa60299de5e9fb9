package messages

import (
	"errors"
	"fmt"
)

// Code is the stable part of an error. It is an error itself, for errors.Is.
type Code string

// The error codes.
const (
	InvalidJSON   Code = "invalid_json"
	UnknownAction Code = "unknown_action"
	InvalidParams Code = "invalid_params"
	NotFound      Code = "not_found"
	Forbidden     Code = "forbidden"
	LimitReached  Code = "limit_reached"
	SpawnFailed   Code = "spawn_failed"
	Exited        Code = "exited"
	Busy          Code = "busy"
	TooLarge      Code = "too_large"
	Timeout       Code = "timeout"
	Denied        Code = "denied"
	Unavailable   Code = "unavailable"
	Internal      Code = "internal"
	Unsupported   Code = "unsupported"
)

func (c Code) Error() string { return string(c) }

// Errorf returns an error with this code.
func (c Code) Errorf(format string, args ...any) *Error {
	return &Error{Code: c, Message: fmt.Sprintf(format, args...)}
}

// Error is a failure reply. Its message never holds input, output or the value of a variable.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
	// On the wire, Partial's fields are next to the error, not inside it.
	Partial `json:"-"`
}

// Partial is what a request that failed had achieved.
type Partial struct {
	Written   *int  `json:"written,omitempty"`   // bytes that a write got through
	Survivors []int `json:"survivors,omitempty"` // processes that outlived KILL
	ExitCode  int   `json:"exit_code,omitempty"` // of a shell that could not start the program of a process.exec
}

func (e *Error) Error() string { return e.Message }

// Unwrap returns the code.
func (e *Error) Unwrap() error { return e.Code }

// AsError returns err as a failure reply. One without a code is internal.
func AsError(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	return Internal.Errorf("%v", err)
}

func invalid(param, format string, args ...any) error {
	return InvalidParams.Errorf("parameter %q %s", param, fmt.Sprintf(format, args...))
}
