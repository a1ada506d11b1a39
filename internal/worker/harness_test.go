package worker

import (
	"context"
	"log/slog"
	"net"
	"os"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/tenon-ml/tenon/internal/catalog"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/leaktest"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	cpb "github.com/tenon-ml/tenon/internal/pb/clusterpb"
	"github.com/tenon-ml/tenon/internal/rendezvous"
	"github.com/tenon-ml/tenon/internal/rpc"
	"github.com/tenon-ml/tenon/internal/sandbox"
)

func TestMain(m *testing.M) { os.Exit(leaktest.Run(m)) }

const contextID = 77

// task is a worker on a port of its own, with the means to call it.
type task struct {
	*Worker
	t      testing.TB
	peer   rpc.Peer
	folder string
	kill   func()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// start returns the tasks of a job named worker.
func start(t testing.TB, count int) []*task {
	job := &pb.JobDef{Name: "worker", Tasks: map[int32]string{}}
	listeners, tasks := make([]net.Listener, count), make([]*task, count)
	for i := range listeners {
		listeners[i] = must(net.Listen("tcp", "127.0.0.1:0"))
		job.Tasks[int32(i)] = listeners[i].Addr().String()
	}
	cluster := &pb.ClusterDef{Job: []*pb.JobDef{job}}
	client := rpc.NewDialer(nil)
	t.Cleanup(client.Close)
	for i, listener := range listeners {
		server, dialer, folder := rpc.NewServer(nil, nil), rpc.NewDialer(nil), t.TempDir()
		w := New(Config{
			Server: &pb.ServerDef{Cluster: cluster, JobName: "worker", TaskIndex: int32(i)},
			Dialer: dialer, Files: sandbox.New(nil, "", []string{folder}), Log: slog.New(slog.DiscardHandler),
		}, server)
		go func() { _ = server.Serve(listener) }()
		tasks[i] = &task{w, t, client.Peer(listener.Addr().String()), folder, func() {
			server.Close()
			w.Close()
			dialer.Close()
		}}
		t.Cleanup(tasks[i].kill)
	}
	return tasks
}

// connect is start, with a context on every task.
func connect(t testing.TB, count int) []*task {
	tasks := start(t, count)
	var devices []*pb.DeviceAttributes
	for _, k := range tasks {
		devices = append(devices, k.home.own()...)
	}
	for _, k := range tasks {
		k.create(&cpb.CreateContextRequest{
			ContextId: contextID, ServerDef: k.home.server, ClusterDeviceAttributes: devices,
		})
	}
	return tasks
}

func (k *task) create(r *cpb.CreateContextRequest) {
	must(rpc.CreateContext.Call(k.t.Context(), k.peer, r))
}

// try enqueues items, and returns the last one's response.
func (k *task) try(ctx context.Context, items ...*cpb.QueueItem) (*cpb.QueueResponse, error) {
	response, err := rpc.Enqueue.Call(ctx, k.peer, &cpb.EnqueueRequest{ContextId: contextID, Queue: items})
	if err != nil {
		return nil, err
	}
	return response.GetQueueResponse()[len(items)-1], nil
}

func (k *task) do(items ...*cpb.QueueItem) *cpb.QueueResponse {
	return must(k.try(k.t.Context(), items...))
}

func (k *task) fault(items ...*cpb.QueueItem) error {
	_, err := k.try(k.t.Context(), items...)
	return err
}

// handle names a float32 output on k.
func (k *task) handle(op int64, output int32) *cpb.RemoteTensorHandle {
	return &cpb.RemoteTensorHandle{OpId: op, OutputNum: output, Device: k.home.device, Dtype: pb.DataType_DT_FLOAT}
}

func (k *task) resource(op int64) *cpb.RemoteTensorHandle {
	return &cpb.RemoteTensorHandle{OpId: op, Device: k.home.device, Dtype: pb.DataType_DT_RESOURCE}
}

// want checks the value of a float32 scalar on k.
func (k *task) want(h *cpb.RemoteTensorHandle, want float32) {
	k.t.Helper()
	if got := scalarOf(k.do(op(unstored, "Identity", nil, h)).GetTensor()[0]); got != want {
		k.t.Errorf("output %d of op %d is %v, want %v", h.GetOutputNum(), h.GetOpId(), got, want)
	}
}

func scalarOf(p *pb.TensorProto) float32 { return dense.Data[float32](must(rpc.DecodeTensor(p)))[0] }

func (k *task) key(name string, to *task) rendezvous.Key {
	return rendezvous.Key{Sender: k.home.device, Incarnation: k.incarnation, Receiver: to.home.device, Name: name}
}

func transferAttrs(key rendezvous.Key) ops.Attrs {
	return ops.Attrs{
		"tensor_name": key.Name, "send_device": key.Sender, "recv_device": key.Receiver,
		"send_device_incarnation": int64(key.Incarnation), "T": dense.Float32, "tensor_type": dense.Float32,
	}
}

// op returns the item of an op or a function, whose inputs are handles, tensors or float32 scalars.
func op(id int64, name string, attrs ops.Attrs, inputs ...any) *cpb.QueueItem {
	o := &cpb.Operation{Id: id, Name: name, Attrs: attrs.Encode()}
	var dtypes []dense.DType
	for _, input := range inputs {
		if number, ok := input.(float64); ok {
			input = dense.Scalar(float32(number))
		}
		switch input := input.(type) {
		case *cpb.RemoteTensorHandle:
			o.OpInputs, dtypes = append(o.OpInputs, byHandle(input)), append(dtypes, dense.BaseType(input.GetDtype()))
		case *dense.Tensor:
			o.OpInputs, dtypes = append(o.OpInputs, must(byValue(input))), append(dtypes, input.DType())
		}
	}
	def, _ := catalog.Lookup(name)
	ops.InferAttrs(def, o.Attrs, dtypes)
	return &cpb.QueueItem{Item: &cpb.QueueItem_Operation{Operation: o}}
}

func parse[M proto.Message](m M, text string) M { return must(m, prototext.Unmarshal([]byte(text), m)) }

func item(text string) *cpb.QueueItem { return parse(new(cpb.QueueItem), text) }

func variable(id int64, shared string) *cpb.QueueItem {
	return op(id, "VarHandleOp", ops.Attrs{"dtype": dense.Float32, "shape": dense.Shape{}, "shared_name": shared})
}

func read(id int64, v *cpb.RemoteTensorHandle) *cpb.QueueItem {
	return op(id, "ReadVariableOp", ops.Attrs{"dtype": dense.Float32}, v)
}

// later runs a call on a goroutine, and returns a function that waits for its error.
func later(call func() error) (wait func() error) {
	done := make(chan error, 1)
	go func() { done <- call() }()
	return func() error { return <-done }
}

// until waits for a condition. If that never comes, the test's own time limit ends it.
func until(condition func() bool) {
	for !condition() {
		time.Sleep(time.Millisecond)
	}
}

func (k *task) context() *clientContext {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.contexts[contextID]
}

// runs reports whether an op has begun on k, and has not ended.
func (k *task) runs(op int64) bool {
	h := &k.context().handles
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.running[op] != nil
}
