package host

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/deskbrid/deskbrid/actors/host/proc"
)

// getTimeout allows for a dev server that compiles a page when it is first asked for it.
const getTimeout = time.Minute

// Get asks a tree's own listener on a port for a path. It fails unless the status is below 400. It blocks.
func Get(tree Tree, port int, path string) error {
	survey := new(proc.Survey)
	address, listens := survey.AddressOf(tree.Surveyed(survey), port)
	if !listens {
		return fmt.Errorf("it does not listen on port %d", port)
	}
	ctx, cancel := context.WithTimeout(context.Background(), getTimeout)
	defer cancel()
	url := "http://" + net.JoinHostPort(address.String(), strconv.Itoa(port)) + path
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	request.Host = "localhost:" + strconv.Itoa(port) // Frameworks refuse the names that they do not know.
	// A bare transport uses no proxy and follows no redirect, so the request cannot leave the tree.
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return fmt.Errorf("GET %s failed: %w", path, err)
	}
	response.Body.Close()
	if response.StatusCode >= http.StatusBadRequest {
		return fmt.Errorf("GET %s answered %d", path, response.StatusCode)
	}
	return nil
}
