package plan

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tenon-ml/tenon/internal/compile"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/ops/opstest"
)

// network makes random layers over images of a fixed shape, in the forms that exports use and in near misses.
type network struct {
	*builder
	rng   *rand.Rand
	shape dense.Shape
}

func (n network) channels() int { return n.shape[3] }

func (n network) weights(scale float32, sizes ...int) *dense.Tensor {
	t := normal(n.rng, sizes...)
	for i := range dense.Data[float32](t) {
		dense.Data[float32](t)[i] *= scale
	}
	return t
}

// coefficients are near 1, and vary along the channels, along nothing, or along another axis.
func (n network) coefficients() *dense.Tensor {
	shapes := [][]int{{n.channels()}, {1, 1, 1, n.channels()}, {}, {1}, {n.shape[2], 1}, n.shape[2:]}
	t := n.weights(0.1, shapes[n.rng.IntN(len(shapes))]...)
	for i := range t.Len() {
		t.SetFloat(i, t.Float(i)+1)
	}
	return t
}

func (n network) either(a, b any) []any {
	if n.rng.IntN(2) == 0 {
		return []any{b, a}
	}
	return []any{a, b}
}

func (n network) moments(x ref, axis int) (mean, variance ref) {
	keep := ops.Attrs{"keep_dims": true}
	mean = n.Op("Mean", x, []int{axis}, keep)
	return mean, n.Op("AddV2", n.Op("Mean", n.Op("SquaredDifference", x, mean), []int{axis}, keep), 1e-2)
}

var (
	same  = ops.Attrs{"strides": []int{1, 1, 1, 1}, "padding": "SAME"}
	valid = ops.Attrs{"strides": []int{1, 1, 1, 1}, "padding": "VALID"}
	ring  = dense.Of([]int32{0, 0, 1, 1, 2, 0, 0, 0}, 4, 2)
)

