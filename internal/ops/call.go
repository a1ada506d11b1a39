package ops

import (
	"context"
	"io"
	"io/fs"

	"github.com/tenon-ml/tenon/internal/collective"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/limits"
	"github.com/tenon-ml/tenon/internal/pool"
	"github.com/tenon-ml/tenon/internal/resource"
	"github.com/tenon-ml/tenon/status"
)

// Env is what a kernel can reach besides its operands.
type Env struct {
	// Context ends when the run is cancelled. A kernel that may run long or block watches it.
	Context   context.Context
	Resources *resource.Manager
	Files     Files
	// Device is the full name of the device that the op runs on, or "" outside a context that has devices.
	Device string
	// Print takes the text of print ops, and is nil if that is to be dropped.
	Print func(text string)
	// Compiler runs the functions of ops that take some. Library has those of a node that has no library of its own.
	Compiler Compiler
	Library  Library
	// Collectives is nil where a graph has no other device to meet.
	Collectives Collectives
	// Limits bound each run. Depth counts the kernels that this one runs inside, through their Compiler.
	Limits limits.Limits
	Depth  int
}

// Collectives lets a kernel meet those on other devices. A [collective.Runtime] implements it.
type Collectives interface {
	Run(ctx context.Context, op *collective.Op) error
}

// Files are the files that a graph may use, by the paths that it gives. Others are PERMISSION_DENIED.
type Files interface {
	fs.FS
	// Create returns a writer whose file appears, whole, when it is closed.
	Create(name string) (io.WriteCloser, error)
}

// Call is one run of a kernel.
type Call struct {
	In []*dense.Tensor
	// Out holds, with undefined content, each output whose whole shape the rule gave. The kernel fills those, and
	// makes the others with Alloc or Set.
	Out  []*dense.Tensor
	Env  *Env
	Team *pool.Team
	// Member is the caller's place in Team, for Team.Scratch. It is 0 outside For.
	Member int

	outputs []Output
	made    []bool
	split   *split
}

// Alloc returns output i with the given shape, which it keeps, and undefined content.
func (c *Call) Alloc(i int, shape ...int) (*dense.Tensor, error) {
	out := &c.outputs[i]
	if err := c.claim(i, shape); err != nil || out.Placed {
		return out.Tensor, err
	}
	if err := c.spendOn(out, shape); err != nil {
		return nil, err
	}
	return out.Tensor, out.Tensor.Allocate(out.DType, shape, out.Home)
}

// SetInts makes output i, of either index type, a vector of values.
func SetInts[T int | int64](c *Call, i int, values []T) error {
	out, err := c.Alloc(i, len(values))
	if err != nil {
		return err
	}
	if out.DType() == dense.Int64 {
		to := dense.Data[int64](out)
		for k, value := range values {
			to[k] = int64(value)
		}
		return nil
	}
	to := dense.Data[int32](out)
	for k, value := range values {
		if to[k] = int32(value); T(to[k]) != value {
			return Invalidf("%d does not fit the int32 of output %d", value, i)
		}
	}
	return nil
}

// Set makes t output i. A Heap tensor may be shared, and must not be written afterwards; any other is copied.
func (c *Call) Set(i int, t *dense.Tensor) error {
	out := &c.outputs[i]
	if t.DType() != out.DType {
		return Invalidf("output %d must be %v, and is %v", i, out.DType, t.DType())
	}
	if t.Owner() == dense.Heap && !out.Placed {
		out.Tensor.View(t, t.Shape())
		return c.claim(i, t.Shape())
	}
	made, err := c.Alloc(i, t.Shape()...)
	if err == nil {
		made.CopyFrom(t)
	}
	return err
}

func (c *Call) claim(i int, shape dense.Shape) error {
	if want := c.outputs[i].Shape; !want.Compatible(shape) {
		return Invalidf("output %d has the shape %v, where the graph implies %v", i, shape, want)
	}
	c.made[i] = true
	return nil
}

// Stopped returns the run's error if it has been cancelled. Serial loops that may take long ask now and then.
func (c *Call) Stopped() error {
	if !c.Team.Stopped() {
		return nil
	}
	return status.Annotate(c.Env.Context.Err(), "the run was stopped")
}

// split is the state of Call.For.
type split struct {
	n, tasks int
	body     func(c *Call, lo, hi int)
	members  []Call
	task     func(member, task int)
}

// For calls body on ranges that cover [0, n), in parallel if that pays. cost is an item's work, in elements of a
// plain vector loop; count a scalar loop's element as about 8. The ranges don't depend on the number of threads.
// For allocates nothing, but a closure made for each run does. A body must not call For, Alloc or Set.
func (c *Call) For(n, cost int, body func(c *Call, lo, hi int)) {
	const grain, maxTasks = 1 << 14, 1 << 10
	tasks := min(n, dense.MulSizes(n, max(cost, 1))/grain, maxTasks)
	if tasks < 2 {
		if n > 0 {
			body(c, 0, n)
		}
		return
	}
	s := c.split
	if s == nil {
		s = new(split)
		s.task = func(member, task int) { s.body(&s.members[member], s.bound(task), s.bound(task+1)) }
		c.split = s
	}
	s.n, s.tasks, s.body, s.members = n, tasks, body, s.members[:0]
	for member := range c.Team.Size() {
		s.members = append(s.members, Call{In: c.In, Out: c.Out, Env: c.Env, Team: c.Team, Member: member})
	}
	c.Team.For(tasks, s.task)
	s.body = nil
}

// bound is where a task begins. Long ranges begin at a multiple of 16 items, so that threads share no cache line.
func (s *split) bound(task int) int {
	at := int(int64(s.n) * int64(task) / int64(s.tasks))
	if task < s.tasks && s.n/s.tasks >= 256 {
		at &^= 15
	}
	return at
}

// Parallel returns a runner that is one Call.For.
func Parallel(n, cost int, body func(c *Call, lo, hi int)) Runner {
	return func(c *Call) error {
		c.For(n, cost, body)
		return nil
	}
}
