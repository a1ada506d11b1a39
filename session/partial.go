package session

import (
	"context"

	"github.com/tenon-ml/tenon/graph"
	"github.com/tenon-ml/tenon/internal/sessions"
	"github.com/tenon-ml/tenon/tensor"
)

// Partial is a run that is fed, and gives its results, over several calls. Each node runs once, as soon as it can.
// It is safe for concurrent use.
type Partial sessions.Partial

// Start begins a partial run with all that it will feed and fetch. It ends when all that is done, when it fails, or
// when it or the session is closed.
func (s *Session) Start(ctx context.Context, feeds, fetches []graph.Output, targets ...*graph.Node) (*Partial, error) {
	p, err := s.core().Start(ctx,
		sessions.Ends{Feeds: coreOutputs(feeds), Fetches: coreOutputs(fetches), Targets: coreNodes(targets)})
	return (*Partial)(p), err
}

// Run supplies some of the feeds, and waits for some of the fetches. The last call also waits for the targets.
// A tensor that was fed or fetched before, or a fetch that lacks a feed, is INVALID_ARGUMENT, and changes nothing.
func (p *Partial) Run(ctx context.Context, feeds Feeds, fetches ...graph.Output) ([]*tensor.Tensor, error) {
	fed, values, err := feeds.inOrder()
	if err != nil {
		return nil, err
	}
	return publicTensors((*sessions.Partial)(p).Run(ctx, fed, values, coreOutputs(fetches)))
}

// Close cancels the run unless it has ended.
func (p *Partial) Close() error {
	(*sessions.Partial)(p).Close()
	return nil
}
