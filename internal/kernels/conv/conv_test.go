package conv_test

import (
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/kernels/conv"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/ops/opstest"
	"github.com/tenon-ml/tenon/status"
)

// small returns a tensor of small integers that depend only on the shape.
func small(dtype dense.DType, shape ...int) *dense.Tensor {
	t, err := dense.New(dtype, shape)
	if err != nil {
		panic(err)
	}
	r := rand.New(rand.NewPCG(uint64(t.Len()), 1))
	for i := range t.Len() {
		t.SetFloat(i, float64(r.IntN(7)-3))
	}
	return t
}

// eighths returns small's values over eight. They are as exact, and keep long sums near 1, which tolerances assume.
func eighths(dtype dense.DType, shape ...int) *dense.Tensor {
	t := small(dtype, shape...)
	for i := range t.Len() {
		t.SetFloat(i, t.Float(i)/8)
	}
	return t
}

func floats(shape ...int) *dense.Tensor { return small(dense.Float32, shape...) }

func sizesOf(t *dense.Tensor) *dense.Tensor {
	sizes := make([]int32, t.Rank())
	for i, size := range t.Shape() {
		sizes[i] = int32(size)
	}
	return dense.Vector(sizes...)
}

func with(changes ops.Attrs) ops.Attrs {
	attrs := ops.Attrs{"strides": []int{1, 1, 1, 1}, "padding": "VALID"}
	maps.Copy(attrs, changes)
	return attrs
}

func dot(a, b *dense.Tensor) (sum float64) {
	for i := range a.Len() {
		sum += a.Float(i) * b.Float(i)
	}
	return sum
}

func TestByHand(t *testing.T) {
	h := opstest.New(t, conv.Register)
	row, pair := dense.Of([]float32{1, 2, 3, 4, 5}, 1, 1, 5, 1), dense.Of([]float32{1, 10}, 1, 2, 1, 1)
	const far = 1 << 30
	for _, c := range []struct {
		attrs ops.Attrs
		want  []float32
	}{
		{ops.Attrs{"padding": "SAME", "strides": []int{1, 1, 2, 1}}, []float32{21, 43, 5}},
		{ops.Attrs{"dilations": []int{1, 1, 3, 1}}, []float32{41, 52}},
		{ops.Attrs{"padding": "SAME", "dilations": []int{1, 1, far, 1}}, []float32{0, 0, 0, 0, 0}},
		{
			ops.Attrs{
				"padding": "EXPLICIT", "strides": []int{1, 1, far, 1},
				"explicit_paddings": []int{0, 0, 0, 0, far, 0, 0, 0},
			},
			[]float32{0, 21},
		},
	} {
		opstest.Close(t, h.Run("Conv2D", with(c.attrs), row, pair)[0], dense.Of(c.want, 1, 1, len(c.want), 1), 1e-9)
	}
	two := dense.Of([]float32{1, 2, 3, 4}, 1, 2, 1, 2)
	first := h.Run("Conv2D", with(ops.Attrs{"data_format": "NCHW"}), two, dense.Of([]float32{1, 0, 10, 1}, 1, 1, 2, 2))
	opstest.Close(t, first[0], dense.Of([]float32{31, 42, 3, 4}, 1, 2, 1, 2), 1e-9)
	batches := h.Run("Conv", ops.Attrs{"strides": []int{1, 1, 1}, "padding": "VALID", "batch_dims": 2},
		two.Reshaped(dense.Shape{2, 1, 2, 1}), pair.Reshaped(dense.Shape{2, 1, 1}))
	opstest.Close(t, batches[0], dense.Of([]float32{21, 43}, 2, 1, 1, 1), 1e-9)
	spread := h.Run("Conv2DBackpropInput", with(nil), dense.Vector[int32](1, 6), pair, row)
	opstest.Close(t, spread[0], dense.Of([]float32{1, 12, 23, 34, 45, 50}, 1, 1, 6, 1), 1e-9)
}

