package engine

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/kernels"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/plan"
)

// Function is a body that is traced and compiled for each set of dtypes and shapes that it is called with.
// It is safe for concurrent use.
type Function struct {
	body Body

	mu       sync.Mutex
	compiled []*compiled // The last used is last.
}

// NewFunction returns a function that has not been traced yet.
func NewFunction(body Body) *Function { return &Function{body: body} }

// Body returns the function's code.
func (f *Function) Body() Body { return f.body }

type compiled struct {
	context *Context
	in      []ops.Info
	out     []dense.DType
	plan    *plan.Function
}

// maxSignatures bounds the compilations that a function keeps.
const maxSignatures = 64

// Call runs the function compiled. In a trace, or under a recorder, it runs the body itself, whose ops they then see.
func (f *Function) Call(s *Scope, args []*Handle) ([]*Handle, error) {
	const what = "the function called"
	args = slices.Clone(args)
	if err := s.admit(args); err != nil {
		return nil, Blame(what, err)
	}
	if s.trace != nil || s.Recording() {
		results := f.body(s, args)
		return results, FirstFault(results)
	}
	c, err := f.find(s, args)
	if err != nil {
		return nil, Blame(what, err)
	}
	return s.RunPlan(what, c.plan.Run, args, c.out)
}

// Runner is the form of plan.Function.Run.
type Runner = func(ctx context.Context, inputs, results []*dense.Tensor) error

// RunPlan has s's executor run something compiled. Neither a trace nor a recorder sees it.
func (s *Scope) RunPlan(what string, run Runner, args []*Handle, out []dense.DType) ([]*Handle, error) {
	args = slices.Clone(args)
	if err := s.admit(args); err != nil {
		return nil, Blame(what, err)
	}
	results, err := s.dispatch(what, args, out, func(args []*Handle) ([]*Handle, error) {
		tensors := make([]*dense.Tensor, len(args)+len(out))
		for i, h := range args {
			tensors[i] = &h.tensor
		}
		if err := run(s.ctx, tensors[:len(args)], tensors[len(args):]); err != nil {
			return nil, err
		}
		results := make([]*Handle, len(out))
		for i, t := range tensors[len(args):] {
			results[i] = Wrap(t)
		}
		return results, nil
	})
	return results, Blame(what, err)
}

func (f *Function) find(s *Scope, args []*Handle) (*compiled, error) {
	for _, h := range args {
		if err := h.Err(); err != nil {
			return nil, err
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	fits := func(info ops.Info, h *Handle) bool { return info.DType == h.DType() && info.Shape.Equal(h.Shape()) }
	for i, c := range slices.Backward(f.compiled) {
		if c.context == s.context && slices.EqualFunc(c.in, args, fits) {
			f.compiled = append(slices.Delete(f.compiled, i, i+1), c)
			return c, nil
		}
	}
	concrete, err := s.Concretize("traced", infosOf(args), f.body, true)
	if err != nil {
		return nil, err
	}
	c := &compiled{context: s.context, in: concrete.In}
	for _, info := range concrete.Out {
		c.out = append(c.out, info.DType)
	}
	if c.plan, err = concrete.compile(s, c.out); err != nil {
		return nil, err
	}
	if len(f.compiled) == maxSignatures {
		f.compiled = slices.Delete(f.compiled, 0, 1)
	}
	f.compiled = append(f.compiled, c)
	return c, nil
}

// Call compiles c and runs it once, on arguments that fit its parameters, whose shapes may be partly unknown.
func (c *Concrete) Call(s *Scope, args []*Handle) ([]*Handle, error) {
	out := make([]dense.DType, len(c.Out))
	for i, info := range c.Out {
		out[i] = info.DType
	}
	compiled, err := c.compile(s, out)
	if err != nil {
		return nil, err
	}
	return s.RunPlan("the function called", compiled.Run, args, out)
}

// compile imports a graph of one call, in which the captures are constants.
func (c *Concrete) compile(s *Scope, out []dense.DType) (*plan.Function, error) {
	signature := c.Def.GetSignature()
	call := &pb.NodeDef{Name: "trace", Op: signature.GetName()}
	def := &pb.GraphDef{Node: []*pb.NodeDef{call}}
	request := ir.Request{Targets: []string{call.GetName()}, Fixed: map[string]*dense.Tensor{}}
	for i, arg := range signature.GetInputArg() {
		attrs := ops.Attrs{"dtype": dense.DType(arg.GetType())}.Encode()
		def.Node = append(def.Node, &pb.NodeDef{Name: arg.GetName(), Op: "Placeholder", Attr: attrs})
		if call.Input = append(call.Input, arg.GetName()); i < len(c.In) {
			request.Feeds = append(request.Feeds, arg.GetName())
		} else {
			request.Fixed[arg.GetName()] = c.Captures[i-len(c.In)]
		}
	}
	for i := range out {
		request.Fetches = append(request.Fetches, fmt.Sprintf("%s:%d", call.GetName(), i))
	}
	source, err := ir.NewSource(def, ir.LibraryOf(c.Library), kernels.Registry())
	if err != nil {
		return nil, err
	}
	source.Off = s.context.config.Off
	g, err := source.Import(request)
	if err == nil {
		err = g.Fault()
	}
	if err != nil {
		return nil, err
	}
	return plan.NewFunction(s.ctx, g, s.context.config)
}
