package plan

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/ops/opstest"
	"github.com/tenon-ml/tenon/status"
)

func TestForCountsBothWays(t *testing.T) {
	b := newBench(t)
	bounds := []ref{b.Input("start", dense.Int32), b.Input("limit", dense.Int32), b.Input("delta", dense.Int32)}
	appendDigit := b.Function([]dense.DType{dense.Int32, dense.Int32}, func(f *builder, args []ref) []ref {
		return []ref{f.Op("AddV2", f.Op("Mul", args[1], 10), args[0])}
	})
	f := b.compile(bounds, b.Op("For", bounds, 9, ops.Attrs{"body": appendDigit}))
	for in, want := range map[[3]int32]int32{{1, 6, 2}: 9135, {3, 0, -1}: 9321, {2, 2, 1}: 9} {
		opstest.Equal(t, b.run(f, dense.Scalar(in[0]), dense.Scalar(in[1]), dense.Scalar(in[2]))[0], dense.Scalar(want))
	}
	_, err := b.try(f, dense.Scalar[int32](0), dense.Scalar[int32](1), dense.Scalar[int32](0))
	if status.CodeOf(err) != status.InvalidArgument {
		t.Errorf("a loop that never advances gave %v", err)
	}
}

func TestFusedOpsEqualTheirParts(t *testing.T) {
	b, rng := newBench(t), rand.New(rand.NewPCG(1, 2))
	x, w, pads := b.Input("x", dense.Float32), normal(rng, 3, 3, 2, 4), dense.Of([]int32{0, 0, 1, 2, 2, 0, 0, 0}, 4, 2)
	attrs := ops.Attrs{
		"mode": "REFLECT", "strides": []int{1, 2, 1, 1}, "padding": "SAME", "align_corners": true,
		"resize_align_corners": true, "num_buckets": 1000,
	}
	size, ids := []int{7, 9}, b.Const([]int{-3, 0, 77})
	got := b.run(b.compile([]ref{x},
		b.Op("FusedPadConv2D", x, pads, w, attrs),
		b.Op("Conv2D", b.Op("MirrorPad", x, pads, attrs), w, attrs),
		b.Op("FusedResizeAndPadConv2D", x, size, pads, w, attrs),
		b.Op("Conv2D", b.Op("MirrorPad", b.Op("ResizeBilinear", x, size, attrs), pads, attrs), w, attrs),
		b.Op("_TensorToHashBucketFast", ids, attrs),
		b.Op("StringToHashBucketFast", dense.Vector("-3", "0", "77"), attrs),
	), normal(rng, 1, 4, 5, 2))
	for i := 0; i < len(got); i += 2 {
		opstest.Equal(t, got[i], got[i+1])
	}
}

func TestCastingThroughFloat8Rounds(t *testing.T) {
	const e5m2, e4m3fn = 24, 25
	nan, inf := float32(math.NaN()), float32(math.Inf(1))
	for dtype, want := range map[dense.DType][]float32{
		e4m3fn: {0.3125, -1, 1.25, 0.001953125, 0, 448, nan, nan},
		e5m2:   {0.3125, -1, 1.25, 0.0009765625, 0.0000152587890625, 448, 448, -inf},
	} {
		b := newBench(t)
		x := b.Input("x", dense.Float32)
		y := b.Op("Cast", b.Op("Cast", x, ops.Attrs{"DstT": dtype}), ops.Attrs{"DstT": dense.Float32})
		got := b.run(b.compile([]ref{x}, y), dense.Vector[float32](0.3, -1.0625, 1.1875, 0.001, 1e-5, 464, 465, -61440))
		opstest.Close(t, got[0], dense.Vector(want...), 0)
	}
}
