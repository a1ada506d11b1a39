package ops_test

import (
	"slices"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/ops/opstest"
	"github.com/tenon-ml/tenon/status"
)

// unary returns k as a kernel from one int32 tensor to another.
func unary(t *testing.T, k ops.Kernel) *ops.Kernel {
	t.Helper()
	kernel, err := k.For(node(t, "Neg", ops.Attrs{"T": dense.Int32}))
	if err != nil {
		t.Fatal(err)
	}
	return kernel
}

func TestAStepBindsAgainOnlyWhenWhatItsRuleUsedChanges(t *testing.T) {
	h := opstest.New(t)
	for usesValue, want := range map[bool][]int{false: {1, 1, 1, 2}, true: {1, 1, 2, 3}} {
		binds := 0
		k := unary(t, ops.Kernel{Run: func(*ops.Call) error { return nil }, Shape: func(s *ops.Shapes) error {
			if binds++; usesValue {
				s.Value(0)
			}
			return ops.SameShape(s)
		}})
		header, outputs := new(dense.Tensor), ops.HeapOutputs(k.Node.Out)
		in := []ops.Info{{DType: dense.Int32, Shape: dense.AnyShape()}}
		step := ops.NewStep(k, in, []*dense.Tensor{header}, outputs)
		var got []int
		for _, values := range [][]int32{{1}, {1}, {2}, {2, 2}} {
			header.Borrow(dense.Vector(values...))
			if err := step.Run(h.Env, h.Team); err != nil || outputs[0].Tensor.Len() != len(values) {
				t.Fatalf("%v gave %v, %v", values, outputs[0].Tensor, err)
			}
			got = append(got, binds)
		}
		if !slices.Equal(got, want) {
			t.Errorf("using the value: %v; the binds add up as %v, want %v", usesValue, got, want)
		}
	}
}

func TestEvalTurnsMisuseIntoErrors(t *testing.T) {
	h, x, idle := opstest.New(t), dense.Vector[int32](1), func(*ops.Call) error { return nil }
	faulty := ops.Kernel{Shape: ops.SameShape, Run: func(*ops.Call) error { panic("a defect") }}
	for name, c := range map[string]struct {
		kernel ops.Kernel
		in     []*dense.Tensor
		code   status.Code
	}{
		"too few operands":   {faulty, nil, status.InvalidArgument},
		"another dtype":      {faulty, []*dense.Tensor{dense.Vector(1.0)}, status.InvalidArgument},
		"a panic":            {faulty, []*dense.Tensor{x}, status.Internal},
		"nothing to compute": {faulty, []*dense.Tensor{dense.Vector[int32]()}, status.OK},
		"a forgotten output": {ops.Kernel{Run: idle}, []*dense.Tensor{x}, status.Internal},
	} {
		if _, err := ops.Eval(unary(t, c.kernel), h.Env, h.Team, c.in...); status.CodeOf(err) != c.code {
			t.Errorf("%s: got %v, want %v", name, err, c.code)
		}
	}
}

func TestSetCopiesWhatIsNotOnTheHeap(t *testing.T) {
	h, x, borrowed := opstest.New(t), dense.Vector[int32](4), new(dense.Tensor)
	borrowed.Borrow(x)
	k := unary(t, ops.Kernel{Run: func(c *ops.Call) error { return c.Set(0, c.In[0]) }})
	out, err := ops.Eval(k, h.Env, h.Team, borrowed)
	if err != nil || out[0].SameBuffer(x) || !dense.Identical(out[0], x) {
		t.Errorf("got %v, %v", out, err)
	}
}

func TestForVisitsEachItemOnce(t *testing.T) {
	h := opstest.New(t)
	for _, n := range []int{1, 63, 100_003} {
		visit := ops.Parallel(n, 64, func(c *ops.Call, lo, hi int) {
			for i := lo; i < hi; i++ {
				dense.Data[int32](c.Out[0])[i]++ // Heap outputs begin as zeros.
			}
		})
		ones := dense.Vector(slices.Repeat([]int32{1}, n)...)
		out, err := ops.Eval(unary(t, ops.Kernel{Shape: ops.SameShape, Run: visit}), h.Env, h.Team, ones)
		if err != nil {
			t.Fatal(err)
		}
		opstest.Equal(t, out[0], ones)
	}
}

func TestHalfTypesAreComputedInFloat32(t *testing.T) {
	h := opstest.New(t, func(r *ops.Registry) {
		r.Add("Square", func(*ops.Node) ops.Kernel {
			return ops.Kernel{Shape: ops.SameShape, Run: func(c *ops.Call) error {
				for i, x := range dense.Data[float32](c.In[0]) {
					dense.Data[float32](c.Out[0])[i] = x * x
				}
				return nil
			}}
		}, ops.HalfViaFloat32)
	})
	opstest.Equal(t, h.Run("Square", nil, dense.Vector(dense.ToF16(1.5)))[0], dense.Vector(dense.ToF16(2.25)))
	opstest.Equal(t, h.Run("Square", nil, dense.Vector(dense.ToBF16(-3)))[0], dense.Vector(dense.ToBF16(9)))
}
