package parse

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

func (r *request) shape(s *ops.Shapes) error {
	batch := s.In(0)
	if len(batch) > 1 {
		return ops.Invalidf("the serialised records must be a scalar or a vector, and have the shape %v", batch)
	}
	if err := s.Ranks(r.rank); err != nil {
		return err
	}
	for _, g := range r.groups {
		for i := range g.columns {
			g.columns[i].setShapes(s, batch, r.unusedSplits)
		}
	}
	if !s.Binding() {
		return nil
	}
	columns, err := r.bindKeys(s)
	if err == nil {
		s.Bind(newParser(columns).run)
	}
	return err
}

func (c *column) setShapes(s *ops.Shapes, batch, unusedSplits dense.Shape) {
	s.SetDims(c.values, dense.Unknown)
	switch c.layout {
	case sparseLayout:
		rank := len(batch) + 1
		if c.sequence {
			rank++
		}
		s.SetDims(c.others[0], dense.Unknown, rank)
		s.SetDims(c.others[1], rank)
	case denseLayout:
		s.Set(c.values, c.denseShape(batch, dense.Unknown))
		for _, lengths := range c.others {
			s.Set(lengths, batch)
		}
	case raggedLayout:
		if s.Set(c.others[0], unusedSplits); len(batch) == 1 {
			s.SetDims(c.others[0], dense.AddSizes(batch[0], 1))
		}
		if c.sequence {
			s.SetDims(c.others[1], dense.Unknown)
		}
	}
}

// denseShape returns the shape of a dense column's values, if the longest record has so many rows or steps.
func (c *column) denseShape(batch dense.Shape, longest int) dense.Shape {
	if c.padded || c.sequence {
		return slices.Concat(batch, dense.Shape{longest}, c.shape)
	}
	return slices.Concat(batch, c.shape)
}

// bindKeys returns all the columns with their keys, and checks their defaults.
func (r *request) bindKeys(s *ops.Shapes) (columns []column, err error) {
	for _, g := range r.groups {
		keys := g.keys.read(s)
		if len(keys) != len(g.columns) {
			return nil, ops.Invalidf("%s must have %d elements, and has %d", g.keys.name, len(g.columns), len(keys))
		}
		for i, c := range g.columns {
			switch c.key = keys[i]; {
			case c.layout != denseLayout:
			case c.sequence:
				if c.optional, err = r.isOptional(s, keys, i); err != nil {
					return nil, err
				}
			case c.padded && s.In(c.defaults).Len() != 1:
				return nil, ops.Invalidf("feature %q needs one value to pad with, and got %v", c.key, s.In(c.defaults))
			case !c.padded && s.In(c.defaults).Len() > 0 && !s.In(c.defaults).Equal(c.shape):
				return nil, ops.Invalidf("feature %q has the shape %v, and its default %v",
					c.key, c.shape, s.In(c.defaults))
			}
			columns = append(columns, c)
		}
	}
	return columns, nil
}

func (r *request) isOptional(s *ops.Shapes, keys []string, i int) (bool, error) {
	if inputs := r.optional.inputs; len(inputs) == 1 && s.Value(inputs[0]).DType() == dense.Bool {
		mask := dense.Data[bool](s.Value(inputs[0]))
		if len(mask) != len(keys) {
			return false, ops.Invalidf("%s must have %d elements, and has %d", r.optional.name, len(keys), len(mask))
		}
		return mask[i], nil
	}
	return slices.Contains(r.optional.read(s), keys[i]), nil
}
