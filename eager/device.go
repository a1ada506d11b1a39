package eager

import (
	"context"

	"github.com/tenon-ml/tenon/device"
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/internal/ops"
)

func (c *Context) core() *engine.Context { return (*engine.Context)(c) }

// Devices returns the full names of the context's CPUs, and then of the devices that were added.
func (c *Context) Devices() []string { return c.core().Devices() }

// AddDevice takes over a device, at any time. A partial name is INVALID_ARGUMENT, and one in use ALREADY_EXISTS. If
// the device is an [io.Closer] it is closed once: when it is removed, or now if it is refused.
func (c *Context) AddDevice(d device.Device) error { return c.core().AddDevice(d) }

// RemoveDevice takes away the added device of a full name. Ops on it and on its handles are then INVALID_ARGUMENT.
func (c *Context) RemoveDevice(name string) error { return c.core().RemoveDevice(name) }

// Sync waits for the devices that work in the background, and returns their first failure, once.
func (c *Context) Sync(ctx context.Context) error { return c.core().Sync(ctx) }

// Close removes the devices that were added, and refuses new ones. A context that has only CPUs needs no Close.
func (c *Context) Close() error { return c.core().Close() }

// On returns a scope whose ops, constants and new variables go to a device, such as "CPU:1" or "/job:worker/task:2".
// The parts that the name leaves open are those that s asks for, and the first device that matches is taken. With ""
// the scope asks for none again. If the name is malformed or nothing matches, its ops are INVALID_ARGUMENT.
//
// An op that asks for no device goes to the custom device of an input, else to the device of its resources, else to
// CPU:0. An op also goes to its resources if the device that it asks for can't reach them.
func (s *Scope) On(name string) *Scope { return (*Scope)(s.core().On(name)) }

// WithCopyPolicy returns a scope that treats an op's inputs on other devices as a policy says.
func (s *Scope) WithCopyPolicy(policy device.CopyPolicy) *Scope {
	return (*Scope)(s.core().WithCopyPolicy(policy))
}

// Copy returns a copy of x on the device that s asks for, or else on CPU:0. Gradients flow through it.
func (s *Scope) Copy(x Operand) *Handle { return (*Handle)(s.core().Copy(s.On("").Handle(x).core())) }

// Pack joins handles or variables of one dtype, usually one on each device. An op that is given the result, also
// inside a function, sees the part on its own device. A variable is packed itself, and not read. If a part is on
// a custom device, the first such device does the packing instead.
func (s *Scope) Pack(parts ...Operand) *Handle {
	handles := make([]*engine.Handle, len(parts))
	for i, x := range parts {
		if handles[i] = s.typed(x, true); handles[i] == nil {
			handles[i] = s.Handle(x).core()
		}
	}
	return (*Handle)(s.core().Pack(handles))
}

// Forward carries out, in s, an op or a call that a device was given. It is how a device calls back into the runtime.
func (s *Scope) Forward(op *device.Op, inputs ...*Handle) ([]*Handle, error) {
	results, err := s.core().Forward(op, engine.Convert[engine.Handle](inputs))
	return engine.Convert[Handle](results), err
}

// HandleOf returns the handle of a [device.Guest], and a poisoned one for any other value.
func HandleOf(guest device.Value) *Handle {
	if h := engine.HandleOf(guest); h != nil {
		return (*Handle)(h)
	}
	return Poison(ops.Invalidf("a %T is not a guest that the runtime made", guest))
}

// Device waits for a pending handle, and returns the full name of the device that it lies on. In a trace it is the
// name that its op asked for. It is "" if h is poisoned.
func (h *Handle) Device() string { return h.core().Device() }

// Device returns the full name of the device that v lives on, or "" if it is poisoned.
func (v *Variable) Device() string { return v.handle().Device() }
