package gradients

import (
	"slices"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/op/raw"
)

func addRecurrent(t table) {
	t.add("BlockLSTM BlockLSTMV2", recomputing(blockLSTM))
	t.add("CudnnRNN CudnnRNNV2 CudnnRNNV3", recomputing(cudnnRNN))
}

// recomputing makes a rule from a function that computes an op's first results again, with simpler ops.
func recomputing(forward func(s *eager.Scope, c *Call, in []*eager.Handle) ([]*eager.Handle, error)) Rule {
	return func(c *Call) []*eager.Handle {
		s, tape := NewTape(c.S, false)
		in, wanted := slices.Clone(c.In), positions(len(c.In), func(i int) bool { return c.Wanted[i] })
		for _, i := range wanted {
			in[i] = raw.Identity(c.S, in[i]) // One handle may be several operands.
			tape.Watch(in[i])
		}
		out, err := forward(s, c, in)
		var found []*eager.Handle
		if err == nil {
			seeded := positions(len(out), func(i int) bool { return c.Up[i] != nil })
			found, err = tape.Gradient(pick(out, seeded), pick(c.Up, seeded), pick(in, wanted))
		}
		results := make([]*eager.Handle, len(in))
		for at, i := range wanted {
			switch {
			case err != nil:
				results[i] = eager.Poison(err)
			case found[at] == nil:
				results[i] = zerosLike(c.S, c.In[i])
			default:
				results[i] = found[at]
			}
		}
		return results
	}
}

// recurrence takes a cell through the first steps of a sequence, whose first axis is time.
type recurrence struct {
	steps     *eager.Handle // An int32 scalar.
	backwards bool
	outputs   int // Each has the shape of the first state. They are zero for the steps that aren't taken.
	cell      func(s *eager.Scope, step, x *eager.Handle, state []*eager.Handle) (next, outputs []*eager.Handle)
}

func (r recurrence) run(s *eager.Scope, x *eager.Handle, state ...*eager.Handle) (
	last, sequences []*eager.Handle, err error,
) {
	dtype, inShape, outShape := x.DType(), tailOf(s, shapeOf(s, x), 1), shapeOf(s, state[0])
	items := execute(s, "TensorListFromTensor", x, inShape)
	start := []eager.Operand{0}
	for _, h := range state {
		start = append(start, h)
	}
	for range r.outputs {
		start = append(start, executeWith(s, "TensorListReserve", "element_dtype", dtype, outShape, sizeOf(s, x, 0)))
	}
	lists := 1 + len(state) // Where they begin among the loop's variables.
	end, err := s.While(func(s *eager.Scope, v []*eager.Handle) *eager.Handle { return raw.Less(s, v[0], r.steps) },
		func(s *eager.Scope, v []*eager.Handle) []*eager.Handle {
			step, done := v[0], raw.AddV2(s, v[0], 1)
			if r.backwards {
				step = raw.Sub(s, r.steps, done)
			}
			item := executeWith(s, "TensorListGetItem", "element_dtype", dtype, items, step, inShape)
			next, outputs := r.cell(s, step, item, v[1:lists])
			next = slices.Insert(next, 0, done)
			for i, h := range outputs {
				next = append(next, execute(s, "TensorListSetItem", v[lists+i], step, h))
			}
			return next
		}, start...)
	if err != nil {
		return nil, nil, err
	}
	for _, list := range end[lists:] {
		sequences = append(sequences, executeWith(s, "TensorListStack", "element_dtype", dtype, list, outShape))
	}
	return end[1:lists], sequences, nil
}

func blockLSTM(s *eager.Scope, c *Call, in []*eager.Handle) ([]*eager.Handle, error) {
	x, peepholes, bias := in[1], in[5:8], in[8]
	kernels := raw.SplitV(s, in[4], vectorOf(s, sizeOf(s, x, 2), -1), 0, 2)
	gate := func(s *eager.Scope, sums *eager.Handle, peephole int, cell *eager.Handle) *eager.Handle {
		if c.Node.Bool("use_peephole") {
			sums = raw.AddV2(s, sums, raw.Mul(s, cell, peepholes[peephole]))
		}
		return raw.Sigmoid(s, sums)
	}
	r := recurrence{steps: castTo(s, in[0], dense.Int32), outputs: len(c.Out)}
	r.cell = func(s *eager.Scope, _, fromInput *eager.Handle, state []*eager.Handle) (next, outputs []*eager.Handle) {
		sums := raw.Split(s, 1, raw.AddV2(s, fromInput, raw.MatMul(s, state[1], kernels[1])), 4)
		if c.Node.Op() == "BlockLSTM" {
			sums[1], sums[2] = raw.AddV2(s, sums[2], float64(c.Node.Float("forget_bias"))), sums[1]
		}
		input, forget, candidate := gate(s, sums[0], 0, state[0]), gate(s, sums[1], 1, state[0]), raw.Tanh(s, sums[2])
		cell := raw.AddV2(s, raw.Mul(s, forget, state[0]), raw.Mul(s, input, candidate))
		if limit := float64(c.Node.Float("cell_clip")); limit > 0 { // As in TensorFlow, clipping stops no gradient.
			cell = raw.AddV2(s, cell, raw.StopGradient(s, raw.Sub(s, raw.ClipByValue(s, cell, -limit, limit), cell)))
		}
		output, squashed := gate(s, sums[3], 2, cell), raw.Tanh(s, cell)
		hidden := raw.Mul(s, output, squashed)
		return []*eager.Handle{cell, hidden}, []*eager.Handle{input, cell, forget, output, candidate, squashed, hidden}
	}
	_, sequences, err := r.run(s, raw.AddV2(s, raw.BatchMatMulV2(s, x, kernels[0]), bias), in[2], in[3])
	return sequences, err
}
