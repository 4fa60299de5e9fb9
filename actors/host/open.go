package host

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/actors/host/proc"
	"github.com/deskbrid/deskbrid/messages"
)

// Plan describes a handle to make.
type Plan struct {
	Key  string // unique, except that a service may use the key of a dropped run again
	Kind string
	Spec any // becomes Label.Spec

	Workspace string
	StopStyle messages.StopStyle

	Program *Program // the child to start; without one, the handle has only streams that children can share
	Later   *Program // without Program: what its children will run, so that a mistake in it is found now
	Buffer  int      // bytes to keep of each stream; 0 discards the output
	PTY     *Size    // run it on a terminal of this size
	Stdin   bool     // keep a pipe to its stdin
	Data    *string  // the whole of its stdin
	Sink    *Handle  // send its output to this handle's streams
	Exec    *Exec    // for a process.exec, which has none of Stdin, Data and Sink
}

// maxOpening is how many handles are made at one time. The keeper starts one child at a time anyway, and each
// handle that is being made holds a thread and extra descriptors.
const maxOpening = 4

// Open makes a handle and starts its child. It blocks until the keeper has done so.
func (h *Host) Open(plan Plan) (*Handle, error) {
	if program := cmp.Or(plan.Program, plan.Later); program != nil {
		if err := h.checkLimits(program.Limits); err != nil {
			return nil, err
		}
	}
	if plan.Later != nil {
		if _, err := plan.Later.resolve(); err != nil {
			return nil, plan.Later.explain(err)
		}
	}
	handle, err := h.open(plan)
	if err != nil {
		return nil, plan.Program.explain(err)
	}
	return handle, nil
}

func (h *Host) open(plan Plan) (handle *Handle, err error) {
	var cmd *Command
	if plan.Program != nil {
		if cmd, err = plan.Program.resolve(); err != nil {
			return nil, err
		}
	}
	h.opening <- struct{}{}
	defer func() { <-h.opening }()
	o := h.openFiles(plan)
	defer o.childFiles.CloseAll()
	label := Label{
		Kind: plan.Kind, Created: time.Now(), Buffer: plan.Buffer, Workspace: plan.Workspace, StopStyle: plan.StopStyle,
	}
	if plan.Exec != nil {
		label.TTYStream, label.Keyboard = plan.Exec.ttyStream(), plan.Exec.keyboard()
	}
	if o.err == nil && plan.PTY != nil {
		var stat unix.Stat_t
		o.err = unix.Fstat(o.files[fileSlave], &stat)
		label.Device = stat.Rdev
	}
	if o.err == nil {
		label.Spec, o.err = json.Marshal(plan.Spec)
	}
	if o.err != nil {
		o.files.CloseAll()
		return nil, o.err
	}

	handle = h.assemble(plan.Key, label, o.files)
	if cmd != nil {
		handle.complete(cmd, plan, o)
	}
	h.add(handle) // first, because the exit can be reported before Hold returns
	if err := handle.hold(o.files, cmd); err != nil {
		handle.Discard()
		return nil, err
	}
	o.files.Close(fileSlave)
	return handle, nil
}

// complete gives a command its place in the handle's tree, and its files.
func (h *Handle) complete(cmd *Command, plan Plan, o *opener) {
	if plan.Workspace != "" { // It comes first, so that the request's env can override it.
		cmd.Env = slices.Insert(cmd.Env, 0, messages.WorkspaceVar+"="+plan.Workspace)
	}
	cmd.Env = append(cmd.Env, proc.MarkerVar+"="+h.Marker())
	cmd.Tag = h.host.Family.Tag(h.Marker())
	cmd.Cgroup = h.planCgroup(plan.Program.Limits)
	cmd.Stdio, cmd.TTY = plan.stdio(o), plan.PTY != nil || plan.sinkIsPTY()
	if plan.Exec != nil {
		plan.Exec.apply(cmd, o, h.host.umask)
	}
}

