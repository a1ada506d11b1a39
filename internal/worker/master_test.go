package worker

import (
	"context"
	"math"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/pb"
	cpb "github.com/tenon-ml/tenon/internal/pb/clusterpb"
	"github.com/tenon-ml/tenon/internal/rpc"
	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/status"
)

const (
	aFloat = ` attr { key: "dtype" value { type: DT_FLOAT } } `
	floats = ` attr { key: "component_types" value { list { type: DT_FLOAT } } } `

	// spread has sum = check(a) + b, a variable and an empty queue. Task 1 has the check, the variable and the queue.
	spread = `node { name: "a" op: "Placeholder"` + aFloat + `} node { name: "b" op: "Placeholder"` + aFloat + `}
	node { name: "check" op: "CheckNumerics" input: "a" device: "/task:1"` + ofFloats + `
		attr { key: "message" value { s: "bad input" } } }
	node { name: "sum" op: "AddV2" input: "check" input: "b"` + ofFloats + `}
	node { name: "v" op: "VariableV2" device: "/task:1"` + aFloat + `attr { key: "shape" value { shape {} } } }
	node { name: "set" op: "Assign" input: "v" input: "a"` + ofFloats + `}
	node { name: "more" op: "AddV2" input: "v" input: "b"` + ofFloats + `}
	node { name: "queue" op: "FIFOQueueV2" device: "/task:1"` + floats + `}
	node { name: "take" op: "QueueDequeueV2" input: "queue"` + floats + `}`
)

// session is a client's side of a session.
type session struct {
	*task
	handle string
}

func (k *task) open(config string) session {
	response := must(rpc.CreateSession.Call(k.t.Context(), k.peer, &cpb.CreateSessionRequest{
		GraphDef: parse(new(pb.GraphDef), spread), Config: parse(new(pb.ConfigProto), config),
		Target: "grpc://" + k.peer.Address(),
	}))
	return session{k, response.GetSessionHandle()}
}

type feeds map[string]float64

func encoded(value float64) *pb.TensorProto {
	return must(rpc.EncodeTensor(dense.Scalar(float32(value))))
}

func (s session) run(partial, fetch string, given feeds) (float32, error) {
	r := &cpb.RunStepRequest{SessionHandle: s.handle, PartialRunHandle: partial, Fetch: []string{fetch}}
	for name, value := range given {
		r.Feed = append(r.Feed, &cpb.NamedTensorProto{Name: name, Tensor: encoded(value)})
	}
	response, err := rpc.RunStep.Call(s.t.Context(), s.peer, r)
	if err != nil {
		return 0, err
	}
	return scalarOf(response.GetTensor()[0].GetTensor()), nil
}

func (s session) gives(want float32, partial, fetch string, given feeds) {
	s.t.Helper()
	if got, err := s.run(partial, fetch, given); got != want || err != nil {
		s.t.Errorf("%s: got %v, %v, want %v", fetch, got, err, want)
	}
}

func (s session) fails(code status.Code, text, partial, fetch string, given feeds) {
	s.t.Helper()
	_, err := s.run(partial, fetch, given)
	statustest.Want(s.t, err, code, text)
}

// holds returns how many sessions and steps of graphs k has.
func (k *task) holds() (sessions, steps int) {
	k.mu.Lock()
	defer k.mu.Unlock()
	return len(k.workerSessions), len(k.graphRuns)
}

