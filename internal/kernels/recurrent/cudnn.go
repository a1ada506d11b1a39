package recurrent

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/status"
)

// The operands of CudnnRNN. The first three results correspond to the first three.
const (
	sequenceOperand = iota
	hiddenOperand
	cellOperand
	paramsOperand
	lengthsOperand
)

// problem is a network with the extent of its input.
type problem struct {
	network
	steps, batch int
	timeMajor    bool
}

func cudnnRNN(n *ops.Node) ops.Kernel {
	m, timeMajor := modelOf(n), !n.Has("time_major") || n.Bool("time_major")
	drops := n.Bool("is_training") && n.Float("dropout") > 0
	bind := ops.Floats(n, n.Out[0],
		func(s *ops.Shapes, p problem) error { return bindLayers(s, p, singles()) },
		func(s *ops.Shapes, p problem) error { return bindLayers(s, p, doubles()) })
	return ops.Kernel{State: ops.Pure, Shape: func(s *ops.Shapes) error {
		p, err := m.shape(s, timeMajor)
		if err != nil || !s.Binding() {
			return err
		}
		if drops && p.layers > 1 {
			return status.Errorf(status.Unimplemented,
				"dropout between layers needs cuDNN's random numbers; export the model for inference")
		}
		return bind(s, p)
	}}
}

// shape is the shape rule. The problem is whole only if every size is known.
func (m model) shape(s *ops.Shapes, timeMajor bool) (problem, error) {
	x, xErr := s.Dims(sequenceOperand, 3)
	hidden, hiddenErr := s.Dims(hiddenOperand, 3)
	timeAxis, batchAxis := 1, 0
	if timeMajor {
		timeAxis, batchAxis = 0, 1
	}
	p := problem{steps: x[timeAxis], batch: x[batchAxis], timeMajor: timeMajor}
	want := slices.Clone(hidden)
	if want[batchAxis] = p.batch; m.projection > 0 {
		want[2] = m.projection
	}
	err := first(xErr, hiddenErr, expect(s, hiddenOperand, want...))
	s.SetDims(sequenceOperand, x[0], x[1], dense.MulSizes(m.directions, hidden[2]))
	s.Set(hiddenOperand, hidden)
	s.SetDims(cellOperand)
	for i := cellOperand + 1; i < s.NumOut(); i++ { // The reserves serve only cuDNN's own gradients.
		s.SetDims(i, 0)
	}
	cells, units := hidden[timeAxis], hidden[2]
	if m.mode == "lstm" {
		cell, _ := s.Dims(cellOperand, 3)
		if s.Set(cellOperand, cell); m.projection > 0 {
			units = cell[2]
		}
		err = first(err, expect(s, cellOperand, want[0], want[1], units))
	}
	if s.NumIn() > lengthsOperand {
		err = first(err, expect(s, lengthsOperand, p.batch))
	}
	if err != nil || cells == dense.Unknown || units == dense.Unknown || x[2] == dense.Unknown {
		return p, err
	}
	if cells%m.directions != 0 {
		return p, ops.Invalidf("input_h must have a state for each layer and direction, and has the shape %v", hidden)
	}
	if p.network, err = m.sized(cells/m.directions, units, x[2]); err != nil {
		return p, err
	}
	return p, p.check(s, paramsOperand)
}

// at returns the row of a sequence that holds an item's step.
func (p *problem) at(step, item int) int {
	if p.timeMajor {
		return step*p.batch + item
	}
	return item*p.steps + step
}

// layers runs a problem. As in TensorFlow, which hands them to cuDNN untransposed, the states are stored cell by
// cell even where their shape has the batch first.
type layers[T dense.Float] struct {
	problem
	*arithmetic[T]
	read     func(c *ops.Call) []T
	products []cellProducts[T]
	lengths  []int

	fromInput []T // The gates' sums over the input, for all steps.
	fromState []T // Those over the state, for one step.
	fresh     []T // One step's outputs, before the projection.
	projected []T
}

type cellProducts[T dense.Float] struct{ input, state, projection product[T] }

func bindLayers[T dense.Float](s *ops.Shapes, p problem, a *arithmetic[T]) error {
	l := &layers[T]{problem: p, arithmetic: a, read: a.weights(s, paramsOperand, p.network)}
	var errs [4]error
	l.fromInput, errs[0] = scratch[T](p.steps*p.batch, p.gates*p.units)
	l.fromState, errs[1] = scratch[T](p.batch, p.gates*p.units)
	l.fresh, errs[2] = scratch[T](p.batch, p.units)
	l.projected, errs[3] = scratch[T](p.batch, p.projection)
	l.lengths = slices.Repeat([]int{p.steps}, p.batch)
	for cell := range p.cells() {
		input, state, projection := p.matricesOf(cell)
		l.products = append(l.products, cellProducts[T]{
			a.product(p.steps*p.batch, input), a.product(p.batch, state), a.product(p.batch, projection),
		})
	}
	var below []T
	if p.layers > 1 {
		var err error
		if below, err = scratch[T](p.steps*p.batch, p.directions*p.outputs); err != nil {
			return err
		}
	}
	s.Bind(func(c *ops.Call) error { return l.run(c, below) })
	return first(errs[:]...)
}

