package nn_test

import (
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/eagertest"
	"github.com/tenon-ml/tenon/nn"
	"github.com/tenon-ml/tenon/op"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
)

func TestVariablesAreNamedAndListed(t *testing.T) {
	w := nn.NewWeights(eager.NewScope(t.Context()), 1)
	nn.NewDense(w, "block2", 2, 2, nn.WithoutBias())
	norm := nn.NewBatchNorm(w.In("block"), "norm", 2)
	nn.NewDropout(w.In("block"), "dropout", 0.5)
	want := []string{
		"block/dropout/random", "block/norm/beta", "block/norm/gamma", "block/norm/moving_mean",
		"block/norm/moving_variance", "block2/kernel",
	}
	if got := slices.Sorted(maps.Keys(w.Variables())); !slices.Equal(got, want) || w.Err() != nil {
		t.Errorf("the names are %q, with the error %v", got, w.Err())
	}
	for name, v := range w.Variables() {
		if v.Name() != name {
			t.Errorf("%q is listed as %q", v.Name(), name)
		}
	}
	for _, got := range [][]*eager.Variable{w.In("block").Trainable(), norm.Trainable(), w.Trainable()[1:]} {
		if !slices.Equal(got, []*eager.Variable{norm.Gamma, norm.Beta}) {
			t.Errorf("the trainable variables are %v", got)
		}
	}
	if got := norm.Variables(); len(got) != 4 {
		t.Errorf("the layer's variables are %v", got)
	}
}

func TestFirstValuesDependOnSeedAndNameAlone(t *testing.T) {
	s := eager.NewScope(t.Context())
	first, second := nn.NewWeights(s, 1), nn.NewWeights(s, 1)
	kernel := nn.NewDense(first, "a", 3, 3).Kernel
	others := []*nn.Dense{nn.NewDense(second, "b", 3, 3), nn.NewDense(nn.NewWeights(s, 2), "a", 3, 3)}
	eagertest.Close(t, nn.NewDense(second, "a", 3, 3).Kernel, kernel, 0)
	for _, other := range others {
		eagertest.Close(t, op.Any(s, op.Equal(s, other.Kernel, kernel)), false, 0)
	}
}

func TestInitializers(t *testing.T) {
	s := eager.NewScope(t.Context())
	w := nn.NewWeights(s, 1)
	for name, c := range map[string]struct {
		initializer nn.Initializer
		variance    float64
	}{
		"uniform": {nn.Uniform(3), 3}, "normal": {nn.Normal(3), 9}, "constant": {nn.Constant(2), 4},
		"glorot": {nn.GlorotUniform(), 2. / (9*20 + 9*100)}, "he": {nn.HeNormal(), 2. / (9 * 20)},
	} {
		v := w.New(name, c.initializer, 3, 3, 20, 100)
		eagertest.Close(t, op.Div(s, op.Mean(s, op.Square(s, v)), c.variance), 1.0, 0.02)
	}
	wide, tall := w.New("wide", nn.Orthogonal(), 3, 7), w.New("tall", nn.Orthogonal(), 7, 3)
	identity := op.OneHot(s, []int{0, 1, 2}, 3)
	eagertest.Close(t, op.MatMul(s, wide, op.Transpose(s, wide)), identity, 1e-5)
	eagertest.Close(t, op.MatMul(s, op.Transpose(s, tall), tall), identity, 1e-5)
	eagertest.Close(t, nn.NewLSTM(w, "lstm", 1, 2).Bias, []float32{0, 0, 1, 1, 0, 0, 0, 0}, 0)
}

func TestDropout(t *testing.T) {
	eagertest.EachWay(t, func(t *testing.T, way eagertest.Way) {
		s := eager.NewScope(t.Context())
		dropout, ones := nn.NewDropout(nn.NewWeights(s, 1), "dropout", 0.75), op.Ones(s, tensor.Float32, 100, 100)
		eagertest.Close(t, dropout.Apply(s, ones, nn.Inference), ones, 0)
		f := way(func(s scope, in []handle) []handle { return []handle{dropout.Apply(s, in[0], nn.Training)} })
		product := ones
		for range 2 {
			out, err := f(s, ones)
			if err != nil {
				t.Fatal(err)
			}
			eagertest.Close(t, op.Max(s, out[0]), 4.0, 0)
			eagertest.Close(t, op.Mean(s, out[0]), 1.0, 0.05)
			product = op.Mul(s, product, out[0])
		}
		eagertest.Close(t, op.Mean(s, product), 1.0, 0.1) // It would be 4 if the mask stayed the same.
	})
}

