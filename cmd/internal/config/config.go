// Package config reads the TOML file: the daemon's settings, and the hosts that clients can reach.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/BurntSushi/toml"

	"github.com/deskbrid/deskbrid/messages"
)

const maxFile = 1 << 20

// Source is a config file as it was read. The zero Source gives the defaults.
type Source struct {
	Path string `json:"Path"` // absolute, so that it means the same in any working directory
	Text []byte `json:"Text"`
}

// Read reads the explicit file, else the user's config.toml if there is one.
func Read(explicit string) (Source, error) {
	if explicit != "" {
		return readFile(explicit)
	}
	dir, err := os.UserConfigDir()
	if err != nil {
		return Source{}, nil // a user without a home has no file
	}
	source, err := readFile(filepath.Join(dir, "deskbrid", "config.toml"))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return Source{}, nil
	}
	return source, err
}

// StateDir returns the default of history.path, or "" for a user without a home.
func StateDir() string {
	dir := os.Getenv("XDG_STATE_HOME")
	if !filepath.IsAbs(dir) { // The XDG specification says to ignore a relative path.
		dir = filepath.Join(os.Getenv("HOME"), ".local", "state")
	}
	if !filepath.IsAbs(dir) {
		return ""
	}
	return filepath.Join(dir, "deskbrid")
}

func readFile(path string) (source Source, err error) {
	defer func() {
		if err != nil {
			source, err = Source{}, fmt.Errorf("cannot read the config: %w", err)
		}
	}()
	source.Path, err = filepath.Abs(path)
	if err != nil {
		return source, err
	}
	file, err := os.Open(source.Path)
	if err != nil {
		return source, err
	}
	defer file.Close()
	source.Text, err = io.ReadAll(io.LimitReader(file, maxFile+1))
	if len(source.Text) > maxFile {
		err = fmt.Errorf("%s is over 1 MiB", source.Path)
	}
	return source, err
}

// Parse returns the defaults with the file's settings over them. An error names the file and the key.
func (s Source) Parse() (messages.Config, error) {
	config, _, err := s.parse()
	return config, err
}

func (s Source) parse() (messages.Config, hosts, error) {
	config, hosts := messages.DefaultConfig(), hosts{}
	var document map[string]any
	_, err := toml.Decode(string(s.Text), &document)
	if syntax, ok := errors.AsType[toml.ParseError](err); ok {
		err = fmt.Errorf("line %d%s: %s", syntax.Position.Line, s.quoteLine(syntax.Position.Line), syntax.Message)
	} else if err == nil {
		settings := settingsOf(&config, filepath.Dir(s.Path))
		hosts.declare(settings, document)
		err = cmp.Or(settings.apply(nil, document), hosts.check())
	}
	if err != nil {
		return messages.Config{}, nil, fmt.Errorf("%s: %s", s.Path, messages.Printable(err.Error()))
	}
	return config, hosts, nil
}

// quoteLine shows the line of a syntax error, and with it the key.
func (s Source) quoteLine(n int) string {
	lines := strings.Split(string(s.Text), "\n")
	if n < 1 || n > len(lines) {
		return ""
	}
	return fmt.Sprintf(" (%.80s)", strings.TrimSpace(lines[n-1]))
}

// apply stores every value of a TOML table.
func (s settings) apply(parent toml.Key, table map[string]any) error {
	for _, name := range slices.Sorted(maps.Keys(table)) {
		key, value := append(slices.Clone(parent), name), table[name]
		inner, isTable := value.(map[string]any)
		if set := s[key.String()]; set != nil {
			if err := set(value); err != nil {
				return fmt.Errorf("%s %w", key, err)
			}
		} else if isTable && (len(inner) > 0 || len(s.under(key.String())) > 0) {
			if err := s.apply(key, inner); err != nil {
				return err
			}
		} else {
			return fmt.Errorf("unknown key %s; %s", key, s.hint(key))
		}
	}
	return nil
}

// under returns the keys of a table.
func (s settings) under(table string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s)), func(key string) bool {
		return !strings.HasPrefix(key, table+".")
	})
}

func (s settings) hint(key toml.Key) string {
	all := slices.Sorted(maps.Keys(s))
	if near := messages.Nearest(strings.Join(key, "."), all); near != "" {
		return "did you mean " + near + "?"
	}
	siblings := s.under(key[0])
	if len(key) == 1 && len(siblings) > 0 {
		return "write it as a table: [" + key[0] + "]"
	}
	// The key may lack its unit, or be in the wrong table or in none.
	for _, known := range append(siblings, all...) {
		_, leaf, _ := strings.Cut(known, ".")
		if messages.Nearest(key[len(key)-1], []string{leaf, strings.TrimSuffix(leaf, "_ms")}) != "" {
			return "did you mean " + known + "?"
		}
	}
	if len(siblings) > 0 {
		all = siblings
	}
	return "the keys are " + strings.Join(all, ", ")
}
