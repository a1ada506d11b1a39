// Package op has the everyday tensor maths. The same code runs eagerly, on a tape and in a trace:
//
//	hidden := op.Relu(s, op.Add(s, op.MatMul(s, x, w), b))
//	loss := op.Mean(s, op.Square(s, op.Sub(s, hidden, y)))
//
// These rules hold throughout:
//
//   - An [eager.Operand] is a handle, a variable, a tensor, or a Go value such as 2 or []float32{1, 2}. Go's ints and
//     float64s take the dtype of the other operands. Nothing else is converted without [Cast].
//   - Functions of several tensors work element by element, and broadcast as NumPy does, unless they say otherwise.
//   - Axes are ints, and negative ones count from the end.
//   - Sizes are a list of ints, integer scalars such as [Dim] returns, and vectors such as a [tensor.Shape] or what
//     [Shape] returns, which stand for their elements.
//   - Sizes and indices come back as int32.
//   - Nothing returns an error or panics. A result is poisoned instead, and reading it gives the error.
//
// Every other op is in the package op/raw.
package op
