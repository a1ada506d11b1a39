package dataflow

import (
	"context"
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/rendezvous"
	"github.com/tenon-ml/tenon/status"
)

// Partial is a run whose inputs are supplied, and whose results are collected, over several calls. Each node runs
// once, as soon as it can. It is safe for concurrent use.
type Partial struct {
	run          *run
	fed, fetched []bool
	ended        bool
}

// Start begins a partial run of an executable that was compiled for them. It lasts until every input is fed and
// every result fetched, or it fails, or ctx ends, or it is closed. meeting is as for [Executable.Run].
func (e *Executable) Start(ctx context.Context, meeting rendezvous.Rendezvous) (*Partial, error) {
	if e.needs == nil {
		return nil, status.Errorf(status.FailedPrecondition, "the graph was not compiled for partial runs")
	}
	r := e.newRun(ctx, meeting)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.advance(false)
	return &Partial{run: r, fed: make([]bool, len(e.In)), fetched: make([]bool, len(e.Out))}, nil
}

// Run supplies some inputs and waits for some results, both given by their places in the request. The call that
// leaves nothing to feed or fetch also waits for the targets. A call that is refused changes nothing, and any other
// error, the end of ctx included, ends the run.
func (p *Partial) Run(ctx context.Context, inputs map[int]*dense.Tensor, fetches []int) ([]*dense.Tensor, error) {
	r := p.run
	defer context.AfterFunc(ctx, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if !p.ended {
			r.fail(status.Annotate(ctx.Err(), "the run was stopped"))
		}
	})()
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := p.check(inputs, fetches); err != nil {
		return nil, err
	}
	for i, t := range inputs {
		p.fed[i] = true
		r.feed(i, t.Clone()) // It outlives the call.
	}
	for _, i := range fetches {
		p.fetched[i] = true
	}
	last := !slices.Contains(p.fed, false) && !slices.Contains(p.fetched, false)
	r.advance(false)
	results := make([]*dense.Tensor, len(fetches))
	for k, i := range fetches {
		for r.results[i] == nil && r.running > 0 && r.err == nil {
			r.changed.Wait()
		}
		if r.err == nil {
			var err error
			if results[k], err = r.result(ctx, i); err != nil {
				r.fail(err)
			}
		}
	}
	if last || r.err != nil {
		r.wait()
		p.ended = true
	}
	if r.err != nil {
		return nil, r.err
	}
	return results, nil
}

func (p *Partial) check(inputs map[int]*dense.Tensor, fetches []int) error {
	if p.ended {
		return ops.Invalidf("the partial run has ended; set up another")
	}
	for i, t := range inputs {
		switch {
		case i < 0 || i >= len(p.fed):
			return ops.Invalidf("the partial run has %d inputs, and none at %d", len(p.fed), i)
		case p.fed[i]:
			return ops.Invalidf("input %d has been fed already", i)
		}
		if err := p.run.checkInput(i, t); err != nil {
			return err
		}
	}
	for _, i := range fetches {
		switch {
		case i < 0 || i >= len(p.fetched):
			return ops.Invalidf("the partial run has %d results, and none at %d", len(p.fetched), i)
		case p.fetched[i]:
			return ops.Invalidf("result %d has been fetched already", i)
		}
		for _, input := range p.run.needs[i] {
			if !p.fed[input] && inputs[input] == nil {
				return ops.Invalidf("result %d depends on input %d, which has not been fed", i, input)
			}
		}
	}
	return nil
}

// Close cancels the run unless it has ended, and returns when nothing of it is left running.
func (p *Partial) Close() {
	r := p.run
	r.mu.Lock()
	defer r.mu.Unlock()
	if !p.ended {
		r.fail(status.Errorf(status.Cancelled, "the partial run was closed"))
		r.wait()
		p.ended = true
	}
}
