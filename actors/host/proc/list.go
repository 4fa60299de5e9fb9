package proc

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/user"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tklauser/go-sysconf"
	"golang.org/x/sys/unix"
)

// Info describes a process at one moment.
type Info struct {
	Pid, PPid     int
	Name          string // the kernel's name for it
	Command       string // its arguments joined by spaces, or "[Name]" if it shows none
	User          string // the effective user's name, or else number
	State         string // running, sleeping, disk_sleep, stopped, zombie or idle
	CPUPercent    float64
	MemoryPercent float64
	RSS           int64 // bytes
	Started       time.Time

	program string // the base name of argv[0]
}

// Matches reports whether name is part of the kernel's name or of the base name of argv[0].
func (i Info) Matches(name string) bool {
	return strings.Contains(i.Name, name) || strings.Contains(i.program, name)
}

// A Lister describes processes. It remembers only their CPU times, to tell recent use.
// The zero value is ready, and safe for concurrent use.
type Lister struct{ cpu cpuMeter }

// List describes every visible process, in order of pid.
func (l *Lister) List() ([]Info, error) {
	r := newReader()
	pids, err := r.listPids()
	r.release()
	if err != nil {
		return nil, fmt.Errorf("list /proc: %w", err)
	}
	l.cpu.keepOnly(pids)

	// Nearly all the time goes to the kernel, which can describe several processes at once.
	const minPartSize, maxParts = 128, 4
	parts := min(1+len(pids)/minPartSize, maxParts, runtime.GOMAXPROCS(0))
	infos, errs := make([]Info, len(pids)), make([]error, parts)
	var wg sync.WaitGroup
	for part := range parts {
		from, to := len(pids)*part/parts, len(pids)*(part+1)/parts
		wg.Go(func() { errs[part] = l.describeAll(pids[from:to], infos[from:to]) })
	}
	wg.Wait()
	if err := cmp.Or(errs...); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(infos, func(info Info) bool { return info.Pid == 0 }), nil
}

// describeAll leaves the Info of a process that has gone at its zero value.
func (l *Lister) describeAll(pids []int, infos []Info) (err error) {
	d := l.newDescriber()
	defer d.release()
	for i, pid := range pids {
		infos[i], err = d.describe(pid)
		if err != nil && !errors.Is(err, ErrNotFound) {
			return err
		}
	}
	return nil
}

// Info describes one process, or fails with ErrNotFound.
func (l *Lister) Info(pid int) (Info, error) {
	// /proc answers for a thread id too, but pidfd_open does not.
	fd, err := openPidfd(pid)
	if err != nil {
		return Info{}, err
	}
	unix.Close(fd)
	d := l.newDescriber()
	defer d.release()
	if l.cpu.needsPruning() {
		if pids, err := d.listPids(); err == nil {
			l.cpu.keepOnly(pids)
		}
	}
	return d.describe(pid)
}

// A describer makes an Info for each of several processes, and holds what they have in common.
type describer struct {
	*procReader
	cpu             *cpuMeter
	boot            time.Time
	pageSize, pages int64
	users           map[uint32]string
}

func (l *Lister) newDescriber() *describer {
	return &describer{
		procReader: newReader(),
		cpu:        &l.cpu,
		boot:       time.Now().Add(-sinceBoot()).UTC(),
		pageSize:   systemValue(sysconf.SC_PAGESIZE),
		pages:      max(1, systemValue(sysconf.SC_PHYS_PAGES)),
		users:      map[uint32]string{},
	}
}

