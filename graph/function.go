package graph

import (
	"github.com/tenon-ml/tenon/internal/graphdef"
	"github.com/tenon-ml/tenon/internal/ops"
)

// Function is a graph with arguments and results, which nodes can call or take as an attribute. It never changes.
type Function graphdef.Function

func (f *Function) core() *graphdef.Function { return (*graphdef.Function)(f) }

// FunctionOptions name the part of a graph that is to become a function.
type FunctionOptions struct {
	// Inputs become the arguments, and Outputs the results. A tensor may be both.
	Inputs, Outputs []Output
	// Targets run on every call.
	Targets []*Node
	// Body is the nodes. If it is nil they are all but those of the inputs, each of which must then have one output.
	Body []*Node
	// OutputNames and TargetNames may be nil, for names that are made from those of the nodes.
	OutputNames, TargetNames []string
	// Hashed adds a hash of the definition to the name.
	Hashed      bool
	Description string
}

// ToFunction makes a function of a part of the graph. It brings along the functions that it calls.
func (g *Graph) ToFunction(name string, options FunctionOptions) (*Function, error) {
	f, err := g.core().ToFunction(graphdef.FunctionSpec{
		Name: name, Description: options.Description, Hashed: options.Hashed, Body: coreNodes(options.Body),
		Inputs: coreOutputs(options.Inputs), Outputs: coreOutputs(options.Outputs), Targets: coreNodes(options.Targets),
		OutputNames: options.OutputNames, TargetNames: options.TargetNames,
	})
	return (*Function)(f), err
}

// AddFunction lets nodes call f, with its name for their type. Adding the same definition again is fine.
//
// gradient may be nil. Otherwise it takes f's arguments and then the gradients of f's results, and gives the gradients
// of the arguments.
func (g *Graph) AddFunction(f, gradient *Function) error {
	return g.core().AddFunction(f.core(), gradient.core())
}

// Functions returns the graph's functions, sorted by name.
func (g *Graph) Functions() []*Function {
	return convert(g.core().Functions(), func(f *graphdef.Function) *Function { return (*Function)(f) })
}

// ImportFunction reads a serialized FunctionDef.
func ImportFunction(functionDef []byte) (*Function, error) {
	f, err := graphdef.ParseFunction(functionDef)
	return (*Function)(f), err
}

// Export returns a serialized FunctionDef, without the functions that f calls.
func (f *Function) Export() ([]byte, error) {
	if f.core().Def() == nil {
		return nil, errNoFunction()
	}
	return graphdef.Marshal(f.core().Def())
}

// Name returns the name that nodes call f by.
func (f *Function) Name() string { return f.core().Name() }

// Attr returns an attribute of the definition, such as "_noinline", as [Node.Attr] does.
func (f *Function) Attr(name string) any {
	value := f.core().Def().GetAttr()[name]
	return decodeAttr(value, ops.KindOf(value))
}

// WithAttr returns a copy of f whose definition has an attribute.
func (f *Function) WithAttr(name string, value any) (*Function, error) {
	if f.core().Def() == nil {
		return nil, errNoFunction()
	}
	encoded, _, err := Attrs{name: value}.encode()
	if err != nil {
		return nil, err
	}
	return (*Function)(f.core().WithAttr(name, encoded[name])), nil
}

func errNoFunction() error { return ops.Invalidf("the function is nil") }
