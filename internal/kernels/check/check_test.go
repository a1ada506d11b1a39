package check

import (
	"math"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/ops/opstest"
	"github.com/tenon-ml/tenon/status"
)

func TestAssertShowsItsData(t *testing.T) {
	h := opstest.New(t, Register)
	in := []*dense.Tensor{dense.Scalar(false), dense.Scalar("x < y"), dense.Of([]int32{1, 2, 3, 4, 5, 6}, 3, 2)}
	k, err := h.Build("Assert", nil, in...)
	if err == nil {
		_, err = ops.Eval(k, h.Env, h.Team, in...)
	}
	if want := "assertion failed: [x < y] [[1 2][3...]...]"; status.Message(err) != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestCheckNumericsOnEveryFloat(t *testing.T) {
	h, attrs := opstest.New(t, Register), ops.Attrs{"message": "m"}
	for _, dtype := range []dense.DType{dense.Float32, dense.Float64, dense.Float16, dense.Bfloat16} {
		x, _ := dense.New(dtype, dense.Shape{2})
		x.SetFloat(0, -65000)
		opstest.Equal(t, h.Run("CheckNumerics", attrs, x)[0], x)
		for _, odd := range []float64{math.NaN(), math.Inf(1), math.Inf(-1)} {
			x.SetFloat(1, odd)
			h.Fails(status.InvalidArgument, "CheckNumericsV2", attrs, x)
		}
	}
}

func TestPrinting(t *testing.T) {
	h, x, printed := opstest.New(t, Register), dense.Vector[float32](0.1, 2, 3, 4), ""
	h.Env.Print = func(text string) { printed += text }
	k, err := h.Build("Print", ops.Attrs{"message": "x: ", "first_n": 1}, x, x)
	if err != nil {
		t.Fatal(err)
	}
	for range 2 {
		opstest.Equal(t, h.RunKernel(k, x, x)[0], x)
	}
	h.Run("PrintV2", ops.Attrs{"end": "!"}, dense.Scalar("done"))
	if want := "x: [0.1 2 3...]\ndone!"; printed != want {
		t.Errorf("got %q, want %q", printed, want)
	}
}
