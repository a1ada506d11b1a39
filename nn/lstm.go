package nn

import (
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/op"
	"github.com/tenon-ml/tenon/op/raw"
	"github.com/tenon-ml/tenon/tensor"
)

// LSTM is a long short-term memory: it turns sequences [batch, length, in] into [batch, length, units]. In a trace it
// is one loop, whatever the length.
type LSTM struct {
	owner
	// The last axes hold the input gate, the forget gate, the candidate and the output gate, in that order.
	Kernel, RecurrentKernel, Bias *eager.Variable // [in, 4*units], [units, 4*units] and [4*units]

	in, units int
}

// NewLSTM takes [WithInitializer], for Kernel. RecurrentKernel starts [Orthogonal], and the forget gate's bias at 1.
func NewLSTM(w *Weights, name string, in, units int, options ...Option) *LSTM {
	w, c := newLayer(w, name, options, "WithInitializer", in, units)
	remembering := func(s *eager.Scope, _ *op.Random, shape tensor.Shape) *eager.Handle {
		return op.Reshape(s, op.BroadcastTo(s, [][]float32{{0}, {1}, {0}, {0}}, 4, units), shape)
	}
	return &LSTM{
		owner{w}, w.New("kernel", c.initializerOr(GlorotUniform()), in, 4*units),
		w.New("recurrent_kernel", Orthogonal(), units, 4*units), w.New("bias", remembering, 4*units), in, units,
	}
}

// Apply implements [Layer]. It starts from a state of zeros.
func (l *LSTM) Apply(s *eager.Scope, x eager.Operand, _ Mode) *eager.Handle {
	h := l.input(s, x, false, -1, -1, l.in)
	zeros := op.Zeros(s, tensor.Float32, op.Dim(s, h, 0), l.units)
	sequence, _, _ := l.Run(s, h, zeros, zeros)
	return sequence
}

// Run starts from a hidden state and a cell state [batch, units], and also returns the last ones.
func (l *LSTM) Run(s *eager.Scope, x, hidden, cell eager.Operand) (sequence, lastHidden, lastCell *eager.Handle) {
	h := l.input(s, x, false, -1, -1, l.in)
	batch, length := op.Dim(s, h, 0), op.Dim(s, h, 1)
	rows := -1
	if shape := h.Shape(); shape != nil {
		rows = shape[0]
	}
	// The inputs of all the steps are projected in one product.
	projected := raw.BiasAdd(s, op.MatMul(s, op.Transpose(s, h, 1, 0, 2), l.Kernel), l.Bias)
	gateSizes, stateSizes := []int{rows, 4 * l.units}, []int{rows, l.units}
	inputs, recurrent := raw.TensorListFromTensor(s, projected, gateSizes), l.RecurrentKernel.Read(s)

	unfinished := func(s *eager.Scope, in []*eager.Handle) *eager.Handle { return op.Less(s, in[0], length) }
	step := func(s *eager.Scope, in []*eager.Handle) []*eager.Handle {
		t, outputs := in[0], in[3]
		input := raw.TensorListGetItem(s, inputs, t, gateSizes, tensor.Float32)
		hidden, cell := advance(s, op.Add(s, op.MatMul(s, in[1], recurrent), input), in[2])
		return []*eager.Handle{op.Add(s, t, 1), hidden, cell, raw.TensorListSetItem(s, outputs, t, hidden)}
	}
	last, err := s.While(unfinished, step, 0, l.input(s, hidden, false, stateSizes...),
		l.input(s, cell, false, stateSizes...), raw.TensorListReserve(s, stateSizes, length, tensor.Float32))
	if err != nil {
		failed := eager.Poison(err)
		return failed, failed, failed
	}
	stacked := raw.TensorListStack(s, last[3], op.Stack(s, 0, batch, l.units), tensor.Float32)
	return op.Transpose(s, op.Reshape(s, stacked, length, batch, l.units), 1, 0, 2), last[1], last[2]
}

// advance returns the next states, given the sums that go into the gates.
func advance(s *eager.Scope, sums, cell *eager.Handle) (nextHidden, nextCell *eager.Handle) {
	gates := op.Split(s, sums, 1, 4)
	kept, added := op.Mul(s, op.Sigmoid(s, gates[1]), cell), op.Mul(s, op.Sigmoid(s, gates[0]), op.Tanh(s, gates[2]))
	nextCell = op.Add(s, kept, added)
	return op.Mul(s, op.Sigmoid(s, gates[3]), op.Tanh(s, nextCell)), nextCell
}

// LastStep returns a layer that keeps the end [batch, ...] of sequences [batch, length, ...].
func LastStep() Func {
	return func(s *eager.Scope, x eager.Operand) *eager.Handle { return op.Slice(s, x, ":, -1") }
}
