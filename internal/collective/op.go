// Package collective lets devices reduce, gather, broadcast and exchange tensors, in one process or across many.
//
// It follows TensorFlow's protocol, so that real tasks can be members too. A leading task tells each member who the
// others are, and checks that their calls agree. Data is then pulled: a member offers a buffer under a key that both
// sides work out, and waits until it has been taken. The package knows no transport: [Peers] is one.
//
// A member that fails or is cancelled fails its instance for good, since buffers of the broken call could otherwise be
// taken for those of the next. Whoever asks its task about that instance gets the error, and so it spreads.
package collective

import (
	"fmt"
	"slices"
	"time"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/status"
)

// Kind is what a collective does. The numbers are TensorFlow's.
type Kind int32

// The kinds.
const (
	Reduce    Kind = 0
	Broadcast Kind = 1
	Gather    Kind = 2
	AllToAll  Kind = 4
)

func (k Kind) String() string {
	switch k {
	case Reduce:
		return "reduction"
	case Broadcast:
		return "broadcast"
	case Gather:
		return "gather"
	case AllToAll:
		return "all-to-all"
	}
	return fmt.Sprintf("collective of kind %d", int32(k))
}

// InOrderHint is the communication_hint by which a node asks for Op.InOrder.
const InOrderHint = "in-order"

// Group names a set of devices. The first ones that use its key are its members for good.
type Group struct{ Key, Size int32 }

// Op is one member's part in a collective.
type Op struct {
	Kind     Kind
	Device   string // Only the part from "/device:" on counts, since the runtime knows its task. Empty is CPU:0.
	Group    Group
	Instance int32
	// InOrder ignores Instance, and takes the next of the keys that the device counts from 0 in this group. A failure
	// then ends the whole group, whose counts may have parted.
	InOrder bool
	// Frame and Iteration tell apart the passes of a loop that may run at the same time.
	Frame     uint64
	Iteration int64
	Timeout   time.Duration // Zero waits for as long as the other members are alive.

	// In and Out don't overlap. In is nil for a receiver of a broadcast.
	In, Out *dense.Tensor

	// Rows gives, for each rank, the row of an all-to-all's result that it fills. Nil is the rank itself.
	Rows []int

	// The rest is for a reduction.
	Merge  Merge
	Divide bool // By the size of the group, at the end.
	// Subdivisions has an offset for each ring that carries a share of the tensor. If it is empty, a large tensor gets
	// up to RingsPerDevice for each device of a task, or just one if that is 0.
	Subdivisions   []int
	RingsPerDevice int
}

// Signature is what the members of an instance must agree on.
type Signature struct {
	Kind  Kind
	DType dense.DType
	Shape dense.Shape // Of the result.

	// These are of a reduction, and are compared only where both members tell them.
	Merge        Merge
	Divide       bool
	Subdivisions []int
}

func (s Signature) agrees(other Signature) bool {
	return s.Kind == other.Kind && s.DType == other.DType && s.Shape.Equal(other.Shape) &&
		(s.Merge == "" || other.Merge == "" || s.Merge == other.Merge && s.Divide == other.Divide) &&
		(len(s.Subdivisions) == 0 || len(other.Subdivisions) == 0 || slices.Equal(s.Subdivisions, other.Subdivisions))
}

func (s Signature) String() string {
	text := fmt.Sprintf("%v to %v %v", s.Kind, s.DType, s.Shape)
	if s.Merge != "" {
		text += " by " + string(s.Merge)
	}
	if s.Divide {
		text += " and Div"
	}
	if len(s.Subdivisions) > 1 || len(s.Subdivisions) == 1 && s.Subdivisions[0] != 0 {
		text += fmt.Sprint(" in the subdivisions ", s.Subdivisions)
	}
	return text
}

func invalidf(format string, args ...any) error {
	return status.Errorf(status.InvalidArgument, format, args...)
}