func TestASessionOverTwoTasks(t *testing.T) {
	tasks, ctx := start(t, 2), t.Context()
	s := tasks[0].open("")
	s.gives(3, "", "sum", feeds{"a": 1, "b": 2})
	s.fails(status.InvalidArgument, "bad input", "", "sum", feeds{"a": math.NaN(), "b": 2})
	s.fails(status.InvalidArgument, `"b"`, "", "sum", feeds{"a": 1})
	s.fails(status.NotFound, `"neg"`, "", "neg", nil)
	s.gives(4, "", "set", feeds{"a": 4})
	s.gives(5, "", "more", feeds{"b": 1})

	extension := &cpb.ExtendSessionRequest{SessionHandle: s.handle,
		GraphDef: parse(new(pb.GraphDef), `node { name: "neg" op: "Neg" input: "v"`+ofFloats+`}`)}
	must(rpc.ExtendSession.Call(ctx, s.peer, extension))
	s.gives(-4, "", "neg:0", nil)
	_, err := rpc.ExtendSession.Call(ctx, s.peer, extension)
	statustest.Want(t, err, status.Aborted, "version 1")
	extension.CurrentGraphVersion++
	_, err = rpc.ExtendSession.Call(ctx, s.peer, extension)
	statustest.Want(t, err, status.InvalidArgument, "two nodes")

	made := must(rpc.MakeCallable.Call(ctx, s.peer, &cpb.MakeCallableRequest{SessionHandle: s.handle,
		Options: &pb.CallableOptions{Feed: []string{"b"}, Fetch: []string{"more"}}}))
	call := &cpb.RunCallableRequest{SessionHandle: s.handle, Handle: made.GetHandle(),
		Feed: []*pb.TensorProto{encoded(3)}}
	if got := scalarOf(must(rpc.RunCallable.Call(ctx, s.peer, call)).GetFetch()[0]); got != 7 {
		t.Errorf("the callable gave %v", got)
	}
	must(rpc.ReleaseCallable.Call(ctx, s.peer,
		&cpb.ReleaseCallableRequest{SessionHandle: s.handle, Handle: call.Handle}))
	_, err = rpc.RunCallable.Call(ctx, s.peer, call)
	statustest.Want(t, err, status.InvalidArgument, "released")

	s.background.Wait()
	for _, k := range tasks {
		if _, steps := k.holds(); steps != 0 {
			t.Errorf("%s has %d steps left", k.home.task, steps)
		}
	}
}

func TestAPartialRun(t *testing.T) {
	s := start(t, 2)[0].open("")
	partial := must(rpc.PartialRunSetup.Call(t.Context(), s.peer, &cpb.PartialRunSetupRequest{
		SessionHandle: s.handle, Feed: []string{"a:0", "b"}, Fetch: []string{"check", "sum"},
	})).GetPartialRunHandle()
	s.fails(status.InvalidArgument, `depends on "b"`, partial, "sum", feeds{"a": 1})
	s.gives(1, partial, "check:0", feeds{"a": 1})
	s.fails(status.InvalidArgument, "fed already", partial, "sum", feeds{"a": 1, "b": 1})
	s.gives(3, partial, "sum", feeds{"b": 2})
	s.fails(status.InvalidArgument, "has ended", partial, "sum", nil)
}

func TestWhatEndsABlockedRun(t *testing.T) {
	tasks := start(t, 2)
	// It has tasks of its own, since a piece that arrives after its time is up would be counted below.
	start(t, 2)[0].open("operation_timeout_in_ms: 20").fails(status.DeadlineExceeded, "20 ms", "", "take", nil)
	block := func(s session) (wait func() error) {
		until(func() bool { _, steps := tasks[1].holds(); return steps == 0 })
		wait = later(func() error { _, err := s.run("", "take", nil); return err })
		until(func() bool { _, steps := tasks[1].holds(); return steps == 1 })
		return wait
	}
	s := tasks[0].open("")
	wait := block(s)
	must(rpc.CloseSession.Call(t.Context(), s.peer, &cpb.CloseSessionRequest{SessionHandle: s.handle}))
	statustest.Want(t, wait(), status.Cancelled, "closed")
	s.fails(status.Aborted, "no session", "", "take", nil)

	wait = block(tasks[0].open(""))
	tasks[1].kill()
	statustest.Want(t, wait(), status.Unavailable)

	ctx, cancel := context.WithCancel(t.Context())
	wait = later(func() error { // It waits for the task that is down.
		_, err := rpc.CreateSession.Call(ctx, s.peer, &cpb.CreateSessionRequest{})
		return err
	})
	tasks[0].open(`device_filters: "/task:0"`).gives(1, "", "a", feeds{"a": 1})
	cancel()
	statustest.Want(t, wait(), status.Cancelled)
}

