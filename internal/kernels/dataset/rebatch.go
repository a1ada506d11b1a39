package dataset

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
)

// remainder is the rows of a batch that have not been handed on yet.
type remainder struct {
	in        *cursor
	batch     element
	from, end int
}

// refill moves on to the next batch, and reports whether there is one.
func (r *remainder) refill() (bool, error) {
	e, err := r.in.next()
	if r.batch, r.from, r.end = e, 0, 0; e != nil {
		r.end, err = rowsOf(e)
	}
	return e != nil && err == nil, err
}

// await moves on until there is a row, and reports whether there is one.
func (r *remainder) await() (bool, error) {
	for r.from == r.end {
		if ok, err := r.refill(); !ok {
			return false, err
		}
	}
	return true, nil
}

// take returns at most n rows, as a batch.
func (r *remainder) take(n int) (element, int) {
	n = min(n, r.end-r.from)
	r.from += n
	return rows(r.batch, r.from-n, n), n
}

func unbatch(r *recipe) dataset {
	source, size := r.sources[0], dense.Unknown
	for _, shape := range source.structure().shapes {
		if shape.Rank() > 0 {
			size = max(size, shape[0])
		}
	}
	cardinality := source.cardinality
	switch {
	case cardinality < 0:
	case size > 0:
		cardinality = dense.MulSizes(cardinality, size)
	default:
		cardinality = unknown
	}
	return dataset{cardinality: cardinality, start: func(c *cursor) puller {
		rest := remainder{in: c.open(source)}
		return func() (element, error) {
			if ok, err := rest.await(); !ok {
				return nil, err
			}
			rest.from++
			return row(rest.batch, rest.from-1), nil
		}
	}}
}

// splitBatches cuts each batch into a piece for each replica. The last may be short or empty.
func splitBatches(r *recipe) dataset {
	replicas := r.positive("num_replicas")
	return dataset{cardinality: unknown, start: func(c *cursor) puller {
		rest, left := remainder{in: c.open(r.sources[0])}, 0
		return func() (element, error) {
			if left == 0 {
				if ok, err := rest.refill(); !ok {
					return nil, err
				}
				left = replicas
			}
			left--
			piece, _ := rest.take(ceilDiv(rest.end, replicas))
			return piece, nil
		}
	}}
}

// rebatch regroups the rows in batches whose sizes go round a list.
func rebatch(r *recipe) dataset {
	sizes, whole := r.operands[1].Ints(), r.flag("drop_remainder")
	r.require(r.operands[1].Rank() <= 1 && len(sizes) > 0 && slices.Min(sizes) >= 0,
		"batch_sizes must be a scalar or a vector, of sizes that are not negative, and is %v", sizes)
	return dataset{cardinality: unknown, start: func(c *cursor) puller {
		var pieces []element
		rest, turn, count, ended := remainder{in: c.open(r.sources[0])}, 0, 0, false
		return func() (element, error) {
			size := sizes[turn%len(sizes)]
			for count < size && !ended {
				ok, err := rest.await()
				if err != nil {
					return nil, err
				}
				if ended = !ok; ok {
					piece, n := rest.take(size - count)
					pieces, count = append(pieces, piece), count+n
				}
			}
			defer func() { pieces, turn, count = nil, turn+1, 0 }()
			switch {
			case ended && count == 0 || whole && count < size:
				return nil, nil
			case size == 0:
				return emptyBatch(declared(r.node))
			case len(pieces) == 1:
				return pieces[0], nil
			}
			return joinComponents(pieces, func(group []element, i int) (*dense.Tensor, error) {
				return joinRows(group, i, count, 1)
			})
		}
	}}
}

func emptyBatch(s structure) (element, error) {
	e := make(element, min(len(s.dtypes), len(s.shapes)))
	for i := range e {
		shape := dense.Shape{0}
		for axis := 1; axis < s.shapes[i].Rank(); axis++ {
			shape = append(shape, max(s.shapes[i][axis], 0))
		}
		var err error
		if e[i], err = dense.New(s.dtypes[i], shape); err != nil {
			return nil, err
		}
	}
	return e, nil
}
