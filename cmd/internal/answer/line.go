package answer

import (
	"bufio"
	"fmt"
	"os"
	"os/signal"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/cmd/internal/cli"
)

// readLine prints a prompt and reads one line from the terminal. It returns io.EOF after Ctrl-D, which
// term.ReadPassword ignores. Whatever was typed before the prompt showed is dropped.
func readLine(prompt string, echo bool) (string, error) {
	saved, err := unix.IoctlGetTermios(unix.Stdin, unix.TCGETS)
	if err != nil {
		return "", err
	}
	settings := *saved
	if !echo {
		settings.Lflag = settings.Lflag&^unix.ECHO | unix.ECHONL
	}
	// A stop would let the shell turn the echo on again.
	settings.Cc[unix.VSUSP] = 0
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM)
	defer signal.Stop(signals)
	if err := unix.IoctlSetTermios(unix.Stdin, unix.TCSETSF, &settings); err != nil {
		return "", err
	}
	defer func() { _ = unix.IoctlSetTermios(unix.Stdin, unix.TCSETSF, saved) }() // It fails if the terminal is gone.
	fmt.Print(prompt)

	var line string
	read := make(chan error, 1)
	go func() {
		var err error
		line, err = bufio.NewReader(os.Stdin).ReadString('\n')
		read <- err
	}()
	select {
	case sig := <-signals:
		fmt.Println()
		return "", cli.Exit(128 + sig.(unix.Signal))
	case err := <-read:
		if err != nil {
			fmt.Println()
		}
		return strings.TrimSuffix(line, "\n"), err
	}
}
