package random

import (
	"math"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/ops/opstest"
	"github.com/tenon-ml/tenon/internal/resource"
	"github.com/tenon-ml/tenon/status"
)

// The expected samples in this file are those of TensorFlow 2.19.

var (
	seed    = dense.Vector[int32](1, -2)
	asInt32 = ops.Attrs{"dtype": dense.Int32}
)

func sizes(s ...int32) *dense.Tensor { return dense.Vector(s...) }

func TestLongStreamsEndAsTensorFlowsDo(t *testing.T) {
	h := opstest.New(t, Register)
	for op, want := range map[string][]float32{
		"StatelessRandomUniform":   {0.29961050, 0.58504856},
		"StatelessRandomNormal":    {-0.05358874, -0.94676042},
		"StatelessTruncatedNormal": {-0.84926140, 0.81997299},
	} {
		got := dense.Data[float32](h.Run(op, nil, sizes(70003), seed)[0])
		opstest.Close(t, dense.Vector(got[70001:]...), dense.Vector(want...), 1e-6)
	}
}

func TestRejectionSamplers(t *testing.T) {
	h := opstest.New(t, Register)
	opstest.Close(t, h.Run("StatelessRandomGammaV2", nil, sizes(2, 3), seed, dense.Vector(0.5, 1, 7))[0],
		dense.Of([]float64{0.52194716326, 0.46174441846, 5.77682280484, 0.44600664239, 0.52520650414, 8.10259051293},
			2, 3),
		1e-10)
	opstest.Equal(t, h.Run("StatelessRandomPoisson", asInt32, sizes(4, 3), seed, dense.Vector(3.0, 12, 500))[0],
		dense.Of([]int32{4, 10, 499, 1, 15, 487, 2, 9, 497, 6, 18, 516}, 4, 3))
	counts, chances := dense.Of([]float64{8, 300}, 2, 1), dense.Vector(0.3, 0.8)
	opstest.Equal(t, h.Run("StatelessRandomBinomial", asInt32, sizes(3, 2, 2), seed, counts, chances)[0],
		dense.Of([]int32{4, 6, 73, 244, 5, 5, 105, 241, 1, 4, 90, 235}, 3, 2, 2))
}

func TestNaNParametersGiveNaN(t *testing.T) {
	h := opstest.New(t, Register)
	nan, attrs := dense.Scalar(math.NaN()), ops.Attrs{"dtype": dense.Float64}
	for _, got := range [][]*dense.Tensor{
		h.Run("StatelessRandomGammaV2", attrs, sizes(), seed, nan),
		h.Run("StatelessRandomPoisson", attrs, sizes(), seed, nan),
		h.Run("StatelessRandomBinomial", attrs, sizes(), seed, nan, dense.Scalar(0.5)),
	} {
		if !math.IsNaN(got[0].Float(0)) {
			t.Errorf("got %v", got[0].Float(0))
		}
	}
}

func TestSecondRunsGoOnAsTensorFlowsDo(t *testing.T) {
	h := opstest.New(t, Register)
	second := func(op string, want *dense.Tensor, in ...*dense.Tensor) {
		t.Helper()
		k, err := h.Build(op, ops.Attrs{"seed": 1, "seed2": 2, "dtype": dense.Int32, "output_dtype": dense.Int32},
			in...)
		if err != nil {
			t.Fatal(err)
		}
		h.RunKernel(k, in...)
		opstest.Equal(t, h.RunKernel(k, in...)[0], want)
	}
	second("RandomUniformInt", sizes(67, 59, 34), sizes(3), dense.Scalar[int32](0), dense.Scalar[int32](100))
	second("RandomShuffle", sizes(5, 1, 4, 0, 2, 3), sizes(0, 1, 2, 3, 4, 5))
	second("Multinomial", dense.Of([]int32{1, 1, 1, 1, 2, 1}, 1, 6),
		dense.Of([]float32{0, 1, 0, 1}, 1, 4), dense.Scalar[int32](6))
	second("RandomPoissonV2", dense.Of([]int32{1, 46, 2, 32}, 2, 2), sizes(2), dense.Vector(4.0, 40))
}

