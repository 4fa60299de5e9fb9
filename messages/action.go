// Package messages is deskbrid's protocol: requests, replies, events, error
// codes, and the table of actions from which decoding, validation, the command
// line, the MCP tools and the reference page are derived.
//
// A request's parameters are the fields of its struct, described by tags:
//
//	json      the parameter's name
//	doc       what it means
//	required  "true" if it must be given
//	default   the value that the daemon uses when it is absent
//	range     "min,max" for a number
//	enum      the allowed strings, matched in any letter case
//
// A field is a pointer where its zero value and its absence differ.
package messages

import (
	"reflect"
	"slices"
	"strings"
	"sync"
)

// Protocol is the version of the wire protocol.
const Protocol = 1

// Request is a pointer to one of this package's request structs.
type Request interface {
	replyType() reflect.Type
}

// RequestFor is a Request whose reply is an R.
type RequestFor[R any] interface {
	Request
	reply() *R
}

// returns ties the request that embeds it to its reply type.
type returns[R any] struct{}

func (*returns[R]) reply() *R               { return new(R) }
func (*returns[R]) replyType() reflect.Type { return reflect.TypeFor[R]() }

// Done is the reply that has no fields.
type Done struct{}

// Trait is a set of facts about an action.
type Trait uint16

// The traits of actions.
const (
	// Query actions only read or wait: they are cancelled when their client
	// leaves, and can be tried again.
	Query Trait = 1 << iota
	// Audited actions start, write to, signal, stop, delete, take over, answer, confirm or deny something.
	Audited
	// Destructive actions can destroy work, or run something that does.
	Destructive
	// Agent actions are the ones offered to a model as tools.
	Agent
	// Starts actions start a program.
	Starts
	// Stops actions end a child. They work even when its actor has failed for good.
	Stops
	// Repeatable actions do no harm if they are handled twice, so a restarted actor is given again the ones that it
	// had parked. Every Query is repeatable. Any other parked request fails with the code internal.
	Repeatable
	// ReviewedByHandler actions are held for confirmation by the actor that handles them, because only it knows
	// the line typed so far, or the program to restart. Any other request is reviewed before it is routed.
	ReviewedByHandler
	// Subscribes actions last as long as their connection does, and most make the daemon send events on it.
	Subscribes
	// ForPerson actions stand for a person's decision, so they are refused to the programs that the daemon has started.
	ForPerson
)

// Handler names the kind of actor that handles an action. Requests are routed by it.
type Handler string

// The handlers. A request for one child reaches its actor through the supervisor of that kind of child.
const (
	ByRoot      Handler = "root"
	ByApprovals Handler = "approvals"
	ByEvents    Handler = "events"
	ByProcesses Handler = "processes" // the supervisor
	ByProcess   Handler = "process"   // the actor of the pid in the request
	ByTerminals Handler = "terminals"
	ByTerminal  Handler = "terminal"
	ByServices  Handler = "services"
	ByService   Handler = "service"

	ByWorkspaces Handler = "workspaces"
	ByHistory    Handler = "history"
)

// Action is one row of the action table.
type Action struct {
	Name    string
	Traits  Trait
	Handler Handler
	// CoveredBy names a broader action. Listing that one in confirm.actions holds this one too.
	CoveredBy string
	// Includes names the narrower actions whose work it does. Listing any of them holds this one too.
	Includes []string

	Summary string // one line
	Doc     string // when to use it, and what to expect
	Example string // parameters, in the relaxed { key: value } form

	Params []Param // of the request
	Fields []Param // of the reply

	request   Request
	described *sync.Once
}

// describe fills in Params and Fields. That is put off until the action is used, since a command line uses only one.
func (a *Action) describe() *Action {
	if a != nil {
		a.described.Do(func() {
			a.Params, a.Fields = paramsOf(reflect.TypeOf(a.request).Elem()), paramsOf(a.request.replyType())
		})
	}
	return a
}

// Is reports whether the action has the trait, or any of several.
func (a *Action) Is(t Trait) bool { return a.Traits&t != 0 }

// HeldBy reports whether an entry of confirm.actions holds the action.
func (a *Action) HeldBy(listed string) bool {
	return listed == a.Name || listed == a.CoveredBy || slices.Contains(a.Includes, listed)
}

// Group is the part of the name before the dot, such as "process".
func (a *Action) Group() string {
	group, _, _ := strings.Cut(a.Name, ".")
	return group
}

// NewRequest returns an empty request of the action.
func (a *Action) NewRequest() Request {
	return reflect.New(reflect.TypeOf(a.request).Elem()).Interface().(Request)
}

// NewReply returns a pointer to an empty reply of the action.
func (a *Action) NewReply() any { return reflect.New(a.request.replyType()).Interface() }

var (
	byName = map[string]*Action{}
	byType = map[reflect.Type]*Action{}
)

func init() {
	for _, a := range table {
		a.described = new(sync.Once)
		byName[a.Name], byType[reflect.TypeOf(a.request)] = a, a
	}
}

// Actions returns the action table.
func Actions() []*Action {
	for _, a := range table {
		a.describe()
	}
	return slices.Clone(table)
}

// ActionNames returns the name of every action.
func ActionNames() []string {
	names := make([]string, len(table))
	for i, a := range table {
		names[i] = a.Name
	}
	return names
}

// Lookup returns the named action, or an unknown_action error that suggests one.
func Lookup(name string) (*Action, error) {
	if a := byName[name]; a != nil {
		return a.describe(), nil
	}
	if near := Nearest(name, ActionNames()); near != "" {
		return nil, UnknownAction.Errorf("unknown action %.64q; did you mean %q?", name, near)
	}
	return nil, UnknownAction.Errorf("unknown action %.64q; daemon.info lists the actions", name)
}

// ActionOf returns the action that r asks for.
func ActionOf(r Request) *Action { return byType[reflect.TypeOf(r)].describe() }
