// Package device names devices, and says what one must do for ops to run on it.
//
// A [Device] owns memory, copies tensors in and out, and executes ops. Nothing above it assumes that the host can
// address that memory. Add one to a context with eager.Context.AddDevice, and send ops there with eager.Scope.On.
//
// The rest is optional. A device may be a [Caller], an [Importer], a [Host], a [Packer], a [Decliner], a [Syncer],
// a [Remote] or an [io.Closer], and its values may be [Pending], [Placed] or a [Releaser].
package device

import (
	"context"

	"github.com/tenon-ml/tenon/tensor"
)

// Device is where tensors lie and ops run. Its methods are called concurrently and with no lock held, so they may call
// back into the runtime. They should return when their context ends. The code of an error reaches the op's caller.
type Device interface {
	// Name returns the full name, which never changes.
	Name() string
	// CopyIn returns a value with the contents of t, which it may keep but not write.
	CopyIn(ctx context.Context, t *tensor.Tensor) (Value, error)
	// CopyOut returns the contents of one of the device's values, in a new tensor that becomes the caller's.
	CopyOut(ctx context.Context, v Value) (*tensor.Tensor, error)
	// Execute carries out an op, and returns a value for each of op.Outputs. The inputs are the device's own values,
	// unless it is a [Host].
	Execute(ctx context.Context, op *Op, inputs []Value) ([]Value, error)
}

// Value is a tensor on a device, in whatever form the device likes. It never changes.
type Value interface {
	DType() tensor.DType
	// Shape may wait for the value. Sizes that are not known are -1.
	Shape() (tensor.Shape, error)
}

// Pending is a value that its device returns before it has been computed.
type Pending interface {
	Value
	// Wait returns when the value is ready, or with the error that took its place.
	Wait(ctx context.Context) error
}

// Releaser is a value that holds memory which Go's collector doesn't manage.
type Releaser interface {
	Value
	// Release is called once for each time that a device has returned the value, when no handle needs it any more.
	// That may be on the collector's goroutine, so it must not block, and it may be after the device was closed.
	Release()
}

// Placed is a result that lies on another device of the context than the one that returned it. It must be a value
// that this other device knows as its own.
type Placed interface {
	Value
	// Device returns the full name.
	Device() string
}

// Guest is a tensor that lies on another device. Only the runtime makes one. A device may return one as a result,
// which then stays where it is.
type Guest interface {
	Placed
	// Native returns the value as its own device knows it, or nil if it is in the host's memory.
	Native() Value
	// Constant reports whether it is a Go value or a tensor that was given in a scope of the device that receives it.
	Constant() bool
	// Tensor returns the contents, which may be kept but not written. It copies them to the host if need be.
	Tensor(ctx context.Context) (*tensor.Tensor, error)
	// Hold keeps the guest valid past the call that it was given to, until release is called.
	Hold() (release func())
}

// Caller is a device that takes a function whole. Any other is given the function's ops one by one.
type Caller interface {
	Device
	// Call is like Execute, for an op that has a [Function].
	Call(ctx context.Context, op *Op, inputs []Value) ([]Value, error)
}

// Importer is a device that can copy from others without going through the host's memory.
type Importer interface {
	Device
	// Import returns a copy on the device, or [errors.ErrUnsupported] to have CopyIn make it.
	Import(ctx context.Context, from Guest) (Value, error)
}

// Host is a device that takes some inputs where they lie.
type Host interface {
	Device
	// Hosts reports whether an input is to be passed as a [Guest]. Otherwise it is copied in first.
	Hosts(op *Op, input Guest) bool
}

// Packer is a device that joins tensors into one, when one of them is its own. The others come as a [Guest].
type Packer interface {
	Device
	Pack(ctx context.Context, parts []Value) (Value, error)
}

// Decliner is a device that doesn't want every op which names no device and has an input there.
type Decliner interface {
	Device
	// Declines reports whether op is to run elsewhere, on copies of its inputs.
	Declines(op *Op) bool
}

// Syncer is a device that goes on working after its methods have returned.
type Syncer interface {
	Device
	// Sync waits for the work so far, and returns its first failure, which it then forgets.
	Sync(ctx context.Context) error
}

// Remote is a device of another process. As with a CPU, an op goes there only if it names the device or takes one of
// its resources. A function whose nodes name one is given to it whole, if it reaches all else that they need.
type Remote interface {
	Caller
	// Reaches reports whether a function that is called here may have nodes and resources on the device of a full name.
	// Such resources are passed as a [Guest].
	Reaches(device string) bool
}

// CopyPolicy says what happens when an op's input lies on another device. Go values that are given as operands, and
// the tensors inside a function, are always copied.
type CopyPolicy uint8

const (
	// Silent copies it.
	Silent CopyPolicy = iota
	// Explicit fails the op with INVALID_ARGUMENT.
	Explicit
	// Warn copies it, and tells the context's logger.
	Warn
	// SilentForInt32 copies an int32 tensor, which is usually a shape or an index, and is otherwise like Explicit.
	SilentForInt32
)