func TestSessionsShareVariablesUntilAReset(t *testing.T) {
	tasks := start(t, 2)
	first := tasks[0].open("")
	first.gives(6, "", "set", feeds{"a": 6})
	tasks[1].open("").gives(6, "", "v", nil)
	tasks[0].open("isolate_session_state: true").fails(status.FailedPrecondition, "v", "", "v", nil)
	described := tasks[0].open(`cluster_def { job { name: "other"
		tasks { key: 0 value: "` + tasks[0].peer.Address() + `" }
		tasks { key: 1 value: "` + tasks[1].peer.Address() + `" } } }`)
	described.fails(status.FailedPrecondition, "v", "", "v", nil)
	described.gives(3, "", "sum", feeds{"a": 1, "b": 2})
	listed := must(rpc.ListDevices.Call(t.Context(), first.peer,
		&cpb.ListDevicesRequest{SessionHandle: described.handle}))
	if got := listed.GetRemoteDevice()[0].GetName(); got != "/job:other/replica:0/task:1/device:CPU:0" {
		t.Errorf("got %s", got)
	}

	must(rpc.Reset.Call(t.Context(), first.peer, &cpb.ResetRequest{}))
	first.fails(status.Aborted, "no session", "", "v", nil)
	until(func() bool { sessions, _ := tasks[1].holds(); return sessions == 1 })
	tasks[0].open("").fails(status.FailedPrecondition, "v", "", "v", nil)
}

func TestBadRunsOfAGraph(t *testing.T) {
	k, ctx := start(t, 1)[0], t.Context()
	must(rpc.CreateWorkerSession.Call(ctx, k.peer,
		&cpb.CreateWorkerSessionRequest{SessionHandle: "s", MasterTask: "m"}))
	graph := must(rpc.RegisterGraph.Call(ctx, k.peer, &cpb.RegisterGraphRequest{SessionHandle: "s"})).GetGraphHandle()
	run := func(r *cpb.RunGraphRequest) error {
		r.SessionHandle = "s"
		_, err := rpc.RunGraph.Call(ctx, k.peer, r)
		return err
	}
	statustest.Want(t, run(&cpb.RunGraphRequest{GraphHandle: "absent"}), status.Aborted, "no graph")
	unsent := &cpb.RunGraphRequest{GraphHandle: graph, RecvKey: []string{k.key("x", k).String()}}
	statustest.Want(t, run(unsent), status.InvalidArgument, `without sending "x"`)
	statustest.Want(t, run(unsent), status.InvalidArgument, "already")
	must(rpc.CreateWorkerSession.Call(ctx, k.peer,
		&cpb.CreateWorkerSessionRequest{SessionHandle: "t", MasterTask: "m", MasterIncarnation: 2}))
	statustest.Want(t, run(unsent), status.Aborted, "no session")
}

func TestARunThatComesAfterItsCleanupLeavesNothing(t *testing.T) {
	k, ctx := start(t, 1)[0], t.Context()
	must(k.createWorkerSession(ctx, &cpb.CreateWorkerSessionRequest{SessionHandle: "s", ServerDef: k.home.server}))
	graph := must(k.registerGraph(ctx, parse(new(cpb.RegisterGraphRequest),
		`session_handle: "s" graph_def { node { name: "a" op: "NoOp" } }`)))
	abandoned, cancel := context.WithCancel(ctx)
	cancel()
	must(k.cleanupGraph(ctx, &cpb.CleanupGraphRequest{StepId: 7}))
	_, err := k.runGraph(abandoned, &cpb.RunGraphRequest{SessionHandle: "s", GraphHandle: graph.GetGraphHandle(), StepId: 7})
	statustest.Want(t, err, status.Cancelled)
	if _, runs := k.holds(); runs > 0 || k.steps.Len() > 0 {
		t.Errorf("%d runs and %d steps are left", runs, k.steps.Len())
	}
}
