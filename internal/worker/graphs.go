package worker

import (
	"context"
	"crypto/rand"
	"slices"
	"sync"

	"github.com/tenon-ml/tenon/internal/dataflow"
	"github.com/tenon-ml/tenon/internal/ops"
	cpb "github.com/tenon-ml/tenon/internal/pb/clusterpb"
	"github.com/tenon-ml/tenon/internal/rendezvous"
	"github.com/tenon-ml/tenon/internal/rpc"
	"github.com/tenon-ml/tenon/status"
)

// workerSession is what a session of TensorFlow 1 has on this task: the parts of its graph that its master has cut.
type workerSession struct {
	*tenant
	view              *view
	master            string
	masterIncarnation int64
	graphs            sync.Map // Of *dataflow.Executable, by handle.
}

// graphRun is a step of a graph. A partial one spans several calls.
type graphRun struct {
	session *workerSession
	step    rendezvous.Rendezvous
	ended   context.Context
	err     error // Set before the end.
}

func (w *Worker) serveGraphs(server *rpc.Server) {
	w.workerSessions, w.graphRuns = map[string]*workerSession{}, map[int64]*graphRun{}
	rpc.CreateWorkerSession.Handle(server, w.createWorkerSession)
	rpc.DeleteWorkerSession.Handle(server, w.deleteWorkerSession)
	rpc.RegisterGraph.Handle(server, w.registerGraph)
	rpc.DeregisterGraph.Handle(server, w.deregisterGraph)
	rpc.RunGraph.Handle(server, w.runGraph)
	rpc.CleanupGraph.Handle(server, w.cleanupGraph)
	rpc.CleanupAll.Handle(server, w.cleanupAll)
}

func (w *Worker) createWorkerSession(_ context.Context, r *cpb.CreateWorkerSessionRequest) (
	*cpb.CreateWorkerSessionResponse, error,
) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.refusal != nil {
		return nil, w.refusal
	}
	if w.workerSessions[r.GetSessionHandle()] != nil {
		return nil, ops.Invalidf("there is a session %q already", r.GetSessionHandle())
	}
	for handle, s := range w.workerSessions {
		if s.master != "" && s.master == r.GetMasterTask() && s.masterIncarnation != r.GetMasterIncarnation() {
			w.dropWorkerSession(handle, "its master has been restarted")
		}
	}
	v := w.newView(r.GetServerDef(), r.GetClusterDeviceAttributes())
	w.workerSessions[r.GetSessionHandle()] = &workerSession{
		tenant: w.newTenant(v, r.GetIsolateSessionState()), view: v,
		master: r.GetMasterTask(), masterIncarnation: r.GetMasterIncarnation(),
	}
	return new(cpb.CreateWorkerSessionResponse), nil
}

func (w *Worker) deleteWorkerSession(_ context.Context, r *cpb.DeleteWorkerSessionRequest) (
	*cpb.DeleteWorkerSessionResponse, error,
) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.dropWorkerSession(r.GetSessionHandle(), "its master asked")
	return new(cpb.DeleteWorkerSessionResponse), nil
}

// dropWorkerSession ends a session, if there is one, and its runs. The caller holds w.mu.
func (w *Worker) dropWorkerSession(handle, reason string) {
	s := w.workerSessions[handle]
	if s == nil {
		return
	}
	delete(w.workerSessions, handle)
	s.evict(status.Errorf(status.Aborted, "the session %q has been closed: %s", handle, reason))
	for step, run := range w.graphRuns {
		if run.session == s {
			delete(w.graphRuns, step)
		}
	}
}

func (w *Worker) workerSession(handle string) (*workerSession, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if s := w.workerSessions[handle]; s != nil {
		return s, nil
	}
	return nil, w.noSession(handle)
}

// noSession has the code on which a client in Python makes its session again.
func (w *Worker) noSession(handle string) error {
	return status.Errorf(status.Aborted, "%s has no session %q; the task has been restarted, or the session was closed",
		w.home.task, handle)
}

func (w *Worker) registerGraph(ctx context.Context, r *cpb.RegisterGraphRequest) (*cpb.RegisterGraphResponse, error) {
	s, err := w.workerSession(r.GetSessionHandle())
	if err != nil {
		return nil, err
	}
	var request dataflow.Request
	for _, node := range r.GetGraphDef().GetNode() {
		request.Targets = append(request.Targets, node.GetName())
	}
	source, err := dataflow.NewSource(r.GetGraphDef(), nil, s.config)
	if err != nil {
		return nil, err
	}
	e, err := source.Compile(ctx, request)
	if err != nil {
		return nil, err
	}
	handle := rand.Text()
	s.graphs.Store(handle, e)
	return &cpb.RegisterGraphResponse{GraphHandle: handle}, nil
}

func (w *Worker) deregisterGraph(_ context.Context, r *cpb.DeregisterGraphRequest) (
	*cpb.DeregisterGraphResponse, error,
) {
	s, err := w.workerSession(r.GetSessionHandle())
	if err != nil {
		return nil, err
	}
	s.graphs.Delete(r.GetGraphHandle())
	return new(cpb.DeregisterGraphResponse), nil
}

