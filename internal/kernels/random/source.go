package random

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/philox"
	"github.com/tenon-ml/tenon/internal/resource"
	"github.com/tenon-ml/tenon/status"
)

// TensorFlow's numbers for algorithms.
const (
	algorithmPhilox   = 1
	algorithmThreeFry = 2
	algorithmAuto     = 3
)

// source is where an op gets its stream: from seed attributes, a seed operand, a key and a counter, or a variable.
type source struct {
	state ops.State
	// shape is the input that gives the output's shape, and parameters the first after it and the source's own.
	shape, parameters int
	check             func(s *ops.Shapes) error
	// open returns the stream of one run, which may read that many blocks.
	open func(c *ops.Call, blocks uint64) (philox.Stream, error)
}

func sourceOf(n *ops.Node) source {
	input := func(name string) int {
		return slices.IndexFunc(n.Def.GetInputArg(), func(arg *pb.OpDef_ArgDef) bool { return arg.GetName() == name })
	}
	switch seed, key := input("seed"), input("key"); {
	case seed >= 0:
		return seedSource(seed)
	case key >= 0:
		return keySource(key)
	case input("resource") >= 0:
		return source{
			state: ops.Effect, shape: 2, parameters: 3, open: advance,
			check: func(s *ops.Shapes) error { return s.Ranks(0, 0) },
		}
	}
	shared := philox.NewShared(uint64(n.Int("seed")), uint64(n.Int("seed2")))
	return source{
		state: ops.ReadOnly, parameters: 1,
		check: func(*ops.Shapes) error { return nil },
		open:  func(_ *ops.Call, blocks uint64) (philox.Stream, error) { return shared.Reserve(blocks), nil },
	}
}

func (from source) outputShape(s *ops.Shapes) (dense.Shape, error) {
	if err := from.check(s); err != nil {
		return nil, err
	}
	return s.ShapeFrom(from.shape)
}

func wantShape(s *ops.Shapes, i int, shape ...int) error {
	if !s.In(i).Compatible(shape) {
		return ops.Invalidf("%s must have the shape %v, and has %v", s.Name(i), dense.Shape(shape), s.In(i))
	}
	return nil
}

func seedSource(at int) source {
	return source{
		state: ops.Pure, parameters: at + 1,
		check: func(s *ops.Shapes) error { return wantShape(s, at, 2) },
		open: func(c *ops.Call, _ uint64) (philox.Stream, error) {
			return philox.Scrambled(uint64(c.In[at].Int(0)), uint64(c.In[at].Int(1))), nil
		},
	}
}

func keySource(at int) source {
	return source{
		state: ops.Pure, parameters: at + 3,
		check: func(s *ops.Shapes) error {
			if counter, err := s.Dims(at+1, 1); err != nil || counter[0] == 0 || counter[0] == 1 {
				return ops.Invalidf("counter must be a vector of 2 elements or more, and has the shape %v", s.In(at+1))
			}
			if err := wantShape(s, at, 1); err != nil {
				return err
			}
			return wantShape(s, at+2)
		},
		open: func(c *ops.Call, _ uint64) (philox.Stream, error) {
			key, counter := dense.Data[uint64](c.In[at]), dense.Data[uint64](c.In[at+1])
			return philox.Stream{Key: key[0], Low: counter[0], High: counter[1]}, checkAlgorithm(c.In[at+2].Int(0))
		},
	}
}

func checkAlgorithm(algorithm int) error {
	if algorithm == algorithmPhilox || algorithm == algorithmAuto {
		return nil
	}
	return ops.Invalidf("the algorithm must be Philox (1) or automatic (3), and is %d", algorithm)
}

// advance returns the stream that the variable in input 0 holds, as counter and key, and moves the variable on.
func advance(c *ops.Call, blocks uint64) (stream philox.Stream, err error) {
	variable, ok := c.In[0].Boxed().(*resource.Variable)
	if !ok {
		return stream, ops.Invalidf("the generator's state must be a variable")
	}
	if c.In[1].Int(0) == algorithmThreeFry {
		return stream, status.Errorf(status.Unimplemented, "the generator uses ThreeFry, which only XLA has")
	}
	if err := checkAlgorithm(c.In[1].Int(0)); err != nil {
		return stream, err
	}
	err = variable.Update(func(t *dense.Tensor) error {
		if t.DType() != dense.Int64 || t.Rank() != 1 || t.Len() < 3 {
			return ops.Invalidf("the generator's state must be an int64 vector of 3 elements or more, and is %v", t)
		}
		state := dense.Data[uint64](t)
		stream = philox.Stream{Low: state[0], High: state[1], Key: state[2]}
		next := stream.Skipped(blocks)
		state[0], state[1] = next.Low, next.High
		return nil
	})
	return stream, err
}

func skip(n *ops.Node) ops.Kernel {
	reads := len(n.Out) > 0
	return ops.Kernel{
		State: ops.Effect, AnyRank: true,
		Shape: func(s *ops.Shapes) error {
			if reads {
				s.SetDims(0, 3)
			}
			return s.Ranks(0, 0, 0)
		},
		Run: func(c *ops.Call) error {
			stream, err := advance(c, dense.Data[uint64](c.In[2])[0]*reserved)
			if reads {
				copy(dense.Data[uint64](c.Out[0]), []uint64{stream.Low, stream.High, stream.Key})
			}
			return err
		},
	}
}

func keyAndCounter(*ops.Node) ops.Kernel {
	from := seedSource(0)
	return ops.Kernel{
		AnyRank: true,
		Shape: func(s *ops.Shapes) error {
			s.SetDims(0, 1)
			s.SetDims(1, 2)
			if s.NumOut() == 3 {
				s.SetDims(2)
			}
			return from.check(s)
		},
		Run: func(c *ops.Call) error {
			stream, err := from.open(c, 0)
			dense.Data[uint64](c.Out[0])[0] = stream.Key
			copy(dense.Data[uint64](c.Out[1]), []uint64{stream.Low, stream.High})
			if len(c.Out) == 3 {
				c.Out[2].SetInt(0, algorithmPhilox)
			}
			return err
		},
	}
}

func defaultAlgorithm(*ops.Node) ops.Kernel {
	return ops.Kernel{State: ops.Pure, Run: func(c *ops.Call) error {
		return c.Set(0, dense.Scalar[int32](algorithmPhilox))
	}}
}
