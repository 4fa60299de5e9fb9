package daemon

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/bridge"
)

const (
	// reportFD is where a detached keeper says how its start went: serving, or else why not.
	reportFD = 3
	serving  = "\n"
)

func (o *options) startDetached(out io.Writer) error {
	if err := bridge.PrepareDir(o.socket); err != nil {
		return err
	}
	log, err := os.OpenFile(o.socket+".log", os.O_WRONLY|os.O_CREATE|os.O_APPEND|syscall.O_NOFOLLOW, 0o600)
	if err != nil {
		return fmt.Errorf("cannot open the log: %w", err)
	}
	defer log.Close()
	binary, err := binaryPath()
	if err != nil {
		return err
	}
	reports, theirs, err := os.Pipe()
	if err != nil {
		return err
	}
	defer reports.Close()

	// Whoever waits for the end of a pipe that we inherited must not wait for the daemon's. It takes Linux 5.11.
	_ = unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC)
	keeper := exec.Command(binary, append(os.Args[1:], "--detached")...)
	keeper.Stdout, keeper.Stderr, keeper.ExtraFiles = log, log, []*os.File{theirs}
	keeper.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	err = keeper.Start()
	theirs.Close()
	if err != nil {
		return err
	}
	if report, _ := io.ReadAll(reports); string(report) != serving {
		_ = keeper.Wait() // so that nothing of it is left
		return errors.New(cmp.Or(string(report), "the daemon did not start; see "+log.Name()))
	}
	_, err = fmt.Fprintf(out, "deskbrid is listening on %s (pid %d); its log is %s\n",
		o.socket, keeper.Process.Pid, log.Name())
	return err
}

// reporter returns the function by which a detached keeper reports. Only its first call counts.
func reporter() func(error) {
	var once sync.Once
	pipe := os.NewFile(reportFD, "report")
	return func(err error) {
		once.Do(func() {
			defer pipe.Close()
			report := serving
			if err != nil {
				report = err.Error()
			}
			_, _ = io.WriteString(pipe, report) // whoever started us may have left
		})
	}
}