func TestAttentionDropsOnlyInTraining(t *testing.T) {
	s := eager.NewScope(t.Context())
	x := op.NewRandom(s, "random", 1).Normal(s, tensor.Float32, 2, 5, 4)
	want := nn.NewAttention(nn.NewWeights(s, 1), "a", 4, 2).Apply(s, x, nn.Training)
	dropping := nn.NewAttention(nn.NewWeights(s, 1), "a", 4, 2, nn.WithDropout(0.5))
	eagertest.Close(t, dropping.Apply(s, x, nn.Inference), want, 0)
	eagertest.Close(t, op.Any(s, op.Equal(s, dropping.Apply(s, x, nn.Training), want)), false, 0)
}

func TestAnLSTMCarriesOnFromItsState(t *testing.T) {
	eagertest.EachWay(t, func(t *testing.T, way eagertest.Way) {
		s := eager.NewScope(t.Context())
		lstm := nn.NewLSTM(nn.NewWeights(s, 1), "lstm", 3, 4)
		x := op.NewRandom(s, "x", 1).Normal(s, tensor.Float32, 2, 5, 3)
		out, err := way(func(s scope, in []handle) []handle {
			hidden, cell := in[1], in[1]
			var parts []handle
			for _, index := range []string{":, :2", ":, 2:2", ":, 2:"} {
				var part handle
				part, hidden, cell = lstm.Run(s, op.Slice(s, in[0], index), hidden, cell)
				parts = append(parts, part)
			}
			return []handle{op.Concat(s, 1, parts), hidden}
		})(s, x, op.Zeros(s, tensor.Float32, 2, 4))
		if err != nil {
			t.Fatal(err)
		}
		whole := lstm.Apply(s, x, nn.Inference)
		eagertest.Close(t, out[0], whole, 1e-6)
		eagertest.Close(t, out[1], nn.LastStep().Apply(s, whole, nn.Inference), 1e-6)
	})
}

func TestSmallFunctions(t *testing.T) {
	s := eager.NewScope(t.Context())
	logits := [][]float32{{1, 0}, {0, 1}, {3, 2}, {2, 3}}
	eagertest.Close(t, nn.Accuracy(s, logits, []int64{0, 1, 0, 0}), 0.75, 0)
	eagertest.Close(t, nn.CrossEntropy(s, logits, s.HandleAs([]int{0, 1, 0, 1}, tensor.Uint8)),
		math.Log1p(1/math.E), 1e-6)
	eagertest.Close(t, nn.BinaryCrossEntropy(s, []float32{1e4, -1e4}, []bool{true, true}), 5e3, 0)
	images := op.Reshape(s, logits, 1, 2, 2, 2)
	eagertest.Close(t, nn.GlobalAvgPool2D().Apply(s, images, nn.Inference), [][]float32{{1.5, 1.5}}, 0)
	eagertest.Close(t, op.Shape(s, nn.Flatten().Apply(s, op.Slice(s, images, ":0"), nn.Inference)), []int32{0, 8}, 0)
}

func TestAZeroOptionChangesNothing(t *testing.T) {
	s := eager.NewScope(t.Context())
	layer := nn.NewDense(nn.NewWeights(s, 1), "a", 2, 1, nn.Option{}, nn.WithInitializer(nn.Constant(2)))
	eagertest.Close(t, layer.Apply(s, [][]float32{{1, 2}}, nn.Inference), [][]float32{{6}}, 0)
}

