package gradients

import (
	"math"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/op/raw"
)

// addRareOps adds ops that few models use, and that share nothing with a larger family.
func addRareOps(t table) {
	t.add("FractionalAvgPool FractionalMaxPool", recomputing(fractionalPool))
	t.add("ApproxTopK", only(0, func(c *Call, g *eager.Handle) *eager.Handle {
		s, x := c.S, c.In[0]
		axis, sizes := frontAxes(s, s.Handle(c.Node.Int("reduction_dimension")), x), shapeOf(s, x)
		numbered := raw.Range(s, 0, raw.Size(s, x), 1)
		starts := raw.GatherV2(s, raw.Reshape(s, numbered, sizes), []int{0}, axis)
		stride := raw.Prod(s, tailOf(s, sizes, raw.AddV2(s, axis, 1)), 0)
		places := raw.AddV2(s, starts, raw.Mul(s, c.Out[1], stride))
		return reshapeLike(s, raw.UnsortedSegmentSum(s, g, places, raw.Size(s, x)), x)
	}))
	// Each element gets the mean over its run of equal results.
	t.add("IsotonicRegression", only(0, func(c *Call, g *eager.Handle) *eager.Handle {
		s, count := c.S, raw.Size(c.S, g)
		starts := raw.GatherV2(s, reshapeLike(s, raw.Range(s, 0, count, 1), g), []int{0}, -1)
		runs := raw.AddV2(s, starts, c.Out[1])
		total := func(h *eager.Handle) *eager.Handle {
			return rowsAt(s, raw.UnsortedSegmentSum(s, h, runs, count), runs)
		}
		return castLike(s, raw.RealDiv(s, total(g), total(raw.OnesLike(s, g))), c.In[0])
	}))
	t.add("BandedTriangularSolve", bandedSolveRule)
	t.add("StatelessParameterizedTruncatedNormal", truncatedNormalRule)
}

// fractionalPool pools along the columns and then along the rows, within the bounds that the op drew.
func fractionalPool(s *eager.Scope, c *Call, in []*eager.Handle) ([]*eager.Handle, error) {
	x := raw.Transpose(s, in[0], []int{0, 3, 1, 2})
	for axis := 2; axis >= 1; axis-- {
		bounds := raw.ExpandDims(s, castTo(s, c.Out[axis], dense.Int32), 1)
		starts, ends := headOf(s, bounds, -1), tailOf(s, bounds, 1)
		if c.Node.Bool("overlapping") {
			ends = raw.Minimum(s, raw.AddV2(s, ends, 1), sizeOf(s, in[0], axis))
		}
		lengths := raw.Sub(s, ends, starts)
		places := raw.AddV2(s, starts, raw.Range(s, 0, raw.Max(s, lengths, []int{0, 1}), 1))
		windows := raw.GatherV2(s, x, raw.Minimum(s, places, raw.Sub(s, ends, 1)), 3) // A short one repeats its end.
		if c.Node.Op() == "FractionalMaxPool" {
			x = executeWith(s, "GatherV2", "batch_dims", 4, windows, raw.ArgMax(s, windows, 4), 4)
		} else {
			shares := raw.RealDiv(s, windows, castLike(s, lengths, x))
			x = raw.Sum(s, raw.SelectV2(s, raw.Less(s, places, ends), shares, 0), 4)
		}
		x = raw.Transpose(s, x, []int{0, 1, 3, 2})
	}
	return []*eager.Handle{raw.Transpose(s, x, []int{0, 2, 3, 1})}, nil
}

func bandedSolveRule(c *Call) []*eager.Handle {
	s, lower := c.S, c.Node.Bool("lower")
	flipped := raw.WithAdjoint(!c.Node.Bool("adjoint"))
	rhs := raw.BandedTriangularSolve(s, c.In[0], c.Up[0], raw.WithLower(lower), flipped)
	return partials{
		func() *eager.Handle {
			width := raw.Sub(s, sizeOf(s, c.In[0], -2), 1)
			band := vectorOf(s, 0, width)
			if lower {
				band = vectorOf(s, raw.Neg(s, width), 0)
			}
			// A lone diagonal comes without the axis of the bands.
			diagonals := executeWith(s, "MatrixDiagPartV3", "align", "LEFT_RIGHT", systemGradient(c, rhs), band, 0)
			sizes := joined(s, headOf(s, shapeOf(s, rhs), -2), tailOf(s, shapeOf(s, c.In[0]), -2))
			return sumLike(s, raw.Reshape(s, diagonals, sizes), c.In[0])
		},
		func() *eager.Handle { return sumLike(s, rhs, c.In[1]) },
	}.of(c)
}

// truncatedNormalRule holds a sample's quantile fixed. As in TensorFlow, the bounds are taken to move with the mean
// and the deviation.
func truncatedNormalRule(c *Call) []*eager.Handle {
	s, g, mean, deviation := c.S, c.Up[0], c.In[2], c.In[3]
	standard := func(h *eager.Handle) *eager.Handle { return raw.RealDiv(s, raw.Sub(s, h, mean), deviation) }
	low, high, sample := standard(c.In[4]), standard(c.In[5]), standard(c.Out[0])
	// Erfc is exact where it is small, so bounds in the upper tail are mirrored into the lower.
	scale := raw.SelectV2(s, raw.Greater(s, low, 0), s.HandleAs(1/math.Sqrt2, g.DType()), -1/math.Sqrt2)
	mass := func(from, to *eager.Handle) *eager.Handle {
		return raw.Sub(s, raw.Erfc(s, raw.Mul(s, to, scale)), raw.Erfc(s, raw.Mul(s, from, scale)))
	}
	ofBound := func(input int, bound, from, to *eager.Handle) func() *eager.Handle {
		return func() *eager.Handle {
			logRatio := raw.Mul(s, raw.Sub(s, raw.Square(s, sample), raw.Square(s, bound)), 0.5)
			share := raw.RealDiv(s, mass(from, to), mass(low, high))
			return sumLike(s, product(s, g, share, raw.Exp(s, logRatio)), c.In[input])
		}
	}
	return partials{
		nil, nil,
		func() *eager.Handle { return sumLike(s, g, mean) },
		func() *eager.Handle { return sumLike(s, raw.Mul(s, g, sample), deviation) },
		ofBound(4, low, sample, high), ofBound(5, high, low, sample),
	}.of(c)
}
