package remote

import (
	"context"
	"net"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/internal/leaktest"
	"github.com/tenon-ml/tenon/internal/nettest"
	"github.com/tenon-ml/tenon/internal/pb"
	cpb "github.com/tenon-ml/tenon/internal/pb/clusterpb"
	"github.com/tenon-ml/tenon/internal/rpc"
	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/internal/wire"
	"github.com/tenon-ml/tenon/op"
	"github.com/tenon-ml/tenon/status"
)

// The package cluster tries the client on real workers. These tests look at what it sends, and at tasks that misbehave.
func TestMain(m *testing.M) {
	farewell = time.Minute // The tests count on these calls, however busy the machine is.
	os.Exit(leaktest.Run(m))
}

// fake is a task that computes nothing, and notes what it is asked.
type fake struct {
	address string
	server  *rpc.Server

	mu    sync.Mutex
	view  uint64
	tasks int // In the cluster that it has been told of.
	heard []string
	hook  func(ctx context.Context, event string) error
}

func newFake(t *testing.T, index int) *fake {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	f := &fake{address: listener.Addr().String(), server: rpc.NewServer(nil, nil)}
	devices := []*pb.DeviceAttributes{{Name: rpc.TaskName("worker", index) + "/device:CPU:0", Incarnation: 1}}
	rpc.GetStatus.Handle(f.server, func(context.Context, *cpb.GetStatusRequest) (*cpb.GetStatusResponse, error) {
		return &cpb.GetStatusResponse{DeviceAttributes: devices}, nil
	})
	rpc.CreateContext.Handle(f.server,
		func(ctx context.Context, r *cpb.CreateContextRequest) (*cpb.CreateContextResponse, error) {
			f.see(r.GetContextViewId(), r.GetClusterDeviceAttributes())
			return new(cpb.CreateContextResponse), f.hear(ctx, "create")
		})
	rpc.UpdateContext.Handle(f.server,
		func(ctx context.Context, r *cpb.UpdateContextRequest) (*cpb.UpdateContextResponse, error) {
			f.see(r.GetContextViewId(), r.GetClusterDeviceAttributes())
			return new(cpb.UpdateContextResponse), f.hear(ctx, "update")
		})
	rpc.CloseContext.Handle(f.server,
		func(ctx context.Context, _ *cpb.CloseContextRequest) (*cpb.CloseContextResponse, error) {
			return new(cpb.CloseContextResponse), f.hear(ctx, "close")
		})
	rpc.KeepAlive.Handle(f.server, func(ctx context.Context, _ *cpb.KeepAliveRequest) (*cpb.KeepAliveResponse, error) {
		view, _ := f.seen()
		return &cpb.KeepAliveResponse{ContextViewId: view}, f.hear(ctx, "keep alive")
	})
	rpc.Enqueue.Handle(f.server, f.enqueue)
	rpc.HandleStream(f.server, f.enqueue)
	go f.server.Serve(listener) //nolint:errcheck // The calls would fail.
	t.Cleanup(f.server.Close)
	return f
}

func (f *fake) enqueue(ctx context.Context, r *cpb.EnqueueRequest) (*cpb.EnqueueResponse, error) {
	response := new(cpb.EnqueueResponse)
	for _, item := range r.GetQueue() {
		m := item.ProtoReflect()
		event := string(m.WhichOneof(m.Descriptor().Oneofs().Get(0)).Name())
		if op := item.GetOperation(); op != nil && !op.GetIsFunction() {
			event = op.GetName()
		}
		if err := f.hear(ctx, event); err != nil {
			return nil, err
		}
		answer := new(cpb.QueueResponse)
		if event == "Fill" {
			answer.Shape = append(answer.Shape, wire.EncodeShape(dense.Shape{headroom / 16}))
		}
		response.QueueResponse = append(response.QueueResponse, answer)
	}
	return response, nil
}

func (f *fake) see(view uint64, devices []*pb.DeviceAttributes) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.view, f.tasks = view, len(devices)
}

func (f *fake) seen() (view uint64, tasks int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.view, f.tasks
}