func TestBadLayersPoison(t *testing.T) {
	for text, build := range map[string]func(w *nn.Weights) nn.Layer{
		"positive sizes":      func(w *nn.Weights) nn.Layer { return nn.NewDense(w, "a", 0, 2) },
		"got [2 -1]":          func(w *nn.Weights) nn.Layer { return nn.NewLSTM(w, "a", 2, -1) },
		"got [-1]":            func(w *nn.Weights) nn.Layer { return nn.NewBatchNorm(w, "a", -1) },
		"got [2 0]":           func(w *nn.Weights) nn.Layer { return nn.NewAttention(w, "a", 2, 0) },
		"name is empty":       func(w *nn.Weights) nn.Layer { return nn.NewEmbedding(w, "", 2, 2) },
		`option "WithStride"`: func(w *nn.Weights) nn.Layer { return nn.NewDense(w, "a", 2, 2, nn.WithStride(2)) },
		"positive stride":     func(w *nn.Weights) nn.Layer { return nn.NewConv2D(w, "a", 2, 2, 1, nn.WithStride(0)) },
		"op.Valid or op.Same": func(w *nn.Weights) nn.Layer {
			return nn.NewConv2D(w, "a", 2, 2, 1, nn.WithPadding(""))
		},
		"less than 1, got 1": func(w *nn.Weights) nn.Layer { return nn.NewDropout(w, "a", 1) },
		"got NaN": func(w *nn.Weights) nn.Layer {
			return nn.NewLayerNorm(w, "a", 2, nn.WithEpsilon(math.NaN()))
		},
		"momentum from 0 to 1": func(w *nn.Weights) nn.Layer { return nn.NewBatchNorm(w, "a", 2, nn.WithMomentum(2)) },
		"3 heads":              func(w *nn.Weights) nn.Layer { return nn.NewAttention(w, "a", 2, 3) },
		"got -1": func(w *nn.Weights) nn.Layer {
			return nn.NewAttention(w, "a", 2, 1, nn.WithDropout(-1))
		},
		"BroadcastTo": func(w *nn.Weights) nn.Layer {
			return nn.NewDense(w, "a", 2, 2, nn.WithInitializer(nn.Constant([]float32{1, 2, 3})))
		},
	} {
		s := eager.NewScope(t.Context())
		w := nn.NewWeights(s, 1)
		layer := build(w)
		eagertest.Fails(t, w.Err(), status.InvalidArgument, text)
		for _, mode := range []nn.Mode{nn.Inference, nn.Training} {
			eagertest.Fails(t, layer.Apply(s, op.Ones(s, tensor.Float32, 1, 1, 2), mode).Err(),
				status.InvalidArgument, text)
		}
	}
}

func TestANameServesOnce(t *testing.T) {
	s := eager.NewScope(t.Context())
	w, x := nn.NewWeights(s, 1), [][]float32{{1}}
	for _, build := range []func() nn.Layer{
		func() nn.Layer { return nn.NewDense(w, "dense", 1, 1) },
		func() nn.Layer { return nn.NewDropout(w, "dropout", 0.5) },
	} {
		if err := build().Apply(s, x, nn.Training).Err(); err != nil {
			t.Fatal(err)
		}
		eagertest.Fails(t, build().Apply(s, x, nn.Training).Err(), status.AlreadyExists, "is taken")
	}
	eagertest.Fails(t, w.Err(), status.AlreadyExists, `"dense/kernel"`)
}

func TestBadInputsPoison(t *testing.T) {
	s := eager.NewScope(t.Context())
	w, x := nn.NewWeights(s, 1), op.Ones(s, tensor.Float32, 2, 3)
	dense, norm := nn.NewDense(w, "dense", 4, 1), nn.NewBatchNorm(w, "norm", 6)
	for text, h := range map[string]handle{
		"layer dense: want the shape [?,4] at its end, got [2,3]": dense.Apply(s, x, nn.Training),
		"layer lstm: want the shape [?,?,3], got [2,3]":           nn.NewLSTM(w, "lstm", 3, 1).Apply(s, x, nn.Training),

		"layer norm":              norm.Apply(s, x, nn.Training),
		"layer 1 of a Sequential": nn.Sequential{nn.Flatten(), nil}.Apply(s, x, nn.Training),
		"predictions' shape":      nn.MeanSquaredError(s, [][]float32{{1}, {2}}, []float32{1, 2}),
		"a label for each row":    nn.CrossEntropy(s, x, x),
		"positive delta":          nn.Huber(s, x, x, 0),
		"its New function":        new(nn.Dense).Apply(s, x, nn.Training),
		"two axes or more":        w.New("vector", nn.Orthogonal(), 3).Read(s),
		"initialiser is nil":      w.New("nothing", nil, 3).Read(s),
	} {
		eagertest.Fails(t, h.Err(), status.InvalidArgument, text)
	}
	eagertest.Close(t, norm.MovingMean, make([]float32, 6), 0)
}
