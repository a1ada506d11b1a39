package worker

import (
	"context"
	"path/filepath"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	cpb "github.com/tenon-ml/tenon/internal/pb/clusterpb"
	"github.com/tenon-ml/tenon/internal/resource"
	"github.com/tenon-ml/tenon/internal/rpc"
	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/status"
)

func TestAFailedOpEndsTheStreamButNotTheContext(t *testing.T) {
	k := connect(t, 1)[0]
	stream := must(k.peer.OpenStream(t.Context()))
	for _, next := range []*cpb.QueueItem{
		item(`send_tensor { op_id: 1 tensors { dtype: DT_FLOAT float_val: 3 } }`),
		op(2, "Square", nil, k.handle(1, 0)),
		op(3, "MatMul", nil, k.handle(1, 0), k.handle(2, 0)),
	} {
		must(0, stream.Send(&cpb.EnqueueRequest{ContextId: contextID, Queue: []*cpb.QueueItem{next}}))
	}
	must(stream.Recv())
	if got := must(stream.Recv()).GetQueueResponse(); len(got) != 1 || len(got[0].GetShape()) != 1 {
		t.Errorf("got %v, want one scalar's shape", got)
	}
	_, err := stream.Recv()
	statustest.Want(t, err, status.InvalidArgument, "MatMul on /job:worker")
	k.want(k.handle(2, 0), 9)
}

func TestBadItems(t *testing.T) {
	k := connect(t, 1)[0]
	const float = `attrs { key: "T" value { type: DT_FLOAT } }`
	for text, code := range map[string]status.Code{
		``:                                       status.InvalidArgument,
		`operation {}`:                           status.NotFound,
		`operation { name: "Absent" }`:           status.NotFound,
		`operation { is_function: true }`:        status.NotFound,
		`operation { name: "Neg" }`:              status.InvalidArgument,
		`operation { name: "_Send" }`:            status.InvalidArgument,
		`operation { name: "NoOp" device: "/" }`: status.OK,
		`operation { name: "NoOp" device: "?" }`: status.InvalidArgument,
		`handle_to_decref { op_id: 9 }`:          status.InvalidArgument,
		`register_function {}`:                   status.InvalidArgument,
		`remove_function {}`:                     status.OK,
		`send_packed_handle {}`:                  status.InvalidArgument,

		`operation { name: "Neg" ` + float + ` }`:                                          status.InvalidArgument,
		`operation { name: "Neg" op_inputs {} ` + float + ` }`:                             status.InvalidArgument,
		`operation { name: "Neg" op_inputs { tensor { dtype: DT_INT32 } } ` + float + ` }`: status.InvalidArgument,
		`send_tensor { tensors { dtype: DT_FLOAT tensor_content: "abc" } }`:                status.InvalidArgument,
		`send_tensor { tensors { dtype: DT_RESOURCE } }`:                                   status.InvalidArgument,
		`send_tensor { tensors { dtype: DT_VARIANT } }`:                                    status.InvalidArgument,
	} {
		if err := k.fault(item(text)); status.CodeOf(err) != code {
			t.Errorf("%s: got %v, want %v", text, err, code)
		}
	}
}

func TestAReaderWaitsForItsHandle(t *testing.T) {
	t.Parallel()
	k := connect(t, 1)[0]
	early := later(func() error { return k.fault(op(2, "Neg", nil, k.handle(1, 0))) })
	until(func() bool { return k.runs(2) })
	k.do(op(1, "Neg", nil, 5.0))
	statustest.Want(t, early(), status.OK)
	k.want(k.handle(2, 0), 5)

	k.do(item(`handle_to_decref { op_id: 2 }`))
	statustest.Want(t, k.fault(op(3, "Neg", nil, k.handle(2, 0))), status.InvalidArgument, "output 0 of op 2")
}

func TestAReaderGetsTheErrorOfTheOpThatItWaitsFor(t *testing.T) {
	k := connect(t, 1)[0]
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go func() { _, _ = k.try(ctx, op(1, "_Recv", transferAttrs(k.key("never", k)))) }()
	until(func() bool { return k.runs(1) })
	reader := later(func() error { return k.fault(op(2, "Neg", nil, k.handle(1, 0))) })
	until(func() bool {
		h := &k.context().handles
		h.mu.Lock()
		defer h.mu.Unlock()
		return h.changed != nil
	})
	cancel()
	statustest.Want(t, reader(), status.Cancelled, "never")
}

