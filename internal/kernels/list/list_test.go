package list

import (
	"runtime"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/ops/opstest"
	"github.com/tenon-ml/tenon/status"
)

func floats() ops.Attrs { return ops.Attrs{"element_dtype": dense.Float32} }

func number(n int32) *dense.Tensor { return dense.Scalar(n) }

func infer(t *testing.T, op string, in ...ops.Info) ops.Info {
	t.Helper()
	operands := make([]*dense.Tensor, len(in))
	for i, info := range in {
		operands[i], _ = dense.New(info.DType, nil)
	}
	k, err := opstest.New(t, Register).Build(op, floats(), operands...)
	if err != nil {
		t.Fatal(err)
	}
	out, _, err := k.Infer(in)
	if err != nil {
		t.Fatal(err)
	}
	return out[0]
}

func TestARecurrentLoopGetsStaticShapes(t *testing.T) {
	constant := func(t *dense.Tensor) ops.Info { return ops.ConstInfo(dense.Share(t)) }
	loose, index := constant(dense.Vector[int32](-1, 3)), ops.Info{DType: dense.Int32}
	source := infer(t, "TensorListFromTensor", ops.Info{DType: dense.Float32, Shape: dense.Shape{7, 2, 3}}, loose)
	item := infer(t, "TensorListGetItem", source, index, loose)
	folded := opstest.New(t, Register).Run("TensorListReserve", floats(), dense.Vector[int32](-1, 3), number(7))[0]
	for _, start := range []ops.Info{infer(t, "TensorListReserve", loose, constant(number(7))), constant(folded)} {
		sink := infer(t, "TensorListSetItem", start, index, item)
		carried := start.Relax(sink)
		if again := carried.Relax(infer(t, "TensorListSetItem", carried, index, item)); !again.Equal(carried) {
			t.Errorf("the loop's list went from %v to %v", carried.List, again.List)
		}
		if got := infer(t, "TensorListStack", carried, loose).Shape; !got.Equal(dense.Shape{7, 2, 3}) {
			t.Errorf("the stack has the shape %v", got)
		}
	}
}

func TestUnsetItemsReadAsZeros(t *testing.T) {
	h, anyShape := opstest.New(t, Register), number(-1)
	blank := h.Run("TensorListReserve", floats(), anyShape, number(2))[0]
	h.Fails(status.InvalidArgument, "TensorListGetItem", floats(), blank, number(0), anyShape)
	l := h.Run("TensorListSetItem", nil, blank, number(1), dense.Vector[float32](1, 2))[0]
	opstest.Equal(t, h.Run("TensorListGetItem", floats(), l, number(0), anyShape)[0], dense.Vector[float32](0, 0))
	opstest.Equal(t, h.Run("TensorListStack", floats(), l, anyShape)[0], dense.Of([]float32{0, 0, 1, 2}, 2, 2))
	joined := h.Run("TensorListConcatV2", floats(), l, dense.Vector[int32](-1), dense.Vector[int64]())
	opstest.Equal(t, joined[0], dense.Vector[float32](0, 0, 1, 2))
	opstest.Equal(t, joined[1], dense.Vector[int64](2, 2))
	joined = h.Run("TensorListConcatV2", floats(), l, dense.Vector[int32](-1), dense.Vector[int64](1, 9))
	opstest.Equal(t, joined[0], dense.Vector[float32](0, 1, 2))
}

func TestBadLists(t *testing.T) {
	h, anyShape, row := opstest.New(t, Register), number(-1), dense.Vector[float32](1, 2)
	l := h.Run("TensorListFromTensor", nil, row, dense.Vector[int32]())[0]
	h.Fails(status.InvalidArgument, "TensorListSetItem", nil, l, number(0), row)
	h.Fails(status.InvalidArgument, "TensorListSetItem", nil, l, number(-1), dense.Scalar[float32](1))
	h.Fails(status.InvalidArgument, "TensorListPushBack", nil, l, number(1))
	h.Fails(status.InvalidArgument, "TensorListStack", floats(), l, dense.Vector[int32](2))
	h.Fails(status.InvalidArgument, "TensorListLength", nil, h.Run("OptionalNone", nil)[0])
	h.Fails(status.InvalidArgument, "TensorListReserve", floats(), number(3), number(1))
	h.Fails(status.InvalidArgument, "TensorListSplit", nil, row, anyShape, dense.Vector[int64](3, -1))
	h.Fails(status.InvalidArgument, "TensorListPopBack", floats(), h.Run("TensorListResize", nil, l, number(0))[0],
		anyShape)
}

func TestTensorArraysWriteOnceAndGradientsSum(t *testing.T) {
	h, typed, flow := opstest.New(t, Register), ops.Attrs{"dtype": dense.Float32}, dense.Scalar[float32](0)
	row := dense.Vector[float32](1, 2)
	for _, v := range []string{"V2", "V3"} {
		array := h.Run("TensorArray"+v, typed, number(2))[0]
		runtime.GC()
		h.Run("TensorArrayScatter"+v, nil, array, dense.Vector[int32](1, 0), dense.Of([]float32{1, 2, 3, 4}, 2, 2),
			flow)
		h.Fails(status.InvalidArgument, "TensorArrayWrite"+v, nil, array, number(1), row, flow)
		opstest.Equal(t, h.Run("TensorArrayRead"+v, typed, array, number(1), flow)[0], row)
		h.Fails(status.InvalidArgument, "TensorArrayRead"+v, typed, array, number(1), flow)
		gradient := func() *dense.Tensor { return h.Run("TensorArrayGrad"+v, ops.Attrs{"source": "g"}, array, flow)[0] }
		for range 2 {
			h.Run("TensorArrayWrite"+v, nil, gradient(), number(1), row, flow)
		}
		opstest.Equal(t, h.Run("TensorArrayConcat"+v, typed, gradient(), flow)[0], dense.Vector[float32](0, 0, 2, 4))
		h.Run("TensorArrayClose"+v, nil, array)
		h.Fails(status.InvalidArgument, "TensorArraySize"+v, nil, array, flow)
	}
}

func TestStacks(t *testing.T) {
	h, typed := opstest.New(t, Register), ops.Attrs{"elem_type": dense.Int32}
	s := h.Run("StackV2", typed, number(2))[0]
	h.Fails(status.InvalidArgument, "StackPopV2", typed, s)
	h.Run("StackPushV2", nil, s, number(1))
	h.Run("StackPushV2", nil, s, number(2))
	h.Fails(status.InvalidArgument, "StackPushV2", nil, s, number(3))
	opstest.Equal(t, h.Run("StackPopV2", typed, s)[0], number(2))
	h.Run("StackCloseV2", nil, s)
	h.Fails(status.Aborted, "StackPopV2", typed, s)
}

func BenchmarkGetItem(b *testing.B) {
	h := opstest.New(b, Register)
	l := h.Run("TensorListFromTensor", nil, dense.Of(make([]float32, 100*64), 100, 1, 64), number(-1))[0]
	h.Bench(b, "TensorListGetItem", floats(), []*dense.Tensor{l, number(50), number(-1)})
}
