package ir

import (
	"maps"
	"strconv"
	"strings"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
)

// scope is one import of a body: the main graph, or one call of a function.
type scope struct {
	*importer
	*body
	prefix string
	base   *guard // What every node here is guarded by.
	states []state

	feeds map[port]endpoint        // The main graph's.
	args  map[string][]endpoint    // A function's.
	bound map[string]*pb.AttrValue // The values of a function's attributes.
}

// state is what importing a node gave.
type state struct {
	op      *ops.Node // Nil for an op that the catalogue lacks.
	out     []endpoint
	guard   *guard // When the node runs, which its control edges pass on.
	unknown *Node  // The stand-in for an op that the catalogue lacks.
}

func (im *importer) newScope(b *body, prefix string, base *guard) *scope {
	return &scope{importer: im, body: b, prefix: prefix, base: base, states: make([]state, len(b.nodes))}
}

const noNode = -1

// producer returns the node behind an input as a NodeDef writes it, or noNode for a feed or an argument.
func (s *scope) producer(input string) (node int, isControl bool, err error) {
	name, isControl := strings.CutPrefix(input, "^")
	if s.function != nil {
		var rest string
		name, rest, _ = strings.Cut(name, ":")
		if _, isArg := s.args[name]; isArg && !strings.Contains(rest, ":") {
			return noNode, isControl, nil
		}
	} else if !isControl {
		at := parsePort(name)
		if _, fed := s.feeds[at]; fed {
			return noNode, false, nil
		}
		name = at.node
	}
	node, ok := s.index[name]
	if !ok {
		return noNode, isControl, ops.Invalidf("the graph has no node %q", s.prefix+name)
	}
	return node, isControl, nil
}

// endpoint returns the edge of a data input whose producer has been imported.
func (s *scope) endpoint(input string) (endpoint, error) {
	node, isControl, err := s.producer(input)
	if err != nil {
		return endpoint{}, err
	}
	var choices []endpoint
	index := parsePort(input).index
	switch {
	case isControl:
	case node == noNode && s.function == nil:
		return s.feeds[parsePort(input)], nil
	case node == noNode:
		name, _, _ := strings.Cut(input, ":")
		choices = s.args[name]
	case s.states[node].unknown != nil:
		st := &s.states[node]
		return endpoint{value: s.graph.AddOutput(st.unknown, Unknown(dense.Invalid)), guard: st.guard}, nil
	case s.function == nil:
		choices = s.states[node].out
	default:
		choices = s.states[node].outputArg(input)
	}
	if index >= len(choices) {
		return endpoint{}, ops.Invalidf("there is no tensor %q", s.prefix+input)
	}
	return choices[index], nil
}

// outputArg returns the outputs of the argument that an input in a function, "node:argument:index", names.
func (st *state) outputArg(input string) []endpoint {
	_, name, _ := strings.Cut(input, ":")
	name, _, _ = strings.Cut(name, ":")
	if st.op == nil {
		return nil
	}
	rest := st.out
	for _, arg := range st.op.Def.GetOutputArg() {
		n := min(st.op.ArgLen(arg), len(rest))
		if arg.GetName() == name {
			return rest[:n]
		}
		rest = rest[n:]
	}
	return nil
}

// endpoints is like endpoint, but an input in a function that gives no index stands for a whole list.
func (s *scope) endpoints(input string, into []endpoint) ([]endpoint, error) {
	if s.function != nil {
		_, rest, _ := strings.Cut(input, ":")
		if list, isArg := s.args[input]; isArg {
			return append(into, list...), nil
		}
		if _, err := strconv.Atoi(rest); err != nil && rest != "" && !strings.Contains(rest, ":") {
			if node, _, err := s.producer(input); err == nil && node != noNode && s.states[node].unknown == nil {
				return append(into, s.states[node].outputArg(input)...), nil
			}
		}
	}
	e, err := s.endpoint(input)
	return append(into, e), err
}

// inputs returns a node's data edges, and the guard that its scope and its control edges give it.
func (s *scope) inputs(def *pb.NodeDef) (in []endpoint, when *guard, err error) {
	in, when = make([]endpoint, 0, len(def.GetInput())), s.base
	for _, input := range def.GetInput() {
		if !strings.HasPrefix(input, "^") {
			if in, err = s.endpoints(input, in); err != nil {
				return nil, nil, err
			}
		} else if node, _, _ := s.producer(input); node != noNode {
			when = s.both(when, s.states[node].guard)
		}
	}
	return in, when, nil
}

// attrs returns a node's attributes, with those that refer to the function's own filled in.
func (s *scope) attrs(given map[string]*pb.AttrValue) map[string]*pb.AttrValue {
	if len(s.bound) == 0 {
		return given
	}
	attrs := maps.Clone(given)
	for name, value := range given {
		if from := value.GetPlaceholder(); from != "" {
			attrs[name] = s.bound[from]
		}
	}
	return attrs
}
