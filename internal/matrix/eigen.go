package matrix

import (
	"math"
	"math/cmplx"
)

// stepsPerValue bounds the QR algorithm, which needs about two steps for each eigenvalue.
const stepsPerValue = 30

// HermitianEigen returns the ascending eigenvalues of the Hermitian matrix with a's lower triangle, and its
// eigenvectors as columns. It returns false if an element is not finite.
func HermitianEigen[T Scalar](a Dense[T]) (values []float64, vectors Dense[T], ok bool) {
	n, whole := a.Rows, a.Adjoint()
	for i := range n {
		copy(whole.Row(i), a.Row(i)[:i])
		whole.Row(i)[i] = Real[T](real(Complex(a.Row(i)[i])))
	}
	whole, factor := normalised(whole)
	q, h := hessenberg(whole)
	basis, diagonal, beside := q.Adjoint(), make([]float64, n), make([]float64, n)
	for i := range n {
		if diagonal[i] = real(Complex(h.Row(i)[i])); i > 0 {
			beside[i-1] = real(Complex(h.Row(i)[i-1]))
		}
	}
	settled := func(i int) bool {
		return math.Abs(beside[i]) <= epsilon*max(math.Abs(diagonal[i])+math.Abs(diagonal[i+1]), epsilon)
	}
	for last, steps := n-1, 0; last > 0; {
		first := last
		for first > 0 && !settled(first-1) {
			first--
		}
		if first == last {
			last--
			continue
		}
		if steps++; steps > stepsPerValue*n || math.IsNaN(factor) || a.stopped() {
			return nil, q, false
		}
		tridiagonalStep(diagonal, beside, first, last, basis)
	}
	order := ascending(diagonal)
	for _, i := range order {
		values = append(values, diagonal[i]*factor)
	}
	return values, basis.picked(order).Adjoint(), true
}

// tridiagonalStep is an implicit QR step, with Wilkinson's shift, on the rows from first to last.
func tridiagonalStep[T Scalar](diagonal, beside []float64, first, last int, basis Dense[T]) {
	gap, corner := (diagonal[last-1]-diagonal[last])/2, beside[last-1]
	shift := diagonal[last] - corner*corner/(gap+math.Copysign(math.Hypot(gap, corner), gap))
	x, bulge := diagonal[first]-shift, beside[first]
	for k := first; k < last && bulge != 0; k++ {
		length := math.Hypot(x, bulge)
		c, s := x/length, bulge/length
		if k > first {
			beside[k-1] = length
		}
		p, q, e := diagonal[k], diagonal[k+1], beside[k]
		diagonal[k], diagonal[k+1] = c*c*p+2*c*s*e+s*s*q, s*s*p-2*c*s*e+c*c*q
		beside[k] = c*s*(q-p) + (c*c-s*s)*e
		if x = beside[k]; k+1 < last {
			bulge, beside[k+1] = s*beside[k+1], c*beside[k+1]
		}
		rotate(basis.Row(k), basis.Row(k+1), c, Real[T](s))
	}
}

// schur returns a unitary q and an upper triangular t such that a is q·t·qᴴ, and false if an element is not finite.
func schur(a Dense[complex128]) (q, t Dense[complex128], ok bool) {
	a, factor := normalised(a)
	q, t = hessenberg(a)
	basis := q.Adjoint()
	for last, steps := a.Rows-1, 0; last > 0; {
		first := last
		for ; first > 0; first-- {
			above, row := t.Row(first-1), t.Row(first)
			if Abs(row[first-1]) <= epsilon*max(Abs(above[first-1])+Abs(row[first]), epsilon) {
				row[first-1] = 0
				break
			}
		}
		if first == last {
			last, steps = last-1, 0
			continue
		}
		if steps++; steps > stepsPerValue*a.Rows || math.IsNaN(factor) || a.stopped() {
			return q, t, false
		}
		hessenbergStep(t, basis, first, last, shiftOf(t, last, steps))
	}
	scale(t.Data, complex(factor, 0))
	return basis.Adjoint(), t, true
}