// run computes the layers in turn. below is room for the output of one.
func (l *layers[T]) run(c *ops.Call, below []T) error {
	if len(c.In) > lengthsOperand {
		for item, length := range dense.Data[int32](c.In[lengthsOperand]) {
			if l.lengths[item] = int(length); length < 0 || int(length) > l.steps {
				return ops.Invalidf("sequence_lengths[%d] must be from 0 to %d, and is %d", item, l.steps, length)
			}
		}
	}
	copy(dense.Data[T](c.Out[hiddenOperand]), dense.Data[T](c.In[hiddenOperand]))
	if c.Out[cellOperand].Zero(); l.mode == "lstm" {
		copy(dense.Data[T](c.Out[cellOperand]), dense.Data[T](c.In[cellOperand]))
	}
	in, out, params := dense.Data[T](c.In[sequenceOperand]), dense.Data[T](c.Out[sequenceOperand]), l.read(c)
	for cell := 0; cell < l.cells() && l.batch > 0; cell++ {
		if cell > 0 && cell%l.directions == 0 {
			in = below[:copy(below, out)]
		}
		if err := l.sweep(c, cell, in, out, params); err != nil {
			return err
		}
	}
	return nil
}

// sweep takes one cell through the sequence. Past an item's length its state stays, and its output is zero.
func (l *layers[T]) sweep(c *ops.Call, cell int, in, out, params []T) error {
	times, width, direction := l.products[cell], l.gates*l.units, cell%l.directions
	biases := params[l.bias(cell):]
	repeat(l.fromInput, biases[:width])
	times.input(c, l.fromInput, in, params)
	if l.depth(cell) == 0 {
		for i := range l.steps * l.batch * l.gates {
			sums := row(l.fromInput, i, l.units)
			l.add(sums, sums, row(in, i/l.gates, l.units))
		}
	}
	hidden := row(dense.Data[T](c.Out[hiddenOperand]), cell, l.batch*l.outputs)
	for done := range l.steps {
		step := done + direction*(l.steps-1-2*done)
		repeat(l.fromState, row(biases, 1, width))
		times.state(c, l.fromState, hidden, params)
		for item, length := range l.lengths {
			if step >= length {
				continue
			}
			x, h := row(l.fromInput, l.at(step, item), width), row(l.fromState, item, width)
			fresh := row(l.fresh, item, l.units)
			switch l.mode {
			case "lstm":
				l.lstm(fresh, x, h, row(dense.Data[T](c.Out[cellOperand]), cell*l.batch+item, l.units))
			case "gru":
				l.gru(fresh, x, h, row(hidden, item, l.units))
			case "rnn_tanh":
				l.add(fresh, x, h)
				l.tanh(fresh, fresh)
			default:
				l.add(fresh, x, h)
				l.relu(fresh, fresh)
			}
		}
		results := l.fresh
		if l.projection > 0 {
			results = l.projected
			clear(results)
			times.projection(c, results, l.fresh, params)
		}
		for item, length := range l.lengths {
			dst := row(out, l.at(step, item)*l.directions+direction, l.outputs)
			if step >= length {
				clear(dst)
				continue
			}
			copy(dst, row(results, item, l.outputs))
			copy(row(hidden, item, l.outputs), dst)
		}
		if err := c.Stopped(); err != nil {
			return err
		}
	}
	return nil
}

// lstm updates the cell state from the sums over the input and the state, and overwrites the latter.
func (l *layers[T]) lstm(dst, x, h, state []T) {
	input, forget, candidate, output := row(h, 0, l.units), row(h, 1, l.units), row(h, 2, l.units), row(h, 3, l.units)
	l.add(h, h, x)
	l.sigmoid(h[:2*l.units], h[:2*l.units])
	l.tanh(candidate, candidate)
	l.sigmoid(output, output)
	l.multiply(state, state, forget)
	l.multiply(candidate, candidate, input)
	l.add(state, state, candidate)
	l.tanh(dst, state)
	l.multiply(dst, dst, output)
}

// gru is like lstm. The reset gate acts after the product with the state, unlike GRUBlockCell's.
func (l *layers[T]) gru(dst, x, h, before []T) {
	gates, candidate := h[:2*l.units], row(h, 2, l.units)
	l.add(gates, gates, x[:len(gates)])
	l.sigmoid(gates, gates)
	l.multiply(candidate, candidate, row(h, 0, l.units))
	l.add(candidate, candidate, row(x, 2, l.units))
	l.tanh(candidate, candidate)
	l.subtract(dst, before, candidate)
	l.multiply(dst, dst, row(h, 1, l.units))
	l.add(dst, dst, candidate)
}
