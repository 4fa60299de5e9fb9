package e2e

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"

	"github.com/deskbrid/deskbrid/messages"
)

// sshServer is a far machine: a real sshd on loopback, whose logins get the home and the variables of a daemon.
type sshServer struct {
	far  *daemon
	near *daemon // never started; its ssh knows the server by any name, and $DESKBRID_HOST is set

	mu     sync.Mutex
	logins []*net.TCPConn
}

// serveSSH gives far a login shell, and deskbrid in ~/.local/bin but not on its PATH.
func serveSSH(far *daemon, shell string) *sshServer {
	t := far.t
	t.Helper()
	sshd := need(t, "sshd")
	if os.Geteuid() == 0 {
		needFile(t, "/run/sshd") // root's sshd does not start without this folder
	}
	near := newDaemon(t)
	listener, port := holdPort(t)
	near.shell(`ssh-keygen -qt ed25519 -N '' -f key; echo "far $(cat key.pub)" >known`)
	near.writeFile("ssh_config", fmt.Sprintf("HostName 127.0.0.1\nPort %d\nHostKeyAlias far\nIdentitiesOnly yes\n"+
		"IdentityFile %[2]s/key\nUserKnownHostsFile %[2]s/known\nRequestTTY force\nRemoteCommand tmux\n",
		port, near.home))
	// ssh looks for its config in the user's real home, whatever $HOME says.
	near.writeFile("bin/ssh", fmt.Sprintf("#!/bin/sh\nexec %s -F ~/ssh_config \"$@\"\n", need(t, "ssh")))
	withEnv("PATH="+near.path("bin")+":"+binDir+":"+os.Getenv("PATH"), "DESKBRID_SOCKET=", "DESKBRID_HOST=build")(near)

	far.shell("mkdir -p .local/bin && ln -s " + far.binary + " .local/bin")
	env := slices.Concat([]string{"-i"}, far.env, []string{"PATH=" + far.path("bin"), need(t, shell), "-c"})
	far.writeFile("login", "#!/bin/sh\ncd; exec "+messages.CommandLine("env", env)+` "$SSH_ORIGINAL_COMMAND"`)
	far.writeFile("sshd_config", fmt.Sprintf("HostKey %[1]s/key\nAuthorizedKeysFile %[1]s/key.pub\nStrictModes no\n"+
		"UsePAM yes\nAuthenticationMethods publickey\nPermitUserRC no\nSetEnv HOME=%[2]s\nForceCommand %[2]s/login\n",
		near.home, far.home))

	s := &sshServer{far: far, near: near}
	var serving sync.WaitGroup
	serving.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			s.mu.Lock()
			s.logins = append(s.logins, conn.(*net.TCPConn))
			s.mu.Unlock()
			serving.Go(func() { s.serve(sshd, conn.(*net.TCPConn)) })
		}
	})
	t.Cleanup(func() {
		listener.Close()
		s.drop()
		serving.Wait()
	})
	return s
}

func (s *sshServer) serve(sshd string, conn *net.TCPConn) {
	defer conn.Close()
	file, err := conn.File()
	if err != nil {
		s.far.t.Error(err)
		return
	}
	defer file.Close()
	cmd := exec.Command(sshd, "-i", "-f", s.far.path("sshd_config"))
	cmd.Stdin, cmd.Stdout = file, file
	_ = cmd.Run() // its status says only how the client left
}

// drop cuts every connection.
func (s *sshServer) drop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, conn := range s.logins {
		_, _ = conn.CloseRead(), conn.CloseWrite() // it may have ended already
	}
}

func (s *sshServer) expectLogins(n int) {
	s.far.t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.logins) != n {
		s.far.t.Errorf("ssh connected %d times, not %d", len(s.logins), n)
	}
}

// window runs a line of the near machine in a terminal of the far daemon, which stands in for a person's.
func (s *sshServer) window(line string) string {
	s.far.t.Helper()
	return s.far.createTerminal("env", slices.Concat(s.near.env, []string{"sh", "-c", line})...)
}

// expectFailure runs a line that must end with a status, and say each of the parts.
func (d *daemon) expectFailure(line string, status int, parts ...string) {
	d.t.Helper()
	got := d.sh(line)
	missing := func(part string) bool { return !strings.Contains(got.stderr, part) }
	if got.status != status || got.stdout != "" || slices.ContainsFunc(parts, missing) {
		d.t.Errorf("%s: %+v; want status %d and %q", line, got, status, parts)
	}
}
