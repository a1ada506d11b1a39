// Package parallel has a device that runs each op once on each of several others, all at the same time.
//
// A tensor on it has one component on each of those devices. [Device.Pack] and [Device.Replicate] make one from plain
// tensors, and [Device.Unpack] takes it apart. Nothing is copied in or out unasked, but Go values that are given as
// operands are replicated. The components can meet in collectives, so a training step that is written for one replica
// trains them all.
package parallel

import (
	"slices"
	"sync"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/status"
)

// Config is how a [Device] waits for its components. The zero value is the default.
type Config struct {
	// Async makes an op return before its components have run. If one fails, its results and those of the ops behind it
	// carry the error. If nobody has read that by the next op or by [eager.Context.Sync], they return it.
	Async bool
	// InFlight, if above 0, blocks the callers of an async device while that many ops are unfinished.
	InFlight int
}

// Device is a parallel device. When one component of an op fails, the others are cancelled, the caller gets the first
// error that is not CANCELLED, and later ops work again. It is safe for concurrent use.
type Device struct {
	name       string
	components []string
	async      bool
	crew       *crew
	turn       chan struct{} // Holds a token from the start of an op until it is collected.
}

// New adds a parallel device of a full name to a context. The components name devices that the context has: CPUs,
// custom or remote ones. It ends with [eager.Context.RemoveDevice] or [eager.Context.Close].
func New(c *eager.Context, name string, components []string, config Config) (*Device, error) {
	if c == nil || len(components) == 0 {
		return nil, ops.Invalidf("a parallel device needs a context, and at least one component")
	}
	d := &Device{name: name, async: config.Async, turn: make(chan struct{}, 1)}
	for i, component := range components {
		full, _, err := (*engine.Context)(c).Device(component)
		if err != nil {
			return nil, status.Annotate(err, "component %d of the parallel device", i)
		}
		d.components = append(d.components, full)
	}
	d.crew = newCrew((*engine.Context)(c), d.components, config.InFlight)
	if err := c.AddDevice((*driver)(d)); err != nil {
		return nil, err
	}
	return d, nil
}

// Name returns the name that [eager.Scope.On] takes.
func (d *Device) Name() string { return d.name }

// Components returns the full names of the devices that it runs on.
func (d *Device) Components() []string { return slices.Clone(d.components) }

// Pack returns a parallel tensor of one plain tensor for each component, which it copies there. They must have one
// dtype, and may differ in shape. It is the op TPUReplicatedInput.
func (d *Device) Pack(s *eager.Scope, parts ...eager.Operand) *eager.Handle {
	plain := make([]*eager.Handle, len(parts))
	for i, x := range parts {
		plain[i] = s.On("").Handle(x)
	}
	return s.On(d.name).Execute(nil, packOp, []eager.Operand{plain})[0]
}

// Replicate returns a parallel tensor whose components are all copies of a plain one.
func (d *Device) Replicate(s *eager.Scope, x eager.Operand) *eager.Handle {
	return d.Pack(s, slices.Repeat([]eager.Operand{s.On("").Handle(x)}, len(d.components))...)
}

// Indices returns a parallel int32 scalar whose components are 0, 1 and so on.
func (d *Device) Indices(s *eager.Scope) *eager.Handle {
	indices := make([]eager.Operand, len(d.components))
	for i := range indices {
		indices[i] = int32(i)
	}
	return d.Pack(s, indices...)
}

// Unpack returns the components of a parallel tensor, each on its own device, or as many poisoned handles. It is the op
// TPUReplicatedOutput.
func (d *Device) Unpack(s *eager.Scope, x eager.Operand) []*eager.Handle {
	count := eager.Attr{Name: "num_replicas", Value: len(d.components)}
	return s.On(d.name).Execute(nil, unpackOp, []eager.Operand{x}, count)
}

// Started is work that [Device.Start] has begun.
type Started struct {
	collect func() ([]*eager.Handle, error)
}

// Start calls body in the background, with a scope like s on the device, whose context can cancel it. The device takes
// no other op until that work has been collected, and Start itself waits for the op before.
func (d *Device) Start(s *eager.Scope, body func(s *eager.Scope) []*eager.Handle) *Started {
	own, err := d.reserve(s, body != nil)
	if err != nil {
		err = engine.Blame("Start", err)
		return &Started{func() ([]*eager.Handle, error) { return nil, err }}
	}
	var results []*eager.Handle
	done := make(chan struct{})
	go func() {
		defer close(done)
		inner := (*eager.Scope)((*engine.Scope)(s).WithOwnErr()).WithExecutor(nil).WithContext(own.ctx).On(d.name)
		results = body(inner)
		err = inner.Err()
		for i := 0; i < len(results) && err == nil; i++ {
			err = results[i].Err()
		}
	}()
	return &Started{sync.OnceValues(func() ([]*eager.Handle, error) {
		<-done
		if own.end(); err != nil {
			return nil, err
		}
		return results, nil
	})}
}

// Collect waits for the work, frees the device, and returns the results or the first error among them and among the
// ops that have none. It gives the same each time.
func (w *Started) Collect() ([]*eager.Handle, error) { return w.collect() }
