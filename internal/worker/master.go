package worker

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/tenon-ml/tenon/device"
	"github.com/tenon-ml/tenon/internal/fanout"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	cpb "github.com/tenon-ml/tenon/internal/pb/clusterpb"
	"github.com/tenon-ml/tenon/internal/rpc"
	"github.com/tenon-ml/tenon/status"
)

// masterSession is a session of TensorFlow 1 whose target is this task. It cuts the graph, and runs the parts on the
// tasks of the cluster, this one among them.
type masterSession struct {
	*tenant
	handle  string
	view    *view
	options *pb.ConfigProto
	cuts    memo[*cut]

	mu        sync.Mutex
	graph     *pb.GraphDef // Replaced as it grows, and never changed.
	version   int64
	callables map[int64]*callable
	partials  map[string]*partialRun
}

func (w *Worker) serveMaster(server *rpc.Server) {
	w.masterSessions = map[string]*masterSession{}
	rpc.CreateSession.Handle(server, w.createSession)
	rpc.ExtendSession.Handle(server, w.extendSession)
	rpc.CloseSession.Handle(server, w.closeSession)
	rpc.ListDevices.Handle(server, w.listDevices)
	rpc.Reset.Handle(server, w.reset)
	rpc.RunStep.Handle(server, w.runStep)
	rpc.PartialRunSetup.Handle(server, w.partialRunSetup)
	rpc.MakeCallable.Handle(server, w.makeCallable)
	rpc.RunCallable.Handle(server, w.runCallable)
	rpc.ReleaseCallable.Handle(server, w.releaseCallable)
}

// callTask calls a method on a task of a view. If that is this task, it calls the handler.
func callTask[Request, Response any](ctx context.Context, v *view, task string, method rpc.Method[Request, Response],
	handler rpc.Handler[Request, Response], request *Request,
) (*Response, error) {
	if task == v.task {
		return handler(ctx, request)
	}
	peer, err := v.peers.Of(task)
	if err != nil {
		return nil, err
	}
	return method.Call(ctx, peer, request)
}

// tasks returns this task, and those others that have a device that some filter matches. No filter matches all.
func (v *view) tasks(filters []string) ([]string, error) {
	wanted, err := each(filters, device.ParseName)
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(v.peers)), func(task string) bool {
		name, _ := device.ParseName(task)
		return task == v.task || len(wanted) > 0 &&
			!slices.ContainsFunc(wanted, func(filter device.Name) bool { return filter.Process().Matches(name) })
	})
	return append([]string{v.task}, others...), err
}

// discover returns v with the devices of some tasks, and waits for those that have not started.
func (w *Worker) discover(ctx context.Context, v *view, tasks []string) (*view, error) {
	var devices []*pb.DeviceAttributes
	for _, task := range tasks[1:] {
		response, err := rpc.GetStatus.CallWhenUp(ctx, v.peers[task], new(cpb.GetStatusRequest))
		if err != nil {
			return nil, status.Annotate(err, "listing the devices of %s", task)
		}
		for _, d := range response.GetDeviceAttributes() {
			d.Name = task + strings.TrimPrefix(d.GetName(), rpc.TaskOf(d.GetName())) // It may call itself otherwise.
			devices = append(devices, d)
		}
	}
	return w.newView(v.server, devices), nil
}

// clusterOf returns the cluster of a new session, which is the worker's own unless the client describes one.
func (w *Worker) clusterOf(r *cpb.CreateSessionRequest) (*view, error) {
	cluster, target := r.GetConfig().GetClusterDef(), strings.TrimPrefix(r.GetTarget(), "grpc://")
	if len(cluster.GetJob()) == 0 {
		return w.home, nil
	}
	for _, job := range cluster.GetJob() {
		for index, address := range job.GetTasks() {
			if address == target {
				return w.newView(&pb.ServerDef{Cluster: cluster, JobName: job.GetName(), TaskIndex: index}, nil), nil
			}
		}
	}
	return nil, ops.Invalidf("the session's cluster_def has no task at its target, %s", target)
}

