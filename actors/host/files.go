package host

import (
	"cmp"
	"os"
	"strconv"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

// Files is a holding's descriptors, by name. They are plain numbers: an os.File
// would be in the runtime's poller, which wakes a thread for every write to it.
type Files map[string]int

// The names of files. A new worker finds an old one's files by them, so they never change.
const (
	// FilePidfd is the only file that the keeper adds itself.
	FilePidfd  = "pidfd"
	fileLedger = "ledger"
	fileMaster = "master"
	fileSlave  = "slave" // only the keeper has it, so that the master never reports a hang-up
	fileStage  = "stage"
	fileStdin  = "stdin"
)

// The names of the files of stdout and stderr; a terminal has only the first stream.
var (
	fileStream = [2]string{"stream0", "stream1"}
	fileSpare  = [2]string{"spare0", "spare1"} // only where holes cannot be punched
	filePipe   = [2]string{"pipe0", "pipe1"}
	fileSink   = [2]string{"sink0", "sink1"}
)

// Close closes the named files that are there.
func (f Files) Close(names ...string) {
	for _, name := range names {
		if fd, ok := f[name]; ok {
			unix.Close(fd)
			delete(f, name)
		}
	}
}

// CloseAll closes every file.
func (f Files) CloseAll() {
	for name := range f {
		f.Close(name)
	}
}

// get returns the named descriptor, or -1.
func (f Files) get(name string) int {
	if fd, ok := f[name]; ok {
		return fd
	}
	return -1
}

// opener collects the files of a new handle. After a failure it does nothing,
// so that the error is checked once.
type opener struct {
	files      Files // for the handle
	childFiles Files // for the child alone
	spares     bool
	err        error
}

func (o *opener) add(to Files, name, op string, open func() (int, error)) {
	if o.err != nil {
		return
	}
	fd, err := open()
	o.err = os.NewSyscallError(op, err)
	if err == nil {
		to[name] = fd
	}
}

func (o *opener) memfd(to Files, name string) {
	o.add(to, name, "memfd_create", func() (int, error) { return unix.MemfdCreate("deskbrid-"+name, unix.MFD_CLOEXEC) })
}

func (o *opener) dup(name string, fd int) {
	o.add(o.files, name, "dup", func() (int, error) { return unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0) })
}

// stream makes the file of a stream, and its spare if it needs one.
func (o *opener) stream(i int) {
	o.memfd(o.files, fileStream[i])
	if o.spares {
		o.memfd(o.files, fileSpare[i])
	}
}

// pipe puts our end, which never blocks, in files, and the child's end in others.
func (o *opener) pipe(ours string, end int, others Files, theirs string) {
	o.add(o.files, ours, "pipe", func() (int, error) {
		var ends [2]int
		if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
			return -1, err
		}
		others[theirs] = ends[1-end]
		_, _ = unix.FcntlInt(uintptr(ends[end]), unix.F_SETFL, unix.O_NONBLOCK) // cannot fail on a pipe
		return ends[end], nil
	})
}

// stdinFile makes a file that holds all of a child's stdin. Unlike a pipe it needs
// no writer, so a worker that dies cannot leave the child waiting for the rest.
func (o *opener) stdinFile(content string) {
	o.memfd(o.childFiles, fileStdin)
	if o.err == nil {
		o.err = pwrite(o.childFiles[fileStdin], []byte(content), 0)
	}
}

func (o *opener) pty(size Size) {
	if o.err != nil {
		return
	}
	master, slave, err := pty.Open()
	o.err = err
	if err != nil {
		return
	}
	defer master.Close()
	defer slave.Close()
	for name, file := range map[string]*os.File{fileMaster: master, fileSlave: slave} {
		o.dup(name, int(file.Fd()))
	}
	if o.err == nil {
		fd := o.files[fileMaster]
		o.err = cmp.Or(unix.SetNonblock(fd, true), setSize(fd, size), setUTF8(fd))
	}
	o.stage()
}

// stage makes the staging pipe, through which a PTY's output is spliced. The pipe is reopened for both reading and
// writing, so that it needs one descriptor instead of two.
func (o *opener) stage() {
	o.pipe(fileStage, 0, o.childFiles, "stage-in")
	if o.err != nil {
		return
	}
	reader := o.files[fileStage]
	o.add(o.files, fileStage, "open", func() (int, error) {
		return unix.Open("/proc/self/fd/"+strconv.Itoa(reader), unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	})
	if o.err == nil {
		unix.Close(reader)
		// A smaller pipe leaves more of the user's pipe-user-pages-soft to the children.
		_, _ = unix.FcntlInt(uintptr(o.files[fileStage]), unix.F_SETPIPE_SZ, ptyChunk)
	}
}

func pwrite(fd int, p []byte, offset int64) error {
	for len(p) > 0 {
		n, err := unix.Pwrite(fd, p, offset)
		if err != nil {
			return os.NewSyscallError("pwrite", err)
		}
		p, offset = p[n:], offset+int64(n)
	}
	return nil
}

// punchHole gives a range of a memfd's pages back to the kernel.
func punchHole(fd int, from, to int64) error {
	const mode = unix.FALLOC_FL_PUNCH_HOLE | unix.FALLOC_FL_KEEP_SIZE
	return os.NewSyscallError("fallocate", unix.Fallocate(fd, mode, from, to-from))
}
