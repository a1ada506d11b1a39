package worker

import (
	"context"
	"fmt"
	"math"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	cpb "github.com/tenon-ml/tenon/internal/pb/clusterpb"
	"github.com/tenon-ml/tenon/internal/rpc"
	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/status"
)

const ofFloats = ` attr { key: "T" value { type: DT_FLOAT } } `

var oneFloat = []dense.DType{dense.Float32}

// relay gives v - x² on the task that it is called on, and x² on task 1, which also checks x.
const relay = `register_function { function_def {
	signature { name: "relay" input_arg { name: "x" type: DT_FLOAT } input_arg { name: "v" type: DT_RESOURCE }
		output_arg { name: "near" type: DT_FLOAT } output_arg { name: "far" type: DT_FLOAT } }
	node_def { name: "check" op: "CheckNumerics" input: "x" device: "/task:1"` + ofFloats + `
		attr { key: "message" value { s: "bad input" } } }
	node_def { name: "square" op: "Square" input: "check:output:0" device: "/task:1"` + ofFloats + `}
	node_def { name: "read" op: "ReadVariableOp" input: "v" attr { key: "dtype" value { type: DT_FLOAT } } }
	node_def { name: "rest" op: "Sub" input: "read:value:0" input: "square:y:0"` + ofFloats + `}
	ret { key: "near" value: "rest:z:0" } ret { key: "far" value: "square:y:0" } } }`

func TestLeadingAFunction(t *testing.T) {
	tasks := connect(t, 3)
	a, b, ps := tasks[0], tasks[1], tasks[2]
	v := ps.resource(1)
	ps.do(variable(1, "v"), op(2, "AssignVariableOp", nil, v, 10.0))
	response := a.do(item(relay), op(3, "relay", nil, 3.0, v))
	if got := response.GetDevice(); len(response.GetShape()) != 2 || got[0] != "" || got[1] != b.home.device {
		t.Errorf("got %v", response)
	}
	a.want(a.handle(3, 0), 1)
	b.want(b.handle(3, 1), 9)

	got := a.do(op(unstored, "relay", nil, b.handle(3, 1), v)).GetTensor()
	if scalarOf(got[0]) != -71 || scalarOf(got[1]) != 81 {
		t.Errorf("got %v", got)
	}
	statustest.Want(t, a.fault(op(4, "relay", nil, math.NaN(), v)), status.InvalidArgument, "bad input")
	statustest.Want(t, a.fault(op(4, "relay", nil, 1.0)), status.InvalidArgument, "want 2 inputs")
	a.do(op(5, "relay", nil, 1.0, v), item(`remove_function { function_name: "relay" }`))
	a.want(a.handle(5, 0), 9)

	a.background.Wait()
	if left := len(b.context().functions.named) + len(ps.context().functions.named); left != 0 {
		t.Errorf("%d pieces are left", left)
	}
	if a.steps.Len() != 0 {
		t.Error("a step is left")
	}
}

// stuck waits on task 1 for an element of a queue.
const stuck = `register_function { function_def {
	signature { name: "stuck" input_arg { name: "q" type: DT_RESOURCE } output_arg { name: "y" type: DT_FLOAT } }
	node_def { name: "take" op: "QueueDequeueV2" input: "q"
		attr { key: "component_types" value { list { type: DT_FLOAT } } } }
	node_def { name: "y" op: "Neg" input: "take:components:0"` + ofFloats + `}
	ret { key: "y" value: "y:y:0" } } }`

func TestALeadEndsWhenItIsCancelledOrATaskDies(t *testing.T) {
	tasks := connect(t, 2)
	a, b := tasks[0], tasks[1]
	b.do(op(1, "FIFOQueueV2", ops.Attrs{"component_types": oneFloat}))
	a.do(item(stuck))
	call := func(ctx context.Context, id int64) (wait func() error) {
		wait = later(func() error {
			_, err := a.try(ctx, op(id, "stuck", nil, b.resource(1)))
			return err
		})
		until(func() bool { return b.runs(id) })
		return wait
	}
	ctx, cancel := context.WithCancel(t.Context())
	wait := call(ctx, 2)
	cancel()
	statustest.Want(t, wait(), status.Cancelled)
	until(func() bool { return !a.runs(2) && !b.runs(2) })

	wait = call(t.Context(), 3)
	b.do(op(4, "QueueEnqueueV2", nil, b.resource(1), 5.0))
	statustest.Want(t, wait(), status.OK)
	a.want(a.handle(3, 0), -5)

	wait = call(t.Context(), 5)
	b.kill()
	statustest.Want(t, wait(), status.Unavailable)
}

func TestAFailedPieceFailsThoseWhoWaitForIt(t *testing.T) {
	k := connect(t, 1)[0]
	const step = -4
	waiting := later(func() error {
		_, err := k.peer.Pull(t.Context(), step, k.key("x", k).String())
		return err
	})
	_, err := rpc.RunComponentFunction.Call(t.Context(), k.peer, &cpb.RunComponentFunctionRequest{
		ContextId: contextID, Operation: &cpb.Operation{Name: "absent", FuncStepId: step},
	})
	statustest.Want(t, err, status.NotFound, `"absent"`)
	statustest.Want(t, waiting(), status.NotFound, `"absent"`)
	if k.do(item(fmt.Sprintf(`cleanup_function { step_id: %d }`, step))); k.steps.Len() != 0 {
		t.Error("the step is left")
	}
}

func TestAnOpThatTakesAFunction(t *testing.T) {
	k := connect(t, 1)[0]
	k.do(item(`register_function { function_def { signature { name: "junk" } node_def { op: "Unknown" } } }`),
		item(`register_function { function_def { ret { key: "y" value: "y:y:0" }
			signature { name: "neg" input_arg { name: "x" type: DT_FLOAT } output_arg { name: "y" type: DT_FLOAT } }
			node_def { name: "y" op: "Neg" input: "x"`+ofFloats+`} } }`),
		op(1, "PartitionedCall", ops.Attrs{"f": &pb.NameAttrList{Name: "neg"}, "Tout": oneFloat}, 2.0),
		op(2, "Const", ops.Attrs{"dtype": dense.Float32, "value": dense.Scalar[float32](6)}))
	k.want(k.handle(1, 0), -2)
	k.want(k.handle(2, 0), 6)
}
