package segment

import (
	"math"
	"strings"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/simd/vec"
)

// moves pairs rows of width elements: entry i, for i in [lo, hi), goes to the row to[i] if that is in [first, end).
type moves struct {
	to         []int64
	from       []int64 // The row that each entry comes from, or nil if that is i.
	lo, hi     int
	first, end int64
	width      int
}

// offsets returns where entry i goes to and comes from, and false if it is left out.
func (m *moves) offsets(i int) (to, from int, ok bool) {
	row := m.to[i]
	if m.from != nil {
		i = int(m.from[i])
	}
	return int(row) * m.width, i * m.width, m.first <= row && row < m.end
}

// combiner joins each row that moves into the row of dst that it goes to, in the order of the entries.
type combiner func(dst, src *dense.Tensor, m moves)

func add[T dense.Number](dst, src *dense.Tensor, m moves) {
	results, terms := dense.Data[T](dst), dense.Data[T](src)
	for i := m.lo; i < m.hi; i++ {
		if to, from, ok := m.offsets(i); ok {
			row := results[to:][:m.width]
			for k, x := range terms[from:][:len(row)] {
				row[k] += x
			}
		}
	}
}

func multiply[T dense.Number](dst, src *dense.Tensor, m moves) {
	results, terms := dense.Data[T](dst), dense.Data[T](src)
	for i := m.lo; i < m.hi; i++ {
		if to, from, ok := m.offsets(i); ok {
			row := results[to:][:m.width]
			for k, x := range terms[from:][:len(row)] {
				row[k] *= x
			}
		}
	}
}

func extreme[T dense.Real](largest bool) combiner {
	return func(dst, src *dense.Tensor, m moves) {
		results, terms := dense.Data[T](dst), dense.Data[T](src)
		for i := m.lo; i < m.hi; i++ {
			if to, from, ok := m.offsets(i); ok {
				row := results[to:][:m.width]
				for k, x := range terms[from:][:len(row)] {
					if largest {
						row[k] = max(row[k], x)
					} else {
						row[k] = min(row[k], x)
					}
				}
			}
		}
	}
}

func halfExtreme(largest bool) combiner {
	join := math.Min
	if largest {
		join = math.Max
	}
	return func(dst, src *dense.Tensor, m moves) {
		for i := m.lo; i < m.hi; i++ {
			to, from, ok := m.offsets(i)
			for k := 0; ok && k < m.width; k++ {
				dst.SetFloat(to+k, join(dst.Float(to+k), src.Float(from+k)))
			}
		}
	}
}

// vectorised joins float32 rows with a vector kernel, unless they are too short to repay a call.
func vectorised(op vec.Binary, scalar combiner) combiner {
	return func(dst, src *dense.Tensor, m moves) {
		if m.width < 16 {
			scalar(dst, src, m)
			return
		}
		results, terms := dense.Data[float32](dst), dense.Data[float32](src)
		for i := m.lo; i < m.hi; i++ {
			if to, from, ok := m.offsets(i); ok {
				row := results[to:][:m.width]
				op.Vectors(row, row, terms[from:])
			}
		}
	}
}

// method is how an op reduces a segment.
type method struct {
	combine combiner
	start   *dense.Tensor           // The scalar that results begin as.
	divisor func(count int) float64 // May be nil.
	extreme bool
}

// methodOf reads the method from an op's name. With finite, extremes of floats begin at the ends of the finite range.
func methodOf(n *ops.Node, finite bool) method {
	name, dtype := n.Op(), n.In[0]
	start, err := dense.New(dtype, nil)
	if err != nil {
		n.Fail(err)
		return method{}
	}
	m := method{start: start}
	switch largest := strings.Contains(name, "Max"); {
	case largest || strings.Contains(name, "Min"):
		m.combine, m.extreme = extremeOf(n, largest), true
		setLimit(start, !largest, finite)
		return m
	case strings.Contains(name, "Prod"):
		start.SetFloat(0, 1)
		m.combine = ops.Numbers[combiner](n, dtype, multiply[float32], multiply[float64],
			multiply[uint8], multiply[uint16], multiply[uint32], multiply[uint64],
			multiply[uint8], multiply[uint16], multiply[uint32], multiply[uint64],
			multiply[complex64], multiply[complex128])
		return m
	case strings.Contains(name, "Mean"):
		m.divisor = func(count int) float64 { return float64(count) }
	case strings.Contains(name, "SqrtN"):
		m.divisor = func(count int) float64 { return math.Sqrt(float64(count)) }
	}
	m.combine = ops.Numbers(n, dtype, vectorised(vec.Add, add[float32]), add[float64],
		add[uint8], add[uint16], add[uint32], add[uint64],
		add[uint8], add[uint16], add[uint32], add[uint64], add[complex64], add[complex128])
	return m
}

func extremeOf(n *ops.Node, largest bool) combiner {
	if n.In[0].IsHalf() {
		return halfExtreme(largest)
	}
	op := vec.Min
	if largest {
		op = vec.Max
	}
	return ops.Reals(n, n.In[0], vectorised(op, extreme[float32](largest)), extreme[float64](largest),
		extreme[int8](largest), extreme[int16](largest), extreme[int32](largest), extreme[int64](largest),
		extreme[uint8](largest), extreme[uint16](largest), extreme[uint32](largest), extreme[uint64](largest))
}

// setLimit sets a real scalar to the highest or the lowest value of its dtype.
func setLimit(t *dense.Tensor, highest, finite bool) {
	dtype := t.DType()
	if dtype.IsFloat() {
		limit := math.Inf(1)
		if finite {
			limit = map[dense.DType]float64{
				dense.Float16: 0x1.ffcp15, dense.Bfloat16: 0x1.fep127,
				dense.Float32: math.MaxFloat32, dense.Float64: math.MaxFloat64,
			}[dtype]
		}
		if !highest {
			limit = -limit
		}
		t.SetFloat(0, limit)
		return
	}
	limit := 0
	if dtype.Storage().IsSigned() {
		limit = -1 << (8*dtype.Size() - 1)
	}
	if highest {
		limit = ^limit
	}
	t.SetInt(0, limit)
}

// divideRow divides the width elements of t that begin at an offset. Integers are rounded towards zero.
func divideRow(t *dense.Tensor, at, width int, divisor float64) {
	switch t.DType() {
	case dense.Float32:
		row := dense.Data[float32](t)[at:][:width]
		vec.Div.VectorScalar(row, row, float32(divisor))
	case dense.Float64:
		divide(dense.Data[float64](t)[at:][:width], divisor)
	case dense.Complex64:
		divide(dense.Data[complex64](t)[at:][:width], complex(float32(divisor), 0))
	case dense.Complex128:
		divide(dense.Data[complex128](t)[at:][:width], complex(divisor, 0))
	case dense.Uint64:
		divide(dense.Data[uint64](t)[at:][:width], uint64(divisor))
	default:
		for i := at; i < at+width; i++ {
			t.SetInt(i, t.Int(i)/int(divisor))
		}
	}
}

func divide[T dense.Number](row []T, divisor T) {
	for i := range row {
		row[i] /= divisor
	}
}
