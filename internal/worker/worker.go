// Package worker is a task of a TensorFlow cluster: the services by which clients and other tasks run ops, functions
// and graphs on it.
package worker

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tenon-ml/tenon/internal/collective"
	"github.com/tenon-ml/tenon/internal/collective/remote"
	"github.com/tenon-ml/tenon/internal/limits"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	cpb "github.com/tenon-ml/tenon/internal/pb/clusterpb"
	"github.com/tenon-ml/tenon/internal/rendezvous"
	"github.com/tenon-ml/tenon/internal/resource"
	"github.com/tenon-ml/tenon/internal/rpc"
	"github.com/tenon-ml/tenon/status"
)

// Config is what a worker is started with.
type Config struct {
	Server  *pb.ServerDef
	Dialer  *rpc.Dialer
	Files   ops.Files
	Limits  limits.Limits
	Threads int          // For one op. Zero means GOMAXPROCS.
	Log     *slog.Logger // Not nil.
}

// Worker answers the calls to one task. It is safe for concurrent use.
type Worker struct {
	config      Config
	incarnation uint64
	home        *view // The cluster that the worker was started in.
	steps       rendezvous.Table
	resources   resource.Manager // Shared by the clients that don't ask for isolation.
	teams       sync.Pool

	life       context.Context // Ends at Close.
	end        context.CancelFunc
	background sync.WaitGroup

	collectives    collective.Runtime
	collectiveView atomic.Pointer[view]

	mu             sync.Mutex
	contexts       map[uint64]*clientContext
	workerSessions map[string]*workerSession
	masterSessions map[string]*masterSession
	graphRuns      map[int64]*graphRun // By step, until they are cleaned up.
	refusal        error               // Why no more contexts or sessions are made, or nil.
}

// New returns a worker that answers through server.
func New(config Config, server *rpc.Server) *Worker {
	w := &Worker{config: config, incarnation: uint64(rpc.NewID()), contexts: map[uint64]*clientContext{}}
	w.life, w.end = context.WithCancel(context.Background())
	w.home = w.newView(config.Server, nil)
	w.joinCollectives(w.home, true)
	remote.Serve(server, &w.collectives)
	rpc.GetStatus.Handle(server, w.getStatus)
	rpc.RecvTensor.Handle(server, w.recvTensor)
	rpc.CreateContext.Handle(server, w.createContext)
	rpc.UpdateContext.Handle(server, w.updateContext)
	rpc.CloseContext.Handle(server, w.closeContext)
	rpc.KeepAlive.Handle(server, w.keepAlive)
	rpc.WaitQueueDone.Handle(server, w.waitQueueDone)
	rpc.Enqueue.Handle(server, w.enqueue)
	rpc.HandleStream(server, w.enqueue)
	rpc.RunComponentFunction.Handle(server, w.runComponentFunction)
	w.serveGraphs(server)
	w.serveMaster(server)
	return w
}

// Refuse turns new clients away, while those that the worker has go on.
func (w *Worker) Refuse() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.refusal = status.Errorf(status.Unavailable, "%s is shutting down", w.home.task)
}

// Close drops all that clients have made. The server must have been closed.
func (w *Worker) Close() {
	w.Refuse()
	w.end()
	defer w.background.Wait()
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, c := range w.contexts {
		w.drop(c, "the worker is shutting down")
	}
	for handle := range w.workerSessions {
		w.dropWorkerSession(handle, "the worker is shutting down")
	}
	w.steps.AbortAll(w.refusal)
	w.collectives.Abort(w.refusal)
}

func (w *Worker) getStatus(context.Context, *cpb.GetStatusRequest) (*cpb.GetStatusResponse, error) {
	return &cpb.GetStatusResponse{DeviceAttributes: w.home.own()}, nil
}

func (w *Worker) recvTensor(ctx context.Context, r *cpb.RecvTensorRequest) (*cpb.RecvTensorResponse, error) {
	key, err := rendezvous.ParseKey(r.GetRendezvousKey())
	if err != nil {
		return nil, err
	}
	if key.Incarnation != w.incarnation {
		return nil, status.Errorf(status.Aborted, "a tensor was asked of %s in its incarnation %016x, and %s is in "+
			"%016x; it has probably been restarted", key.Sender, key.Incarnation, w.home.task, w.incarnation)
	}
	t, err := w.steps.Recv(ctx, r.GetStepId(), key)
	if err != nil {
		return nil, err
	}
	response := &cpb.RecvTensorResponse{IsDead: t == nil}
	if t != nil {
		response.Tensor, err = rpc.EncodeTensor(t)
	}
	return response, err
}

// tidy makes a call that frees something on another task, without waiting for it. If it fails, the task is gone, or
// frees that with the rest of its client's state.
func (w *Worker) tidy(call func(context.Context) error) {
	w.background.Go(func() {
		ctx, cancel := context.WithTimeout(w.life, time.Minute)
		defer cancel()
		if err := call(ctx); err != nil {
			w.config.Log.Debug("could not tidy up on another task", "error", err)
		}
	})
}
