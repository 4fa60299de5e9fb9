package daemon

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"github.com/deskbrid/deskbrid/actors"
	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/host/cgroup"
	"github.com/deskbrid/deskbrid/bridge"
	"github.com/deskbrid/deskbrid/cmd/internal/cli"
	"github.com/deskbrid/deskbrid/cmd/internal/config"
	"github.com/deskbrid/deskbrid/cmd/internal/version"
	"github.com/deskbrid/deskbrid/messages"
	"github.com/deskbrid/deskbrid/supervisor"
	"github.com/deskbrid/deskbrid/supervisor/keeper"
)

// runWorker is the worker's main function.
func (o *options) runWorker() error {
	// The worker is executed through a descriptor, whose number would be the name of each thread in ps and top.
	names, _ := filepath.Glob("/proc/self/task/*/comm")
	for _, name := range names {
		_ = os.WriteFile(name, []byte("deskbrid"), 0)
	}
	// The worker must survive a log that has lost its reader, and a HUP that was meant for the keeper.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE, syscall.SIGHUP)
	runtime.GOMAXPROCS(min(runtime.GOMAXPROCS(0), maxWorkerCPUs))
	reserveThreads(runtime.GOMAXPROCS(0) + workerBlockedThreads)
	log, flush := o.logger("worker")
	defer flush()
	remote, err := keeper.Connect()
	if err != nil {
		return err
	}

	// Everything that can fail is done before the old worker is told to exit.
	opts := supervisor.Options{
		Version: version.String(), Started: remote.Started, AllowFaults: o.allowFaults, OnDemand: o.onDemand,
		Log: log, Recorder: &actors.Recorder{Log: log}, Keeper: remote,
	}
	settings, err := o.configure(&opts, remote.Settings)
	if err == nil {
		opts.Host, err = host.New(remote, remote.Family, log)
	}
	if err != nil {
		remote.Refuse(err)
		return cli.Exit(1) // the keeper says why
	}
	opts.Host.Lacks.Cgroups = remote.NoCgroup
	system := actors.NewSystem(log)

	holdings, listeners, err := remote.TakeOver(settings)
	if err != nil {
		return err
	}
	for _, holding := range holdings {
		handle, err := opts.Host.Adopt(holding)
		if err != nil {
			return err
		}
		opts.Adopted = append(opts.Adopted, handle)
	}
	var front *bridge.Bridge
	opts.Front = func(root *actors.Node, submit func(*messages.Call)) {
		front = bridge.New(node{root}, func(call *messages.Call) {
			remote.Busy()
			submit(call)
		}, log)
	}
	tree := supervisor.Start(system, opts)
	defer tree.CloseAudit(time.Second)
	front.OutOfDescriptors, remote.Check = tree.FreeDescriptors, system.Check
	if err := serve(front, listeners); err != nil {
		return err
	}
	log.Info().Int("pid", os.Getpid()).Str("version", opts.Version).Int("adopted", len(holdings)).Msg("serving")

	order, err := awaitOrder(remote, opts.Host, front)
	if err != nil {
		return err
	}
	front.StopAccepting()
	if order == keeper.Retire {
		tree.FlushHistory(time.Second) // The next worker would store the same, but without its timing.
		tree.Leave()
		front.Close(messages.Unavailable.Errorf("the daemon is restarting; connect again"))
		return nil
	}
	if order == keeper.Orphaned {
		log.Error().Msg("the keeper is gone; stopping everything")
	}
	tree.Shutdown()
	if order == keeper.Orphaned {
		cgroup.Group(remote.Family.Cgroup).Release()
	}
	front.Close(messages.Unavailable.Errorf("the daemon is stopping"))
	return nil
}

// serve gives the bridge the keeper's listening sockets.
func serve(front *bridge.Bridge, listeners host.Files) (err error) {
	if fd, ok := listeners[mainListener]; ok {
		err = front.Serve(fd)
	}
	if fd, ok := listeners[v2Listener]; ok && err == nil {
		err = front.ServeV2(fd, version.String())
	}
	return err
}

// awaitOrder returns when the keeper says that this worker must end. It fails if the worker cannot take over a new
// socket, which the next worker then does.
func awaitOrder(remote *keeper.Remote, h *host.Host, front *bridge.Bridge) (keeper.Order, error) {
	orders := make(chan keeper.Order, 3) // each comes at most once
	rebound := make(chan host.Files)
	remote.Rebound = func(listeners host.Files) { go func() { rebound <- listeners }() }
	go remote.Listen(h.Reaped, func(order keeper.Order) { orders <- order })
	for {
		select {
		case order := <-orders:
			return order, nil
		case listeners := <-rebound:
			if len(listeners) == 0 { // The kernel drops a descriptor for which there is no room.
				return 0, fmt.Errorf("cannot take over the new socket: %w", syscall.EMFILE)
			}
			if err := serve(front, listeners); err != nil {
				return 0, err
			}
		}
	}
}

// configure applies the settings of the worker that crashed, so that a crash changes nothing, or else
// those on disk. It returns them for the keeper to hold.
func (o *options) configure(opts *supervisor.Options, inherited []byte) (settings []byte, err error) {
	var source config.Source
	if inherited != nil {
		err = json.Unmarshal(inherited, &source)
	} else {
		source, err = config.Read(o.config)
	}
	if err == nil {
		opts.Config, err = source.Parse()
	}
	if err != nil {
		return nil, err
	}
	opts.Config.History.Path = cmp.Or(opts.Config.History.Path, config.StateDir())
	if path := opts.Config.Audit.Path; path != "" {
		// After a crash, keeping the children matters more than the audit log, so the worker starts anyway. Each
		// write that fails is reported.
		if opts.Recorder.Audit, err = openAudit(path); err != nil && inherited == nil {
			return nil, fmt.Errorf("cannot open audit.path: %w", err)
		}
		opts.Recorder.Torn = endsMidLine(path)
	}
	return json.Marshal(source)
}

// node gives the bridge, which knows no other actors, its place among them.
type node struct{ *actors.Node }

func (n node) Spawn(name, kind string, build func(bridge.Node) bridge.Actor) {
	n.Node.Spawn(name, kind, actors.Router, func(child *actors.Node) actors.Behavior { return build(node{child}) })
}
