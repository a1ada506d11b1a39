package savedmodel

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/tenon-ml/tenon/internal/catalog"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/wire"
	"github.com/tenon-ml/tenon/status"
)

const (
	// maxCallDepth bounds the recursion into functions. A restore op nests two or three.
	maxCallDepth = 16
	// maxTraceSteps bounds the nodes and edges visited, which nested calls could multiply without end.
	maxTraceSteps = 1 << 22
)

// value is what the trace knows of a tensor. The zero value knows nothing.
type value struct {
	// node is the constant, or the main graph's variable or table, that the tensor comes from.
	node *pb.NodeDef
	// source is the tensor of the checkpoint that it holds.
	source *Source
	// prefix tells that it is the checkpoint's prefix.
	prefix bool
}

// tracer follows the restore op through the graph without running it.
type tracer struct {
	model     *Model
	functions map[string]*pb.FunctionDef
	steps     int
}

// scope holds the results of the nodes of one graph or call, by the node's or argument's name.
type scope struct {
	results map[string][]value
	depth   int
}

func isVariable(op string) bool { return op == "VarHandleOp" || op == "VariableV2" || op == "Variable" }

func isTable(op string) bool {
	return strings.HasPrefix(op, "MutableHashTable") || strings.HasPrefix(op, "MutableDenseHashTable") ||
		strings.HasPrefix(op, "HashTable")
}

// traceRestore fills VariableKeys, Tables and Untraced from the restore op.
func (m *Model) traceRestore() error {
	t := &tracer{model: m, functions: make(map[string]*pb.FunctionDef)}
	main := scope{results: map[string][]value{nodeOf(m.Saver.FilenameTensor): {{prefix: true}}}}
	return t.run(main, m.Graph.GetNode(), []string{m.Saver.RestoreOp})
}

func (t *tracer) giveUp(node *pb.NodeDef, why string) {
	if t.model.Untraced == "" {
		t.model.Untraced = fmt.Sprintf("the node %q (%s) %s", node.GetName(), node.GetOp(), why)
	}
}

// run evaluates the roots, each after all that it depends on.
func (t *tracer) run(s scope, nodes []*pb.NodeDef, roots []string) error {
	byName := make(map[string]*pb.NodeDef, len(nodes))
	for _, node := range nodes {
		byName[node.GetName()] = node
	}
	entered := make(map[*pb.NodeDef]bool, len(nodes))
	for stack := roots; len(stack) > 0; {
		name := stack[len(stack)-1]
		if _, done := s.results[name]; done {
			stack = stack[:len(stack)-1]
			continue
		}
		node, ok := byName[name]
		if !ok {
			return status.Errorf(status.InvalidArgument, "the graph lacks the node %q of its restore op", name)
		}
		if t.steps += 1 + len(node.GetInput()); t.steps > maxTraceSteps {
			t.giveUp(node, "is past the most nodes that are traced")
			return nil
		}
		if !entered[node] {
			entered[node] = true
			for i := len(node.GetInput()) - 1; i >= 0; i-- {
				stack = append(stack, nodeOf(node.GetInput()[i]))
			}
			continue
		}
		results, err := t.evaluate(s, node)
		if err != nil {
			return err
		}
		s.results[name] = results
	}
	return nil
}

// lookup returns the value of "name", "node:1" or, in a function, "node:output:1". Every op whose results are known
// has one output argument, so the last number is the position.
func (s scope) lookup(tensor string) value {
	index := 0
	if colon := strings.LastIndexByte(tensor, ':'); colon >= 0 {
		index, _ = strconv.Atoi(tensor[colon+1:])
	}
	if results := s.results[nodeOf(tensor)]; index >= 0 && index < len(results) {
		return results[index]
	}
	return value{}
}

