package worker

import (
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	cpb "github.com/tenon-ml/tenon/internal/pb/clusterpb"
	"github.com/tenon-ml/tenon/internal/rpc"
	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/status"
)

// difference reads a variable on tasks 0 and 1, and subtracts the second value and what x is on task 1.
const difference = `register_function { function_def {
	signature { name: "difference" input_arg { name: "v" type: DT_RESOURCE } input_arg { name: "x" type: DT_FLOAT }
		output_arg { name: "y" type: DT_FLOAT } }
	node_def { name: "a" op: "ReadVariableOp" input: "v" device: "/task:0" attr { key: "dtype" value { type: DT_FLOAT } } }
	node_def { name: "b" op: "ReadVariableOp" input: "v" device: "/task:1" attr { key: "dtype" value { type: DT_FLOAT } } }
	node_def { name: "sum" op: "AddV2" input: "b:value:0" input: "x" device: "/task:1"` + ofFloats + `}
	node_def { name: "y" op: "Sub" input: "a:value:0" input: "sum:z:0"` + ofFloats + `}
	ret { key: "y" value: "y:z:0" } } }`

func packed(id int64, parts ...*cpb.SendPackedHandleOp_Handle) *cpb.QueueItem {
	send := &cpb.SendPackedHandleOp{OpId: id, Handles: parts}
	return &cpb.QueueItem{Item: &cpb.QueueItem_SendPackedHandle{SendPackedHandle: send}}
}

func partAt(h *cpb.RemoteTensorHandle) *cpb.SendPackedHandleOp_Handle {
	return &cpb.SendPackedHandleOp_Handle{Item: &cpb.SendPackedHandleOp_Handle_RemoteHandle{RemoteHandle: h}}
}

func partFor(k *task, value float32) *cpb.SendPackedHandleOp_Handle {
	local := &cpb.SendPackedHandleOp_LocalTensorHandle{
		Tensor: must(rpc.EncodeTensor(dense.Scalar(value))), Device: k.home.device,
	}
	return &cpb.SendPackedHandleOp_Handle{Item: &cpb.SendPackedHandleOp_Handle_LocalHandle{LocalHandle: local}}
}

func TestPackedHandles(t *testing.T) {
	tasks := connect(t, 2)
	a, b := tasks[0], tasks[1]
	a.do(variable(1, "v"), op(2, "AssignVariableOp", nil, a.resource(1), 100.0))
	b.do(variable(3, "v"), op(4, "AssignVariableOp", nil, b.resource(3), 20.0))
	v, x := a.resource(5), a.handle(6, 0)
	a.do(item(difference), packed(5, partAt(b.resource(3)), partAt(a.resource(1))),
		packed(6, partFor(a, 1), partFor(b, 3)), op(7, "difference", nil, v, x))
	a.want(a.handle(7, 0), 77)

	a.do(packed(8, partAt(a.resource(1))))
	statustest.Want(t, a.fault(op(9, "difference", nil, a.resource(8), x)), status.InvalidArgument, "parts only on")
	statustest.Want(t, a.fault(read(9, v)), status.InvalidArgument, "only a function")
	statustest.Want(t, a.fault(packed(9)), status.InvalidArgument, "no parts")
	statustest.Want(t, a.fault(packed(9, partAt(v))), status.InvalidArgument, "packed itself")
	statustest.Want(t, a.fault(packed(9, new(cpb.SendPackedHandleOp_Handle))), status.InvalidArgument, "no dtype")

	free := item(`handle_to_decref { op_id: 5 }`)
	a.do(free)
	statustest.Want(t, a.fault(free), status.InvalidArgument, "no handle")
}