var layers = map[string]func(n network, x, other ref) ref{
	"conv": func(n network, x, _ ref) ref {
		return n.Op("Conv2D", x, n.weights(0.1, 3, 3, n.channels(), n.channels()), same)
	},
	"pointwise": func(n network, x, _ ref) ref {
		return n.Op("Conv2D", x, n.weights(0.2, 1, 1, n.channels(), n.channels()), same)
	},
	"padded depthwise": func(n network, x, _ ref) ref {
		return n.Op("DepthwiseConv2dNative", n.Op("Pad", x, ring), n.weights(0.3, 3, 3, n.channels(), 1), valid)
	},
	"padded pool": func(n network, x, _ ref) ref {
		return n.Op("MaxPool", n.Op("Pad", x, ring), valid, ops.Attrs{"ksize": []int{1, 3, 3, 1}})
	},
	"dense": func(n network, x, _ ref) ref {
		product := n.Op("MatMul", n.Op("Reshape", x, []int{-1, n.channels()}), n.weights(0.2, n.channels(), n.channels()))
		return n.Op("Reshape", product, []int(n.shape))
	},
	"einsum": func(n network, x, _ ref) ref {
		rows := n.Op("Reshape", x, []int{n.shape[0], n.shape[1], -1})
		weights := n.weights(0.05, n.shape[2:].Len(), n.shape[2], n.channels())
		return n.Op("Einsum", rows, weights, ops.Attrs{"equation": "abc,cde->abde"})
	},
	"bias": func(n network, x, _ ref) ref { return n.Op("BiasAdd", x, n.weights(1, n.channels())) },
	"computed bias": func(n network, x, other ref) ref {
		return n.Op("BiasAdd", x, n.Op("Max", other, []int{0, 1, 2}))
	},
	"add":  func(n network, x, _ ref) ref { return n.Op("AddV2", n.either(x, n.coefficients())...) },
	"sub":  func(n network, x, _ ref) ref { return n.Op("Sub", n.either(x, n.coefficients())...) },
	"mul":  func(n network, x, _ ref) ref { return n.Op("Mul", n.either(x, n.coefficients())...) },
	"div":  func(n network, x, _ ref) ref { return n.Op("RealDiv", x, n.coefficients()) },
	"skip": func(n network, x, other ref) ref { return n.Op("AddV2", n.either(x, other)...) },
	"gate": func(n network, x, other ref) ref { return n.Op("Mul", x, n.Op("Sigmoid", other)) },
	"by rows": func(n network, x, other ref) ref {
		return n.Op("Sub", n.either(n.Op("Tanh", x), n.Op("Max", other, -1, ops.Attrs{"keep_dims": true}))...)
	},
	"relu":  func(n network, x, _ ref) ref { return n.Op("Relu", x) },
	"relu6": func(n network, x, _ ref) ref { return n.Op("Relu6", x) },
	"cap":   func(n network, x, _ ref) ref { return n.Op("Minimum", n.either(x, n.rng.NormFloat64())...) },
	"floor": func(n network, x, _ ref) ref { return n.Op("Maximum", n.either(x, n.rng.NormFloat64())...) },
	"tanh":  func(n network, x, _ ref) ref { return n.Op("Tanh", x) },
	"batch norm": func(n network, x, _ ref) ref {
		c := n.channels()
		variance := n.Op("Exp", n.weights(0.3, c))
		return n.Op("FusedBatchNormV3", x, n.weights(1, c), n.weights(1, c), n.weights(1, c), variance,
			ops.Attrs{"is_training": false})
	},
	"swish": func(n network, x, _ ref) ref { return n.Op("Mul", n.either(x, n.Op("Sigmoid", x))...) },
	"steep swish": func(n network, x, _ ref) ref {
		return n.Op("Mul", x, n.Op("Sigmoid", n.Op("Mul", x, 1.702)))
	},
	"gelu": func(n network, x, _ ref) ref {
		return n.Op("Mul", n.Op("Mul", 0.5, x), n.Op("AddV2", 1.0, n.Op("Erf", n.Op("RealDiv", x, math.Sqrt2))))
	},
	"gelu by erfc": func(n network, x, _ ref) ref {
		return n.Op("Mul", n.Op("Mul", 0.5, x), n.Op("Erfc", n.Op("Mul", n.Op("Neg", x), 1/math.Sqrt2)))
	},
	"gelu by tanh": func(n network, x, _ ref) ref {
		inner := n.Op("Mul", math.Sqrt(2/math.Pi), n.Op("AddV2", x, n.Op("Mul", 0.044715, n.Op("Pow", x, 3.0))))
		return n.Op("Mul", n.Op("Mul", 0.5, x), n.Op("AddV2", 1.0, n.Op("Tanh", inner)))
	},
	"hard swish": func(n network, x, _ ref) ref {
		return n.Op("Mul", x, n.Op("RealDiv", n.Op("Relu6", n.Op("AddV2", x, 3.0)), 6.0))
	},
	"layer norm": func(n network, x, _ ref) ref {
		mean, variance := n.moments(x, -1)
		s := n.Op("Mul", n.Op("Rsqrt", variance), n.weights(1, n.channels()))
		return n.Op("AddV2", n.Op("Mul", x, s), n.Op("Sub", n.weights(1, n.channels()), n.Op("Mul", mean, s)))
	},
	"textbook norm": func(n network, x, _ ref) ref {
		mean, variance := n.moments(x, 3)
		return n.Op("RealDiv", n.Op("Sub", x, mean), n.Op("Sqrt", variance))
	},
	"norm of columns": func(n network, x, _ ref) ref {
		mean, variance := n.moments(x, 2)
		return n.Op("Mul", n.Op("Sub", x, mean), n.Op("Rsqrt", variance))
	},
	"keras 2 norm": func(n network, x, _ ref) ref {
		rows, none := n.shape[:3].Len(), dense.Vector[float32]()
		normalised := n.Op("FusedBatchNormV3", n.Op("Reshape", x, []int{1, rows, n.channels(), 1}),
			n.Op("Fill", []int{rows}, 1.0), n.Op("Fill", []int{rows}, 0.0), none, none,
			ops.Attrs{"data_format": "NCHW", "epsilon": 1e-2})
		return n.Op("Reshape", normalised, []int(n.shape))
	},
}

func traced(ctx context.Context, steps *[]string) context.Context {
	return Observe(ctx, func(n *ir.Node, _ time.Time, _ time.Duration) { *steps = append(*steps, n.Op) })
}

