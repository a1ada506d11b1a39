package elementwise

import (
	"math/cmplx"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// complexPair records a fault unless part is the dtype of the halves of whole.
func complexPair(n *ops.Node, whole, part dense.DType) {
	if whole.Size() != 2*part.Size() {
		n.Invalidf("%v is not made of two %v", whole, part)
	}
}

func complexFromParts(n *ops.Node) ops.Kernel {
	complexPair(n, n.Out[0], n.In[0])
	return broadcasting(costScalar, ops.Floats[loop](n, n.In[0], join[float32], join[float64]))
}

func join[T dense.Float](n int, out, x, y, _ window) {
	dst, imaginary := elements[[2]T](out, n), elements[T](y, n)
	for i, v := range elements[T](x, n) {
		dst[i] = [2]T{v, imaginary[i]}
	}
}

// complexPart builds the op that gives a real function of each complex number.
func complexPart(f func(complex128) float64) ops.Builder {
	return func(n *ops.Node) ops.Kernel {
		complexPair(n, n.In[0], n.Out[0])
		return mapping(4*costScalar, ops.Floats(n, n.Out[0], eachPart[float32](f), eachPart[float64](f)))
	}
}

func eachPart[T dense.Float](f func(complex128) float64) loop {
	return func(n int, out, x, _, _ window) {
		dst := elements[T](out, n)
		for i, z := range elements[[2]T](x, n) {
			dst[i] = T(f(complex(float64(z[0]), float64(z[1]))))
		}
	}
}

func conjugate(n *ops.Node) ops.Kernel {
	return mapping(2*costScalar, complexes(n, n.In[0], eachComplex[complex64], eachComplex[complex128])(cmplx.Conj))
}