func (w *Worker) runGraph(ctx context.Context, r *cpb.RunGraphRequest) (*cpb.RunGraphResponse, error) {
	response := new(cpb.RunGraphResponse)
	run, err := w.startGraph(ctx, r)
	if err == nil {
		err = run.session.host(ctx, func(ctx context.Context) (err error) {
			if response.Recv, err = run.exchange(ctx, r); err != nil {
				run.step.Abort(err)
			}
			return err
		})
	}
	if err != nil && r.GetStoreErrorsInResponseBody() {
		return &cpb.RunGraphResponse{StatusCode: int32(status.CodeOf(err)), StatusErrorMessage: rpc.Brief(err)}, nil
	}
	return response, err
}

// startGraph returns the run of a step, which it starts unless an earlier call of a partial run has.
func (w *Worker) startGraph(ctx context.Context, r *cpb.RunGraphRequest) (*graphRun, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	s, id := w.workerSessions[r.GetSessionHandle()], r.GetStepId()
	if s == nil {
		return nil, w.noSession(r.GetSessionHandle())
	}
	if run := w.graphRuns[id]; run != nil {
		if !r.GetIsPartial() || run.session != s {
			return nil, ops.Invalidf("step %d has run on %s already", id, s.view.task)
		}
		return run, nil
	}
	// A master that has given up on the call may have cleaned the step up already, and won't do so again.
	if err := ctx.Err(); err != nil {
		return nil, status.Annotate(err, "the run was stopped")
	}
	found, _ := s.graphs.Load(r.GetGraphHandle())
	e, ok := found.(*dataflow.Executable)
	if !ok {
		return nil, status.Errorf(status.Aborted, "%s has no graph %q", s.view.task, r.GetGraphHandle())
	}
	ended, end := context.WithCancel(context.Background())
	run := &graphRun{session: s, step: s.view.reach(id, s.step(id)), ended: ended}
	w.graphRuns[id] = run
	w.background.Go(func() {
		defer end()
		defer ops.Recover(&run.err)
		_, run.err = e.Run(run.step.Context(), run.step, nil)
	})
	return run, nil
}

// exchange gives the run a request's feeds, and waits for its fetches. Unless more calls follow, it waits for the end.
func (run *graphRun) exchange(ctx context.Context, r *cpb.RunGraphRequest) ([]*cpb.NamedTensorProto, error) {
	for _, feed := range r.GetSend() {
		if err := run.feed(feed); err != nil {
			return nil, err
		}
	}
	if !r.GetIsPartial() || r.GetIsLastPartialRun() {
		select {
		case <-run.ended.Done():
		case <-ctx.Done():
			return nil, status.Annotate(ctx.Err(), "the run was stopped")
		}
		if run.err != nil {
			return nil, run.err
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(run.ended, cancel)()
	return each(r.GetRecvKey(), func(key string) (*cpb.NamedTensorProto, error) { return run.fetch(ctx, key) })
}

func (run *graphRun) feed(feed *cpb.NamedTensorProto) error {
	key, err := rendezvous.ParseKey(feed.GetName())
	if err != nil {
		return err
	}
	t, err := rpc.DecodeTensor(feed.GetTensor())
	if err != nil {
		return err
	}
	return run.step.Send(key, t)
}

func (run *graphRun) fetch(ctx context.Context, name string) (*cpb.NamedTensorProto, error) {
	key, err := rendezvous.ParseKey(name)
	if err != nil {
		return nil, err
	}
	t, err := run.step.Recv(ctx, key)
	switch {
	case err != nil && run.ended.Err() != nil && run.step.Context().Err() == nil:
		return nil, ops.Invalidf("the graph has ended without sending %q", key.Name)
	case err != nil:
		return nil, err
	case t == nil:
		return nil, ops.Invalidf("%s is in a branch that was not taken, and has no value", key.Name)
	}
	encoded, err := rpc.EncodeTensor(t)
	return &cpb.NamedTensorProto{Name: name, Tensor: encoded}, err
}

func (w *Worker) cleanupGraph(_ context.Context, r *cpb.CleanupGraphRequest) (*cpb.CleanupGraphResponse, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if run := w.graphRuns[r.GetStepId()]; run != nil {
		delete(w.graphRuns, r.GetStepId())
		run.session.cleanup(r.GetStepId())
	} else {
		w.steps.Cleanup(r.GetStepId())
	}
	return new(cpb.CleanupGraphResponse), nil
}

func (w *Worker) cleanupAll(_ context.Context, r *cpb.CleanupAllRequest) (*cpb.CleanupAllResponse, error) {
	for _, container := range r.GetContainer() {
		w.resources.Clear(container)
	}
	if len(r.GetContainer()) == 0 || slices.Contains(r.GetContainer(), "localhost") { // TensorFlow's default one.
		w.resources.Clear("")
	}
	return new(cpb.CleanupAllResponse), nil
}
