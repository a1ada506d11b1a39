package dataset

import (
	"math"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/status"
)

func fromTensors(r *recipe) dataset {
	r.fail(declared(r.node).admit(structureOf(r.operands)))
	return counted(1, func(int) element { return r.operands })
}

func fromSlices(r *recipe) dataset {
	rows, err := rowsOf(r.operands)
	if r.fail(err); err == nil {
		got := structureOf(r.operands)
		for i := range got.shapes {
			got.shapes[i] = got.shapes[i][1:]
		}
		r.fail(declared(r.node).admit(got))
	}
	return counted(rows, func(i int) element { return row(r.operands, i) })
}

// rowsOf returns the first dimension of the components.
func rowsOf(e element) (int, error) {
	for _, t := range e {
		if t.Rank() == 0 || t.Shape()[0] != e[0].Shape()[0] {
			return 0, ops.Invalidf("all components must have one first dimension, and they are %v", e)
		}
	}
	return e[0].Shape()[0], nil
}

func row(e element, i int) element {
	parts := make(element, len(e))
	for k, t := range e {
		shape := t.Shape()[1:]
		parts[k] = new(t.Section(i*shape.Len(), shape))
	}
	return parts
}

// rows returns n rows of each component, from row i.
func rows(e element, i, n int) element {
	parts := make(element, len(e))
	for k, t := range e {
		shape := t.Shape()[1:]
		parts[k] = new(t.Section(i*shape.Len(), dense.WithRows(n, shape)))
	}
	return parts
}

func fromRange(r *recipe) dataset {
	start, stop, step, dtype := r.int("start", 0), r.int("stop", 0), r.int("step", 1), declared(r.node).dtypes[0]
	r.require(step != 0, "step must not be 0")
	r.require(dtype.IsFloat() || dtype.IsInteger(), "a range can't have elements of %v", dtype)
	var count uint64 // The differences wrap around, and are right as unsigned numbers.
	switch {
	case step > 0 && stop > start:
		count = uint64(stop-start-1)/uint64(step) + 1
	case step < 0 && stop < start:
		count = uint64(start-stop-1)/uint64(-step) + 1
	}
	d := counted(int(min(count, math.MaxInt)), func(i int) element {
		t := new(dense.Tensor)
		t.Describe(dtype, nil)
		if t.Lodge(nil); dtype.IsFloat() {
			t.SetFloat(0, float64(start+i*step))
		} else {
			t.SetInt(0, start+i*step)
		}
		return element{t}
	})
	if stop == math.MaxInt { // This is how a counter, and so enumerate, says that it has no end.
		d.cardinality = infinite
	}
	return d
}

// generator calls one function for a state, another for each element until that is out of range, and then a third.
func generator(r *recipe) dataset {
	begin, next := r.closure("init_func", "init_func_other_args"), r.closure("next_func", "next_func_other_args")
	finish := r.closure("finalize_func", "finalize_func_other_args")
	return dataset{cardinality: unknown, start: func(c *cursor) puller {
		var state element
		return func() (e element, err error) {
			if state == nil {
				if state, err = c.call(begin); err != nil {
					return nil, err
				}
			}
			if e, err = c.call(next, state); status.CodeOf(err) == status.OutOfRange {
				_, err = c.call(finish, state)
				c.close()
			}
			return e, err
		}
	}}
}
