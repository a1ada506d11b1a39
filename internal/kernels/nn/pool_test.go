package nn

import (
	"fmt"
	"math"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/ops/opstest"
	"github.com/tenon-ml/tenon/status"
)

func square(size, stride int, padding string) ops.Attrs {
	return ops.Attrs{"ksize": []int{1, size, size, 1}, "strides": []int{1, stride, stride, 1}, "padding": padding}
}

func with(attrs ops.Attrs, name string, value any) ops.Attrs {
	attrs[name] = value
	return attrs
}

func TestPoolsByHand(t *testing.T) {
	h, x := opstest.New(t, Register), ramp(1, 3, 3, 1)
	opstest.Equal(t, h.Run("AvgPool", square(2, 2, "SAME"), x)[0], dense.Of([]float32{2, 3.5, 6.5, 8}, 1, 2, 2, 1))
	opstest.Equal(t, h.Run("MaxPool", square(2, 2, "SAME"), as(dense.Int8, x))[0],
		dense.Of([]int8{4, 5, 7, 8}, 1, 2, 2, 1))
	explicit := with(square(2, 2, "EXPLICIT"), "explicit_paddings", []int{0, 0, 1, 0, 1, 0, 0, 0})
	opstest.Equal(t, h.Run("MaxPool", explicit, x)[0], dense.Of([]float32{0, 2, 6, 8}, 1, 2, 2, 1))
	opstest.Equal(t, h.Run("MaxPool", square(4, 1, "VALID"), x)[0], ramp(1, 0, 0, 1))

	groups := dense.Vector[int32](1, 1, 1, 2)
	got := h.Run("MaxPoolV2", ops.Attrs{"padding": "VALID"}, ramp(1, 1, 2, 4), groups, groups)[0]
	opstest.Equal(t, got, dense.Of([]float32{1, 3, 5, 7}, 1, 1, 2, 2))

	gaps := ops.Attrs{"ksize": []int{1, 1, 1, 1, 1}, "strides": []int{1, 1, 1, 4, 1}, "padding": "SAME"}
	opstest.Equal(t, h.Run("MaxPool3D", gaps, ramp(1, 1, 1, 7, 1))[0], dense.Of([]float32{1, 5}, 1, 1, 1, 2, 1))
	got = h.Run("AvgPool3DGrad", gaps, dense.Vector[int32](1, 1, 1, 7, 1), dense.Of([]float32{1, 5}, 1, 1, 1, 2, 1))[0]
	opstest.Equal(t, got, dense.Of([]float32{1, 0, 0, 0, 5, 0, 0}, 1, 1, 1, 7, 1))

	odd := as(dense.Float32, dense.Of([]float64{math.NaN(), 1, 2, math.NaN(), math.Inf(-1), math.Inf(-1)}, 1, 1, 6, 1))
	opstest.Equal(t, h.Run("MaxPool", square(2, 2, "SAME"), odd)[0],
		dense.Of([]float32{1, 2, -math.MaxFloat32}, 1, 1, 3, 1))
}

func TestVectorPoolsMatchPlainLoops(t *testing.T) {
	h := opstest.New(t, Register)
	for _, op := range []string{"MaxPool", "AvgPool"} {
		for i := range 120 {
			size, stride, depth := 1+i%5, 1+i/5%4, []int{1, 3, 20}[i/20%3]
			padding, x := []string{"SAME", "VALID"}[i/60], random(2, 5+i%7, 4+i%23, depth)
			want := as(dense.Float32, h.Run(op, square(size, stride, padding), as(dense.Float64, x))[0])
			opstest.Close(t, h.Run(op, square(size, stride, padding), x)[0], want, 1e-6)
			first := ops.Attrs{"ksize": []int{1, 1, size, size}, "strides": []int{1, 1, stride, stride},
				"padding": padding, "data_format": "NCHW"}
			opstest.Close(t, h.Run(op, first, moveChannels(x))[0], moveChannels(want), 1e-6)
		}
	}
	cube := ops.Attrs{"ksize": []int{1, 3, 2, 3, 1}, "strides": []int{1, 2, 1, 2, 1}, "padding": "SAME"}
	x := random(2, 7, 12, 9, 33)
	want := h.Run("AvgPool3D", cube, as(dense.Float64, x))[0]
	opstest.Close(t, h.Run("AvgPool3D", cube, x)[0], as(dense.Float32, want), 1e-6)
}

func TestPoolErrors(t *testing.T) {
	h, x := opstest.New(t, Register), ramp(1, 2, 3, 4)
	for _, op := range []string{"MaxPool", "AvgPool"} {
		h.Fails(status.InvalidArgument, op, square(2, 1, "SAME"), ramp(2, 3, 4))
		h.Fails(status.InvalidArgument, op, square(4, 1, "VALID"), x)
		h.Fails(status.InvalidArgument, op, square(0, 1, "SAME"), x)
		h.Fails(status.InvalidArgument, op, square(1, 0, "SAME"), x)
		h.Fails(status.Unimplemented, op, with(square(1, 1, "SAME"), "ksize", []int{2, 1, 1, 1}), x)
		h.Fails(status.Unimplemented, op, with(square(1, 1, "SAME"), "ksize", []int{1, 1, 1, 2}), x)
	}
	tooWide := with(square(1, 1, "EXPLICIT"), "explicit_paddings", []int{0, 0, 1, 1, 0, 0, 0, 0})
	h.Fails(status.InvalidArgument, "MaxPool", tooWide, x)
}

func BenchmarkPool(b *testing.B) {
	for _, c := range []struct {
		op                        string
		side, depth, size, stride int
	}{{"MaxPool", 112, 64, 3, 2}, {"MaxPool", 28, 8, 2, 2}, {"MaxPool", 224, 1, 2, 2}, {"AvgPool", 35, 192, 3, 1}} {
		b.Run(fmt.Sprint(c), func(b *testing.B) {
			in := []*dense.Tensor{random(1, c.side, c.side, c.depth)}
			opstest.New(b, Register).Bench(b, c.op, square(c.size, c.stride, "SAME"), in)
		})
	}
}

func TestPatches(t *testing.T) {
	h := opstest.New(t, Register)
	attrs := ops.Attrs{"ksizes": []int{1, 1, 2, 1}, "strides": []int{1, 1, 1, 1}, "rates": []int{1, 1, 2, 1},
		"padding": "SAME"}
	got := h.Run("ExtractImagePatches", attrs, dense.Of([]int16{1, 2, 3, 4, 5, 6}, 1, 1, 3, 2))[0]
	opstest.Equal(t, got, dense.Of([]int16{0, 0, 3, 4, 1, 2, 5, 6, 3, 4, 0, 0}, 1, 1, 3, 4))

	attrs = ops.Attrs{"ksizes": []int{1, 2, 1, 2, 1}, "strides": []int{1, 1, 1, 1, 1}, "padding": "VALID"}
	got = h.Run("ExtractVolumePatches", attrs, ramp(1, 2, 1, 3, 1))[0]
	opstest.Equal(t, got, dense.Of([]float32{0, 1, 3, 4, 1, 2, 4, 5}, 1, 1, 1, 2, 4))
}
