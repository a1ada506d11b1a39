package plan

import (
	"math/rand/v2"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/ops/opstest"
)

func TestTheActivationsOfOneDNN(t *testing.T) {
	for name, want := range map[string][]float32{
		"Relu6": {0, 2}, "LeakyRelu": {-0.2, 2}, "GeluExact": {-0.15865526, 1.9544997},
		"GeluApproximate": {-0.15880801, 1.9545977}, "_MklSwish": {-0.26894143, 1.7615942},
		"Mish": {-0.30340147, 1.943959}, "_FusedHardSwish": {-1.0 / 3, 5.0 / 3},
	} {
		b := newBench(t)
		x := b.Input("x", dense.Float32)
		y := b.Op("_MklNativeFusedMatMul", x, dense.Of([]float32{-1, 1}, 1, 2), dense.Vector[float32](2, -1),
			ops.Attrs{"fused_ops": []string{"BiasAdd", name}})
		opstest.Close(t, b.run(b.compile([]ref{x}, y), dense.Of([]float32{3}, 1, 1))[0], dense.Of(want, 1, 2), 1e-5)
	}
}

func TestTheOpsOfOneDNNEqualTheirParts(t *testing.T) {
	b, rng := newBench(t), rand.New(rand.NewPCG(1, 2))
	x, w, pads := b.Input("x", dense.Float32), normal(rng, 3, 3, 2, 2), dense.Of([]int32{0, 0, 1, 2, 2, 0, 0, 0}, 4, 2)
	scale, shift, variance := normal(rng, 2), normal(rng, 2), dense.Vector[float32](0.5, 2)
	attrs := ops.Attrs{
		"strides": []int{1, 1, 1, 1}, "ksize": []int{1, 2, 2, 1}, "padding": "SAME", "is_training": false,
		"epsilon": 0.01, "keep_dims": true, "adj_y": true, "reduction_axes": []int{1, 2},
	}
	fused := func(steps ...string) ops.Attrs { return ops.Attrs{"fused_ops": steps} }
	normalized := func(axes ...int) ref {
		centred := b.Op("Sub", x, b.Op("Mean", x, axes, attrs))
		spread := b.Op("Sqrt", b.Op("AddV2", b.Op("Mean", b.Op("Square", centred), axes, attrs), 0.01))
		return b.Op("AddV2", b.Op("Mul", b.Op("RealDiv", centred, spread), scale), shift)
	}
	double := func(v any) ref { return b.Op("Cast", v, ops.Attrs{"DstT": dense.Float64}) }
	conv, pooled := b.Op("Conv2D", x, w, attrs), b.Ops("_MklNativeMaxPool", x, attrs)
	one := ops.Attrs{"num_args": 1, "num_host_args": 0}
	softmax := b.Op("_MklSoftmax", x)
	clear(b.Graph.GetNode()[len(b.Graph.GetNode())-1].GetAttr()) // Unlike in Softmax, T has a default.
	got := b.run(b.compile([]ref{x},
		b.Op("_MklNativeConv2DWithBias", x, w, shift, attrs), b.Op("BiasAdd", conv, shift),
		b.Op("_MklNativePadWithFusedConv2D", x, w, shift, pads, attrs, fused("BiasAdd", "Elu")),
		b.Op("Elu", b.Op("BiasAdd", b.Op("Conv2D", b.Op("Pad", x, pads), w, attrs), shift)),
		b.Op("_MklNativeFusedConv2D", x, w, scale, shift, shift, variance, attrs, fused("FusedBatchNorm"), one),
		b.Op("FusedBatchNormV3", conv, scale, shift, shift, variance, attrs),
		b.Op("_FusedConv2D", double(x), double(w), double(shift), attrs, fused("BiasAdd"), one),
		b.Op("BiasAdd", b.Op("Conv2D", double(x), double(w), attrs), double(shift)),
		b.Ops("_MklNativeConv2DBackpropFilterWithBias", x, []int{3, 3, 2, 2}, conv, attrs)[1],
		b.Op("BiasAddGrad", conv),
		b.Op("_MklNativeMaxPoolGrad", x, pooled[0], conv, pooled[1], attrs),
		b.Op("MaxPoolGrad", x, b.Op("MaxPool", x, attrs), conv, attrs),
		b.Op("_MklFusedBatchMatMulV2", x, x, 0.5, 3.0, attrs, fused("Mul", "Add")),
		b.Op("AddV2", b.Op("Mul", b.Op("BatchMatMulV2", x, x, ops.Attrs{"adj_y": true}), 0.5), 3.0),
		b.Op("_MklLayerNorm", x, scale, shift, attrs), normalized(3),
		b.Op("_MklFusedInstanceNorm", x, scale, shift, attrs, fused("Relu")), b.Op("Relu", normalized(1, 2)),
		softmax, b.Op("Softmax", x),
	), normal(rng, 2, 4, 5, 2))
	for i := 0; i < len(got); i += 2 {
		opstest.Close(t, got[i], got[i+1], 1e-4)
	}
}
