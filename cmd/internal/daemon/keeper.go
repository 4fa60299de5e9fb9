package daemon

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/messages"
	"github.com/deskbrid/deskbrid/supervisor/keeper"
)

// runKeeper is the keeper's main function.
func (o *options) runKeeper() (err error) {
	// The keeper does all its work in one loop, so a second thread would be woken only to find nothing to do.
	runtime.GOMAXPROCS(1)
	os.Unsetenv(messages.WorkspaceVar) // Otherwise the children of the unnamed workspace would inherit it.
	report, starter := func(error) {}, 0
	if o.detached {
		report, starter = reporter(), os.Getppid()
		defer func() { report(err) }()
	}
	binary, err := binaryPath()
	if err != nil {
		return err
	}

	reserveThreads(keeperThreads)
	log, flush := o.logger("keeper")
	defer flush()

	orders := keeper.CatchOrders()
	var sockets []*socket
	removeSockets := func() {
		for _, s := range sockets {
			s.remove()
		}
	}
	defer removeSockets()
	listeners, rebound := host.Files{}, make(chan host.Files)
	for _, l := range []struct{ name, path string }{{mainListener, o.socket}, {v2Listener, o.v2Socket}} {
		if l.path == "" {
			continue
		}
		s, err := listen(l.path, log)
		if err != nil {
			return err
		}
		sockets, listeners[l.name] = append(sockets, s), s.bound.FD
		go s.keep(func(fd int) { rebound <- host.Files{l.name: fd} })
	}

	notify := systemdNotifier()
	ready := sync.OnceFunc(func() {
		log.Info().Str("socket", o.socket).Int("pid", os.Getpid()).Msg("listening")
		report(nil)
	})
	return keeper.Run(keeper.Options{
		Binary:    binary,
		Argv:      append([]string{os.Args[0], "daemon", "--worker"}, o.workerFlags()...),
		Listeners: listeners,
		Log:       log,
		Orders:    orders,
		Rebound:   rebound,
		Starter:   starter,
		Serving: func() {
			notify("READY=1")
			ready()
		},
		Stopping: func() {
			notify("STOPPING=1")
			removeSockets()
		},
	})
}

func (o *options) workerFlags() (flags []string) {
	if o.config != "" {
		flags = append(flags, "--config="+o.config)
	}
	if o.verbose {
		flags = append(flags, "--verbose")
	}
	if o.allowFaults {
		flags = append(flags, "--allow-faults")
	}
	if o.onDemand {
		flags = append(flags, "--on-demand")
	}
	return flags
}

// binaryPath returns the path by which this program was run. If that is a symlink, an upgrade may point it elsewhere.
func binaryPath() (string, error) {
	if path, err := exec.LookPath(os.Args[0]); err == nil {
		named, _ := os.Stat(path)
		if running, _ := os.Stat("/proc/self/exe"); os.SameFile(named, running) {
			return filepath.Abs(path)
		}
	}
	return os.Executable()
}

// systemdNotifier returns a function that reports a state to the service manager, if it set NOTIFY_SOCKET.
func systemdNotifier() func(state string) {
	address := os.Getenv("NOTIFY_SOCKET")
	os.Unsetenv("NOTIFY_SOCKET") // a child must not send notifications in the daemon's name
	return func(state string) {
		if conn, err := net.Dial("unixgram", address); err == nil {
			defer conn.Close()
			_, _ = conn.Write([]byte(state)) // if this fails, systemd times the start out
		}
	}
}
