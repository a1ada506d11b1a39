package tfe

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/tenon-ml/tenon/internal/catalog"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/internal/flat"
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/kernels"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/status"
)

// longestKey keeps the values of large constants out of the cache.
const longestKey = 4 << 10

// Request is how an op is to be executed.
type Request struct {
	Thread *Thread
	Device string        // May be partial or empty.
	Stop   *Cancellation // May be nil.
	Room   int           // For results.
}

// Execute carries out an op or a call, and appends its results.
func (c *Context) Execute(o *Op, r Request, results []*engine.Handle) (_ []*engine.Handle, err error) {
	s, waits := c.scope(r.Thread, r.Device, o.Inputs)
	if r.Stop != nil {
		s = s.WithCancellation(r.Stop.ctx)
	}
	var space [256]byte
	key := o.appendKey(space[:0])
	operation, f := c.Engine.Cached(key), (*call)(nil)
	if operation == nil {
		if operation, f, err = c.prepare(o, key, c.hasCustom.Load() && s.Custom(o.Inputs)); err != nil {
			return nil, err
		}
	}
	var n *ops.Node
	if f != nil {
		n = f.Node()
	} else {
		n = operation.Node
	}
	if len(n.Out) > r.Room {
		return nil, ops.Invalidf("%s has %d outputs, and there is room for %d", string(o.Name), len(n.Out), r.Room)
	}
	if f != nil {
		results, err = c.functions.run(f, s, o.Inputs, results)
	} else {
		results, err = s.Try(operation, o.Inputs, results)
	}
	if err == nil {
		err = c.settle(waits, s, results)
	}
	if err != nil {
		return nil, err
	}
	if len(results) > 0 && results[0].DType() == dense.Resource {
		c.noteResource(n.Op(), results[0])
	}
	return results, nil
}

// settle waits, if the caller does, for results that a remote device is still computing. It releases them on failure.
func (c *Context) settle(waits bool, s *engine.Scope, results []*engine.Handle) error {
	for _, h := range results {
		if !waits || !h.Pending() {
			continue
		}
		if err := h.Wait(s.Cancellation()); err != nil {
			engine.ReleaseAll(results)
			_ = c.Engine.Sync(s.Cancellation()) // Or the error would be reported again.
			return err
		}
	}
	return nil
}

// prepare returns what an op that is not in the cache of kernels comes to: an operation, or else a call.
func (c *Context) prepare(o *Op, key []byte, custom bool) (*engine.Operation, *call, error) {
	if f := c.functions.cached(key); f != nil && (!custom || !f.wrapper) {
		return nil, f, nil
	}
	def, attrs, err := c.Describe(o)
	if err != nil {
		return nil, nil, err
	}
	name := def.GetName()
	ops.InferAttrs(def, attrs, o.dtypes())
	if _, isOp := catalog.Lookup(name); !isOp {
		f, err := c.newCall(string(key), &pb.NameAttrList{Name: name, Attr: attrs}, nil)
		return nil, f, err
	}
	// A resource without a shared name goes by that of its node, so ops that differ must not have the same one.
	digest := sha256.Sum256(key)
	unique := fmt.Sprintf("%s_%x", name, digest[:8])
	n, err := ops.NewNodeOf(unique, def, attrs)
	if err != nil {
		return nil, nil, status.Annotate(err, "%s", name)
	}
	n.Library = c.functions.find
	var operation *engine.Operation
	switch compiled := needsCompiler(n); {
	case compiled && !custom:
		f, err := c.newCall(string(key), &pb.NameAttrList{Name: unique}, wrap(n))
		return nil, f, err
	case compiled || len(key) > longestKey:
		operation, err = engine.NewPortableOperation(n)
	default:
		operation, err = c.Engine.Remember(string(key), n)
	}
	return operation, nil, status.Annotate(err, "%s", name)
}

// needsCompiler reports whether an op, such as If, exists only as a part of a graph.
func needsCompiler(n *ops.Node) bool {
	return len(flat.Callees(n.Op(), n.Attrs())) > 0 ||
		!kernels.Registry().Has(n.Op()) && slices.Contains(ir.NativeOps(), n.Op())
}

// wrap returns a function of one node, under that node's name.
func wrap(n *ops.Node) *pb.FunctionDef {
	const name = "op"
	node := &pb.NodeDef{Name: name, Op: n.Op(), Attr: n.Attrs()}
	signature := &pb.OpDef{Name: n.Name, IsStateful: n.Def.GetIsStateful(), ControlOutput: []string{"done"}}
	def := &pb.FunctionDef{
		Signature: signature, NodeDef: []*pb.NodeDef{node},
		Ret: map[string]string{}, ControlRet: map[string]string{"done": name},
	}
	for i, dtype := range n.In {
		node.Input = append(node.Input, fmt.Sprint("input", i))
		signature.InputArg = append(signature.InputArg, &pb.OpDef_ArgDef{Name: node.Input[i], Type: pb.DataType(dtype)})
	}
	for i, dtype := range n.Out {
		result := fmt.Sprint("output", i)
		def.Ret[result] = flat.Port{Node: &flat.Node{Name: name, Op: n}, Index: i}.InFunction()
		signature.OutputArg = append(signature.OutputArg, &pb.OpDef_ArgDef{Name: result, Type: pb.DataType(dtype)})
	}
	return def
}

// WaitFor returns when an executor, which may be nil, is idle, with the error that has poisoned it.
func WaitFor(e *engine.Executor) error {
	if e == nil {
		return nil
	}
	return e.Wait(context.Background())
}

// ShapeOf waits for h's shape.
func ShapeOf(h *engine.Handle) (dense.Shape, error) {
	shape, err := h.AskShape()
	if err == nil && !shape.HasRank() {
		err = cmp.Or(h.Err(), status.Errorf(status.Unimplemented, "the parts of the handle differ in rank"))
	}
	return shape, err
}
