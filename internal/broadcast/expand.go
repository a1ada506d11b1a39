package broadcast

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// Expand stretches src, the plan's first operand, and writes the elements [lo, hi) of the result to dst from its
// element to on.
func (p *Plan) Expand(dst *dense.Tensor, to int, src *dense.Tensor, lo, hi int) {
	ops.BySize(src.DType(), expand[uint8], expand[uint16], expand[uint32], expand[uint64], expand[complex128],
		expand[string], expand[any])(p, dst, to, src, lo, hi)
}

func expand[T any](p *Plan, dst *dense.Tensor, to int, src *dense.Tensor, lo, hi int) {
	out, in := dense.Data[T](dst)[to:], dense.Data[T](src)
	var b Block
	for ; lo < hi; lo, out = lo+b.Len(), out[b.Len():] {
		p.Block(&b, lo, hi)
		from := in[b.At[0]:]
		switch {
		case b.ColStep[0] == 0:
			for r := range b.Rows {
				fill(out[r*b.Cols:][:b.Cols], from[r*b.RowStep[0]])
			}
		case b.RowStep[0] == 0:
			Repeat(out[:b.Len()], from[:b.Cols])
		default:
			copy(out[:b.Len()], from)
		}
	}
}

func fill[T any](dst []T, value T) {
	head := dst[:min(len(dst), 32)]
	for i := range head {
		head[i] = value
	}
	if len(head) < len(dst) {
		Repeat(dst, head)
	}
}

// Repeat fills dst with copies of pattern, which must not be empty. It may be the beginning of dst.
func Repeat[T any](dst, pattern []T) {
	for done := copy(dst, pattern); done < len(dst); done *= 2 {
		copy(dst[done:], dst[:done])
	}
}
