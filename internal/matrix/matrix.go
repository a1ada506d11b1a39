// Package matrix factorises small dense matrices, real or complex, in double precision.
//
// No function modifies its arguments. All return for any values, NaN included, but sizes must fit.
package matrix

import (
	"cmp"
	"math"
	"math/cmplx"
	"slices"
)

// Scalar is an element type.
type Scalar interface{ float64 | complex128 }

// epsilon is the distance from 1 to the next float64.
const epsilon = 0x1p-52

// Dense is a row-major matrix.
type Dense[T Scalar] struct {
	Rows, Cols int
	Data       []T
	// Stopped may be nil. Once it holds, what takes cubic time on this matrix, or on one made of it, ends early with
	// wrong results.
	Stopped func() bool
}

func (m Dense[T]) stopped() bool { return m.Stopped != nil && m.Stopped() }

// blank returns a matrix of zeros that is stopped with m.
func (m Dense[T]) blank(rows, cols int) Dense[T] {
	return Dense[T]{rows, cols, make([]T, rows*cols), m.Stopped}
}

// New returns a matrix of zeros.
func New[T Scalar](rows, cols int) Dense[T] { return Dense[T]{}.blank(rows, cols) }

// Identity returns a matrix with ones on its diagonal.
func Identity[T Scalar](rows, cols int) Dense[T] {
	m := New[T](rows, cols)
	for i := range min(rows, cols) {
		m.Row(i)[i] = 1
	}
	return m
}

// Row returns a row without copying it.
func (m Dense[T]) Row(i int) []T { return m.Data[i*m.Cols:][:m.Cols] }

// Clone returns a copy.
func (m Dense[T]) Clone() Dense[T] { return Dense[T]{m.Rows, m.Cols, slices.Clone(m.Data), m.Stopped} }

// Adjoint returns the conjugate transpose.
func (m Dense[T]) Adjoint() Dense[T] {
	out := m.blank(m.Cols, m.Rows)
	for i := range m.Rows {
		for j, x := range m.Row(i) {
			out.Data[j*m.Rows+i] = Conj(x)
		}
	}
	return out
}

// Times returns the product m·b.
func (m Dense[T]) Times(b Dense[T]) Dense[T] {
	out := m.blank(m.Rows, b.Cols)
	for i := range m.Rows {
		if m.stopped() {
			break
		}
		for k, x := range m.Row(i) {
			axpy(out.Row(i), x, b.Row(k))
		}
	}
	return out
}

// Complex returns x as a complex number.
func Complex[T Scalar](x T) complex128 {
	if r, ok := any(x).(float64); ok {
		return complex(r, 0)
	}
	z, _ := any(x).(complex128)
	return z
}

// From returns z as a T, which for float64 is its real part.
func From[T Scalar](z complex128) (x T) {
	switch p := any(&x).(type) {
	case *float64:
		*p = real(z)
	case *complex128:
		*p = z
	}
	return x
}

// Real returns r as a T.
func Real[T Scalar](r float64) T { return From[T](complex(r, 0)) }

// Abs returns the modulus.
func Abs[T Scalar](x T) float64 {
	if r, ok := any(x).(float64); ok {
		return math.Abs(r)
	}
	return cmplx.Abs(Complex(x))
}

// Conj returns the complex conjugate, which for a real number is itself.
func Conj[T Scalar](x T) T { return From[T](cmplx.Conj(Complex(x))) }

// phase returns x/|x|, and 1 for 0.
func phase[T Scalar](x T) T {
	if x == 0 {
		return 1
	}
	return x / Real[T](Abs(x))
}

func axpy[T Scalar](y []T, a T, x []T) {
	for i, v := range x[:len(y)] {
		y[i] += a * v
	}
}

func scale[T Scalar](x []T, a T) {
	for i := range x {
		x[i] *= a
	}
}

// dot returns the sum of x[i] times the conjugate of y[i].
func dot[T Scalar](x, y []T) (sum T) {
	if _, isReal := any(sum).(float64); isReal {
		for i, v := range y[:len(x)] {
			sum += x[i] * v
		}
		return sum
	}
	for i, v := range y[:len(x)] {
		sum += x[i] * Conj(v)
	}
	return sum
}

func squaredNorm[T Scalar](x []T) float64 { return real(Complex(dot(x, x))) }

// rotate applies the unitary matrix [c s; -Conj(s) c] to a pair of rows.
func rotate[T Scalar](x, y []T, c float64, s T) {
	cos, back := Real[T](c), Conj(s)
	for i, b := range y[:len(x)] {
		x[i], y[i] = cos*x[i]+s*b, cos*b-back*x[i]
	}
}

// normalised returns a copy of m whose largest element is near 1, so that squares neither overflow nor vanish, and
// the power of two that it was divided by. That is NaN if an element is not finite.
func normalised[T Scalar](m Dense[T]) (Dense[T], float64) {
	peak := 0.0
	for _, x := range m.Data {
		peak = max(peak, Abs(x))
	}
	_, exponent := math.Frexp(peak)
	factor := math.Ldexp(1, min(max(exponent, -1000), 1000))
	if !(peak <= math.MaxFloat64) {
		factor = math.NaN()
	}
	m = m.Clone()
	scale(m.Data, Real[T](1/factor))
	return m, factor
}

// picked returns the listed rows.
func (m Dense[T]) picked(rows []int) Dense[T] {
	out := m.blank(len(rows), m.Cols)
	for i, row := range rows {
		copy(out.Row(i), m.Row(row))
	}
	return out
}

// ascending returns the order that sorts keys, and keeps that of equal ones.
func ascending(keys []float64) []int {
	order := upTo(len(keys))
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(keys[a], keys[b]) })
	return order
}

func upTo(n int) []int {
	list := make([]int, n)
	for i := range list {
		list[i] = i
	}
	return list
}
