package actors

// These are the earlier names of things that have been renamed. They were released, so they stay.

// Survey is ListRequest.
//
// Deprecated: Use ListRequest.
type Survey = ListRequest

const (
	// Deprecated: Use Resumable.
	Worker = Resumable
	// Deprecated: Use Restartable.
	Leaf = Restartable
)

// NewCensus is NewLister.
//
// Deprecated: Use NewLister.
func (e *Env) NewCensus(n *Node) Behavior { return e.NewLister(n) }
