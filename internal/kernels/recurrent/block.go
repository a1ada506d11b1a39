package recurrent

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/simd/vec"
)

// stacked is a block cell's kernel: the rows that meet the input, above those that meet the state.
type stacked struct{ inputs, units, columns int }

func (w stacked) matrices() []matrix {
	return []matrix{
		{depth: w.inputs, columns: w.columns},
		{start: w.inputs * w.columns, depth: w.units, columns: w.columns},
	}
}

// bind returns the reader of the kernel at an input, and its products with a batch of inputs and of states.
func (w stacked) bind(s *ops.Shapes, input, batch int) (read func(*ops.Call) []float32, x, h product[float32]) {
	parts := w.matrices()
	return packedWeights(s, input, w), packedProduct(batch, parts[0]), packedProduct(batch, parts[1])
}

func floats(t *dense.Tensor) []float32 { return dense.Data[float32](t) }

// The operands of an LSTM block, counted from x.
const (
	inX = iota
	inCell
	inHidden
	inKernel
	inPeepInput
	inPeepForget
	inPeepOutput
	inBias
)

// The results of an LSTM block.
const (
	outInputGate = iota
	outCell
	outForgetGate
	outOutputGate
	outCandidate
	outSquashed
	outHidden
	lstmOutputs
)

type lstmBlock struct {
	x                 int // The position of x: 1 if the op takes a sequence, and its length before it.
	forget, candidate int // The places of these gates among the four.
	forgetBias, clip  float32
	peephole          bool
}

func blockLSTM(n *ops.Node) ops.Kernel {
	k := lstmBlock{
		x: len(n.In) - inBias - 1, forget: 1, candidate: 2,
		clip: n.Float("cell_clip"), peephole: n.Bool("use_peephole"),
	}
	if n.Op() != "BlockLSTMV2" {
		k.forget, k.candidate, k.forgetBias = 2, 1, n.Float("forget_bias")
	}
	return ops.Kernel{Shape: k.shape}
}

func (k lstmBlock) shape(s *ops.Shapes) error {
	x, xErr := s.Dims(k.x, 2+k.x)
	cell, cellErr := s.Dims(k.x+inCell, 2)
	batch, inputs, units := x[k.x], x[k.x+1], cell[1]
	w := stacked{inputs, units, dense.MulSizes(4, units)}
	err := first(xErr, cellErr, expect(s, k.x+inCell, batch, units), expect(s, k.x+inHidden, batch, units),
		expect(s, k.x+inKernel, dense.AddSizes(inputs, units), w.columns), expect(s, k.x+inBias, w.columns))
	for i := inPeepInput; i <= inPeepOutput && (k.peephole || k.x == 1); i++ {
		err = first(err, expect(s, k.x+i, units))
	}
	if k.x == 1 {
		err = first(err, expect(s, 0))
	}
	for i := range lstmOutputs {
		s.Set(i, append(x[:k.x:k.x], batch, units))
	}
	if err != nil || !s.Binding() {
		return err
	}
	gates, err := scratch[float32](batch, w.columns)
	read, timesX, timesH := w.bind(s, k.x+inKernel, batch)
	s.Bind(func(c *ops.Call) error {
		steps, in, weights := 1, c.In[k.x:], read(c)
		if k.x == 1 {
			if steps = c.In[0].Int(0); steps < 0 || steps > x[0] {
				return ops.Invalidf("seq_len_max must be from 0 to the %d steps of x, and is %d", x[0], steps)
			}
		}
		cell, hidden := floats(in[inCell]), floats(in[inHidden])
		for t := range steps {
			repeat(gates, floats(in[inBias]))
			timesX(c, gates, row(floats(in[inX]), t, batch*inputs), weights)
			timesH(c, gates, hidden, weights)
			for b := range batch {
				k.update(c, t*batch+b, row(gates, b, w.columns), row(cell, b, units))
			}
			cell, hidden = row(floats(c.Out[outCell]), t, len(cell)), row(floats(c.Out[outHidden]), t, len(cell))
			if err := c.Stopped(); err != nil {
				return err
			}
		}
		for _, out := range c.Out {
			clear(floats(out)[steps*len(cell):])
		}
		return nil
	})
	return err
}

