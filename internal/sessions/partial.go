package sessions

import (
	"context"
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/graphdef"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/status"
)

// Partial is a run that is fed, and gives its results, over several calls. It is safe for concurrent use.
type Partial struct {
	session *Session
	ends    Ends
	stages  Stages
}

// Start begins a partial run.
func (s *Session) Start(ctx context.Context, e Ends) (*Partial, error) {
	p := &Partial{session: s, ends: Ends{Feeds: slices.Clone(e.Feeds), Targets: e.Targets}}
	for _, o := range e.Fetches {
		if !slices.Contains(p.ends.Fetches, o) {
			p.ends.Fetches = append(p.ends.Fetches, o)
		}
	}
	err := s.do(ctx, 0, func(ctx context.Context) error {
		r, err := s.request(ctx, p.ends)
		if err == nil {
			p.stages, err = s.runtime.Start(ctx, s.life, r)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return p, nil
}

// Session returns the session that p is a run of.
func (p *Partial) Session() *Session { return p.session }

// Run supplies some of the feeds, and waits for some of the fetches. A call that is refused changes nothing.
func (p *Partial) Run(ctx context.Context, feeds []graphdef.Output, values []*dense.Tensor, fetches []graphdef.Output) (
	results []*dense.Tensor, err error,
) {
	inputs, places := map[int]*dense.Tensor{}, make([]int, len(fetches))
	for i, o := range feeds {
		at, err := placeAmong(p.ends.Feeds, o, "feeds")
		if err != nil {
			return nil, err
		}
		if inputs[at] != nil {
			return nil, ops.Invalidf("tensor %q is fed twice", o)
		}
		if inputs[at], err = values[i], checkFeed(o, o.DType(), values[i]); err != nil {
			return nil, err
		}
	}
	for i, o := range fetches {
		if places[i], err = placeAmong(p.ends.Fetches, o, "fetches"); err != nil {
			return nil, err
		}
	}
	err = p.session.do(ctx, 0, func(ctx context.Context) error {
		results, err = p.stages.Run(ctx, inputs, places)
		return status.Annotate(err, "the partial run from the inputs %q to the results %q", p.ends.Feeds, p.ends.Fetches)
	})
	return results, err
}

func placeAmong(declared []graphdef.Output, o graphdef.Output, kind string) (int, error) {
	if err := o.Err(); err != nil {
		return 0, err
	}
	if at := slices.Index(declared, o); at >= 0 {
		return at, nil
	}
	return 0, ops.Invalidf("tensor %q is not among the %s that the partial run was set up with", o, kind)
}

// Close ends the run if it is unfinished.
func (p *Partial) Close() { p.stages.Close() }
