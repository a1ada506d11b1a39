package dataflow

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/plan"
	"github.com/tenon-ml/tenon/internal/rendezvous"
	"github.com/tenon-ml/tenon/status"
)

// run is one step of an executable. Units that only route tensors run under its lock. Each other one has a goroutine
// while it runs, so nothing that waits can starve what it waits for.
type run struct {
	*Executable
	ctx     context.Context // Ends when the run fails.
	cancel  context.CancelFunc
	unwatch func() bool
	meeting rendezvous.Rendezvous
	observe plan.Observer

	mu      sync.Mutex
	changed sync.Cond // Signals a result, and that nothing is running.
	top     *pass
	ready   []task
	running int
	results []*dense.Tensor
	err     error
}

func (e *Executable) newRun(ctx context.Context, meeting rendezvous.Rendezvous) *run {
	if meeting == nil {
		meeting = rendezvous.New()
	}
	r := &run{Executable: e, meeting: meeting, results: make([]*dense.Tensor, len(e.Out))}
	if observe := plan.ObserverOf(ctx); observe != nil {
		var mu sync.Mutex
		r.observe = func(n *ir.Node, start time.Time, took time.Duration) {
			mu.Lock()
			defer mu.Unlock()
			observe(n, start, took)
		}
		ctx = plan.Observe(ctx, r.observe)
	}
	r.ctx, r.cancel = context.WithCancel(ctx)
	r.unwatch = context.AfterFunc(meeting.Context(), r.cancel)
	r.changed.L, r.top = &r.mu, r.begin(&frame{loop: e.outside})
	for _, u := range e.first {
		r.enqueue(task{unit: u, pass: r.top})
	}
	return r
}

// fail ends the run, and its step everywhere. Whatever aborted the step first is the real error.
func (r *run) fail(err error) {
	if r.err == nil {
		r.meeting.Abort(err)
		r.err = context.Cause(r.meeting.Context())
		r.cancel()
		r.changed.Broadcast()
	}
}

// wait returns when nothing is running, and releases what the run holds.
func (r *run) wait() {
	for r.running > 0 {
		r.changed.Wait()
	}
	r.unwatch()
	r.cancel()
}

func (r *run) feed(input int, t *dense.Tensor) {
	r.deliver(output{from: r.feeds[input], values: []*dense.Tensor{t}}, r.top)
}

// advance runs the ready units that take no time, and starts the others. If the caller is free, it leaves one to it.
func (r *run) advance(free bool) (own task) {
	if err := r.ctx.Err(); err != nil {
		r.fail(status.Annotate(err, "the run was stopped"))
	}
	for len(r.ready) > 0 && r.err == nil {
		last := len(r.ready) - 1
		t := r.ready[last]
		r.ready = r.ready[:last]
		if t.kind != receiving && (t.dead || t.segment == nil || t.segment.function == nil) {
			r.route(t)
			continue
		}
		if r.running++; free && own.unit == nil {
			own = t
		} else {
			go r.work(t)
		}
	}
	return own
}

// work runs a task, and goes on with one that it has made ready for as long as there is one.
func (r *run) work(t task) {
	for t.unit != nil {
		values, err := r.execute(t)
		r.mu.Lock()
		if err != nil {
			r.fail(err)
		} else {
			r.finish(t, values)
		}
		t = r.advance(true)
		if r.running--; r.running == 0 {
			r.changed.Broadcast()
		}
		r.mu.Unlock()
	}
}

func (t task) values() []*dense.Tensor { return t.pass.operands[t.first:][:t.operands] }

// execute runs without the lock. A receive runs even if it is dead, since its sender does.
func (r *run) execute(t task) (values []*dense.Tensor, err error) {
	defer ops.Recover(&err)
	switch t.kind {
	case computing:
		return t.segment.run(r.ctx, t.values())
	case blocking:
		return t.segment.run(rendezvous.WithFrame(r.ctx, t.pass.name), t.values())
	default:
	}
	if r.observe != nil {
		defer r.report(t, time.Now())
	}
	value, err := r.meeting.Recv(r.ctx, t.keyInPass())
	if err == nil && value != nil && value.DType() != t.dtype {
		err = t.label.Blame(ops.Invalidf("want %v from %s, got %v", t.dtype, t.key.Sender, value))
	}
	return []*dense.Tensor{value}, err
}

func (t task) keyInPass() rendezvous.Key {
	key := t.key
	key.Frame = t.pass.name
	return key
}

func (r *run) report(t task, start time.Time) { r.observe(t.label, start, time.Since(start)) }

// route runs a unit that neither computes nor waits.
func (r *run) route(t task) {
	if r.observe != nil && !t.dead && t.segment == nil && t.kind != fetching {
		defer r.report(t, time.Now())
	}
	var values []*dense.Tensor
	var err error
	switch operands := t.values(); {
	case t.kind == sending:
		if t.dead {
			operands[0] = nil
		}
		err = r.meeting.Send(t.keyInPass(), operands[0])
	case t.kind == triggering:
		t.dead = false
	case t.kind == fetching && t.dead:
		err = t.label.Blame(ops.Invalidf("the tensor is in a branch that was not taken, and has no value"))
	case t.kind == fetching:
		r.results[t.result] = operands[0]
		r.changed.Broadcast()
	case t.dead:
	case t.segment != nil:
		values, err = t.segment.run(r.ctx, operands)
	case t.kind == switching:
		values, err = t.choose(operands[0], operands[1])
	case t.kind == merging:
		live := slices.IndexFunc(operands, func(operand *dense.Tensor) bool { return operand != nil })
		values = []*dense.Tensor{operands[live], nil}
		if slices.ContainsFunc(t.edges, func(e edge) bool { return e.port == 1 }) {
			values[1] = dense.Scalar(int32(live))
		}
	default:
		values = []*dense.Tensor{operands[0]}
		if t.kind == repeating { // A loop may consist of such units alone.
			err = status.Annotate(r.ctx.Err(), "the run was stopped")
		}
	}
	if err != nil {
		r.fail(err)
	} else {
		r.finish(t, values)
	}
}

// choose returns the outputs of a switch. An index that is out of range selects the last.
func (u *unit) choose(value, selector *dense.Tensor) ([]*dense.Tensor, error) {
	if shape := selector.Shape(); len(shape) != 0 {
		return nil, u.label.Blame(ops.Invalidf("the condition must be a scalar, and has the shape %v", shape))
	}
	values, branch := make([]*dense.Tensor, u.branches), u.branches-1
	if selector.DType() == dense.Bool {
		if !dense.Data[bool](selector)[0] {
			branch = 0
		}
	} else if i := selector.Int(0); i >= 0 && i < branch {
		branch = i
	}
	values[branch] = value
	return values, nil
}