func (f *fake) hear(ctx context.Context, event string) error {
	f.mu.Lock()
	f.heard = append(f.heard, event)
	hook := f.hook
	if f.mu.Unlock(); hook == nil {
		return nil
	}
	return hook(ctx, event)
}

// on has the task answer one kind of event in another way.
func (f *fake) on(event string, answer func(ctx context.Context) error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.hook = func(ctx context.Context, got string) error {
		if got != event {
			return nil
		}
		return answer(ctx)
	}
}

// gate holds up an event until the returned channel gives its outcome.
func (f *fake) gate(event string) chan<- error {
	outcome := make(chan error, 1)
	f.on(event, func(ctx context.Context) error {
		select {
		case err := <-outcome:
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	return outcome
}

func (f *fake) count(event string) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(slices.DeleteFunc(slices.Clone(f.heard), func(got string) bool { return got != event }))
}

// await collects garbage until the task has heard of an event n times.
func (f *fake) await(t *testing.T, event string, n int) {
	t.Helper()
	for tries := 0; f.count(event) < n && tries < 20_000; tries++ {
		runtime.GC()
		time.Sleep(5 * time.Millisecond)
	}
	if got := f.count(event); got != n {
		t.Errorf("the task has heard %q %d times, want %d", event, got, n)
	}
}

func clusterOf(tasks ...*fake) *pb.ServerDef {
	job := &pb.JobDef{Name: "worker", Tasks: map[int32]string{}}
	for i, f := range tasks {
		job.Tasks[int32(i)] = f.address
	}
	return &pb.ServerDef{Cluster: &pb.ClusterDef{Job: []*pb.JobDef{job}}}
}

// connect returns a scope on the first task.
func connect(t *testing.T, tasks ...*fake) (*Client, *eager.Scope) {
	c := eager.NewContext(eager.Config{})
	client, err := Connect(t.Context(), (*engine.Context)(c), clusterOf(tasks...), Config{KeepAlive: time.Hour})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client, c.NewScope(t.Context()).On("/job:worker/task:0")
}

func briefly(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	t.Cleanup(cancel)
	return ctx
}

const one = float32(1)

func TestAFailureSparesWhatIsQueuedBehindIt(t *testing.T) {
	f := newFake(t, 0)
	_, s := connect(t, f)
	outcome := f.gate("Neg")
	failing := op.Neg(s, one)
	dependent, free := op.Exp(s, op.Exp(s, failing)), op.Square(s, op.Square(s, one))
	outcome <- status.Errorf(status.OutOfRange, "no")
	statustest.Want(t, dependent.Err(), status.OutOfRange, "Neg on /job:worker")
	statustest.Want(t, free.Err(), status.OK)
	f.await(t, "Square", 2)
	f.await(t, "Exp", 0)
	f.await(t, "handle_to_decref", 2) // None for what has failed, which the task would refuse.
}

func TestNothingIsSentAgainAfterABreak(t *testing.T) {
	f := newFake(t, 0)
	_, s := connect(t, f)
	outcome := f.gate("Neg")
	op.Neg(s, one)
	behind := op.Square(s, one)
	outcome <- status.Errorf(status.Unavailable, "as a lost connection looks")
	statustest.Want(t, behind.Err(), status.Unavailable)
	statustest.Want(t, op.Exp(s, one).Err(), status.OK)
	f.await(t, "Square", 0)
}

func TestASilentTaskHoldsCallersBack(t *testing.T) {
	f := newFake(t, 0)
	client, s := connect(t, f)
	f.gate("Neg")
	for range mostRequests {
		op.Neg(s, one)
	}
	nettest.WantAtTimeout(t, func(timeout time.Duration) error {
		ctx, cancel := context.WithTimeout(t.Context(), timeout)
		defer cancel()
		return op.Neg(s.WithContext(ctx), one).Err()
	}, status.DeadlineExceeded, "catch up")
	statustest.Want(t, client.context.Sync(briefly(t)), status.DeadlineExceeded)
	client.Close()
	f.await(t, "close", 1)
}

func TestWhatIsUnreachableIsFreed(t *testing.T) {
	f := newFake(t, 0)
	_, s := connect(t, f)
	outcome := f.gate("Exp")
	kept := op.Exp(s, op.Neg(s, make([]float32, 1000)))
	f.await(t, "handle_to_decref", 1) // The copy. Exp still needs the result of Neg.
	outcome <- nil
	f.await(t, "handle_to_decref", 2)

	function := eager.Trace(func(s *eager.Scope, in []*eager.Handle) []*eager.Handle { return in })
	for range 2 {
		_, err := function.Call(s, one)
		statustest.Want(t, err, status.OK)
	}
	f.await(t, "register_function", 1)
	f.await(t, "remove_function", 1)
	f.await(t, "handle_to_decref", 4)
	runtime.KeepAlive(kept)
}

func TestLargeTensorsAreFreedWithoutWaitingForTheCollector(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	f := newFake(t, 0)
	_, s := connect(t, f)
	outcome := f.gate("handle_to_decref")
	for range 5 {
		statustest.Want(t, op.Fill(s, one, headroom/16).Err(), status.OK)
	}
	outcome <- nil
	outcome <- nil // This is taken only once the task has been told to free one.
}

func TestFunctionsRecover(t *testing.T) {
	f := newFake(t, 0)
	_, s := connect(t, f)
	function := eager.Trace(func(s *eager.Scope, in []*eager.Handle) []*eager.Handle { return in })
	f.gate("register_function") <- status.Errorf(status.ResourceExhausted, "full")
	_, err := function.Call(s, one)
	statustest.Want(t, err, status.ResourceExhausted, "registering")
	outcome := f.gate("operation")
	_, err = function.Call(s.WithContext(briefly(t)), one)
	statustest.Want(t, err, status.DeadlineExceeded)
	statustest.Want(t, op.Neg(s, one).Err(), status.OK)
	close(outcome)
	_, err = function.Call(s, one)
	statustest.Want(t, err, status.OK)
	statustest.Want(t, s.On("").Copy(op.Neg(s, one)).Err(), status.Internal, "0 tensors")
}

func TestAnUpdateThatFailsLateIsUndone(t *testing.T) {
	staying, stuck, joining := newFake(t, 0), newFake(t, 1), newFake(t, 2)
	client, s := connect(t, staying, stuck)
	grown := clusterOf(staying, stuck, joining)

	joining.gate("create") <- status.Errorf(status.ResourceExhausted, "full")
	statustest.Want(t, client.Update(t.Context(), grown), status.ResourceExhausted, "task:2")
	staying.await(t, "update", 0)

	joining.on("", nil)
	outcome := stuck.gate("update")
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- client.Update(ctx, grown) }()
	staying.await(t, "update", 1)
	stuck.await(t, "update", 1)
	cancel()
	statustest.Want(t, <-ended, status.Cancelled, "/job:worker")
	close(outcome)
	staying.await(t, "update", 2)
	joining.await(t, "close", 2)
	if _, tasks := staying.seen(); tasks != 2 || len(client.context.Devices()) != 3 {
		t.Errorf("a task knows of %d, and the context has %v", tasks, client.context.Devices())
	}
	statustest.Want(t, op.Neg(s, one).Err(), status.OK)

	statustest.Want(t, client.Update(t.Context(), grown), status.OK)
	if view, tasks := staying.seen(); view != 3 || tasks != 3 {
		t.Errorf("a task is at view %d, with %d tasks", view, tasks)
	}
}

func TestAnExpiredContextIsMadeAgain(t *testing.T) {
	f := newFake(t, 0)
	client, s := connect(t, f)
	lost := op.Neg(s, one)
	f.gate("keep alive") <- status.Errorf(status.Aborted, "no such context")
	statustest.Want(t, client.Update(t.Context(), clusterOf(f)), status.OK)
	statustest.Want(t, lost.Err(), status.InvalidArgument)
	f.await(t, "create", 2)
	f.await(t, "close", 0)
}

func TestClosingEndsAnUpdate(t *testing.T) {
	f, slow := newFake(t, 0), newFake(t, 1)
	client, _ := connect(t, f)
	slow.gate("create")
	ended := make(chan error)
	go func() { ended <- client.Update(t.Context(), clusterOf(f, slow)) }()
	slow.await(t, "create", 1)
	client.Close()
	statustest.Want(t, <-ended, status.Cancelled)
	slow.await(t, "close", 1)
}
