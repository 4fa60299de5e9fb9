package mcp

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/deskbrid/deskbrid/messages"
)

// startCheck is how long a service that gives no sign of being ready must live to count as started.
const startCheck messages.Millis = 1000

func (u *coreCall) serve(ctx context.Context) (*coreResult, error) {
	if u.Name == "" {
		return nil, messages.InvalidParams.Errorf(`parameter "name" is required`)
	}
	row, err := u.findService(ctx, u.Name)
	name := messages.Service{Name: u.own(u.Name)}
	switch {
	case err != nil && (u.Command == "" || !errors.Is(err, messages.NotFound)):
	case u.Command == "" && row.State == messages.ServiceStarting:
		row, err = u.awaitChange(ctx, row.State)
	case u.Command == "" && (u.Port != 0 || u.Pattern != ""):
		err = messages.InvalidParams.Errorf(`"port" and "pattern" need "command"; only "name" restarts it as it was`)
	case u.Command == "":
		row, err = ask(ctx, u, &messages.ServiceRestart{Service: name, Timeout: u.timeLeft()})
	default:
		row, err = u.startService(ctx, row)
	}
	if err == nil && row.State == messages.ServiceReady && u.Port == 0 && u.Pattern == "" && row.Pid != nil {
		row, err = u.checkStart(ctx, row)
	}
	if err != nil {
		return nil, err
	}
	return u.describeService(ctx, row), nil
}

func (u *coreCall) findService(ctx context.Context, name string) (*messages.ServiceRow, error) {
	list, err := ask(ctx, u, &messages.ServiceList{Narrowed: u.narrowed()})
	if err != nil {
		return nil, err
	}
	for _, row := range list.Services {
		if row.Name == name {
			return &row, nil
		}
	}
	return nil, messages.NotFound.Errorf("there is no service %.64q; serve with a command starts one", name)
}

func (u *coreCall) startService(ctx context.Context, old *messages.ServiceRow) (*messages.ServiceRow, error) {
	// A model that learns of a crash at once mends it sooner than restarts would.
	start := &messages.ServiceStart{
		Service: messages.Service{Name: u.Name}, Command: u.Command, Environment: messages.Environment{Shell: true},
		TTY: true, Restart: messages.Never,
	}
	if u.Port != 0 {
		start.Ready = &messages.Ready{Port: u.Port}
	} else if u.Pattern != "" {
		start.Ready = &messages.Ready{Pattern: u.Pattern}
	}
	// A mistake must not cost the service that is running.
	if _, err := messages.Decode(messages.AppendRequest(nil, messages.Envelope{Request: start})); err != nil {
		return nil, err
	}
	if old != nil && !old.State.Ended() {
		if _, err := ask(ctx, u, &messages.ServiceStop{Service: messages.Service{Name: u.own(u.Name)}}); err != nil {
			return nil, err
		}
	}
	start.Timeout = u.timeLeft()
	return ask(ctx, u, start)
}

// awaitChange returns the service's row once it has left a state, or at the timeout.
func (u *coreCall) awaitChange(ctx context.Context, from messages.ServiceState) (*messages.ServiceRow, error) {
	waiting, cancel := context.WithTimeout(ctx, u.timeLeft().Duration())
	defer cancel()
	changes, err := u.daemon.client.Subscribe(ctx, messages.ServiceChanged)
	if err != nil {
		return nil, err
	}
	defer changes.Close()
	for {
		row, findErr := u.findService(ctx, u.Name)
		if findErr != nil || row.State != from || err != nil {
			return row, findErr
		}
		_, err = changes.NextEvent(waiting)
	}
}

// checkStart gives a service that counts as ready at once the time to fail, or to open its ports.
func (u *coreCall) checkStart(ctx context.Context, row *messages.ServiceRow) (*messages.ServiceRow, error) {
	process := messages.Process{Pid: *row.Pid}
	waited, err := ask(ctx, u, &messages.ProcessWait{Process: process, Timeout: new(startCheck)})
	if err != nil {
		return nil, err
	}
	if waited.Exited {
		return u.awaitChange(ctx, messages.ServiceReady)
	}
	return u.findService(ctx, u.Name)
}

func (u *coreCall) describeService(ctx context.Context, row *messages.ServiceRow) *coreResult {
	r, tail := &coreResult{}, int64(maxText/2)
	// If the service has ended since this row, that is news.
	r.reported = reporting(func(f fact) bool { return f.service == u.Name && (row.State.Ended() || !f.ended) })
	switch row.State {
	case messages.ServiceReady:
		r.add("reason", "ready")
		r.add("ports", row.Ports)
		tail = 512
	case messages.ServiceStarting:
		r.add("reason", messages.ReasonTimeout)
		r.add("ports", row.Ports)
		r.notef("It runs, but is not ready. To wait on, call serve with only its name.")
	default:
		r.add("reason", row.State)
		if row.ExitCode != nil {
			r.add("exit_code", *row.ExitCode)
		}
		r.notef("It has ended: %s.", cmp.Or(row.EndReason, "somebody stopped it"))
	}
	end := &coreCall{core: u.core, client: u.client, arguments: arguments{Service: u.Name}}
	if page, err := end.readPage(ctx, row.RunID, -tail, int(tail)); err == nil {
		if page.NextOffset > tail {
			r.notef(`This is only the end: output {"service":%q} has more.`, u.Name)
			_, wholeLines, _ := strings.Cut(page.Data, "\n")
			page.Data = cmp.Or(wholeLines, page.Data)
		}
		r.section("output", page.Data)
	}
	return r
}

func (u *coreCall) timeLeft() *messages.Millis {
	return new(messages.MillisOf(max(time.Second, u.Timeout.Duration()-time.Since(u.began))))
}
