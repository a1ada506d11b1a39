package sessions

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/graphdef"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/status"
)

// Ends are what a run feeds, fetches and must execute.
type Ends struct {
	Feeds, Fetches []graphdef.Output
	Targets        []*graphdef.Node
}

// prepared is the step for some ends, once ready is closed. If it is still nil then, whoever made it has failed.
type prepared struct {
	ready  chan struct{}
	step   Step
	dtypes []dense.DType // Of the feeds.
}

// mostSteps bounds the kinds of run that a session remembers.
const mostSteps = 4096

// Run executes what the fetches and the targets need. It is a [Step], with a value for each feed.
func (s *Session) Run(ctx context.Context, e Ends, values []*dense.Tensor, options *pb.RunOptions,
	metadata *pb.RunMetadata,
) (results []*dense.Tensor, err error) {
	err = s.do(ctx, options.GetTimeoutInMs(), func(ctx context.Context) error {
		p, err := s.find(ctx, e)
		if err != nil {
			return err
		}
		for i, t := range values {
			if err := checkFeed(e.Feeds[i], p.dtypes[i], t); err != nil {
				return err
			}
		}
		results, err = p.step(ctx, values, options, metadata)
		return err
	})
	if err != nil {
		return nil, err
	}
	return results, nil
}

func checkFeed(feed graphdef.Output, want dense.DType, t *dense.Tensor) error {
	switch {
	case t == nil:
		return ops.Invalidf("feed %q: want %v, got no tensor", feed, want)
	case t.DType() != want:
		return ops.Invalidf("feed %q: want %v, got %v", feed, want, t)
	}
	return nil
}

// appendKey appends bytes that tell e from any other ends in g.
func (e Ends) appendKey(key []byte, g *graphdef.Graph) ([]byte, error) {
	for _, outputs := range [...][]graphdef.Output{e.Feeds, e.Fetches} {
		key = binary.AppendUvarint(key, uint64(len(outputs)))
		for _, o := range outputs {
			if err := g.Owns(o.Node); err != nil {
				return nil, err
			}
			key = binary.AppendVarint(binary.AppendUvarint(key, uint64(o.Node.ID())), int64(o.Index))
		}
	}
	for _, n := range e.Targets {
		if err := g.Owns(n); err != nil {
			return nil, err
		}
		key = binary.AppendUvarint(key, uint64(n.ID()))
	}
	return key, nil
}

// find returns the step for some ends. One caller prepares it, with no lock held, while the others wait.
func (s *Session) find(ctx context.Context, e Ends) (*prepared, error) {
	key, err := e.appendKey(make([]byte, 0, 64), s.graph)
	if err == nil && s.graph.Edits() != s.edits.Load() {
		_, err = s.update(ctx, false)
	}
	for err == nil {
		s.mu.RLock()
		p := s.steps[string(key)]
		if s.mu.RUnlock(); p == nil {
			err = s.prepare(ctx, e, string(key))
			continue
		}
		select {
		case <-p.ready:
		default:
			select {
			case <-p.ready:
			case <-ctx.Done():
				return nil, status.Annotate(ctx.Err(), "the run was stopped")
			}
		}
		if p.step != nil {
			return p, nil
		}
	}
	return nil, err
}

func (s *Session) prepare(ctx context.Context, e Ends, key string) error {
	r, err := s.request(ctx, e)
	if err != nil {
		return err
	}
	p := &prepared{ready: make(chan struct{})}
	s.mu.Lock()
	if len(s.steps) >= mostSteps {
		clear(s.steps)
	}
	first := cmp.Or(s.steps[key], p)
	s.steps[key] = first
	if s.mu.Unlock(); first != p {
		return nil
	}
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if close(p.ready); p.step == nil && s.steps[key] == p {
			delete(s.steps, key)
		}
	}()
	for _, o := range e.Feeds {
		p.dtypes = append(p.dtypes, o.DType())
	}
	p.step, err = s.runtime.Prepare(ctx, r)
	return err
}

// request checks some ends, and sees to it that the runtime has their nodes.
func (s *Session) request(ctx context.Context, e Ends) (r Request, err error) {
	if len(e.Fetches)+len(e.Targets) == 0 {
		return r, ops.Invalidf("a run needs something to fetch, or a target")
	}
	nodes := slices.Clone(e.Targets)
	for _, o := range slices.Concat(e.Feeds, e.Fetches) {
		nodes, err = append(nodes, o.Node), cmp.Or(err, s.graph.Check(o))
	}
	for _, n := range e.Targets {
		err = cmp.Or(err, s.graph.Owns(n))
	}
	if err == nil {
		err = e.checkRepeats()
	}
	if err != nil {
		return r, err
	}
	known, err := s.update(ctx, false)
	if err != nil {
		return r, err
	}
	for _, n := range nodes {
		if n.ID() >= known {
			return r, ops.Invalidf("node %q was added after the session was last extended; extend it again", n.Name())
		}
	}
	r = Request{Feeds: graphdef.Names(e.Feeds), Fetches: graphdef.Names(e.Fetches)}
	for _, n := range e.Targets {
		r.Targets = append(r.Targets, n.Name())
	}
	return r, nil
}

func (e Ends) checkRepeats() error {
	fed := make(map[graphdef.Output]bool, len(e.Feeds))
	for _, o := range e.Feeds {
		if fed[o] {
			return ops.Invalidf("tensor %q is fed twice", o)
		}
		fed[o] = true
	}
	for _, o := range e.Fetches {
		if fed[o] {
			return ops.Invalidf("tensor %q is both fed and fetched", o)
		}
	}
	return nil
}
