package worker

import (
	"context"
	"sync"
	"time"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	cpb "github.com/tenon-ml/tenon/internal/pb/clusterpb"
	"github.com/tenon-ml/tenon/status"
)

// lateness is how long a reader waits for an op that has not even begun. Requests travel on separate calls, and so
// can overtake one another; but an op that has failed, or whose handle was freed, never comes.
const lateness = 2 * time.Second

type handleID struct {
	op     int64
	output int32
}

func idOf(h *cpb.RemoteTensorHandle) handleID { return handleID{h.GetOpId(), h.GetOutputNum()} }

// handles holds the tensors that a client has on this task. They are Heap tensors, so none ever changes.
type handles struct {
	mu      sync.Mutex
	tensors map[handleID]*dense.Tensor
	packed  map[handleID][]argument
	running map[int64]*production
	changed chan struct{} // Closed when an op begins or ends. Nil while nobody waits.
}

// production is the runs in progress under one op's id. The pieces of a function share theirs.
type production struct {
	runs int
	err  error
}

// produce stores what run returns as outputs of an op: the ith as numbers[i], or as i if numbers is empty. Those on
// other tasks are skipped.
func (h *handles) produce(op int64, numbers []int32, run func() ([]result, error)) (results []result, err error) {
	h.mu.Lock()
	if h.running == nil {
		h.running, h.tensors = map[int64]*production{}, map[handleID]*dense.Tensor{}
	}
	p := h.running[op]
	if p == nil {
		p = new(production)
		h.running[op] = p
	}
	p.runs++
	h.wake()
	h.mu.Unlock()
	defer func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		if p.runs--; p.runs == 0 {
			delete(h.running, op)
		}
		if err == nil {
			err = h.store(op, numbers, results)
		}
		if err != nil {
			p.err = err
		}
		h.wake()
	}()
	return run()
}

func (h *handles) store(op int64, numbers []int32, results []result) error {
	if len(numbers) > 0 && len(numbers) != len(results) {
		return ops.Invalidf("op %d has %d outputs, and %d numbers for them", op, len(results), len(numbers))
	}
	for i, r := range results {
		id := handleID{op, int32(i)}
		if len(numbers) > 0 {
			id.output = numbers[i]
		}
		if r.tensor != nil {
			h.tensors[id] = r.tensor
		}
	}
	return nil
}

func (h *handles) wake() {
	if h.changed != nil {
		close(h.changed)
		h.changed = nil
	}
}

// peek returns a tensor if it is here now, or nil.
func (h *handles) peek(id handleID) *dense.Tensor {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.tensors[id]
}

// await returns a tensor once its op has run, or the op's error.
func (h *handles) await(ctx context.Context, id handleID) (*dense.Tensor, error) {
	var seen *production
	var overdue <-chan time.Time
	for {
		h.mu.Lock()
		t, p := h.tensors[id], h.running[id.op]
		var failure error
		if seen != nil {
			failure = seen.err
		}
		if t == nil && h.changed == nil {
			h.changed = make(chan struct{})
		}
		changed := h.changed
		h.mu.Unlock()
		switch {
		case t != nil || failure != nil:
			return t, failure
		case p != nil:
			seen, overdue = p, nil
		case overdue == nil:
			overdue = time.After(lateness)
		}
		select {
		case <-changed:
		case <-overdue:
			return nil, id.missing()
		case <-ctx.Done():
			return nil, status.Annotate(ctx.Err(), "waiting for output %d of op %d", id.output, id.op)
		}
	}
}

func (h *handles) free(id handleID) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.tensors[id] == nil && h.packed[id] == nil {
		return id.missing()
	}
	delete(h.tensors, id)
	delete(h.packed, id)
	return nil
}

func (id handleID) missing() error {
	return ops.Invalidf("there is no handle for output %d of op %d; it has been freed, or the op failed or ran "+
		"on another task", id.output, id.op)
}
