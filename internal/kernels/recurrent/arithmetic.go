package recurrent

import (
	"math"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/simd"
	"github.com/tenon-ml/tenon/internal/simd/gemm"
	"github.com/tenon-ml/tenon/internal/simd/vec"
)

// matrix is a depth×columns matrix inside an operand that holds weights.
type matrix struct {
	start, depth, columns int
	transposed            bool // It is stored as columns×depth.
}

func (m matrix) end() int { return m.start + m.depth*m.columns }

func (m matrix) layout(isa simd.ISA) gemm.Layout {
	if m.transposed {
		return gemm.Transposed(isa, m.depth, m.columns)
	}
	return gemm.RowMajor(isa, m.depth, m.columns)
}

// contents lists the matrices in an operand. Its values are comparable.
type contents interface{ matrices() []matrix }

// panels is the dense.Layout in which each matrix of an operand is packed where it stands.
type panels struct {
	contents
	isa simd.ISA
}

func (p panels) Pack(dst, src []float32)   { p.convert(dst, src, gemm.Layout.Pack) }
func (p panels) Unpack(dst, src []float32) { p.convert(dst, src, gemm.Layout.Unpack) }

func (p panels) convert(dst, src []float32, convert func(l gemm.Layout, dst, src []float32)) {
	copy(dst, src)
	for _, m := range p.matrices() {
		if m.end() > m.start {
			convert(m.layout(p.isa), dst[m.start:m.end()], src[m.start:m.end()])
		}
	}
}

// product adds the product of some rows and one of the matrices in weights to sums.
type product[T dense.Float] func(c *ops.Call, sums, rows, weights []T)

// arithmetic is what cells compute with. A destination may be one of the sources.
type arithmetic[T dense.Float] struct {
	add, subtract, multiply func(dst, a, b []T)
	sigmoid, tanh, relu     func(dst, src []T)
	// weights returns what reads an input in the form that products take.
	weights func(s *ops.Shapes, input int, holds contents) func(c *ops.Call) []T
	product func(rows int, m matrix) product[T]
}

func singles() *arithmetic[float32] {
	return &arithmetic[float32]{
		add: vec.Add.Vectors, subtract: vec.Sub.Vectors, multiply: vec.Mul.Vectors,
		sigmoid: vec.Sigmoid, tanh: vec.Tanh, relu: vec.Relu,
		weights: packedWeights, product: packedProduct,
	}
}

func packedWeights(s *ops.Shapes, input int, holds contents) func(c *ops.Call) []float32 {
	layout := panels{holds, simd.Active()}
	if constant := s.Constant(input); constant != nil {
		packed := constant.Packed(layout)
		return func(*ops.Call) []float32 { return packed }
	}
	packed := dense.AlignedFloats(s.In(input).Len())
	return func(c *ops.Call) []float32 {
		layout.Pack(packed, dense.Data[float32](c.In[input]))
		return packed
	}
}

func packedProduct(rows int, m matrix) product[float32] {
	if rows == 0 || m.end() == m.start {
		return func(*ops.Call, []float32, []float32, []float32) {}
	}
	problem := gemm.Dense(rows, m.depth, m.columns)
	problem.Packed, problem.Accumulate = true, true
	plan, none := gemm.NewPlan(problem), new(gemm.Epilogue)
	return func(c *ops.Call, sums, left, weights []float32) {
		plan.Run(c.Team, sums, left, weights[m.start:m.end()], none)
	}
}

func doubles() *arithmetic[float64] {
	binary := func(f func(a, b float64) float64) func(dst, a, b []float64) {
		return func(dst, a, b []float64) {
			for i := range dst {
				dst[i] = f(a[i], b[i])
			}
		}
	}
	unary := func(f func(x float64) float64) func(dst, src []float64) {
		return func(dst, src []float64) {
			for i, x := range src {
				dst[i] = f(x)
			}
		}
	}
	return &arithmetic[float64]{
		add:      binary(func(a, b float64) float64 { return a + b }),
		subtract: binary(func(a, b float64) float64 { return a - b }),
		multiply: binary(func(a, b float64) float64 { return a * b }),
		sigmoid:  unary(func(x float64) float64 { return 1 / (1 + math.Exp(-x)) }),
		tanh:     unary(math.Tanh),
		relu:     unary(func(x float64) float64 { return max(x, 0) }),
		weights: func(_ *ops.Shapes, input int, _ contents) func(c *ops.Call) []float64 {
			return func(c *ops.Call) []float64 { return dense.Data[float64](c.In[input]) }
		},
		product: transposedProduct,
	}
}

// transposedProduct takes only transposed matrices, as no op with others has a float64 form.
func transposedProduct(rows int, m matrix) product[float64] {
	return func(_ *ops.Call, sums, left, weights []float64) {
		for i := range rows * m.columns {
			a, sum := row(left, i/m.columns, m.depth), 0.0
			for k, w := range row(weights[m.start:], i%m.columns, m.depth) {
				sum += a[k] * w
			}
			sums[i] += sum
		}
	}
}

// repeat fills dst with copies of a row.
func repeat[T any](dst, row []T) {
	for done := copy(dst, row); done < len(dst); {
		done += copy(dst[done:], dst[:done])
	}
}
