package messages

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestPrintable(t *testing.T) {
	for in, want := range map[string]string{
		"café 日本 👩\u200d💻 \ufffd": "café 日本 👩\u200d💻 \ufffd",
		"a\tb\r\n":                `a\tb\r\n`,
		"\x1b]0;title\a\x00\x7f":  `\x1b]0;title\a\x00\x7f`,
		"\u009b2J":                `\u009b2J`,
		"\x9b2J \xe2\x82":         `\x9b2J \xe2\x82`,
		"a\u202eb\u2066c\u2028":   `a\u202eb\u2066c\u2028`,
	} {
		if got := Printable(in); got != want {
			t.Errorf("Printable(%q) = %q; want %q", in, got, want)
		}
	}
}

func TestCommandLineQuotesOnlyWhatNeedsIt(t *testing.T) {
	for want, words := range map[string][]string{
		`/bin/ls -l --color=auto café`: {"/bin/ls", "-l", "--color=auto", "café"},
		`sh -c 'echo $A' ''`:           {"sh", "-c", "echo $A", ""},
		`'A=b' C=d`:                    {"A=b", "C=d"},
	} {
		if got := CommandLine(words[0], words[1:]); got != want {
			t.Errorf("got %s; want %s", got, want)
		}
	}
}

func TestAShellReadsCommandLineBack(t *testing.T) {
	words := []string{"", "it's", "''", "a\nb", "\xff", "{a,b}", "$(echo x)", "日本"}
	for c := byte(1); c < 128; c++ {
		words = append(words, string(c), "a"+string(c)+"b")
	}
	out, err := exec.Command("/bin/sh", "-c", CommandLine("printf", append([]string{`%s\0`}, words...))).Output()
	if got := strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00"); err != nil || !slices.Equal(got, words) {
		t.Errorf("the shell saw %q, %v", got, err)
	}
}
