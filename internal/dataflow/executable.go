package dataflow

import (
	"context"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/plan"
	"github.com/tenon-ml/tenon/internal/pool"
	"github.com/tenon-ml/tenon/internal/rendezvous"
)

// Executable is a graph that is ready to run. It is safe for concurrent use.
type Executable struct {
	// In and Out are the dtypes of the inputs and the results. They must not be modified.
	In, Out []dense.DType

	whole *plan.Function // If set, there is nothing else.

	outside *loop
	first   []*unit       // Those without edges to wait for.
	feeds   []*unit       // By input.
	readers []*ops.Kernel // By result: what reads it, if it is a reference.
	needs   [][]int       // By result, for partial runs: the inputs that it depends on.
}

// Run returns Heap tensors, which may be shared with the inputs and must not be written. When it returns, nothing of
// the run is left running.
//
// The graph's _Send and _Recv nodes use meeting, which may be nil if they only talk to one another. A failure or the
// end of ctx aborts it, and aborting it stops a run that waits. The error is the one that it was first aborted with.
// An observer of ctx ([plan.Observe]) is called for one node at a time.
func (e *Executable) Run(ctx context.Context, meeting rendezvous.Rendezvous, inputs []*dense.Tensor) (
	[]*dense.Tensor, error,
) {
	results, err := e.run(ctx, meeting, inputs)
	if err != nil {
		if meeting != nil {
			meeting.Abort(err)
		}
		return nil, err
	}
	return results, nil
}

// IsOnePlan reports whether e bypasses the scheduler. Nothing else then refers to the results of a run.
func (e *Executable) IsOnePlan() bool { return e.whole != nil }

func (e *Executable) run(ctx context.Context, meeting rendezvous.Rendezvous, inputs []*dense.Tensor) (
	[]*dense.Tensor, error,
) {
	if len(inputs) != len(e.In) {
		return nil, ops.Invalidf("want %d inputs, got %d", len(e.In), len(inputs))
	}
	for i, t := range inputs {
		if err := e.checkInput(i, t); err != nil {
			return nil, err
		}
	}
	if e.whole != nil {
		results := make([]*dense.Tensor, len(e.Out))
		return results, e.whole.Run(ctx, inputs, results)
	}
	r := e.newRun(ctx, meeting)
	r.mu.Lock()
	for i, t := range inputs {
		r.feed(i, t)
	}
	own := r.advance(true)
	r.mu.Unlock()
	r.work(own)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.wait()
	for i := 0; i < len(r.results) && r.err == nil; i++ {
		r.results[i], r.err = r.result(ctx, i)
	}
	return r.results, r.err
}

func (e *Executable) checkInput(i int, t *dense.Tensor) error {
	if t == nil || t.DType() != e.In[i] {
		return ops.Invalidf("input %d must be %v, and is %v", i, e.In[i], t)
	}
	return nil
}

// result returns a result for the caller to keep. A reference is read now, as one plan would at its end.
func (r *run) result(ctx context.Context, i int) (*dense.Tensor, error) {
	t, read := r.results[i], r.readers[i]
	switch {
	case t == nil:
		return nil, ops.Invalidf("the graph came to a stop without result %d: some loop in it is malformed", i)
	case read == nil:
		return t.Keep(), nil
	}
	values, err := ops.Eval(read, &ops.Env{Context: ctx}, pool.NewTeam(1), t)
	if err != nil {
		return nil, err
	}
	return values[0], nil
}
