// Package plan runs compiled graphs.
//
// A [Function] keeps a plan for each set of input shapes that it meets: a flat list of instructions, with a place in
// one arena for each tensor whose shape is known. Each concurrent run has a workspace of its own, with the arena and
// the kernels' bindings, so that the steady state takes no lock and allocates only its results.
package plan

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/ops"
)

// plan is a graph for fixed input shapes, made flat. It never changes once it is made.
type plan struct {
	graph     *ir.Graph
	code      []instruction
	slots     []slot // By the ID of a value.
	loops     []span
	loans     []*loan
	arenaSize int
	footprint int  // The bytes of the arena and of the results whose shapes are known.
	open      bool // Some result's is not.
	homes     int  // How many buffers its other tensors share.
}

type opcode uint8

const (
	opRun     opcode = iota // Run kernel.
	opSection               // Make out[0] the part of in[0] that begins at the element arg.
	opJump                  // Go to arg, unless there is a flag in[0] and it is true.
	opReserve               // Do nothing, but begin the life of out[0].
	opBorrow                // Make out[0] the value of the loan arg.
	opReturn                // End the loan arg.
	opFail                  // End with the node's error.
)

type instruction struct {
	op      opcode
	arg     int
	node    *ir.Node
	kernel  *ops.Kernel
	in, out []*ir.Value
}

// span is a range of instructions, both ends included.
type span struct{ first, last int }

// slot says where a value's elements are.
type slot struct {
	value *ir.Value
	// owner is the slot whose memory this is, or is part of: itself, or the one that it is a view of. It is nil for
	// an input of the graph and for views of those.
	owner  *slot
	placed bool // It lies at a fixed place in the arena, offset bytes into its owner.
	offset int

	// These are an owner's.
	life span
	at   int // Its offset in the arena if it is placed, and otherwise its buffer.
}

func (s *slot) size() int { return s.value.Shape.Len() * s.value.DType.Size() }

// newPlan takes over a specialised graph.
func newPlan(g *ir.Graph, off []string) *plan {
	p := &plan{graph: g}
	spare := 0
	for n := range g.All() {
		spare += len(n.Next)
	}
	p.slots = make([]slot, g.NumValues, g.NumValues+spare)
	if !slices.Contains(off, "borrow") {
		p.loans = findLoans(g)
	}
	p.lowerBlock(g.Nodes, p.loans)
	p.measureLives()
	p.layOut(!slices.Contains(off, "in-place"))
	p.footprint = p.arenaSize
	for _, v := range g.Outputs {
		if v.Shape.Known() {
			p.footprint = dense.AddSizes(p.footprint, dense.SizeOf(v.DType, v.Shape))
		} else {
			p.open = true
		}
	}
	return p
}

// fits reports whether the plan was made for these inputs.
func (p *plan) fits(inputs []*dense.Tensor) bool {
	for i, v := range p.graph.Inputs {
		if !v.Shape.Equal(inputs[i].Shape()) {
			return false
		}
	}
	return true
}
