package eager

import (
	"fmt"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/resource"
	"github.com/tenon-ml/tenon/tensor"
)

// Variable is a tensor that can be changed, such as a weight. As an [Operand] it is read, and a read is a snapshot.
// Traces refer to the variable itself, and tapes watch it unasked. It is safe for concurrent use.
type Variable engine.Variable

// NewVariable returns a variable with the dtype, the shape and the value of initial. The name is for messages and
// checkpoints. If initial is poisoned, so is every use of the variable. It lives on the device that s names, or else
// where initial is.
//
// Make variables before a trace that uses them, since its Go code runs only when it is traced.
func NewVariable(s *Scope, name string, initial Operand) *Variable {
	v, err := s.core().NewVariable(name, s.Handle(initial).core())
	if err != nil {
		return (*Variable)(engine.Poisoned(engine.Blame("variable "+name, err)))
	}
	return (*Variable)(v)
}

func (v *Variable) handle() *engine.Handle {
	if v == nil {
		return Poison(ops.Invalidf("a variable is nil")).core()
	}
	return (*engine.Handle)(v)
}

// resource returns an empty variable if v is poisoned.
func (v *Variable) resource() *resource.Variable {
	if r := v.handle().Variable(); r != nil {
		return r
	}
	return resource.NewVariable("", dense.Invalid, dense.AnyShape())
}

// Err returns the error that kept v from being made, if any.
func (v *Variable) Err() error { return v.handle().Err() }

// Name returns the name that v was given.
func (v *Variable) Name() string { return v.resource().Name() }

// DType returns the type of the elements.
func (v *Variable) DType() tensor.DType { return tensor.DType(v.resource().DType()) }

// Shape returns a copy of the shape. Only a loaded model's variable can have open sizes.
func (v *Variable) Shape() tensor.Shape { return engine.PublicShape(v.resource().Shape()) }

// String describes v for people, without its value.
func (v *Variable) String() string {
	if err := v.Err(); err != nil {
		return err.Error()
	}
	return fmt.Sprintf("variable %q, %v %v", v.Name(), v.DType(), v.Shape())
}

// Read returns the current value.
func (v *Variable) Read(s *Scope) *Handle {
	const op = "ReadVariableOp" // Not through Execute, which calls this, and whose stack space would then escape.
	inputs := []*engine.Handle{v.handle()}
	o, err := s.operation(op, inputs, []int{single}, []Attr{{"dtype", v.DType()}})
	if err != nil {
		return (*Handle)(engine.Poisoned(engine.Blame(op, err)))
	}
	return (*Handle)(s.core().Apply(o, inputs, make([]*engine.Handle, 0, 1))[0])
}

// Assign gives v a value of its dtype and shape. [Scope.Err] reports a failure, here and in the other updates.
func (v *Variable) Assign(s *Scope, value Operand) {
	h := s.HandleAs(value, v.DType())
	if want := v.resource().Shape(); h.core().Pending() || !h.core().Shape().Known() {
		h = s.Execute(nil, "EnsureShape", []Operand{h}, Attr{"shape", engine.PublicShape(want)})[0]
	} else if got := h.core().Shape(); !want.Compatible(got) {
		h = Poison(ops.Invalidf("variable %q has the shape %v, and can't be given %v", v.Name(), want, got))
	}
	v.update(s, "AssignVariableOp", h)
}

// AssignAdd adds a value of its shape to v.
func (v *Variable) AssignAdd(s *Scope, value Operand) { v.update(s, "AssignAddVariableOp", value) }

// AssignSub takes a value of its shape from v.
func (v *Variable) AssignSub(s *Scope, value Operand) { v.update(s, "AssignSubVariableOp", value) }

func (v *Variable) update(s *Scope, op string, value Operand) {
	s.Execute(nil, op, []Operand{(*Handle)(v.handle()), s.HandleAs(value, v.DType())})
}
