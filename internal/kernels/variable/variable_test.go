package variable

import (
	"math"
	"slices"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/ops/opstest"
	"github.com/tenon-ml/tenon/internal/resource"
	"github.com/tenon-ml/tenon/status"
)

func newVariable(h *opstest.Harness, value *dense.Tensor) *dense.Tensor {
	attrs := ops.Attrs{"dtype": value.DType(), "shape": value.Shape(), "shared_name": resource.Anonymous}
	handle := h.Run("VarHandleOp", attrs)[0]
	h.Run("AssignVariableOp", nil, handle, value)
	return handle
}

func valueOf(h *opstest.Harness, handle *dense.Tensor, dtype dense.DType) *dense.Tensor {
	return h.Run("ReadVariableOp", ops.Attrs{"dtype": dtype}, handle)[0]
}

func TestHandlesAreFoundByName(t *testing.T) {
	h := opstest.New(t, Register)
	open := func(name string) *dense.Tensor {
		return h.Run("VarHandleOp", ops.Attrs{"dtype": dense.Int32, "shape": dense.Shape{}, "shared_name": name})[0]
	}
	h.Run("AssignVariableOp", nil, open("a"), dense.Scalar[int32](4))
	opstest.Equal(t, valueOf(h, open("a"), dense.Int32), dense.Scalar[int32](4))
	h.Fails(status.FailedPrecondition, "ReadVariableOp", ops.Attrs{"dtype": dense.Int32}, open("b"))
	h.Fails(status.InvalidArgument, "ReadVariableOp", ops.Attrs{"dtype": dense.Float32}, open("a"))
	h.Fails(status.InvalidArgument, "ReadVariableOp", ops.Attrs{"dtype": dense.Int32}, dense.Box(dense.Resource, nil))
	h.Fails(status.InvalidArgument, "AssignVariableOp", ops.Attrs{"validate_shape": true}, open("a"),
		dense.Vector[int32](1))
	h.Fails(status.NotFound, "DestroyResourceOp", ops.Attrs{"ignore_lookup_error": false}, open("b"))
	opstest.Equal(t, h.Run("ResourceCountUpTo", ops.Attrs{"limit": 5, "T": dense.Int32}, open("a"))[0],
		dense.Scalar[int32](4))
	h.Fails(status.OutOfRange, "ResourceCountUpTo", ops.Attrs{"limit": 5, "T": dense.Int32}, open("a"))
}

func TestAReferenceMayOutgrowItsDeclaredShape(t *testing.T) {
	h := opstest.New(t, Register)
	ref, value := h.Run("VariableV2", ops.Attrs{"dtype": dense.Int32, "shape": dense.Shape{1}})[0],
		dense.Vector[int32](1, 2)
	h.Fails(status.InvalidArgument, "Assign", nil, ref, value)
	ref = h.Run("Assign", ops.Attrs{"validate_shape": false}, ref, value)[0]
	opstest.Equal(t, valueOf(h, h.Run("AssignAdd", nil, ref, value)[0], dense.Int32), dense.Vector[int32](2, 4))
}

func TestReadsInferTheDeclaredShape(t *testing.T) {
	h := opstest.New(t, Register)
	handle, indices := newVariable(h, dense.Of(make([]float32, 6), 2, 3)), dense.Vector[int32](1)
	k, err := h.Build("ResourceGather", ops.Attrs{"dtype": dense.Float32}, handle, indices)
	if err != nil {
		t.Fatal(err)
	}
	out, _,
		err := k.Infer([]ops.Info{ops.ConstInfo(dense.Share(handle)), {DType: dense.Int32, Shape: dense.Shape{-1, 5}}})
	if err != nil || !out[0].Shape.Equal(dense.Shape{-1, 5, 3}) {
		t.Errorf("got %v, %v", out, err)
	}
}

