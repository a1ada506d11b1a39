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

func TestBatchNormTraining(t *testing.T) {
	const depth, n, epsilon, momentum = 5, 3 * 50 * 90, 0.125, 0.25
	h, x, given := opstest.New(t, Register), random(3, 50, 90, depth), ramp(depth)
	var mean, variance [depth]float64
	for i := range x.Len() {
		mean[i%depth] += x.Float(i) / n
	}
	for i := range x.Len() {
		variance[i%depth] += math.Pow(x.Float(i)-mean[i%depth], 2) / n
	}
	want := tabulate(func(i int) float64 {
		c := i % depth
		return (x.Float(i)-mean[c])/math.Sqrt(variance[c]+epsilon)*float64(c) + float64(c)
	}, x.Shape()...)
	layouts := map[string][2]*dense.Tensor{"NHWC": {x, want}, "NCHW": {moveChannels(x), moveChannels(want)}}
	for format, pair := range layouts {
		attrs := ops.Attrs{"epsilon": epsilon, "exponential_avg_factor": momentum, "data_format": format}
		out := h.Run("FusedBatchNormV3", attrs, pair[0], given, given, given, given)
		opstest.Close(t, out[0], pair[1], 2e-6)
		for i, moment := range []func(c int) float64{
			func(c int) float64 { return (1-momentum)*float64(c) + momentum*mean[c] },
			func(c int) float64 { return (1-momentum)*float64(c) + momentum*variance[c]*n/(n-1) },
			func(c int) float64 { return mean[c] },
			func(c int) float64 { return variance[c] },
		} {
			opstest.Close(t, out[1+i], tabulate(moment, depth), 1e-6)
		}
	}
}

func TestBatchNormInference(t *testing.T) {
	h := opstest.New(t, Register)
	x, scale, offset := dense.Of([]float32{1e6 + 2, -3}, 1, 1, 1, 2), dense.Vector[float32](3, 4), ramp(2)
	mean, variance := dense.Vector[float32](1e6, 1), dense.Vector[float32](3, 15)
	attrs := ops.Attrs{"epsilon": 1.0, "is_training": false}
	opstest.Equal(t, h.Run("FusedBatchNorm", attrs, x, scale, offset, mean, variance)[0],
		dense.Of([]float32{3, -3}, 1, 1, 1, 2))
	h.Fails(status.InvalidArgument, "FusedBatchNormV3", attrs, x, scale, offset, ramp(0), ramp(0))
	h.Fails(status.InvalidArgument, "FusedBatchNormV3", attrs, ramp(1, 1, 2), scale, offset, mean, variance)

	got := h.Run("_FusedBatchNormEx", with(attrs, "activation_mode", "Relu"), x, scale, offset, mean, variance, x)[0]
	opstest.Equal(t, got, dense.Of([]float32{1e6 + 5, 0}, 1, 1, 1, 2))

	empty := h.Run("FusedBatchNormV3", nil, ramp(0, 1, 1, 2), scale, offset, ramp(0), ramp(0))
	opstest.Equal(t, empty[1], tabulate(func(int) float64 { return math.NaN() }, 2))
}

func BenchmarkBatchNorm(b *testing.B) {
	for _, training := range []bool{false, true} {
		b.Run(fmt.Sprint("training=", training), func(b *testing.B) {
			in := []*dense.Tensor{random(1, 56, 56, 64), ramp(64), ramp(64), ramp(64), ramp(64)}
			opstest.New(b, Register).Bench(b, "FusedBatchNormV3", ops.Attrs{"is_training": training}, in)
		})
	}
}

func TestGlobalNormalization(t *testing.T) {
	h, x := opstest.New(t, Register), dense.Of([]float32{4, 9}, 1, 1, 1, 2)
	for scaled, want := range map[bool][]float32{false: {2, 3}, true: {6, 7}} {
		attrs := ops.Attrs{"variance_epsilon": 1.0, "scale_after_normalization": scaled}
		got := h.Run("BatchNormWithGlobalNormalization", attrs,
			x, ramp(2), dense.Vector[float32](3, 15), ramp(2), dense.Vector[float32](3, 3))[0]
		opstest.Equal(t, got, dense.Of(want, 1, 1, 1, 2))
	}
}
