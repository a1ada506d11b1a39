package broadcast

import "github.com/tenon-ml/tenon/internal/dense"

// Offset returns the element of an operand that lies under an element of the whole. It divides, and so suits only
// elements that each take much work.
func Offset(at int, whole, part dense.Shape) int {
	offset, stride := 0, 1
	for i := 1; i <= len(part); i++ {
		size, own := whole[len(whole)-i], part[len(part)-i]
		offset += at % size % own * stride
		at, stride = at/size, stride*own
	}
	return offset
}
