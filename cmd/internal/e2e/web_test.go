package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/coder/websocket"

	"github.com/deskbrid/deskbrid/messages"
)

// site is a running deskbrid-ctl web.
type site struct {
	d       *daemon
	server  *exec.Cmd
	printed string // the address with the token
	origin  string
}

func (d *daemon) serveWeb(flags ...string) *site {
	d.t.Helper()
	cmd := exec.Command(binary(d.t, "deskbrid-ctl"), append([]string{"web"}, flags...)...)
	cmd.Dir, cmd.Env = d.home, d.env
	stdout, err := cmd.StdoutPipe()
	check(d.t, err)
	check(d.t, cmd.Start())
	s := &site{d: d, server: cmd}
	d.t.Cleanup(s.stop)
	line, err := bufio.NewReader(stdout).ReadString('\n')
	check(d.t, err)
	s.printed, s.origin = strings.TrimSpace(line), "http://"+like(d.t, line, "http://…/?token=…\n")[0]
	return s
}

func (s *site) stop() {
	if s.server.ProcessState == nil {
		check(s.d.t, s.server.Process.Signal(syscall.SIGTERM))
		check(s.d.t, s.server.Wait())
	}
}

// get follows no redirect. The headers are pairs of a name and a value.
func (s *site) get(address string, headers ...string) (*http.Response, string) {
	s.d.t.Helper()
	request, err := http.NewRequestWithContext(s.d.ctx(), http.MethodGet, address, nil)
	check(s.d.t, err)
	request.Header, request.Close = headerWith(headers), true
	request.Host = request.Header.Get("Host")
	response, err := new(http.Transport).RoundTrip(request)
	check(s.d.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	check(s.d.t, err)
	return response, string(body)
}

func headerWith(pairs []string) http.Header {
	header := http.Header{}
	for ; len(pairs) > 0; pairs = pairs[2:] {
		if pairs[1] != "" {
			header.Set(pairs[0], pairs[1])
		}
	}
	return header
}

// signIn exchanges the token, as a browser does.
func (s *site) signIn() (cookie, key string) {
	s.d.t.Helper()
	response, _ := s.get(s.printed)
	cookie, _, _ = strings.Cut(response.Header.Get("Set-Cookie"), ";")
	return cookie, like(s.d.t, response.Header.Get("Location"), "/#key=…")[0]
}

// dial returns the status of the WebSocket's handshake, and a function that makes a request on it.
func (s *site) dial(cookie, key, origin string) (status int, ask func(request string) string) {
	s.d.t.Helper()
	options := &websocket.DialOptions{HTTPHeader: headerWith([]string{"Cookie", cookie, "Origin", origin})}
	if key != "" {
		options.Subprotocols = []string{key}
	}
	socket, response, err := websocket.Dial(s.d.ctx(), s.origin+"/socket", options)
	if err != nil && response != nil {
		return response.StatusCode, nil
	}
	check(s.d.t, err)
	s.d.t.Cleanup(func() { _ = socket.CloseNow() })
	return http.StatusSwitchingProtocols, func(request string) string {
		check(s.d.t, socket.Write(s.d.ctx(), websocket.MessageText, fmt.Appendf(nil, `{"id":1,"request":%s}`, request)))
		for {
			_, message, err := socket.Read(s.d.ctx())
			check(s.d.t, err)
			if reply, ok := strings.CutPrefix(string(message), `{"id":1,"reply":`); ok {
				return strings.TrimSuffix(reply, "}\n")
			}
		}
	}
}

func TestWebExchangesItsTokenAndAdmitsNobodyElse(t *testing.T) {
	t.Parallel()
	s := startDaemon(t).serveWeb()
	exchange, _ := s.get(strings.Replace(s.printed, "/?", "//elsewhere.example/run?id=7&", 1))
	like(t, exchange.Header.Get("Set-Cookie"), "deskbrid-…=…; Path=/; HttpOnly; SameSite=Strict")
	like(t, exchange.Header.Get("Location"), "/elsewhere.example/run?id=7#key=…")

	cookie, key := s.signIn()
	const neighbour = "http://127.0.0.1:1" // such as an agent's dev server
	for _, c := range []struct {
		address, cookie, host, origin string
		status                        int
	}{
		{s.origin + "/history", cookie, "", "", http.StatusOK},
		{s.origin + "/page/app.js", cookie + "x; " + cookie, "", s.origin, http.StatusOK},
		{s.origin, "", "", "", http.StatusUnauthorized},
		{s.origin + "/page/app.js", cookie + "x", "", "", http.StatusUnauthorized},
		{s.printed + "x", "", "", "", http.StatusUnauthorized},
		{s.origin + "/?token=" + key, "", "", "", http.StatusUnauthorized},
		{s.printed, cookie, "rebound.example", "", http.StatusForbidden},
		{s.printed, cookie, "", neighbour, http.StatusForbidden},
		{s.origin, cookie, "", "null", http.StatusForbidden},
	} {
		response, body := s.get(c.address, "Cookie", c.cookie, "Host", c.host, "Origin", c.origin)
		if response.StatusCode != c.status || strings.Contains(body, key) || len(response.Cookies()) > 0 {
			t.Errorf("%+v got %s: %s", c, response.Status, body)
		}
		like(t, response.Header.Get("Content-Security-Policy"), "default-src 'none';…frame-ancestors 'none'…")
	}
	for _, c := range []struct {
		cookie, key, origin string
		status              int
	}{
		{cookie, key, s.origin, http.StatusSwitchingProtocols},
		{cookie, "", s.origin, http.StatusUnauthorized},
		{cookie, key + "x", s.origin, http.StatusUnauthorized},
		{"", key, s.origin, http.StatusUnauthorized},
		{cookie, key, "", http.StatusUnauthorized},
		{cookie, key, neighbour, http.StatusForbidden},
	} {
		if status, _ := s.dial(c.cookie, c.key, c.origin); status != c.status {
			t.Errorf("a WebSocket with %+v got %d", c, status)
		}
	}
}

func TestWebAdmitsAProxyThatIsNamed(t *testing.T) {
	t.Parallel()
	s := startDaemon(t).serveWeb("--origin", "HTTPS://Desk.example:443/")
	response, _ := s.get(s.printed, "Host", "desk.example")
	like(t, response.Header.Get("Set-Cookie"), "…; Secure; …")
	cookie, key := s.signIn()
	for origin, want := range map[string]int{
		"https://desk.example": http.StatusSwitchingProtocols, "http://desk.example": http.StatusForbidden,
	} {
		status, _ := s.dial(cookie, key, origin)
		expectSame(t, status, want)
	}
}

func TestWebPassesOnOnlyWhatThePageNeeds(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	d.createNamed("t")
	must(d, serviceOf("web", "exec sleep 300"))
	open := func(flags ...string) func(string) string {
		s := d.serveWeb(flags...)
		cookie, key := s.signIn()
		_, ask := s.dial(cookie, key, s.origin)
		return ask
	}
	ask, askReadOnly := open(), open("--read-only")
	for _, request := range []string{
		`{"type":"process.run","command":"true"}`, `{"type":"daemon.stop"}`, `{"type":"service.read","name":"web"}`,
	} {
		expectErrorLine(t, ask(request), messages.Forbidden)
	}
	expectErrorLine(t, ask(`{"type":"terminal.write"}`), messages.InvalidParams, "id")
	for _, request := range []string{
		`"terminal.write","id":"t","data":"x"`, `"terminal.take","id":"t"`, `"terminal.kill","id":"t"`,
		`"service.stop","name":"web"`, `"service.restart","name":"web"`, `"workspace.stop","name":""`,
		`"confirmation.confirm","confirmation_id":"c"`, `"confirmation.deny","confirmation_id":"c"`,
		`"question.answer","question_id":"q","data":""`, `"question.decline","question_id":"q"`,
		`"process.stop","pid":7`,
	} {
		expectErrorLine(t, askReadOnly(`{"type":`+request+`}`), messages.Forbidden, "read-only")
	}
	like(t, ask(`{"type":"terminal.write","id":"t","data":"y"}`), `{"ok":true…`)
	d.awaitScreen("t", `\Ay$`)
	like(t, askReadOnly(`{"type":"terminal.screen","id":"t"}`), `{"ok":true,"rows":[[{"text":"y"}],[]…`)
}

func TestWebSaysWhyItCannotStart(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	taken, _ := url.Parse(d.serveWeb().origin)
	d.expectFailure("deskbrid-ctl web --listen 0.0.0.0:0", 2, "only a loopback address")
	d.expectFailure("deskbrid-ctl web --listen eighty", 2, "such as 127.0.0.1:7717")
	d.expectFailure("deskbrid-ctl web --origin https://desk.example/path", 2, "a URL with no path")
	d.expectFailure("deskbrid-ctl web --listen "+taken.Port(), 1, "address already in use")
	d.expectFailure("deskbrid-ctl web --socket none", 3, "none")
}
