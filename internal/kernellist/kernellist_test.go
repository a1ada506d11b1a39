package kernellist_test

import (
	"slices"
	"testing"

	"github.com/tenon-ml/tenon/internal/custom"
	"github.com/tenon-ml/tenon/internal/kernellist"
	"github.com/tenon-ml/tenon/internal/pb"
)

func TestEveryBuiltInOpIsListedWithTheTypesThatItTakes(t *testing.T) {
	all := kernellist.Where(func(string) bool { return true }).GetKernel()
	if len(all) != len(custom.BuiltIn()) {
		t.Fatalf("%d kernels are listed for %d ops", len(all), len(custom.BuiltIn()))
	}
	constrained := 0
	for _, k := range all {
		for _, c := range k.GetConstraint() {
			constrained++
			types := c.GetAllowedValues().GetList().GetType()
			if k.GetOp() == "Identity" || k.GetOp() == "MatMul" && !slices.Contains(types, pb.DataType_DT_FLOAT) {
				t.Errorf("%s is limited to %v", k.GetOp(), types)
			}
		}
	}
	if constrained == 0 {
		t.Error("no kernel has a constraint")
	}
}
