package web

import (
	"crypto/rand"
	"crypto/subtle"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/deskbrid/deskbrid/cmd/internal/cli"
)

// guard decides who gets the page. The token in the printed URL is exchanged for two other secrets, and the WebSocket
// needs both. One is a cookie, which no script can read but which a browser also sends to a server on any other port
// of the host. The other is a key in the page's local storage, which belongs to this port alone.
type guard struct {
	token, cookie, key string
	cookieName         string
	origins            []*url.URL
}

var securityHeaders = map[string]string{
	"Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " +
		"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " +
		"require-trusted-types-for 'script'; trusted-types 'none'",
	"Cache-Control":                "no-store",
	"Cross-Origin-Opener-Policy":   "same-origin",
	"Cross-Origin-Resource-Policy": "same-origin",
	"Referrer-Policy":              "no-referrer",
	"X-Content-Type-Options":       "nosniff",
	"X-Frame-Options":              "DENY",
}

// newGuard admits the address that the server listens on, localhost at that port, and the origins of proxies.
func newGuard(address string, proxies []string) (*guard, error) {
	_, port, _ := net.SplitHostPort(address)
	g := &guard{token: rand.Text(), cookie: rand.Text(), key: rand.Text(), cookieName: "deskbrid-" + port}
	for _, text := range append([]string{"http://" + address, "http://localhost:" + port}, proxies...) {
		origin, err := url.Parse(strings.ToLower(text))
		if err != nil || defaultPorts[origin.Scheme] == "" || origin.Host == "" ||
			strings.TrimSuffix(origin.String(), "/") != origin.Scheme+"://"+origin.Host {
			return nil, cli.Usagef("--origin takes a URL with no path, such as https://desk.example.org, not %q", text)
		}
		origin.Host, origin.Path = strings.TrimSuffix(origin.Host, defaultPorts[origin.Scheme]), ""
		g.origins = append(g.origins, origin)
	}
	return g, nil
}

// defaultPorts are those that a browser leaves out of Host and Origin.
var defaultPorts = map[string]string{"http": ":80", "https": ":443"}

// protect refuses a request unless it has the cookie, or the token to exchange for it.
func (g *guard) protect(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range securityHeaders {
			w.Header().Set(name, value)
		}
		host := slices.IndexFunc(g.origins, func(o *url.URL) bool { return strings.EqualFold(o.Host, r.Host) })
		switch origin := r.Header.Get("Origin"); {
		case host < 0: // A site whose name has been pointed at the loopback ends here.
			http.Error(w, "This page is not served under that host name. "+
				"Behind a proxy or a tunnel, give deskbrid-ctl web its URL with --origin.", http.StatusForbidden)
		case origin != "" && !slices.ContainsFunc(g.origins, func(o *url.URL) bool { return o.String() == origin }):
			http.Error(w, "Requests from another origin are refused.", http.StatusForbidden)
		case same(r.URL.Query().Get("token"), g.token):
			g.exchangeToken(w, r, g.origins[host].Scheme == "https")
		case !slices.ContainsFunc(r.CookiesNamed(g.cookieName), g.isOurs):
			http.Error(w, "Paste the address that deskbrid-ctl web printed into the address bar, with its token. "+
				"Each start prints a new one.", http.StatusUnauthorized)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// exchangeToken passes the key in the URL's fragment, which a browser sends to no server, and which the page removes.
func (g *guard) exchangeToken(w http.ResponseWriter, r *http.Request, secure bool) {
	http.SetCookie(w, &http.Cookie{
		Name: g.cookieName, Value: g.cookie, Path: "/",
		HttpOnly: true, SameSite: http.SameSiteStrictMode, Secure: secure,
	})
	query := r.URL.Query()
	query.Del("token")
	// A path that began with two slashes would name another host.
	target := url.URL{Path: "/" + strings.TrimLeft(r.URL.Path, "/"), RawQuery: query.Encode(), Fragment: "key=" + g.key}
	http.Redirect(w, r, target.String(), http.StatusSeeOther)
}

func (g *guard) isOurs(cookie *http.Cookie) bool { return same(cookie.Value, g.cookie) }

// admitsSocket checks the key, which the page gives as the WebSocket's subprotocol: a browser lets it set no other
// header. A browser always names the origin of a WebSocket, and protect has checked that.
func (g *guard) admitsSocket(r *http.Request) bool {
	return r.Header.Get("Origin") != "" && same(r.Header.Get("Sec-WebSocket-Protocol"), g.key)
}

func same(given, secret string) bool {
	return subtle.ConstantTimeCompare([]byte(given), []byte(secret)) == 1
}
