package reduce

import (
	"github.com/tenon-ml/tenon/internal/dense"
)

// span is the work of one fold: width results of n terms each, read from the offset from and written at the offset
// to. If stride is 1 the terms of a result are a row, which may be empty. Otherwise they are a column of a matrix
// whose rows are stride apart.
type span struct{ to, width, from, n, stride int }

type fold func(dst, src *dense.Tensor, s span)

func operands[T any](dst, src *dense.Tensor, s span) (results, terms []T) {
	return dense.Data[T](dst)[s.to:][:s.width], dense.Data[T](src)[s.from:]
}

func vectorFold(rows func(dst, src []float32, cols int), columns func(dst, src []float32, rows, stride int)) fold {
	return func(dst, src *dense.Tensor, s span) {
		if results, terms := operands[float32](dst, src, s); s.stride == 1 {
			rows(results, terms, s.n)
		} else {
			columns(results, terms, s.n, s.stride)
		}
	}
}

func sumOf[T dense.Number](dst, src *dense.Tensor, s span) {
	results, terms := operands[T](dst, src, s)
	if s.stride == 1 {
		for i := range results {
			var total T
			for _, x := range terms[i*s.n:][:s.n] {
				total += x
			}
			results[i] = total
		}
		return
	}
	copy(results, terms)
	for row := 1; row < s.n; row++ {
		for i, x := range terms[row*s.stride:][:len(results)] {
			results[i] += x
		}
	}
}

func productOf[T dense.Number](dst, src *dense.Tensor, s span) {
	results, terms := operands[T](dst, src, s)
	if s.stride == 1 {
		for i := range results {
			total := T(1)
			for _, x := range terms[i*s.n:][:s.n] {
				total *= x
			}
			results[i] = total
		}
		return
	}
	copy(results, terms)
	for row := 1; row < s.n; row++ {
		for i, x := range terms[row*s.stride:][:len(results)] {
			results[i] *= x
		}
	}
}

func maxOf[T dense.Real](lowest T) fold {
	return func(dst, src *dense.Tensor, s span) {
		results, terms := operands[T](dst, src, s)
		if s.stride == 1 {
			for i := range results {
				most := lowest
				for _, x := range terms[i*s.n:][:s.n] {
					most = max(most, x)
				}
				results[i] = most
			}
			return
		}
		copy(results, terms)
		for row := 1; row < s.n; row++ {
			for i, x := range terms[row*s.stride:][:len(results)] {
				results[i] = max(results[i], x)
			}
		}
	}
}

func minOf[T dense.Real](highest T) fold {
	return func(dst, src *dense.Tensor, s span) {
		results, terms := operands[T](dst, src, s)
		if s.stride == 1 {
			for i := range results {
				least := highest
				for _, x := range terms[i*s.n:][:s.n] {
					least = min(least, x)
				}
				results[i] = least
			}
			return
		}
		copy(results, terms)
		for row := 1; row < s.n; row++ {
			for i, x := range terms[row*s.stride:][:len(results)] {
				results[i] = min(results[i], x)
			}
		}
	}
}
