// Package eager runs ops as they are called, or traces them into compiled functions.
//
// Every op takes a [Scope], which says how it is carried out, and returns handles:
//
//	s := eager.NewScope(ctx)
//	y := op.Relu(s, op.Add(s, op.MatMul(s, x, w), 1))
//	value, err := y.Value()
//
// An op that fails returns a poisoned handle, and so does every op that is given one. The error, which names the op
// and the line of Go that called it, comes out where a result is read. [Scope.Err] reports the ops that have no result.
//
// Handles and variables live in Go's heap and need no Close. The ops themselves are in the packages op and op/raw.
package eager
