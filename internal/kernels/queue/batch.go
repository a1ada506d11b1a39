package queue

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/kernels/strided"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/status"
)

// maxBatch bounds the items of one enqueue, of which a tensor without elements can claim any number.
const maxBatch = 1 << 24

func (q *queue) checkShape(component int, shape dense.Shape) error {
	if len(q.shapes) > 0 && !q.shapes[component].Compatible(shape) {
		return ops.Invalidf("component %d of queue %q has the shape %v, not %v",
			component, q.name, q.shapes[component], shape)
	}
	return nil
}

// single returns the one item that has the components.
func single(q *queue, components []*dense.Tensor) ([]item, error) {
	kept := make(item, len(components))
	for i, t := range components {
		if err := q.checkShape(i, t.Shape()); err != nil {
			return nil, err
		}
		kept[i] = t.Keep()
	}
	return []item{kept}, nil
}

// split returns an item for each row of the components.
func split(q *queue, components []*dense.Tensor) ([]item, error) {
	for i, t := range components {
		if t.Rank() == 0 || t.Shape()[0] != components[0].Shape()[0] {
			return nil, ops.Invalidf("all components must have one first dimension, and component %d has the shape %v",
				i, t.Shape())
		}
		if err := q.checkShape(i, t.Shape()[1:]); err != nil {
			return nil, err
		}
	}
	count := components[0].Shape()[0]
	if count > maxBatch {
		return nil, status.Errorf(status.ResourceExhausted, "%d items are enqueued at once, and the most is %d",
			count, maxBatch)
	}
	items := make([]item, count)
	for _, t := range components {
		batch, shape := t.Keep(), t.Shape()[1:].Clone()
		for row := range items {
			part := batch.Section(row*shape.Len(), shape)
			items[row] = append(items[row], &part)
		}
	}
	return items, nil
}

// join stacks each component of the items in an output, padded with zeros to the largest.
func join(c *ops.Call, q *queue, items []item) error {
	for i, declared := range q.shapes {
		shape := make(dense.Shape, len(declared))
		for axis, size := range declared {
			shape[axis] = max(size, 0)
			for _, it := range items {
				shape[axis] = max(shape[axis], it[i].Shape()[axis])
			}
		}
		out, err := c.Alloc(i, append([]int{len(items)}, shape...)...)
		if err != nil {
			return err
		}
		if q.pads {
			out.Zero()
		}
		for row, it := range items {
			strided.Corner(out, row*shape.Len(), shape, it[i])
		}
	}
	return nil
}
