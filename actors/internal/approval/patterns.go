package approval

import (
	"regexp"
	"slices"
	"strings"

	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/messages"
)

// maxSummary bounds what a person is asked to read.
const maxSummary = 4 << 10

// Patterns is confirm.patterns. It is safe in any goroutine.
type Patterns []*regexp.Regexp

// Compile takes patterns that have been checked.
func Compile(patterns []messages.Pattern) (compiled Patterns) {
	for _, pattern := range patterns {
		compiled = append(compiled, pattern.Regexp())
	}
	return compiled
}

func (ps Patterns) match(text string) bool {
	return slices.ContainsFunc(ps, func(re *regexp.Regexp) bool { return re.MatchString(text) })
}

// SlowOn reports whether matching this many bytes would take too long for an actor's own goroutine.
func (ps Patterns) SlowOn(bytes int) bool { return len(ps) > 0 && bytes > 4<<10 }

// reviewRequest returns the hold that a call needs because of its effect, or nil if it may go ahead.
func (ps Patterns) reviewRequest(call *messages.Call, effect messages.Effect) *Hold {
	text := inputText(effect.Input)
	if call.RequireConfirmation || effect.Program != nil && ps.matchProgram(*effect.Program) ||
		text != "" && ps.match(text) {
		return &Hold{Call: call, Summary: ps.shorten(summarize(call.Action, effect)), Cwd: cwdOf(effect.Program)}
	}
	return nil
}

// sizeOf returns how many bytes of an effect the patterns search.
func sizeOf(effect messages.Effect) int {
	size := len(inputText(effect.Input))
	if p := effect.Program; p != nil {
		size += len(p.Command) + len(p.Args)
		for _, arg := range p.Args {
			size += len(arg)
		}
	}
	return size
}

// matchProgram tries the words unquoted too, since a pattern is written without regard to how a shell would need them.
func (ps Patterns) matchProgram(p messages.Program) bool {
	return ps.match(strings.Join(append([]string{p.Command}, p.Args...), " ")) ||
		ps.match(p.Line())
}

// ReviewRestart returns the hold that a service's restart needs, or nil if it may go ahead.
// A restart is held whenever the start of the same program would be.
func (ps Patterns) ReviewRestart(call *messages.Call, name string, program messages.Program) *Hold {
	if call.Confirmed || !call.RequireConfirmation && !ps.matchProgram(program) {
		return nil
	}
	summary := name + ": " + summarize(call.Action, messages.Effect{Program: &program})
	return &Hold{Call: call, Summary: ps.shorten(summary), Cwd: cwdOf(&program)}
}

// cwdOf returns the directory in which a program would start, or "" if there is no program.
func cwdOf(p *messages.Program) string {
	if p == nil {
		return ""
	}
	return (*host.Program)(p).Dir()
}

func inputText(input *messages.Input) string {
	if input == nil {
		return ""
	}
	return input.Command + input.Data
}

// summarize says what a request would do. The values of its variables are left out, as they may be secrets.
func summarize(action *messages.Action, effect messages.Effect) string {
	summary := strings.TrimSpace(action.Name + " " + effect.Target + " " + string(effect.Signal))
	if p := effect.Program; p != nil {
		summary = p.Line()
		if p.Cwd != "" {
			summary += " (in " + p.Cwd + ")"
		}
	}
	if text := inputText(effect.Input); text != "" {
		summary += " with input: " + text
	}
	return summary
}

// shorten fits a summary to maxSummary, and keeps in view the text that a pattern has matched.
func (ps Patterns) shorten(summary string) string {
	const half, lead = maxSummary / 2, 256
	if len(summary) <= maxSummary {
		return summary
	}
	for _, pattern := range ps {
		if at := pattern.FindStringIndex(summary); at != nil && at[0] > half+lead {
			head, rest := summary[:at[0]-lead], summary[at[0]-lead:]
			return messages.Clip(head, half) + " " + strings.ToValidUTF8(messages.Clip(rest, half), "")
		}
	}
	return messages.Clip(summary, maxSummary)
}