func TestAFailedScatterChangesNothing(t *testing.T) {
	h := opstest.New(t, Register)
	handle := newVariable(h, dense.Of([]int32{2, 4, 6, 8}, 2, 2))
	before := valueOf(h, handle, dense.Int32)
	h.Fails(status.InvalidArgument, "ResourceScatterAdd", nil, handle, dense.Vector[int32](0, 2),
		dense.Scalar[int32](1))
	h.Fails(status.InvalidArgument, "ResourceScatterDiv", nil, handle, dense.Vector[int32](0),
		dense.Of([]int32{2, 0}, 1, 2))
	h.Run("ResourceScatterDiv", nil, handle, dense.Vector[int32](1, 1), dense.Scalar[int32](2))
	opstest.Equal(t, valueOf(h, handle, dense.Int32), dense.Of([]int32{2, 4, 1, 2}, 2, 2))
	opstest.Equal(t, before, dense.Of([]int32{2, 4, 6, 8}, 2, 2))
}

func filled(dtype dense.DType, n int, element func(i int) float64) *dense.Tensor {
	t, _ := dense.New(dtype, dense.Shape{n})
	for i := range n {
		t.SetFloat(i, element(i))
	}
	return t
}

func scalarsOf(dtype dense.DType, values ...float64) (tensors []*dense.Tensor) {
	for _, value := range values {
		tensors = append(tensors, filled(dtype, 1, func(int) float64 { return value }).Reshaped(nil))
	}
	return tensors
}

func adamOperands(h *opstest.Harness, dtype dense.DType, n int) []*dense.Tensor {
	one := func() *dense.Tensor { return newVariable(h, filled(dtype, n, func(int) float64 { return 1 })) }
	gradient := filled(dtype, n, func(i int) float64 { return float64(i%13) - 6 })
	return slices.Concat([]*dense.Tensor{one(), one(), one()}, scalarsOf(dtype, 0.5, 0.75, 0.25, 0.5, 0.75, 0.125),
		[]*dense.Tensor{gradient})
}

func TestAdamOverManyBlocks(t *testing.T) {
	const n = 40*blockLen + 3
	h := opstest.New(t, Register)
	tolerances := map[dense.DType]float64{dense.Float32: 1e-6, dense.Float64: 1e-14, dense.Float16: 1e-3}
	for dtype, tolerance := range tolerances {
		in := adamOperands(h, dtype, n)
		h.Run("ResourceApplyAdam", nil, in...)
		opstest.Close(t, valueOf(h, in[0], dtype), filled(dtype, n, func(i int) float64 {
			g := float64(i%13) - 6
			return 1 - 0.25*(1+g)/2/(math.Sqrt(0.75+g*g/4)+0.125)
		}), tolerance)
	}
}

func TestSparseUpdatesRepeatInOrder(t *testing.T) {
	h := opstest.New(t, Register)
	weights, total := newVariable(h, dense.Vector[float32](0, 0)), newVariable(h, dense.Vector[float32](0, 0))
	rate, gradient := dense.Scalar[float32](1), dense.Vector[float32](3, 4)
	h.Fails(status.InvalidArgument, "ResourceSparseApplyAdagrad", nil, weights, total, rate, gradient,
		dense.Vector[int32](1, 2))
	h.Run("ResourceSparseApplyAdagrad", nil, weights, total, rate, gradient, dense.Vector[int32](1, 1))
	opstest.Close(t, valueOf(h, weights, dense.Float32), dense.Vector[float32](0, -1.8), 1e-6)
}

func BenchmarkAdam(b *testing.B) {
	h := opstest.New(b, Register)
	h.Bench(b, "ResourceApplyAdam", nil, adamOperands(h, dense.Float32, 1<<18))
}

func BenchmarkResourceGather(b *testing.B) {
	h := opstest.New(b, Register)
	table := newVariable(h, dense.Of(make([]float32, 10000*64), 10000, 64))
	indices := filled(dense.Int64, 256, func(i int) float64 { return float64(i * 37) })
	h.Bench(b, "ResourceGather", ops.Attrs{"dtype": dense.Float32}, []*dense.Tensor{table, indices})
}
