package plan

import (
	"slices"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/graphtest"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/status"
)

func TestReadsBorrowUntilTheNextWrite(t *testing.T) {
	const size = 2 * leastBorrowed
	for name, c := range map[string]struct {
		fetch    func(b *bench, read, sum, view, updated ref) ref
		copies   bool
		perRound float64
	}{
		"used before": {func(_ *bench, _, sum, _, _ ref) ref { return sum }, false, size},
		"used after": {func(b *bench, _, _, view, updated ref) ref {
			return b.Op("Sum", b.Op("Mul", view, updated), []int{0, 1})
		}, true, size},
		"fetched": {func(_ *bench, read, _, _, _ ref) ref { return read }, true, 1},
	} {
		b := newBench(t)
		v := b.Op("VarHandleOp", ops.Attrs{"dtype": dense.Float32, "shape": dense.Shape{size}, "shared_name": "v"})
		x := b.Input("x", dense.Float32)
		assign := b.compile([]ref{x}, b.Op("AssignVariableOp", v, x))
		b.run(assign, dense.Vector(make([]float32, size)...))

		read := b.Op("ReadVariableOp", v, ops.Attrs{"dtype": dense.Float32})
		view := b.Op("Reshape", read, []int{2, -1})
		sum := b.Op("Sum", view, []int{0, 1})
		ones := b.Op("AddV2", b.Op("Mul", b.Op("AddV2", read, sum), 0.0), 1.0)
		update := b.Op("AssignAddVariableOp", v, ones)
		updated := b.Op("Max", ones, 0, graphtest.After{update})
		f := b.compile(nil, c.fetch(b, read, sum, view, updated), update)
		for round := range 3 {
			var steps []string
			got := make([]*dense.Tensor, 1)
			if err := f.Run(traced(t.Context(), &steps), nil, got); err != nil {
				t.Fatal(err)
			}
			copied := slices.Contains(steps, "ReadVariableOp")
			if got[0].Float(0) != c.perRound*float64(round) || copied != c.copies {
				t.Errorf("%s: round %d gave %v by %v", name, round, got[0].Float(0), steps)
			}
		}
		b.run(assign, dense.Vector[float32](1))
		if _, err := b.try(f); status.CodeOf(err) != status.InvalidArgument {
			t.Errorf("%s: a value of another shape gave %v", name, err)
		}
	}
}