// The float32 plans must agree with the float64 loops, and each gradient must be the forward op's adjoint.
func TestPlansAndGradients(t *testing.T) {
	h := opstest.New(t, conv.Register)
	first := ops.Attrs{"data_format": "NCHW", "strides": []int{1, 1, 2, 1}}
	volume := ops.Attrs{"padding": "SAME", "strides": []int{1, 2, 1, 2, 1}}
	same := ops.Attrs{"padding": "SAME", "strides": []int{1, 2, 2, 1}}
	for _, c := range []struct {
		op, version string
		attrs       ops.Attrs
		in, filter  []int
	}{
		{"Conv2D", "", same, []int{2, 9, 8, 3}, []int{3, 3, 3, 70}},
		{"Conv2D", "", ops.Attrs{"padding": "SAME"}, []int{1, 14, 13, 64}, []int{3, 3, 64, 64}},
		{"Conv2D", "", ops.Attrs{"dilations": []int{1, 2, 1, 1}}, []int{1, 7, 6, 6}, []int{2, 3, 2, 9}},
		{"Conv2D", "", same, []int{1, 7, 6, 5}, []int{3, 3, 1, 10}},
		{"Conv2D", "", first, []int{2, 3, 5, 6}, []int{2, 2, 3, 4}},
		{"Conv2D", "", nil, []int{0, 4, 4, 2}, []int{2, 2, 2, 3}},
		{"DepthwiseConv2dNative", "", same, []int{2, 9, 20, 17}, []int{5, 5, 17, 1}},
		{"DepthwiseConv2dNative", "", nil, []int{1, 5, 5, 3}, []int{2, 2, 3, 3}},
		{"DepthwiseConv2dNative", "", ops.Attrs{"padding": "SAME"}, []int{2, 6, 7, 19}, []int{3, 2, 19, 1}},
		{"Conv2D", "", nil, []int{1, 5, 6, 6}, []int{2, 3, 2, 3}},
		{"Conv2D", "", ops.Attrs{"padding": "SAME"}, []int{2, 16, 16, 7}, []int{2, 3, 7, 5}},
		{"Conv3D", "V2", volume, []int{2, 5, 4, 5, 2}, []int{3, 2, 3, 2, 5}},
	} {
		var results [2][3]*dense.Tensor
		for i, dtype := range []dense.DType{dense.Float32, dense.Float64} {
			in, filter, attrs := eighths(dtype, c.in...), eighths(dtype, c.filter...), with(c.attrs)
			out := h.Run(c.op, attrs, in, filter)[0]
			back := small(dtype, out.Shape()...)
			results[i] = [3]*dense.Tensor{
				out, h.Run(c.op+"BackpropInput"+c.version, attrs, sizesOf(in), filter, back)[0],
				h.Run(c.op+"BackpropFilter"+c.version, attrs, in, sizesOf(filter), back)[0],
			}
			want := dot(out, back)
			if dtype == dense.Float64 && (dot(results[i][1], in) != want || dot(results[i][2], filter) != want) {
				t.Errorf("%v: the gradients are not adjoint to the op", c)
			}
		}
		for i, got := range results[0] {
			want := dense.Like(got)
			for j := range want.Len() {
				want.SetFloat(j, results[1][i].Float(j))
			}
			opstest.Close(t, got, want, 1e-6)
		}
	}
}

func TestFused(t *testing.T) {
	h := opstest.New(t, conv.Register)
	for _, c := range []struct {
		op         string
		in, filter *dense.Tensor
	}{
		{"Conv2D", floats(1, 5, 5, 4), floats(3, 3, 2, 18)},
		{"Conv2D", floats(1, 0, 2, 1), floats(1, 1, 1, 3)},
		{"DepthwiseConv2dNative", floats(2, 5, 5, 9), floats(3, 3, 9, 2)},
	} {
		attrs := with(ops.Attrs{"padding": "EXPLICIT", "explicit_paddings": []int{0, 0, 1, 0, 0, 1, 0, 0}})
		want := h.Run(c.op, attrs, c.in, c.filter)[0].Clone()
		shift, residual := floats(want.Shape()[3]), floats(want.Shape()...)
		for i := range want.Len() {
			want.SetFloat(i, min(max(want.Float(i)+shift.Float(i%shift.Len())+residual.Float(i), 0), 6))
		}
		n, err := opstest.Node(c.op, attrs, c.in, c.filter)
		if err != nil {
			t.Fatal(err)
		}
		n.In = append(n.In, dense.Float32, dense.Float32)
		k, err := conv.Fused(n, ops.Epilogue{Shift: true, Residual: true, Clamp: true, High: 6}).For(n)
		if err != nil {
			t.Fatal(err)
		}
		opstest.Close(t, h.RunKernel(k, c.in, c.filter, shift, residual)[0], want, 1e-9)
	}
	attrs := with(ops.Attrs{
		"fused_ops": []string{"BiasAdd", "Relu"}, "num_args": 1, "TArgs": []dense.DType{dense.Float32},
	})
	in, filter := dense.Of([]float32{2, -3}, 1, 1, 2, 1), dense.Of([]float32{2}, 1, 1, 1, 1)
	bias := dense.Vector[float32](1)
	for _, op := range []string{"_FusedConv2D", "_FusedDepthwiseConv2dNative"} {
		opstest.Close(t, h.Run(op, attrs, in, filter, bias)[0], dense.Of([]float32{5, 0}, 1, 1, 2, 1), 1e-9)
	}
}

func TestBadOperands(t *testing.T) {
	h := opstest.New(t, conv.Register)
	in, filter, back := floats(1, 2, 2, 4), floats(1, 1, 4, 1), floats(1, 2, 2, 1)
	for _, bad := range []*dense.Tensor{
		floats(4, 4, 4, 1), floats(1, 1, 3, 1), floats(1, 1, 2, 3), floats(1, 1, 0, 1), floats(1, 4, 1),
	} {
		h.Fails(status.InvalidArgument, "Conv2D", with(nil), in, bad)
		h.Fails(status.InvalidArgument, "DepthwiseConv2dNative", with(nil), in, bad)
	}
	for _, attrs := range []ops.Attrs{
		{"strides": []int{1, 0, 1, 1}}, {"strides": []int{1, 1}}, {"dilations": []int{1, 1, -1, 1}},
		{"padding": "EXPLICIT"},
		{"padding": "EXPLICIT", "explicit_paddings": []int{1, 0, 0, 0, 0, 0, 0, 0}}, {"explicit_paddings": []int{0}},
	} {
		h.Fails(status.InvalidArgument, "Conv2D", with(attrs), in, filter)
	}
	h.Fails(status.Unimplemented, "Conv2D", with(ops.Attrs{"strides": []int{2, 1, 1, 1}}), in, filter)
	for _, sizes := range [][]int32{{1, 3, 2, 4}, {1, 2, 2}, {1, -2, 2, 4}} {
		h.Fails(status.InvalidArgument, "Conv2DBackpropInput", with(nil), dense.Vector(sizes...), filter, back)
	}
}
