package op

import (
	"cmp"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
)

func invalidf(format string, args ...any) *eager.Handle {
	return eager.Poison(status.Errorf(status.InvalidArgument, format, args...))
}

// knownShape returns as much of the shape as can be had without waiting for its value: nil if that is nothing.
func knownShape(h *eager.Handle) tensor.Shape {
	if core := (*engine.Handle)(h); !core.Pending() {
		return h.Shape()
	}
	return nil
}

// ownDType returns the dtype of an operand, or 0 for a Go value, which may take another's.
func ownDType(x eager.Operand) tensor.DType {
	if typed, ok := x.(interface{ DType() tensor.DType }); ok {
		return typed.DType()
	}
	return 0
}

// alike returns the handles of operands, and of lists of them, that are to have one dtype.
func alike(s *eager.Scope, operands ...eager.Operand) []*eager.Handle {
	var flat []eager.Operand
	for _, x := range operands {
		switch x := x.(type) {
		case []*eager.Handle:
			for _, h := range x {
				flat = append(flat, h)
			}
		case []eager.Operand:
			flat = append(flat, x...)
		default:
			flat = append(flat, x)
		}
	}
	var dtype, ofLiterals tensor.DType
	for _, x := range flat {
		own := ownDType(x)
		if own == 0 && dtype == 0 {
			if usual := s.Handle(x).DType(); usual != tensor.Int32 {
				ofLiterals = cmp.Or(ofLiterals, usual)
			}
		}
		dtype = cmp.Or(dtype, own)
	}
	handles := make([]*eager.Handle, len(flat))
	for i, x := range flat {
		handles[i] = s.HandleAs(x, cmp.Or(dtype, ofLiterals))
	}
	return handles
}