func TestAReadKeepsItsValue(t *testing.T) {
	k := connect(t, 1)[0]
	v := k.resource(1)
	k.do(variable(1, resource.Anonymous), op(2, "AssignVariableOp", nil, v, 1.0), read(3, v),
		op(4, "AssignAddVariableOp", nil, v, 2.0), read(5, v))
	k.want(k.handle(3, 0), 1)
	k.want(k.handle(5, 0), 3)
	statustest.Want(t, k.fault(variable(6, resource.Anonymous), read(7, k.resource(6))), status.FailedPrecondition)
}

func TestASeededOpGoesOnWithItsSequence(t *testing.T) {
	k := connect(t, 1)[0]
	draw := op(unstored, "RandomUniform", ops.Attrs{"seed": 1, "dtype": dense.Float32}, dense.Vector[int32](1))
	if scalarOf(k.do(draw).GetTensor()[0]) == scalarOf(k.do(draw).GetTensor()[0]) { //nolint:staticcheck // Two draws.
		t.Error("two draws are the same")
	}
}

func TestFilesAreConfined(t *testing.T) {
	k := connect(t, 1)[0]
	save := func(folder string) error {
		return k.fault(op(1, "SaveV2", nil, dense.Scalar(filepath.Join(folder, "state")), dense.Vector("x"),
			dense.Vector(""), 6.0))
	}
	statustest.Want(t, save(t.TempDir()), status.PermissionDenied)
	statustest.Want(t, save(k.folder), status.OK)
	k.do(op(2, "RestoreV2", ops.Attrs{"dtypes": []dense.DType{dense.Float32}},
		dense.Scalar(filepath.Join(k.folder, "state")), dense.Vector("x"), dense.Vector("")))
	k.want(k.handle(2, 0), 6)
}

func TestCopiesBetweenTasks(t *testing.T) {
	tasks := connect(t, 2)
	a, b := tasks[0], tasks[1]
	attrs := transferAttrs(a.key("x", b))
	received := later(func() error { return b.fault(op(1, "_Recv", attrs)) })
	until(func() bool { return a.steps.Len() > 0 })
	a.do(op(2, "_Send", attrs, 8.0))
	statustest.Want(t, received(), status.OK)
	b.want(b.handle(1, 0), 8)
	a.want(b.handle(1, 0), 8)
	statustest.Want(t, a.fault(read(3, b.resource(9))), status.InvalidArgument, "run it there")

	old := a.key("x", b)
	old.Incarnation++
	statustest.Want(t, b.fault(op(4, "_Recv", transferAttrs(old))), status.Aborted, "restarted")
	_, err := a.peer.Pull(t.Context(), 1, "no key")
	statustest.Want(t, err, status.InvalidArgument)

	received = later(func() error { return b.fault(op(5, "_Recv", attrs)) })
	until(func() bool { return b.runs(5) })
	a.kill()
	statustest.Want(t, received(), status.Unavailable)
}

func TestAListTravels(t *testing.T) {
	k := connect(t, 1)[0]
	attrs, scalar := ops.Attrs{"element_dtype": dense.Float32}, dense.Vector[int32]()
	fetch := func(name string, attrs ops.Attrs, inputs ...any) *dense.Tensor {
		return must(rpc.DecodeTensor(k.do(op(unstored, name, attrs, inputs...)).GetTensor()[0]))
	}
	list := fetch("TensorListReserve", attrs, scalar, dense.Scalar[int32](3))
	list = fetch("TensorListSetItem", nil, list, dense.Scalar[int32](1), 7.0)
	got := dense.Data[float32](fetch("TensorListStack", attrs, list, scalar))
	if len(got) != 3 || got[0] != 0 || got[1] != 7 {
		t.Errorf("got %v", got)
	}
}

func BenchmarkOpOnAStream(b *testing.B) {
	k := connect(b, 1)[0]
	stream := must(k.peer.OpenStream(b.Context()))
	request := &cpb.EnqueueRequest{ContextId: contextID, Queue: []*cpb.QueueItem{op(1, "AddV2", nil, 1.0, 2.0)}}
	for b.Loop() {
		must(0, stream.Send(request))
		must(stream.Recv())
	}
}
