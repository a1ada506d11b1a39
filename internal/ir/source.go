package ir

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tenon-ml/tenon/internal/catalog"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/limits"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/wire"
	"github.com/tenon-ml/tenon/status"
)

// consumer is the version of the GraphDef format that is understood.
const consumer = 2129

// Library finds a function by name. It returns nil and no error if there is none.
type Library = ops.Library

// LibraryOf returns a library of the given functions.
func LibraryOf(functions []*pb.FunctionDef) Library {
	named := make(map[string]*pb.FunctionDef, len(functions))
	for _, f := range functions {
		named[f.GetSignature().GetName()] = f
	}
	return func(name string) (*pb.FunctionDef, error) { return named[name], nil }
}

// Source is a GraphDef that computations can be imported from. They share its constants. It is safe for concurrent use.
type Source struct {
	// Off names the optimisations that kernels are to leave out.
	Off []string
	// Limits bound each import, and the constants of all.
	Limits limits.Limits

	main     *body
	producer int32
	library  Library
	registry *ops.Registry

	*shared
}

// shared is what a source has in common with those that With makes of it.
type shared struct {
	turn      chan struct{} // Whoever has put a token in may use the rest.
	functions map[string]*body
	constants map[*pb.TensorProto]*Value
	repeated  int // The bytes of the constants that repeat a value, and so are larger than their files.
}

// body is the nodes of the main graph or of a function.
type body struct {
	function *pb.FunctionDef // Nil for the main graph.
	nodes    []*pb.NodeDef
	index    map[string]int
	inlined  int // Its size with its calls inlined, once that is known.
}

func newBody(function *pb.FunctionDef, nodes []*pb.NodeDef) (*body, error) {
	b := &body{function: function, nodes: nodes, index: make(map[string]int, len(nodes))}
	for i, def := range nodes {
		if b.index[def.GetName()] = i; len(b.index) <= i {
			return nil, ops.Invalidf("two nodes are named %q", def.GetName())
		}
	}
	return b, nil
}

// NewSource indexes a graph, which must not change afterwards. A nil library stands for the graph's own.
func NewSource(def *pb.GraphDef, library Library, registry *ops.Registry) (*Source, error) {
	if v := def.GetVersions(); v.GetMinConsumer() > consumer || slices.Contains(v.GetBadConsumers(), consumer) {
		return nil, ops.Invalidf("the graph needs a reader of version %d or later, other than %v, and Tenon is one of "+
			"version %d, like TensorFlow 2.19; export it again with that",
			v.GetMinConsumer(), v.GetBadConsumers(), consumer)
	}
	main, err := newBody(nil, def.GetNode())
	if err != nil {
		return nil, err
	}
	if library == nil {
		library = LibraryOf(def.GetLibrary().GetFunction())
	}
	return &Source{
		main: main, producer: def.GetVersions().GetProducer(), library: library, registry: registry,
		shared: &shared{
			turn: make(chan struct{}, 1), functions: map[string]*body{}, constants: map[*pb.TensorProto]*Value{},
		},
	}, nil
}

// With returns a source whose main graph has other nodes. It shares the functions and the constants of s.
func (s *Source) With(nodes []*pb.NodeDef) (other *Source, err error) {
	other = new(*s)
	other.main, err = newBody(nil, nodes)
	return other, err
}

// function returns nil and no error if the library lacks the name.
func (s *Source) function(name string) (*body, error) {
	if b, ok := s.functions[name]; ok {
		return b, nil
	}
	f, err := s.library(name)
	if f == nil || err != nil {
		return nil, err
	}
	b, err := newBody(f, f.GetNodeDef())
	if err != nil {
		return nil, status.Annotate(err, "function %q", name)
	}
	s.functions[name] = b
	return b, nil
}

// signature returns the definition of an op or of a function used as one, and nil if it is neither.
func (s *Source) signature(op string) (*pb.OpDef, *body, error) {
	if def, ok := catalog.Lookup(op); ok {
		return def, nil, nil
	}
	b, err := s.function(op)
	if b == nil {
		return nil, nil, err
	}
	return b.function.GetSignature(), b, nil
}

// port names an output of a node of the main graph.
type port struct {
	node  string
	index int
}

func parsePort(name string) port {
	if at := strings.LastIndexByte(name, ':'); at >= 0 {
		if index, err := strconv.ParseUint(name[at+1:], 10, 31); err == nil {
			return port{name[:at], int(index)}
		}
	}
	return port{name, 0}
}

// Describe returns the dtype of a tensor of the main graph, named "x" or "x:0", and for a placeholder its shape.
func (s *Source) Describe(tensor string) (ops.Info, error) {
	s.turn <- struct{}{}
	defer func() { <-s.turn }()
	return s.describe(tensor)
}

func (s *Source) describe(tensor string) (ops.Info, error) {
	at := parsePort(tensor)
	i, ok := s.main.index[at.node]
	if !ok {
		return ops.Info{}, status.Errorf(status.NotFound, "the graph has no node %q", at.node)
	}
	def := s.main.nodes[i]
	signature, _, err := s.signature(def.GetOp())
	if err == nil && signature == nil {
		err = status.Errorf(status.NotFound, "the op %s is unknown, and so is the dtype of its output", def.GetOp())
	}
	var n *ops.Node
	if err == nil {
		n, err = ops.NewNodeOf(at.node, signature, def.GetAttr())
	}
	if err != nil {
		return ops.Info{}, status.Annotate(err, "node %q", at.node)
	}
	if at.index >= len(n.Out) {
		return ops.Info{}, ops.Invalidf("there is no tensor %q: node %q has %d outputs", tensor, at.node, len(n.Out))
	}
	info := Unknown(n.Out[at.index])
	if arg := n.OutArg(at.index); arg.GetIsRef() {
		info.DType = n.ArgType(arg)
	}
	if strings.HasPrefix(n.Op(), "Placeholder") {
		const firstScalarPlaceholder = 22 // Older producers wrote the empty shape to mean any.
		if shape := n.Shape("shape"); len(shape) > 0 || s.producer >= firstScalarPlaceholder {
			info.Shape = shape
		}
	}
	return info, n.Err()
}

// constant decodes a Const node once.
func (s *Source) constant(n *ops.Node) (*Value, error) {
	encoded := n.Attr("value").GetTensor()
	if v := s.constants[encoded]; v != nil && v.DType == n.Out[0] {
		return v, nil
	}
	repeated := dense.AddSizes(s.repeated, wire.Repeated(encoded))
	if repeated > s.repeated && repeated > 1<<20 {
		if err := s.Limits.CheckMemory("the graph's constants", repeated); err != nil {
			return nil, err
		}
	}
	t := n.Tensor("value")
	if n.Err() != nil {
		return nil, n.Err()
	}
	if t.DType() != n.Out[0] {
		return nil, ops.Invalidf("the value is %v, and dtype says %v", t.DType(), n.Out[0])
	}
	v := Constant(dense.Adopt(t))
	s.constants[encoded], s.repeated = v, repeated
	return v, nil
}
