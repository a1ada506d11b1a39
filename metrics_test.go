package tenon_test

import (
	"fmt"
	"testing"

	"github.com/tenon-ml/tenon"
	"github.com/tenon-ml/tenon/metrics"
	"github.com/tenon-ml/tenon/tensor"
)

func TestTheRuntimeCountsItsWork(t *testing.T) {
	loads, runs := metrics.NewReader("/tenon/model/loads"), metrics.NewReader("/tenon/model/runs")
	_, _ = tenon.Load(t.Context(), "testdata/absent")
	model := must(tenon.Load(t.Context(), "testdata/savedmodels/keras3_exported"))
	compilations := metrics.NewReader("/tenon/compilations")
	for _, rows := range []int{1, 1, 2} {
		must(model.Run(t.Context(), tenon.Tensors{"x": must(tensor.FromSlice(make([]float32, 2*rows), rows, 2))}))
	}
	_, _ = model.Run(t.Context(), nil)
	got := fmt.Sprint(loads.Read("OK"), loads.Read("NOT_FOUND"), runs.Read("OK"), runs.Read("INVALID_ARGUMENT"),
		compilations.Read())
	if got != "1 1 3 1 2" {
		t.Errorf("got the counts %s", got)
	}
}
