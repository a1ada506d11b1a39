package nn

import (
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/op"
	"github.com/tenon-ml/tenon/op/raw"
)

// Dense connects every input to every output: it turns [batch, ..., in] into [batch, ..., out].
type Dense struct {
	owner
	Kernel *eager.Variable // [in, out]
	Bias   *eager.Variable // [out], or nil.

	in         int
	activation Func
}

// NewDense takes [WithActivation], [WithInitializer] and [WithoutBias].
func NewDense(w *Weights, name string, in, out int, options ...Option) *Dense {
	w, c := newLayer(w, name, options, "WithActivation WithInitializer WithoutBias", in, out)
	return newDense(w, c, in, out)
}

func newDense(w *Weights, c settings, in, out int) *Dense {
	kernel := w.New("kernel", c.initializerOr(GlorotUniform()), in, out)
	return &Dense{owner{w}, kernel, newBias(w, c, out), in, c.activation}
}

// Apply implements [Layer].
func (l *Dense) Apply(s *eager.Scope, x eager.Operand, mode Mode) *eager.Handle {
	return l.activation.Apply(s, addBias(s, op.MatMul(s, l.input(s, x, true, -1, l.in), l.Kernel), l.Bias), mode)
}

func newBias(w *Weights, c settings, size int) *eager.Variable {
	if c.unbiased {
		return nil
	}
	return w.New("bias", Constant(0), size)
}

func addBias(s *eager.Scope, h *eager.Handle, bias *eager.Variable) *eager.Handle {
	if bias == nil {
		return h
	}
	return raw.BiasAdd(s, h, bias)
}

// Embedding turns integers of any shape into their rows of a table. Its gradient is sparse.
type Embedding struct {
	owner
	Table *eager.Variable // [count, width]
}

// NewEmbedding takes [WithInitializer]. The default is Uniform(0.05).
func NewEmbedding(w *Weights, name string, count, width int, options ...Option) *Embedding {
	w, c := newLayer(w, name, options, "WithInitializer", count, width)
	return &Embedding{owner{w}, w.New("table", c.initializerOr(Uniform(0.05)), count, width)}
}

// Apply implements [Layer].
func (l *Embedding) Apply(s *eager.Scope, indices eager.Operand, _ Mode) *eager.Handle {
	return op.Gather(s, l.Table, indices, 0)
}
