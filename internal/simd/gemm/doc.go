// Package gemm multiplies float32 matrices, and with a [DoublePlan] float64 ones.
//
// [Block] is the serial core: it computes any rectangle of a product whose left operand may be gathered through
// tables, which makes it a convolution too, and applies an [Epilogue] while the result is in registers. A [Plan]
// adds batches, arbitrary strides and threads.
//
// The order of an element's sum doesn't depend on how the work is cut up, and so neither does a result. The assembly
// flushes denormals, as TensorFlow does. A slice that is too short for its extent is a programming error, and panics.
package gemm

//go:generate go run -C ../../../tools ./asmgen/gemm
