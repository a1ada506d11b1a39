package dataflow

import (
	"strings"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/kernels"
	"github.com/tenon-ml/tenon/internal/rendezvous"
)

// kind says what a unit does.
type kind uint8

const (
	computing kind = iota // Runs a segment.
	blocking              // Runs a segment of one op, which may wait.
	sending
	receiving
	feeding
	fetching
	switching
	merging
	entering
	exiting
	repeating  // NextIteration.
	triggering // ControlTrigger.
)

func kindOf(op string) kind {
	switch strings.TrimPrefix(op, "Ref") {
	case "_Send", "_HostSend", "Send":
		return sending
	case "_Recv", "_HostRecv", "Recv":
		return receiving
	case "Switch", "_SwitchN":
		return switching
	case "Merge":
		return merging
	case "Enter":
		return entering
	case "Exit":
		return exiting
	case "NextIteration":
		return repeating
	case "ControlTrigger":
		return triggering
	case "StatefulPartitionedCall", "BatchFunction": // They say that they communicate, and do only if their bodies do.
		return computing
	}
	if kernels.Registry().Blocks(op) {
		return blocking
	}
	return computing
}

// unit is a node of the scheduler. It never changes once the graph is cut.
type unit struct {
	kind  kind
	label *ir.Node // For errors and observers.
	edges []edge

	index    int // Among its loop's units.
	first    int // Where its operands begin among those of its loop.
	operands int
	waits    int // The edges that must arrive before it runs. For a Merge, only the control edges.
	choices  int // A Merge is dead when so many of its operands are.

	segment  *segment
	key      rendezvous.Key
	dtype    dense.DType // What a receive expects.
	branches int         // A switch's.
	inner    *loop       // What an Enter leads into.
	constant bool        // An Enter serves every pass.
	result   int         // Which one a fetch gives.
}

// control stands for a port or an operand at the ends of a control edge.
const control = -1

type edge struct {
	port    int
	to      *unit
	operand int
}

// loop is a frame of the graph, or the outside of all of them.
type loop struct {
	name            string
	parallel        int
	units, operands int
	enters          int
	exits           []*unit
}

// connect adds an edge. A data edge becomes the next operand of to.
func connect(from *unit, port int, to *unit) {
	e := edge{port, to, control}
	if port != control {
		e.operand = to.operands
		to.operands++
	}
	switch {
	case to.kind == merging && from.kind == repeating: // It never comes in the first pass, and never dead.
	case to.kind == merging && port != control:
		to.choices++
	default:
		to.waits++
	}
	from.edges = append(from.edges, e)
}
