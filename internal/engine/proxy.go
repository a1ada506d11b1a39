package engine

import (
	"cmp"
	"context"
	"strings"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/resource"
	"github.com/tenon-ml/tenon/status"
)

// A variable on an added device has a stand-in on the host, which holds no value. Tapes and traces know the variable
// by it, and checkpoints read and write through it.

// NewVariable returns a variable with the dtype, the shape and the value of initial. It is on the device that s names,
// or else where initial is.
func (s *Scope) NewVariable(name string, initial *Handle) (*Variable, error) {
	if s.trace != nil {
		return nil, status.Errorf(status.FailedPrecondition, "a variable can't be made in a trace; make it beforehand")
	}
	initial = initial.Whole()
	p, err := s.named()
	if err = cmp.Or(initial.Err(), err); err != nil {
		return nil, err
	}
	if p = cmp.Or(p, s.context.placeOf(initial.settled())); !p.local() {
		return s.Eagerly().WithExecutor(nil).WithOwnErr().at(p).newProxy(name, initial)
	}
	t, err := initial.Lend(s.ctx)
	if err != nil {
		return nil, err
	}
	r := resource.NewVariable(name, t.DType(), t.Shape())
	v := VariableOf(r)
	v.state = p.state
	return v, r.Assign(t)
}

func (s *Scope) newProxy(name string, initial *Handle) (*Variable, error) {
	attrs := ops.Attrs{"dtype": initial.DType(), "shape": initial.Shape(), "shared_name": resource.Anonymous}
	h := s.Op("VarHandleOp", attrs)[0]
	if s.Op("AssignVariableOp", nil, h, initial); cmp.Or(h.Fault(), s.Err()) != nil {
		defer h.Release()
		return nil, cmp.Or(h.Fault(), s.Err())
	}
	if v := h.Variable(); v != nil {
		v.SetName(name)
	}
	return (*Variable)(h), nil
}

// noteVariables gives stand-ins to those results of an op on an added device which are known to refer to variables.
func noteVariables(n *ops.Node, inputs, results []*Handle) {
	for i, h := range results {
		var v *resource.Variable
		switch {
		case h.DType() != dense.Resource || h.resident() == nil || h.resident().proxy:
		case n.Op() == "VarHandleOp":
			attrs := *n // The getters record faults, and the node is shared.
			v = resource.NewProxy(attrs.String("shared_name"), attrs.Type("dtype"), attrs.Shape("shape"), (*home)(h))
		case strings.HasPrefix(n.Op(), "Identity"):
			v = inputs[i].Variable()
		}
		if v != nil {
			st := *h.state
			st.resident = &resident{h.resident().value, true}
			h.tensor, h.state = *dense.Box(dense.Resource, v), &st
		}
	}
}

// handleOf returns a handle to a variable.
func handleOf(v *resource.Variable) *Handle {
	if h, ok := v.Home().(*home); ok {
		return (*Handle)(h)
	}
	return (*Handle)(VariableOf(v))
}

// home is the handle of a variable on an added device, as its stand-in uses it.
type home Handle

func (h *home) scope() *Scope {
	p := (*Handle)(h).place()
	return p.context.Scope(context.Background()).at(p)
}

func (h *home) Read() (*dense.Tensor, error) {
	value := h.scope().Op("ReadVariableOp", ops.Attrs{"dtype": (*Handle)(h).Variable().DType()}, (*Handle)(h))[0]
	defer value.Release()
	return value.Keep(context.Background())
}

func (h *home) Write(t *dense.Tensor) error {
	s := h.scope()
	s.Op("AssignVariableOp", nil, (*Handle)(h), Literal(t.Keep()))
	return s.Err()
}
