package optim_test

import (
	"errors"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tenon-ml/tenon/checkpoint"
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/grad"
	"github.com/tenon-ml/tenon/internal/eagertest"
	"github.com/tenon-ml/tenon/nn"
	"github.com/tenon-ml/tenon/op"
	"github.com/tenon-ml/tenon/optim"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
)

type (
	scope     = *eager.Scope
	handle    = *eager.Handle
	variables = []*eager.Variable
	maker     = func(s scope, trained variables, rate float64, options ...optim.Option) *optim.Optimizer
)

// kerasOptimizers are those of tools/fixtures/training.py.
var kerasOptimizers = map[string]struct {
	make    maker
	options []optim.Option
}{
	"sgd":              {optim.NewSGD, nil},
	"momentum":         {optim.NewSGD, []optim.Option{optim.WithMomentum(0.9)}},
	"nesterov":         {optim.NewSGD, []optim.Option{optim.WithNesterov(0.9)}},
	"adam":             {optim.NewAdam, nil},
	"adam with betas":  {optim.NewAdam, []optim.Option{optim.WithBetas(0.5, 0.8), optim.WithEpsilon(0.1)}},
	"adamw":            {optim.NewAdamW, nil},
	"decay":            {optim.NewSGD, []optim.Option{optim.WithWeightDecay(0.5)}},
	"clip value":       {optim.NewSGD, []optim.Option{optim.WithClipValue(1.5)}},
	"clip norm":        {optim.NewSGD, []optim.Option{optim.WithClipNorm(3)}},
	"clip global norm": {optim.NewAdam, []optim.Option{optim.WithClipGlobalNorm(3)}},
	"linear":           {optim.NewSGD, []optim.Option{optim.WithSchedule(optim.Linear(4, 0.2))}},
	"exponential":      {optim.NewSGD, []optim.Option{optim.WithSchedule(optim.Exponential(2, 0.5))}},
	"staircase":        {optim.NewSGD, []optim.Option{optim.WithSchedule(optim.Staircase(2, 0.5))}},
	"warm cosine":      {optim.NewAdamW, []optim.Option{optim.WithSchedule(optim.Warmup(2, optim.Cosine(3, 0.1)))}},
}

func TestOptimizersFollowKeras(t *testing.T) {
	cases := eagertest.ReadJSON[map[string][]eagertest.Array](t, "../testdata/training/optimizers.json")
	for name, want := range cases {
		t.Run(name, func(t *testing.T) {
			eagertest.EachWay(t, func(t *testing.T, way eagertest.Way) {
				s, c := eager.NewScope(t.Context()), kerasOptimizers[name]
				table := eager.NewVariable(s, "table", op.Reshape(s, op.Range(s, -1, 1, 0.25), 4, 2))
				bias := eager.NewVariable(s, "bias", []float32{0.5, -0.25})
				o := c.make(s, variables{table, bias}, 0.1, c.options...)
				step := way(func(s scope, in []handle) []handle {
					return []handle{o.Minimize(s, func(s scope) handle {
						return op.Sum(s, op.Square(s, op.Sub(s, op.Add(s, op.Gather(s, table, in[0], 0), bias), 1)))
					})}
				})
				for i := range 6 {
					if _, err := step(s, []int{i % 4, 1, 1}); err != nil {
						t.Fatal(err)
					}
				}
				eagertest.Close(t, table, want[0].Handle(), 1e-5)
				eagertest.Close(t, bias, want[1].Handle(), 1e-5)
				eagertest.Close(t, o.Steps(), int64(6), 0)
			})
		})
	}
}

// training returns a step of a model with every kind of state, and all its variables.
func training(s scope, seed int64, way eagertest.Way) (eagertest.Function, map[string]*eager.Variable) {
	w := nn.NewWeights(s, seed)
	model := nn.Sequential{
		nn.NewEmbedding(w, "words", 5, 4), nn.NewLSTM(w, "lstm", 4, 4), nn.LastStep(), nn.NewBatchNorm(w, "norm", 4),
		nn.NewDropout(w, "dropout", 0.5), nn.NewDense(w, "logits", 4, 2),
	}
	o := optim.NewAdamW(s, w.Trainable(), 0.1, optim.WithSchedule(optim.Warmup(4, nil)))
	all := w.Variables()
	maps.Copy(all, o.Variables())
	return way(func(s scope, in []handle) []handle {
		return []handle{o.Minimize(s, func(s scope) handle {
			return nn.CrossEntropy(s, model.Apply(s, in[0], nn.Training), in[1])
		})}
	}), all
}

func TestTrainingResumesExactlyFromACheckpoint(t *testing.T) {
	eagertest.EachWay(t, func(t *testing.T, way eagertest.Way) {
		s := eager.NewScope(t.Context())
		twoSteps := func(step eagertest.Function) {
			for range 2 {
				if _, err := step(s, [][]int{{0, 1, 2}, {3, 1, 4}, {4, 4, 0}}, []int{0, 1, 1}); err != nil {
					t.Fatal(err)
				}
			}
		}
		first, saved := training(s, 1, way)
		second, restored := training(s, 2, way)
		twoSteps(first)
		prefix := filepath.Join(t.TempDir(), "step2")
		if err := checkpoint.Save(t.Context(), prefix, saved); err != nil {
			t.Fatal(err)
		}
		if err := checkpoint.Restore(t.Context(), prefix, restored); err != nil {
			t.Fatal(err)
		}
		twoSteps(first)
		twoSteps(second)
		for name, v := range saved {
			eagertest.Close(t, restored[name], v, 0)
		}
	})
}

