package engine

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/kernels"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/status"
)

// Operation is an op with its attributes settled and its kernel built. It is safe for concurrent use.
type Operation struct {
	Node   *ops.Node
	kernel *ops.Kernel // Nil if only other devices may have one.
	lack   error       // Why not.

	latest atomic.Pointer[binding] // Spares most calls the lock.
	mu     sync.Mutex
	idle   []*binding // The others. The last used is last.
	twins  map[*place]*Operation
}

// NewOperation builds the kernel of a node.
func NewOperation(n *ops.Node) (*Operation, error) {
	k, err := kernels.Registry().Build(n)
	if err != nil {
		return nil, err
	}
	return &Operation{Node: n, kernel: k}, nil
}

// NewPortableOperation is like NewOperation, but an op that has no kernel here fails only if it is placed on a CPU.
func NewPortableOperation(n *ops.Node) (*Operation, error) {
	o, err := NewOperation(n)
	if code := status.CodeOf(err); code == status.Unimplemented || code == status.NotFound {
		return &Operation{Node: n, lack: err}, nil
	}
	return o, err
}

// seeded reports whether the kernel's state shows in its results, as that of a random op with a seed does.
func (o *Operation) seeded() bool {
	n := o.Node
	return o.kernel != nil && o.kernel.State != ops.Pure && n.Has("seed2") && (n.Int("seed") != 0 || n.Int("seed2") != 0)
}

// twinOn returns the operation that a CPU runs. Each has its own stream of seeded random numbers.
func (o *Operation) twinOn(p *place) (_ *Operation, err error) {
	if p.state == nil || !o.seeded() {
		return o, nil
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.twins == nil {
		o.twins = map[*place]*Operation{}
	}
	if o.twins[p] == nil {
		n := *o.Node
		o.twins[p], err = NewOperation(&n)
	}
	return o.twins[p], err
}

// Kernel returns what the operation runs on a CPU, or nil.
func (o *Operation) Kernel() *ops.Kernel { return o.kernel }

// binding is a kernel's step for operands of certain shapes.
type binding struct {
	step     *ops.Step
	operands []dense.Tensor
	outputs  []ops.Output
	tiny     *tinyState // Set once a run has shown that the op is one.
}

// maxBindings bounds the sets of shapes that an operation remembers.
const maxBindings = 64

// take returns a binding for the caller alone, with its operands set to the inputs, which are here.
func (o *Operation) take(inputs []*Handle) *binding {
	b := o.latest.Swap(nil)
	if b == nil || !b.fits(inputs) {
		if b = o.exchange(b, inputs); b == nil {
			b = o.newBinding(inputs)
		}
	}
	for i, h := range inputs {
		b.operands[i] = h.tensor
	}
	return b
}

// exchange puts away a binding, which may be nil, and takes out one that fits the inputs, if there is one.
func (o *Operation) exchange(spare *binding, inputs []*Handle) (b *binding) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for i := len(o.idle) - 1; i >= 0 && b == nil; i-- {
		if o.idle[i].fits(inputs) {
			b = o.idle[i]
			o.idle = slices.Delete(o.idle, i, i+1)
		}
	}
	o.putAway(spare)
	return b
}

// putAway needs the lock.
func (o *Operation) putAway(b *binding) {
	if len(o.idle) == maxBindings {
		o.idle = slices.Delete(o.idle, 0, 1)
	}
	if b != nil {
		o.idle = append(o.idle, b)
	}
}

func (b *binding) fits(inputs []*Handle) bool {
	for i, h := range inputs {
		if !b.operands[i].Shape().Equal(h.tensor.Shape()) {
			return false
		}
	}
	return true
}

func (o *Operation) newBinding(inputs []*Handle) *binding {
	b := &binding{operands: make([]dense.Tensor, len(inputs)), outputs: ops.HeapOutputs(o.Node.Out)}
	infos, headers := make([]ops.Info, len(inputs)), make([]*dense.Tensor, len(inputs))
	for i, h := range inputs {
		infos[i], headers[i] = ops.Info{DType: h.DType(), Shape: h.tensor.Shape()}, &b.operands[i]
	}
	b.step = ops.NewStep(o.kernel, infos, headers, b.outputs)
	return b
}

func (o *Operation) give(b *binding) {
	for i := range b.operands {
		b.operands[i].Unplace()
	}
	for i := range b.outputs {
		b.outputs[i].Tensor.Unplace()
		b.outputs[i].Home = nil
	}
	if other := o.latest.Swap(b); other != nil {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.putAway(other)
	}
}
