package matrix

import "math"

// LU is the factorisation of a square matrix by elimination with row pivots.
type LU[T Scalar] struct {
	// Factors holds U, and below it L without its diagonal of ones.
	Factors Dense[T]
	// Order gives for each row of L·U the row of the matrix that it equals.
	Order []int
	// Sign is that of the permutation.
	Sign T
}

// NewLU factorises a square matrix, which may be singular.
func NewLU[T Scalar](a Dense[T]) LU[T] {
	a = a.Clone()
	f := LU[T]{a, upTo(a.Rows), 1}
	for k := range a.Rows {
		if a.stopped() {
			break
		}
		pivot := k
		for i := k + 1; i < a.Rows; i++ {
			if Abs(a.Row(i)[k]) > Abs(a.Row(pivot)[k]) {
				pivot = i
			}
		}
		row := a.Row(k)
		if other := a.Row(pivot); pivot != k {
			for j := range row {
				row[j], other[j] = other[j], row[j]
			}
			f.Order[k], f.Order[pivot], f.Sign = f.Order[pivot], f.Order[k], -f.Sign
		}
		for i := k + 1; i < a.Rows && row[k] != 0; i++ {
			below := a.Row(i)
			below[k] /= row[k]
			axpy(below[k+1:], -below[k], row[k+1:])
		}
	}
	return f
}

// Singular reports whether a pivot is 0 or NaN.
func (f LU[T]) Singular() bool {
	for i := range f.Order {
		if !(Abs(f.Factors.Row(i)[i]) > 0) {
			return true
		}
	}
	return false
}

// LogDeterminant returns the determinant as a factor of modulus 1, or 0, and the logarithm of its modulus.
func (f LU[T]) LogDeterminant() (sign T, logarithm float64) {
	sign = f.Sign
	for i := range f.Order {
		pivot := f.Factors.Row(i)[i]
		sign, logarithm = sign*phase(pivot), logarithm+math.Log(Abs(pivot))
	}
	if math.IsInf(logarithm, -1) {
		sign = 0
	}
	return sign, logarithm
}

// Solve returns the x for which the matrix times x is b.
func (f LU[T]) Solve(b Dense[T]) Dense[T] {
	x := b.picked(f.Order)
	for i := range x.Rows {
		if f.Factors.stopped() {
			break
		}
		for k, factor := range f.Factors.Row(i)[:i] {
			axpy(x.Row(i), -factor, x.Row(k))
		}
	}
	return SolveTriangular(f.Factors, x, false)
}

// SolveTriangular returns the x for which a·x is b. It reads only the lower or the upper triangle of a.
func SolveTriangular[T Scalar](a, b Dense[T], lower bool) Dense[T] {
	x := b.Clone()
	for step := range a.Rows {
		if a.stopped() {
			break
		}
		i, first := step, 0
		if !lower {
			i, first = a.Rows-1-step, a.Rows-step
		}
		row := x.Row(i)
		for k := first; k < first+step; k++ {
			axpy(row, -a.Row(i)[k], x.Row(k))
		}
		for j := range row {
			row[j] /= a.Row(i)[i]
		}
	}
	return x
}

// Cholesky returns the lower triangular l for which l·lᴴ is a, and false if a is not positive definite. It reads
// only the lower triangle.
func Cholesky[T Scalar](a Dense[T]) (Dense[T], bool) {
	l := a.blank(a.Rows, a.Rows)
	for i := range a.Rows {
		if a.stopped() {
			break
		}
		row := l.Row(i)
		for j := range i {
			row[j] = (a.Row(i)[j] - dot(row[:j], l.Row(j))) / l.Row(j)[j]
		}
		rest := real(Complex(a.Row(i)[i])) - squaredNorm(row[:i])
		if rest <= 0 {
			return l, false
		}
		row[i] = Real[T](math.Sqrt(rest))
	}
	return l, true
}

// Ridge returns the x that minimises |a·x - b|² + penalty·|x|², from the normal equations. It returns false if those
// are singular.
func Ridge[T Scalar](a, b Dense[T], penalty float64) (Dense[T], bool) {
	solve := func(gram, rhs Dense[T]) (Dense[T], bool) {
		for i := range gram.Rows {
			gram.Row(i)[i] += Real[T](penalty)
		}
		l, ok := Cholesky(gram)
		return SolveTriangular(l.Adjoint(), SolveTriangular(l, rhs, true), false), ok
	}
	adjoint := a.Adjoint()
	if a.Rows >= a.Cols {
		return solve(adjoint.Times(a), adjoint.Times(b))
	}
	y, ok := solve(a.Times(adjoint), b)
	return adjoint.Times(y), ok
}

// LeastSquares returns the shortest x that minimises |a·x - b|. Singular values up to cutoff times the largest count
// as 0.
func LeastSquares[T Scalar](a, b Dense[T], cutoff float64) Dense[T] {
	values, u, v := SVD(a, false)
	y := u.Adjoint().Times(b)
	for i, value := range values {
		if value <= cutoff*values[0] {
			clear(y.Row(i))
		} else {
			scale(y.Row(i), Real[T](1/value))
		}
	}
	return v.Times(y)
}

// SolveTridiagonal returns the x for which a·x is b, and false if it meets a pivot of 0. Row i of a holds below[i],
// diagonal[i] and above[i].
func SolveTridiagonal[T Scalar](above, diagonal, below []T, b Dense[T], pivoting bool) (Dense[T], bool) {
	n, x := len(diagonal), b.Clone()
	upper := make([][3]T, n) // Each row from the diagonal on.
	for i := range n {
		if i == 0 {
			upper[0] = [3]T{diagonal[0], above[0]}
			continue
		}
		top, next := upper[i-1], [3]T{below[i], diagonal[i], above[i]}
		first, second := x.Row(i-1), x.Row(i)
		if pivoting && Abs(next[0]) > Abs(top[0]) {
			top, next = next, top
			for j := range first {
				first[j], second[j] = second[j], first[j]
			}
		}
		factor := next[0] / top[0]
		upper[i-1], upper[i] = top, [3]T{next[1] - factor*top[1], next[2] - factor*top[2]}
		axpy(second, -factor, first)
	}
	for i := n - 1; i >= 0; i-- {
		if upper[i][0] == 0 {
			return x, false
		}
		for k := 1; k < min(3, n-i); k++ {
			axpy(x.Row(i), -upper[i][k], x.Row(i+k))
		}
		scale(x.Row(i), 1/upper[i][0])
	}
	return x, true
}
