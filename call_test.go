package tenon_test

import (
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tenon-ml/tenon"
	"github.com/tenon-ml/tenon/checkpoint"
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/grad"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/op"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
)

var tunable = []string{"recurrent", "attention", "separable", "control"}

// sure returns a value whose error no test expects.
// readGroup returns the tensors of a checkpoint whose keys begin with a group, by the rest of their keys.
func readGroup(t *testing.T, prefix, group string) tenon.Tensors {
	r := must(checkpoint.Open(t.Context(), prefix))
	defer r.Close() //nolint:errcheck // It was only read.
	tensors := tenon.Tensors{}
	for _, entry := range r.Entries() {
		if key, ok := strings.CutPrefix(entry.Key, group); ok {
			tensors[key] = must(r.Read(entry.Key))
		}
	}
	return tensors
}

// distance returns the largest difference between two tensors, and the largest magnitude in the second.
func distance(got, want *tensor.Tensor) (difference, size float64) {
	a, b := (*dense.Tensor)(got), (*dense.Tensor)(want)
	if got == nil || a.DType() != b.DType() || !a.Shape().Equal(b.Shape()) {
		return math.Inf(1), 0
	}
	for i := range b.Len() {
		difference, size = max(difference, math.Abs(a.Float(i)-b.Float(i))), max(size, math.Abs(b.Float(i)))
	}
	return difference, size
}

func wantClose(t *testing.T, got, want tenon.Tensors) {
	t.Helper()
	if len(got) != len(want) || len(want) == 0 {
		t.Errorf("got %d tensors, want %d", len(got), len(want))
	}
	for key := range want {
		if difference, size := distance(got[key], want[key]); !(difference <= 2e-5*size+2e-6) {
			t.Errorf("%s: got %v, want %v", key, got[key], want[key])
		}
	}
}

// gradientsOf returns those of a model's trainable variables, for the inputs and upstream gradients of its golden.
func gradientsOf(t *testing.T, dir string, traced bool) tenon.Tensors {
	model, golden := must(tenon.Load(t.Context(), filepath.Join(dir, "model"))), filepath.Join(dir, "golden")
	signature, variables := must(model.Signature(t.Context(), "")), model.TrainableVariables()
	input, upstream := signature.Inputs()[0].Key, readGroup(t, golden, "upstream/")
	body := func(s *eager.Scope, in []*eager.Handle) []*eager.Handle {
		s, tape := grad.Record(s)
		var targets, seeds []*eager.Handle
		for key, h := range must(signature.Call(s, map[string]eager.Operand{input: in[0]})) {
			targets, seeds = append(targets, h), append(seeds, eager.Wrap(upstream[key]))
		}
		return must(tape.Backward(targets, seeds, variables))
	}
	s, x := eager.NewScope(t.Context()), eager.Wrap(readGroup(t, golden, "input/")[input])
	var gradients []*eager.Handle
	if traced {
		gradients = must(eager.Trace(body).Call(s, x))
	} else {
		gradients = body(s, []*eager.Handle{x})
	}
	named := tenon.Tensors{}
	for i, v := range variables {
		named[v.Name()] = must(gradients[i].Value())
	}
	return named
}

func TestLoadedModelsGiveTensorFlowsGradients(t *testing.T) {
	for _, name := range tunable {
		dir := filepath.Join("testdata/finetuning", name)
		want := readGroup(t, filepath.Join(dir, "golden"), "gradient/")
		t.Run(name+"/eager", func(t *testing.T) { wantClose(t, gradientsOf(t, dir, false), want) })
		t.Run(name+"/traced", func(t *testing.T) { wantClose(t, gradientsOf(t, dir, true), want) })
	}
}

func namesOf(variables []*eager.Variable) (names []string) {
	for _, v := range variables {
		names = append(names, v.Name())
	}
	return names
}

func TestVariablesHaveTheirAuthorsNamesAndOrder(t *testing.T) {
	model := must(tenon.Load(t.Context(), "testdata/finetuning/separable/model"))
	want := []string{
		"conv2d/kernel", "conv2d/bias", "depthwise_conv2d/kernel", "depthwise_conv2d/bias",
		"batch_normalization/gamma", "batch_normalization/beta",
		"batch_normalization/moving_mean", "batch_normalization/moving_variance", "dense_1/kernel", "dense_1/bias",
	}
	if got := namesOf(model.Variables()); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := model.TrainableVariables(); !slices.Equal(got, slices.Delete(model.Variables(), 6, 8)) {
		t.Errorf("the trainable ones are %q", namesOf(got))
	}
}

func TestEveryKindOfCallSeesAssignedWeights(t *testing.T) {
	model := must(tenon.Load(t.Context(), "testdata/savedmodels/keras3_exported"))
	signature, s := must(model.Signature(t.Context(), "")), eager.NewScope(t.Context())
	x := must(tensor.From([][]float32{{1, 2}}))
	call := func(s *eager.Scope, _ []*eager.Handle) []*eager.Handle {
		return []*eager.Handle{must(signature.Call(s, map[string]eager.Operand{"x": [][]int{{1, 2}}}))["output_0"]}
	}
	traced, lastBias := eager.Trace(call), model.Variables()[3]
	for step := range 5 {
		recording, _ := grad.Record(s)
		want := tenon.Tensors{"output_0": must(tensor.From([][]float32{{34 + float32(step), 34 + float32(step)}}))}
		wantClose(t, must(model.Run(t.Context(), tenon.Tensors{"x": x})), want)
		for _, results := range [][]*eager.Handle{
			call(s, nil), call(recording, nil), call(s.WithExecutor(eager.NewExecutor(0)), nil), must(traced.Call(s)),
		} {
			wantClose(t, tenon.Tensors{"output_0": must(results[0].Value())}, want)
		}
		lastBias.AssignAdd(s, op.OnesLike(s, lastBias))
	}
}

func TestCallChecksItsInputs(t *testing.T) {
	signature := must(must(tenon.Load(t.Context(), "testdata/savedmodels/keras3_exported")).Signature(t.Context(), ""))
	plain := eager.NewScope(t.Context())
	recording, _ := grad.Record(plain)
	for _, s := range []*eager.Scope{plain, recording} {
		for text, inputs := range map[string]map[string]eager.Operand{
			"got nothing":           nil,
			"add a batch dimension": {"x": []float32{1, 2}},
			"no such input":         {"x": [][]float32{{1, 2}}, "y": 1},
			"convert the elements":  {"x": [][]int8{{1, 2}}},
			"nil handle":            {"x": (*eager.Handle)(nil)},
		} {
			_, err := signature.Call(s, inputs)
			wantError(t, err, status.InvalidArgument, text)
		}
	}
}

func TestATensorFlow1ModelIsDifferentiatedWithAnInputLeftOut(t *testing.T) {
	model := must(tenon.Load(t.Context(), "testdata/savedmodels/version1"))
	s, tape := grad.Record(eager.NewScope(t.Context()))
	outputs := must(must(model.Signature(t.Context(), "")).Call(s, map[string]eager.Operand{
		"x.indices": [][]int{{0, 0}, {0, 2}}, "x.values": []float64{1, 2}, "x.dense_shape": []int{1, 4},
	}))
	bias := must(tape.Gradient(outputs["y"], model.TrainableVariables()))[0]
	wantClose(t, tenon.Tensors{"y": must(outputs["y"].Value()), "bias": must(bias.Value())},
		tenon.Tensors{"y": must(tensor.From([]float32{4, 5})), "bias": tensor.Scalar[float32](2)})
}
