package proc

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const tcpListen = 10 // TCP_LISTEN

// A tcpListener is a listening socket in our network namespace.
type tcpListener struct {
	inode   int64
	port    int
	address netip.Addr
}

// Ports returns the TCP ports, IPv4 and IPv6, on which these processes listen, sorted. It connects to none.
func Ports(pids []int) []int {
	ports, _ := new(Survey).PortsOf(pids)
	return ports
}

// readListeners returns every listening socket.
func (r *procReader) readListeners() (all []tcpListener) {
	for family, table := range map[byte]string{unix.AF_INET: "/proc/net/tcp", unix.AF_INET6: "/proc/net/tcp6"} {
		listeners, err := r.listenersFromSockDiag(family)
		if err != nil {
			listeners = listenersFromTable(table)
		}
		all = append(all, listeners...)
	}
	return all
}

// addSockets adds the inodes of a process's sockets to a set. It fails if it may not see them.
func (r *procReader) addSockets(inodes map[int64]bool, pid int) error {
	st, err := r.stat(pid)
	if err != nil {
		return err
	}
	dir := r.livePath(st, "fd/")
	fds, err := r.numericEntries(dir)
	for _, fd := range fds {
		n, err := unix.Readlink(dir+strconv.Itoa(fd), r.buf)
		if errors.Is(err, os.ErrPermission) {
			return err
		}
		if inode, ok := bytes.CutPrefix(r.buf[:max(n, 0)], []byte("socket:[")); ok {
			inodes[decimal(inode)] = true
		}
	}
	return err
}

// listenersFromSockDiag uses sock_diag(7), which can leave out connections. To print /proc/net/tcp
// the kernel walks its whole table of them, which takes milliseconds even when that is empty.
func (r *procReader) listenersFromSockDiag(family byte) ([]tcpListener, error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)

	native := binary.NativeEndian
	var request [unix.SizeofNlMsghdr + 56]byte // struct nlmsghdr, then struct inet_diag_req_v2
	native.PutUint32(request[0:], uint32(len(request)))
	native.PutUint16(request[4:], unix.SOCK_DIAG_BY_FAMILY)
	native.PutUint16(request[6:], unix.NLM_F_REQUEST|unix.NLM_F_DUMP)
	request[16], request[17] = family, unix.IPPROTO_TCP
	native.PutUint32(request[20:], 1<<tcpListen)
	if _, err := unix.Write(fd, request[:]); err != nil {
		return nil, err
	}

	var listeners []tcpListener
	for {
		n, err := unix.Read(fd, r.buf)
		if err != nil {
			return nil, err
		}
		replies, err := syscall.ParseNetlinkMessage(r.buf[:n])
		if err != nil {
			return nil, err
		}
		for _, reply := range replies {
			if reply.Header.Type != unix.SOCK_DIAG_BY_FAMILY { // This is the end or an error; both carry -errno.
				if errno := -int32(native.Uint32(reply.Data)); errno != 0 {
					return nil, unix.Errno(errno)
				}
				return listeners, nil
			}
			address := netip.AddrFrom16([16]byte(reply.Data[8:]))
			if family == unix.AF_INET {
				address = netip.AddrFrom4([4]byte(reply.Data[8:]))
			}
			listeners = append(listeners, tcpListener{ // from struct inet_diag_msg
				address: address,
				port:    int(binary.BigEndian.Uint16(reply.Data[4:])),
				inode:   int64(native.Uint32(reply.Data[68:])),
			})
		}
	}
}

// listenersFromTable serves kernels and sandboxes that have no sock_diag.
func listenersFromTable(table string) (listeners []tcpListener) {
	text, _ := os.ReadFile(table) // There is no tcp6 without IPv6.
	for line := range strings.Lines(string(text)) {
		if field := strings.Fields(line); len(field) > 9 && field[3] == "0A" {
			host, digits, _ := strings.Cut(field[1], ":")
			port, _ := strconv.ParseUint(digits, 16, 16)
			raw, _ := hex.DecodeString(host)
			for word := range slices.Chunk(raw, 4) { // Each is printed as a little-endian number.
				slices.Reverse(word)
			}
			address, _ := netip.AddrFromSlice(raw)
			listeners = append(listeners, tcpListener{decimal([]byte(field[9])), int(port), address})
		}
	}
	return listeners
}
