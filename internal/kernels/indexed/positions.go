package indexed

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// nowhere is the position of an index that is out of range.
const nowhere = -1

// positions is reusable memory for the row-major positions that tuples of indices name.
type positions []int

// locate sets p to the positions of count tuples, each with an index for every axis of grid. It reports whether
// all are in range.
func (p *positions) locate(indices *dense.Tensor, count int, grid dense.Shape) bool {
	*p = slices.Grow((*p)[:0], count)[:count]
	var bad int
	switch indices.DType() {
	case dense.Int32:
		bad = flatten(*p, dense.Data[int32](indices), grid)
	case dense.Int64:
		bad = flatten(*p, dense.Data[int64](indices), grid)
	case dense.Int16:
		bad = flatten(*p, dense.Data[int16](indices), grid)
	case dense.Uint16:
		bad = flatten(*p, dense.Data[uint16](indices), grid)
	case dense.Int8:
		bad = flatten(*p, dense.Data[int8](indices), grid)
	default:
		bad = flatten(*p, dense.Data[uint8](indices), grid)
	}
	return bad == 0
}

// fault returns the error about the first tuple that locate found out of range.
func (p positions) fault(indices *dense.Tensor, grid dense.Shape) error {
	first := slices.Index(p, nowhere) * len(grid)
	place := indices.Shape().Strides()
	for d, stride := range place {
		place[d] = first / stride % indices.Shape()[d]
	}
	if len(grid) == 1 {
		return ops.Invalidf("indices%v = %d is not in [0, %d)", dense.Shape(place), indices.Int(first), grid[0])
	}
	tuple := indices.Section(first, dense.Shape{len(grid)})
	return ops.Invalidf("indices%v = %v is outside the sizes %v", dense.Shape(place[:len(place)-1]), tuple.Ints(), grid)
}

// flatten returns how many tuples are out of range.
func flatten[I dense.Integer](out []int, indices []I, grid []int) (bad int) {
	if len(grid) == 1 {
		size := uint64(grid[0])
		for i, index := range indices[:len(out)] {
			if out[i] = int(index); uint64(index) >= size {
				out[i] = nowhere
				bad++
			}
		}
		return bad
	}
	for i := range out {
		at := 0
		for d, index := range indices[i*len(grid):][:len(grid)] {
			if uint64(index) >= uint64(grid[d]) {
				at = nowhere
				bad++
				break
			}
			at = at*grid[d] + int(index)
		}
		out[i] = at
	}
	return bad
}

// ignoresBadIndices reports whether a node skips indices that are out of range, where others fail.
func ignoresBadIndices(n *ops.Node) bool {
	if !n.Has("bad_indices_policy") {
		return false
	}
	policy := n.String("bad_indices_policy")
	if !slices.Contains([]string{"", "DEFAULT", "ERROR", "IGNORE"}, policy) {
		n.Invalidf("bad_indices_policy must be DEFAULT, ERROR or IGNORE, and is %q", policy)
	}
	return policy == "IGNORE"
}
