package matmul

import (
	"cmp"
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
)

// The tensors of a contraction.
const (
	left = iota
	right
	result
)

// axis is an index of a contraction, with its stride in each tensor: zero if the tensor doesn't depend on it. An axis
// that the result lacks is summed over.
type axis struct {
	size   int
	stride [3]int
}

func (a axis) in(tensor int) bool { return a.stride[tensor] != 0 }

// own reports whether one operand has the axis, and the other lacks it.
func (a axis) own(operand int) bool { return a.in(operand) && !a.in(1-operand) }

// axesOf makes an axis of each label of non-empty tensors, unless its size is 1. Those of the result come first, from
// the outermost in. A label that a tensor repeats runs along its diagonal.
func axesOf(labels [3][]int, shapes [3]dense.Shape) []axis {
	var axes []axis
	var names []int
	for _, tensor := range [...]int{result, right, left} {
		for i, stride := range shapes[tensor].Strides() {
			if shapes[tensor][i] == 1 {
				continue
			}
			at := slices.Index(names, labels[tensor][i])
			if at < 0 {
				at, names = len(axes), append(names, labels[tensor][i])
				axes = append(axes, axis{size: shapes[tensor][i]})
			}
			axes[at].stride[tensor] += stride
		}
	}
	return axes
}

// continues reports whether inner and then outer run through a tensor as one axis would.
func continues(outer, inner axis, tensor int) bool {
	return outer.stride[tensor] == inner.size*inner.stride[tensor]
}

// merged joins the neighbours that are one axis in every tensor.
func merged(axes []axis) []axis {
	var joined []axis
	for _, a := range axes {
		last := len(joined) - 1
		if last >= 0 && continues(joined[last], a, left) && continues(joined[last], a, right) &&
			continues(joined[last], a, result) {
			joined[last] = axis{joined[last].size * a.size, a.stride}
		} else {
			joined = append(joined, a)
		}
	}
	return joined
}

// rearrangement is a copy between a tensor and a temporary one. Its axes have the source as left, and the destination
// as result.
type rearrangement struct {
	axes   []axis
	length int // Of the temporary tensor.
	tensor dense.Tensor
	home   dense.Buffer
}

// densify makes a tensor's strides dense in the order of the axes, and drops those that summed selects. It returns the
// copy between the old form and the new.
func densify(axes []axis, tensor int, summed func(axis) bool) *rearrangement {
	r := &rearrangement{length: 1}
	for i := len(axes) - 1; i >= 0; i-- {
		a := &axes[i]
		if !a.in(tensor) {
			continue
		}
		from, to := a.stride[tensor], 0
		if !summed(*a) {
			to, r.length = r.length, r.length*a.size
		}
		if a.stride[tensor] = to; tensor == result {
			from, to = to, from
		}
		r.axes = append(r.axes, axis{a.size, [3]int{left: from, result: to}})
	}
	slices.Reverse(r.axes)
	r.axes = merged(r.axes)
	return r
}

// arrangement is a contraction in the form of a batch of products.
type arrangement struct {
	rows, depth, columns axis
	batch                []axis
	swapped              bool              // The operands change places, after the copies.
	copies               [3]*rearrangement // Nil where a tensor is used in place.
}

// arrange finds the products in a contraction of two operands, and copies only what strides can't express.
func arrange(axes []axis) arrangement {
	var p arrangement
	lone := func(a axis) bool { return !a.in(result) && a.in(left) != a.in(right) }
	shared := slices.DeleteFunc(slices.Clone(axes), func(a axis) bool { return a.in(result) || lone(a) })
	for operand := range 2 {
		direct := !slices.ContainsFunc(axes, func(a axis) bool { return lone(a) && a.in(operand) })
		for i := 1; i < len(shared); i++ {
			direct = direct && continues(shared[i-1], shared[i], operand)
		}
		if !direct {
			p.copies[operand] = densify(axes, operand, lone)
		}
	}
	axes = slices.DeleteFunc(axes, func(a axis) bool { return a.stride == [3]int{} })
	kept := len(axes) - len(shared)
	p.depth, p.columns, p.rows = axis{size: 1}, axis{size: 1}, axis{size: 1}
	if len(shared) > 0 {
		p.depth = merged(axes[kept:])[0]
	}
	p.batch = axes[:kept]
	if slices.ContainsFunc(p.batch, func(a axis) bool { return a.own(right) }) {
		p.takeColumns()
	}
	p.takeRows()
	return p
}

// takeColumns makes the columns of the result's innermost axes, which must be adjacent and belong to one operand.
func (p *arrangement) takeColumns() {
	inner := p.batch[len(p.batch)-1]
	switch {
	case inner.stride[result] != 1 || inner.in(left) && inner.in(right):
		rank := func(a axis) int { return min(a.stride[right], 1) - 2*min(a.stride[left], a.stride[right], 1) }
		slices.SortStableFunc(p.batch, func(a, b axis) int { return cmp.Compare(rank(a), rank(b)) })
		p.copies[result] = densify(p.batch, result, func(axis) bool { return false })
	case inner.own(left):
		p.swapped = true
		swap := func(a *axis) { a.stride[left], a.stride[right] = a.stride[right], a.stride[left] }
		swap(&p.depth)
		for i := range p.batch {
			swap(&p.batch[i])
		}
	}
	p.batch = merged(p.batch)
	p.columns, p.batch = p.batch[len(p.batch)-1], p.batch[:len(p.batch)-1]
}

// takeRows makes the rows of the longest axis that only the left operand has.
func (p *arrangement) takeRows() {
	p.batch = merged(p.batch)
	best := -1
	for i, a := range p.batch {
		if a.own(left) && a.size >= p.rows.size {
			best, p.rows = i, a
		}
	}
	if best >= 0 {
		p.batch = slices.Delete(p.batch, best, best+1)
	}
}
