package mcp

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/deskbrid/deskbrid/messages"
)

const (
	// maxAnswer is less than any client cuts a result at.
	maxAnswer = 8 << 10
	// maxText is how much of that is for output, so that the rest has room for notes and news.
	maxText = 6 << 10
	maxLine = 600
)

// answer is the result of a core tool. Its notes come before its sections, so that output cannot pass for a note.
type answer struct {
	head        string // name=value pairs
	notes, news []string
	sections    string
	// rest is the call that fetches what has to be cut from the sections.
	rest       string
	known      known
	failed     bool
	nothingYet bool // it is a run's timeout, with no output
}

func (a *answer) add(name string, value any) {
	if text, ok := value.(string); ok {
		value = brief(text)
	}
	shown := string(encode(value))
	if shown != `""` {
		shown = word([]byte(shown))
	}
	a.head = strings.TrimSpace(a.head + " " + name + "=" + shown)
}

func (a *answer) notef(format string, args ...any) {
	a.notes = append(a.notes, fmt.Sprintf(format, args...))
}

var padding = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m) +$`) })

// section adds a text without its trailing spaces and blank lines, unless nothing else is in it.
func (a *answer) section(name, text string) {
	if text = strings.TrimRight(padding().ReplaceAllString(text, ""), "\n"); text != "" {
		a.sections += "\n--- " + name + "\n" + text
	}
}

func (a *answer) String() string {
	text := messages.Clip(a.head, 3*maxLine)
	for _, note := range a.notes {
		text += "\nnote: " + messages.Clip(note, maxLine)
	}
	for _, sentence := range a.news {
		text += "\nmeanwhile: " + messages.Clip(sentence, maxLine)
	}
	text = messages.Clip(text, maxAnswer-maxLine)
	if len(text)+len(a.sections) <= maxAnswer {
		return text + a.sections
	}
	cut := "\n[… cut to fit" + strings.TrimRight("; "+a.rest, "; ") + "]\n"
	half := max(0, maxAnswer-len(text)-len(cut)) / 2
	return text + strings.ToValidUTF8(a.sections[:half], "") + cut + lastBytes(a.sections, half)
}

// lastBytes returns the end of a text, from the start of a character.
func lastBytes(text string, n int) string {
	from := max(0, len(text)-n)
	for from < len(text) && !utf8.RuneStart(text[from]) {
		from++
	}
	return text[from:]
}

var coreRemedies = map[messages.Code]string{
	messages.NotFound:     "status shows what there is.",
	messages.LimitReached: "status shows what is running; stop what you no longer need.",
	messages.Denied:       remedies[messages.Denied],
	messages.Internal:     "It may have taken effect: check with status before you call again.",
}

func failed(err error) *answer {
	failure, remedy := explain(err, coreRemedies)
	a := &answer{head: fmt.Sprintf("%s: %s", failure.Code, messages.Clip(failure.Message, 2*maxLine)), failed: true}
	if remedy != "" {
		a.notef("%s", strings.ReplaceAll(remedy, "%s_list", "status"))
	}
	return a
}
