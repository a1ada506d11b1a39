package basic

import (
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/ops/opstest"
	"github.com/tenon-ml/tenon/status"
)

func TestReshapeFillsTheOpenSize(t *testing.T) {
	h := opstest.New(t, Register)
	x := dense.Vector[float32](1, 2, 3, 4, 5, 6)
	opstest.Equal(t, h.Run("Reshape", nil, x, dense.Vector[int32](-1, 2))[0], x.Reshaped(dense.Shape{3, 2}))
	empty := dense.Of([]float32{}, 0, 6)
	opstest.Equal(t, h.Run("Reshape", nil, empty, dense.Vector[int32](0, -1, 2))[0],
		empty.Reshaped(dense.Shape{0, 3, 2}))
	opstest.Equal(t, h.Run("Reshape", nil, empty, dense.Vector[int32](0, -1, 4))[0],
		empty.Reshaped(dense.Shape{0, 1, 4}))
	for _, sizes := range [][]int32{{4, -1}, {-1, -1}, {-2, -3}, {7}, {0, -1}} {
		h.Fails(status.InvalidArgument, "Reshape", nil, x, dense.Vector(sizes...))
	}
}

func TestShapesAndFill(t *testing.T) {
	h := opstest.New(t, Register)
	x := h.Run("Fill", nil, dense.Vector[int32](2, 1), dense.Scalar("a"))[0]
	opstest.Equal(t, x, dense.Of([]string{"a", "a"}, 2, 1))
	opstest.Equal(t, h.Run("Shape", ops.Attrs{"out_type": dense.Int64}, x)[0], dense.Vector[int64](2, 1))
	opstest.Equal(t, h.Run("ShapeN", nil, x, dense.Scalar(""))[1], dense.Vector[int32]())
	opstest.Equal(t, h.Run("Size", nil, x)[0], dense.Scalar[int32](2))
	opstest.Equal(t, h.Run("Rank", nil, x)[0], dense.Scalar[int32](2))
	opstest.Equal(t, h.Run("IdentityN", nil, dense.Scalar(true), x)[1], x)
	h.Fails(status.InvalidArgument, "Fill", nil, dense.Vector[int32](-1), dense.Scalar("a"))
	h.Fails(status.ResourceExhausted, "Fill", nil, dense.Vector[int32](1<<30, 1<<30), dense.Scalar(true))
	h.Fails(status.InvalidArgument, "EnsureShape", ops.Attrs{"shape": dense.Shape{-1, 3}}, x)
}

func TestChoices(t *testing.T) {
	h := opstest.New(t, Register)
	for in, want := range map[*dense.Tensor]bool{
		dense.Scalar(""): false, dense.Scalar(0.5): true, dense.Vector[int32](0): true, dense.Vector[bool](): false,
	} {
		opstest.Equal(t, h.Run("ToBool", nil, in)[0], dense.Scalar(want))
	}
	for want, names := range [][]string{{"CPU", "GPU"}, {"GPU", "CPU"}, {"GPU", "TPU"}} {
		opstest.Equal(t, h.Run("DeviceIndex", ops.Attrs{"device_names": names})[0], dense.Scalar(int32(want)))
	}
	one := dense.Scalar[int32](1)
	opstest.Equal(t, h.Run("_ListToArray", ops.Attrs{"T": dense.Int32, "N": 1}, one)[0], one)
	h.Fails(status.InvalidArgument, "_ListToArray", ops.Attrs{"T": dense.Int32, "N": 2}, one)
}
