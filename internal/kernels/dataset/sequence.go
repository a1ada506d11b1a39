package dataset

import (
	"math"
	"slices"
	"sync/atomic"

	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/status"
)

func unchanged(r *recipe) dataset {
	r.require(r.int("buffer_size", 0) >= autotune, "buffer_size must not be negative, unless it is AUTOTUNE")
	return dataset{cardinality: r.sources[0].cardinality, start: r.sources[0].start}
}

func repeat(r *recipe) dataset { return repeated(r.sources[0], r.int("count", 0)) }

// repeated goes on for ever if count is negative, unless a pass is empty.
func repeated(source *dataset, count int) dataset {
	cardinality := source.cardinality
	switch n := cardinality; {
	case count == 0 || n == 0:
		cardinality = 0
	case count < 0:
		cardinality = infinite
	case n > math.MaxInt/count:
		cardinality = unknown
	case n > 0:
		cardinality = n * count
	}
	return dataset{cardinality: cardinality, start: func(c *cursor) puller {
		var in *cursor
		passes, empty := 0, false
		return func() (element, error) {
			for count < 0 && !empty || passes < count {
				fresh := in == nil
				if fresh {
					in = c.open(source)
				}
				if e, err := in.next(); e != nil || err != nil {
					return e, err
				}
				in, passes, empty = nil, passes+1, fresh
			}
			return nil, nil
		}
	}}
}

func take(r *recipe) dataset {
	source, count := r.sources[0], r.int("count", 0)
	cardinality := source.cardinality
	if count >= 0 && (cardinality == infinite || cardinality > count) {
		cardinality = count
	}
	return dataset{cardinality: cardinality, start: func(c *cursor) puller {
		in, taken := c.open(source), 0
		return func() (element, error) {
			if taken == count {
				return nil, nil
			}
			e, err := in.next()
			if e != nil {
				taken++
			}
			return e, err
		}
	}}
}

func skip(r *recipe) dataset {
	source, count := r.sources[0], r.int("count", 0)
	if count < 0 {
		d := counted(0, nil)
		d.cardinality = min(source.cardinality, 0)
		return d
	}
	return everyNth(source, count, 1, nil)
}

func shard(r *recipe) dataset {
	shards, index := r.positive("num_shards"), r.int("index", 0)
	r.require(index >= 0 && index < shards, "index must be from 0 to %d, and is %d", shards-1, index)
	var ifEmpty error
	if r.node.Bool("require_non_empty") {
		ifEmpty = ops.Invalidf("there are fewer files than the %d workers; split the data, or shard by DATA", shards)
	}
	return everyNth(r.sources[0], index, shards, ifEmpty)
}

// everyNth returns the elements from the position first, a stride apart. If there are none, it fails with ifEmpty.
func everyNth(source *dataset, first, stride int, ifEmpty error) dataset {
	cardinality := source.cardinality
	if cardinality > 0 {
		cardinality = ceilDiv(max(cardinality-max(first, 0), 0), stride)
	}
	return dataset{cardinality: cardinality, start: func(c *cursor) puller {
		in, gap, atEnd := c.open(source), first, ifEmpty
		return func() (element, error) {
			for ; ; gap-- {
				switch e, err := in.next(); {
				case err != nil:
					return nil, err
				case e == nil:
					err, atEnd = atEnd, nil
					return nil, err
				case gap == 0:
					gap, atEnd = stride-1, nil
					return e, nil
				}
			}
		}
	}}
}

func ceilDiv(a, b int) int { return a/b + min(a%b, 1) }

func zip(r *recipe) dataset {
	cardinality := infinite
	for _, source := range r.sources {
		if n := source.cardinality; cardinality == infinite || n != infinite && n < cardinality {
			cardinality = n
		}
	}
	return dataset{cardinality: cardinality, start: func(c *cursor) puller {
		ins := make([]*cursor, len(r.sources))
		for i, source := range r.sources {
			ins[i] = c.open(source)
		}
		return func() (joined element, fault error) {
			for _, in := range ins {
				e, err := in.next() // The others move on after an error too, so that they stay in step.
				if e == nil && err == nil {
					return nil, fault
				}
				if joined = append(joined, e...); fault == nil {
					fault = err
				}
			}
			if fault != nil {
				return nil, fault
			}
			return joined, nil
		}
	}}
}

func concatenate(r *recipe) dataset {
	first, second := r.sources[0], r.sources[1]
	r.fail(structure{dtypes: first.structure().dtypes}.admit(second.structure()))
	cardinality := first.cardinality + second.cardinality
	switch {
	case first.cardinality == infinite || second.cardinality == infinite:
		cardinality = infinite
	case min(first.cardinality, second.cardinality, cardinality) < 0:
		cardinality = unknown
	}
	return dataset{cardinality: cardinality, start: func(c *cursor) puller {
		in, rest := c.open(first), second
		return func() (element, error) {
			e, err := in.next()
			if e == nil && err == nil && rest != nil {
				in, rest = c.open(rest), nil
				return in.next()
			}
			return e, err
		}
	}}
}

// cache keeps the elements of the first pass that reaches the end.
func cache(r *recipe) dataset {
	if name := r.text("filename"); name != "" {
		r.fail(status.Errorf(status.Unimplemented, "a dataset can't be cached in the file %q; cache it in memory", name))
	}
	source := r.sources[0]
	var whole atomic.Pointer[[]element]
	return dataset{cardinality: source.cardinality, start: func(c *cursor) puller {
		if kept := whole.Load(); kept != nil {
			return counted(len(*kept), func(i int) element { return (*kept)[i] }).start(c)
		}
		var seen []element
		in := c.open(source)
		return func() (element, error) {
			e, err := in.next()
			if e != nil {
				seen = append(seen, e)
			}
			if err == nil && (e == nil || len(seen) == source.cardinality) {
				whole.CompareAndSwap(nil, new(slices.Clip(seen)))
			}
			return e, err
		}
	}}
}

func ignoreErrors(r *recipe) dataset {
	return dataset{cardinality: unknown, start: func(c *cursor) puller {
		in := c.open(r.sources[0])
		return func() (element, error) {
			for {
				if e, err := in.next(); err == nil || c.env.Context.Err() != nil {
					return e, err
				}
			}
		}
	}}
}

func assertCardinality(r *recipe) dataset {
	want := r.int("cardinality", 0)
	return dataset{cardinality: want, start: func(c *cursor) puller {
		in, seen := c.open(r.sources[0]), 0
		return func() (element, error) {
			e, err := in.next()
			if e != nil {
				seen++
			}
			if err == nil && (e == nil && seen != want || want >= 0 && seen > want) {
				c.close()
				return nil, status.Errorf(status.FailedPrecondition,
					"the dataset was declared to have the cardinality %d, and has given %d elements", want, seen)
			}
			return e, err
		}
	}}
}
