package gradients

import (
	"slices"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/op/raw"
)

// addSlicing adds the ops that cut tensors, join them and pad them.
func addSlicing(t table) {
	t.add("Pack", func(c *Call) []*eager.Handle {
		return c.S.Execute(nil, "Unpack", []eager.Operand{c.Up[0]},
			eager.Attr{Name: "num", Value: len(c.In)}, eager.Attr{Name: "axis", Value: c.Node.Int("axis")})
	})
	t.add("Unpack", func(c *Call) []*eager.Handle { return []*eager.Handle{c.sibling("Pack", c.upstreams())} })
	t.add("ConcatV2", func(c *Call) []*eager.Handle {
		return splitLike(c.S, c.Up[0], c.In[:len(c.In)-1], c.In[len(c.In)-1])
	})
	t.add("Concat", func(c *Call) []*eager.Handle {
		return slices.Insert(splitLike(c.S, c.Up[0], c.In[1:], c.In[0]), 0, nil)
	})
	t.add("Split", func(c *Call) []*eager.Handle {
		return []*eager.Handle{nil, concatenated(c.S, c.upstreams(), c.In[0])}
	})
	t.add("SplitV", func(c *Call) []*eager.Handle { return []*eager.Handle{concatenated(c.S, c.upstreams(), c.In[2])} })
	t.add("Slice", only(0, func(c *Call, g *eager.Handle) *eager.Handle {
		s, begin := c.S, c.In[1]
		dtype := core(begin).DType()
		after := raw.Sub(s, raw.Sub(s, shapeAs(s, c.In[0], dtype), shapeAs(s, c.Out[0], dtype)), begin)
		return raw.Pad(s, g, executeWith(s, "Pack", "axis", 1, []*eager.Handle{begin, after}))
	}))
	t.add("Pad PadV2", only(0, func(c *Call, g *eager.Handle) *eager.Handle {
		before := execute(c.S, "GatherV2", c.In[1], 0, 1)
		return raw.Slice(c.S, g, before, shapeAs(c.S, c.In[0], core(before).DType()))
	}))
	t.add("StridedSlice", only(0, func(c *Call, g *eager.Handle) *eager.Handle {
		return c.sibling("StridedSliceGrad", shapeAs(c.S, c.In[0], core(c.In[1]).DType()), c.In[1], c.In[2], c.In[3], g)
	}))
	t.add("StridedSliceGrad", only(4, func(c *Call, g *eager.Handle) *eager.Handle {
		return c.sibling("StridedSlice", g, c.In[1], c.In[2], c.In[3])
	}))
	t.add("TensorStridedSliceUpdate", func(c *Call) []*eager.Handle {
		s, g, begin, end, strides, value := c.S, c.Up[0], c.In[1], c.In[2], c.In[3], c.In[4]
		return partials{
			func() *eager.Handle { return c.sibling(c.Node.Op(), g, begin, end, strides, zerosLike(s, value)) },
			nil, nil, nil,
			func() *eager.Handle {
				written := c.sibling("StridedSlice", g, begin, end, strides)
				return unbroadcast(s, written, value, written)
			},
		}.of(c)
	})
	addDiagonals(t)
}

func concatenated(s *eager.Scope, parts []*eager.Handle, axis *eager.Handle) *eager.Handle {
	if len(parts) == 1 {
		return parts[0]
	}
	return raw.ConcatV2(s, parts, axis)
}

// splitLike cuts g along an axis into pieces with the shapes of some parts.
func splitLike(s *eager.Scope, g *eager.Handle, parts []*eager.Handle, axis *eager.Handle) []*eager.Handle {
	at, isStatic := staticInts(axis)
	sizes := make([]*eager.Handle, len(parts))
	for i, part := range parts {
		if isStatic {
			sizes[i] = sizeOf(s, part, at[0])
		} else {
			sizes[i] = execute(s, "GatherV2", shapeOf(s, part), frontAxes(s, axis, g), 0)
		}
	}
	return raw.SplitV(s, g, raw.Pack(s, sizes), castTo(s, axis, dense.Int32), len(parts))
}

// addDiagonals writes every version of the ops on diagonals with the last, which has the most operands.
func addDiagonals(t table) {
	// The band of the first versions is the main diagonal, and the second align every diagonal to the left.
	run := func(c *Call, op string, operands ...eager.Operand) *eager.Handle {
		if c.Node.Has("align") {
			return c.sibling(op, operands...)
		}
		return executeWith(c.S, op, "align", "LEFT_LEFT", operands...)
	}
	band := func(c *Call, input int) eager.Operand {
		if input < len(c.In) {
			return c.In[input]
		}
		return 0
	}
	t.add("MatrixDiag MatrixDiagV2 MatrixDiagV3", only(0, func(c *Call, g *eager.Handle) *eager.Handle {
		return run(c, "MatrixDiagPartV3", g, band(c, 1), 0)
	}))
	t.add("MatrixDiagPart MatrixDiagPartV2 MatrixDiagPartV3", only(0, func(c *Call, g *eager.Handle) *eager.Handle {
		return run(c, "MatrixSetDiagV3", zerosLike(c.S, c.In[0]), g, band(c, 1))
	}))
	t.add("MatrixSetDiag MatrixSetDiagV2 MatrixSetDiagV3", func(c *Call) []*eager.Handle {
		return partials{
			func() *eager.Handle { return run(c, "MatrixSetDiagV3", c.Up[0], zerosLike(c.S, c.In[1]), band(c, 2)) },
			func() *eager.Handle { return run(c, "MatrixDiagPartV3", c.Up[0], band(c, 2), 0) },
		}.of(c)
	})
}
