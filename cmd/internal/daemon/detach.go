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
	// reportFD is the descriptor on which a detached keeper reports its start: reportServing, or an error message.
	reportFD      = 3
	reportServing = "\n"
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
	reportReader, reportWriter, err := os.Pipe()
	if err != nil {
		return err
	}
	defer reportReader.Close()

	// The daemon must not inherit our extra descriptors, or a caller that waits for one of those pipes to close
	// would wait until the daemon exits. This call needs Linux 5.11.
	_ = unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC)
	keeper := exec.Command(binary, append(os.Args[1:], "--detached")...)
	keeper.Stdout, keeper.Stderr, keeper.ExtraFiles = log, log, []*os.File{reportWriter}
	keeper.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	err = keeper.Start()
	reportWriter.Close()
	if err != nil {
		return err
	}
	if report, _ := io.ReadAll(reportReader); string(report) != reportServing {
		_ = keeper.Wait() // so that the failed keeper is gone when we return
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
			report := reportServing
			if err != nil {
				report = err.Error()
			}
			_, _ = io.WriteString(pipe, report) // whoever started us may have left
		})
	}
}
