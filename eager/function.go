package eager

import (
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/replay"
)

// Body is code from handles to handles. The same body can run op by op, or be traced.
type Body func(s *Scope, in []*Handle) []*Handle

func (b Body) core() engine.Body {
	return func(s *engine.Scope, in []*engine.Handle) []*engine.Handle {
		if b == nil {
			return []*engine.Handle{Poison(ops.Invalidf("a function is nil")).core()}
		}
		return engine.Convert[engine.Handle](b((*Scope)(s), engine.Convert[Handle](in)))
	}
}

func (s *Scope) handles(operands []Operand) []*engine.Handle {
	handles := make([]*engine.Handle, len(operands))
	for i, x := range operands {
		handles[i] = s.Handle(x).core()
	}
	return handles
}

// Function is a [Body] that runs compiled: fused, in one arena, and with no Go between its ops. It is safe for
// concurrent use.
type Function engine.Function

// Trace returns a function that traces body when it is first called with each set of dtypes and shapes, and keeps the
// last 64 results.
//
// The Go code in body runs only while it is traced, so it should do nothing but call ops, and branch and loop on
// tensors with [Scope.If] and [Scope.While]. A trace takes the handles that it finds outside by value, and variables
// by reference. Stateful ops keep their order. A handle of the trace is poisoned outside it. A function that
// would call itself without end while it is traced is UNIMPLEMENTED.
func Trace(body Body) *Function { return (*Function)(engine.NewFunction(body.core(), replay.Stepwise)) }

// Call runs the function. In another trace or on a tape, it calls the body with s, so that they see its ops.
// Otherwise it waits for pending arguments, to learn their shapes.
func (f *Function) Call(s *Scope, args ...Operand) ([]*Handle, error) {
	results, err := (*engine.Function)(f).Call(s.core(), s.handles(args))
	return engine.Convert[Handle](results), err
}
