package nn_test

import (
	"testing"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/grad"
	"github.com/tenon-ml/tenon/internal/eagertest"
	"github.com/tenon-ml/tenon/nn"
	"github.com/tenon-ml/tenon/op"
)

type (
	scope  = *eager.Scope
	handle = *eager.Handle
)

// inTraining returns a layer that is always in training.
func inTraining(layer nn.Layer) nn.Func {
	return func(s scope, x eager.Operand) handle { return layer.Apply(s, x, nn.Training) }
}

// kerasLayers are those of tools/fixtures/training.py.
var kerasLayers = map[string]func(w *nn.Weights) nn.Layer{
	"dense": func(w *nn.Weights) nn.Layer { return nn.NewDense(w, "layer", 4, 3, nn.WithActivation(op.Relu)) },
	"dense of sequences": func(w *nn.Weights) nn.Layer {
		return nn.NewDense(w, "layer", 4, 3, nn.WithActivation(op.Gelu), nn.WithoutBias())
	},
	"convolution": func(w *nn.Weights) nn.Layer {
		return nn.NewConv2D(w, "layer", 2, 3, 3, nn.WithStride(2), nn.WithPadding(op.Same), nn.WithActivation(op.Silu))
	},
	"embedding":  func(w *nn.Weights) nn.Layer { return nn.NewEmbedding(w, "layer", 5, 3) },
	"batch norm": func(w *nn.Weights) nn.Layer { return nn.NewBatchNorm(w, "layer", 4) },
	"batch norm in training": func(w *nn.Weights) nn.Layer {
		return inTraining(nn.NewBatchNorm(w, "layer", 4, nn.WithMomentum(0.5)))
	},
	"layer norm":       func(w *nn.Weights) nn.Layer { return nn.NewLayerNorm(w, "layer", 4) },
	"causal attention": func(w *nn.Weights) nn.Layer { return nn.NewAttention(w, "layer", 6, 2, nn.WithCausalMask()) },
	"masked attention": func(w *nn.Weights) nn.Layer {
		attention, mask := nn.NewAttention(w, "layer", 6, 2), [][][]bool{{{true, true, false}}, {{false, true, true}}}
		return nn.Func(func(s scope, x eager.Operand) handle {
			return attention.Attend(s, x, op.Slice(s, x, ":, 1:"), mask, nn.Inference)
		})
	},
	"lstm": func(w *nn.Weights) nn.Layer { return nn.NewLSTM(w, "layer", 5, 3) },
	"pools": func(w *nn.Weights) nn.Layer {
		return nn.Sequential{nn.NewConv2D(w, "layer", 1, 2, 1), nn.MaxPool2D(2), nn.AvgPool2D(2), nn.Flatten()}
	},
}

// inKerasOrder returns the variables of one layer as Keras lists them.
func inKerasOrder(w *nn.Weights) []*eager.Variable {
	variables, named := w.Trainable(), w.Variables()
	if mean, ok := named["layer/moving_mean"]; ok {
		return append(variables, mean, named["layer/moving_variance"])
	}
	return variables
}

func TestLayersFollowKeras(t *testing.T) {
	type layerCase struct {
		Input, Output            eagertest.Array
		Before, Gradients, After []eagertest.Array
	}
	for name, c := range eagertest.ReadJSON[map[string]layerCase](t, "../testdata/training/layers.json") {
		t.Run(name, func(t *testing.T) {
			eagertest.EachWay(t, func(t *testing.T, way eagertest.Way) {
				s := eager.NewScope(t.Context())
				w := nn.NewWeights(s, 1)
				layer := kerasLayers[name](w)
				variables := inKerasOrder(w)
				// Keras gives the heads of attention an axis of their own.
				shaped := func(a eagertest.Array, i int) handle {
					return op.Reshape(s, a.Handle(), variables[i].Shape())
				}
				for i, value := range c.Before {
					variables[i].Assign(s, shaped(value, i))
				}
				out, err := way(func(s scope, in []handle) []handle {
					s, tape := grad.Record(s)
					y := layer.Apply(s, in[0], nn.Inference)
					gradients, err := tape.Gradient(op.Square(s, y), w.Trainable())
					if err != nil {
						return []handle{eager.Poison(err)}
					}
					return append(gradients, y)
				})(s, c.Input.Handle())
				if err != nil {
					t.Fatal(err)
				}
				eagertest.Close(t, out[len(c.Gradients)], c.Output.Handle(), 2e-5)
				for i, want := range c.Gradients {
					eagertest.Close(t, out[i], shaped(want, i), 1e-4)
				}
				for i, want := range c.After {
					eagertest.Close(t, variables[i], shaped(want, i), 1e-6)
				}
			})
		})
	}
}

func TestLossesFollowKeras(t *testing.T) {
	losses := map[string]func(s scope, predictions, targets eager.Operand) handle{
		"squared": nn.MeanSquaredError, "absolute": nn.MeanAbsoluteError, "binary": nn.BinaryCrossEntropy,
		"soft": nn.SoftCrossEntropy, "labels": nn.CrossEntropy,
		"huber": func(s scope, predictions, targets eager.Operand) handle {
			return nn.Huber(s, predictions, targets, 1.5)
		},
	}
	type lossCase struct{ Input, Targets, Loss, Gradient eagertest.Array }
	for name, c := range eagertest.ReadJSON[map[string]lossCase](t, "../testdata/training/losses.json") {
		t.Run(name, func(t *testing.T) {
			eagertest.EachWay(t, func(t *testing.T, way eagertest.Way) {
				out, err := way(func(s scope, in []handle) []handle {
					s, tape := grad.Record(s)
					tape.Watch(in[0])
					loss := losses[name](s, in[0], in[1])
					gradients, err := tape.Gradient(loss, in[0])
					if err != nil {
						return []handle{eager.Poison(err)}
					}
					return append(gradients, loss)
				})(eager.NewScope(t.Context()), c.Input.Handle(), c.Targets.Handle())
				if err != nil {
					t.Fatal(err)
				}
				eagertest.Close(t, out[0], c.Gradient.Handle(), 1e-5)
				eagertest.Close(t, out[1], c.Loss.Floats[0], 1e-5)
			})
		})
	}
}
