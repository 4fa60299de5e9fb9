package config

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/deskbrid/deskbrid/messages"
)

const everyKey = `
[process]
max_tracked = 7
capture_stdio = true
stop_timeout_ms = 0
buffer_size = "1.5 mb"

[terminal]
max_sessions = 3
buffer_size = 2048
scrollback = 10_000

[confirm]
actions = ["process.start"]
patterns = ['\brm\s']
timeout_ms = 500

[audit]
path = "log/audit.jsonl"

[history]
enabled = false
path = "runs"
max_size = "5GB"
max_age_days = 7
max_run_size = 4096
`

func parse(text string) (messages.Config, error) {
	return Source{Path: "/etc/deskbrid/config.toml", Text: []byte(text)}.Parse()
}

func TestEveryKeyIsRead(t *testing.T) {
	want := messages.Config{
		Process:  messages.ProcessConfig{MaxTracked: 7, CaptureStdio: true, BufferSize: 3 << 19},
		Terminal: messages.TerminalConfig{MaxSessions: 3, BufferSize: 2048, Scrollback: 10000},
		Confirm: messages.ConfirmConfig{
			Actions: []string{"process.start"}, Patterns: []messages.Pattern{`\brm\s`}, TimeoutMs: 500,
		},
		Audit:   messages.AuditConfig{Path: "/etc/deskbrid/log/audit.jsonl"},
		History: messages.HistoryConfig{Path: "/etc/deskbrid/runs", MaxSize: 5 << 30, MaxAgeDays: 7, MaxRunSize: 4096},
	}
	for _, text := range []string{everyKey, "\ufeff" + strings.ReplaceAll(everyKey, "\n", "\r\n")} {
		if got, err := parse(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v", got, err)
		}
	}
}

func TestAbsentKeysKeepTheirDefaults(t *testing.T) {
	t.Setenv("HOME", "/home/u")
	want := messages.DefaultConfig()
	want.Terminal.BufferSize, want.Audit.Path = 128<<10, "/home/u/audit"
	got, err := parse("terminal.buffer_size = '128KB'\naudit = { path = '~/audit' }\n[process]\n")
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestErrorsNameTheFileAndTheKey(t *testing.T) {
	for text, want := range map[string]string{
		"[process]\nmax_traked = 1": "unknown key process.max_traked; did you mean process.max_tracked?",

		"[Process]\nMax_Tracked = 1":                 "did you mean process.max_tracked?",
		"[terminals]\nscrollback = 1":                "did you mean terminal.scrollback?",
		"max_sessions = 1":                           "did you mean terminal.max_sessions?",
		"process.stop_timeout = 1":                   "did you mean process.stop_timeout_ms?",
		"audit.colour = 1":                           "unknown key audit.colour; the keys are audit.path",
		"[daemon]":                                   "unknown key daemon",
		"[[process]]":                                "write it as a table: [process]",
		"process.max_tracked = 0":                    "process.max_tracked must be an integer from 1 to 1000000, not 0",
		"process.max_tracked = '5'":                  `not the string "5"`,
		"process.capture_stdio = 1":                  "process.capture_stdio must be true or false",
		"terminal.buffer_size = '65MB'":              "terminal.buffer_size must be a size",
		"terminal.buffer_size = 'big'":               "terminal.buffer_size must be a size",
		"terminal.buffer_size = 64KB":                "terminal.buffer_size",
		"confirm.actions = 'process.start'":          "confirm.actions must be an array of strings",
		"confirm.actions = ['process.strat']":        `did you mean "process.start"?`,
		"confirm.actions = ['confirmation.confirm']": "confirm.actions cannot have confirmation.confirm",
		"confirm.patterns = ['(']":                   `confirm.patterns has "(", which is not a Go regular expression`,
		"confirm.patterns = ['']":                    "confirm.patterns has an empty pattern",
		`confirm.patterns = ["\brm\b"]`:              "single quotes",
		"audit.path = '$HOME/audit'":                 "only a leading ~/ is expanded",
		"history.max_size = '10KB'":                  "history.max_size must be a size of at least 1MB",
		"[hosts.box]":                                "hosts.box.command must name a program",
		"hosts.'a.b'.command = []":                   `hosts."a.b".command must name a program`,
		"hosts.box.command = 'docker exec'":          "hosts.box.command must be an array of strings",
		"hosts.box.comand = ['docker']":              "unknown key hosts.box.comand; did you mean hosts.box.command?",
		"hosts.box = ['docker']":                     "unknown key hosts.box; the keys are hosts.NAME.command",
		"\n\n[process":                               "line 3",
	} {
		_, err := parse(text)
		if err == nil || !strings.HasPrefix(err.Error(), "/etc/deskbrid/config.toml: ") ||
			!strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestOnlyAnExplicitFileMustExist(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("XDG_CONFIG_HOME", dir)
	t.Chdir(dir)
	if source, err := Read(""); err != nil || source.Path != "" {
		t.Errorf("without a file: %+v, %v", source, err)
	}
	for _, bad := range []string{"missing.toml", dir, "/dev/zero"} {
		if _, err := Read(bad); err == nil || !strings.Contains(err.Error(), bad) {
			t.Errorf("%s: %v", bad, err)
		}
	}
	want := Source{Path: filepath.Join(dir, "deskbrid/config.toml"), Text: []byte(everyKey)}
	if err := os.Mkdir("deskbrid", 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(want.Path, want.Text, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, explicit := range []string{"", "deskbrid/config.toml"} {
		if source, err := Read(explicit); err != nil || !reflect.DeepEqual(source, want) {
			t.Errorf("%q: %+v, %v", explicit, source, err)
		}
	}
}

func TestTheManualHasEveryKeyAndAnExampleThatParses(t *testing.T) {
	page, err := os.ReadFile("../../../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	for key := range settingsOf(new(messages.Config), "") {
		if !strings.Contains(string(page), "| `"+key+"` |") {
			t.Errorf("%s has no row", key)
		}
	}
	example := regexp.MustCompile("(?s)```toml\n(.*?)```").FindSubmatch(page)
	if config, err := parse(string(example[1])); err != nil || len(config.Confirm.Patterns) == 0 {
		t.Errorf("got %+v, %v", config, err)
	}
}

func TestHistoryGoesToTheUsersStateFolder(t *testing.T) {
	for variables, want := range map[[2]string]string{
		{"/state", "/home/u"}: "/state/deskbrid",
		{"state", "/home/u"}:  "/home/u/.local/state/deskbrid",
		{"", ""}:              "",
	} {
		t.Setenv("XDG_STATE_HOME", variables[0])
		t.Setenv("HOME", variables[1])
		if got := StateDir(); got != want {
			t.Errorf("%q gave %q", variables, got)
		}
	}
}
