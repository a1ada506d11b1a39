package recurrent

import (
	"math"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// model is what a node's attributes say of a cuDNN network.
type model struct {
	mode, inputMode               string
	gates, directions, projection int
}

func modelOf(n *ops.Node) model {
	m := model{mode: n.String("rnn_mode"), inputMode: n.String("input_mode"), gates: 1, directions: 1}
	switch m.mode {
	case "lstm":
		m.gates = 4
	case "gru":
		m.gates = 3
	}
	if n.String("direction") == "bidirectional" {
		m.directions = 2
	}
	if n.Has("num_proj") {
		m.projection = n.Int("num_proj")
	}
	if m.projection < 0 || m.projection > 0 && m.mode != "lstm" {
		n.Invalidf("num_proj must be 0, or positive for an LSTM, and is %d", m.projection)
	}
	return m
}

// network is a model with its sizes. It has a cell for each layer and direction.
//
// Its parameters are one vector. First come, cell by cell, a units×inputs matrix for each gate, a units×outputs one
// for each gate, and the outputs×units projection, if any. Then come, cell by cell, a bias for each of the gates'
// matrices. The gates of an LSTM are input, forget, candidate and output; those of a GRU reset, update and candidate.
type network struct {
	model
	layers, units, inputs int
	outputs               int  // Of one cell.
	skips                 bool // The first layer has no input matrices, and adds its input to every gate.
}

func (m model) sized(layers, units, inputs int) (network, error) {
	w := network{model: m, layers: layers, units: units, inputs: inputs, outputs: units}
	if m.projection > 0 {
		w.outputs = m.projection
	}
	w.skips = m.inputMode == "skip_input" || m.inputMode == "auto_select" && inputs == units
	bound := 8 * float64(layers) * float64(units) * (float64(inputs) + 4*float64(w.outputs) + 2)
	switch {
	case layers < 1 || units < 1 || inputs < 1:
		return w, ops.Invalidf("want at least one layer, unit and input, got %d, %d and %d", layers, units, inputs)
	case w.skips && inputs != units:
		return w, ops.Invalidf("skip_input needs as many inputs as the %d units, got %d", units, inputs)
	case bound > math.MaxInt/2:
		return w, ops.Invalidf("%d layers of %d units on %d inputs have too many parameters", layers, units, inputs)
	}
	return w, nil
}

// sizedBy reads the three scalars that the ops on parameters begin with, and returns false if one is not known yet.
func (m model) sizedBy(s *ops.Shapes) (network, bool, error) {
	var sizes [3]int
	for i := range sizes {
		if err := expect(s, i); err != nil {
			return network{}, false, err
		}
		var known bool
		if sizes[i], known = s.Int(i); !known {
			return network{}, false, nil
		}
	}
	w, err := m.sized(sizes[0], sizes[1], sizes[2])
	return w, err == nil, err
}

func (w network) cells() int { return w.layers * w.directions }

// depth returns the number of columns in the input matrices of a cell.
func (w network) depth(cell int) int {
	switch {
	case cell >= w.directions:
		return w.directions * w.outputs
	case w.skips:
		return 0
	}
	return w.inputs
}

// start returns where the matrices of a cell begin.
func (w network) start(cell int) int {
	low := min(cell, w.directions)
	depths := low*w.depth(0) + (cell-low)*w.depth(w.directions)
	return w.units * (w.gates*(depths+cell*w.outputs) + cell*w.projection)
}

// bias returns where the biases of a cell begin.
func (w network) bias(cell int) int { return w.start(w.cells()) + cell*2*w.gates*w.units }

func (w network) size() int { return w.bias(w.cells()) }

// matricesOf returns the matrices of a cell, with those of its gates joined.
func (w network) matricesOf(cell int) (input, state, projection matrix) {
	input = matrix{w.start(cell), w.depth(cell), w.gates * w.units, true}
	state = matrix{input.end(), w.outputs, w.gates * w.units, true}
	return input, state, matrix{state.end(), w.units, w.projection, true}
}

func (w network) matrices() []matrix {
	all := make([]matrix, 0, 3*w.cells())
	for cell := range w.cells() {
		input, state, projection := w.matricesOf(cell)
		all = append(all, input, state, projection)
	}
	return all
}

// canonical returns the shapes of the single matrices and biases in their order, given how many a node has.
func (w network) canonical(n *ops.Node) ([]dense.Shape, error) {
	var matrices, biases int
	if n.Has("num_params") {
		matrices, biases = n.Int("num_params"), n.Int("num_params")
	} else {
		matrices, biases = n.Int("num_params_weights"), n.Int("num_params_biases")
	}
	wantBiases := 2 * w.gates * w.cells()
	if want := wantBiases + min(w.projection, 1)*w.cells(); matrices != want || biases != wantBiases {
		return nil, ops.Invalidf("want %d matrices and %d biases, got %d and %d", want, wantBiases, matrices, biases)
	}
	shapes := make([]dense.Shape, 0, matrices+biases)
	for cell := range w.cells() {
		for _, depth := range [...]int{w.depth(cell), w.outputs} {
			for range w.gates {
				shapes = append(shapes, dense.Shape{w.units, depth})
			}
		}
		if w.projection > 0 {
			shapes = append(shapes, dense.Shape{w.projection, w.units})
		}
	}
	for range biases {
		shapes = append(shapes, dense.Shape{w.units})
	}
	return shapes, nil
}

// check returns an error unless an input is long enough for the parameters. cuDNN ignores any more.
func (w network) check(s *ops.Shapes, input int) error {
	shape, err := s.Dims(input, 1)
	if err == nil && shape[0] != dense.Unknown && shape[0] < w.size() {
		return ops.Invalidf("want %d params for %d layers of %d units on %d inputs, got %d",
			w.size(), w.layers, w.units, w.inputs, shape[0])
	}
	return err
}

func paramsSize(n *ops.Node) ops.Kernel {
	m := modelOf(n)
	return ops.Kernel{Shape: func(s *ops.Shapes) error {
		s.SetDims(0, 1)
		w, _, err := m.sizedBy(s)
		if err != nil || !s.Binding() {
			return err
		}
		size := dense.Vector(int64(w.size()))
		if n.Out[0] == dense.Int32 {
			if size = dense.Vector(int32(w.size())); w.size() > math.MaxInt32 {
				return ops.Invalidf("the size, %d, doesn't fit int32", w.size())
			}
		}
		s.Bind(func(c *ops.Call) error {
			dense.Copy(c.Out[0], 0, size, 0, 1)
			return nil
		})
		return nil
	}}
}

func canonicalToParams(n *ops.Node) ops.Kernel {
	m := modelOf(n)
	return ops.Kernel{
		Shape: func(s *ops.Shapes) error {
			w, known, err := m.sizedBy(s)
			if !known {
				s.SetDims(0, dense.Unknown)
				return err
			}
			s.SetDims(0, w.size())
			shapes, err := w.canonical(n)
			for i, shape := range shapes { // Only the number of elements counts: some callers flatten the matrices.
				if got := s.In(3 + i); !dense.SizesAgree(got.Len(), shape.Len()) {
					return ops.Invalidf("input %d must have as many elements as %v, and has the shape %v",
						3+i, shape, got)
				}
			}
			return err
		},
		Run: func(c *ops.Call) error {
			at := 0
			for _, part := range c.In[3:] {
				dense.Copy(c.Out[0], at, part, 0, part.Len())
				at += part.Len()
			}
			return nil
		},
	}
}

func paramsToCanonical(n *ops.Node) ops.Kernel {
	m := modelOf(n)
	return ops.Kernel{
		Shape: func(s *ops.Shapes) error {
			w, known, err := m.sizedBy(s)
			if !known {
				return err
			}
			shapes, err := w.canonical(n)
			for i, shape := range shapes {
				s.Set(i, shape)
			}
			return first(err, w.check(s, 3))
		},
		Run: func(c *ops.Call) error {
			at := 0
			for _, part := range c.Out {
				dense.Copy(part, 0, c.In[3], at, part.Len())
				at += part.Len()
			}
			return nil
		},
	}
}
