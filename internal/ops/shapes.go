package ops

import (
	"fmt"

	"github.com/tenon-ml/tenon/internal/dense"
)

// Shapes is what a shape rule reads and writes.
type Shapes struct {
	node    *Node
	in, out []Info
	aliases []Alias

	// These are set only while a step binds.
	env      *Env
	operands []*dense.Tensor
	uses     []use
	run      Runner
}

// use is what a binding depends on in an operand, besides its shape.
type use uint8

const (
	usedValue use = 1 << iota
	takenConstant
)

// Alias says that output Out is the run of input In's elements that begins at Start.
type Alias struct{ Out, In, Start int }

// NumIn returns the number of inputs.
func (s *Shapes) NumIn() int { return len(s.in) }

// NumOut returns the number of outputs.
func (s *Shapes) NumOut() int { return len(s.out) }

// In returns the shape of input i, which must not be modified.
func (s *Shapes) In(i int) dense.Shape { return s.in[i].Shape }

// Name returns the name that input i has in the op's signature, for messages.
func (s *Shapes) Name(i int) string {
	if arg := s.node.InArg(i); arg != nil {
		return arg.GetName()
	}
	return fmt.Sprintf("input %d", i)
}

// Dims returns the shape of input i, and an error unless it can have the given rank. Even with the error, the
// result has that rank.
func (s *Shapes) Dims(i, rank int) (dense.Shape, error) {
	switch shape := s.in[i].Shape; {
	case !shape.HasRank():
		return dense.OfRank(rank), nil
	case len(shape) != rank:
		return dense.OfRank(rank), Invalidf("%s must have rank %d, and has the shape %v", s.Name(i), rank, shape)
	default:
		return shape, nil
	}
}

// Ranks returns an error unless each of the first inputs can have its given rank. Unknown allows any.
func (s *Shapes) Ranks(ranks ...int) error {
	for i, rank := range ranks {
		if rank == dense.Unknown {
			continue
		}
		if _, err := s.Dims(i, rank); err != nil {
			return err
		}
	}
	return nil
}

// Need returns an error unless input i can have the wanted shape.
func (s *Shapes) Need(i int, want ...int) error {
	if !s.In(i).Compatible(want) {
		return Invalidf("%s must have the shape %v, and has %v", s.Name(i), dense.Shape(want), s.In(i))
	}
	return nil
}

// Value returns input i, or nil if it is not known yet. It is never nil while Binding, and the rule then runs again
// whenever the value changes, so ask only for small operands. Keep no reference to it.
func (s *Shapes) Value(i int) *dense.Tensor {
	if s.Binding() {
		s.uses[i] |= usedValue
		if s.in[i].Const == nil {
			return s.operands[i]
		}
	}
	return s.Peek(i)
}

// Peek returns input i if it is a constant of the graph, and nil otherwise.
func (s *Shapes) Peek(i int) *dense.Tensor {
	if c := s.in[i].Const; c != nil {
		return c.Tensor()
	}
	return nil
}

// Ints returns a copy of the elements of an integer input, and false if Value is nil.
func (s *Shapes) Ints(i int) ([]int, bool) {
	if t := s.Value(i); t != nil {
		return t.Ints(), true
	}
	return nil, false
}

// Int returns the one element of an integer input, and false if Value is nil or has another number of elements.
// Check its shape first.
func (s *Shapes) Int(i int) (int, bool) {
	if t := s.Value(i); t != nil && t.Len() == 1 {
		return t.Int(0), true
	}
	return 0, false
}

// ShapeFrom returns as much as is known of the shape that input i lists. It must be a vector without negative sizes.
func (s *Shapes) ShapeFrom(i int) (dense.Shape, error) {
	dims, err := s.Dims(i, 1)
	if err != nil {
		return nil, err
	}
	if dtype := s.in[i].DType; !dtype.IsInteger() {
		return nil, Invalidf("%s must hold integers, and is %v", s.Name(i), dtype)
	}
	sizes, ok := s.Ints(i)
	if !ok {
		return dense.OfRank(dims[0]), nil
	}
	if !dense.Shape(sizes).Known() {
		return nil, Invalidf("%s must have no negative size, and is %v", s.Name(i), sizes)
	}
	return sizes, nil
}

