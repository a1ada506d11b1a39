package ops

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
)

// Builder makes the kernel of a node, and reports faults through the node.
type Builder func(n *Node) Kernel

// Runner computes the outputs of a call.
type Runner func(c *Call) error

// Kernel is a node's code. Plans share it, so Shape and Run must be safe for concurrent use.
type Kernel struct {
	// Shape checks the operands' shapes and gives the outputs'. It may meet Unknown sizes, and must then say only
	// what is certain. Outputs that it doesn't set, and all if it is nil, are left to Call.Alloc or Call.Set.
	Shape func(s *Shapes) error
	// Run may be nil if Shape binds a runner, or for a View. Neither runs if the op is Pure and Shape found every
	// output to be empty.
	Run Runner

	// View says that output 0 is input 0's elements under the shape that Shape gives. Run, if any, only checks.
	View bool
	// InPlace says that output 0 may have the very buffer of any input with as many elements of its dtype.
	InPlace bool
	// AnyRank says that Shape also takes inputs of unknown rank. Otherwise it isn't called for them.
	AnyRank bool
	// State says how the op depends on more than its operands.
	State State

	// Node is what the kernel was built from. The registry sets it.
	Node *Node
}

// State is a kernel's relation to what outlives a run.
type State uint8

const (
	// Declared leaves it to the signature: Effect if that is stateful or has references, and Pure otherwise.
	Declared State = iota
	// Pure ops can be folded, merged and dropped.
	Pure
	// ReadOnly ops give different results over time, but change no resource: reads, look-ups, random numbers.
	ReadOnly
	// Handle ops give the same resource whenever they run in one Env. They run at compile time, unless they have
	// an input that is not a constant.
	Handle
	// Effect ops change a resource, or act on the world.
	Effect
)

// Writes reports whether running k may change a resource that it is given.
func (k *Kernel) Writes() bool {
	return k.State == Effect && slices.Contains(k.Node.In, dense.Resource)
}

// For returns k completed as the kernel of n, or the fault that n holds.
func (k Kernel) For(n *Node) (*Kernel, error) {
	if n.err != nil {
		return nil, n.err
	}
	if k.Node = n; k.State == Declared {
		k.State = Pure
		if n.Def.GetIsStateful() || slices.Contains(n.In, dense.Resource) {
			k.State = Effect
		}
	}
	return &k, nil
}

// SameShape is the rule of an op whose first output has the shape of its first input. It suits AnyRank.
func SameShape(s *Shapes) error {
	s.Set(0, s.In(0))
	return nil
}

// Scalars is the rule of an op whose outputs are all scalars. It suits AnyRank.
func Scalars(s *Shapes) error {
	for i := range s.NumOut() {
		s.SetDims(i)
	}
	return nil
}

// Epilogue is what a fused float32 kernel applies to each result x in channel c, the last axis:
//
//	Activation(clamp(x·scale[c] + shift[c] + residual))
//
// The operands that it has follow the op's own, in the order scale, shift, residual. The first two have an element
// for each channel, and the last as many as the output.
type Epilogue struct {
	Scale, Shift, Residual bool
	Clamp                  bool
	Low, High              float32
	Activation             func(dst, src []float32) // May be nil. dst may be src.
}

// Operands returns the positions of the epilogue's operands after an op's own inputs, and -1 for those it lacks.
func (e Epilogue) Operands(own int) (scale, shift, residual int) {
	next := func(present bool) int {
		if !present {
			return -1
		}
		own++
		return own - 1
	}
	return next(e.Scale), next(e.Shift), next(e.Residual)
}
