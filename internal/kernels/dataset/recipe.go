package dataset

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// recipe is an op with its operands: enough to make its dataset again, or to write it as a graph.
// Its getters keep the first fault, as a node's do.
type recipe struct {
	node      *ops.Node
	functions map[string]*function // By attribute.
	operands  []*dense.Tensor
	sources   []*dataset // What the first operands hold.
	err       error
}

func newRecipe(n *ops.Node, functions map[string]*function, c *ops.Call) (*recipe, error) {
	r := &recipe{node: n, functions: functions, operands: make([]*dense.Tensor, len(c.In))}
	for i, t := range c.In {
		if r.operands[i] = t.Keep(); strings.Contains(n.InArg(i).GetName(), "dataset") {
			source, err := datasetIn(t)
			if err != nil {
				return nil, err
			}
			r.sources = append(r.sources, source)
		}
	}
	for _, f := range functions {
		if err := f.resolve(c.Env); err != nil {
			return nil, err
		}
	}
	return r, nil
}

func (r *recipe) make(define definition) (*dataset, error) {
	d := define(r)
	if r.err != nil {
		return nil, r.err
	}
	d.recipe, d.stages = cmp.Or(d.recipe, r), 1
	for _, t := range r.operands {
		if behind, ok := t.Boxed().(*dataset); ok && behind != nil {
			d.stages += behind.stages
		}
	}
	if d.stages > maxStages {
		return nil, tooManyStages()
	}
	return &d, nil
}

// over returns the dataset that r's op makes of other sources.
func (r *recipe) over(sources ...*dataset) (*dataset, error) {
	changed := &recipe{node: r.node, functions: r.functions, operands: slices.Clone(r.operands), sources: sources}
	for i, source := range sources {
		changed.operands[i] = dense.Box(dense.Variant, source)
	}
	var define definition
	for names, candidate := range definitions() {
		if among(names, r.node.Op()) {
			define = candidate
		}
	}
	return changed.make(define)
}

func among(names, op string) bool { return op != "" && strings.Contains(" "+names+" ", " "+op+" ") }

func (r *recipe) fail(err error) { r.err = cmp.Or(r.err, err) }

// require records an INVALID_ARGUMENT fault unless ok.
func (r *recipe) require(ok bool, format string, args ...any) {
	if !ok {
		r.fail(ops.Invalidf(format, args...))
	}
}

// list returns the operands of an argument, and none if this version of the op lacks it.
func (r *recipe) list(name string) []*dense.Tensor {
	rest := r.operands
	for _, arg := range r.node.Def.GetInputArg() {
		n := r.node.ArgLen(arg)
		if arg.GetName() == name {
			return rest[:n:n]
		}
		rest = rest[n:]
	}
	return nil
}

func (r *recipe) scalar(name string) *dense.Tensor {
	for _, t := range r.list(name) {
		if t.Rank() == 0 {
			return t
		}
		r.require(false, "%s must be a scalar, and has the shape %v", name, t.Shape())
	}
	return nil
}

// int returns a scalar operand, or a fallback if this version of the op lacks it.
func (r *recipe) int(name string, fallback int) int {
	if t := r.scalar(name); t != nil {
		return t.Int(0)
	}
	return fallback
}

// positive returns a scalar operand that must be above 0, or 1 if this version of the op lacks it.
func (r *recipe) positive(name string) int {
	value := r.int(name, 1)
	r.require(value > 0, "%s must be above 0, and is %d", name, value)
	return max(value, 1)
}

// autotune is the value by which a pipeline leaves a size to the runtime.
const autotune = -1

// tunable is like positive, but gives chosen for autotune.
func (r *recipe) tunable(name string, chosen int) int {
	if r.int(name, 1) == autotune {
		return chosen
	}
	return r.positive(name)
}

func (r *recipe) flag(name string) bool {
	t := r.scalar(name)
	return t != nil && dense.Data[bool](t)[0]
}

func (r *recipe) text(name string) string {
	if t := r.scalar(name); t != nil {
		return dense.Data[string](t)[0]
	}
	return ""
}

// closure returns the function of an attribute, with the operands of an argument as its last inputs.
func (r *recipe) closure(attr, captures string) closure {
	return closure{r.functions[attr], r.list(captures)}
}

// declared returns the dtypes and shapes that an op claims for its elements.
func declared(n *ops.Node) structure {
	s := structure{shapes: n.Shapes("output_shapes")}
	if n.Has("Toutput_types") {
		s.dtypes = n.Types("Toutput_types")
	} else {
		s.dtypes = n.Types("output_types")
	}
	return s
}

// structure is what is known of a dataset's elements. Either list may be empty, and then says nothing.
type structure struct {
	dtypes []dense.DType
	shapes []dense.Shape
}

func structureOf(e element) (s structure) {
	for _, t := range e {
		s.dtypes, s.shapes = append(s.dtypes, t.DType()), append(s.shapes, t.Shape())
	}
	return s
}

func (s structure) admit(got structure) error {
	if len(s.dtypes) > 0 && len(got.dtypes) > 0 && !slices.Equal(s.dtypes, got.dtypes) {
		return ops.Invalidf("want elements of the dtypes %v, got %v", s.dtypes, got.dtypes)
	}
	if len(s.shapes) > 0 && len(got.shapes) > 0 && !slices.EqualFunc(s.shapes, got.shapes, dense.Shape.Compatible) {
		return ops.Invalidf("want elements of the shapes %v, got %v", s.shapes, got.shapes)
	}
	return nil
}

// structure returns what d's op declares.
func (d *dataset) structure() structure {
	if d.recipe == nil || !d.recipe.node.Has("output_shapes") {
		return structure{}
	}
	return declared(d.recipe.node)
}
