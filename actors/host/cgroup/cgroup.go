// Package cgroup gives each tree a cgroup, below the one that was delegated to the daemon and nowhere else.
//
// The package is part of the daemon. Programs should use the packages messages and bridge/client.
package cgroup

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// TreePrefix begins the name of each tree's cgroup. Its tag and a dash follow.
const TreePrefix = "deskbrid-tree-"

// Group is the folder of a cgroup.
type Group string

// Plan describes the cgroup that a child is to start in.
type Plan struct {
	Name string `json:"name"`
	// Settings has the content of some of its files, so that a new limit needs no new keeper.
	Settings map[string]string `json:"settings,omitempty"`
}

// Usage is what a tree has used.
type Usage struct {
	CPU  time.Duration `json:"cpu"`
	Peak int64         `json:"peak"` // bytes of memory
	Hits Hits          `json:"hits,omitzero"`
}

// Hits counts how often the kernel has enforced a tree's limits.
type Hits struct {
	Memory    int64 `json:"memory,omitempty"`    // processes killed
	Processes int64 `json:"processes,omitempty"` // forks refused
}

// Child returns a cgroup below this one, which need not exist.
func (g Group) Child(name string) Group { return Group(g.file(name)) }

func (g Group) parent() Group           { return Group(filepath.Dir(string(g))) }
func (g Group) file(name string) string { return filepath.Join(string(g), name) }

// Has reports whether a controller is available below this cgroup.
func (g Group) Has(controller string) bool {
	return slices.Contains(g.words("cgroup.controllers"), controller)
}

// Create makes a tree's cgroup below this one.
func (g Group) Create(plan Plan) (Group, error) {
	tree := g.Child(plan.Name)
	if err := os.Mkdir(string(tree), 0o755); err != nil {
		return "", err
	}
	for name, value := range plan.Settings {
		err := tree.write(name, value)
		// A kernel that has no swap has no limit on it either.
		if noSwap := name == "memory.swap.max" && errors.Is(err, os.ErrNotExist); err != nil && !noSwap {
			tree.Remove()
			return "", err
		}
	}
	return tree, nil
}

// Remove removes the cgroup and any that its processes have made below it. It reports whether it is gone, which it
// is not while it has a process.
func (g Group) Remove() (gone bool) {
	err := unix.Rmdir(string(g))
	if errors.Is(err, unix.EBUSY) && g.value("cgroup.events", "populated") == 0 {
		entries, _ := os.ReadDir(string(g))
		for _, entry := range entries {
			if entry.IsDir() {
				g.Child(entry.Name()).Remove()
			}
		}
		err = unix.Rmdir(string(g))
	}
	return err == nil || errors.Is(err, unix.ENOENT)
}

// Kill sends KILL to every process in the cgroup, if that still exists.
func (g Group) Kill() { _ = g.write("cgroup.kill", "1") }

// Usage returns what the cgroup's processes have used. The peak is 0 before Linux 5.19.
func (g Group) Usage() Usage {
	cpu := time.Duration(g.value("cpu.stat", "usage_usec")) * time.Microsecond
	return Usage{CPU: cpu, Peak: g.value("memory.peak", ""), Hits: g.Hits()}
}

// Hits returns how often the cgroup's limits have been enforced.
func (g Group) Hits() Hits {
	hits := Hits{Processes: g.value("pids.events", "max")}
	if g.value("memory.events", "oom") > 0 { // Otherwise it was the machine that ran out.
		hits.Memory = g.value("memory.events", "oom_kill")
	}
	return hits
}

// words returns nothing for a file that is missing.
func (g Group) words(name string) []string {
	text, _ := os.ReadFile(g.file(name))
	return strings.Fields(string(text))
}

// value returns the number after a key in a file, or with no key the file's only number. It is 0 if there is none.
func (g Group) value(name, key string) (n int64) {
	words := g.words(name)
	if i := slices.Index(words, key); (i >= 0 || key == "") && i+1 < len(words) {
		n, _ = strconv.ParseInt(words[i+1], 10, 64)
	}
	return n
}

func (g Group) write(name, value string) error {
	file, err := os.OpenFile(g.file(name), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = file.WriteString(value)
	return err
}
