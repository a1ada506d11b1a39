package indexed

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

func gather(n *ops.Node) ops.Kernel {
	batchDims := 0
	if n.Has("batch_dims") {
		batchDims = n.Int("batch_dims")
	}
	return ops.Kernel{Shape: func(s *ops.Shapes) error {
		params, indices, axis, known := s.In(0), s.In(1), 0, true
		if s.NumIn() > 2 {
			if _, err := s.Dims(2, 0); err != nil {
				return err
			}
			axis, known = s.Int(2)
		}
		batch := batchDims
		if batch < 0 {
			batch += len(indices)
		}
		if !known {
			s.Set(0, dense.OfRank(len(params)-1+len(indices)-batch))
			return nil
		}
		axis, err := ops.Axis(axis, len(params))
		if err != nil {
			return err
		}
		out, err := GatherShape(params, indices, axis, batch)
		if err != nil {
			return err
		}
		if s.Set(0, out); s.Binding() {
			g := NewGatherer(n)
			s.Bind(func(c *ops.Call) error { return g.Gather(c, c.Out[0], c.In[0], c.In[1], axis, batch) })
		}
		return nil
	}}
}

// GatherShape returns the shape of a gather along an axis that is counted from the front. The shapes need ranks.
func GatherShape(params, indices dense.Shape, axis, batchDims int) (dense.Shape, error) {
	if batchDims < 0 || batchDims > min(axis, len(indices)) || axis >= len(params) {
		return nil, ops.Invalidf("params of shape %v can't be gathered along axis %d with batch_dims %d "+
			"by indices of shape %v", params, axis, batchDims, indices)
	}
	batch, ok := params[:batchDims].Merge(indices[:batchDims])
	if !ok {
		return nil, ops.Invalidf("params and indices must agree on their first %d sizes, and have the shapes %v and %v",
			batchDims, params, indices)
	}
	return slices.Concat(batch, params[batchDims:axis], indices[batchDims:], params[axis+1:]), nil
}

func gatherNd(n *ops.Node) ops.Kernel {
	ignoresBadIndices(n)
	return ops.Kernel{Shape: func(s *ops.Shapes) error {
		out, err := GatherNdShape(s.In(0), s.In(1))
		if err != nil {
			return err
		}
		if s.Set(0, out); s.Binding() {
			g := NewGatherer(n)
			s.Bind(func(c *ops.Call) error { return g.GatherNd(c, c.Out[0], c.In[0], c.In[1]) })
		}
		return nil
	}}
}

// GatherNdShape returns the shape of GatherNd's result. The shapes need ranks.
func GatherNdShape(params, indices dense.Shape) (dense.Shape, error) {
	last := len(indices) - 1
	switch {
	case len(params) == 0 || last < 0 || indices[last] > len(params):
		return nil, ops.Invalidf("the last axis of indices must list at most an index for each axis of params, "+
			"and their shapes are %v and %v", indices, params)
	case indices[last] == dense.Unknown:
		return dense.AnyShape(), nil
	case params.Len() == 0 && indices[:last].Len() > 0:
		return nil, ops.Invalidf("nothing can be gathered from params of shape %v", params)
	}
	return slices.Concat(indices[:last], params[indices[last]:]), nil
}

// Gatherer gathers without allocating, once it has seen the most indices. It is for one goroutine at a time.
type Gatherer struct {
	lenient bool
	body    func(c *ops.Call, lo, hi int)

	// The source is tables of size rows of width elements. Each batch has some tables, and its own picks positions.
	at                         positions
	dst, src                   *dense.Tensor
	tables, size, width, picks int
}

// NewGatherer returns a gatherer for the dtype of a node's first output.
func NewGatherer(n *ops.Node) *Gatherer {
	g := &Gatherer{lenient: ignoresBadIndices(n)}
	g.body = ops.BySize(n.Out[0], gatherBody[uint8], gatherBody[uint16], gatherBody[uint32], gatherBody[uint64],
		gatherBody[complex128], gatherBody[string], gatherBody[any])(g)
	return g
}

// Gather fills out, which has the shape that GatherShape gave.
func (g *Gatherer) Gather(c *ops.Call, out, params, indices *dense.Tensor, axis, batchDims int) error {
	if out.Len() == 0 {
		return nil
	}
	shape := params.Shape()
	if grid := shape[axis : axis+1]; !g.at.locate(indices, indices.Len(), grid) {
		return g.at.fault(indices, grid)
	}
	g.tables, g.size, g.width = shape[batchDims:axis].Len(), shape[axis], shape[axis+1:].Len()
	g.picks = indices.Shape()[batchDims:].Len()
	g.run(c, out, params)
	return nil
}

// GatherNd fills out, which has the shape that GatherNdShape gave.
func (g *Gatherer) GatherNd(c *ops.Call, out, params, indices *dense.Tensor) error {
	if out.Len() == 0 {
		return nil
	}
	shape, last := params.Shape(), indices.Rank()-1
	grid := shape[:indices.Shape()[last]]
	g.tables, g.size, g.width, g.picks = 1, grid.Len(), shape[len(grid):].Len(), indices.Shape()[:last].Len()
	if !g.at.locate(indices, g.picks, grid) && !g.lenient {
		return g.at.fault(indices, grid)
	}
	g.run(c, out, params)
	return nil
}

func (g *Gatherer) run(c *ops.Call, dst, src *dense.Tensor) {
	const perRow = 8
	g.dst, g.src = dst, src
	c.For(dst.Len()/g.width, g.width+perRow, g.body)
	g.dst, g.src = nil, nil
}

func gatherBody[T any](g *Gatherer) func(*ops.Call, int, int) {
	return func(_ *ops.Call, lo, hi int) {
		dst, src := dense.Data[T](g.dst), dense.Data[T](g.src)
		for table, pick := lo/g.picks, lo%g.picks; lo < hi; table, pick = table+1, 0 {
			count := min(g.picks-pick, hi-lo)
			takeRows(dst[lo*g.width:], src[table*g.size*g.width:], g.at[table/g.tables*g.picks+pick:][:count], g.width)
			lo += count
		}
	}
}

// takeRows gives zeros for the positions that are nowhere.
func takeRows[T any](dst, table []T, at []int, width int) {
	if width == 1 {
		var zero T
		for i, row := range at {
			if row == nowhere {
				dst[i] = zero
			} else {
				dst[i] = table[row]
			}
		}
		return
	}
	for i, row := range at {
		if line := dst[i*width:][:width]; row == nowhere {
			clear(line)
		} else {
			copy(line, table[row*width:])
		}
	}
}
