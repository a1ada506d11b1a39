package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/resource"
	"github.com/tenon-ml/tenon/status"
)

// Function is a body that is traced and compiled for each set of dtypes and shapes that it is called with.
// It is safe for concurrent use.
type Function struct {
	body    Body
	stepper Stepper
	turn    chan struct{} // Holds a token while the body is traced.

	mu       sync.Mutex
	compiled []*compiled // The last used is last.
}

// NewFunction returns a function that has not been traced yet.
func NewFunction(body Body, stepper Stepper) *Function {
	return &Function{body: body, stepper: stepper, turn: make(chan struct{}, 1)}
}

// traces numbers the functions that have been traced, since a device may keep those of a process side by side.
var traces atomic.Uint64

type compiled struct {
	*Callable
	in []parameter
}

type parameter struct {
	dtype    dense.DType
	shape    dense.Shape
	variable *resource.Variable // The one that a resource handle refers to, if any.
}

const (
	maxSignatures = 64  // The compilations that a function keeps.
	maxCalls      = 256 // The depth of the calls in one trace.
	maxTraces     = 8   // The depth of traces whose bodies call functions on a scope from outside.
)

// Call runs the function compiled. In a trace, or under a recorder, it runs the body itself, whose ops they then see.
func (f *Function) Call(s *Scope, args []*Handle) ([]*Handle, error) {
	const what = called
	if f == nil || f.body == nil {
		return nil, Blame(what, ops.Invalidf("it is nil; make one with Trace"))
	}
	args = slices.Clone(args)
	if err := s.Admit(args); err != nil {
		return nil, Blame(what, err)
	}
	if s.trace != nil || s.Recording() {
		results, err := f.inline(s, args)
		return results, Blame(what, err)
	}
	c, err := f.find(s, args)
	if err != nil {
		return nil, Blame(what, err)
	}
	results, err := c.call(s, args)
	return results, Blame(what, err)
}

// Runner is the form of plan.Function.Run.
type Runner = func(ctx context.Context, inputs, results []*dense.Tensor) error

// RunPlan has s's executor run something compiled, on the CPU that s names or else the first. Neither a trace nor
// a recorder sees it.
func (s *Scope) RunPlan(what string, run Runner, args []*Handle, out []dense.DType) ([]*Handle, error) {
	args = slices.Clone(args)
	if err := s.Admit(args); err != nil {
		return nil, Blame(what, err)
	}
	p, err := s.named()
	if err != nil {
		return nil, Blame(what, err)
	}
	if p == nil || !p.local() {
		p = s.context.cpus[0]
	}
	results, err := s.runPlan(what, p, run, args, out)
	return results, Blame(what, err)
}

func (s *Scope) runPlan(what string, p *place, run Runner, args []*Handle, out []dense.DType) ([]*Handle, error) {
	return s.dispatch(what, p, args, out, func(args []*Handle) ([]*Handle, error) {
		return s.runHere(p, run, args, len(out))
	})
}

// runHere runs something compiled on a CPU, with arguments that are not pending.
func (s *Scope) runHere(p *place, run Runner, args []*Handle, outputs int) ([]*Handle, error) {
	args, err := s.onHost(args, p)
	if err != nil {
		return nil, err
	}
	defer letGo(nil, args)
	if err := hold(nil, args); err != nil {
		return nil, err
	}
	tensors := make([]*dense.Tensor, len(args)+outputs)
	for i, h := range args {
		tensors[i] = &h.tensor
	}
	if err := run(s.ctx, tensors[:len(args)], tensors[len(args):]); err != nil {
		return nil, err
	}
	results := make([]*Handle, outputs)
	for i, t := range tensors[len(args):] {
		results[i] = &Handle{*t, p.state}
	}
	return results, nil
}

// inline runs the body in s, and fails as the compiled function would.
func (f *Function) inline(s *Scope, args []*Handle) ([]*Handle, error) {
	if s.trace != nil {
		root := s.trace.root()
		if root.calls++; root.calls > maxCalls || root.recursive {
			root.recursive = true // Or a body with two such calls would take for ever to give up.
			return nil, errRecursive()
		}
		defer func() { root.calls-- }()
	}
	inner := s.WithOwnErr()
	results := f.body(inner, args)
	s.Fail(inner.Err())
	return results, cmp.Or(FirstFault(results), inner.Err())
}

func errRecursive() error {
	return status.Errorf(status.Unimplemented, "a function keeps calling itself while it is traced; use While")
}

// find returns the compilation for some arguments. Callers take turns to make those that are missing.
func (f *Function) find(s *Scope, args []*Handle) (*compiled, error) {
	for _, h := range args {
		if err := h.Err(); err != nil {
			return nil, err
		}
	}
	if c := f.cached(s, args); c != nil {
		return c, nil
	}
	switch depth := tracesInProgress(); {
	case depth >= maxTraces:
		return nil, errRecursive()
	case depth > 0: // This goroutine may have the turn already.
		return f.add(s, args)
	}
	select {
	case f.turn <- struct{}{}:
		defer func() { <-f.turn }()
	case <-s.done:
		return nil, s.stopped()
	}
	if c := f.cached(s, args); c != nil {
		return c, nil
	}
	return f.add(s, args)
}

func (f *Function) cached(s *Scope, args []*Handle) *compiled {
	f.mu.Lock()
	defer f.mu.Unlock()
	fits := func(p parameter, h *Handle) bool {
		return p.dtype == h.DType() && p.shape.Equal(h.Shape()) && p.variable == h.Variable()
	}
	for i, c := range slices.Backward(f.compiled) {
		if c.context == s.context && slices.EqualFunc(c.in, args, fits) {
			f.compiled = append(slices.Delete(f.compiled, i, i+1), c)
			return c
		}
	}
	return nil
}

func (f *Function) add(s *Scope, args []*Handle) (*compiled, error) {
	name := fmt.Sprintf("traced%d", traces.Add(1))
	concrete, err := s.concretize(name, infosOf(args), givenVariables(f.body, args), true, func(h *Handle) bool {
		return isBoxed(h) || h.resident() != nil || h.Parts() != nil
	})
	if err != nil {
		return nil, err
	}
	c := new(compiled)
	for _, h := range args {
		c.in = append(c.in, parameter{h.DType(), h.Shape(), h.Variable()})
	}
	if c.Callable, err = concrete.callable(s, f.stepper); err != nil {
		return nil, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.compiled) == maxSignatures {
		f.compiled = slices.Delete(f.compiled, 0, 1)
	}
	f.compiled = append(f.compiled, c)
	return c, nil
}

// Call compiles c and runs it once, on arguments that fit its parameters, whose shapes may be partly unknown.
func (c *Concrete) Call(s *Scope, args []*Handle) ([]*Handle, error) {
	f, err := c.callable(s, nil)
	if err != nil {
		return nil, err
	}
	args = slices.Clone(args)
	if err := s.Admit(args); err != nil {
		return nil, Blame(called, err)
	}
	results, err := f.compiledOn(s, s.context.cpus[0], args)
	return results, Blame(called, err)
}

// callable returns c as a function of s's context, which retains the captures.
func (c *Concrete) callable(s *Scope, stepper Stepper) (*Callable, error) {
	f, err := s.context.NewCallable(&pb.NameAttrList{Name: c.Def.GetSignature().GetName()}, c.Library, stepper)
	if err == nil {
		err = RetainAll(c.captured)
	}
	if err != nil {
		return nil, err
	}
	f.concurrent = f.concurrent && c.apart // In one chain, no op can wait for a later one.
	return f.capturing(c.captured), nil
}
