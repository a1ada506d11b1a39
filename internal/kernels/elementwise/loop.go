package elementwise

import (
	"github.com/tenon-ml/tenon/internal/broadcast"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// The costs of an element, in the units of ops.Call.For.
const (
	costVector     = 1
	costActivation = 2
	costScalar     = 6
	costFunction   = 100
)

// tile is the number of elements that a loop takes at once where it needs scratch memory.
const tile = 1024

// window is a tensor's elements from one of them on.
type window struct {
	t  *dense.Tensor
	at int
}

func elements[T any](w window, n int) []T { return dense.Data[T](w.t)[w.at:][:n] }

// loop computes n elements from as many of each operand that it has. out may be one of them.
type loop func(n int, out, x, y, z window)

func loop1[R, T any](op opcode, f func(op opcode, dst []R, x []T)) loop {
	return func(n int, out, x, _, _ window) { f(op, elements[R](out, n), elements[T](x, n)) }
}

func loop2[R, T any](op opcode, f func(op opcode, dst []R, x, y []T)) loop {
	return func(n int, out, x, y, _ window) { f(op, elements[R](out, n), elements[T](x, n), elements[T](y, n)) }
}

// over runs l on the elements [lo, hi) of a call whose operands are as long as its result.
func (l loop) over(c *ops.Call, lo, hi int) {
	last := len(c.In) - 1
	l(hi-lo, window{c.Out[0], lo}, window{c.In[0], lo}, window{c.In[min(1, last)], lo}, window{c.In[last], lo})
}

// spread returns the runner that applies body to the whole of the first result.
func spread(cost int, body func(c *ops.Call, lo, hi int)) ops.Runner {
	return func(c *ops.Call) error {
		if n := c.Out[0].Len(); n <= tile/4 {
			body(c, 0, n)
		} else {
			c.For(n, cost, body)
		}
		return nil
	}
}

// mapping returns the kernel of an op with one operand.
func mapping(cost int, l loop) ops.Kernel {
	return ops.Kernel{Shape: ops.SameShape, AnyRank: true, InPlace: true, Run: spread(cost, l.over)}
}

// alike returns the kernel of an op whose operands all have one shape.
func alike(cost int, l loop) ops.Kernel {
	return ops.Kernel{Shape: sameShapes, AnyRank: true, InPlace: true, Run: spread(cost, l.over)}
}

// unchanged is the kernel of an op that gives its operand back.
func unchanged() ops.Kernel { return ops.Kernel{Shape: ops.SameShape, AnyRank: true, View: true} }

// broadcasting returns the kernel of an op whose operands broadcast against each other.
func broadcasting(cost int, l loop) ops.Kernel {
	return ops.Kernel{InPlace: true, Shape: func(s *ops.Shapes) error {
		shape, err := broadcastShape(s)
		if err == nil && s.Binding() {
			s.Bind(stretch(cost, l, shape, inputShapes(s)...))
		}
		return err
	}}
}

// counting is like broadcasting, with a shortcut for the scalars that count a loop's turns.
func counting[R any](op opcode, f func(op opcode, dst []R, x, y []int32)) ops.Kernel {
	k := broadcasting(costScalar, loop2(op, f))
	rule, scalars := k.Shape, func(c *ops.Call) error {
		f(op, dense.Data[R](c.Out[0]), dense.Data[int32](c.In[0]), dense.Data[int32](c.In[1]))
		return nil
	}
	k.Shape = func(s *ops.Shapes) error {
		err := rule(s)
		if s.Binding() && s.In(0).Len() == 1 && s.In(1).Len() == 1 {
			s.Bind(scalars)
		}
		return err
	}
	return k
}

// broadcastShape sets and returns the shape that all the inputs broadcast to.
func broadcastShape(s *ops.Shapes) (dense.Shape, error) {
	shape := s.In(0)
	for i := 1; i < s.NumIn(); i++ {
		var ok bool
		if shape, ok = dense.Broadcast(shape, s.In(i)); !ok {
			return nil, ops.Invalidf("the operands' shapes must broadcast together, and are %v", inputShapes(s))
		}
	}
	s.Set(0, shape)
	if shape.Known() {
		// No plan may be made for a result whose length overflows.
		return shape, s.Afford(dense.Bool, shape)
	}
	return shape, nil
}

func inputShapes(s *ops.Shapes) []dense.Shape {
	shapes := make([]dense.Shape, s.NumIn())
	for i := range shapes {
		shapes[i] = s.In(i)
	}
	return shapes
}

// stretch returns the runner of l for operands of the given shapes, which broadcast to result.
func stretch(cost int, l loop, result dense.Shape, operands ...dense.Shape) ops.Runner {
	st := &stretcher{loop: l, cost: cost, length: result.Len()}
	for i, shape := range operands {
		if st.length > 0 && shape.Len() != st.length {
			st.plans[i] = broadcast.New(result, shape)
		}
	}
	if st.plans == [broadcast.MaxOperands]*broadcast.Plan{} {
		return spread(cost, l.over)
	}
	st.body = st.over
	return st.run
}

// stretcher runs a loop in tiles, for each of which it lays out the operands that are shorter than the result.
type stretcher struct {
	loop         loop
	cost, length int
	plans        [broadcast.MaxOperands]*broadcast.Plan // Nil for an operand that needs none.
	tiles        [broadcast.MaxOperands]tiles
	body         func(c *ops.Call, lo, hi int)
}

func (st *stretcher) run(c *ops.Call) error {
	for i, plan := range st.plans {
		if plan != nil {
			st.tiles[i].prepare(c)
		}
	}
	c.For(st.length, st.cost, st.body)
	return nil
}

func (st *stretcher) over(c *ops.Call, lo, hi int) {
	var in [broadcast.MaxOperands]window
	for at := lo; at < hi; at += tile {
		end := min(at+tile, hi)
		for i, operand := range c.In {
			switch plan := st.plans[i]; {
			case plan == nil:
				in[i] = window{operand, at}
			case at == lo || operand.Len() > 1:
				in[i] = st.tiles[i].get(c, operand.DType())
				plan.Expand(in[i].t, 0, operand, at, end)
			}
		}
		st.loop(end-at, window{c.Out[0], at}, in[0], in[1], in[2])
	}
}

// tiles is scratch memory of one dtype for each member of a team, which is made when the member first needs it.
type tiles []*dense.Tensor

// prepare must come before Call.For.
func (t *tiles) prepare(c *ops.Call) {
	if len(*t) < c.Team.Size() {
		*t = make(tiles, c.Team.Size())
	}
}

func (t tiles) get(c *ops.Call, dtype dense.DType) window {
	if t[c.Member] == nil {
		t[c.Member] = new(dense.Tensor)
		t[c.Member].Describe(dtype, dense.Shape{min(tile, c.Out[0].Len())})
		t[c.Member].Lodge(nil)
	}
	return window{t: t[c.Member]}
}

// checked is like broadcasting, with a test of the operands' values before each run.
func checked(cost int, l loop, check func(c *ops.Call) error) ops.Kernel {
	return ops.Kernel{InPlace: true, Shape: func(s *ops.Shapes) error {
		shape, err := broadcastShape(s)
		if err != nil || !s.Binding() {
			return err
		}
		run := stretch(cost, l, shape, inputShapes(s)...)
		s.Bind(func(c *ops.Call) error {
			if err := check(c); err != nil {
				return err
			}
			return run(c)
		})
		return nil
	}}
}

// commonShape returns what is known of the one shape that the listed inputs must have.
func commonShape(s *ops.Shapes, first, end int) (dense.Shape, error) {
	shape := s.In(first)
	for i := first + 1; i < end; i++ {
		merged, ok := shape.Merge(s.In(i))
		if !ok {
			return nil, ops.Invalidf("input %d (%s) must have the shape %v, and has %v", i, s.Name(i), shape, s.In(i))
		}
		shape = merged
	}
	return shape, nil
}

// sameShapes is the rule of an op whose inputs and output all have one shape.
func sameShapes(s *ops.Shapes) error {
	shape, err := commonShape(s, 0, s.NumIn())
	s.Set(0, shape)
	return err
}
