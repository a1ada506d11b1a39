package matmul

import (
	"math/cmplx"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/simd/gemm"
)

// loops are the plain loops of a dtype.
type loops struct {
	// multiply computes a range of the rows of a whole batch.
	multiply func(tensors *[3]*dense.Tensor, p *gemm.Problem, lo, hi int)
	// rearrange sets dst, the axes' result, to the sums of src, their left operand.
	rearrange func(dst, src *dense.Tensor, axes []axis)
}

func loopsOf[T dense.Number]() loops { return loops{multiply[T], rearrange[T]} }

// loopsFor uses the unsigned loops for signed integers too, since sums and products wrap to the same bits.
func loopsFor(n *ops.Node) loops {
	u8, u16, u32, u64 := loopsOf[uint8](), loopsOf[uint16](), loopsOf[uint32](), loopsOf[uint64]()
	return ops.Numbers(n, n.Out[0], loopsOf[float32](), loopsOf[float64](), u8, u16, u32, u64, u8, u16, u32, u64,
		loopsOf[complex64](), loopsOf[complex128]())
}

func multiply[T dense.Number](tensors *[3]*dense.Tensor, p *gemm.Problem, lo, hi int) {
	lefts, rights := dense.Data[T](tensors[left]), dense.Data[T](tensors[right])
	results := dense.Data[T](tensors[result])
	for i := lo; i < hi; i++ {
		atA, atB, atC := gemm.Offsets(p.Batch, i/p.Rows)
		a, b, out := lefts[atA+i%p.Rows*p.ARow:], rights[atB:], results[atC+i%p.Rows*p.CRow:][:p.Columns]
		if p.BColumn == 1 {
			clear(out)
			for k := range p.Depth {
				factor := a[k*p.ADepth]
				for j, value := range b[k*p.BDepth:][:len(out)] {
					out[j] += factor * value
				}
			}
			continue
		}
		for j := range out {
			var sum T
			for k := range p.Depth {
				sum += a[k*p.ADepth] * b[k*p.BDepth+j*p.BColumn]
			}
			out[j] = sum
		}
	}
}

func rearrange[T dense.Number](dst, src *dense.Tensor, axes []axis) {
	to, from := dense.Data[T](dst), dense.Data[T](src)
	clear(to)
	inner, lines := axis{size: 1}, 1
	if last := len(axes) - 1; last >= 0 {
		inner, axes = axes[last], axes[:last]
	}
	for _, a := range axes {
		lines *= a.size
	}
	for line := range lines {
		read, write := 0, 0
		for i := len(axes) - 1; i >= 0; i-- {
			index := line % axes[i].size
			read, write, line = read+index*axes[i].stride[left], write+index*axes[i].stride[result], line/axes[i].size
		}
		for i := range inner.size {
			to[write+i*inner.stride[result]] += from[read+i*inner.stride[left]]
		}
	}
}

// converter returns what makes an operand of a batched product ready to multiply, or nil if it is.
func converter(n *ops.Node, dtype dense.DType, adjoint bool) func(dst, src *dense.Tensor) {
	switch [2]dense.DType{dtype, n.Out[0]} {
	case [2]dense.DType{dense.Int8, dense.Int32}:
		return widen[int8, int32]
	case [2]dense.DType{dense.Uint8, dense.Int32}:
		return widen[uint8, int32]
	case [2]dense.DType{dense.Int8, dense.Float32}:
		return widen[int8, float32]
	case [2]dense.DType{dense.Uint8, dense.Float32}:
		return widen[uint8, float32]
	}
	switch {
	case dtype != n.Out[0]:
		n.Unsupported(dtype)
	case adjoint && dtype == dense.Complex64:
		return conjugate[complex64]
	case adjoint && dtype == dense.Complex128:
		return conjugate[complex128]
	}
	return nil
}

func widen[From, To dense.Real](dst, src *dense.Tensor) {
	out := dense.Data[To](dst)
	for i, value := range dense.Data[From](src) {
		out[i] = To(value)
	}
}

func conjugate[T dense.Complex](dst, src *dense.Tensor) {
	out := dense.Data[T](dst)
	for i, value := range dense.Data[T](src) {
		out[i] = T(cmplx.Conj(complex128(value)))
	}
}
