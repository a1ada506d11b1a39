package elementwise

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/simd/vec"
)

// costDouble is that of a float64 element in a vector loop.
const costDouble = 2 * costVector

func doubleLoop(op vec.Binary) loop {
	return func(n int, out, x, y, _ window) {
		op.Doubles(elements[float64](out, n), elements[float64](x, n), elements[float64](y, n))
	}
}

// doubleUnary returns the kernel of a node that maps one float64 tensor to another, if it has a vector function.
func doubleUnary(n *ops.Node) (ops.Kernel, bool) {
	if n.In[0] != dense.Float64 {
		return ops.Kernel{}, false
	}
	f, ok := map[string]func(dst, src []float64){
		"Square": vec.SquareDoubles, "Sqrt": vec.SqrtDoubles, "Rsqrt": vec.RsqrtDoubles, "Relu": vec.ReluDoubles,
		"Reciprocal": vec.ReciprocalDoubles, "Inv": vec.ReciprocalDoubles,
	}[n.Op()]
	return mapping(costDouble, func(n int, out, x, _, _ window) {
		f(elements[float64](out, n), elements[float64](x, n))
	}), ok
}
