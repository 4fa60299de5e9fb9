// Package web is deskbrid-ctl web: the page for the person in charge, and the server that joins it to the daemon.
//
// The server is only a client of the daemon. The page sends it the daemon's own requests over one WebSocket.
package web

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/cmd/internal/cli"
)

//go:embed page
var files embed.FS

// settings is what the page is told when it connects.
type settings struct {
	ReadOnly  bool   `json:"read_only"`
	Workspace string `json:"workspace"` // the only one to show, unless it is ""
	Remote    bool   `json:"remote"`    // the daemon's ports are another machine's
}

type server struct {
	settings
	daemon *client.Client
	guard  *guard
}

// Command returns the web subcommand.
func Command() *cobra.Command {
	var s server
	var listen string
	var origins []string
	cmd := &cobra.Command{
		Use:   "web",
		Short: "Serve a page on which to watch, answer, approve and take over",
		Long: "Serve a page on this machine's loopback, and print its address. Whoever has that address can\n" +
			"run anything as you, for as long as this command runs.",
		Example: "  deskbrid-ctl web\n  deskbrid-ctl web --listen 127.0.0.1:7717 --origin https://desk.example.org",
		Args:    cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			listener, err := listenOnLoopback(listen)
			if err != nil {
				return err
			}
			defer listener.Close()
			if s.guard, err = newGuard(listener.Addr().String(), origins); err != nil {
				return err
			}
			s.daemon = cli.Client(cmd)
			defer s.daemon.Close()
			s.daemon.Origin.Client = "web"
			s.Workspace, s.Remote = s.daemon.Origin.Workspace, cli.Remote(cmd)
			conn, err := s.daemon.Connect(cmd.Context())
			if err != nil {
				return err
			}
			conn.Close()
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM)
			defer stop()
			fmt.Fprintf(cmd.OutOrStdout(), "http://%s/?token=%s\n", listener.Addr(), s.guard.token)
			return s.serve(ctx, listener)
		},
	}
	cmd.Flags().StringVar(&listen, "listen", "127.0.0.1:0", "a loopback `address`, or only a port; 0 picks a free one")
	cmd.Flags().BoolVar(&s.ReadOnly, "read-only", false, "refuse every change, answers and approvals too")
	cmd.Flags().StringArrayVar(&origins, "origin", nil, "admit the page at this `URL` of a reverse proxy or tunnel")
	return cmd
}

func listenOnLoopback(address string) (net.Listener, error) {
	if port := strings.TrimPrefix(address, ":"); !strings.Contains(port, ":") {
		address = "127.0.0.1:" + port
	}
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, cli.Usagef("--listen takes an address such as 127.0.0.1:7717: %v", err)
	}
	if !resolved.IP.IsLoopback() {
		return nil, cli.Usagef("--listen takes only a loopback address, since passwords would cross the network " +
			"unencrypted; from another machine use ssh -L, or a reverse proxy with --origin")
	}
	return net.ListenTCP("tcp", resolved)
}

func (s *server) serve(ctx context.Context, listener net.Listener) error {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /socket", s.serveSocket)
	mux.HandleFunc("GET /", serveFile)
	httpServer := &http.Server{Handler: s.guard.protect(mux), ReadHeaderTimeout: 10 * time.Second}
	context.AfterFunc(ctx, func() { httpServer.Close() })
	if err := httpServer.Serve(listener); ctx.Err() == nil {
		return err
	}
	return nil
}

// serveFile gives the page for any path that is no file's, because the page has a URL for each of its views.
func serveFile(w http.ResponseWriter, r *http.Request) {
	name := r.URL.Path[1:]
	if info, err := fs.Stat(files, name); err != nil || info.IsDir() {
		name = "page/index.html"
	}
	http.ServeFileFS(w, r, files, name)
}
