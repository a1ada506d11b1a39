package main

import (
	"context"
	"maps"
	"slices"

	"github.com/tenon-ml/tenon"
	"github.com/tenon-ml/tenon/cluster"
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/nn"
	"github.com/tenon-ml/tenon/op"
	"github.com/tenon-ml/tenon/tensor"
)

// model turns uint8 images [batch, 28, 28, 1] into the logits of their classes.
type model struct {
	nn.Sequential
	weights *nn.Weights
}

func newModel(s *eager.Scope, seed int64, group *cluster.Group) model {
	w := nn.NewWeights(s, seed)
	block := func(w *nn.Weights, in, out int) nn.Layer {
		return nn.Sequential{
			nn.NewConv2D(w, "conv", in, out, 3, nn.WithPadding(op.Same), nn.WithoutBias()),
			newBatchNorm(w, "norm", out, group),
			nn.MaxPool2D(2),
			nn.Func(op.Relu), // After the pool it gives the same, from a quarter of the work.
		}
	}
	return model{nn.Sequential{
		nn.Func(func(s *eager.Scope, x eager.Operand) *eager.Handle {
			return op.Div(s, op.Cast(s, x, tensor.Float32), 255)
		}),
		block(w.In("block1"), 1, 32),
		block(w.In("block2"), 32, 64),
		block(w.In("block3"), 64, 128),
		nn.Flatten(),
		newDropout(w, "dropout", 0.3, group),
		nn.NewDense(w, "hidden", 3*3*128, 128, nn.WithActivation(op.Relu)),
		nn.NewDense(w, "logits", 128, classes),
	}, w}
}

// score returns the mean loss and the accuracy on some images and their labels.
func (m model) score(s *eager.Scope, batch []*eager.Handle, mode nn.Mode) []*eager.Handle {
	logits := m.Apply(s, batch[0], mode)
	return []*eager.Handle{nn.CrossEntropy(s, logits, batch[1]), nn.Accuracy(s, logits, batch[1])}
}

// measure calls a function that returns a score, and recycles the memory that this takes.
func measure(s *eager.Scope, f *eager.Function, batch images) (loss, accuracy float32, err error) {
	pixels, err := tensor.FromSlice(batch.pixels, -1, side, side, 1)
	if err != nil {
		return 0, 0, err
	}
	labels, err := tensor.FromSlice(batch.labels)
	if err != nil {
		return 0, 0, err
	}
	err = s.Step(func(s *eager.Scope) error {
		score, err := f.Call(s, pixels, labels)
		if err != nil {
			return err
		}
		if loss, err = eager.Item[float32](score[0]); err == nil {
			accuracy, err = eager.Item[float32](score[1])
		}
		return err
	})
	return loss, accuracy, err
}

// evaluate returns the mean loss and the accuracy on a set of images.
func (m model) evaluate(s *eager.Scope, set images) (loss, accuracy float32, err error) {
	const batchSize = 100
	score := eager.Trace(func(s *eager.Scope, in []*eager.Handle) []*eager.Handle { return m.score(s, in, nn.Inference) })
	var total tally
	for from := 0; from < set.len(); from += batchSize {
		batch := set.slice(from, min(from+batchSize, set.len()))
		if loss, accuracy, err = measure(s, score, batch); err != nil {
			return 0, 0, err
		}
		total.add(loss, accuracy, batch.len())
	}
	loss, accuracy = total.means()
	return loss, accuracy, nil
}

// tally averages the scores of batches.
type tally struct{ loss, accuracy, images float64 }

func (t *tally) add(loss, accuracy float32, images int) {
	n := float64(images)
	*t = tally{t.loss + n*float64(loss), t.accuracy + n*float64(accuracy), t.images + n}
}

func (t *tally) means() (loss, accuracy float32) {
	return float32(t.loss / t.images), float32(t.accuracy / t.images)
}

func (m model) export(ctx context.Context, folder string) error {
	return tenon.Save(ctx, folder, tenon.Endpoint{
		Inputs:  []tenon.Spec{{Key: "images", DType: tensor.Uint8, Shape: tensor.Shape{-1, side, side, 1}}},
		Outputs: []string{"probabilities"},
		Body: func(s *eager.Scope, in []*eager.Handle) []*eager.Handle {
			return []*eager.Handle{op.Softmax(s, m.Apply(s, in[0], nn.Inference))}
		},
		Frozen: m.statistics(),
	})
}

// statistics returns the variables that are not trained.
func (m model) statistics() []*eager.Variable {
	variables := m.weights.Variables()
	for _, v := range m.weights.Trainable() {
		delete(variables, v.Name())
	}
	return slices.Collect(maps.Values(variables))
}
