package parse

import (
	"fmt"
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// cells are the features of one column of a batch: one for each record, or for each step of each record.
type cells struct {
	features      []feature
	records       int
	ends          []int // For a sequence, how many steps there are up to the end of each record.
	total, widest int   // Of the features' numbers of values.
}

// span returns the range of a record's features.
func (x *cells) span(c *column, record int) (lo, hi int) {
	switch {
	case !c.sequence:
		return record, record + 1
	case record == 0:
		return 0, x.ends[0]
	default:
		return x.ends[record-1], x.ends[record]
	}
}

// longest returns the most steps that a record has.
func (x *cells) longest(c *column) (steps int) {
	for record := range x.records {
		lo, hi := x.span(c, record)
		steps = max(steps, hi-lo)
	}
	return steps
}

// faultf returns an error about feature i.
func (x *cells) faultf(c *column, i int, format string, args ...any) error {
	fault := fmt.Sprintf(format, args...)
	if !c.sequence {
		return ops.Invalidf("record %d: the feature %q %s", i, c.key, fault)
	}
	record, _ := slices.BinarySearch(x.ends, i+1)
	first, _ := x.span(c, record)
	return ops.Invalidf("record %d: step %d of the feature list %q %s", record, i-first, c.key, fault)
}

func (x *cells) write(call *ops.Call, c *column) error {
	switch {
	case c.layout != denseLayout:
	case c.sequence:
		return x.writeSteps(call, c)
	case c.padded:
		return x.writePadded(call, c)
	default:
		return x.writeFixed(call, c)
	}
	values, err := call.Alloc(c.values, x.total)
	if err != nil {
		return err
	}
	at := 0
	for i := range x.features {
		x.features[i].decode(values, at)
		at += x.features[i].count
	}
	if c.layout == sparseLayout {
		return x.writeIndices(call, c)
	}
	return x.writeSplits(call, c)
}

func (x *cells) writeFixed(call *ops.Call, c *column) error {
	out, defaults, size := call.Out[c.values], call.In[c.defaults], c.shape.Len()
	for i := range x.features {
		switch f := &x.features[i]; {
		case f.dtype == dense.Invalid && defaults.Len() == 0:
			return x.faultf(c, i, "is missing, and has no default")
		case f.dtype == dense.Invalid:
			dense.Copy(out, i*size, defaults, 0, size)
		case f.count != size:
			return x.faultf(c, i, "needs %d values for the shape %v, and has %d", size, c.shape, f.count)
		default:
			f.decode(out, i*size)
		}
	}
	return nil
}

func (x *cells) writePadded(call *ops.Call, c *column) error {
	size := c.shape.Len()
	for i, f := range x.features {
		if f.count > 0 && (size == 0 || f.count%size != 0) {
			return x.faultf(c, i, "needs a multiple of %d values for rows of shape %v, and has %d",
				size, c.shape, f.count)
		}
	}
	out, err := call.Alloc(c.values, c.denseShape(call.In[0].Shape(), x.widest/max(size, 1))...)
	if err != nil {
		return err
	}
	out.Fill(call.In[c.defaults], 0)
	for i := range x.features {
		x.features[i].decode(out, i*x.widest)
	}
	return nil
}

func (x *cells) writeSteps(call *ops.Call, c *column) error {
	size, longest := c.shape.Len(), x.longest(c)
	for i, f := range x.features {
		if f.count != size {
			return x.faultf(c, i, "needs %d values for the shape %v, and has %d", size, c.shape, f.count)
		}
	}
	out, err := call.Alloc(c.values, c.denseShape(call.In[0].Shape(), longest)...)
	if err != nil {
		return err
	}
	out.Zero()
	for record := range x.records {
		lo, hi := x.span(c, record)
		for i := lo; i < hi; i++ {
			x.features[i].decode(out, (record*longest+i-lo)*size)
		}
		for _, lengths := range c.others {
			call.Out[lengths].SetInt(record, hi-lo)
		}
	}
	return nil
}

func (x *cells) writeIndices(call *ops.Call, c *column) error {
	shape, batched := dense.Data[int64](call.Out[c.others[1]]), call.In[0].Rank() == 1
	rank := len(shape)
	indices, err := call.Alloc(c.others[0], x.total, rank)
	if err != nil {
		return err
	}
	out := dense.Data[int64](indices)
	place := func(index []int64, record, step, position int) {
		if index[rank-1] = int64(position); batched {
			index[0] = int64(record)
		}
		if c.sequence {
			index[rank-2] = int64(step)
		}
	}
	for record := range x.records {
		lo, hi := x.span(c, record)
		for i := lo; i < hi; i++ {
			for position := range x.features[i].count {
				place(out, record, i-lo, position)
				out = out[rank:]
			}
		}
	}
	place(shape, x.records, x.longest(c), x.widest)
	return nil
}

func (x *cells) writeSplits(call *ops.Call, c *column) (err error) {
	splits, batched := call.Out[c.others[0]], call.In[0].Rank() == 1
	splits.Zero()
	switch {
	case c.sequence:
		for record := 0; batched && record < x.records; record++ {
			splits.SetInt(record+1, x.ends[record])
		}
		if splits, err = call.Alloc(c.others[1], len(x.features)+1); err != nil {
			return err
		}
		splits.SetInt(0, 0)
	case !batched:
		return nil
	}
	end := 0
	for i, f := range x.features {
		end += f.count
		splits.SetInt(i+1, end)
	}
	return nil
}
