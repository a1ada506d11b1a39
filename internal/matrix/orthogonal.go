package matrix

import (
	"math"
	"slices"
)

// reflector is the unitary matrix I - tau·v·vᴴ, acting on the coordinates from first on.
type reflector[T Scalar] struct {
	first int
	v     []T
	tau   T
}

// eliminate reflects the rows of m from first on so that a column is real in that row and 0 below. The columns before
// it must be 0 in those rows. The signs are LAPACK's.
func eliminate[T Scalar](m Dense[T], first, column int) reflector[T] {
	h := reflector[T]{first: first, v: make([]T, m.Rows-first)}
	for i := range h.v {
		h.v[i] = m.Row(first + i)[column]
		m.Row(first + i)[column] = 0
	}
	head := h.v[0]
	if squaredNorm(h.v[1:]) > 0x1p-1000 || math.Abs(imag(Complex(head))) > 0x1p-500 {
		length := math.Sqrt(squaredNorm(h.v))
		if real(Complex(head)) >= 0 {
			length = -length
		}
		beta := Real[T](length)
		scale(h.v, 1/(head-beta))
		h.v[0], h.tau, head = 1, Conj((beta-head)/beta), beta
		h.left(m, column+1)
	}
	m.Row(first)[column] = head
	return h
}

// left multiplies the columns of m from one on by the reflector.
func (h reflector[T]) left(m Dense[T], column int) {
	sum := make([]T, m.Cols-column)
	for i, x := range h.v {
		axpy(sum, Conj(x), m.Row(h.first + i)[column:])
	}
	for i, x := range h.v {
		axpy(m.Row(h.first + i)[column:], -h.tau*x, sum)
	}
}

// accumulate returns the first columns of the unitary matrix that undoes a sequence of reflectors of a.
func accumulate[T Scalar](reflectors []reflector[T], a Dense[T], cols int) Dense[T] {
	q := Identity[T](a.Rows, cols)
	q.Stopped = a.Stopped
	for _, h := range slices.Backward(reflectors) {
		if a.stopped() {
			break
		}
		h.tau = Conj(h.tau)
		h.left(q, h.first)
	}
	return q
}

// QR returns q with orthonormal columns, and an upper triangular r, whose product is a. With full, q is square.
func QR[T Scalar](a Dense[T], full bool) (q, r Dense[T]) {
	r, factor := normalised(a)
	reflectors := make([]reflector[T], min(a.Rows, a.Cols))
	for k := range reflectors {
		if a.stopped() {
			break
		}
		reflectors[k] = eliminate(r, k, k)
	}
	if !full {
		r.Rows, r.Data = len(reflectors), r.Data[:len(reflectors)*r.Cols]
	}
	scale(r.Data, Real[T](factor))
	return accumulate(reflectors, a, r.Rows), r
}

// hessenberg returns a unitary q, and h with a real subdiagonal and zeros below it, such that a is q·h·qᴴ.
func hessenberg[T Scalar](a Dense[T]) (q, h Dense[T]) {
	h = a.Clone()
	reflectors := make([]reflector[T], max(a.Rows-1, 0))
	for k := range reflectors {
		if a.stopped() {
			break
		}
		r := eliminate(h, k+1, k)
		conjugate := Dense[T]{Rows: 1, Cols: len(r.v), Data: r.v}.Adjoint().Data
		for i := range h.Rows {
			row := h.Row(i)[k+1:]
			axpy(row, -Conj(r.tau)*dot(row, conjugate), conjugate)
		}
		reflectors[k] = r
	}
	return accumulate(reflectors, a, a.Rows), h
}

// SVD returns the singular values in descending order, and u and v with orthonormal columns, such that a is
// u·diag(values)·vᴴ. With full, both are square.
func SVD[T Scalar](a Dense[T], full bool) (values []float64, u, v Dense[T]) {
	if a.Rows < a.Cols {
		values, v, u = SVD(a.Adjoint(), full)
		return values, u, v
	}
	w, factor := normalised(a.Adjoint())
	turns := Identity[T](a.Cols, a.Cols)
	orthogonalise(w, turns)
	lengths := make([]float64, w.Rows)
	for i := range lengths {
		lengths[i] = -math.Sqrt(squaredNorm(w.Row(i)))
	}
	order := ascending(lengths)
	// The columns are orthogonal already. Factorising normalises them, and completes the basis where they are 0.
	u, r := QR(w.picked(order).Adjoint(), full)
	for k, from := range order {
		values = append(values, -lengths[from]*factor)
		for i, sign := 0, phase(r.Row(k)[k]); i < u.Rows; i++ {
			u.Row(i)[k] *= sign
		}
	}
	return values, u, turns.picked(order).Adjoint()
}

// orthogonalise rotates pairs of w's rows until all are orthogonal, as in Hestenes' method, and turns' rows with them.
func orthogonalise[T Scalar](w, turns Dense[T]) {
	const maxSweeps = 60 // It converges quadratically, in about ten.
	tolerance, squares := epsilon*math.Sqrt(float64(w.Cols)), make([]float64, w.Rows)
	for sweep, turned := 0, true; turned && sweep < maxSweeps; sweep++ {
		turned = false
		for i := range squares {
			squares[i] = squaredNorm(w.Row(i))
		}
		for i := range squares {
			if w.stopped() {
				return
			}
			for j := i + 1; j < len(squares); j++ {
				overlap := dot(w.Row(i), w.Row(j))
				size := Abs(overlap)
				if !(size > max(tolerance*math.Sqrt(squares[i]*squares[j]), 0x1p-500)) {
					continue
				}
				ratio := (squares[i] - squares[j]) / (2 * size)
				tan := math.Copysign(1, ratio) / (math.Abs(ratio) + math.Hypot(1, ratio))
				cos := 1 / math.Hypot(1, tan)
				sin := Real[T](cos*tan) * phase(overlap)
				rotate(w.Row(i), w.Row(j), cos, sin)
				rotate(turns.Row(i), turns.Row(j), cos, sin)
				squares[i], squares[j], turned = max(squares[i]+tan*size, 0), max(squares[j]-tan*size, 0), true
			}
		}
	}
}