// shiftOf returns the eigenvalue of the last 2×2 block that is nearer its corner, and now and then another number,
// to break a cycle.
func shiftOf(t Dense[complex128], last, steps int) complex128 {
	above, row := t.Row(last-1), t.Row(last)
	if steps%10 == 0 {
		return row[last] + complex(Abs(row[last-1]), 0)*(0.75+0.25i)
	}
	gap, product := (above[last-1]-row[last])/2, above[last]*row[last-1]
	root := cmplx.Sqrt(gap*gap + product)
	if Abs(gap-root) > Abs(gap+root) {
		root = -root
	}
	if gap+root == 0 {
		return row[last]
	}
	return row[last] - product/(gap+root)
}

func hessenbergStep(t, basis Dense[complex128], first, last int, shift complex128) {
	x, bulge := t.Row(first)[first]-shift, t.Row(first + 1)[first]
	for k := first; k < last && bulge != 0; k++ {
		length := math.Hypot(Abs(x), Abs(bulge))
		c, s := Abs(x)/length, phase(x)*Conj(bulge)/complex(length, 0)
		from := max(k-1, first)
		rotate(t.Row(k)[from:], t.Row(k + 1)[from:], c, s)
		rotate(basis.Row(k), basis.Row(k+1), c, s)
		if k > first {
			t.Row(k + 1)[k-1] = 0
		}
		for i := range min(k+2, last) + 1 {
			rotate(t.Row(i)[k:k+1], t.Row(i)[k+1:], c, Conj(s))
		}
		if k+1 < last {
			x, bulge = t.Row(k + 1)[k], t.Row(k + 2)[k]
		}
	}
}

// Eigen returns the eigenvalues of a square matrix by ascending modulus, and its eigenvectors as columns of length 1.
// It returns false if an element is not finite.
func Eigen(a Dense[complex128]) (values []complex128, vectors Dense[complex128], ok bool) {
	q, t, ok := schur(a)
	if !ok {
		return nil, q, false
	}
	unit, _ := normalised(t)
	n := a.Rows
	// Row k becomes the conjugate of an eigenvector of t.
	x, moduli := Identity[complex128](n, n), make([]float64, n)
	for k := range n {
		if a.stopped() {
			break
		}
		moduli[k] = Abs(t.Row(k)[k])
		for i := k - 1; i >= 0; i-- {
			gap := unit.Row(k)[k] - unit.Row(i)[i]
			if Abs(gap) < epsilon {
				gap = epsilon
			}
			x.Row(k)[i] = Conj(dot(unit.Row(i)[i+1:k+1], x.Row(k)[i+1:]) / gap)
			scale(x.Row(k), complex(1/math.Sqrt(squaredNorm(x.Row(k))), 0))
		}
	}
	order := ascending(moduli)
	for _, k := range order {
		values = append(values, t.Row(k)[k])
	}
	return values, q.Times(x.picked(order).Adjoint()), true
}

// SquareRoot returns the principal square root of a square matrix, and false if an element is not finite.
func SquareRoot(a Dense[complex128]) (Dense[complex128], bool) {
	q, t, ok := schur(a)
	root := New[complex128](a.Rows, a.Rows)
	for j := range a.Rows {
		if a.stopped() {
			break
		}
		root.Row(j)[j] = cmplx.Sqrt(t.Row(j)[j])
		for i := j - 1; i >= 0; i-- {
			rest := t.Row(i)[j]
			for k := i + 1; k < j; k++ {
				rest -= root.Row(i)[k] * root.Row(k)[j]
			}
			if rest != 0 {
				root.Row(i)[j] = rest / (root.Row(i)[i] + root.Row(j)[j])
			}
		}
	}
	return q.Times(root).Times(q.Adjoint()), ok
}
