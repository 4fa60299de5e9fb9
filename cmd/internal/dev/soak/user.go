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
	rng    *rand.Rand
	conn   *trackedConn
	scene  string
	serial int
	// workspace is where its requests are made. The one of its own name is used by no other client.
	workspace string
}

func (s *soak) newUser(name string, stream uint64) *user {
	return &user{soak: s, name: name, rng: rand.New(rand.NewPCG(s.Seed, stream))}
}

type scene struct {
	name string
	play func(*user)
}

// slowScene is played seldom, because it would otherwise take most of the time.
var slowScene = scene{"overload a connection", (*user).overload}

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
	{"stop a workspace", (*user).stopWorkspaces},
	{"pass a limit in a process", func(u *user) { u.passLimit(processKind) }},
	{"pass a limit in a terminal", func(u *user) { u.passLimit(terminalKind) }},
	{"pass a limit in a shell", (*user).passLimitInShell},
	{"ask a question", (*user).askQuestion},
	{"pull an exec", (*user).pullExec},
	{"vanish", (*user).vanish},
	{"stop reading", (*user).stall},
	{"send garbage", (*user).garbage},
}

func (u *user) play(lap context.Context) {
	for lap.Err() == nil {
		scene := pick(u, scenes...)
		if u.oneIn(100) {
			scene = slowScene
		} else if u.oneIn(200) {
			scene = pick(u, costlyScenes...)
		}
		u.scene, u.workspace = scene.name, pick(u, "", "shared", u.name)
		scene.play(u)
		u.count("scenes: "+scene.name, 1)
		if u.oneIn(8) {
			u.disconnect()
		}
	}
	u.disconnect()
}

func (u *user) failf(format string, args ...any) {
	u.check(fmt.Errorf("%s (%s): %s", u.name, u.scene, fmt.Sprintf(format, args...)))
}

func (u *user) oneIn(n int) bool { return u.rng.IntN(n) == 0 }

// upTo returns 1 to n, most often something small.
func (u *user) upTo(n int) int { return 1 + u.rng.IntN(1+u.rng.IntN(n)) }

func pick[T any](u *user, choices ...T) T { return choices[u.rng.IntN(len(choices))] }

// tag names a child, so that it can be found when the reply to its start is lost.
func (u *user) tag() string {
	u.serial++
	return fmt.Sprintf("soak-%s-%d.", u.name, u.serial)
}

func (u *user) connection() *trackedConn {
	if u.conn == nil || u.conn.lost {
		u.conn = u.dial()
	}
	return u.conn
}

func (u *user) disconnect() {
	if u.conn != nil {
		u.conn.finish()
	}
}

// begin sends requests on a new connection, and returns once they have started.
func (u *user) begin(requests ...messages.Request) (*trackedConn, []*call) {
	conn := u.dial()
	calls := conn.send(requests...)
	conn.collect(conn.send(&messages.Ping{})...)
	return conn, calls
}

// exchange makes a request once, and leaves the reply unchecked.
func (u *user) exchange(request messages.Request) *call {
	conn := u.connection()
	sent := conn.send(request)[0]
	conn.collect(sent)
	return sent
}

// exchangeWithRetry is exchange, repeated after each outage.
func (u *user) exchangeWithRetry(request messages.Request) *call {
	for {
		if sent := u.exchange(request); !client.Interrupted(sent.err) {
			return sent
		}
	}
}

// ask makes a request once. Its error is one of those allowed, or else it is client.Interrupted.
func ask[R any](u *user, request messages.RequestFor[R], allowed ...messages.Code) (*R, error) {
	return checkReply[R](u, u.exchange(request), allowed...)
}

// askWithRetry is ask, repeated after each outage.
func askWithRetry[R any](u *user, request messages.RequestFor[R], allowed ...messages.Code) (*R, error) {
	return checkReply[R](u, u.exchangeWithRetry(request), allowed...)
}

// must is askWithRetry for a request that cannot fail.
func must[R any](u *user, request messages.RequestFor[R]) *R {
	reply, _ := askWithRetry(u, request) // no error is allowed
	return reply
}

func checkReply[R any](u *user, sent *call, allowed ...messages.Code) (*R, error) {
	reply, err := client.Decode[R](sent.line, sent.err)
	expected := slices.ContainsFunc(allowed, func(code messages.Code) bool { return errors.Is(err, code) })
	if err != nil && !expected && !client.Interrupted(err) {
		u.failf("%v got %s", sent, sent.line)
	}
	return reply, err
}

func millis(n int) *messages.Millis { return new(messages.Millis(n)) }

// longTimeout is a timeout that a healthy daemon never reaches, and that is shorter than testdaemon.Patience.
const longTimeout = 20000
