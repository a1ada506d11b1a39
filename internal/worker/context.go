package worker

import (
	"context"
	"math"
	"sync/atomic"
	"time"

	"github.com/tenon-ml/tenon/internal/ops"
	cpb "github.com/tenon-ml/tenon/internal/pb/clusterpb"
	"github.com/tenon-ml/tenon/status"
)

// clientContext is what one eager client has on this task.
type clientContext struct {
	*tenant
	id        uint64
	view      atomic.Pointer[view]
	handles   handles
	functions functions
	kernels   kernelCache

	// Worker.mu guards these.
	viewID   uint64
	calls    int // In flight.
	lastUsed time.Time
	expiry   *time.Timer // Nil if the context never expires.
}

func (w *Worker) createContext(_ context.Context, r *cpb.CreateContextRequest) (*cpb.CreateContextResponse, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	id := r.GetContextId()
	if w.refusal != nil {
		return nil, w.refusal
	}
	if old := w.contexts[id]; old != nil && r.GetContextViewId() < old.viewID {
		return nil, ops.Invalidf("context %d is at view %d, and can't be made again at view %d", id, old.viewID,
			r.GetContextViewId())
	}
	for _, old := range w.contexts {
		if old.id == id || r.GetClearExistingContexts() {
			w.drop(old, "a new context has replaced it")
		}
	}
	isolated := r.GetServerDef().GetDefaultSessionConfig().GetIsolateSessionState()
	v := w.newView(r.GetServerDef(), r.GetClusterDeviceAttributes())
	c := &clientContext{tenant: w.newTenant(v, isolated), id: id, viewID: r.GetContextViewId(), lastUsed: time.Now()}
	c.view.Store(v)
	w.joinCollectives(v, len(w.contexts) == 0)
	if seconds := r.GetKeepAliveSecs(); seconds > 0 {
		patience := time.Duration(min(seconds, math.MaxInt32)) * time.Second
		c.expiry = time.AfterFunc(patience, func() { w.expire(c, patience) })
	}
	w.contexts[id] = c
	w.config.Log.Info("made a context", "context", id, "view", c.viewID)
	return &cpb.CreateContextResponse{DeviceAttributes: v.own()}, nil
}

// expire drops a context whose client has fallen silent, since a killed client can't close its own.
func (w *Worker) expire(c *clientContext, patience time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch idle := time.Since(c.lastUsed); {
	case w.contexts[c.id] != c:
	case c.calls > 0:
		c.expiry.Reset(patience)
	case idle < patience:
		c.expiry.Reset(patience - idle)
	default:
		w.drop(c, "its client has been silent for "+patience.String())
	}
}

// drop ends a context and its calls. The caller holds w.mu.
func (w *Worker) drop(c *clientContext, reason string) {
	delete(w.contexts, c.id)
	if c.expiry != nil {
		c.expiry.Stop()
	}
	c.evict(status.Errorf(status.Aborted, "context %d has been closed: %s", c.id, reason))
	w.config.Log.Info("closed a context", "context", c.id, "reason", reason)
}

// find returns a context, and counts that as a sign of its client. The caller holds w.mu.
func (w *Worker) find(id uint64) (*clientContext, error) {
	c := w.contexts[id]
	if c == nil {
		return nil, status.Errorf(status.Aborted,
			"%s has no context %d; the task has been restarted, or the context was closed or has expired",
			w.home.task, id)
	}
	c.lastUsed = time.Now()
	return c, nil
}

// within runs a call in a context, which can't expire meanwhile, and whose closing ends the call.
func (w *Worker) within(ctx context.Context, id uint64, call func(context.Context, *clientContext) error) error {
	w.mu.Lock()
	c, err := w.find(id)
	if err == nil {
		c.calls++
	}
	w.mu.Unlock()
	if err != nil {
		return err
	}
	defer func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		c.calls--
		c.lastUsed = time.Now()
	}()
	return c.host(ctx, func(ctx context.Context) error { return call(ctx, c) })
}

func (w *Worker) updateContext(_ context.Context, r *cpb.UpdateContextRequest) (*cpb.UpdateContextResponse, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	c, err := w.find(r.GetContextId())
	if err != nil {
		return nil, err
	}
	if r.GetContextViewId() != c.viewID+1 {
		return nil, ops.Invalidf("context %d is at view %d, so want an update to view %d, got %d", c.id, c.viewID,
			c.viewID+1, r.GetContextViewId())
	}
	c.viewID++
	// An update that adds no task describes no cluster.
	if devices := r.GetClusterDeviceAttributes(); len(devices) > 0 {
		server := r.GetServerDef()
		if server == nil {
			server = c.view.Load().server
		}
		c.view.Store(w.newView(server, devices))
		w.joinCollectives(c.view.Load(), false) // Real tasks keep their groups too.
	}
	return &cpb.UpdateContextResponse{DeviceAttributes: c.view.Load().own()}, nil
}

func (w *Worker) closeContext(_ context.Context, r *cpb.CloseContextRequest) (*cpb.CloseContextResponse, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	// A restarted task is told to close the view from before its restart.
	if c := w.contexts[r.GetContextId()]; c != nil && r.GetContextViewId() >= c.viewID {
		w.drop(c, "its client asked")
	}
	return new(cpb.CloseContextResponse), nil
}

func (w *Worker) keepAlive(_ context.Context, r *cpb.KeepAliveRequest) (*cpb.KeepAliveResponse, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	c, err := w.find(r.GetContextId())
	if err != nil {
		return nil, err
	}
	return &cpb.KeepAliveResponse{ContextViewId: c.viewID}, nil
}

// waitQueueDone has no queue to wait for: an item is done before its request is answered.
func (w *Worker) waitQueueDone(ctx context.Context, r *cpb.WaitQueueDoneRequest) (*cpb.WaitQueueDoneResponse, error) {
	_, err := w.keepAlive(ctx, &cpb.KeepAliveRequest{ContextId: r.GetContextId()})
	return new(cpb.WaitQueueDoneResponse), err
}
