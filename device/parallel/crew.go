package parallel

import (
	"context"
	"slices"
	"sync"

	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/status"
)

// crew has a worker for each component. All take the same jobs in the same order, each at its own pace, and have
// a goroutine only while they have work.
type crew struct {
	scopes []*engine.Scope // One on each component.
	slots  chan struct{}   // Holds a token for each unfinished job, and is nil if there is no limit.
	closed chan struct{}

	mu         sync.Mutex
	queues     [][]*job // The first of each is running.
	unfinished []*job
	failed     *job // The one whose error nobody has been given yet.
}

// job is an op on all components.
type job struct {
	ctx    context.Context
	cancel context.CancelFunc
	done   chan struct{}

	// These are dropped when it ends, so that a result doesn't keep all that it came from.
	work    func(component int, s *engine.Scope) ([]*engine.Handle, error)
	outputs []*value
	release func() // Lets go of the inputs.

	left   int  // The workers that have yet to finish it.
	behind *job // The earlier job whose failure has dropped it.
	err    error
}

func newCrew(c *engine.Context, components []string, inFlight int) *crew {
	cr := &crew{closed: make(chan struct{}), queues: make([][]*job, len(components))}
	for _, name := range components {
		cr.scopes = append(cr.scopes, c.Scope(context.Background()).On(name))
	}
	if inFlight > 0 {
		cr.slots = make(chan struct{}, inFlight)
	}
	return cr
}

// submit gives a job to every worker, unless it returns an error. That may be an earlier job's.
func (cr *crew) submit(ctx context.Context, j *job) error {
	if cr.slots != nil {
		select {
		case cr.slots <- struct{}{}:
		case <-ctx.Done():
			return errStopped(ctx)
		}
	}
	for !cr.enqueue(ctx, j) {
		if err := cr.sync(ctx); err != nil {
			cr.freeSlot()
			return err
		}
	}
	return nil
}

// enqueue returns false if the crew is closed, or has a failure to report.
func (cr *crew) enqueue(ctx context.Context, j *job) bool {
	cr.mu.Lock()
	defer cr.mu.Unlock()
	if cr.failed != nil || cr.isClosed() {
		return false
	}
	j.ctx, j.cancel = context.WithCancel(ctx)
	j.left, cr.unfinished = len(cr.queues), append(cr.unfinished, j)
	for i := range cr.queues {
		if cr.queues[i] = append(cr.queues[i], j); len(cr.queues[i]) == 1 {
			go cr.serve(i, j)
		}
	}
	return true
}

func (cr *crew) freeSlot() {
	if cr.slots != nil {
		<-cr.slots
	}
}

func (cr *crew) isClosed() bool {
	select {
	case <-cr.closed:
		return true
	default:
		return false
	}
}

func (cr *crew) serve(component int, j *job) {
	for j != nil {
		err := j.run(component, cr.scopes[component].WithCancellation(j.ctx))
		if cr.report(j, status.Annotate(err, "component %d (%s)", component, cr.scopes[component].Requested())) {
			cr.finish(j)
		}
		j = cr.next(component)
	}
}

// run also waits for results that a device computes in the background, since their failure must stop the siblings.
func (j *job) run(component int, s *engine.Scope) error {
	if j.ctx.Err() != nil {
		return errStopped(j.ctx)
	}
	results, err := j.work(component, s)
	for i, h := range results {
		if j.outputs[i].parts[component] = h; err == nil {
			err = h.Wait(j.ctx)
		}
	}
	return err
}

// report notes that one worker is done with a job, and returns whether it was the last. A failure cancels the job and
// those behind it. Those before it go on, so that a slower component doesn't miss what the others have done.
func (cr *crew) report(j *job, err error) (last bool) {
	cr.mu.Lock()
	defer cr.mu.Unlock()
	if err != nil && j.behind == nil {
		if j.err == nil || status.CodeOf(j.err) == status.Cancelled && status.CodeOf(err) != status.Cancelled {
			j.err = err
		}
		cr.failed = j
		j.cancel()
		for _, later := range cr.unfinished[slices.Index(cr.unfinished, j)+1:] {
			later.behind = j
			later.cancel()
		}
	}
	j.left--
	return j.left == 0
}

// finish ends a job. The worker that does so has not begun the next, so jobs end in order.
func (cr *crew) finish(j *job) {
	j.cancel()
	j.release()
	for _, v := range j.outputs {
		v.Release()
	}
	cr.mu.Lock()
	defer cr.mu.Unlock()
	if j.behind != nil {
		j.err = j.behind.err
	}
	j.work, j.outputs, j.release = nil, nil, nil
	cr.unfinished[0], cr.unfinished = nil, cr.unfinished[1:]
	cr.freeSlot()
	close(j.done)
}

func (cr *crew) next(component int) *job {
	cr.mu.Lock()
	defer cr.mu.Unlock()
	queue := cr.queues[component]
	if queue[0], cr.queues[component] = nil, queue[1:]; len(queue) == 1 {
		return nil
	}
	return queue[1]
}

// collect waits for a job, and returns its error, which the crew then need not report again.
func (cr *crew) collect(ctx context.Context, j *job) error {
	select {
	case <-j.done:
	case <-ctx.Done():
		return errStopped(ctx)
	}
	if j.err != nil {
		cr.mu.Lock()
		defer cr.mu.Unlock()
		if cr.failed == j || cr.failed == j.behind {
			cr.failed = nil
		}
	}
	return j.err
}

// sync waits for the jobs so far, and returns the failure that has not been reported.
func (cr *crew) sync(ctx context.Context) error {
	cr.mu.Lock()
	last := cr.failed
	if n := len(cr.unfinished); n > 0 {
		last = cr.unfinished[n-1]
	}
	cr.mu.Unlock()
	if cr.isClosed() {
		return errClosed()
	}
	if last == nil {
		return nil
	}
	select {
	case <-last.done:
	case <-ctx.Done():
		return errStopped(ctx)
	}
	cr.mu.Lock()
	failed := cr.failed
	cr.mu.Unlock()
	if failed == nil {
		return nil
	}
	return cr.collect(ctx, failed)
}

// close cancels the jobs, and waits for them.
func (cr *crew) close() {
	cr.mu.Lock()
	close(cr.closed)
	unfinished := slices.Clone(cr.unfinished)
	cr.mu.Unlock()
	for _, j := range unfinished {
		j.cancel()
	}
	for _, j := range unfinished {
		<-j.done
	}
}
