package cli

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/deskbrid/deskbrid/cmd/internal/view"
	"github.com/deskbrid/deskbrid/messages"
)

const helpWidth = 80

const overview = `Each action sends one request to the daemon. The reply is a table or text on a
terminal, and one line of JSON when piped or given --json. The exit status is 0
for an ok reply, 1 for an error, 2 for wrong usage and 3 when no daemon answers.`

const firstSteps = `  deskbrid daemon --detach
  deskbrid terminal.create --name work
  deskbrid terminal.run work 'ls -l'
  deskbrid attach work
  deskbrid process.run --cwd . -- make test
  deskbrid process.signal { pid: 12345, signal: "HUP" }`

// heading is the title over an action's group.
func heading(action *messages.Action) string {
	switch group := action.Group(); group {
	case "process":
		return "Processes"
	case "history":
		return "History"
	case "ping", "daemon":
		return "The daemon"
	case "debug":
		return "Debugging"
	default:
		return strings.ToUpper(group[:1]) + group[1:] + "s"
	}
}

func description(action *messages.Action) string {
	text := action.Summary + ". " + action.Doc
	switch action.NewRequest().(type) {
	case *messages.EventSubscribe, *messages.EventUnsubscribe:
		text += " This command closes its connection after the reply; 'deskbrid events' keeps listening."
	case *messages.WorkspaceJoin, *messages.WorkspaceLeave:
		text += " This command closes its connection after the reply; 'deskbrid mcp --workspace' stays a member."
	case *messages.TerminalTake, *messages.TerminalRelease:
		text += " This command closes its connection after the reply; 'deskbrid attach --take' keeps the keyboard."
	case *messages.DebugTrace:
		text += " This command closes its connection after the reply; 'deskbrid-ctl trace' keeps listening."
	}
	return wrap(text, helpWidth)
}

// examples shows the table's example with flags, and in braces.
func examples(action *messages.Action) string {
	text := "  " + flagExample(action)
	if action.Example != "{}" {
		text += "\n  deskbrid " + action.Name + " '" + action.Example + "'"
	}
	return text
}

func flagExample(action *messages.Action) string {
	m, _ := parseObject(action.Params, []string{action.Example}) // a test parses every example
	words := []string{"deskbrid", action.Name}
	var program []string
	for _, p := range action.Params {
		var items []string
		var fields members
		switch raw, flag := m[p.Name], "--"+flagName(p.Name); {
		case raw == nil:
		case string(raw) == "true":
			words = append(words, flag)
		case p.Name == "command" && takes(action, "args"):
			program = []string{"--", quote(plainText(raw))}
		case json.Unmarshal(raw, &items) == nil:
			for _, item := range items {
				if p.Name == "args" {
					program = append(program, quote(item))
				} else {
					words = append(words, flag, quote(item))
				}
			}
		case json.Unmarshal(raw, &fields) == nil:
			for _, name := range slices.Sorted(maps.Keys(fields)) {
				words = append(words, flag, quote(name+"="+plainText(fields[name])))
			}
		default:
			words = append(words, flag, quote(plainText(raw)))
		}
	}
	return strings.Join(append(words, program...), " ")
}

// quote writes one word for bash.
func quote(word string) string {
	if messages.Printable(word) == word {
		return messages.CommandLine(word, nil)
	}
	quoted := strconv.Quote(word)
	return "$'" + strings.ReplaceAll(quoted[1:len(quoted)-1], "'", `\'`) + "'"
}

// wrap breaks a paragraph at spaces.
func wrap(text string, width int) string {
	var lines []string
	var used int
	for word := range strings.FieldsSeq(text) {
		if last, cells := len(lines)-1, view.Width(word); last >= 0 && used+cells < width {
			lines[last], used = lines[last]+" "+word, used+1+cells
		} else {
			lines, used = append(lines, word), cells
		}
	}
	return strings.Join(lines, "\n")
}
