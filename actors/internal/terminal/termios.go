package terminal

import "golang.org/x/sys/unix"

// maxLine is the longest line that the kernel takes in line mode. It cuts a longer one, and reports success.
const maxLine = 4095

// signalOf returns the signal that data stands for, if it is one such key and nothing else.
func signalOf(data []byte, settings unix.Termios) unix.Signal {
	if len(data) != 1 || data[0] == 0 || settings.Lflag&unix.ISIG == 0 {
		return 0
	}
	switch data[0] {
	case settings.Cc[unix.VINTR]:
		return unix.SIGINT
	case settings.Cc[unix.VQUIT]:
		return unix.SIGQUIT
	case settings.Cc[unix.VSUSP]:
		return unix.SIGTSTP
	}
	return 0
}

// pendingAfter follows the kernel's line editing: it returns the length of the unfinished line after
// data, and the greatest that it had meanwhile.
func pendingAfter(pending int, data []byte, settings unix.Termios) (after, longest int) {
	if settings.Lflag&unix.ICANON == 0 {
		return 0, 0
	}
	cc := settings.Cc
	for i, b := range data {
		switch {
		case b == 0: // In cc, 0 means that a key is off, so this byte must match none of them.
			pending++
		case b == '\n', b == '\r' && settings.Iflag&unix.ICRNL != 0,
			b == cc[unix.VEOF], b == cc[unix.VEOL], b == cc[unix.VKILL],
			b < ' ' && signalOf(data[i:i+1], settings) != 0:
			pending = 0
		case b == cc[unix.VERASE]:
			pending = max(0, pending-1)
		default:
			pending++
		}
		longest = max(longest, pending)
	}
	return pending, longest
}
