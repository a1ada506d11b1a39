package gradients

import (
	"testing"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/op/raw"
	"github.com/tenon-ml/tenon/tensor"
)

// A recurrent layer reads its input from a list, so each pass adds one item to the list's gradient.
func BenchmarkLoopOverList(b *testing.B) {
	const steps, width = 400, 1024
	f := eager.Trace(func(s *eager.Scope, in []*eager.Handle) []*eager.Handle {
		s, tape := watching(s, in)
		rows := raw.TensorListFromTensor(s, in[0], []int{width})
		total := firstOf(s.While(
			func(s *eager.Scope, in []*eager.Handle) *eager.Handle { return raw.Less(s, in[1], steps) },
			func(s *eager.Scope, in []*eager.Handle) []*eager.Handle {
				row := raw.TensorListGetItem(s, rows, in[1], []int{width}, tensor.Float32)
				return []*eager.Handle{raw.Tanh(s, raw.AddV2(s, in[0], row)), raw.AddV2(s, in[1], 1)}
			}, make([]float32, width), 0))
		found, err := tape.Gradient([]*eager.Handle{total}, make([]*eager.Handle, 1), in)
		return []*eager.Handle{firstOf(found, err)}
	})
	s := eager.NewScope(b.Context())
	x := raw.Fill(s, []int{steps, width}, 0.5)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := f.Call(s, x); err != nil {
			b.Fatal(err)
		}
	}
}