func (t *tracer) evaluate(s scope, node *pb.NodeDef) ([]value, error) {
	var in []value
	for _, input := range node.GetInput() {
		if !strings.HasPrefix(input, "^") {
			in = append(in, s.lookup(input))
		}
	}
	switch op := node.GetOp(); {
	case op == "Identity", op == "IdentityN", op == "RefIdentity":
		return in, nil
	case op == "Const":
		return []value{{node: node}}, nil
	case isVariable(op), isTable(op):
		for _, input := range in { // Only a handle that is made of constants is there before a run.
			if input.node.GetOp() != "Const" {
				return nil, nil
			}
		}
		if s.depth == 0 {
			return []value{{node: node}}, nil
		}
	case op == "RestoreV2":
		return t.restore(node, in), nil
	case op == "Assign", op == "AssignVariableOp":
		if len(in) != 2 || !isVariable(in[0].node.GetOp()) || in[1].source == nil {
			t.giveUp(node, "doesn't put a tensor of the checkpoint straight into a variable")
			break
		}
		t.model.VariableKeys[in[0].node.GetName()] = *in[1].source
	case op == "LookupTableImportV2", op == "LookupTableImport":
		if len(in) != 3 || !isTable(in[0].node.GetOp()) || in[1].source == nil || in[2].source == nil {
			t.giveUp(node, "doesn't put tensors of the checkpoint straight into a table")
			break
		}
		t.model.Tables = append(t.model.Tables, Table{in[0].node.GetName(), *in[1].source, *in[2].source})
	case t.model.callee(node) != "":
		return t.call(node, in, s.depth+1)
	case op != "NoOp" && op != "ReadVariableOp" && !isPure(op):
		t.giveUp(node, "may have effects of its own")
	}
	return nil, nil
}

// callee returns the name of the function that a node calls, or "".
func (m *Model) callee(node *pb.NodeDef) string {
	switch op := node.GetOp(); {
	case op == "StatefulPartitionedCall", op == "PartitionedCall":
		return node.GetAttr()["f"].GetFunc().GetName()
	case m.HasFunction(op):
		return op
	}
	return ""
}

// isPure reports whether an op only computes its results.
func isPure(name string) bool {
	op, ok := catalog.Lookup(name)
	for _, arg := range op.GetInputArg() {
		ok = ok && !arg.GetIsRef()
	}
	return ok && !op.GetIsStateful()
}

func (t *tracer) restore(node *pb.NodeDef, in []value) []value {
	if len(in) != 3 || !in[0].prefix {
		t.giveUp(node, "reads another file than the model's checkpoint")
		return nil
	}
	count := len(node.GetAttr()["dtypes"].GetList().GetType())
	keys, specs := constantStrings(in[1].node, count), constantStrings(in[2].node, count)
	if len(keys) != count || len(specs) != count {
		t.giveUp(node, "has no constant list of keys and slices")
		return nil
	}
	t.steps += len(keys)
	results := make([]value, len(keys))
	for i := range results {
		results[i].source = &Source{keys[i], specs[i]}
	}
	return results
}

// constantStrings returns the value of a node if it is a constant of count strings, and otherwise nil.
func constantStrings(node *pb.NodeDef, count int) []string {
	p := node.GetAttr()["value"].GetTensor()
	shape, err := wire.DecodeShape(p.GetTensorShape())
	if err != nil || node.GetOp() != "Const" || p.GetDtype() != pb.DataType_DT_STRING || shape.Len() != count {
		return nil
	}
	t, err := wire.DecodeTensor(p)
	if err != nil {
		return nil
	}
	return dense.Data[string](t)
}

func (t *tracer) call(node *pb.NodeDef, in []value, depth int) ([]value, error) {
	name := t.model.callee(node)
	function, ok := t.functions[name]
	if !ok {
		var err error
		if function, err = t.model.library.decode(name); err != nil {
			return nil, err
		}
		t.functions[name] = function
	}
	args, nodes := function.GetSignature().GetInputArg(), function.GetNodeDef()
	outputs := function.GetSignature().GetOutputArg()
	if t.steps += len(nodes) + len(outputs); depth > maxCallDepth || len(args) != len(in) {
		t.giveUp(node, "nests too deeply, or has lists for arguments")
		return nil, nil
	}
	s := scope{results: make(map[string][]value, len(args)+len(nodes)), depth: depth}
	for i, arg := range args {
		s.results[arg.GetName()] = in[i : i+1]
	}
	// A function runs its stateful nodes whether or not anything depends on them.
	roots := make([]string, len(nodes))
	for i, inner := range nodes {
		roots[len(nodes)-1-i] = inner.GetName()
	}
	if err := t.run(s, nodes, roots); err != nil {
		return nil, err
	}
	results := make([]value, len(outputs))
	for i, output := range outputs {
		results[i] = s.lookup(function.GetRet()[output.GetName()])
	}
	return results, nil
}
