package kernel_test

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/kernel"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
)

func TestALastingKernelLivesAsLongAsItsContext(t *testing.T) {
	name := define(t, kernel.Op{
		Inputs: []string{"x: float"}, Outputs: []string{"runs: int32"}, Attrs: []string{"by: int"},
	})
	var alive atomic.Int32
	check(t, kernel.RegisterLasting(name, nil, func(n *kernel.Node) (kernel.Func, func(), error) {
		by, count := int32(n.Attr("by").(int)), new(atomic.Int32)
		if by == 0 {
			return nil, nil, status.Errorf(status.FailedPrecondition, "no step")
		}
		alive.Add(1)
		run := func(context.Context, tensors) (tensors, error) { return tensors{tensor.Scalar(count.Add(by))}, nil }
		return run, func() { alive.Add(-1) }, nil
	}))
	by := func(step int) eager.Attr { return eager.Attr{Name: "by", Value: step} }
	first, second := eager.NewContext(eager.Config{}), eager.NewContext(eager.Config{})
	s := first.NewScope(t.Context())
	wantData[int32](t, apply(s, name, []float32{1}, by(1)), 1)
	wantData[int32](t, apply(s, name, []float32{1, 2}, by(1)), 2)
	wantData[int32](t, apply(s, name, []float32{1}, by(5)), 5)
	wantData[int32](t, apply(second.NewScope(t.Context()), name, []float32{1}, by(1)), 1)
	wantFailure(t, apply(s, name, []float32{1}, by(0)).Err(), status.FailedPrecondition, "no step")
	for i, c := range []*eager.Context{first, second} {
		if check(t, c.Close()); alive.Load() != int32(1-i) {
			t.Errorf("%d kernels are alive after closing %d contexts", alive.Load(), i+1)
		}
	}
}
