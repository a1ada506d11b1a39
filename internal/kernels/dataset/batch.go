package dataset

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/kernels/strided"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/status"
)

func batch(r *recipe) dataset { return batched(r, r.sources[0], stack) }

func mapAndBatch(r *recipe) dataset { return batched(r, new(mapped(r)), stack) }

// batched returns what join makes of component i of each group of elements.
func batched(r *recipe, source *dataset, join func(group []element, i int) (*dense.Tensor, error)) dataset {
	size, whole, cardinality := r.positive("batch_size"), r.flag("drop_remainder"), source.cardinality
	r.tunable("num_parallel_calls", 1)
	switch {
	case cardinality > 0 && whole:
		cardinality /= size
	case cardinality > 0:
		cardinality = ceilDiv(cardinality, size)
	}
	return dataset{cardinality: cardinality, start: func(c *cursor) puller {
		var group []element
		in := c.open(source)
		return func() (element, error) {
			if err := in.fill(&group, size); err != nil || len(group) == 0 || whole && len(group) < size {
				return nil, err
			}
			defer func() { group = nil }()
			return joinComponents(group, join)
		}
	}}
}

func joinComponents(group []element, join func(group []element, i int) (*dense.Tensor, error)) (element, error) {
	sameType := func(a, b *dense.Tensor) bool { return a.DType() == b.DType() }
	for _, e := range group {
		if !slices.EqualFunc(e, group[0], sameType) {
			return nil, ops.Invalidf("the elements %v and %v can't be in one batch", group[0], e)
		}
	}
	joined := make(element, len(group[0]))
	for i := range joined {
		var err error
		if joined[i], err = join(group, i); err != nil {
			return nil, err
		}
	}
	return joined, nil
}

func stack(group []element, i int) (*dense.Tensor, error) {
	return joinRows(group, i, len(group), 0)
}

// joinRows copies component i of the elements into a tensor of n rows. Their shapes must agree from an axis onwards.
func joinRows(group []element, i, n, from int) (*dense.Tensor, error) {
	first := group[0][i]
	out, err := dense.New(first.DType(), dense.WithRows(n, first.Shape()[from:]))
	if err != nil {
		return nil, err
	}
	at := 0
	for _, e := range group {
		if !e[i].Shape()[from:].Equal(first.Shape()[from:]) {
			return nil, ops.Invalidf("component %d has the shapes %v and %v in one batch; use a padded batch",
				i, first.Shape(), e[i].Shape())
		}
		dense.Copy(out, at, e[i], 0, e[i].Len())
		at += e[i].Len()
	}
	return out, nil
}

func paddedBatch(r *recipe) dataset {
	shapes, fillers := r.list("padded_shapes"), r.list("padding_values")
	r.require(len(shapes) == len(fillers), "there are %d padded_shapes and %d padding_values", len(shapes), len(fillers))
	for i := range min(len(shapes), len(fillers)) {
		r.require(shapes[i].Rank() == 1 && fillers[i].Rank() == 0 && slices.Min(append(shapes[i].Ints(), 0)) >= -1,
			"component %d needs a vector of sizes and a scalar to pad with, and has %v and %v", i, shapes[i], fillers[i])
	}
	return batched(r, r.sources[0], func(group []element, i int) (*dense.Tensor, error) {
		if len(group[0]) != len(fillers) || group[0][i].DType() != fillers[i].DType() {
			return nil, ops.Invalidf("the elements %v can't be padded with %v", group[0], fillers)
		}
		return stackPadded(group, i, shapes[i].Ints(), fillers[i])
	})
}

func stackPadded(group []element, i int, limits dense.Shape, filler *dense.Tensor) (*dense.Tensor, error) {
	box := make(dense.Shape, len(limits))
	for _, e := range group {
		shape := e[i].Shape()
		if len(shape) != len(limits) {
			return nil, ops.Invalidf("component %d has the shape %v, and can't be padded to %v", i, shape, limits)
		}
		for axis, limit := range limits {
			if box[axis] = max(box[axis], limit, shape[axis]); limit >= 0 && shape[axis] > limit {
				return nil, status.Errorf(status.DataLoss, "component %d has the shape %v, which exceeds the padded shape %v",
					i, shape, limits)
			}
		}
	}
	out, err := dense.New(filler.DType(), dense.WithRows(len(group), box))
	if err != nil {
		return nil, err
	}
	out.Fill(filler, 0)
	for k, e := range group {
		strided.Corner(out, k*box.Len(), box, e[i])
	}
	return out, nil
}

// window returns a dataset for each component of each run of elements.
func window(r *recipe) dataset {
	size, shift, stride, whole := r.positive("size"), r.positive("shift"), r.positive("stride"), r.flag("drop_remainder")
	source := r.sources[0]
	span, cardinality := dense.AddSizes(dense.MulSizes(size-1, stride), 1), source.cardinality
	switch {
	case cardinality > 0 && whole:
		cardinality = ceilDiv(max(cardinality-span+1, 0), shift)
	case cardinality > 0:
		cardinality = ceilDiv(cardinality, shift)
	}
	return dataset{cardinality: cardinality, start: func(c *cursor) puller {
		var held []element
		in, passed := c.open(source), 0 // The next window begins at held[passed].
		return func() (element, error) {
			if err := in.fill(&held, dense.AddSizes(passed, span)); err != nil {
				return nil, err
			}
			held = held[min(passed, len(held)):]
			if passed = shift; len(held) == 0 || whole && len(held) < span {
				return nil, nil
			}
			run, windows := held[:min(span, len(held))], make(element, len(held[0]))
			for k := range windows {
				part := counted(ceilDiv(len(run), stride), func(i int) element { return run[i*stride][k : k+1] })
				windows[k] = dense.Box(dense.Variant, &part)
			}
			return windows, nil
		}
	}}
}
