package ops_test

import (
	"slices"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/status"
)

func node(t *testing.T, op string, attrs ops.Attrs) *ops.Node {
	t.Helper()
	n, err := ops.NewNode("n", op, attrs.Encode())
	if err != nil {
		t.Fatal(err)
	}
	return n
}

func TestANodeSettlesListsDefaultsAndReferences(t *testing.T) {
	n := node(t, "ConcatV2", ops.Attrs{"N": 2, "T": dense.String, "newer": true})
	if !slices.Equal(n.In, []dense.DType{dense.String, dense.String, dense.Int32}) || n.InArg(2).GetName() != "axis" {
		t.Errorf("the inputs are %v", n.In)
	}
	if longer, err := n.With(ops.Attrs{"N": 3}); err != nil || len(longer.In) != 4 || n.Int("N") != 2 {
		t.Errorf("With gave %v, %v", longer, err)
	}
	in := node(t, "Assign", ops.Attrs{"T": dense.Int8}).In
	if !slices.Equal(in, []dense.DType{dense.Resource, dense.Int8}) {
		t.Errorf("the inputs of Assign are %v", in)
	}
}

func TestFaultyAttributesAreRefused(t *testing.T) {
	for name, attrs := range map[string]ops.Attrs{
		"missing":           {"T": dense.Float32},
		"of another kind":   {"T": dense.Float32, "N": "two"},
		"below the minimum": {"T": dense.Float32, "N": 1},
		"huge":              {"T": dense.Float32, "N": 1 << 30},
		"not allowed":       {"T": dense.Float32, "N": 2, "Tidx": dense.Bool},
	} {
		if _, err := ops.NewNode("n", "ConcatV2", attrs.Encode()); status.CodeOf(err) != status.InvalidArgument {
			t.Errorf("an attribute that is %s gave %v", name, err)
		}
	}
	if _, err := ops.NewNode("n", "NoSuchOp", nil); status.CodeOf(err) != status.NotFound {
		t.Errorf("an unknown op gave %v", err)
	}
}

func TestBuildReportsTheFirstFault(t *testing.T) {
	var r ops.Registry
	r.Add("Neg", func(n *ops.Node) ops.Kernel {
		ops.Floats(n, n.In[0], 32, 64)
		n.Invalidf("a later fault")
		return ops.Kernel{}
	})
	r.Add("Abs", func(*ops.Node) ops.Kernel { panic("a defect") })
	for op, code := range map[string]status.Code{
		"Neg": status.NotFound, "Abs": status.Internal, "Sign": status.Unimplemented,
	} {
		if _, err := r.Build(node(t, op, ops.Attrs{"T": dense.Int32})); status.CodeOf(err) != code {
			t.Errorf("%s: got %v, want %v", op, err, code)
		}
	}
}

func TestAxis(t *testing.T) {
	for axis, want := range map[int]int{-4: -1, -3: 0, -1: 2, 0: 0, 2: 2, 3: -1} {
		if got, err := ops.Axis(axis, 3); (err != nil) != (want < 0) || err == nil && got != want {
			t.Errorf("axis %d of 3 is %d, %v", axis, got, err)
		}
	}
}
