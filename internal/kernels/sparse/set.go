package sparse

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// sets is a tensor whose innermost rows are taken as sets.
type sets struct {
	outer  dense.Shape // The shape without its last dimension.
	values *dense.Tensor
	// rowOf is the row of each value, as an offset in outer. It never decreases.
	rowOf []int
}

func denseSets(t *dense.Tensor) (sets, error) {
	if t.Rank() < 2 {
		return sets{}, ops.Invalidf("sets must have a rank of 2 or more, and have the shape %v", t.Shape())
	}
	s, width := sets{t.Shape()[:t.Rank()-1], t, make([]int, t.Len())}, t.Shape()[t.Rank()-1]
	for i := range s.rowOf {
		s.rowOf[i] = i / width
	}
	return s, nil
}

func sparseSets(in []*dense.Tensor, validate bool) (sets, error) {
	_, rank, err := agreedSizes(in[0].Shape(), in[1].Shape(), in[2].Shape())
	if err != nil || rank < 2 {
		return sets{}, cmp.Or(err, ops.Invalidf("sets must have a rank of 2 or more, and have %d", rank))
	}
	t := cooOf(in[0], in[1], in[2])
	shape, err := t.sizes()
	if err == nil && validate {
		err = t.checkOrder()
	}
	if err != nil {
		return sets{}, err
	}
	outer := shape[:rank-1]
	rowOf, err := t.offsets(append(outer.Strides(), 0))
	if err != nil || slices.IsSorted(rowOf) {
		return sets{outer, t.values, rowOf}, err
	}
	order := t.sorted()
	slices.Sort(rowOf)
	return sets{outer, taken(t.values, order), rowOf}, nil
}

// member is an element of one of two operands.
type member struct {
	row, at int
	in      membership
}

// membership says which operands have an element.
type membership uint8

const (
	onlyA membership = 1 << iota
	onlyB
	both = onlyA | onlyB
)

// distinct returns each row's distinct elements in order, with their positions in values: a's and then b's.
func distinct(a, b sets) (members []member, values *dense.Tensor) {
	values = taken(a.values, slices.Repeat([]int{absent}, len(a.rowOf)+len(b.rowOf)))
	for k, operand := range [...]sets{a, b} {
		if len(operand.rowOf) > 0 {
			dense.Copy(values, len(members), operand.values, 0, len(operand.rowOf))
		}
		for _, row := range operand.rowOf {
			members = append(members, member{row, len(members), onlyA << k})
		}
	}
	var compare func(x, y member) int
	if values.DType() == dense.String {
		compare = byRowAndValue(dense.Data[string](values))
	} else {
		compare = byRowAndValue(int64s(values))
	}
	slices.SortFunc(members, compare)
	kept := members[:0]
	for _, m := range members {
		if last := len(kept) - 1; last >= 0 && compare(kept[last], m) == 0 {
			kept[last].in |= m.in
		} else {
			kept = append(kept, m)
		}
	}
	return kept, values
}

func byRowAndValue[T cmp.Ordered](values []T) func(x, y member) int {
	return func(x, y member) int {
		if x.row != y.row {
			return cmp.Compare(x.row, y.row)
		}
		return cmp.Compare(values[x.at], values[y.at])
	}
}

func setOperation(n *ops.Node) ops.Kernel {
	validate, name := n.Bool("validate_indices"), n.String("set_operation")
	wanted := map[string][]membership{
		"a-b": {onlyA}, "b-a": {onlyB}, "intersection": {both}, "union": {onlyA, onlyB, both},
	}[strings.ToLower(name)]
	if wanted == nil {
		n.Invalidf(`set_operation is %q, and must be "a-b", "b-a", "intersection" or "union"`, name)
	}
	read := func(in []*dense.Tensor) (sets, error) {
		if len(in) == 1 {
			return denseSets(in[0])
		}
		return sparseSets(in, validate)
	}
	second := 1
	if n.Op() == "SparseToSparseSetOperation" {
		second = 3
	}
	return ops.Kernel{
		Shape: func(s *ops.Shapes) error {
			rank := len(s.In(0))
			if second > 1 {
				rank = s.In(2).Len()
			}
			setSizes(s, dense.Unknown, rank)
			return nil
		},
		Run: func(c *ops.Call) error {
			a, errA := read(c.In[:second])
			b, errB := read(c.In[second:])
			if err := cmp.Or(errA, errB); err != nil {
				return err
			}
			if !a.outer.Equal(b.outer) {
				return ops.Invalidf("the operands must have as many sets, and have %v and %v", a.outer, b.outer)
			}
			members, values := distinct(a, b)
			members = slices.DeleteFunc(members, func(m member) bool { return !slices.Contains(wanted, m.in) })
			return emitSets(c, a.outer, members, values)
		},
	}
}

func emitSets(c *ops.Call, outer dense.Shape, members []member, values *dense.Tensor) error {
	rank := len(outer) + 1
	indices, err := allocInt64s(c, 0, len(members), rank)
	if err != nil {
		return err
	}
	picks, start, widest := make([]int, len(members)), 0, 0
	for i, m := range members {
		if m.row != members[start].row {
			start = i
		}
		index := indices[i*rank:][:rank]
		for d, row := rank-2, m.row; d >= 0; d-- {
			index[d], row = int64(row%outer[d]), row/outer[d]
		}
		index[rank-1], picks[i], widest = int64(i-start), m.at, max(widest, i-start+1)
	}
	if err := setTaken(c, 1, values, picks); err != nil {
		return err
	}
	return ops.SetInts(c, 2, append(outer.Clone(), widest))
}

func setSize(n *ops.Node) ops.Kernel {
	validate := n.Bool("validate_indices")
	return ops.Kernel{Run: func(c *ops.Call) error {
		s, err := sparseSets(c.In, validate)
		if err != nil {
			return err
		}
		out, err := c.Alloc(0, s.outer...)
		if err != nil {
			return err
		}
		out.Zero()
		members, _ := distinct(s, sets{})
		for _, m := range members {
			dense.Data[int32](out)[m.row]++
		}
		return nil
	}}
}
