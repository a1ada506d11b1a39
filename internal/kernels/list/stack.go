package list

import (
	"sync"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/status"
)

// tensorStack carries the values of a TensorFlow 1 loop to its gradient. It lives for one run.
type tensorStack struct {
	dtype dense.DType
	limit int // Negative for none.

	mu     sync.Mutex
	items  []*dense.Tensor
	closed bool
	gone   bool
}

// Reset implements resource.Resetter: the stack's step has ended.
func (s *tensorStack) Reset() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	had := !s.gone
	s.items, s.gone = nil, true
	return had
}

func newStack(n *ops.Node) ops.Kernel {
	dtype := n.Type("elem_type")
	return ops.Kernel{AnyRank: true, Shape: ops.Scalars, Run: func(c *ops.Call) (err error) {
		s := &tensorStack{dtype: dtype, limit: -1}
		if len(c.In) > 0 {
			s.limit, err = scalar(c.In[0], "max_size")
		}
		dense.Data[any](c.Out[0])[0] = s
		return err
	}}
}

// onStack returns a runner that has the open stack in input 0 to itself.
func onStack(use func(c *ops.Call, s *tensorStack) error) ops.Runner {
	return func(c *ops.Call) error {
		s, ok := c.In[0].Boxed().(*tensorStack)
		if !ok {
			return ops.Invalidf("input 0 is not the handle of a stack")
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.gone {
			return status.Errorf(status.NotFound, "the stack ended with its step")
		}
		if s.closed {
			return status.Errorf(status.Aborted, "the stack has been closed")
		}
		return use(c, s)
	}
}

func stackPush(*ops.Node) ops.Kernel {
	return ops.Kernel{
		AnyRank: true,
		Shape: func(s *ops.Shapes) error {
			s.Set(0, s.In(1))
			return nil
		},
		Run: onStack(func(c *ops.Call, s *tensorStack) error {
			switch t := c.In[1]; {
			case t.DType() != s.dtype:
				return ops.Invalidf("a stack of %v can't hold %v", s.dtype, t.DType())
			case len(s.items) == s.limit:
				return ops.Invalidf("the stack is full, at %d items", s.limit)
			default:
				s.items = append(s.items, t.Keep())
				c.Out[0].CopyFrom(t)
				return nil
			}
		}),
	}
}

func stackPop(*ops.Node) ops.Kernel {
	return ops.Kernel{Run: onStack(func(c *ops.Call, s *tensorStack) error {
		last := len(s.items) - 1
		if last < 0 {
			return ops.Invalidf("the stack is empty")
		}
		top := s.items[last]
		s.items[last], s.items = nil, s.items[:last]
		return c.Set(0, top)
	})}
}

func stackClose(*ops.Node) ops.Kernel {
	return ops.Kernel{Run: onStack(func(_ *ops.Call, s *tensorStack) error {
		s.items, s.closed = nil, true
		return nil
	})}
}
