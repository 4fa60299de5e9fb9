package daemon

import (
	"io"
	"os"
	"path/filepath"
	"syscall"

	"gopkg.in/natefinch/lumberjack.v2"
)

// openAudit returns the audit log, and whether it can be written now.
func openAudit(path string) (io.Writer, error) {
	audit := &lumberjack.Logger{Filename: path, MaxSize: 32, MaxBackups: 8} // in MiB, and files
	// lumberjack opens on the first write, and keeps the mode of a file that is there.
	// Without O_NONBLOCK, a FIFO that nobody reads would hang the start.
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND|syscall.O_NONBLOCK, 0o600)
	if err != nil {
		return audit, err
	}
	// Rotation renames the file, which must not happen to a device, a FIFO or a symlink.
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return file, err
	}
	defer file.Close()
	if target, err := filepath.EvalSymlinks(path); err == nil {
		audit.Filename = target
	}
	return audit, file.Chmod(0o600)
}

// endsMidLine reports whether path is a regular file whose last line has no end.
func endsMidLine(path string) bool {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	var last [1]byte
	_, err = file.ReadAt(last[:], info.Size()-1)
	return err == nil && last[0] != '\n'
}
