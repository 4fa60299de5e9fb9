package config

import (
	"fmt"
	"maps"
	"slices"

	"github.com/BurntSushi/toml"
)

// Hosts reads the user's config, and returns the command of each [hosts.NAME] table.
func Hosts() (map[string][]string, error) {
	source, err := Read("")
	if err != nil {
		return nil, err
	}
	_, hosts, err := source.parse()
	return hosts, err
}

// hosts has the command that leads to each named machine. Only clients use it.
type hosts map[string][]string

func commandKey(host string) string { return toml.Key{"hosts", host, "command"}.String() }

// declare adds a key for each host that the document names, and one for NAME, which hints show as the pattern.
func (h hosts) declare(s settings, document map[string]any) {
	s[commandKey("NAME")] = nil
	named, _ := document["hosts"].(map[string]any)
	for name := range named {
		h[name] = nil
		s[commandKey(name)] = func(value any) error {
			var command []string
			err := list(&command, func(string) error { return nil })(value)
			h[name] = command
			return err
		}
	}
}

func (h hosts) check() error {
	for _, name := range slices.Sorted(maps.Keys(h)) {
		if len(h[name]) == 0 || h[name][0] == "" {
			return fmt.Errorf(`%s must name a program, as in ["docker", "exec", "-i", "box"]`, commandKey(name))
		}
	}
	return nil
}
