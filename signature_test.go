package tenon_test

import (
	"context"
	"slices"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tenon-ml/tenon"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/graphtest"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
)

func TestWrongInputsAreNamed(t *testing.T) {
	model := must(tenon.Load(t.Context(), fixtures+"keras3_exported"))
	good := from([][]float32{{1, 2}})
	for want, inputs := range map[string]tenon.Tensors{
		`input "x": want float32 [?,2], got float32 [2]; add a batch dimension`:             {"x": from([]float32{1, 2})},
		`input "x": want float32 [?,2], got float64 [1,2]; convert the elements to float32`: {"x": from([][]float64{{1, 2}})},
		`input "x": want float32 [?,2], got float32 [1,3]`: {"x": from([][]float32{{1,
			2, 3}})},
		`input "x": want float32 [?,2], got a nil tensor`:         {"x": nil},
		`input "x": want float32 [?,2], got nothing`:              nil,
		`input "y": there is no such input; the inputs are ["x"]`: {"y": good},
		`input "z": there is no such input; the inputs are ["x"]`: {"x": good, "z": good},
	} {
		_, err := model.Run(t.Context(), inputs)
		if want = `INVALID_ARGUMENT: signature "serving_default", ` + want; err == nil || err.Error() != want {
			t.Errorf("got  %v\nwant %s", err, want)
		}
	}
	_, err := model.Run(t.Context(), tenon.Tensors{"x": new(tensor.Tensor)})
	wantError(t, err, status.InvalidArgument, "nil tensor")
}

func TestFrozenGraphGuessesItsSignature(t *testing.T) {
	for _, name := range []string{"frozen.pb", "frozen.pbtxt"} {
		model := must(tenon.Load(t.Context(), fixtures+name))
		want := []tenon.Spec{{Key: "x", Name: "x:0", DType: tensor.Float32, Shape: tensor.Shape{-1, 2}}}
		if diff := cmp.Diff(want, must(model.Signature(t.Context(), "")).Inputs()); diff != "" {
			t.Error(diff)
		}
		x := from([][]float32{{1, 1}})
		out := must(model.Run(t.Context(), tenon.Tensors{"x:0": x}))
		wantData[float32](t, out["Identity"], 94)
		wantData[int32](t, out["Identity_1"], 31)
		_, err := model.Run(t.Context(), tenon.Tensors{"x": x, "x:0": x})
		wantError(t, err, status.InvalidArgument, "also given")
		_, err = model.Subgraph(t.Context(), nil, []string{"Identity"})
		wantError(t, err, status.InvalidArgument, `"x"`, "no value")
		_, err = model.Subgraph(t.Context(), nil, []string{"absent"})
		wantError(t, err, status.NotFound, `"absent"`)
	}
}

func TestConcurrentWritersLoseNoUpdate(t *testing.T) {
	b := graphtest.New()
	handle := b.Op("VarHandleOp", ops.Attrs{"dtype": dense.Int32, "shape": dense.Shape{}})
	assign := func(name string, value graphtest.Ref) {
		b.Op("Identity", value, graphtest.Named(name), graphtest.After{b.Op("AssignVariableOp", handle, value)})
	}
	assign("reset", b.Const(0))
	assign("count", b.Op("AddV2", b.Op("ReadVariableOp", handle, ops.Attrs{"dtype": dense.Int32}), 1))
	model := must(tenon.LoadBytes(t.Context(), b.Bytes()))
	must(must(model.Subgraph(t.Context(), nil, []string{"reset"})).Run(t.Context(), nil))
	const workers, calls = 8, 500
	counts := make([]int32, workers*calls)
	var group sync.WaitGroup
	for w := range workers {
		count := must(model.Subgraph(t.Context(), nil, []string{"count"}))
		group.Go(func() {
			for i := range calls {
				counts[w*calls+i] = must(tensor.Data[int32](must(count.Run(t.Context(), nil))["count"]))[0]
			}
		})
	}
	group.Wait()
	if slices.Sort(counts); len(slices.Compact(counts)) != workers*calls {
		t.Error("two calls got the same count")
	}
}

func TestEndedContextStopsARun(t *testing.T) {
	model := must(tenon.Load(t.Context(), fixtures+"keras3_exported"))
	in := tenon.Tensors{"x": from([][]float32{{1, 2}})}
	ctx, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()
	for range 2 { // Before and after the plan is compiled.
		_, err := model.Run(ctx, in)
		wantError(t, err, status.DeadlineExceeded)
		wantData[float32](t, must(model.Run(t.Context(), in))["output_0"], 34, 34)
	}
}

func TestSteadyStateAllocatesOnlyItsResults(t *testing.T) {
	model := must(tenon.Load(t.Context(), fixtures+"keras3_exported"))
	ctx, in := t.Context(), tenon.Tensors{"x": from([][]float32{{1, 2}})}
	const mapTensorAndElements = 4
	if n := testing.AllocsPerRun(100, func() { must(model.Run(ctx, in)) }); n > mapTensorAndElements {
		t.Errorf("a run makes %v allocations, want at most %d", n, mapTensorAndElements)
	}
}