// update computes one row of each output from the sums of the gates, which it overwrites, and the last cell state.
func (k lstmBlock) update(c *ops.Call, at int, gates, before []float32) {
	var out [lstmOutputs][]float32
	for i := range out {
		out[i] = row(floats(c.Out[i]), at, len(before))
	}
	gate := func(dst []float32, place, peep int, cell []float32) {
		sums := row(gates, place, len(before))
		if k.peephole {
			vec.Mul.Vectors(dst, cell, floats(c.In[k.x+peep]))
			vec.Add.Vectors(sums, sums, dst)
		}
		vec.Sigmoid(dst, sums)
	}
	cell, forget, candidate := out[outCell], row(gates, k.forget, len(before)), row(gates, k.candidate, len(before))
	vec.Add.VectorScalar(forget, forget, k.forgetBias)
	gate(out[outInputGate], 0, inPeepInput, before)
	gate(out[outForgetGate], k.forget, inPeepForget, before)
	vec.Tanh(out[outCandidate], candidate)
	vec.Mul.Vectors(candidate, out[outCandidate], out[outInputGate])
	vec.Mul.Vectors(cell, out[outForgetGate], before)
	vec.Add.Vectors(cell, cell, candidate)
	if k.clip > 0 {
		vec.Clamp(cell, cell, -k.clip, k.clip)
	}
	gate(out[outOutputGate], 3, inPeepOutput, cell)
	vec.Tanh(out[outSquashed], cell)
	vec.Mul.Vectors(out[outHidden], out[outOutputGate], out[outSquashed])
}

func blockGRU(*ops.Node) ops.Kernel { return ops.Kernel{Shape: shapeGRU} }

func shapeGRU(s *ops.Shapes) error {
	x, xErr := s.Dims(0, 2)
	state, stateErr := s.Dims(1, 2)
	batch, inputs, units := x[0], x[1], state[1]
	depth, both := dense.AddSizes(inputs, units), dense.MulSizes(2, units)
	err := first(xErr, stateErr, expect(s, 1, batch, units), expect(s, 2, depth, both), expect(s, 3, depth, units),
		expect(s, 4, both), expect(s, 5, units))
	for i := range s.NumOut() {
		s.SetDims(i, batch, units)
	}
	if err != nil || !s.Binding() {
		return err
	}
	gates, err := scratch[float32](batch, both)
	readGates, gatesX, gatesH := stacked{inputs, units, both}.bind(s, 2, batch)
	readCandidate, candidateX, candidateH := stacked{inputs, units, units}.bind(s, 3, batch)
	s.Bind(func(c *ops.Call) error {
		x, before, weights := floats(c.In[0]), floats(c.In[1]), readGates(c)
		reset, update, candidate, after := floats(c.Out[0]), floats(c.Out[1]), floats(c.Out[2]), floats(c.Out[3])
		repeat(gates, floats(c.In[4]))
		gatesX(c, gates, x, weights)
		gatesH(c, gates, before, weights)
		for b := range batch {
			vec.Sigmoid(row(reset, b, units), row(gates, 2*b, units))
			vec.Sigmoid(row(update, b, units), row(gates, 2*b+1, units))
		}
		vec.Mul.Vectors(after, before, reset)
		weights = readCandidate(c)
		repeat(candidate, floats(c.In[5]))
		candidateX(c, candidate, x, weights)
		candidateH(c, candidate, after, weights)
		vec.Tanh(candidate, candidate)
		vec.Sub.Vectors(after, before, candidate)
		vec.Mul.Vectors(after, after, update)
		vec.Add.Vectors(after, after, candidate)
		return nil
	})
	return err
}
