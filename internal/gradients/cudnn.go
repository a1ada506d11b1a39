package gradients

import (
	"slices"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/op/raw"
	"github.com/tenon-ml/tenon/status"
)

// cudnnCell has the weights of one layer in one direction. The matrices have a row for each gate and unit.
type cudnnCell struct {
	mode                     string
	gates                    int
	input, state, projection *eager.Handle // The first and the last may be nil.
	inputBias, stateBias     *eager.Handle
}

// cudnnCells cuts up the parameters, which package recurrent lays out.
func cudnnCells(s *eager.Scope, c *Call, params *eager.Handle, count, directions int) ([]cudnnCell, error) {
	mode, inputs, outputs := c.Node.String("rnn_mode"), staticSize(c.In[0], 2), staticSize(c.In[1], 2)
	units, projects := outputs, c.Node.Has("num_proj") && c.Node.Int("num_proj") > 0
	if projects {
		units = staticSize(c.In[2], 2)
	}
	if slices.Contains([]int{count, inputs, outputs, units}, dense.Unknown) {
		return nil, status.Errorf(status.Unimplemented, "the trace must know the numbers of layers, inputs and units")
	}
	if how := c.Node.String("input_mode"); how == "skip_input" || how == "auto_select" && inputs == units {
		inputs = 0
	}
	gates, at := max(map[string]int{"lstm": 4, "gru": 3}[mode], 1), 0
	take := func(shape ...int) *eager.Handle {
		size := dense.Shape(shape).Len()
		if at += size; size == 0 {
			return nil
		}
		return raw.Reshape(s, raw.Slice(s, params, []int{at - size}, []int{size}), shape)
	}
	cells := make([]cudnnCell, count)
	for i := range cells {
		if i == directions {
			inputs = directions * outputs
		}
		cells[i] = cudnnCell{mode: mode, gates: gates}
		cells[i].input, cells[i].state = take(gates*units, inputs), take(gates*units, outputs)
		if projects {
			cells[i].projection = take(outputs, units)
		}
	}
	for i := range cells {
		cells[i].inputBias, cells[i].stateBias = take(gates*units), take(gates*units)
	}
	return cells, nil
}

func timesRows(s *eager.Scope, x, matrix *eager.Handle) *eager.Handle {
	return executeWith(s, "BatchMatMulV2", "adj_y", true, x, matrix)
}

// inputSums returns what a sequence adds to the gates.
func (w cudnnCell) inputSums(s *eager.Scope, x *eager.Handle) *eager.Handle {
	if w.input == nil {
		return raw.AddV2(s, raw.Tile(s, x, []int{1, 1, w.gates}), w.inputBias)
	}
	return raw.AddV2(s, timesRows(s, x, w.input), w.inputBias)
}

// step returns the next state, which is the output and, for an LSTM, the cell.
func (w cudnnCell) step(s *eager.Scope, fromInput *eager.Handle, state []*eager.Handle) []*eager.Handle {
	fromState := raw.AddV2(s, timesRows(s, state[0], w.state), w.stateBias)
	switch w.mode {
	case "rnn_tanh":
		return []*eager.Handle{raw.Tanh(s, raw.AddV2(s, fromInput, fromState))}
	case "rnn_relu":
		return []*eager.Handle{raw.Relu(s, raw.AddV2(s, fromInput, fromState))}
	case "gru":
		x, h := raw.Split(s, 1, fromInput, 3), raw.Split(s, 1, fromState, 3)
		reset, update := raw.Sigmoid(s, raw.AddV2(s, x[0], h[0])), raw.Sigmoid(s, raw.AddV2(s, x[1], h[1]))
		candidate := raw.Tanh(s, raw.AddV2(s, x[2], raw.Mul(s, reset, h[2])))
		return []*eager.Handle{raw.AddV2(s, candidate, raw.Mul(s, update, raw.Sub(s, state[0], candidate)))}
	}
	sums := raw.Split(s, 1, raw.AddV2(s, fromInput, fromState), 4)
	kept := raw.Mul(s, raw.Sigmoid(s, sums[1]), state[1])
	cell := raw.AddV2(s, kept, raw.Mul(s, raw.Sigmoid(s, sums[0]), raw.Tanh(s, sums[2])))
	hidden := raw.Mul(s, raw.Sigmoid(s, sums[3]), raw.Tanh(s, cell))
	if w.projection != nil {
		hidden = timesRows(s, hidden, w.projection)
	}
	return []*eager.Handle{hidden, cell}
}

// sweep returns the last state and the outputs. Past an item's length, if there are any, its state stays and its
// output is zero.
func (w cudnnCell) sweep(s *eager.Scope, x, lengths *eager.Handle, state []*eager.Handle, backwards bool) (
	last, outputs []*eager.Handle, err error,
) {
	r := recurrence{steps: sizeOf(s, x, 0), backwards: backwards, outputs: 1}
	r.cell = func(s *eager.Scope, step, sums *eager.Handle, state []*eager.Handle) (next, outputs []*eager.Handle) {
		if next = w.step(s, sums, state); lengths == nil {
			return next, []*eager.Handle{next[0]}
		}
		running := raw.ExpandDims(s, raw.Less(s, step, lengths), 1)
		outputs = []*eager.Handle{raw.SelectV2(s, running, next[0], 0)}
		for i := range next {
			next[i] = raw.SelectV2(s, running, next[i], state[i])
		}
		return next, outputs
	}
	return r.run(s, w.inputSums(s, x), state...)
}

func cudnnRNN(s *eager.Scope, c *Call, in []*eager.Handle) ([]*eager.Handle, error) {
	timeMajor, directions, states := !c.Node.Has("time_major") || c.Node.Bool("time_major"), 1, in[1:2]
	if c.Node.String("direction") == "bidirectional" {
		directions = 2
	}
	if c.Node.String("rnn_mode") == "lstm" {
		states = in[1:3]
	}
	var lengths *eager.Handle
	if len(in) > 4 {
		lengths = in[4]
	}
	x, count, swap := in[0], staticSize(in[1], 0), []int{1, 0, 2}
	if !timeMajor {
		x, count = raw.Transpose(s, x, swap), staticSize(in[1], 1)
	}
	cells, err := cudnnCells(s, c, in[3], count, directions)
	if err != nil {
		return nil, err
	}
	// The states are stored cell by cell, even where their shape has the batch first.
	ofCells := make([][]*eager.Handle, len(states))
	for i, h := range states {
		ofCells[i] = raw.Unpack(s, raw.Reshape(s, h, vectorOf(s, count, -1, sizeOf(s, h, 2))), count)
	}
	var layer []*eager.Handle
	for at, cell := range cells {
		var state []*eager.Handle
		for i := range states {
			state = append(state, ofCells[i][at])
		}
		last, outputs, err := cell.sweep(s, x, lengths, state, at%directions == 1)
		if err != nil {
			return nil, err
		}
		for i, h := range last {
			ofCells[i][at] = h
		}
		if layer = append(layer, outputs...); len(layer) == directions {
			x, layer = concatenated(s, layer, s.Handle(2)), nil
		}
	}
	if !timeMajor {
		x = raw.Transpose(s, x, swap)
	}
	results := []*eager.Handle{x}
	for i, h := range states {
		results = append(results, reshapeLike(s, raw.Pack(s, ofCells[i]), h))
	}
	return results, nil
}
