package training

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/eagertest"
	"github.com/tenon-ml/tenon/nn"
	"github.com/tenon-ml/tenon/op"
	"github.com/tenon-ml/tenon/optim"
	"github.com/tenon-ml/tenon/tensor"
)

const classes = 10

// network is the twin of one in tools/training/networks.py.
type network struct {
	nn.Layer
	input      tensor.Shape
	vocabulary int // Inputs and labels are tokens if there is one.
}

var builders = map[string]func(w *nn.Weights, sizes []int) network{"mlp": mlp, "cnn": cnn, "transformer": transformer}

func mlp(w *nn.Weights, sizes []int) network {
	batch, inputs, first, second := sizes[0], sizes[1], sizes[2], sizes[3]
	return network{input: tensor.Shape{batch, inputs}, Layer: nn.Sequential{
		nn.NewDense(w, "first", inputs, first, nn.WithActivation(op.Relu)),
		nn.NewDense(w, "second", first, second, nn.WithActivation(op.Relu)),
		nn.NewDense(w, "logits", second, classes),
	}}
}

func cnn(w *nn.Weights, sizes []int) network {
	batch, side, channels, hidden := sizes[0], sizes[1], sizes[2], sizes[3]
	block := func(i, in, out int) nn.Layer {
		return nn.Sequential{
			nn.NewConv2D(w, fmt.Sprint("conv", i), in, out, 3, nn.WithPadding(op.Same), nn.WithoutBias()),
			nn.NewBatchNorm(w, fmt.Sprint("norm", i), out), nn.Func(op.Relu), nn.MaxPool2D(2),
		}
	}
	return network{input: tensor.Shape{batch, side, side, 1}, Layer: nn.Sequential{
		block(1, 1, channels), block(2, channels, 2*channels), nn.Flatten(),
		nn.NewDense(w, "hidden", (side/4)*(side/4)*2*channels, hidden, nn.WithActivation(op.Relu)),
		nn.NewDense(w, "logits", hidden, classes),
	}}
}

// residual adds to its input what its layers make of it.
type residual nn.Sequential

func (r residual) Apply(s *eager.Scope, x eager.Operand, mode nn.Mode) *eager.Handle {
	return op.Add(s, x, nn.Sequential(r).Apply(s, x, mode))
}

func transformer(w *nn.Weights, sizes []int) network {
	batch, length, vocabulary, width, heads := sizes[0], sizes[1], sizes[2], sizes[3], sizes[4]
	positions := w.In("positions").New("table", nn.Uniform(0.05), length, width)
	layers := nn.Sequential{
		nn.NewEmbedding(w, "tokens", vocabulary, width),
		nn.Func(func(s *eager.Scope, x eager.Operand) *eager.Handle { return op.Add(s, x, positions) }),
	}
	for _, block := range []string{"block1_", "block2_"} {
		layers = append(layers, residual{
			nn.NewLayerNorm(w, block+"norm1", width),
			nn.NewAttention(w, block+"attention", width, heads, nn.WithCausalMask()),
		}, residual{
			nn.NewLayerNorm(w, block+"norm2", width),
			nn.NewDense(w, block+"expand", width, 4*width, nn.WithActivation(op.Gelu)),
			nn.NewDense(w, block+"project", 4*width, width),
		})
	}
	layers = append(layers, nn.NewLayerNorm(w, "norm", width), nn.NewDense(w, "logits", width, vocabulary))
	return network{layers, tensor.Shape{batch, length}, vocabulary}
}

// step returns a step of Adam from inputs and labels to the loss.
func (n network) step(s *eager.Scope, w *nn.Weights) eager.Body {
	adam := optim.NewAdam(s, w.Trainable(), 1e-3)
	return func(s *eager.Scope, in []*eager.Handle) []*eager.Handle {
		return []*eager.Handle{adam.Minimize(s, func(s *eager.Scope) *eager.Handle {
			return nn.CrossEntropy(s, n.Apply(s, in[0], nn.Training), in[1])
		})}
	}
}

// batch returns random inputs and labels.
func (n network) batch(s *eager.Scope, random *rand.Rand) []eager.Operand {
	if n.vocabulary > 0 {
		token := func() int32 { return random.Int32N(int32(n.vocabulary)) }
		return []eager.Operand{drawn(s, token, n.input), drawn(s, token, n.input)}
	}
	return []eager.Operand{
		drawn(s, func() float32 { return float32(random.NormFloat64()) }, n.input),
		drawn(s, func() int32 { return random.Int32N(classes) }, n.input[:1]),
	}
}

func drawn[T tensor.Element](s *eager.Scope, draw func() T, shape tensor.Shape) *eager.Handle {
	count := 1
	for _, size := range shape {
		count *= size
	}
	elements := make([]T, count)
	for i := range elements {
		elements[i] = draw()
	}
	return op.Reshape(s, elements, shape)
}

// train takes one step, whose buffers are recycled, and returns its loss.
func train(t testing.TB, s *eager.Scope, step eagertest.Function, batch []eager.Operand) (loss float32) {
	err := s.Step(func(s *eager.Scope) error {
		out, err := step(s, batch...)
		if err == nil {
			loss, err = eager.Item[float32](out[0])
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return loss
}
