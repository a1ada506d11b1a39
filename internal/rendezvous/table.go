package rendezvous

import (
	"context"
	"sync"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/status"
)

// Table holds the rendezvous of each step, from its first mention. A request for a tensor names no context, so one
// table serves all that a task runs. The zero value is empty, and it is safe for concurrent use.
type Table struct {
	mu    sync.Mutex
	steps map[int64]*entry
}

type entry struct {
	*Local
	claimed  bool // Step has given it out, so it stays until Cleanup.
	visitors int  // The calls of Table.Recv that are in it.
}

func (t *Table) find(step int64) *entry {
	if t.steps == nil {
		t.steps = map[int64]*entry{}
	}
	if t.steps[step] == nil {
		t.steps[step] = &entry{Local: New()}
	}
	return t.steps[step]
}

// Step returns a step's rendezvous, which stays in the table, aborted or not, until Cleanup.
func (t *Table) Step(step int64) *Local {
	t.mu.Lock()
	defer t.mu.Unlock()
	e := t.find(step)
	e.claimed = true
	return e.Local
}

// Recv serves another task's request. Unlike Step, it leaves nothing behind of a step that never runs here, or that
// has been cleaned up already.
func (t *Table) Recv(ctx context.Context, step int64, key Key) (*dense.Tensor, error) {
	t.mu.Lock()
	e := t.find(step)
	e.visitors++
	t.mu.Unlock()
	defer func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if e.visitors--; e.visitors == 0 && !e.claimed && t.steps[step] == e {
			delete(t.steps, step)
		}
	}()
	return e.Recv(ctx, key)
}

// Cleanup forgets a step, and fails whatever still waits in it with ABORTED.
func (t *Table) Cleanup(step int64) {
	t.mu.Lock()
	e := t.steps[step]
	delete(t.steps, step)
	t.mu.Unlock()
	if e != nil {
		e.Abort(status.Errorf(status.Aborted, "step %d has been cleaned up", step))
	}
}

// AbortAll aborts and forgets every step.
func (t *Table) AbortAll(err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, e := range t.steps {
		e.Abort(err)
	}
	clear(t.steps)
}

// Len returns the number of steps in the table.
func (t *Table) Len() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.steps)
}
