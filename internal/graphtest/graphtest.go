// Package graphtest builds GraphDefs for tests. It panics at misuse.
package graphtest

import (
	"fmt"
	"maps"

	"google.golang.org/protobuf/proto"

	"github.com/tenon-ml/tenon/internal/catalog"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
)

// Ref is an output of a node. For a node without any it serves only to name the node.
type Ref struct {
	Node  string
	Name  string // As an input of another node.
	DType dense.DType
}

// Named is an argument of Builder.Op that gives the node its name.
type Named string

// After is an argument of Builder.Op that adds control inputs.
type After []Ref

// Builder adds nodes to a graph or to one of its functions.
type Builder struct {
	Graph *pb.GraphDef

	nodes      *[]*pb.NodeDef
	inFunction bool
}

// New returns the builder of an empty graph.
func New() *Builder {
	const producer = 2129
	g := &pb.GraphDef{Library: new(pb.FunctionDefLibrary), Versions: &pb.VersionDef{Producer: producer}}
	return &Builder{Graph: g, nodes: &g.Node}
}

// Bytes returns the graph in binary form.
func (b *Builder) Bytes() []byte {
	data, err := proto.Marshal(b.Graph)
	if err != nil {
		panic(err)
	}
	return data
}

// Op adds a node, and returns its first output. An argument is a Ref, a []Ref, an ops.Attrs, a Named, an After, or
// a constant: a *dense.Tensor, an int or []int for int32, or a float64 for float32.
func (b *Builder) Op(op string, args ...any) Ref {
	if outputs := b.Ops(op, args...); len(outputs) > 0 {
		return outputs[0]
	}
	return Ref{Node: (*b.nodes)[len(*b.nodes)-1].GetName()}
}

// Ops is like Op, and returns all the outputs.
func (b *Builder) Ops(op string, args ...any) []Ref {
	def, attrs := &pb.NodeDef{Op: op}, ops.Attrs{}
	var inputs, after []Ref
	for _, arg := range args {
		switch arg := arg.(type) {
		case Ref:
			inputs = append(inputs, arg)
		case []Ref:
			inputs = append(inputs, arg...)
		case ops.Attrs:
			maps.Copy(attrs, arg)
		case Named:
			def.Name = string(arg)
		case After:
			after = append(after, arg...)
		default:
			t := constant(arg)
			inputs = append(inputs, b.Op("Const", ops.Attrs{"value": t, "dtype": t.DType()}))
		}
	}
	var dtypes []dense.DType
	for _, input := range inputs {
		def.Input, dtypes = append(def.Input, input.Name), append(dtypes, input.DType)
	}
	for _, input := range after {
		def.Input = append(def.Input, "^"+input.Node)
	}
	if def.Attr = attrs.Encode(); def.GetName() == "" {
		def.Name = fmt.Sprintf("%s_%d", op, len(*b.nodes))
	}
	*b.nodes = append(*b.nodes, def)
	signature, ok := catalog.Lookup(op)
	if !ok {
		return []Ref{{def.GetName(), def.GetName(), dense.Float32}}
	}
	ops.InferAttrs(signature, def.GetAttr(), dtypes)
	return b.outputs(def)
}

func (b *Builder) outputs(def *pb.NodeDef) []Ref {
	n, err := ops.NewNode(def.GetName(), def.GetOp(), def.GetAttr())
	if err != nil {
		panic(fmt.Sprintf("%s: %v", def.GetOp(), err))
	}
	var outputs []Ref
	for _, arg := range n.Def.GetOutputArg() {
		for i := range n.ArgLen(arg) {
			output := Ref{n.Name, fmt.Sprintf("%s:%d", n.Name, len(outputs)), n.Out[len(outputs)]}
			if b.inFunction {
				output.Name = fmt.Sprintf("%s:%s:%d", n.Name, arg.GetName(), i)
			}
			if arg.GetIsRef() {
				output.DType = n.ArgType(arg)
			}
			outputs = append(outputs, output)
		}
	}
	return outputs
}

func constant(value any) *dense.Tensor {
	switch value := value.(type) {
	case int:
		return dense.Scalar(int32(value))
	case float64:
		return dense.Scalar(float32(value))
	case []int:
		t := dense.Vector(make([]int32, len(value))...)
		for i, x := range value {
			t.SetInt(i, x)
		}
		return t
	}
	return value.(*dense.Tensor)
}

// Input adds a placeholder. With no sizes, it takes any shape.
func (b *Builder) Input(name string, dtype dense.DType, sizes ...int) Ref {
	shape := dense.Shape(sizes)
	if len(sizes) == 0 {
		shape = dense.AnyShape()
	}
	return b.Op("Placeholder", Named(name), ops.Attrs{"dtype": dtype, "shape": shape})
}

// Const adds a constant of any kind that Op takes.
func (b *Builder) Const(value any) Ref { return b.Op("Identity", value) }

// Function adds a function to the graph's library, and returns the attribute that names it.
func (b *Builder) Function(in []dense.DType, body func(f *Builder, args []Ref) []Ref) *pb.NameAttrList {
	library := b.Graph.GetLibrary()
	signature := &pb.OpDef{Name: fmt.Sprintf("function_%d", len(library.GetFunction()))}
	f := &pb.FunctionDef{Signature: signature, Ret: map[string]string{}}
	library.Function = append(library.Function, f)
	args := make([]Ref, len(in))
	for i, dtype := range in {
		name := fmt.Sprintf("arg%d", i)
		args[i] = Ref{name, name, dtype}
		signature.InputArg = append(signature.InputArg, &pb.OpDef_ArgDef{Name: name, Type: pb.DataType(dtype)})
	}
	for i, result := range body(&Builder{Graph: b.Graph, nodes: &f.NodeDef, inFunction: true}, args) {
		name := fmt.Sprintf("result%d", i)
		f.Ret[name] = result.Name
		signature.OutputArg = append(signature.OutputArg, &pb.OpDef_ArgDef{Name: name, Type: pb.DataType(result.DType)})
	}
	return &pb.NameAttrList{Name: signature.GetName()}
}

// DTypes returns the dtypes of some outputs.
func DTypes(refs ...Ref) []dense.DType {
	dtypes := make([]dense.DType, len(refs))
	for i, ref := range refs {
		dtypes[i] = ref.DType
	}
	return dtypes
}

// Repeat adds a While that applies step to some state a number of times, and returns the last state.
func (b *Builder) Repeat(times Ref, state []Ref, step func(f *Builder, i Ref, state []Ref) []Ref) []Ref {
	start := append([]Ref{b.Const(0), times}, state...)
	cond := b.Function(DTypes(start...), func(f *Builder, args []Ref) []Ref { return []Ref{f.Op("Less", args[:2])} })
	body := b.Function(DTypes(start...), func(f *Builder, args []Ref) []Ref {
		return append([]Ref{f.Op("AddV2", args[0], 1), args[1]}, step(f, args[0], args[2:])...)
	})
	return b.Ops("While", start, ops.Attrs{"cond": cond, "body": body})[2:]
}

// If adds an If over two branches of one result.
func (b *Builder) If(condition Ref, args []Ref, yes, no func(f *Builder, args []Ref) Ref) Ref {
	var result Ref
	branch := func(body func(*Builder, []Ref) Ref) *pb.NameAttrList {
		return b.Function(DTypes(args...), func(f *Builder, args []Ref) []Ref {
			result = body(f, args)
			return []Ref{result}
		})
	}
	branches := ops.Attrs{"then_branch": branch(yes), "else_branch": branch(no)}
	return b.Op("If", condition, args, branches, ops.Attrs{"Tout": DTypes(result)})
}
