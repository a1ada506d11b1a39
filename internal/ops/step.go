package ops

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/pool"
	"github.com/tenon-ml/tenon/status"
)

// Output is where a step puts a result.
type Output struct {
	Tensor *dense.Tensor // The header, which the step fills in unless Placed.
	DType  dense.DType
	Shape  dense.Shape   // What later steps rely on.
	Placed bool          // The header already has its shape and memory.
	Home   *dense.Buffer // Otherwise the memory to use, or nil for the heap.
}

// maxRemembered is the most elements of an operand that a step compares, to see whether its binding still holds.
const maxRemembered = 256

// Step is a kernel tied to the headers of its operands and results. It binds the kernel at the first run, and again
// when a shape or a value that the rule used has changed. It is for one goroutine at a time.
type Step struct {
	kernel *Kernel
	call   Call
	shapes Shapes
	values []*dense.Tensor // Copies of the operands whose values the rule used.

	run    Runner
	bound  bool
	varies bool // Some operand's shape is not known beforehand, or the rule used a value that isn't.
	placed bool // Every output is.
	large  bool // Some output counts towards the memory limit.
}

// NewStep returns a step that reads the headers in operands, of which in is known. Those of constants may be nil.
// It takes over the three slices.
func NewStep(k *Kernel, in []Info, operands []*dense.Tensor, outputs []Output) *Step {
	s := &Step{kernel: k, placed: true}
	s.call = Call{In: operands, Out: make([]*dense.Tensor, len(outputs)), outputs: outputs,
		made: make([]bool, len(outputs))}
	s.shapes = Shapes{in: in, operands: operands, uses: make([]use, len(in), len(in)+1)}
	for i, out := range outputs {
		s.call.Out[i] = out.Tensor
		s.placed = s.placed && out.Placed
	}
	for _, info := range in {
		s.varies = s.varies || !info.Shape.Known()
	}
	return s
}

// Run computes the outputs. It lets a kernel's panic through: see Recover.
func (s *Step) Run(env *Env, team *pool.Team) error {
	if !s.bound || s.varies && s.changed() {
		s.shapes.env = env
		if err := s.bind(); err != nil {
			return err
		}
	}
	c := &s.call
	c.Env, c.Team = env, team
	if s.placed && s.run != nil {
		return s.run(c)
	}
	if err := s.allocate(); err != nil {
		return err
	}
	if s.run != nil {
		if err := s.run(c); err != nil {
			return err
		}
	}
	for i, made := range c.made {
		if !made {
			if err := c.Stopped(); err != nil {
				return err
			}
			return status.Errorf(status.Internal, "the kernel did not make output %d", i)
		}
	}
	return nil
}

func (s *Step) changed() bool {
	for i, operand := range s.call.In {
		switch in := &s.shapes.in[i]; {
		case in.Const != nil:
		case !in.Shape.Equal(operand.Shape()):
			return true
		case s.shapes.uses[i]&usedValue != 0 && (s.values[i] == nil || !dense.Identical(s.values[i], operand)):
			return true
		}
	}
	return false
}

func (s *Step) bind() error {
	s.bound = false
	shapes, k := &s.shapes, s.kernel
	clear(shapes.uses)
	for i := range shapes.in {
		if in := &shapes.in[i]; in.Const == nil {
			in.Shape, in.List = s.call.In[i].Shape(), nil
		}
	}
	if err := shapes.apply(k); err != nil {
		return err
	}
	for i := range shapes.in {
		s.settle(i)
	}
	empty := k.State == Pure && len(shapes.out) > 0
	s.large = false
	for i, out := range shapes.out {
		if out.Shape.Known() {
			s.large = s.large || dense.SizeOf(out.DType, out.Shape) >= leastMetered
			if err := s.call.claim(i, out.Shape); err != nil {
				return err
			}
		}
		empty = empty && out.Shape.Known() && out.Shape.Len() == 0
	}
	if s.run = shapes.run; s.run == nil {
		s.run = k.Run
	}
	switch s.run = metered(k, s.run); {
	case empty:
		s.run = nil
	case s.run == nil && !k.View:
		return status.Errorf(status.Internal, "the shape rule bound no runner")
	}
	s.bound = true
	return nil
}

// settle acts on how the rule used input i.
func (s *Step) settle(i int) {
	switch in, uses := s.shapes.in[i], s.shapes.uses[i]; {
	case uses&takenConstant != 0:
		s.call.In[i] = new(dense.Tensor)
		s.call.In[i].Describe(in.DType, in.Shape)
	case in.Const != nil:
		s.call.In[i] = in.Const.Tensor()
	case uses&usedValue != 0:
		if s.varies = true; s.values == nil {
			s.values = make([]*dense.Tensor, len(s.call.In))
		}
		if s.values[i] = nil; s.call.In[i].Len() <= maxRemembered {
			s.values[i] = s.call.In[i].Clone()
		}
	}
}

func (s *Step) allocate() error {
	c := &s.call
	for i := range c.outputs {
		out, shape := &c.outputs[i], s.shapes.out[i].Shape
		c.made[i] = out.Placed || shape.Known()
		switch {
		case out.Placed || !c.made[i]:
		case i == 0 && s.kernel.View:
			if shape.Len() != c.In[0].Len() {
				return Invalidf("%v can't be viewed as %v", c.In[0].Shape(), shape)
			}
			out.Tensor.View(c.In[0], shape)
		default:
			if s.large {
				if err := c.spendOn(out, shape); err != nil {
					return err
				}
			}
			out.Tensor.Describe(out.DType, shape)
			out.Tensor.Lodge(out.Home)
		}
	}
	return nil
}

// Eval runs a kernel once. The results are Heap tensors, or for a View have their operand's owner.
func Eval(k *Kernel, env *Env, team *pool.Team, operands ...*dense.Tensor) (results []*dense.Tensor, err error) {
	defer Recover(&err)
	if len(operands) != len(k.Node.In) {
		return nil, Invalidf("%s takes %d inputs, and got %d", k.Node.Op(), len(k.Node.In), len(operands))
	}
	in := make([]Info, len(operands))
	for i, t := range operands {
		if t.DType() != k.Node.In[i] {
			return nil, Invalidf("input %d of %s must be %v, and is %v", i, k.Node.Op(), k.Node.In[i], t.DType())
		}
		in[i] = Info{DType: t.DType(), Shape: t.Shape()}
	}
	step := NewStep(k, in, operands, HeapOutputs(k.Node.Out))
	if err := step.Run(env, team); err != nil {
		return nil, err
	}
	return step.call.Out, step.call.Stopped()
}

// HeapOutputs returns new outputs of any shape, whose memory comes from the heap.
func HeapOutputs(dtypes []dense.DType) []Output {
	return convert(dtypes, func(dtype dense.DType) Output {
		return Output{Tensor: new(dense.Tensor), DType: dtype, Shape: dense.AnyShape()}
	})
}

// Kernel returns what the step runs.
func (s *Step) Kernel() *Kernel { return s.kernel }

// Settled reports whether the operands' shapes alone, as the step was made for, decide those of all its results.
func (s *Step) Settled() bool {
	return s.bound && !s.varies && !slices.ContainsFunc(s.shapes.out, func(out Info) bool { return !out.Shape.Known() })
}
