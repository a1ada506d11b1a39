package plan

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

func strided(stride int) ops.Attrs {
	return ops.Attrs{"strides": []int{1, stride, stride, 1}, "padding": "SAME"}
}

// imageLayers work on images of any height and width. Those in shrinking halve both.
var imageLayers = map[string]func(n network, x, other ref) ref{
	"conv": layers["conv"], "pointwise": layers["pointwise"], "padded depthwise": layers["padded depthwise"],
	"bias": layers["bias"], "skip": layers["skip"], "relu6": layers["relu6"], "tanh": layers["tanh"],
	"swish": layers["swish"], "hard swish": layers["hard swish"],
	"depthwise": func(n network, x, _ ref) ref {
		return n.Op("DepthwiseConv2dNative", x, n.weights(0.2, 5, 5, n.channels(), 1), same)
	},
	"excite": func(n network, x, _ ref) ref {
		mean := n.Op("Mean", x, [][]int{{1, 2}, {-2, 1}}[n.rng.IntN(2)], ops.Attrs{"keep_dims": true})
		return n.Op("Mul", n.either(x, n.Op("Sigmoid", layers["pointwise"](n, mean, x)))...)
	},
	"excite rows": func(n network, x, _ ref) ref {
		return n.Op("Mul", x, n.Op("Mean", x, []int{2}, ops.Attrs{"keep_dims": true}))
	},
	"shrinking pointwise": func(n network, x, _ ref) ref {
		return n.Op("Conv2D", x, n.weights(0.2, 1, 1, n.channels(), n.channels()), strided(2))
	},
	"shrinking depthwise": func(n network, x, _ ref) ref {
		return n.Op("DepthwiseConv2dNative", x, n.weights(0.3, 3, 3, n.channels(), 1), strided(2))
	},
	"shrinking shortcut": func(n network, x, other ref) ref {
		weights := n.weights(0.2, 1, 1, n.channels(), n.channels())
		return n.Op("AddV2", n.Op("Conv2D", x, weights, strided(2)),
			n.Op("MaxPool", other, strided(2), ops.Attrs{"ksize": []int{1, 1, 1, 1}}))
	},
}

var imagePasses = []string{"subsample", "gate", "bottleneck", "dilation", "slice-batch"}

func TestPassesKeepTheResultsOfRandomConvolutionalNetworks(t *testing.T) {
	names := []string{"pointwise", "pointwise", "depthwise", "shrinking pointwise", "excite"}
	for name := range imageLayers {
		names = append(names, name)
	}
	slices.Sort(names)
	for seed := range uint64(300) {
		b, rng := newBench(t), rand.New(rand.NewPCG(seed, 5))
		n := network{b.builder, rng, dense.Shape{1 + rng.IntN(2), 5 + rng.IntN(12), 7 + rng.IntN(9), 8 + 4*rng.IntN(4)}}
		x := b.Input("x", dense.Float32)
		alike, fetches := []ref{x}, []ref{}
		for range 2 + rng.IntN(7) {
			name := names[rng.IntN(len(names))]
			y := imageLayers[name](n, alike[len(alike)-1], alike[rng.IntN(len(alike))])
			if strings.HasPrefix(name, "shrinking") {
				alike = nil
			}
			if alike = append(alike, y); rng.IntN(12) == 0 {
				fetches = append(fetches, y)
			}
		}
		fetches = append(fetches, alike[len(alike)-1])
		if b.compareWithout(imagePasses, x, normal(rng, n.shape...), fetches...); t.Failed() {
			t.Fatalf("seed %d", seed)
		}
	}
}

