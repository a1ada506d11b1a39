package ir

import (
	"context"
	"errors"
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/status"
)

// Request names the part of a graph to import.
type Request struct {
	Feeds, Fetches []string                 // Tensors.
	Targets        []string                 // Nodes that must run.
	Fixed          map[string]*dense.Tensor // Tensors that are constants, unless they are fed.
	// References are the feeds and fetches that are given as the handle of a variable of TensorFlow 1, not its value.
	References map[string]bool
}

// endpoint is a value as an edge of the GraphDef carries it.
type endpoint struct {
	value *Value
	guard *guard      // When it exists.
	ref   dense.DType // If not Invalid, value is a handle, and the edge a reference to a tensor of this dtype.
}

type importer struct {
	*Source
	ctx     context.Context
	graph   *Graph
	block   *[]*Node // Where nodes are added.
	guards  map[literal]*guard
	forward map[*Value]*Value // From the loop variables that never change, to their values.
	depth   int
	visited int
	weighed int // What visited was at the last look at the heap.
}

// Import returns the pruned computation that a request names. Its inputs have unknown shapes. An op without a kernel,
// or with bad attributes, becomes a Fail node: see [Graph.Missing] and [Graph.Fault].
func (s *Source) Import(ctx context.Context, r Request) (g *Graph, err error) {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return nil, Stopped(ctx)
	}
	defer ops.Recover(&err)
	g = new(Graph)
	im := &importer{
		Source: s, ctx: ctx, graph: g, block: &g.Nodes, guards: map[literal]*guard{}, forward: map[*Value]*Value{},
	}
	if err := im.count(len(s.main.nodes)); err != nil {
		return nil, err
	}
	main := im.newScope(s.main, "", nil)
	main.feeds = make(map[port]endpoint, len(r.Feeds))
	for _, name := range r.Feeds {
		info, err := s.describe(name)
		if err != nil {
			return nil, err
		}
		if _, twice := main.feeds[parsePort(name)]; twice {
			return nil, ops.Invalidf("the tensor %q is fed twice", name)
		}
		var e endpoint
		if r.References[name] {
			e.ref, info.DType = info.DType, dense.Resource
		}
		e.value = g.NewValue(Unknown(info.DType))
		g.Inputs, main.feeds[parsePort(name)] = append(g.Inputs, e.value), e
	}
	for name, t := range r.Fixed {
		if _, fed := main.feeds[parsePort(name)]; !fed {
			main.feeds[parsePort(name)] = endpoint{value: Literal(t)}
		}
	}
	roots := slices.Clone(r.Fetches)
	for _, target := range r.Targets {
		roots = append(roots, "^"+parsePort(target).node)
	}
	for _, name := range roots {
		if _, _, err := main.producer(name); err != nil {
			return nil, status.Errorf(status.NotFound, "%s", status.Message(err))
		}
	}
	if err := main.importAll(roots); err != nil {
		if named, ok := errors.AsType[blamed](err); ok {
			err = named.error
		}
		return nil, err
	}
	for _, name := range r.Fetches {
		e, err := main.endpoint(name)
		if err != nil {
			return nil, err
		}
		if e.guard != nil {
			never := im.literal(nil, e.guard.flag, isFalse, name)
			im.add(&Node{Kind: Fail, Name: name, Op: "Fetch", Guard: never.flag,
				Err: ops.Invalidf("the tensor is in a branch that was not taken, and has no value")})
		}
		if r.References[name] {
			e.ref = dense.Invalid
		}
		g.Outputs = append(g.Outputs, im.read(e, e.guard, name))
	}
	g.Uses(func(use **Value) { *use = im.resolve(*use) })
	g.Prune()
	return g, nil
}

// Stopped returns the error of an import whose context has ended, and otherwise nil.
func Stopped(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return status.Annotate(err, "the import was stopped")
	}
	return nil
}

func (im *importer) add(n *Node) *Node {
	*im.block = append(*im.block, n)
	return n
}

func (im *importer) resolve(v *Value) *Value { return Follow(im.forward, v) }

// Follow returns the value at the end of a chain of replacements, and shortens the chain for later calls.
func Follow(replaced map[*Value]*Value, v *Value) *Value {
	last := v
	for next := replaced[last]; next != nil; next = replaced[last] {
		last = next
	}
	for v != last {
		v, replaced[v] = replaced[v], last
	}
	return last
}

// compute adds a node that runs a kernel.
func (im *importer) compute(k *ops.Kernel, when *guard, in ...*Value) *Node {
	n := im.add(&Node{Name: k.Node.Name, Op: k.Node.Op(), Kernel: k, Guard: when.value(), In: in})
	for _, dtype := range k.Node.Out {
		im.graph.AddOutput(n, Unknown(dtype))
	}
	return n
}

// build adds the node of an op, which fails if no kernel can be built for it.
func (im *importer) build(op *ops.Node, when *guard, in ...*Value) *Node {
	op.Off, op.Library = im.Off, im.library
	k, err := im.registry.Build(op)
	if err == nil {
		return im.compute(k, when, in...)
	}
	n := im.add(&Node{
		Kind: Fail, Name: op.Name, Op: op.Op(), Guard: when.value(), In: in,
		Err: err, Missing: !im.registry.Has(op.Op()), Lazy: !op.Def.GetIsStateful(),
	})
	for _, dtype := range op.Out {
		im.graph.AddOutput(n, Unknown(dtype))
	}
	return n
}

// read returns the tensor on an edge. For a reference, that is the variable's value at this point of the run.
func (im *importer) read(e endpoint, when *guard, name string) *Value {
	if e.ref == dense.Invalid {
		return e.value
	}
	op, _ := ops.NewNode(name, "ReadVariableOp", ops.Attrs{"dtype": e.ref}.Encode())
	return im.build(op, when, e.value).Out[0]
}

// Missing returns the ops of g that have no kernel, sorted.
func (g *Graph) Missing() []string {
	var missing []string
	for n := range g.All() {
		if n.Missing {
			missing = append(missing, n.Op)
		}
	}
	slices.Sort(missing)
	return slices.Compact(missing)
}

// Fault returns the error of the first node that the import could not make: one of a missing op, one with bad
// attributes, or a placeholder that is not fed and that every run needs.
func (g *Graph) Fault() error {
	for n := range g.All() {
		if n.Kind == Fail && (n.Guard == nil || n.Op != "Fetch" && n.Op != "Placeholder") {
			return n.Blame(n.Err)
		}
	}
	return nil
}

// Blame puts n's name and op in front of an error.
func (n *Node) Blame(err error) error { return status.Annotate(err, "node %q (%s)", n.Name, n.Op) }
