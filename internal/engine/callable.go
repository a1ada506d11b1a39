package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tenon-ml/tenon/device"
	"github.com/tenon-ml/tenon/internal/catalog"
	"github.com/tenon-ml/tenon/internal/dataflow"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/kernels"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/plan"
	"github.com/tenon-ml/tenon/internal/request"
	"github.com/tenon-ml/tenon/status"
)

const called = "the function called"

// Stepper returns code that applies a function's nodes to a scope one by one, each on the device that it names.
// replay.Stepwise is one.
type Stepper func(ctx context.Context, c *Context, library ir.Library, function *pb.NameAttrList) (Steps, error)

// Steps is what a Stepper returns.
type Steps = func(s *Scope, inputs []*Handle) ([]*Handle, error)

// Callable is a FunctionDef that can be called on any device of a context. It is safe for concurrent use.
type Callable struct {
	*definition
	captures []*Handle // Its last inputs.

	planned atomic.Pointer[Callable] // What users' passes have made of it, which may be itself.

	mu      sync.Mutex
	plans   map[*label]*plan.Function
	spreads map[string]*spread
	steps   Steps
}

type definition struct {
	context  *Context
	node     *ops.Node // The signature, with the attributes of the call.
	library  []*pb.FunctionDef
	function *request.Function
	stepper  Stepper
	open     *Callable // The function without captures, whose callers pass all its inputs.

	devices    []string // Those that its nodes name.
	anchored   bool     // What some node does depends on which CPU it is on.
	concurrent bool     // Some node may wait for another that doesn't come before it.
}

// NewCallable returns the function of a name, with values for its attributes. The library holds it and those that it
// calls, and must not change.
func (c *Context) NewCallable(function *pb.NameAttrList, library []*pb.FunctionDef, stepper Stepper) (
	*Callable, error,
) {
	def, _ := ir.LibraryOf(library)(function.GetName())
	if def == nil {
		return nil, status.Errorf(status.NotFound, "there is no function %q", function.GetName())
	}
	node, err := ops.NewNodeOf(function.GetName(), def.GetSignature(), function.GetAttr())
	if err != nil {
		return nil, status.Annotate(err, "function %q", function.GetName())
	}
	f := &Callable{definition: &definition{
		context: c, node: node, library: library, function: request.NewFunction(node.Op(), library), stepper: stepper,
	}}
	f.open = f
	for _, def := range library {
		for _, n := range def.GetNodeDef() {
			f.survey(n)
		}
	}
	return f, nil
}

func (d *definition) survey(n *pb.NodeDef) {
	parsed, _ := device.ParseName(n.GetDevice())
	if name := n.GetDevice(); name != "" && parsed.Type() != "COMPOSITE" && !slices.Contains(d.devices, name) {
		d.devices = append(d.devices, name)
	}
	def, _ := catalog.Lookup(n.GetOp())
	d.anchored = d.anchored || isCollective(n.GetOp()) ||
		slices.ContainsFunc(def.GetAttr(), func(attr *pb.OpDef_AttrDef) bool { return attr.GetName() == "shared_name" })
	d.concurrent = d.concurrent || dataflow.Waits(n)
}

// capturing returns f with its last inputs given.
func (f *Callable) capturing(captures []*Handle) *Callable {
	if len(captures) == 0 {
		return f
	}
	return &Callable{definition: f.definition, captures: captures}
}

// Node returns the function's signature, with its attributes settled.
func (f *Callable) Node() *ops.Node { return f.node }

// Call runs the function: compiled if all of it is on CPUs, whole on a device that takes it, and otherwise, as in a
// trace or under a recorder, op by op.
func (f *Callable) Call(s *Scope, args []*Handle) ([]*Handle, error) {
	args = slices.Clone(args)
	err := s.Admit(args)
	if err == nil {
		err = checkTypes(f.node.In[:len(f.node.In)-len(f.captures)], args)
	}
	if err != nil {
		return nil, Blame(called, err)
	}
	results, err := f.call(s, args)
	return results, Blame(called, err)
}

func (f *Callable) call(s *Scope, args []*Handle) ([]*Handle, error) {
	if s.trace != nil || s.Recording() {
		return f.stepwise(s, args)
	}
	f, err := f.afterPasses(s.ctx)
	if err != nil {
		return nil, err
	}
	if s.on == nil && len(f.devices) == 0 && !f.concurrent && atHome(args) && atHome(f.captures) {
		return f.compiledOn(s, s.context.cpus[0], args)
	}
	s = s.WithCopyPolicy(device.Silent)
	inputs, op := slices.Concat(args, f.captures), f.describe(s, nil)
	p, err := s.candidate(op, inputs)
	if err != nil {
		return nil, err
	}
	if _, takes := p.device.(device.Caller); takes && !p.remote() &&
		!slices.ContainsFunc(inputs, func(h *Handle) bool { return isResource(h) && !s.reaches(p, op, h) }) {
		return f.whole(s, p, inputs)
	}
	named, err := f.namedPlaces(s)
	if err != nil {
		return nil, err
	}
	needs := s.needs(p, named, inputs)
	packed := slices.ContainsFunc(inputs, func(h *Handle) bool { return h.Parts() != nil })
	if remote := coordinator(needs); remote != nil && !packed {
		return f.whole(s, remote, inputs)
	}
	if !p.local() || slices.ContainsFunc(needs, func(p *place) bool { return !p.local() }) {
		return f.stepwise(s.at(p), args)
	}
	if f.concurrent || slices.ContainsFunc(named, func(q *place) bool { return q != p }) {
		return f.spreadOver(s, p, named, args)
	}
	return f.compiledOn(s, p, args)
}

