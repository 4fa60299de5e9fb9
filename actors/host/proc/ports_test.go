package proc

import (
	"net"
	"os"
	"slices"
	"testing"
)

func listenOn(t testing.TB, address string) (net.Listener, int) {
	l, err := net.Listen("tcp", address)
	if err != nil {
		skipOutsideCI(t, "cannot listen on %s: %v", address, err)
	}
	t.Cleanup(func() { l.Close() })
	return l, l.Addr().(*net.TCPAddr).Port
}

func TestPortsAreOnlyTheseProcessesListeners(t *testing.T) {
	asKeeper(t, func(k *testKeeper) {
		ours, ourPort := listenOn(t, "127.0.0.1:0")
		conn, err := net.Dial("tcp", ours.Addr().String())
		orFatal(t, err)
		defer conn.Close()
		c := k.python(`
import socket
held = [socket.create_server(('127.0.0.1', 0)) for _ in range(300)]
for s in held: print(s.getsockname()[1])
bound = socket.socket(); bound.bind(('127.0.0.1', 0))
if os.fork(): print()
time.sleep(300)`)
		var want []int
		for range 300 {
			want = append(want, c.number())
		}
		c.line()
		slices.Sort(want)
		if got := Ports(c.tree().Members()); !slices.Equal(got, want) {
			t.Errorf("the child's ports are %v, want %v", got, want)
		}
		if got := Ports([]int{os.Getpid(), 1<<31 - 1}); !slices.Equal(got, []int{ourPort}) {
			t.Errorf("our ports are %v, want %d", got, ourPort)
		}
		if got := Ports([]int{k.start("sleep", "300").pid}); len(got) != 0 {
			t.Errorf("sleep listens on %v", got)
		}
	})
}

func TestPortsOfBothFamiliesFromBothSources(t *testing.T) {
	t.Parallel()
	for address, table := range map[string]string{"127.0.0.1:0": "/proc/net/tcp", "[::1]:0": "/proc/net/tcp6"} {
		t.Run(address, func(t *testing.T) {
			_, port := listenOn(t, address)
			self := []int{os.Getpid()}
			if got := Ports(self); !slices.Contains(got, port) {
				t.Errorf("ports %v lack %d", got, port)
			}
			sockets := map[int64]bool{}
			orFatal(t, newReader().addSockets(sockets, self[0]))
			// The table is printed a page at a time, and can skip a line while others' sockets close.
			until(t, table+" shows it", func() bool {
				return slices.ContainsFunc(listenersFromTable(table), func(l tcpListener) bool {
					return l.port == port && sockets[l.inode]
				})
			})
		})
	}
}

func BenchmarkPorts(b *testing.B) {
	listenOn(b, "127.0.0.1:0")
	for b.Loop() {
		Ports([]int{os.Getpid()})
	}
}