func (h *Host) openFiles(plan Plan) *opener {
	o := &opener{files: Files{}, childFiles: Files{}, spares: h.Lacks.Holes != nil}
	o.memfd(o.files, fileLedger)
	switch {
	case plan.Exec != nil:
		plan.Exec.open(o, plan.PTY)
	case plan.PTY != nil:
		o.pty(*plan.PTY)
		o.stream(0)
		if plan.Program == nil {
			o.dup(fileSink[0], o.files[fileSlave])
		}
	case plan.Buffer > 0:
		sinks := o.childFiles
		if plan.Program == nil {
			sinks = o.files
		}
		for i := range fileStream {
			o.pipe(filePipe[i], 0, sinks, fileSink[i])
			o.stream(i)
		}
	}
	switch {
	case plan.Data != nil:
		o.stdinFile(*plan.Data)
	case plan.Stdin && plan.sinkIsPTY():
		o.dup(fileStdin, plan.Sink.files[fileMaster])
	case plan.Stdin:
		o.pipe(fileStdin, 1, o.childFiles, fileStdin)
	}
	return o
}

func (plan Plan) sinkIsPTY() bool { return plan.Sink != nil && plan.Sink.PTY != nil }

func (plan Plan) stdio(o *opener) [3]int {
	if plan.PTY != nil && plan.Exec == nil {
		slave := o.files[fileSlave]
		return [3]int{slave, slave, slave}
	}
	sinks := o.childFiles
	if plan.Sink != nil {
		sinks = plan.Sink.files
		// An earlier child shared these open files, and may have died with O_NONBLOCK set.
		for _, name := range fileSink {
			_ = unix.SetNonblock(sinks.get(name), false) // It fails only for a file that is not there.
		}
	}
	if plan.sinkIsPTY() {
		slave := sinks.get(fileSink[0])
		return [3]int{slave, slave, slave}
	}
	return [3]int{o.childFiles.get(fileStdin), sinks.get(fileSink[0]), sinks.get(fileSink[1])}
}

func (h *Handle) hold(files Files, cmd *Command) error {
	label, err := json.Marshal(h.Label)
	if err != nil {
		return err
	}
	pid, pidfd, err := h.host.keeper.Hold(Holding{Key: h.Key, Label: label, Files: files, Pid: h.Pid}, cmd)
	h.held = err == nil
	if h.held && cmd != nil {
		h.setProcess(pid, pidfd)
	}
	return err
}

// Watch makes a handle for a process that the daemon did not start. If lasting,
// the keeper holds it too, so that a stop outlives the worker.
func (h *Host) Watch(key, kind string, pid int, lasting bool) (*Handle, error) {
	process, err := proc.Open(pid)
	if err != nil {
		return nil, err
	}
	o := h.openFiles(Plan{})
	label := Label{Kind: kind, Spec: json.RawMessage("{}"), Created: time.Now(), Stranger: true}
	handle := h.assemble(key, label, o.files)
	handle.Pid, handle.Process = pid, process
	if o.err == nil && lasting {
		o.err = process.Control(func(pidfd int) error {
			return handle.hold(Files{fileLedger: o.files[fileLedger], FilePidfd: pidfd}, nil)
		})
	}
	if o.err != nil {
		handle.Discard()
		return nil, o.err
	}
	if process.Alive() {
		go handle.watchStranger()
	} else {
		handle.watchStranger() // at once, so that a wait with no time to spare sees the exit
	}
	return handle, nil
}

// FewDescriptorsLeft reports whether less than an eighth of the worker's descriptors were free when the handle was
// made. The kernel gives out the lowest that is free, so a high number means that few are left.
func (h *Handle) FewDescriptorsLeft() bool {
	var limit unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) // It fails only for a bad resource.
	return uint64(h.Ledger.fd) >= limit.Cur-limit.Cur/8
}