func (f *Callable) describe(s *Scope, sentTo *place) *device.Op {
	return (*device.Op)(request.NewOp(f.node, f.function, s.Requested(), origin{callable: f, sentTo: sentTo}))
}

func (f *Callable) namedPlaces(s *Scope) (places []*place, err error) {
	for _, name := range f.devices {
		p, err := s.On(name).named()
		if err != nil {
			return nil, err
		}
		places = append(places, cmp.Or(p, s.context.cpus[0]))
	}
	return places, nil
}

// needs returns the devices that a call can't do without: p if it was chosen, and those of its nodes and resources.
func (s *Scope) needs(p *place, named []*place, inputs []*Handle) []*place {
	needs := slices.Clone(named)
	if s.on != nil || !p.local() {
		needs = slices.Insert(needs, 0, p)
	}
	for _, h := range inputs {
		if isResource(h) {
			needs = append(needs, s.context.placeOf(h))
		}
		for _, part := range h.Parts() {
			needs = append(needs, s.context.placeOf(part))
		}
	}
	return needs
}

// coordinator returns the first of some devices that is remote and reaches the others, or nil.
func coordinator(places []*place) *place {
	for _, p := range places {
		remote, ok := p.device.(device.Remote)
		beyond := func(q *place) bool { return q != p && (q.gone() != nil || !remote.Reaches(q.label.Load().text)) }
		if ok && !slices.ContainsFunc(places, beyond) {
			return p
		}
	}
	return nil
}

func (f *Callable) whole(s *Scope, p *place, inputs []*Handle) ([]*Handle, error) {
	return s.dispatch(called, p, inputs, f.node.Out, func(inputs []*Handle) ([]*Handle, error) {
		return s.delegate(p, f.describe(s, p), inputs)
	})
}

func (f *Callable) stepwise(s *Scope, args []*Handle) (_ []*Handle, err error) {
	f.mu.Lock()
	if f.steps == nil {
		function := &pb.NameAttrList{Name: f.node.Op(), Attr: f.node.Attrs()}
		f.steps, err = f.stepper(s.ctx, f.context, ir.LibraryOf(f.library), function)
	}
	steps := f.steps
	if f.mu.Unlock(); err != nil {
		return nil, err
	}
	return steps(s, slices.Concat(args, f.captures))
}

func (f *Callable) compiledOn(s *Scope, p *place, args []*Handle) ([]*Handle, error) {
	compiled, err := f.planOn(s, p)
	if err != nil {
		return nil, err
	}
	return s.runPlan(called, p, compiled.Run, args, f.node.Out)
}

func (f *Callable) planOn(s *Scope, p *place) (*plan.Function, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	key := p.label.Load()
	if compiled := f.plans[key]; compiled != nil {
		return compiled, nil
	}
	g, err := f.importCall(s, p)
	if err != nil {
		return nil, err
	}
	compiled, err := plan.NewFunction(s.ctx, g, p.config())
	if err != nil {
		return nil, err
	}
	if f.plans == nil {
		f.plans = map[*label]*plan.Function{}
	}
	f.plans[key] = compiled
	return compiled, nil
}

// importCall imports a graph of one call on a CPU, in which the captures are constants.
func (f *Callable) importCall(s *Scope, p *place) (*ir.Graph, error) {
	call := &pb.NodeDef{Name: "trace", Op: f.node.Op(), Attr: f.node.Attrs()}
	def := &pb.GraphDef{Node: []*pb.NodeDef{call}}
	wanted := ir.Request{Targets: []string{call.GetName()}, Fixed: map[string]*dense.Tensor{}}
	fed := len(f.node.In) - len(f.captures)
	for i, dtype := range f.node.In {
		name := fmt.Sprintf("arg%d", i)
		def.Node = append(def.Node, &pb.NodeDef{Name: name, Op: "Placeholder", Attr: ops.Attrs{"dtype": dtype}.Encode()})
		if call.Input = append(call.Input, name); i < fed {
			wanted.Feeds = append(wanted.Feeds, name)
			continue
		}
		h, err := s.partOn(f.captures[i-fed], p)
		if err == nil {
			wanted.Fixed[name], err = h.Keep(s.ctx)
		}
		if err != nil {
			return nil, err
		}
	}
	for i := range f.node.Out {
		wanted.Fetches = append(wanted.Fetches, fmt.Sprintf("%s:%d", call.GetName(), i))
	}
	source, err := ir.NewSource(def, ir.LibraryOf(f.library), kernels.Registry())
	if err != nil {
		return nil, err
	}
	source.Off, source.Limits = f.context.config.Off, f.context.config.Env.Limits
	g, err := source.Import(s.ctx, wanted)
	if err != nil {
		return nil, err
	}
	return g, g.Fault()
}
