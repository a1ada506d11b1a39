// Package devicetest has devices for tests.
package devicetest

import (
	"context"
	"slices"
	"sync"

	"github.com/tenon-ml/tenon/device"
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
)

// Local is the part of a name that the devices of a context without a cluster share.
const Local = "/job:localhost/replica:0/task:0"

// Accelerator is a device whose memory the host can't address. Its values are addresses in a table, and its kernels
// run in a context of its own. It is built on the public API alone, and takes functions op by op.
type Accelerator struct {
	// Before, if set before the first op, is called ahead of each, and can delay or fail it.
	Before func(ctx context.Context, op *device.Op) error

	name string
	chip *eager.Context

	mu      sync.Mutex
	memory  map[int]*eager.Handle
	last    int
	journal []string
}

// NewAccelerator returns a device of a full name.
func NewAccelerator(name string) *Accelerator {
	chip := eager.NewContext(eager.Config{SoftPlacement: true})
	return &Accelerator{name: name, chip: chip, memory: map[int]*eager.Handle{}}
}

// Journal returns, and forgets, what it has been asked: "in", "out", "call", "close" and the types of ops.
func (a *Accelerator) Journal() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	journal := a.journal
	a.journal = nil
	return journal
}

// Live returns the number of values that have not been released.
func (a *Accelerator) Live() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return len(a.memory)
}

func (a *Accelerator) note(event string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.journal = append(a.journal, event)
}

type buffer struct {
	on      *Accelerator
	address int
	dtype   tensor.DType
	shape   tensor.Shape
}

func (b buffer) DType() tensor.DType          { return b.dtype }
func (b buffer) Shape() (tensor.Shape, error) { return slices.Clone(b.shape), nil }

func (b buffer) Release() {
	b.on.mu.Lock()
	defer b.on.mu.Unlock()
	if b.on.memory[b.address] == nil {
		panic("devicetest: a value is released twice")
	}
	delete(b.on.memory, b.address)
}

func (a *Accelerator) store(h *eager.Handle) device.Value {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.last++
	a.memory[a.last] = h
	return buffer{a, a.last, h.DType(), h.Shape()}
}

func (a *Accelerator) load(v device.Value) *eager.Handle {
	a.mu.Lock()
	defer a.mu.Unlock()
	if b, ok := v.(buffer); ok && b.on == a && a.memory[b.address] != nil {
		return a.memory[b.address]
	}
	return eager.Poison(status.Errorf(status.DataLoss, "%s has nothing at the address of a %T", a.name, v))
}

// Name implements device.Device.
func (a *Accelerator) Name() string { return a.name }

// Close implements io.Closer.
func (a *Accelerator) Close() error {
	a.note("close")
	return nil
}

// CopyIn implements device.Device.
func (a *Accelerator) CopyIn(ctx context.Context, t *tensor.Tensor) (device.Value, error) {
	a.note("in")
	return a.store(a.chip.NewScope(ctx).Handle(t)), nil
}

// CopyOut implements device.Device.
func (a *Accelerator) CopyOut(_ context.Context, v device.Value) (*tensor.Tensor, error) {
	a.note("out")
	return a.load(v).Value()
}

// Execute implements device.Device.
func (a *Accelerator) Execute(ctx context.Context, op *device.Op, inputs []device.Value) ([]device.Value, error) {
	a.note(op.Type())
	return a.launch(ctx, op, inputs)
}

func (a *Accelerator) launch(ctx context.Context, op *device.Op, inputs []device.Value) ([]device.Value, error) {
	if a.Before != nil {
		if err := a.Before(ctx, op); err != nil {
			return nil, err
		}
	}
	operands := make([]*eager.Handle, len(inputs))
	for i, v := range inputs {
		operands[i] = a.load(v)
	}
	results, err := a.chip.NewScope(ctx).Forward(op, operands...)
	values := make([]device.Value, len(results))
	for i, h := range results {
		values[i] = a.store(h)
	}
	return values, err
}

// Compiler is an Accelerator that takes functions whole.
type Compiler struct{ *Accelerator }

// Call implements device.Caller.
func (c Compiler) Call(ctx context.Context, op *device.Op, inputs []device.Value) ([]device.Value, error) {
	c.note("call")
	return c.launch(ctx, op, inputs)
}
