package worker

import (
	"context"
	"crypto/rand"
	"maps"
	"strings"

	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/partition"
	"github.com/tenon-ml/tenon/internal/pb"
	cpb "github.com/tenon-ml/tenon/internal/pb/clusterpb"
)

// partialRun is a step whose feeds and fetches are spread over several calls.
type partialRun struct {
	*cut
	step  int64
	nodes map[string]*pb.NodeDef
	// These give the places in the request of what is still to come, by canonical name. The session's lock guards them.
	unfed, unfetched map[string]int
}

// canonical gives one spelling to "x" and "x:0".
func canonical(tensor string) string { return strings.TrimSuffix(tensor, ":0") }

func placesOf(tensors []string) map[string]int {
	places := map[string]int{}
	for i, name := range tensors {
		places[canonical(name)] = i
	}
	return places
}

func (w *Worker) partialRunSetup(ctx context.Context, r *cpb.PartialRunSetupRequest) (
	*cpb.PartialRunSetupResponse, error,
) {
	s, err := w.masterSession(r.GetSessionHandle())
	if err != nil {
		return nil, err
	}
	c, err := s.prepare(ctx, partition.Request{Feeds: r.GetFeed(), Fetches: r.GetFetch(), Targets: r.GetTarget()})
	if err != nil {
		return nil, err
	}
	p := &partialRun{c, newStep(), map[string]*pb.NodeDef{}, placesOf(c.Feeds), placesOf(c.Fetches)}
	for _, node := range c.graph.GetNode() {
		p.nodes[node.GetName()] = node
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	handle := rand.Text()
	s.partials[handle] = p
	return &cpb.PartialRunSetupResponse{PartialRunHandle: handle}, nil
}

func (s *masterSession) runPartly(ctx context.Context, r *cpb.RunStepRequest) ([]*pb.TensorProto, error) {
	s.mu.Lock()
	p := s.partials[r.GetPartialRunHandle()]
	x, err := p.advance(r)
	s.mu.Unlock()
	if err != nil {
		return nil, err
	}
	results, err := s.run(ctx, p.cut, x)
	if err != nil || x.last {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.partials, r.GetPartialRunHandle())
	}
	return results, err
}

// advance checks a call, and unless it refuses it, counts its feeds and fetches as done.
func (p *partialRun) advance(r *cpb.RunStepRequest) (exchange, error) {
	if p == nil {
		return exchange{}, ops.Invalidf("the partial run has ended, or was never set up")
	}
	x := exchange{step: p.step, feeds: map[int]*pb.TensorProto{}, fetches: map[int]int{}, partial: true}
	unfed, unfetched := maps.Clone(p.unfed), maps.Clone(p.unfetched)
	take := func(pending map[string]int, name, done string) (int, error) {
		place, ok := pending[canonical(name)]
		if delete(pending, canonical(name)); !ok {
			return 0, ops.Invalidf("%q has been %s already, or is not in the partial run's setup", name, done)
		}
		return place, nil
	}
	for _, feed := range r.GetFeed() {
		place, err := take(unfed, feed.GetName(), "fed")
		if err != nil {
			return x, err
		}
		x.feeds[place] = feed.GetTensor()
	}
	for i, name := range r.GetFetch() {
		place, err := take(unfetched, name, "fetched")
		if err != nil {
			return x, err
		}
		if feed := p.awaited(name, unfed); feed != "" {
			return x, ops.Invalidf("%q depends on %q, which has not been fed", name, feed)
		}
		x.fetches[place] = i
	}
	p.unfed, p.unfetched, x.last = unfed, unfetched, len(unfed)+len(unfetched) == 0
	return x, nil
}

// awaited returns one of the unfed tensors that a fetch would wait for, or "".
func (p *partialRun) awaited(fetch string, unfed map[string]int) string {
	feeds, seen := placesOf(p.Feeds), map[string]bool{}
	for pending := []string{fetch}; len(pending) > 0; pending = pending[1:] {
		tensor := canonical(strings.TrimPrefix(pending[0], "^"))
		if _, waits := unfed[tensor]; waits {
			return tensor
		}
		node, _, _ := strings.Cut(tensor, ":")
		if _, fed := feeds[tensor]; !fed && !seen[node] {
			seen[node], pending = true, append(pending, p.nodes[node].GetInput()...)
		}
	}
	return ""
}
