// Package collective has the ops in which several devices meet. They wait until the others come, their timeout passes
// or their run is cancelled, and let other runs of their model write state meanwhile.
package collective

import (
	"cmp"
	"math"
	"time"

	"github.com/tenon-ml/tenon/internal/collective"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/rendezvous"
	"github.com/tenon-ml/tenon/internal/resource"
	"github.com/tenon-ml/tenon/status"
)

// Register adds the family's ops.
func Register(r *ops.Registry) {
	r.Add("CollectiveReduce CollectiveReduceV2", reduce)
	r.Add("CollectiveGather CollectiveGatherV2", gather)
	r.Add("CollectiveBcastSend CollectiveBcastSendV2", send)
	r.Add("CollectiveBcastRecv CollectiveBcastRecvV2", receive)
	r.Add("CollectiveAllToAllV2", allToAll)
	r.Add("CollectiveAssignGroupV2", assignGroup)
	r.Add("CollectiveInitializeCommunicator", initializeCommunicator)
	r.Add("CollectiveReduceV3", reduceV3)
	r.Add("CollectiveAllToAllV3", allToAllV3)
}

// keys are a node's group size, group key and instance key: attributes in the first version of an op, and inputs in
// the second.
type keys struct {
	input int // The first of the three, or -1.
	fixed [3]int32
}

func keysOf(n *ops.Node) keys {
	for i := range n.In {
		if n.InArg(i).GetName() == "group_size" {
			return keys{input: i}
		}
	}
	k := keys{input: -1}
	for i, name := range []string{"group_size", "group_key", "instance_key"} {
		if k.fixed[i] = int32(n.Int(name)); int(k.fixed[i]) != n.Int(name) {
			n.Invalidf("%s is %d, which does not fit an int32", name, n.Int(name))
		}
	}
	return k
}

// size checks the keys, and returns the size of the group, which may be Unknown.
func (k keys) size(s *ops.Shapes) (int, error) {
	size, known := int(k.fixed[0]), true
	if k.input >= 0 {
		for i := range k.fixed {
			if err := s.Need(k.input + i); err != nil {
				return 0, err
			}
		}
		size, known = s.Int(k.input)
	}
	switch {
	case !known:
		return dense.Unknown, nil
	case size < 1:
		return 0, ops.Invalidf("group_size must be positive, and is %d", size)
	}
	return size, nil
}

// kernel completes op with the keys and the tensors of each call. shape gives the result's, from the group's size.
func kernel(n *ops.Node, op collective.Op, shape func(s *ops.Shapes, size int) (dense.Shape, error)) ops.Kernel {
	k := keysOf(n)
	op.Timeout, op.InOrder = timeout(n), n.String("communication_hint") == collective.InOrderHint
	hasInput := len(n.In) > 0 && k.input != 0
	return blocking(func(s *ops.Shapes) error {
		size, err := k.size(s)
		if err != nil {
			return err
		}
		result, err := shape(s, size)
		s.Set(0, result)
		return err
	}, func(c *ops.Call) error {
		op, values := op, k.fixed
		if k.input >= 0 {
			for i := range values {
				values[i] = int32(c.In[k.input+i].Int(0))
			}
		}
		op.Group, op.Instance = collective.Group{Size: values[0], Key: values[1]}, values[2]
		if hasInput {
			op.In = c.In[0]
		}
		return run(c.Env, op, c.Out[0])
	})
}

func blocking(shape func(s *ops.Shapes) error, run ops.Runner) ops.Kernel {
	return ops.Kernel{State: ops.Effect, AnyRank: true, Shape: shape, Run: run}
}

func timeout(n *ops.Node) time.Duration {
	const longest = math.MaxInt32 // Seconds.
	if seconds := float64(n.Float("timeout_seconds")); seconds > 0 {
		return max(time.Duration(min(seconds, longest)*float64(time.Second)), 1)
	}
	return 0
}

func run(env *ops.Env, op collective.Op, out *dense.Tensor) error {
	op.Device, op.Out = env.Device, out
	if frame := rendezvous.FrameOf(env.Context); !op.InOrder {
		op.Frame, op.Iteration = frame.ID, frame.Iteration
	}
	with := env.Collectives
	if with == nil {
		if op.Group.Size > 1 {
			return status.Errorf(status.FailedPrecondition,
				"the group has %d members, and this is the only device; use a context with more, or a cluster",
				op.Group.Size)
		}
		with = new(collective.Runtime)
	}
	turn := resource.TurnOf(env.Context)
	turn.Yield()
	return cmp.Or(with.Run(env.Context, &op), turn.Resume(env.Context))
}

