package quantize_test

import (
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/kernels/quantize"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/ops/opstest"
	"github.com/tenon-ml/tenon/status"
)

var scalar, vector = dense.Scalar[float32], dense.Vector[float32]

type tensors = []*dense.Tensor

func square(values ...float32) *dense.Tensor { return dense.Of(values, 2, 2) }

// The wanted values of the forward ops are TensorFlow's.
func TestFloatGrids(t *testing.T) {
	h, x := opstest.New(t, quantize.Register), square(-3, -0.4, 0.26, 2)
	twoBits, dy := ops.Attrs{"num_bits": 2}, square(1, 2, 4, 8)
	for _, c := range []struct {
		op       string
		attrs    ops.Attrs
		in, want tensors
	}{
		{"FakeQuantWithMinMaxVars", twoBits, tensors{x, scalar(-1.1), scalar(1.9)}, tensors{square(-1, 0, 0, 2)}},
		{
			"FakeQuantWithMinMaxVarsPerChannel", twoBits,
			tensors{x, vector(0, -1), vector(0, 0.5)}, tensors{square(0, -0.5, 0, 0.5)},
		},
		{
			"FakeQuantWithMinMaxVarsPerChannelGradient", twoBits,
			tensors{dy, x, vector(-1, -1), vector(2, 0.5)}, tensors{square(0, 2, 4, 0), vector(1, 0), vector(0, 8)},
		},
		{
			"QuantizeAndDequantizeV2", ops.Attrs{"num_bits": 4, "axis": 1},
			tensors{x, vector(0, 0), vector(0, 0)}, tensors{square(-3, -0.2857143, 0.375, 2)},
		},
		{
			"QuantizeAndDequantizeV3", nil,
			tensors{x, scalar(-1), scalar(1), dense.Scalar[int32](3)}, tensors{square(-4.0/3, -1.0/3, 1.0/3, 1)},
		},
		{
			"QuantizeAndDequantizeV4Grad", nil,
			tensors{dy, x, scalar(-1), scalar(1)}, tensors{square(0, 2, 4, 0), scalar(0), scalar(0)},
		},
	} {
		t.Run(c.op, func(t *testing.T) {
			for i, got := range h.Run(c.op, c.attrs, c.in...) {
				opstest.Close(t, got, c.want[i], 1e-7)
			}
		})
	}
}

func TestIntegerModes(t *testing.T) {
	h := opstest.New(t, quantize.Register)
	for mode, want := range map[string]struct {
		levels []int8
		back   *dense.Tensor
	}{
		"MIN_COMBINED": {[]int8{-128, -90, -48, 63}, square(-1, -0.40392154, 0.25490203, 1.9960786)},
		"MIN_FIRST":    {[]int8{-128, -90, -47, 64}, square(-1.0039216, -0.40784317, 0.26666668, 2.0078433)},
		"SCALED":       {[]int8{-127, -17, 11, 85}, square(-3, -0.4015748, 0.25984251, 2.007874)},
	} {
		t.Run(mode, func(t *testing.T) {
			attrs := ops.Attrs{"T": dense.Qint8, "mode": mode}
			coded := h.Run("QuantizeV2", attrs, square(-3, -0.4, 0.26, 2), scalar(-1), scalar(3))
			opstest.Equal(t, coded[0], dense.Wrap(dense.Qint8, want.levels, dense.Shape{2, 2}))
			opstest.Close(t, h.Run("Dequantize", attrs, coded...)[0], want.back, 1e-7)
		})
	}
}

func TestChannelsOfALargeTensor(t *testing.T) {
	const outer, count, inner = 70, 3, 101
	levels, want := make([]uint8, outer*count*inner), make([]float32, outer*count*inner)
	for i := range levels {
		levels[i] = uint8(i)
		want[i] = float32(levels[i]) * float32(1+i/inner%count)
	}
	got := opstest.New(t, quantize.Register).Run("Dequantize", ops.Attrs{"axis": 1, "mode": "SCALED"},
		dense.Wrap(dense.Quint8, levels, dense.Shape{outer, count, inner}), vector(0, 0, 0), vector(255, 510, 765))
	opstest.Equal(t, got[0], dense.Of(want, outer, count, inner))
}

func TestBadOperands(t *testing.T) {
	h, x, one := opstest.New(t, quantize.Register), square(1, 2, 3, 4), scalar(1)
	h.Fails(status.InvalidArgument, "FakeQuantWithMinMaxArgs", ops.Attrs{"num_bits": 17}, x)
	h.Fails(status.InvalidArgument, "FakeQuantWithMinMaxArgs", ops.Attrs{"min": 7.0}, x)
	h.Fails(status.InvalidArgument, "FakeQuantWithMinMaxVars", nil, x, vector(), one)
	h.Fails(status.InvalidArgument, "FakeQuantWithMinMaxVarsPerChannel", nil, x, vector(0), vector(1))
	h.Fails(status.InvalidArgument, "FakeQuantWithMinMaxArgsGradient", nil, one, x)
	h.Fails(status.InvalidArgument, "QuantizeV2", ops.Attrs{"T": dense.Qint8}, x, one, scalar(0))
	h.Fails(status.InvalidArgument, "QuantizeV2", ops.Attrs{"T": dense.Qint8, "axis": 2}, x, one, one)
	h.Fails(status.InvalidArgument, "QuantizeAndDequantizeV3", nil, x, one, one, dense.Scalar[int32](64))
}
