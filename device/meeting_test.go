package device_test

import (
	"testing"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/replay"
	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/op/raw"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
)

func TestReplicasInOneTraceMeet(t *testing.T) {
	_, s := setUp(t)
	replicas := []*eager.Variable{eager.NewVariable(s, "a", 12), eager.NewVariable(s.On(cpu1), "b", 24)}
	step := eager.Trace(func(s *eager.Scope, in []*eager.Handle) (sums []*eager.Handle) {
		for i, v := range replicas {
			s := s.On(v.Device())
			v.Assign(s, raw.CollectiveReduceV2(s, raw.FloorDiv(s, v, in[i]), 2, 1, in[2], nil, "Add", "Id"))
			sums = append(sums, v.Read(s))
		}
		return sums
	})
	_, err := step.Call(s, 1, 0, 1)
	statustest.Want(t, err, status.InvalidArgument, "Div")
	sums := call(t, s, step, 2, 3, 2)
	is(t, sums[0], cpu0, 14)
	is(t, sums[1], cpu1, 14)
}

func TestAFunctionMayDequeueWhatItEnqueues(t *testing.T) {
	c, s := setUp(t)
	floats := []dense.DType{dense.Float32}
	def := &pb.FunctionDef{
		Signature: &pb.OpDef{
			Name: "relay",
			InputArg: []*pb.OpDef_ArgDef{
				{Name: "queue", Type: pb.DataType_DT_RESOURCE}, {Name: "x", Type: pb.DataType_DT_FLOAT},
			},
			OutputArg: []*pb.OpDef_ArgDef{{Name: "y", Type: pb.DataType_DT_FLOAT}},
		},
		NodeDef: []*pb.NodeDef{
			{Name: "take", Op: "QueueDequeueV2", Input: []string{"queue"}, Attr: ops.Attrs{"component_types": floats}.Encode()},
			{Name: "put", Op: "QueueEnqueueV2", Input: []string{"queue", "x"}, Attr: ops.Attrs{"Tcomponents": floats}.Encode()},
		},
		Ret: map[string]string{"y": "take:components:0"},
	}
	f, err := (*engine.Context)(c).NewCallable(&pb.NameAttrList{Name: "relay"}, []*pb.FunctionDef{def}, replay.Stepwise)
	if err != nil {
		t.Fatal(err)
	}
	queue := raw.FIFOQueueV2(s.On(cpu1), []tensor.DType{tensor.Float32})
	args := engine.Convert[engine.Handle]([]*eager.Handle{queue, s.Handle(5.0)})
	results, err := f.Call((*engine.Scope)(s), args)
	if err != nil {
		t.Fatal(err)
	}
	is(t, (*eager.Handle)(results[0]), cpu1, 5.0)
	_, err = f.Call((*engine.Scope)(s), args[:1])
	statustest.Want(t, err, status.InvalidArgument, "want 2 inputs")
	_, err = (*engine.Context)(c).NewCallable(&pb.NameAttrList{Name: "other"}, nil, replay.Stepwise)
	statustest.Want(t, err, status.NotFound)
}