func TestEachVariableIsTreatedOnItsOwn(t *testing.T) {
	s := eager.NewScope(t.Context())
	decayed, spared := eager.NewVariable(s, "v", 1.0), eager.NewVariable(s, "v", s.HandleAs(1, tensor.Float64))
	unused := eager.NewVariable(s, "v", 1.0)
	o := optim.NewSGD(s, variables{decayed, spared, unused}, 0.1, optim.WithName("sgd"), optim.WithMomentum(0.5),
		optim.WithWeightDecay(2, spared), optim.WithClipGlobalNorm(5), optim.WithSchedule(optim.Linear(2, 0)))
	s, tape := grad.Record(s)
	loss := op.Add(s, op.Mul(s, decayed, 6), op.Cast(s, op.Mul(s, spared, 8), tensor.Float32))
	gradients, err := tape.Gradient(loss, decayed, spared, unused)
	if o.Apply(s, gradients); errors.Join(err, s.Err()) != nil {
		t.Fatal(err, s.Err())
	}
	eagertest.Close(t, decayed, 0.5, 1e-6)
	eagertest.Close(t, spared, s.HandleAs(0.6, tensor.Float64), 1e-15)
	eagertest.Close(t, unused, 1.0, 0)
	eagertest.Close(t, o.Rate(s), 0.05, 1e-7)
	want := []string{"sgd/momentum/v", "sgd/momentum/v_1", "sgd/momentum/v_2", "sgd/steps"}
	if got := slices.Sorted(maps.Keys(o.Variables())); !slices.Equal(got, want) {
		t.Errorf("the variables are %q", got)
	}
}

func TestABadStepChangesNothing(t *testing.T) {
	s := eager.NewScope(t.Context())
	a, b, one := eager.NewVariable(s, "a", 1.0), eager.NewVariable(s, "b", 1.0), s.Handle(1.0)
	o := optim.NewAdam(s, variables{a, b}, 0.1)
	for text, gradients := range map[string][]handle{
		"want 2 gradients": {one}, "no variable has a gradient": {nil, nil}, "AddV2": {one, op.Add(s, one, "text")},
		"its gradient float32 [1]": {one, s.Handle([]float32{1})}, "its gradient int32": {one, s.Handle(1)},
	} {
		s := eager.NewScope(t.Context())
		o.Apply(s, gradients)
		eagertest.Fails(t, s.Err(), status.InvalidArgument, text)
	}
	loss := optim.NewSGD(s, variables{a}, 0.1, optim.WithSchedule(optim.Cosine(0, 0))).Minimize(s, a.Read)
	eagertest.Fails(t, loss.Err(), status.InvalidArgument, "positive number of steps")
	eagertest.Fails(t, o.Minimize(s, nil).Err(), status.InvalidArgument, "loss function is nil")
	eagertest.Close(t, op.Stack(s, 0, a, b), []float32{1, 1}, 0)
	eagertest.Close(t, o.Steps(), int64(0), 0)
}

func TestAZeroOptionChangesNothing(t *testing.T) {
	s := eager.NewScope(t.Context())
	v := eager.NewVariable(s, "v", 1.0)
	optim.NewSGD(s, variables{v}, 0.25, optim.Option{}).Minimize(s, v.Read)
	eagertest.Close(t, v.Read(s), float32(0.75), 0)
}

func TestBadOptimizersFail(t *testing.T) {
	s := eager.NewScope(t.Context())
	v := variables{eager.NewVariable(s, "v", 1.0)}
	for text, o := range map[string]*optim.Optimizer{
		"no variables":     optim.NewSGD(s, nil, 0.1),
		"variable is nil":  optim.NewAdam(s, variables{nil}, 0.1),
		"listed twice":     optim.NewSGD(s, append(v, v...), 0.1),
		"only floats":      optim.NewSGD(s, variables{eager.NewVariable(s, "n", 1)}, 0.1),
		"learning rate":    optim.NewSGD(s, v, math.NaN()),
		"and not for Adam": optim.NewAdam(s, v, 0.1, optim.WithMomentum(0.5)),
		"and not for SGD":  optim.NewSGD(s, v, 0.1, optim.WithEpsilon(1)),
		"want a beta":      optim.NewAdam(s, v, 0.1, optim.WithBetas(0.9, 1)),
		"weight decay":     optim.NewAdamW(s, v, 0.1, optim.WithWeightDecay(-1)),
		"positive limit":   optim.NewSGD(s, v, 0.1, optim.WithClipNorm(0)),
		"only one way":     optim.NewSGD(s, v, 0.1, optim.WithClipNorm(1), optim.WithClipValue(1)),
	} {
		s := eager.NewScope(t.Context())
		for _, err := range []error{o.Err(), o.Minimize(s, v[0].Read).Err(), s.Err()} {
			eagertest.Fails(t, err, status.InvalidArgument, text)
		}
	}
}
