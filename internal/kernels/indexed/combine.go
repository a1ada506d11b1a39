package indexed

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/simd/vec"
)

// Combine is how a scatter joins an update to the element that it meets.
type Combine uint8

// The ways to combine.
const (
	Assign Combine = iota
	Add
	Sub
	Min
	Max
	Mul
	Div
)

// combiner joins row i of updates to row at[i] of dst, in order. It skips the positions that are nowhere.
type combiner func(how Combine, dst, updates *dense.Tensor, at []int, width int)

// combinerFor records on n if the dtype can't be combined in that way.
func combinerFor(n *ops.Node, dtype dense.DType, how Combine) combiner {
	switch {
	case how == Assign:
		return ops.BySize(dtype, putRows[uint8], putRows[uint16], putRows[uint32], putRows[uint64],
			putRows[complex128], putRows[string], putRows[any])
	case dtype == dense.String && how == Add:
		return appendStrings
	case dtype == dense.Bool:
		return combineBools
	case dtype.IsHalf():
		return combineHalves
	case dtype == dense.Float32 && how != Min && how != Max:
		return combineFloats
	case how == Mul || how == Div:
		return ops.Numbers(n, dtype, scaleRows[float32], scaleRows[float64], scaleRows[int8], scaleRows[int16],
			scaleRows[int32], scaleRows[int64], scaleRows[uint8], scaleRows[uint16], scaleRows[uint32],
			scaleRows[uint64], scaleRows[complex64], scaleRows[complex128])
	case how == Add || how == Sub:
		return ops.Numbers(n, dtype, sumRows[float32], sumRows[float64], sumRows[uint8], sumRows[uint16],
			sumRows[uint32], sumRows[uint64], sumRows[uint8], sumRows[uint16], sumRows[uint32], sumRows[uint64],
			sumRows[complex64], sumRows[complex128])
	}
	return ops.Reals(n, dtype, boundRows[float32], boundRows[float64], boundRows[int8], boundRows[int16],
		boundRows[int32], boundRows[int64], boundRows[uint8], boundRows[uint16], boundRows[uint32], boundRows[uint64])
}

func putRows[T any](_ Combine, dst, updates *dense.Tensor, at []int, width int) {
	to, from := dense.Data[T](dst), dense.Data[T](updates)
	for i, row := range at {
		switch {
		case row == nowhere:
		case width == 1:
			to[row] = from[i]
		default:
			copy(to[row*width:][:width], from[i*width:])
		}
	}
}

func sumRows[T dense.Number](how Combine, dst, updates *dense.Tensor, at []int, width int) {
	to, from := dense.Data[T](dst), dense.Data[T](updates)
	for i, row := range at {
		if row == nowhere {
			continue
		}
		line, update := to[row*width:][:width], from[i*width:][:width]
		if how == Add {
			for j, x := range update {
				line[j] += x
			}
		} else {
			for j, x := range update {
				line[j] -= x
			}
		}
	}
}

func scaleRows[T dense.Number](how Combine, dst, updates *dense.Tensor, at []int, width int) {
	to, from := dense.Data[T](dst), dense.Data[T](updates)
	for i, row := range at {
		if row == nowhere {
			continue
		}
		line := to[row*width:][:width]
		for j, x := range from[i*width:][:width] {
			if how == Mul {
				line[j] *= x
			} else {
				line[j] /= x
			}
		}
	}
}

func combineFloats(how Combine, dst, updates *dense.Tensor, at []int, width int) {
	const shortestVector = 16
	switch {
	case width >= shortestVector:
		op := [...]vec.Binary{Add: vec.Add, Sub: vec.Sub, Mul: vec.Mul, Div: vec.Div}[how]
		to, from := dense.Data[float32](dst), dense.Data[float32](updates)
		for i, row := range at {
			if row != nowhere {
				line := to[row*width:][:width]
				op.Vectors(line, line, from[i*width:])
			}
		}
	case how == Mul || how == Div:
		scaleRows[float32](how, dst, updates, at, width)
	default:
		sumRows[float32](how, dst, updates, at, width)
	}
}

func boundRows[T dense.Real](how Combine, dst, updates *dense.Tensor, at []int, width int) {
	to, from := dense.Data[T](dst), dense.Data[T](updates)
	for i, row := range at {
		if row == nowhere {
			continue
		}
		line := to[row*width:][:width]
		for j, x := range from[i*width:][:width] {
			if how == Min && x < line[j] || how == Max && x > line[j] {
				line[j] = x
			}
		}
	}
}

func appendStrings(_ Combine, dst, updates *dense.Tensor, at []int, width int) {
	to, from := dense.Data[string](dst), dense.Data[string](updates)
	eachPair(at, width, func(i, j int) { to[i] += from[j] })
}

// combineBools gives what arithmetic on 0 and 1 does, with any result but 0 taken as true.
func combineBools(how Combine, dst, updates *dense.Tensor, at []int, width int) {
	to, from := dense.Data[bool](dst), dense.Data[bool](updates)
	eachPair(at, width, func(i, j int) {
		switch how {
		case Sub:
			to[i] = to[i] != from[j]
		case Min:
			to[i] = to[i] && from[j]
		default:
			to[i] = to[i] || from[j]
		}
	})
}

// combineHalves rounds after each update, as TensorFlow does.
func combineHalves(how Combine, dst, updates *dense.Tensor, at []int, width int) {
	eachPair(at, width, func(i, j int) {
		switch old, x := dst.Float(i), updates.Float(j); {
		case how == Add:
			dst.SetFloat(i, old+x)
		case how == Sub:
			dst.SetFloat(i, old-x)
		case how == Mul:
			dst.SetFloat(i, old*x)
		case how == Div:
			dst.SetFloat(i, old/x)
		case how == Min && x < old, how == Max && x > old:
			dst.SetFloat(i, x)
		}
	})
}

// eachPair visits the position of each element that is updated, with that of its update.
func eachPair(at []int, width int, visit func(element, update int)) {
	for i, row := range at {
		for j := 0; j < width && row != nowhere; j++ {
			visit(row*width+j, i*width+j)
		}
	}
}
