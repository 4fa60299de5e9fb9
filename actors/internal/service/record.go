package service

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/internal/child"
	"github.com/deskbrid/deskbrid/messages"
)

const (
	restartWindow            = time.Minute
	firstDelay, longestDelay = 200 * time.Millisecond, 30 * time.Second
)

// record is saved in host.SlotState, so that a restarted actor carries on with the same run and budget.
type record struct {
	State messages.ServiceState `json:"state"`
	Run   int                   `json:"run"`   // counted from 1
	From  [2]int64              `json:"from"`  // where the run's output begins
	Since time.Time             `json:"since"` // when the run began, or when the backoff ends

	AfterRun intent        `json:"then,omitempty"`
	Grace    time.Duration `json:"grace,omitempty"`

	Recent  []time.Time     `json:"recent,omitempty"` // the restarts that count against the budget
	Delay   time.Duration   `json:"delay,omitempty"`  // the last backoff
	Status  messages.Status `json:"status"`
	Failure string          `json:"failure,omitempty"`
	RunID   messages.RunID  `json:"run_id,omitempty"` // empty unless the service is recorded

	Breach    messages.Usage `json:"breach,omitzero"` // the limit that the last run hit
	EndReason string         `json:"end_reason,omitempty"`
}

// An intent is what a client wants once the run that is being stopped has ended.
type intent string

const (
	toStop    intent = "stop"
	toRestart intent = "restart"
)

func load(h *host.Handle, spec child.Spec) record {
	r := record{State: messages.ServiceStarting, Run: 1, Since: h.Created, RunID: spec.RunID}
	h.Ledger.Recall(host.SlotState, &r)
	if spec.RunID == "" {
		r.RunID = ""
	}
	return r
}

// Summary returns where a service stands, as its last actor left it.
func Summary(hs *host.Host, h *host.Handle, spec child.Spec) child.Summary {
	r := load(h, spec)
	var run *host.Handle
	if r.running() {
		run = hs.Find(r.runKey(h))
	}
	return child.Summary{Service: r.summary(run)}
}

func (r *record) summary(run *host.Handle) *child.ServiceSummary {
	return &child.ServiceSummary{
		State: r.State, Restarts: r.Run - 1, Status: r.Status, Failure: r.Failure, Run: run, RunID: r.RunID,
		Breach: r.Breach, EndReason: r.EndReason,
	}
}

func (r *record) runKey(service *host.Handle) string { return fmt.Sprintf("%s-%d", service.Key, r.Run) }

// KeyOf undoes runKey.
func KeyOf(runKey string) string {
	key, _, _ := strings.Cut(runKey, "-")
	return key
}

func (r *record) running() bool {
	return r.State == messages.ServiceStarting || r.State == messages.ServiceReady
}

// backOff sets the time of the next run. It returns false if the budget of restarts is spent.
func (r *record) backOff(now time.Time, budget int) bool {
	r.Recent = slices.DeleteFunc(r.Recent, func(at time.Time) bool { return now.Sub(at) > restartWindow })
	if len(r.Recent) >= budget {
		return false
	}
	if now.Sub(r.Since) > longestDelay {
		r.Delay = 0 // A run that lasted this long starts the delays again.
	}
	r.Delay = min(max(firstDelay, 2*r.Delay), longestDelay)
	r.Since, r.Recent = now.Add(r.Delay), append(r.Recent, now)
	return true
}