func (d *describer) describe(pid int) (Info, error) {
	// The folder belongs to the effective user; the files in it may belong to root.
	var folder unix.Stat_t
	var st procStat
	err := unix.Stat(procPath(pid, ""), &folder)
	if err == nil {
		st, err = d.stat(pid)
	}
	if goneOrHidden(err) {
		return Info{}, ErrNotFound
	} else if err != nil {
		return Info{}, fmt.Errorf("read process %d: %w", pid, err)
	}
	command, program := d.commandLine(st)
	if st.threadEnded() && !st.dead() {
		if thread, err := d.statAt(d.livePath(st, "stat")); err == nil {
			st.state, st.rss = thread.state, thread.rss
		}
	}
	return Info{
		Pid: pid, PPid: st.ppid, Name: st.name, Command: command, program: program,
		User:          d.userName(folder.Uid),
		State:         stateName(st.state),
		CPUPercent:    d.cpu.percent(st, time.Since(d.boot)),
		MemoryPercent: percentOf(float64(st.rss), float64(d.pages)),
		RSS:           st.rss * d.pageSize,
		Started:       d.boot.Add(fromTicks(st.start)).Truncate(tickDuration),
	}, nil
}

func (d *describer) userName(uid uint32) string {
	name, ok := d.users[uid]
	if !ok {
		name = strconv.FormatUint(uint64(uid), 10)
		if u, err := user.LookupId(name); err == nil {
			name = u.Username
		}
		d.users[uid] = name
	}
	return name
}

func stateName(state byte) string {
	switch state {
	case 'R':
		return "running"
	case 'D':
		return "disk_sleep"
	case 'T', 't':
		return "stopped"
	case 'Z', 'X':
		return "zombie"
	case 'I', 'P':
		return "idle"
	default:
		return "sleeping"
	}
}

// commandLine reads cmdline every time, because nothing in stat shows that a process rewrote its title.
func (r *procReader) commandLine(st procStat) (command, program string) {
	var args []byte
	if st.flags&flagKernel == 0 {
		args, _ = r.read(r.livePath(st, "cmdline"))
	}
	args = bytes.TrimRight(args, "\x00")
	if len(args) == 0 {
		return "[" + st.name + "]", ""
	}
	first, _, _ := bytes.Cut(args, []byte{0})
	from, to := bytes.LastIndexByte(first, '/')+1, len(first)
	for i, c := range args {
		if c == 0 {
			args[i] = ' '
		}
	}
	command = string(args)
	return command, command[from:to]
}

// ExistsNamed reports whether a process that Matches name has a live thread.
func ExistsNamed(name string) (bool, error) {
	r := newReader()
	defer r.release()
	pids, err := r.listPids()
	if err != nil {
		return false, fmt.Errorf("list /proc: %w", err)
	}
	for _, pid := range pids {
		st, err := r.stat(pid)
		if goneOrHidden(err) || st.dead() {
			continue
		} else if err != nil {
			return false, fmt.Errorf("read process %d: %w", pid, err)
		}
		if _, program := r.commandLine(st); (Info{Name: st.name, program: program}).Matches(name) {
			return true, nil
		}
	}
	return false, nil
}

// Command returns what Info.Command would be, or "" if there is no such process. A process shows no arguments in the
// middle of an exec, so it gets a moment to finish that.
func Command(pid int) string {
	const maxTries = 200
	r := newReader()
	defer r.release()
	for try := 1; ; try++ {
		st, err := r.stat(pid)
		if err != nil {
			return ""
		}
		command, program := r.commandLine(st)
		if program != "" || !st.working() || st.exiting() || try == maxTries {
			return command
		}
		time.Sleep(time.Millisecond)
	}
}

// Cwd returns the working directory of a process, or "" if the kernel will not say.
func Cwd(pid int) string {
	dir, _ := os.Readlink(procPath(pid, "cwd"))
	return dir
}

// Name returns the kernel's name for a process, or "" if it is gone or hidden.
func Name(pid int) string {
	r := newReader()
	defer r.release()
	st, _ := r.stat(pid)
	return st.name
}

// Parent returns the pid of a process's parent, which is 0 if it has none in our pid namespace.
// It fails with ErrNotFound if the process is gone or hidden.
func Parent(pid int) (int, error) {
	r := newReader()
	defer r.release()
	st, err := r.stat(pid)
	if goneOrHidden(err) {
		return 0, ErrNotFound
	} else if err != nil {
		return 0, fmt.Errorf("read process %d: %w", pid, err)
	}
	return st.ppid, nil
}
