package strided

import "github.com/tenon-ml/tenon/internal/dense"

// Corner copies t into the first corner of a box of out, which begins at start.
func Corner(out *dense.Tensor, start int, box dense.Shape, t *dense.Tensor) {
	shape := t.Shape()
	if shape.Equal(box) {
		dense.Copy(out, start, t, 0, t.Len())
		return
	}
	last := len(shape) - 1
	for from := 0; from < t.Len(); from += shape[last] {
		to, stride, rest := start, box[last], from/shape[last]
		for axis := last - 1; axis >= 0; axis-- {
			to, stride, rest = to+rest%shape[axis]*stride, stride*box[axis], rest/shape[axis]
		}
		dense.Copy(out, to, t, from, shape[last])
	}
}
