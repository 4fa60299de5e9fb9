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
	// maxResult is less than any client cuts a result at.
	maxResult = 8 << 10
	// maxText is how much of that is for output, so that the rest has room for notes and news.
	maxText = 6 << 10
	maxLine = 600
)

// coreResult is the result of a core tool. Its notes come before its sections, so that output cannot pass for a note.
type coreResult struct {
	head        string // name=value pairs
	notes, news []string
	sections    string
	// rest is the call that fetches what has to be cut from the sections.
	rest       string
	reported   reported
	failed     bool
	nothingYet bool // it is a run's timeout, with no output
}

func (r *coreResult) add(name string, value any) {
	if text, ok := value.(string); ok {
		value = clipShort(text)
	}
	shown := string(encode(value))
	if shown != `""` {
		shown = word([]byte(shown))
	}
	r.head = strings.TrimSpace(r.head + " " + name + "=" + shown)
}

func (r *coreResult) notef(format string, args ...any) {
	r.notes = append(r.notes, fmt.Sprintf(format, args...))
}

var padding = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m) +$`) })

// section adds a text without its trailing spaces and blank lines, unless nothing else is in it.
func (r *coreResult) section(name, text string) {
	if text = strings.TrimRight(padding().ReplaceAllString(text, ""), "\n"); text != "" {
		r.sections += "\n--- " + name + "\n" + text
	}
}

func (r *coreResult) String() string {
	text := messages.Clip(r.head, 3*maxLine)
	for _, note := range r.notes {
		text += "\nnote: " + messages.Clip(note, maxLine)
	}
	for _, sentence := range r.news {
		text += "\nmeanwhile: " + messages.Clip(sentence, maxLine)
	}
	text = messages.Clip(text, maxResult-maxLine)
	if len(text)+len(r.sections) <= maxResult {
		return text + r.sections
	}
	cut := "\n[… cut to fit" + strings.TrimRight("; "+r.rest, "; ") + "]\n"
	half := max(0, maxResult-len(text)-len(cut)) / 2
	return text + strings.ToValidUTF8(r.sections[:half], "") + cut + lastBytes(r.sections, half)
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

func failed(err error) *coreResult {
	failure, remedy := explain(err, coreRemedies)
	r := &coreResult{head: fmt.Sprintf("%s: %s", failure.Code, messages.Clip(failure.Message, 2*maxLine)), failed: true}
	if remedy != "" {
		r.notef("%s", strings.ReplaceAll(remedy, "%s_list", "status"))
	}
	return r
}
