// Package kernel adds ops, and kernels for them, that are written in Go.
//
//	err := kernel.Define(kernel.Op{Name: "Double", Inputs: []string{"x: T"}, Outputs: []string{"y: T"},
//		Attrs: []string{"T: {float, double}"}, Shape: kernel.SameShape})
//	err = kernel.Register("Double", kernel.Types{"T": tensor.Float32}, newDouble)
//
// They are then there for the whole program: in eager.Scope.Execute, in traces, and in the models that are loaded
// afterwards. grad.Register gives such an op its gradient. All of it is safe while other ops run.
package kernel

import (
	"cmp"
	"slices"

	"github.com/tenon-ml/tenon/internal/catalog"
	"github.com/tenon-ml/tenon/internal/custom"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/tensor"
)

// Op is the signature of an op, in the strings that TensorFlow's REGISTER_OP takes.
type Op struct {
	// Name begins with a capital letter.
	Name string
	// Inputs and Outputs are such as "x: float", "x: T" and "items: N * T".
	Inputs, Outputs []string
	// Attrs are such as "N: int >= 2", "T: {half, float}", "axes: list(int) = []" and "mode: {'a', 'b'} = 'a'".
	Attrs []string
	// Stateful says that the op has effects, or that its results depend on more than its inputs. Any other op may be
	// run once ahead of time on constant inputs, or not at all if its results are unused or known to be empty.
	Stateful bool
	// Shape, if not nil, checks the shapes of the inputs and returns one for each output, with lists flattened.
	// In both, a size that is not known yet is -1, and a shape whose rank is not known is nil. The results of
	// the kernels are checked against it. It must be safe for concurrent use.
	Shape func(n *Node, in []tensor.Shape) ([]tensor.Shape, error)
}

// SameShape is the [Op.Shape] of an op whose outputs all have the shape of its first input.
func SameShape(n *Node, in []tensor.Shape) ([]tensor.Shape, error) {
	if len(in) == 0 {
		return nil, ops.Invalidf("there is no input to take the shape of")
	}
	return slices.Repeat(in[:1], len(n.core.Out)), nil
}

// Node is one use of an op, with its attributes settled.
type Node struct{ core *ops.Node }

// Attr returns an attribute, given or default, or nil if the op has none of that name. It is an int, a float32,
// a bool, a string, a tensor.DType or a tensor.Shape, a slice of one of those, or a *tensor.Tensor.
func (n *Node) Attr(name string) any { return engine.PublicAttr(n.core, name) }

// Define adds an op, which has no kernels yet. A name that TensorFlow or an earlier call has taken is ALREADY_EXISTS.
func Define(op Op) error {
	def, err := catalog.Spec{Name: op.Name, Inputs: op.Inputs, Outputs: op.Outputs, Attrs: op.Attrs}.Parse()
	if err != nil {
		return err
	}
	def.IsStateful = def.GetIsStateful() || op.Stateful
	if op.Shape == nil {
		return custom.Define(def, nil)
	}
	return custom.Define(def, op.infer)
}

func (op Op) infer(n *ops.Node, in []dense.Shape) ([]dense.Shape, error) {
	given := make([]tensor.Shape, len(in))
	for i, shape := range in {
		given[i] = engine.PublicShape(shape)
	}
	results, err := op.Shape(&Node{n}, given)
	out := make([]dense.Shape, len(results))
	for i, shape := range results {
		if out[i] = dense.AnyShape(); shape != nil {
			out[i], err = dense.Shape(slices.Clone(shape)), cmp.Or(err, custom.CheckShape(shape))
		}
	}
	return out, err
}
