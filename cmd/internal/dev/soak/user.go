package soak

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/messages"
)

// user is one client. It touches only what it started, so it knows what each reply must say.
type user struct {
	*soak
	name   string
	dice   *rand.Rand
	link   *link
	scene  string
	serial int
}

func (s *soak) newUser(name string, stream uint64) *user {
	return &user{soak: s, name: name, dice: rand.New(rand.NewPCG(s.Seed, stream))}
}

type scene struct {
	name string
	play func(*user)
}

// costly is played seldom, or it would take most of the time.
var costly = scene{"overload a connection", (*user).overload}

var scenes = []scene{
	{"flood a terminal", func(u *user) { u.flood(terminalKind) }},
	{"flood a pipe", func(u *user) { u.flood(processKind) }},
	{"echo on a terminal", func(u *user) { u.echo(terminalKind) }},
	{"echo on a pipe", func(u *user) { u.echo(processKind) }},
	{"kill a stubborn terminal", func(u *user) { u.stubborn(terminalKind) }},
	{"stop a stubborn process", func(u *user) { u.stubborn(processKind) }},
	{"run a process", (*user).runProcess},
	{"run in a shell", (*user).runInShell},
	{"keep a service", (*user).keepService},
	{"vanish", (*user).vanish},
	{"stop reading", (*user).stall},
	{"send garbage", (*user).garbage},
}

func (u *user) play(lap context.Context) {
	for lap.Err() == nil {
		scene := pick(u, scenes...)
		if u.oneIn(100) {
			scene = costly
		}
		u.scene = scene.name
		scene.play(u)
		u.count("scenes: "+scene.name, 1)
		if u.oneIn(8) {
			u.leave()
		}
	}
	u.leave()
}

func (u *user) failf(format string, args ...any) {
	u.check(fmt.Errorf("%s (%s): %s", u.name, u.scene, fmt.Sprintf(format, args...)))
}

func (u *user) oneIn(n int) bool { return u.dice.IntN(n) == 0 }

// upTo returns 1 to n, most often something small.
func (u *user) upTo(n int) int { return 1 + u.dice.IntN(1+u.dice.IntN(n)) }

func pick[T any](u *user, choices ...T) T { return choices[u.dice.IntN(len(choices))] }

// tag names a child, so that it can be found when the reply to its start is lost.
func (u *user) tag() string {
	u.serial++
	return fmt.Sprintf("soak-%s-%d.", u.name, u.serial)
}

func (u *user) connection() *link {
	if u.link == nil || u.link.lost {
		u.link = u.dial()
	}
	return u.link
}

func (u *user) leave() {
	if u.link != nil {
		u.link.finish()
	}
}

// ask makes a request once. Its error is one of those allowed, or else it is client.Interrupted.
func ask[R any](u *user, request messages.RequestFor[R], allowed ...messages.Code) (*R, error) {
	l := u.connection()
	sent := l.send(request)[0]
	l.collect(sent)
	return judge[R](u, sent, allowed...)
}

// insist is ask, again after each outage.
func insist[R any](u *user, request messages.RequestFor[R], allowed ...messages.Code) (*R, error) {
	for {
		if reply, err := ask(u, request, allowed...); !client.Interrupted(err) {
			return reply, err
		}
	}
}

// must is insist for a request that cannot fail.
func must[R any](u *user, request messages.RequestFor[R]) *R {
	reply, _ := insist(u, request) // no error is allowed
	return reply
}

func judge[R any](u *user, a *answer, allowed ...messages.Code) (*R, error) {
	reply, err := client.Decode[R](a.line, a.err)
	expected := slices.ContainsFunc(allowed, func(code messages.Code) bool { return errors.Is(err, code) })
	if err != nil && !expected && !client.Interrupted(err) {
		u.failf("%v got %s", a, a.line)
	}
	return reply, err
}

func millis(n int) *messages.Millis { return new(messages.Millis(n)) }

// long is a timeout that a healthy daemon never reaches, and that ends before patience does.
const long = 20000