func TestUsualConvolutionalBlocksAreRewritten(t *testing.T) {
	for chain, want := range map[string]string{
		"pointwise,relu6,padded depthwise,relu6,pointwise,bias,skip": "Bottleneck",
		"pointwise,swish,depthwise,swish,excite,pointwise,skip":      "Bottleneck FusedConv2D GatedConv2D",
		"depthwise,tanh,pointwise":                                   "FusedDepthwiseConv2dNative Conv2D",
		"conv,relu6,pointwise,skip,shrinking pointwise":              "FusedConv2D MaxPool FusedConv2D Conv2D",
	} {
		b := newBench(t)
		n := network{b.builder, rand.New(rand.NewPCG(1, 6)), dense.Shape{1, 16, 16, 16}}
		x := b.Input("x", dense.Float32)
		y := x
		for name := range strings.SplitSeq(chain, ",") {
			y = imageLayers[name](n, y, x)
		}
		if got := strings.Join(b.compareWithout(imagePasses, x, normal(n.rng, n.shape...), y), " "); got != want {
			t.Errorf("%s: the steps are %q, want %q", chain, got, want)
		}
	}
}

func TestConvolutionsOfSplitImagesBecomeDilated(t *testing.T) {
	fused := 0
	for seed := range uint64(100) {
		b, rng := newBench(t), rand.New(rand.NewPCG(seed, 7))
		n, axes := network{b.builder, rng, dense.Shape{1 + rng.IntN(2)}}, 1+rng.IntN(2)
		rates, window := []int{}, []int{1}
		var pads, crops []int32
		for range axes {
			rate, size, kernel, before := 1+rng.IntN(3), 9+rng.IntN(5), 1+rng.IntN(3), rng.IntN(4)
			after := 2*rate - (size+before)%rate
			rates, window, n.shape = append(rates, rate), append(window, kernel), append(n.shape, size)
			pads = append(pads, int32(before), int32(after))
			crops = append(crops, int32(rng.IntN(4)/3), int32(rng.IntN(after+1)))
		}
		n.shape = append(n.shape, 4)
		x := b.Input("x", dense.Float32)
		y := b.Op("SpaceToBatchND", x, rates, dense.Of(pads, axes, 2))
		if axes == 1 {
			y = b.Op("ExpandDims", y, []int{1})
		}
		window = window[len(window)-2:]
		y = b.Op([]string{"Conv2D", "DepthwiseConv2dNative"}[rng.IntN(2)], y, n.weights(1, window[0], window[1], 4, 2),
			[]ops.Attrs{valid, valid, valid, same}[rng.IntN(4)])
		if axes == 1 {
			y = b.Op("Squeeze", y, ops.Attrs{"squeeze_dims": []int{1}})
		}
		y = b.Op("Relu", b.Op("BatchToSpaceND", y, rates, dense.Of(crops, axes, 2)))
		if len(b.compareWithout(imagePasses, x, normal(rng, n.shape...), y)) == 1 {
			fused++
		}
	}
	if fused < 50 {
		t.Errorf("only %d graphs became one step", fused)
	}
}

func TestLargeBatchesRunInSlices(t *testing.T) {
	for _, batch := range []int{6, 7} {
		b := newBench(t)
		n := network{b.builder, rand.New(rand.NewPCG(1, 8)), dense.Shape{batch, 150, 150, 2}}
		x := b.Input("x", dense.Float32)
		wide := b.Op("Relu", b.Op("Conv2D", x, n.weights(1, 1, 1, 2, 16), same))
		narrow := b.Op("AddV2", b.Op("Conv2D", wide, n.weights(1, 1, 1, 16, 2), same), x)
		block := b.Op("Conv2D", narrow, n.weights(1, 1, 1, 2, 8), same)
		block = b.Op("DepthwiseConv2dNative", block, n.weights(1, 1, 2, 8, 1), same)
		joined := b.Op("ConcatV2", block, narrow, 3, ops.Attrs{"N": 2})
		y := b.Op("MaxPool", joined, strided(3), ops.Attrs{"ksize": []int{1, 2, 2, 1}})
		steps := b.compareWithout([]string{"slice-batch"}, x, normal(n.rng, n.shape...), y, narrow)
		if !slices.Equal(steps, []string{"SlicedBatch"}) {
			t.Errorf("the steps are %v", steps)
		}
	}
}
