package actors

import (
	"cmp"
	"os"
	"os/user"
	"strconv"
	"sync"
	"time"

	"github.com/deskbrid/deskbrid/actors/host/proc"
	"github.com/deskbrid/deskbrid/messages"
)

// Survey asks the census to answer a list, given the children that it is about.
type Survey struct {
	Call     *messages.Call
	Children []*Child
}

// census is the actor that reads /proc for lists. That takes milliseconds, which no supervisor may spend,
// and doing one at a time bounds what a crowd of clients can make it cost.
type census struct {
	node *Node
	env  *Env
}

// NewCensus returns the behavior that takes a Survey.
func (e *Env) NewCensus(n *Node) Behavior { return &census{n, e} }

func (*census) Vitals() messages.Vitals { return messages.Vitals{State: "idle"} }

func (c *census) Receive(msg any) {
	survey := msg.(Survey)
	call := survey.Call
	if call.Peer.Congested(func() { c.node.Tell(survey) }) {
		return
	}
	defer call.Fail(c.node.failure()) // counts only after a panic
	switch r := call.Request.(type) {
	case *messages.ProcessExists:
		exists, err := proc.ExistsNamed(r.Name)
		call.Finish(&messages.Existence{Exists: exists}, err)
	case *messages.ProcessList:
		call.Finish(c.processes(r, survey.Children))
	case *messages.TerminalList:
		list := &messages.Terminals{Sessions: []messages.TerminalRow{}}
		for _, child := range survey.Children {
			if row := child.terminalRow(); r.All || !row.Exited {
				list.Sessions = append(list.Sessions, row)
			}
		}
		call.Reply(list)
	case *messages.ServiceList:
		list := &messages.Services{Services: []messages.ServiceRow{}}
		for _, child := range survey.Children {
			list.Services = append(list.Services, child.serviceRow())
		}
		call.Reply(list)
	}
}

func (c *census) processes(r *messages.ProcessList, children []*Child) (*messages.Processes, error) {
	infos, err := c.env.lister.List()
	tracked := map[int]bool{}
	for _, child := range children {
		tracked[child.Handle.Pid] = !child.Ended()
	}
	list := &messages.Processes{Processes: make([]messages.ProcessRow, 0, len(infos))}
	for _, info := range infos {
		if (!r.Tracked || tracked[info.Pid]) && (r.Name == "" || info.Matches(r.Name)) {
			row := rowOf(info)
			row.Tracked = tracked[info.Pid]
			list.Processes = append(list.Processes, row)
		}
	}
	return list, err
}

func rowOf(info proc.Info) messages.ProcessRow {
	return messages.ProcessRow{
		Pid: info.Pid, Name: info.Name, Command: info.Command, CPUPercent: info.CPUPercent, MemoryPercent: info.MemoryPercent,
		State: info.State, PPid: info.PPid, User: info.User, RSSBytes: info.RSS, StartedAt: messages.Timestamp(info.Started),
	}
}

var ownUser = sync.OnceValue(func() string {
	if me, err := user.Current(); err == nil {
		return me.Username
	}
	return strconv.Itoa(os.Geteuid())
})

func (c *Child) terminalRow() messages.TerminalRow {
	h, size, output := c.Handle, c.size.Load(), c.Handle.Streams[0]
	row := messages.TerminalRow{
		ID: h.Key, Name: c.Spec.Name, Command: c.Spec.Command, Args: c.Spec.Args, StartCwd: c.Spec.Cwd,
		Pid: h.Pid, Rows: size.Rows, Cols: size.Cols,
		CreatedAt: messages.Timestamp(h.Created), ElapsedMs: messages.MillisOf(time.Since(h.Created)),
		IdleMs: messages.MillisOf(time.Since(output.LastOutput())), NextOffset: output.End(),
		Unread: output.End() - max(output.Cursor(), output.Start()), Exited: c.Ended(),
	}
	if row.Exited {
		row.Status = c.status()
		return row
	}
	front := h.PTY.Foreground()
	if front != 0 && !proc.Exists(front) { // the leader of a pipeline may go before the rest of it
		front = proc.Survivor(h.Pid, front)
	}
	for _, pid := range []int{cmp.Or(front, h.Pid), h.Pid} {
		if row.Cwd == "" {
			row.Cwd = proc.Cwd(pid)
		}
		if command := proc.Command(pid); command != "" && row.Foreground == nil {
			row.Foreground = &messages.Foreground{Pid: pid, Command: command}
		}
	}
	return row
}
