package resource

import (
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
)

func TestChangesLeaveALoanAlone(t *testing.T) {
	for name, change := range map[string]func(v *Variable) error{
		"update": func(v *Variable) error { return v.Update(increment) },
		"assign": func(v *Variable) error { return v.Assign(dense.Scalar[int32](2)) },
	} {
		v := NewVariable("v", dense.Int32, nil)
		must(t, v.Adopt(dense.Scalar[int32](1)))
		var first, second dense.Tensor
		_, err := v.Lend(&first)
		must(t, err)
		must(t, change(v))
		receipt, err := v.Lend(&second)
		must(t, err)
		if first.Int(0) != 1 || second.Int(0) != 2 {
			t.Errorf("%s: the loans are %d and %d", name, first.Int(0), second.Int(0))
		}
		receipt.Return()
		must(t, v.Update(increment))
		if n := testing.AllocsPerRun(100, func() {
			receipt, _ = v.Lend(&second)
			receipt.Return()
			must(t, v.Update(increment))
		}); n != 0 {
			t.Errorf("%s: an update after a loan has ended allocates %v times", name, n)
		}
	}
}
