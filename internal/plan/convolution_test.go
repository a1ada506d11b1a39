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

var imagePasses = []string{"subsample", "gate", "bottleneck"}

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
		if b.compareWithout(imagePasses, x, normal(rng, n.shape...), append(fetches, alike[len(alike)-1])...); t.Failed() {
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
