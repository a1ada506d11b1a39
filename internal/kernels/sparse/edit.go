package sparse

import (
	"cmp"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// editDistance gives the Levenshtein distances between the sequences along the last axis of two sparse tensors.
func editDistance(n *ops.Node) ops.Kernel {
	normalize := n.Bool("normalize")
	distance := ops.BySize(n.In[1], levenshtein[uint8], levenshtein[uint16], levenshtein[uint32], levenshtein[uint64],
		levenshtein[complex128], levenshtein[string], nil)
	if distance == nil {
		n.Unsupported(n.In[1])
	}
	return ops.Kernel{
		Shape: func(s *ops.Shapes) error {
			_, rank, err := cooSizes(s, 0, 1, 2)
			_, other, otherErr := cooSizes(s, 3, 4, 5)
			if err = cmp.Or(err, otherErr); err != nil || rank == dense.Unknown {
				return err
			}
			if rank < 2 || !dense.SizesAgree(rank, other) {
				return ops.Invalidf("hypothesis and truth must have one rank of at least 2, and have %d and %d",
					rank, other)
			}
			return nil
		},
		Run: func(c *ops.Call) error {
			sides := [2]coo{cooAt(c, 0), cooAt(c, 3)}
			shape := make(dense.Shape, sides[0].rank()-1)
			for _, side := range sides {
				sizes, err := side.sizes()
				if err = cmp.Or(err, side.checkBounds(), side.checkOrder()); err != nil {
					return err
				}
				for axis := range shape {
					shape[axis] = max(shape[axis], sizes[axis])
				}
			}
			out, err := c.Alloc(0, shape...)
			if err != nil {
				return err
			}
			var spans [2][2]int // The cells of each side's sequence.
			for at := range out.Len() {
				for i, side := range sides {
					spans[i][0] = spans[i][1]
					for spans[i][1] < side.cells && sequenceOf(side.at(spans[i][1]), shape) == at {
						spans[i][1]++
					}
				}
				edits := float64(distance(c, spans))
				if length := spans[1][1] - spans[1][0]; normalize && edits > 0 {
					edits /= float64(length)
				}
				out.SetFloat(at, edits)
			}
			return c.Stopped()
		},
	}
}

// sequenceOf returns the place, in a tensor of some shape, of the first elements of an index.
func sequenceOf(index []int64, shape dense.Shape) (at int) {
	for axis, size := range shape {
		at = at*size + int(index[axis])
	}
	return at
}

func levenshtein[T comparable](c *ops.Call, spans [2][2]int) int {
	a, b := dense.Data[T](c.In[1])[spans[0][0]:spans[0][1]], dense.Data[T](c.In[4])[spans[1][0]:spans[1][1]]
	if len(a) == 0 || len(b) == 0 {
		return len(a) + len(b)
	}
	costs := sequence(len(b) + 1)
	for i := 0; i < len(a) && c.Stopped() == nil; i++ {
		diagonal := costs[0]
		costs[0]++
		for j, item := range b {
			if item != a[i] {
				diagonal = 1 + min(diagonal, costs[j], costs[j+1])
			}
			costs[j+1], diagonal = diagonal, costs[j+1]
		}
	}
	return costs[len(b)]
}
