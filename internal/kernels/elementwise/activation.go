package elementwise

import (
	"sync"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/simd/vec"
)

// Unary returns the kernel that applies f to a float32 tensor, in parts that may run in parallel. f must allow dst
// to be src.
func Unary(f func(dst, src []float32)) ops.Kernel {
	body := func(c *ops.Call, lo, hi int) {
		f(dense.Data[float32](c.Out[0])[lo:hi], dense.Data[float32](c.In[0])[lo:hi])
	}
	return ops.Kernel{Shape: ops.SameShape, AnyRank: true, InPlace: true, Run: spread(costActivation, body)}
}

// Activation returns the vector function that a node computes, and false unless it maps one float32 tensor to
// another and has such a function. The function is serial, and dst may be src.
func Activation(n *ops.Node) (func(dst, src []float32), bool) {
	if len(n.In) != 1 || n.In[0] != dense.Float32 {
		return nil, false
	}
	if n.Op() == "LeakyRelu" {
		alpha := n.Float("alpha")
		return func(dst, src []float32) { vec.LeakyRelu(dst, src, alpha) }, true
	}
	f, ok := vectorFunctions()[n.Op()]
	return f, ok
}

var vectorFunctions = sync.OnceValue(func() map[string]func(dst, src []float32) {
	return map[string]func(dst, src []float32){
		"Abs": vec.Abs, "Neg": vec.Neg, "Square": vec.Square, "Sqrt": vec.Sqrt, "Rsqrt": vec.Rsqrt,
		"Reciprocal": vec.Reciprocal, "Inv": vec.Reciprocal,
		"Floor": vec.Floor, "Ceil": vec.Ceil, "Round": vec.Round, "Rint": vec.Round,
		"Exp": vec.Exp, "Log": vec.Log, "Sin": vec.Sin, "Cos": vec.Cos, "Erf": vec.Erf, "Erfc": vec.Erfc,
		"Relu": vec.Relu, "Relu6": vec.Relu6, "Elu": vec.Elu, "Selu": vec.Selu,
		"Sigmoid": vec.Sigmoid, "Tanh": vec.Tanh, "Softplus": vec.Softplus, "Softsign": softsign32,
	}
})

// strip is the length of the scratch arrays that float32 functions keep on the stack.
const strip = 512

// zeros is never written.
var zeros [strip]float32

func softsign32(dst, src []float32) {
	var scratch [strip]float32
	for at := 0; at < len(dst); at += strip {
		divisor := scratch[:min(strip, len(dst)-at)]
		vec.Abs(divisor, src[at:])
		vec.Add.VectorScalar(divisor, divisor, 1)
		vec.Div.Vectors(dst[at:][:len(divisor)], src[at:], divisor)
	}
}
