package tensor

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/tenon-ml/tenon/internal/dense"
)

// String gives the dtype, the shape and the first elements, such as "int32 [2,2] {1 2 3 4}". It is for people,
// and its form may change.
func (t *Tensor) String() string {
	const shown = 16
	d := t.dense()
	if !d.DType().Valid() {
		return "<nil>"
	}
	if d.DType().Storage() == dense.Variant {
		return d.String()
	}
	elements := make([]string, 0, shown+1)
	for i := range min(d.Len(), shown) {
		elements = append(elements, formatElement(d, i))
	}
	if d.Len() > shown {
		elements = append(elements, "...")
	}
	return fmt.Sprintf("%v {%s}", d, strings.Join(elements, " "))
}

func formatElement(t *dense.Tensor, i int) string {
	switch t.DType().Storage() {
	case dense.String:
		return fmt.Sprintf("%.64q", dense.Data[string](t)[i])
	case dense.Bool:
		return strconv.FormatBool(dense.Data[bool](t)[i])
	case dense.Complex64:
		return fmt.Sprint(dense.Data[complex64](t)[i])
	case dense.Complex128:
		return fmt.Sprint(dense.Data[complex128](t)[i])
	case dense.Float64:
		return fmt.Sprint(t.Float(i))
	case dense.Float32, dense.Float16, dense.Bfloat16:
		return fmt.Sprint(float32(t.Float(i)))
	case dense.Int64:
		return fmt.Sprint(dense.Data[int64](t)[i])
	case dense.Uint64:
		return fmt.Sprint(dense.Data[uint64](t)[i])
	}
	return strconv.Itoa(t.Int(i))
}
