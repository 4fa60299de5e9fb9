package messages

import "time"

// ConfirmationList is confirmation.list.
type ConfirmationList struct {
	returns[Confirmations]
	Narrowed
}

// Confirmations is the reply to confirmation.list.
type Confirmations struct {
	Pending []ConfirmationRow `json:"pending" doc:"one row a held request"`
}

// ConfirmationRow describes a held request.
type ConfirmationRow struct {
	ConfirmationID string    `json:"confirmation_id"`
	Action         string    `json:"action"`
	Summary        string    `json:"summary" doc:"what would run; input at a password prompt is masked"`
	Cwd            string    `json:"cwd" doc:"where it would run, or where the program that would get the input is; else empty"`
	ID             string    `json:"id,omitempty" doc:"the terminal whose input is held"`
	PeerPid        int       `json:"peer_pid" doc:"the process that asked"`
	ExpiresAt      time.Time `json:"expires_at"`
	Origin
}

// Confirmation names the subject of a request.
type Confirmation struct {
	ConfirmationID string `json:"confirmation_id" required:"true" doc:"the held request"`
}

// ConfirmationConfirm is confirmation.confirm.
type ConfirmationConfirm struct {
	returns[Done]
	Confirmation
}

// ConfirmationDeny is confirmation.deny.
type ConfirmationDeny struct {
	returns[Done]
	Confirmation
	Refusal
}