// List returns what is known of the tensor list in input i, or nil.
func (s *Shapes) List(i int) *ListInfo { return s.in[i].List }

// Set gives the shape of output i. The slice must not change afterwards.
func (s *Shapes) Set(i int, shape dense.Shape) { s.out[i].Shape = shape }

// SetDims is Set with the sizes listed. With none, the output is a scalar.
func (s *Shapes) SetDims(i int, sizes ...int) { s.out[i].Shape = sizes }

// SetList says that output i is a scalar that holds a tensor list, of which list, if not nil, is known.
func (s *Shapes) SetList(i int, list *ListInfo) { s.out[i].Shape, s.out[i].List = nil, list }

// SetValue gives output i, a Heap tensor, where shapes alone decide it. The compiler folds it; Run must still work.
func (s *Shapes) SetValue(i int, t *dense.Tensor) {
	if s.out[i].Shape = t.Shape(); !s.Binding() {
		s.out[i].Const = dense.Share(t)
	}
}

// Alias says that output out, whose shape is known, is the run of input in's elements that begins at start.
// If that is said of every output, a plan shares the memory and drops the step. Run must still work.
func (s *Shapes) Alias(out, in, start int) {
	if !s.Binding() {
		s.aliases = append(s.aliases, Alias{out, in, start})
	}
}

// Binding reports whether a run follows. Every shape is then known, and Value is never nil.
func (s *Shapes) Binding() bool { return s.uses != nil }

// Bind gives the runner for these shapes and values, in place of Kernel.Run. It is used by one goroutine at a time,
// so it may keep a plan and scratch memory. Call it only while Binding.
func (s *Shapes) Bind(run Runner) { s.run = run }

// Constant returns input i if the rule is Binding and the input never changes, and nil otherwise. The runner must
// then use what it took from the constant: Call.In[i] has a shape but no elements.
func (s *Shapes) Constant(i int) *dense.Constant {
	if !s.Binding() || s.in[i].Const == nil {
		return nil
	}
	s.uses[i] |= takenConstant
	return s.in[i].Const
}

// Axis returns axis counted from the front, or an error if it is not in [-rank, rank).
func Axis(axis, rank int) (int, error) {
	if axis < -rank || axis >= rank {
		return 0, Invalidf("axis %d is not in [%d, %d)", axis, -rank, rank)
	}
	if axis < 0 {
		axis += rank
	}
	return axis, nil
}

// Infer returns what k's shape rule makes of the inputs. If every output is a part of an input, it says which.
func (k *Kernel) Infer(in []Info) (out []Info, aliases []Alias, err error) {
	defer Recover(&err)
	s := Shapes{in: in}
	if err := s.apply(k); err != nil {
		return nil, nil, err
	}
	if len(s.aliases) != len(s.out) {
		s.aliases = nil
	}
	for _, alias := range s.aliases {
		if !s.out[alias.Out].Shape.Known() || !in[alias.In].Shape.Known() {
			return s.out, nil, nil
		}
	}
	return s.out, s.aliases, nil
}

func (s *Shapes) apply(k *Kernel) error {
	s.node, s.run, s.out = k.Node, nil, s.out[:0]
	for _, dtype := range k.Node.Out {
		s.out = append(s.out, Info{DType: dtype, Shape: dense.AnyShape()})
	}
	if k.Shape == nil {
		return nil
	}
	for _, in := range s.in {
		if !k.AnyRank && !in.Shape.HasRank() {
			return nil
		}
	}
	if err := k.Shape(s); err != nil {
		return err
	}
	for _, out := range s.out {
		if !out.Shape.HasRank() {
			continue
		}
		for _, size := range out.Shape {
			if size < dense.Unknown {
				return Invalidf("a result would have the shape %v", out.Shape)
			}
		}
		if out.Shape.Known() {
			if err := dense.CheckSize(out.DType, out.Shape); err != nil {
				return err
			}
		}
	}
	return nil
}
