package sdk

import (
	"slices"
	"strings"
)

// language is how Python or TypeScript spells types, names and comments.
type language struct {
	extension string

	text, integer, number, boolean, null string
	// These are formats, with %s for the element or the values.
	list, listParam, dict, literal string
	literalSeparator               string

	// identifier turns the name of an action or a parameter into one that the language allows.
	identifier func(string) string
	// escape keeps a text from ending the comment that it is in.
	escape *strings.Replacer
}

func python() language {
	keywords := strings.Fields(`and as assert async await break class continue def del elif else except finally for
		from global if import in is lambda nonlocal not or pass raise return try while with yield`)
	return language{
		extension: "py", text: "str", integer: "int", number: "float", boolean: "bool", null: "None",
		// A Sequence would let a lone string pass for a list of strings.
		list: "list[%s]", listParam: "list[%s]", dict: "dict[str, %s]", literal: "Literal[%s]", literalSeparator: ", ",
		identifier: func(name string) string {
			if slices.Contains(keywords, name) {
				return name + "_"
			}
			return strings.ReplaceAll(name, ".", "_")
		},
		escape: strings.NewReplacer(`\`, `\\`, `"""`, `\"\"\"`),
	}
}

func typeScript() language {
	return language{
		extension: "ts", text: "string", integer: "number", number: "number", boolean: "boolean", null: "null",
		list: "Array<%s>", listParam: "ReadonlyArray<%s>", dict: "Record<string, %s>", literal: "%s",
		literalSeparator: " | ",
		identifier: func(name string) string {
			words := strings.FieldsFunc(name, func(r rune) bool { return r == '.' || r == '_' })
			for i := 1; i < len(words); i++ {
				words[i] = strings.ToUpper(words[i][:1]) + words[i][1:]
			}
			return strings.Join(words, "")
		},
		escape: strings.NewReplacer("*/", `*\/`),
	}
}

// doc fits a text into a comment. It breaks the text at spaces, and indents each line but the first.
func (l language) doc(indent, text string) string {
	const width = 88
	var wrapped strings.Builder
	used := 0
	for word := range strings.FieldsSeq(l.escape.Replace(text)) {
		switch {
		case used == 0:
		case used+len(word) >= width:
			wrapped.WriteString("\n" + indent)
			used = 0
		default:
			wrapped.WriteString(" ")
		}
		wrapped.WriteString(word)
		used += len(word) + 1
	}
	return wrapped.String()
}
