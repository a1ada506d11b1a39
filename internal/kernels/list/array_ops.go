package list

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/kernels/indexed"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/status"
)

func newArray(n *ops.Node) ops.Kernel {
	dtype, shape := n.Type("dtype"), n.Shape("element_shape")
	grows, consumed := n.Bool("dynamic_size"), n.Bool("clear_after_read")
	uniform := n.Has("identical_element_shapes") && n.Bool("identical_element_shapes")
	return ops.Kernel{AnyRank: true, Shape: handleShapes, Run: func(c *ops.Call) error {
		a := &tensorArray{dtype: dtype, shape: shape, grows: grows, consumed: consumed, uniform: uniform}
		size, err := scalar(c.In[0], "size")
		if err == nil {
			err = a.grow(c, size)
		}
		if err != nil {
			return err
		}
		return setHandle(c, a)
	}}
}

// onArray returns the kernel of an op that has the open array in input 0 to itself. Its elements must be of dtype,
// unless that is Invalid.
//
// Even the ops that write are ReadOnly: an array doesn't outlive its run, and the flow operands give the order.
func onArray(dtype dense.DType, rule func(*ops.Shapes) error, use func(*ops.Call, *tensorArray) error) ops.Kernel {
	return ops.Kernel{State: ops.ReadOnly, AnyRank: true, Shape: rule, Run: func(c *ops.Call) error {
		a, err := arrayOf(c.In[0])
		if err != nil {
			return err
		}
		a.mu.Lock()
		defer a.mu.Unlock()
		switch {
		case a.gone:
			return status.Errorf(status.NotFound, "the tensor array ended with its step")
		case a.closed:
			return ops.Invalidf("the tensor array has been closed")
		case dtype != dense.Invalid && dtype != a.dtype:
			return ops.Invalidf("want a tensor array of %v, got one of %v", dtype, a.dtype)
		}
		return use(c, a)
	}}
}

// arrayWriter is onArray for an op that passes on the flow in its last input.
func arrayWriter(dtype dense.DType, write func(c *ops.Call, a *tensorArray) error) ops.Kernel {
	rule := func(s *ops.Shapes) error {
		s.Set(0, s.In(s.NumIn()-1))
		return nil
	}
	return onArray(dtype, rule, func(c *ops.Call, a *tensorArray) error {
		c.Out[0].CopyFrom(c.In[len(c.In)-1])
		return write(c, a)
	})
}

func arrayGrad(n *ops.Node) ops.Kernel {
	source := n.String("source")
	return onArray(dense.Invalid, handleShapes, func(c *ops.Call, a *tensorArray) error {
		var prefix dense.Shape
		if len(c.In) > 2 {
			if prefix = c.In[2].Ints(); !prefix.Known() {
				return ops.Invalidf("shape_to_prepend must have no negative size, and is %v", []int(prefix))
			}
		}
		return setHandle(c, a.gradient(source, prefix, indexed.AddTo))
	})
}

func arrayWrite(n *ops.Node) ops.Kernel {
	return arrayWriter(n.In[2], func(c *ops.Call, a *tensorArray) error {
		index, err := scalar(c.In[1], "index")
		if err != nil {
			return err
		}
		return a.write(c, index, c.In[2])
	})
}

func arrayScatter(n *ops.Node) ops.Kernel {
	return arrayWriter(n.In[2], func(c *ops.Call, a *tensorArray) error {
		return eachRow(c.In[2].Keep(), c.In[1], a.writer(c))
	})
}

func arraySplit(n *ops.Node) ops.Kernel {
	return arrayWriter(n.In[1], func(c *ops.Call, a *tensorArray) error {
		if pieces := c.In[2].Len(); pieces < len(a.elements) || pieces > len(a.elements) && !a.grows {
			return ops.Invalidf("a tensor array of %d elements can't be given %d pieces", len(a.elements), pieces)
		}
		return eachPiece(c.In[1].Keep(), c.In[2], a.writer(c))
	})
}

func arrayRead(n *ops.Node) ops.Kernel {
	return onArray(n.Out[0], nil, func(c *ops.Call, a *tensorArray) error {
		index, err := scalar(c.In[1], "index")
		if err != nil {
			return err
		}
		t, err := a.take(index)
		if err != nil {
			return err
		}
		return c.Set(0, t)
	})
}

func arrayGather(n *ops.Node) ops.Kernel {
	declared := n.Shape("element_shape")
	rule := func(s *ops.Shapes) error {
		if !s.Binding() {
			s.Set(0, withFirst(s.In(1).Len(), declared))
		}
		return nil
	}
	return onArray(n.Out[0], rule, func(c *ops.Call, a *tensorArray) error {
		shape, err := merge(a.shape, declared)
		if err != nil {
			return err
		}
		a.shape = shape
		rows := make([]*dense.Tensor, c.In[1].Len())
		for i, index := range dense.Data[int32](c.In[1]) {
			if rows[i], err = a.take(int(index)); err != nil {
				return err
			}
			if shape, err = merge(shape, rows[i].Shape()); err != nil {
				return err
			}
		}
		if !shape.Known() {
			return openShape(shape)
		}
		out, err := c.Alloc(0, withFirst(len(rows), shape)...)
		for i := 0; i < len(rows) && err == nil; i++ {
			dense.Copy(out, i*shape.Len(), rows[i], 0, shape.Len())
		}
		return err
	})
}

func openShape(shape dense.Shape) error {
	return status.Errorf(status.Unimplemented, "there are no elements, and their shape %v leaves sizes open", shape)
}

func arrayConcat(n *ops.Node) ops.Kernel {
	declared := n.Shape("element_shape_except0")
	rule := func(s *ops.Shapes) error {
		s.Set(0, withFirst(dense.Unknown, declared))
		s.SetDims(1, dense.Unknown)
		return nil
	}
	return onArray(n.Out[0], rule, func(c *ops.Call, a *tensorArray) (err error) {
		rest, pieces, lengths := declared, make([]*dense.Tensor, len(a.elements)), make([]int, len(a.elements))
		for i := range pieces {
			if pieces[i], err = a.take(i); err != nil {
				return err
			}
			if pieces[i].Rank() == 0 {
				return ops.Invalidf("element %d is a scalar, which can't be concatenated", i)
			}
			if rest, err = merge(rest, pieces[i].Shape()[1:]); err != nil {
				return err
			}
			lengths[i] = pieces[i].Shape()[0]
		}
		if !rest.Known() {
			return openShape(rest)
		}
		return concatItems(c, lengths, rest, func(i int) (dense.Tensor, bool) { return *pieces[i], true })
	})
}

func arraySize(*ops.Node) ops.Kernel {
	return onArray(dense.Invalid, ops.Scalars, func(c *ops.Call, a *tensorArray) error {
		c.Out[0].SetInt(0, len(a.elements))
		return nil
	})
}

func arrayClose(*ops.Node) ops.Kernel {
	return onArray(dense.Invalid, nil, func(_ *ops.Call, a *tensorArray) error {
		a.elements, a.closed = nil, true
		return nil
	})
}
