package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/docker/go-units"

	"github.com/deskbrid/deskbrid/messages"
)

// A setter checks a TOML value and stores it. Its error completes a sentence that begins with the key.
type setter func(value any) error

// settings has a setter for each key.
type settings map[string]setter

const (
	maxCount  = 1_000_000
	maxMillis = 365 * 24 * 3600 * 1000
)

func settingsOf(c *messages.Config, dir string) settings {
	return settings{
		"process.max_tracked":     integer(&c.Process.MaxTracked, 1, maxCount),
		"process.capture_stdio":   boolean(&c.Process.CaptureStdio),
		"process.stop_timeout_ms": integer(&c.Process.StopTimeoutMs, 0, maxMillis),
		"process.buffer_size":     bufferSize(&c.Process.BufferSize),
		"terminal.max_sessions":   integer(&c.Terminal.MaxSessions, 1, maxCount),
		"terminal.buffer_size":    bufferSize(&c.Terminal.BufferSize),
		"terminal.scrollback":     integer(&c.Terminal.Scrollback, 0, maxCount),
		"workspace.max_tracked":   integer(&c.Workspace.MaxTracked, 1, maxCount),
		"workspace.max_sessions":  integer(&c.Workspace.MaxSessions, 1, maxCount),
		"limits.memory":           memoryLimit(&c.Limits.Memory),
		"limits.processes":        integer(&c.Limits.Processes, 0, maxCount),
		"confirm.actions":         list(&c.Confirm.Actions, checkAction),
		"confirm.patterns":        list(&c.Confirm.Patterns, checkPattern),
		"confirm.timeout_ms":      integer(&c.Confirm.TimeoutMs, 1, maxMillis),
		"audit.path":              path(&c.Audit.Path, dir),
		"history.enabled":         boolean(&c.History.Enabled),
		"history.path":            path(&c.History.Path, dir),
		"history.max_size":        size(&c.History.MaxSize, 1<<20, 1<<50, `of at least 1MB, such as "500MB" or "2GB"`),
		"history.max_age_days":    integer(&c.History.MaxAgeDays, 1, 36500),
		"history.max_run_size":    size(&c.History.MaxRunSize, 1<<10, 1<<50, `of at least 1KB, such as "64MB"`),
	}
}

func integer[T ~int | ~int64](into *T, low, high int64) setter {
	return func(value any) error {
		n, ok := value.(int64)
		if !ok || n < low || n > high {
			return mustBe(fmt.Sprintf("an integer from %d to %d", low, high), value)
		}
		*into = T(n)
		return nil
	}
}

func boolean(into *bool) setter {
	return func(value any) error {
		var ok bool
		*into, ok = value.(bool)
		if !ok {
			return mustBe("true or false", value)
		}
		return nil
	}
}

func bufferSize(into *int) setter {
	return size(into, messages.MinBufferSize, messages.MaxBufferSize, `from 1KB to 64MB, such as 65536 or "64KB"`)
}

func memoryLimit(into *messages.Size) setter {
	return func(value any) error {
		if value == int64(0) {
			return nil
		}
		return size(into, int64(messages.MinMemoryLimit), 1<<50, `of at least 1MB, such as "2GB", or 0 for none`)(value)
	}
}

func size[T ~int | ~int64](into *T, low, high int64, bounds string) setter {
	return func(value any) error {
		n, _ := value.(int64)
		if text, ok := value.(string); ok {
			n, _ = units.RAMInBytes(strings.TrimSpace(text)) // -1 if it is no size
		}
		if n < low || n > high {
			return mustBe("a size "+bounds, value)
		}
		*into = T(n)
		return nil
	}
}

func list[T ~string](into *[]T, check func(T) error) setter {
	return func(value any) error {
		items, ok := value.([]any)
		if !ok {
			return mustBe("an array of strings", value)
		}
		for _, item := range items {
			text, ok := item.(string)
			if !ok {
				return mustBe("an array of strings", item)
			}
			if err := check(T(text)); err != nil {
				return err
			}
			*into = append(*into, T(text))
		}
		return nil
	}
}

func checkAction(name string) error {
	action, err := messages.Lookup(name)
	if err != nil {
		return fmt.Errorf("has an %w", err)
	}
	if action.Handler == messages.ByApprovals {
		return fmt.Errorf("cannot have %s: nobody could answer a held request", name)
	}
	return nil
}

func checkPattern(pattern messages.Pattern) error {
	if pattern == "" {
		return errors.New("has an empty pattern")
	}
	// In double quotes TOML reads \b as a backspace, and the guard would never match.
	if strings.Contains(string(pattern), "\b") {
		return fmt.Errorf(`has a backspace in %.64q; `+
			`write the pattern in single quotes, where \b is a word boundary`, pattern)
	}
	if err := pattern.Check(); err != nil {
		return fmt.Errorf("has %.64q, which %w", pattern, err)
	}
	return nil
}

func path(into *string, dir string) setter {
	return func(value any) error {
		text, ok := value.(string)
		rest, inHome := strings.CutPrefix(text, "~/")
		switch {
		case !ok:
			return mustBe("a string", value)
		case inHome:
			home, err := os.UserHomeDir()
			if err != nil {
				return fmt.Errorf("begins with ~, but %w", err)
			}
			*into = filepath.Join(home, rest)
		case strings.HasPrefix(text, "~"), strings.HasPrefix(text, "$"):
			return fmt.Errorf("is %q, but only a leading ~/ is expanded", text)
		case text == "", filepath.IsAbs(text):
			*into = text
		default:
			*into = filepath.Join(dir, text)
		}
		return nil
	}
}

func mustBe(want string, value any) error {
	got := fmt.Sprint(value)
	switch value := value.(type) {
	case string:
		got = fmt.Sprintf("the string %.64q", value)
	case float64:
		got = "the float " + got
	case []any, []map[string]any:
		got = "an array"
	case map[string]any:
		got = "a table"
	}
	return fmt.Errorf("must be %s, not %s", want, got)
}
