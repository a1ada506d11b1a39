package gradients

import (
	"testing"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/ops/opstest"
	"github.com/tenon-ml/tenon/op/raw"
	"github.com/tenon-ml/tenon/tensor"
)

// Old graphs have ops that TensorFlow no longer builds, so they have no goldens.
func TestRetiredOps(t *testing.T) {
	typed := func(s *eager.Scope, op string, operands ...eager.Operand) *eager.Handle {
		return executeWith(s, op, "dtype", tensor.Float64, operands...)
	}
	curve(func(s *eager.Scope, x *eager.Handle) *eager.Handle { return executeWith(s, "TopK", "k", 2, x) }).check(t)
	curve(func(s *eager.Scope, x *eager.Handle) *eager.Handle {
		array := typed(s, "TensorArrayV2", 5)
		flow := execute(s, "TensorArrayScatterV2", array, []int{3, 0, 1, 2}, x, 0)
		item := typed(s, "TensorArrayReadV2", array, 3, flow)
		flow = execute(s, "TensorArrayWriteV2", array, 4, raw.Sin(s, item), flow)
		return typed(s, "TensorArrayGatherV2", array, []int{4, 1}, flow)
	}).check(t)
	curve(func(s *eager.Scope, x *eager.Handle) *eager.Handle {
		array := typed(s, "TensorArrayV2", 2)
		return typed(s, "TensorArrayConcatV2", array, execute(s, "TensorArraySplitV2", array, x, []int{1, 3}, 0))
	}).check(t)

	s := eager.NewScope(t.Context())
	x, seed := []*eager.Handle{wobble(s, 1)}, []*eager.Handle{wobble(s, 2)}
	s, tape := watching(s, x)
	found, err := tape.Gradient([]*eager.Handle{execute(s, "QuantizeAndDequantize", x[0])}, seed, x)
	if err != nil {
		t.Fatal(err)
	}
	opstest.Equal(t, valueOf(t, found[0]), valueOf(t, seed[0]))
}
