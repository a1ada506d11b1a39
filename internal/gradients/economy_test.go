package gradients

import (
	"strings"
	"testing"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/op/raw"
	"github.com/tenon-ml/tenon/status"
)

// emitted returns the ops that a trace gets for the gradient of an op's first operand, other than those that it folds.
func emitted(t *testing.T, forward func(s *eager.Scope, x, y *eager.Handle) *eager.Handle, x, y dense.Shape) string {
	var names []string
	params := []ops.Info{{DType: dense.Float32, Shape: x}, {DType: dense.Float32, Shape: y}}
	_, err := (*engine.Scope)(eager.NewScope(t.Context())).Concretize("f", params,
		func(traced *engine.Scope, in []*engine.Handle) []*engine.Handle {
			operands := engine.Convert[eager.Handle](in)
			s, tape := watching((*eager.Scope)(traced), operands)
			result := []*eager.Handle{forward(s, operands[0], operands[1])}
			before := len(traced.Trace().Nodes)
			gradients, err := tape.Gradient(result, result, operands[:1])
			if err != nil {
				t.Fatal(err)
			}
			for _, n := range traced.Trace().Nodes[before:] {
				if n.Outputs[0].Known() == nil {
					names = append(names, n.Type)
				}
			}
			return engine.Convert[engine.Handle](gradients)
		}, false)
	if err != nil {
		t.Fatal(err)
	}
	return strings.Join(names, " ")
}

func TestRulesEmitOnlyWhatIsNeeded(t *testing.T) {
	type operation = func(s *eager.Scope, x, y *eager.Handle) *eager.Handle
	apply := func(op string) operation {
		return func(s *eager.Scope, x, y *eager.Handle) *eager.Handle { return execute(s, op, x, y) }
	}
	with := func(op string, operands ...eager.Operand) operation {
		return func(s *eager.Scope, x, _ *eager.Handle) *eager.Handle {
			return execute(s, op, append([]eager.Operand{x}, operands...)...)
		}
	}
	const unknown = dense.Unknown
	for name, c := range map[string]struct {
		forward operation
		x, y    dense.Shape
		want    string
	}{
		"equal shapes":      {apply("AddV2"), dense.Shape{8, 3}, dense.Shape{8, 3}, ""},
		"batch plus bias":   {apply("AddV2"), dense.Shape{unknown, 3}, dense.Shape{3}, ""},
		"bias plus batch":   {apply("AddV2"), dense.Shape{3}, dense.Shape{unknown, 3}, "Sum"},
		"one factor":        {apply("Mul"), dense.Shape{unknown, 3}, nil, "Mul"},
		"one matrix":        {apply("MatMul"), dense.Shape{unknown, 3}, dense.Shape{3, 4}, "MatMul"},
		"equal batches":     {apply("BatchMatMulV2"), dense.Shape{5, 2, 3}, dense.Shape{5, 3, 4}, "BatchMatMulV2"},
		"mean of all":       {with("Mean", []int{0, 1}), dense.Shape{8, 3}, nil, "RealDiv BroadcastTo"},
		"flattened batch":   {with("Reshape", []int{-1, 6}), dense.Shape{unknown, 2, 3}, nil, "Reshape"},
		"transpose":         {with("Transpose", []int{1, 2, 0}), dense.Shape{unknown, 2, 3}, nil, "Transpose"},
		"rows of a weight":  {with("GatherV2", []int{1, 1}, 0), dense.Shape{100, 3}, nil, ""},
		"slice of a weight": {with("Slice", []int{1}, []int{2}), dense.Shape{100}, nil, "Pad"},
	} {
		if got := emitted(t, c.forward, c.x, c.y); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestPreventedGradientGivesItsMessage(t *testing.T) {
	s := eager.NewScope(t.Context())
	x := []*eager.Handle{s.Handle(2.0)}
	s, tape := watching(s, x)
	y := raw.PreventGradient(s, x[0], eager.Attr{Name: "message", Value: "not this way"})
	_, err := tape.Gradient([]*eager.Handle{y}, x, x)
	if status.CodeOf(err) != status.NotFound || !strings.Contains(err.Error(), "not this way") {
		t.Errorf("got %v", err)
	}
}