func likeInput(s *ops.Shapes, _ int) (dense.Shape, error) { return s.In(0), nil }

func reduce(n *ops.Node) ops.Kernel {
	op := collective.Op{
		Kind: collective.Reduce, Merge: collective.Merge(n.String("merge_op")), Divide: n.String("final_op") == "Div",
	}
	if n.Has("subdiv_offsets") {
		op.Subdivisions = n.Ints("subdiv_offsets")
	} else if op.RingsPerDevice = max(n.Int("max_subdivs_per_device"), 0); n.Int("max_subdivs_per_device") == 0 {
		op.RingsPerDevice = 2 // TensorFlow's choice.
	}
	return kernel(n, op, likeInput)
}

func gather(n *ops.Node) ops.Kernel {
	return kernel(n, collective.Op{Kind: collective.Gather}, func(s *ops.Shapes, size int) (dense.Shape, error) {
		shape := s.In(0).Clone()
		switch {
		case !shape.HasRank():
		case len(shape) == 0:
			return nil, ops.Invalidf("the input is a scalar, and needs a first axis to be gathered along")
		case shape[0] == dense.Unknown || size == dense.Unknown:
			shape[0] = dense.Unknown
		default:
			shape[0] = dense.MulSizes(shape[0], size)
		}
		return shape, nil
	})
}

// declaredShape returns the shape attribute of the first version of a broadcast.
func declaredShape(n *ops.Node) dense.Shape {
	if !n.Has("shape") {
		return dense.AnyShape()
	}
	return n.Shape("shape")
}

func send(n *ops.Node) ops.Kernel {
	declared := declaredShape(n)
	return kernel(n, collective.Op{Kind: collective.Broadcast}, func(s *ops.Shapes, _ int) (dense.Shape, error) {
		if !declared.Compatible(s.In(0)) {
			return nil, ops.Invalidf("the input must have the declared shape %v, and has %v", declared, s.In(0))
		}
		return s.In(0), nil
	})
}

func receive(n *ops.Node) ops.Kernel {
	declared := declaredShape(n)
	return kernel(n, collective.Op{Kind: collective.Broadcast}, func(s *ops.Shapes, _ int) (dense.Shape, error) {
		if s.NumIn() > 0 {
			return s.ShapeFrom(3)
		}
		if !declared.Known() {
			return nil, ops.Invalidf("a receiver needs the whole shape, and has %v", declared)
		}
		return declared, nil
	})
}

func allToAll(n *ops.Node) ops.Kernel {
	return kernel(n, collective.Op{Kind: collective.AllToAll}, func(s *ops.Shapes, size int) (dense.Shape, error) {
		return s.In(0), checkRows(s.In(0), size)
	})
}

func checkRows(shape dense.Shape, size int) error {
	if shape.HasRank() && (len(shape) == 0 || !shape[:1].Compatible(dense.Shape{size})) {
		return ops.Invalidf("the input must have a row for each of %d members, and has the shape %v", size, shape)
	}
	return nil
}

func assignGroup(*ops.Node) ops.Kernel {
	shape := func(s *ops.Shapes) error { return cmp.Or(s.Ranks(2, 0, 0), ops.Scalars(s)) }
	return ops.Kernel{State: ops.Pure, AnyRank: true, Shape: shape, Run: func(c *ops.Call) error {
		devices, size, wanted := c.In[0].Ints(), c.In[0].Shape()[1], c.In[1].Int(0)
		for i, device := range devices {
			switch key := int32(c.In[2].Int(0) + i/size); {
			case key == 0:
				return ops.Invalidf("base_key %d gives group %d the key 0, which is reserved", c.In[2].Int(0), i/size)
			case device < 0 || device >= len(devices):
				return ops.Invalidf("group_assignment must hold devices in [0, %d), and has %d", len(devices), device)
			case device == wanted:
				c.Out[0].SetInt(0, size)
				c.Out[1].SetInt(0, int(key))
				return nil
			}
		}
		return ops.Invalidf("device_index %d is not in group_assignment", wanted)
	}}
}