func (w *Worker) createSession(ctx context.Context, r *cpb.CreateSessionRequest) (*cpb.CreateSessionResponse, error) {
	v, err := w.clusterOf(r)
	if err != nil {
		return nil, err
	}
	s := &masterSession{
		tenant: w.newTenant(v, false), handle: rand.Text(), options: r.GetConfig(),
		callables: map[int64]*callable{}, partials: map[string]*partialRun{},
	}
	if s.graph, err = extended(nil, r.GetGraphDef()); err != nil {
		return nil, err
	}
	tasks, err := v.tasks(s.options.GetDeviceFilters())
	if err != nil {
		return nil, err
	}
	if s.view, err = w.discover(ctx, v, tasks); err != nil {
		return nil, err
	}
	if err := fanout.Each(ctx, tasks, nil, s.enlist); err != nil {
		s.close("it could not be made")
		return nil, err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.masterSessions[s.handle] = s
	w.config.Log.Info("made a session", "session", s.handle)
	return &cpb.CreateSessionResponse{SessionHandle: s.handle}, nil
}

// enlist gives a task its share of the session.
func (s *masterSession) enlist(ctx context.Context, task string) error {
	name, err := device.ParseName(task)
	if err != nil {
		return err
	}
	index, _ := name.Task()
	cluster := s.options.GetClusterDef()
	server := &pb.ServerDef{Cluster: cluster, JobName: name.Job(), TaskIndex: int32(index), Protocol: "grpc"}
	_, err = callTask(ctx, s.view, task, rpc.CreateWorkerSession, s.worker.createWorkerSession,
		&cpb.CreateWorkerSessionRequest{
			SessionHandle: s.handle, MasterTask: s.view.task, MasterIncarnation: int64(s.worker.incarnation),
			ServerDef: server, IsolateSessionState: s.options.GetIsolateSessionState() || len(cluster.GetJob()) > 0,
		})
	return err
}

// close ends the session's runs, and its share on each task.
func (s *masterSession) close(reason string) {
	s.evict(status.Errorf(status.Cancelled, "the session has been closed: %s", reason))
	tasks, _ := s.view.tasks(s.options.GetDeviceFilters())
	for _, task := range tasks {
		s.worker.tidy(func(ctx context.Context) error {
			_, err := callTask(ctx, s.view, task, rpc.DeleteWorkerSession, s.worker.deleteWorkerSession,
				&cpb.DeleteWorkerSessionRequest{SessionHandle: s.handle})
			return err
		})
	}
	s.worker.config.Log.Info("closed a session", "session", s.handle, "reason", reason)
}

// extended returns a new graph with the nodes and functions of both.
func extended(graph, more *pb.GraphDef) (*pb.GraphDef, error) {
	nodes, names := slices.Concat(graph.GetNode(), more.GetNode()), map[string]bool{}
	for _, node := range nodes {
		if names[node.GetName()] {
			return nil, ops.Invalidf("two nodes are named %q", node.GetName())
		}
		names[node.GetName()] = true
	}
	functions := map[string]*pb.FunctionDef{} // A client sends them all each time.
	for _, f := range slices.Concat(graph.GetLibrary().GetFunction(), more.GetLibrary().GetFunction()) {
		functions[f.GetSignature().GetName()] = f
	}
	return &pb.GraphDef{
		Node: nodes, Library: &pb.FunctionDefLibrary{Function: slices.Collect(maps.Values(functions))},
		Versions: cmp.Or(more.GetVersions(), graph.GetVersions()),
	}, nil
}

func (w *Worker) masterSession(handle string) (*masterSession, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if s := w.masterSessions[handle]; s != nil {
		return s, nil
	}
	return nil, w.noSession(handle)
}

func (w *Worker) extendSession(_ context.Context, r *cpb.ExtendSessionRequest) (*cpb.ExtendSessionResponse, error) {
	s, err := w.masterSession(r.GetSessionHandle())
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.GetCurrentGraphVersion() != s.version {
		return nil, status.Errorf(status.Aborted, "the graph is at version %d, and the extension is for version %d",
			s.version, r.GetCurrentGraphVersion())
	}
	graph, err := extended(s.graph, r.GetGraphDef())
	if err != nil {
		return nil, err
	}
	s.graph, s.version = graph, s.version+1
	return &cpb.ExtendSessionResponse{NewGraphVersion: s.version}, nil
}

func (w *Worker) closeSession(_ context.Context, r *cpb.CloseSessionRequest) (*cpb.CloseSessionResponse, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	s := w.masterSessions[r.GetSessionHandle()]
	if s == nil {
		return nil, w.noSession(r.GetSessionHandle())
	}
	delete(w.masterSessions, s.handle)
	s.close("its client asked")
	return new(cpb.CloseSessionResponse), nil
}

func (w *Worker) listDevices(ctx context.Context, r *cpb.ListDevicesRequest) (*cpb.ListDevicesResponse, error) {
	v, err := w.devicesOf(ctx, r.GetSessionHandle())
	if err != nil {
		return nil, err
	}
	return &cpb.ListDevicesResponse{LocalDevice: v.own(), RemoteDevice: v.devices[1:]}, nil
}

func (w *Worker) devicesOf(ctx context.Context, session string) (*view, error) {
	if session == "" {
		tasks, _ := w.home.tasks(nil)
		return w.discover(ctx, w.home, tasks)
	}
	s, err := w.masterSession(session)
	if err != nil {
		return nil, err
	}
	return s.view, nil
}

// reset closes this master's sessions, and empties containers of resources throughout the cluster.
func (w *Worker) reset(ctx context.Context, r *cpb.ResetRequest) (*cpb.ResetResponse, error) {
	tasks, err := w.home.tasks(r.GetDeviceFilters())
	if err != nil {
		return nil, err
	}
	w.mu.Lock()
	for _, s := range w.masterSessions {
		s.close("the cluster has been reset")
	}
	clear(w.masterSessions)
	w.mu.Unlock()
	return new(cpb.ResetResponse), fanout.Each(ctx, tasks, nil, func(ctx context.Context, task string) error {
		_, err := callTask(ctx, w.home, task, rpc.CleanupAll, w.cleanupAll,
			&cpb.CleanupAllRequest{Container: r.GetContainer()})
		return err
	})
}