// compareWithout runs a graph with all the optimisations and with some off, and returns the steps of the first run.
func (b *bench) compareWithout(off []string, feed ref, input *dense.Tensor, fetches ...ref) (steps []string) {
	b.t.Helper()
	got := make([]*dense.Tensor, len(fetches))
	b.config.Off = nil
	if err := b.compile([]ref{feed}, fetches...).Run(traced(b.t.Context(), &steps), []*dense.Tensor{input}, got); err != nil {
		b.t.Fatal(err)
	}
	b.config.Off = off
	for i, want := range b.run(b.compile([]ref{feed}, fetches...), input) {
		if err := opstest.Compare(got[i], want, 1e-3); err != nil {
			b.t.Errorf("without %v, in %v: %v", off, steps, err)
		}
	}
	return steps
}

func TestPassesKeepTheResultsOfRandomNetworks(t *testing.T) {
	var names []string
	for name := range layers {
		names = append(names, name)
	}
	slices.Sort(names)
	all := compile.Optimisations()
	for seed := range uint64(400) {
		b, rng := newBench(t), rand.New(rand.NewPCG(seed, 3))
		shapes := []dense.Shape{{1, 5, 4, 8}, {2, 3, 7, 19}, {1, 14, 15, 20}, {1, 9, 5, 48}}
		n := network{b.builder, rng, shapes[rng.IntN(len(shapes))]}
		values := []ref{b.Input("x", dense.Float32)}
		for range 1 + rng.IntN(7) {
			name := names[rng.IntN(len(names))]
			if len(values) == 1 && rng.IntN(2) == 0 {
				name = []string{"conv", "pointwise", "dense", "einsum"}[rng.IntN(4)]
			}
			values = append(values, layers[name](n, values[len(values)-1], values[rng.IntN(len(values))]))
		}
		fetches := values[len(values)-1:]
		if rng.IntN(4) == 0 {
			fetches = append(fetches, values[rng.IntN(len(values))])
		}
		off := all
		if seed%2 == 0 {
			off = all[int(seed/2)%len(all):][:1]
		}
		if b.compareWithout(off, values[0], normal(rng, n.shape...), fetches...); t.Failed() {
			t.Fatalf("seed %d", seed)
		}
	}
}

func TestUsualFormsBecomeOneStep(t *testing.T) {
	for chain, want := range map[string]string{
		"conv,bias,batch norm,skip,relu":    "FusedConv2D",
		"padded depthwise,batch norm,swish": "FusedDepthwiseConv2dNative",
		"dense,bias,gelu by erfc":           "FusedMatMul",
		"dense,computed bias,skip,relu":     "Max FusedMatMul",
		"dense,computed bias,batch norm":    "Max FusedMatMul FusedBatchNormV3",
		"einsum,bias,relu6":                 "FusedEinsum",
		"relu,padded pool":                  "Relu MaxPool",
		"padded pool":                       "Pad MaxPool",
		"batch norm,relu":                   "ScaleShift",
		"gelu":                              "Gelu",
		"gelu by tanh":                      "GeluTanh",
		"hard swish":                        "HardSwish",
		"layer norm":                        "LayerNorm",
		"textbook norm,bias":                "LayerNorm",
		"keras 2 norm,bias":                 "LayerNorm",
	} {
		b := newBench(t)
		n := network{b.builder, rand.New(rand.NewPCG(1, 4)), dense.Shape{1, 16, 16, 16}}
		x := b.Input("x", dense.Float32)
		y := x
		for name := range strings.SplitSeq(chain, ",") {
			y = layers[name](n, y, x)
		}
		if got := strings.Join(b.compareWithout(compile.Optimisations(), x, normal(n.rng, n.shape...), y), " "); got != want {
			t.Errorf("%s: the steps are %q, want %q", chain, got, want)
		}
	}
}

func TestLargeMeanIsSubtractedBeforeScaling(t *testing.T) {
	b := newBench(t)
	x := b.Input("x", dense.Float32)
	input := dense.Of(make([]float32, 8192), 4096, 2)
	input.Fill(dense.Scalar[float32](8_000_001), 0)
	got := b.run(b.compile([]ref{x}, b.Op("Mul", b.Op("Sub", x, 8e6), 0.3)), input)[0]
	if got.Float(0) != float64(float32(0.3)) {
		t.Errorf("got %v, want 0.3", got.Float(0))
	}
}
