package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/deskbrid/deskbrid/messages"
)

// flagName is a parameter's name as a flag. It is also how flags are matched, so --max_bytes and --ready.port work.
func flagName(name string) string { return dashes.Replace(name) }

var dashes = strings.NewReplacer("_", "-", ".", "-")

// paramFlag is the flag for a parameter, or for one field of a parameter that is an object.
type paramFlag struct {
	param  messages.Param
	parent string
	given  []string
}

func flagsOf(action *messages.Action) (flags []*paramFlag) {
	for _, p := range paramsOf(action) {
		if p.Name == "workspace" {
			continue // Every command has that flag.
		}
		flags = append(flags, &paramFlag{param: p})
		for _, field := range p.Fields {
			flags = append(flags, &paramFlag{param: field, parent: p.Name})
		}
	}
	return flags
}

func registerFlags(cmd *cobra.Command, action *messages.Action, flags []*paramFlag) {
	cmd.Flags().SortFlags = false
	cmd.Flags().SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(flagName(name))
	})
	for _, f := range flags {
		if flag := cmd.Flags().VarPF(f, f.name(), "", f.usage()); f.param.Kind == messages.KindBoolean {
			flag.NoOptDefVal = "true"
		}
		// Registering cannot fail: the flag exists and has no completion yet.
		_ = cmd.RegisterFlagCompletionFunc(f.name(), completeParam(action, f.param))
	}
}

func addFlags(m members, flags []*paramFlag) error {
	for _, f := range flags {
		if err := f.addTo(m); err != nil {
			return err
		}
	}
	return nil
}

// Flags gives a command the flags for the named parameters of a start. The function that it returns makes the request
// for a program from them.
func Flags(
	cmd *cobra.Command, action *messages.Action, names ...string,
) func(program string) (messages.Envelope, error) {
	flags := slices.DeleteFunc(flagsOf(action), func(f *paramFlag) bool {
		return !slices.Contains(names, cmp.Or(f.parent, f.param.Name))
	})
	registerFlags(cmd, action, flags)
	return func(program string) (messages.Envelope, error) {
		m := members{"type": encode(action.Name), "command": encode(program)}
		if err := cmp.Or(addFlags(m, flags), addWorkspace(cmd, action, m)); err != nil {
			return messages.Envelope{}, err
		}
		return messages.Decode(encode(m))
	}
}

func (f *paramFlag) name() string {
	return flagName(strings.TrimPrefix(f.parent+"."+f.param.Name, "."))
}

// Set only collects the value. It is checked later, because the flag library's errors quote the value.
func (f *paramFlag) Set(text string) error {
	f.given = append(f.given, text)
	return nil
}

func (f *paramFlag) String() string { return f.param.Default }

// Type is the placeholder in the help. Cobra goes on completing a flag that was given if this has "Array" in it.
func (f *paramFlag) Type() string {
	switch p := f.param; {
	case p.Kind == messages.KindBoolean:
		return "bool"
	case p.Kind == messages.KindStrings, p.Kind == messages.KindMap:
		return "stringArray"
	case p.Kind == messages.KindObject:
		return "key=value"
	case p.Enum != nil:
		return strings.Join(p.Enum, "|")
	case p.Millis:
		return "time"
	case isSize(p):
		return "size"
	case p.Kind == messages.KindInteger:
		return "int"
	case p.Kind == messages.KindNumber:
		return "number"
	}
	return "string"
}

func (f *paramFlag) usage() string {
	switch p := f.param; {
	case p.Name == "args":
		return "one `argument` a flag; or put them after -- and the program"
	case p.Kind == messages.KindStrings:
		return p.Doc + "; a `list` with commas"
	case p.Kind == messages.KindMap:
		return p.Doc + "; one `NAME=value` a flag"
	case p.Name == "limits":
		return p.Doc + "; one `name=value` a flag"
	case isMoment(p):
		return p.Doc + "; or a date, or an `age` such as 90m or 7d"
	case f.parent == "ready":
		return "ready when " + p.Doc
	default:
		return p.Doc
	}
}

// addTo stores the flag's value in m, replacing any value that was given in braces.
func (f *paramFlag) addTo(m members) error {
	if f.given == nil {
		return nil
	}
	p, last := f.param, f.given[len(f.given)-1]
	var err error
	switch {
	case f.parent != "":
		value, err := scalar(p, last)
		if err != nil {
			return err
		}
		return merge(m, f.parent, members{p.Name: value})
	case p.Kind == messages.KindStrings:
		m[p.Name], err = array(p, splitNames(p, f.given))
	case p.Kind == messages.KindMap, p.Kind == messages.KindObject:
		for _, text := range f.given {
			more, err := parsePair(p, text)
			if err == nil {
				err = merge(m, p.Name, more)
			}
			if err != nil {
				return err
			}
		}
	default:
		m[p.Name], err = scalar(p, last)
	}
	return err
}

// parsePair reads name=value or a whole { … }. In a map, a name alone stands for the caller's variable.
func parsePair(object messages.Param, text string) (members, error) {
	if opensObject(text) {
		return objectFromText(object, text)
	}
	name, value, ok := strings.Cut(text, "=")
	if !ok && object.Kind == messages.KindMap {
		value, ok = os.LookupEnv(name)
	}
	if !ok {
		return nil, fmt.Errorf("--%s takes name=value", flagName(object.Name))
	}
	p, known := member(object, name)
	if !known {
		return members{name: unknownValue}, nil
	}
	raw, err := scalar(p, value)
	return members{name: raw}, err
}

// merge adds to the object that m holds under name.
func merge(m members, name string, more members) error {
	var object members
	if m[name] != nil && json.Unmarshal(m[name], &object) != nil {
		return fmt.Errorf("%s must be an object", name)
	}
	all := members{}
	maps.Copy(all, object)
	maps.Copy(all, more)
	m[name] = encode(all)
	return nil
}
