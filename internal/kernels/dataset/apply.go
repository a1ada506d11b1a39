package dataset

import (
	"runtime"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/status"
)

// mapping returns the cardinality of an op that maps each element, and what becomes of its function's errors:
// OUT_OF_RANGE ends the dataset, unless the op has promised to keep every element.
func mapping(r *recipe) (cardinality int, judge func(err error) error) {
	keepsAll := r.node.Bool("preserve_cardinality")
	if cardinality = unknown; keepsAll {
		cardinality = r.sources[0].cardinality
	}
	return cardinality, func(err error) error {
		switch {
		case status.CodeOf(err) != status.OutOfRange:
			return err
		case keepsAll:
			return ops.Invalidf("the function went out of range: %s", status.Message(err))
		}
		return nil
	}
}

func mapped(r *recipe) dataset {
	r.tunable("num_parallel_calls", 1)
	f := r.closure("f", "other_arguments")
	r.require(len(f.signature.Out) > 0, "the function must have a result")
	cardinality, judge := mapping(r)
	return each(r.sources[0], cardinality, func(c *cursor, e element) (element, error) {
		e, err := c.call(f, e)
		return e, judge(err)
	})
}

func scan(r *recipe) dataset {
	f, initial := r.closure("f", "other_arguments"), r.list("initial_state")
	r.require(len(f.signature.Out) > len(initial), "the function must return a state and an element")
	cardinality, judge := mapping(r)
	return dataset{cardinality: cardinality, start: func(c *cursor) puller {
		state := initial
		return each(r.sources[0], cardinality, func(c *cursor, e element) (element, error) {
			results, err := c.call(f, state, e)
			if err != nil {
				return nil, judge(err)
			}
			state = results[:len(initial)]
			return results[len(initial):], nil
		}).start(c)
	}}
}

func (t *traversal) test(predicate closure, e element) (bool, error) {
	results, err := t.call(predicate, e)
	if err != nil {
		return false, err
	}
	if len(results) != 1 || results[0].DType() != dense.Bool || results[0].Len() != 1 {
		return false, ops.Invalidf("the predicate must return one bool, and returned %v", results)
	}
	return dense.Data[bool](results[0])[0], nil
}

func filter(r *recipe) dataset {
	predicate := r.closure("predicate", "other_arguments")
	return dataset{cardinality: unknown, start: func(c *cursor) puller {
		in := c.open(r.sources[0])
		return func() (e element, err error) {
			for passed := false; !passed; {
				if e, err = in.next(); e != nil {
					passed, err = c.test(predicate, e)
				}
				if e == nil || err != nil {
					return nil, err
				}
			}
			return e, nil
		}
	}}
}

func takeWhile(r *recipe) dataset {
	predicate := r.closure("predicate", "other_arguments")
	return each(r.sources[0], unknown, func(c *cursor, e element) (element, error) {
		if passed, err := c.test(predicate, e); !passed {
			return nil, err
		}
		return e, nil
	})
}

// interleave takes a block of elements from each of several datasets in turn. A flat map has a cycle of one.
func interleave(r *recipe) dataset {
	r.tunable("num_parallel_calls", 1)
	f := r.closure("f", "other_arguments")
	length, block := r.tunable("cycle_length", runtime.GOMAXPROCS(0)), r.positive("block_length")
	r.require(len(f.signature.Out) == 1, "the function must return one dataset, and returns %v", f.signature.Out)
	return dataset{cardinality: unknown, start: func(c *cursor) puller {
		w := &weave{cursor: c, in: c.open(r.sources[0]), f: f, length: length, block: block}
		return w.advance
	}}
}

type weave struct {
	*cursor
	in            *cursor
	f             closure
	length, block int

	cycle         []*cursor // It grows to length. A place is nil between datasets.
	turn, taken   int
	active        int
	sourceIsSpent bool
}

func (w *weave) advance() (element, error) {
	for !w.sourceIsSpent || w.active > 0 {
		if w.turn == len(w.cycle) {
			w.cycle = append(w.cycle, nil)
		}
		switch current := w.cycle[w.turn]; {
		case current != nil:
			e, err := current.next()
			if e != nil {
				if w.taken++; w.taken == w.block {
					w.passOn()
				}
			}
			if e != nil || err != nil {
				return e, err
			}
			w.cycle[w.turn], w.active = nil, w.active-1
			w.passOn()
		case w.sourceIsSpent:
			w.length = len(w.cycle)
			w.passOn()
		default:
			if err := w.admit(); err != nil {
				return nil, err
			}
		}
	}
	return nil, nil
}

func (w *weave) passOn() { w.turn, w.taken = (w.turn+1)%w.length, 0 }

// admit fills the current place with the dataset of the source's next element.
func (w *weave) admit() error {
	e, err := w.in.next()
	if e == nil {
		w.sourceIsSpent = err == nil
		return err
	}
	if e, err = w.call(w.f, e); err != nil {
		return err
	}
	d, err := datasetIn(e[0])
	if err == nil {
		w.cycle[w.turn], w.active = w.open(d), w.active+1
	}
	return err
}