func TestUnseededOpsDiffer(t *testing.T) {
	h, attrs := opstest.New(t, Register), ops.Attrs{"dtype": dense.Float64}
	if dense.Identical(h.Run("RandomUniform", attrs, sizes(4))[0], h.Run("RandomUniform", attrs, sizes(4))[0]) {
		t.Error("two unseeded ops drew the same numbers")
	}
}

func TestAGeneratorsVariableMovesOn(t *testing.T) {
	h := opstest.New(t, Register)
	state := resource.NewVariable("state", dense.Int64, dense.Shape{3})
	if err := state.Assign(dense.Vector[int64](1, 2, 3)); err != nil {
		t.Fatal(err)
	}
	handle, auto, two := dense.Box(dense.Resource, state), dense.Scalar[int32](3), dense.Scalar[uint64](2)
	opstest.Equal(t, h.Run("RngReadAndSkip", nil, handle, auto, two)[0], dense.Vector[int64](1, 2, 3))
	opstest.Equal(t, h.Run("StatefulUniformFullInt", asInt32, handle, dense.Scalar[int64](1), sizes(2))[0],
		sizes(-814178979, 2131514154))
	opstest.Equal(t, h.Run("RngReadAndSkip", nil, handle, auto, two)[0], dense.Vector[int64](1025, 2, 3))
	h.Fails(status.Unimplemented, "RngReadAndSkip", nil, handle, dense.Scalar[int32](2), two)
}

func TestKeyAndCounter(t *testing.T) {
	h := opstest.New(t, Register)
	x, key, algorithm := sizes(0, 1, 2, 3, 4, 5), dense.Vector[uint64](5), dense.Scalar[int32](1)
	opstest.Equal(t, h.Run("StatelessShuffle", nil, x, key, dense.Vector[uint64](6, 7), algorithm)[0],
		sizes(3, 2, 5, 4, 0, 1))
	h.Fails(status.InvalidArgument, "StatelessShuffle", nil, x, key, key, algorithm)
}

func BenchmarkFloat32(b *testing.B) {
	for _, op := range []string{"StatelessRandomUniform", "StatelessRandomNormal"} {
		b.Run(op, func(b *testing.B) {
			opstest.New(b, Register).Bench(b, op, nil, []*dense.Tensor{sizes(1 << 16), seed}, 0)
		})
	}
}

func TestTruncatedNormalWithBounds(t *testing.T) {
	h, shape, means := opstest.New(t, Register), dense.Vector[int32](2, 2), dense.Vector[float32](0, 0.1)
	const op = "StatelessParameterizedTruncatedNormal"
	in := func(low, high float32) []*dense.Tensor {
		return []*dense.Tensor{
			shape, dense.Vector[int32](1, 2), means, dense.Scalar[float32](1), dense.Scalar(low), dense.Scalar(high),
		}
	}
	for bounds, want := range map[[2]float32][]float32{
		{-2, 2}:                     {0.5441101, -1.2015898, 0.2073803, -0.8538565},
		{-0.2, 0.5}:                 {0.3908423, 0.107546, -0.0655683, -0.1406623},
		{float32(math.Inf(-1)), -1}: {-1.104776, -1.7698288, -1.0023386, -2.321755},
	} {
		opstest.Close(t, h.Run(op, nil, in(bounds[0], bounds[1])...)[0], dense.Of(want, 2, 2), 1e-5)
	}
	h.Fails(status.InvalidArgument, op, nil, in(1, 1)...)
	got := h.Run("ParameterizedTruncatedNormal", ops.Attrs{"seed": 1, "seed2": 2},
		append(in(-2, 2)[:1], in(-2, 2)[2:]...)...)
	opstest.Close(t, got[0], dense.Of([]float32{-1.0467793, 0.8397046, 0.4037427, 1.3963251}, 2, 2), 1e-5)
}
