package proc

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
)

// OwnDescriptors returns the descriptors that this process has open. The list includes the one that it was
// read through, which is closed by then.
func OwnDescriptors() ([]int, error) {
	const dir = "/proc/self/fd"
	r := newReader()
	defer r.release()
	fds, err := r.numericEntries(dir)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: dir, Err: err}
	}
	return fds, nil
}

// IgnoredSignals returns the signals that this process ignores, in order. Unlike signal.Ignored, it does not
// overlook the job-control signals.
func IgnoredSignals() ([]syscall.Signal, error) {
	const path = "/proc/self/status"
	r := newReader()
	defer r.release()
	status, err := r.read(path)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	_, rest, _ := strings.Cut(string(status), "\nSigIgn:\t")
	hex, _, _ := strings.Cut(rest, "\n")
	mask, err := strconv.ParseUint(hex, 16, 64)
	if err != nil {
		return nil, fmt.Errorf("read SigIgn in %s: %w", path, err)
	}
	var ignored []syscall.Signal
	for bit := range 64 {
		if mask>>bit&1 != 0 {
			ignored = append(ignored, syscall.Signal(bit+1))
		}
	}
	return ignored, nil
}
