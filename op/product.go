package op

import (
	"slices"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/op/raw"
)

// MatMul multiplies the matrices in the last two axes of x and y. The axes before those broadcast.
func MatMul(s *eager.Scope, x, y eager.Operand) *eager.Handle {
	a, b := s.HandleAs(x, ownDType(y)), s.HandleAs(y, ownDType(x))
	left, right := knownShape(a), knownShape(b)
	switch {
	case len(left) == 2 && len(right) == 2:
		return raw.MatMul(s, a, b)
	case len(left) > 2 && len(right) == 2 && !slices.Contains(left, -1) && left[len(left)-1] == right[0]:
		// As one tall matrix, the gradient of y is one product too, and not the sum of one for each matrix of x.
		outer := []int(left[:len(left)-1])
		return Reshape(s, raw.MatMul(s, Reshape(s, a, dense.Shape(outer).Len(), right[0]), b), outer, Dim(s, b, 1))
	}
	return raw.BatchMatMulV2(s, a, b)
}

// Einsum multiplies and sums one or two tensors as an equation in Einstein's notation says, such as "bij,bjk->bik".
func Einsum(s *eager.Scope, equation string, xs ...eager.Operand) *eager.Handle {
	return raw.Einsum(s, alike(s, xs...), equation)
}
