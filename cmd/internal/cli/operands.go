package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/deskbrid/deskbrid/messages"
)

// operandsOf returns the parameters that words without a flag fill, in order: the required ones, and then
// what the action runs or writes. An action that has none of those takes one word, for any parameter that it fits.
func operandsOf(action *messages.Action) (params []messages.Param, oneOf bool) {
	params = slices.DeleteFunc(slices.Clone(action.Params), func(p messages.Param) bool { return !p.Required })
	for _, name := range []string{"command", "data"} {
		if p, ok := find(action.Params, name); ok {
			if !p.Required {
				params = append(params, p)
			}
			break
		}
	}
	if p, ok := find(action.Params, "args"); ok {
		params = append(params, p)
	}
	if len(params) > 0 {
		return params, false
	}
	return slices.DeleteFunc(slices.Clone(action.Params), func(p messages.Param) bool {
		return p.Kind != messages.KindString && (p.Kind != messages.KindInteger || p.Millis)
	}), true
}

// synopsis is the operands as the help shows them.
func synopsis(action *messages.Action) string {
	params, oneOf := operandsOf(action)
	var words []string
	for _, p := range params {
		word := strings.ToUpper(p.Name)
		if p.Kind == messages.KindStrings {
			word += "..."
		}
		if !p.Required && !oneOf {
			word = "[" + word + "]"
		}
		if p.Name == "command" {
			word = "[--] " + word
		}
		words = append(words, word)
	}
	if oneOf && words != nil {
		return "[" + strings.Join(words, " | ") + "]"
	}
	return strings.Join(words, " ")
}

// addOperands gives words to the operands that m lacks.
func addOperands(m members, action *messages.Action, words []string) (err error) {
	params, oneOf := operandsOf(action)
	for i, p := range params {
		if len(words) == 0 || m[p.Name] != nil {
			continue
		}
		switch {
		case p.Kind == messages.KindStrings:
			m[p.Name], err = array(p, splitNames(p, words))
			return err
		case p.Name == "command" && !takes(action, "args") && len(words) > 1:
			// A shell will parse the command, so it is quoted to give the same words that the caller's shell made.
			words = []string{messages.CommandLine(words[0], words[1:])}
		}
		value, err := scalar(p, words[0])
		if err != nil && oneOf && i+1 < len(params) {
			continue
		} else if err != nil {
			return err
		}
		m[p.Name], words = value, words[1:]
		if oneOf {
			break
		}
	}
	if len(words) > 0 {
		return fmt.Errorf("too many arguments: beside flags, %s takes %s",
			action.Name, cmp.Or(synopsis(action), "none"))
	}
	return nil
}

// checkBraces catches what a shell makes of an unquoted {"a":1,"b":2}: the words a:1 and b:2.
func checkBraces(action *messages.Action, words []string) error {
	if len(words) < 2 || slices.ContainsFunc(words[:2], func(word string) bool {
		name, _, colon := strings.Cut(word, ":")
		return !colon || !takes(action, name) && name != "type"
	}) {
		return nil
	}
	return errors.New("the shell has expanded the braces: put single quotes around the whole { … }")
}
