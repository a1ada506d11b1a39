package nn

import (
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/ops/opstest"
	"github.com/tenon-ml/tenon/status"
)

// The expected values are those of TensorFlow 2.19.
func TestFractionalPools(t *testing.T) {
	h, x := opstest.New(t, Register), dense.Of(make([]int32, 35), 1, 5, 7, 1)
	for i := range x.Len() {
		x.SetInt(i, i*11%17)
	}
	attrs := ops.Attrs{"pooling_ratio": []float32{1, 2, 2, 1}, "deterministic": true, "seed": 3, "seed2": 5}
	got := h.Run("FractionalMaxPool", attrs, x)
	opstest.Equal(t, got[0], dense.Of([]int32{11, 16, 15, 13, 15, 16}, 1, 2, 3, 1))
	opstest.Equal(t, got[1], dense.Vector[int64](0, 2, 5))
	opstest.Equal(t, got[2], dense.Vector[int64](0, 2, 5, 7))
	attrs["pseudo_random"], attrs["overlapping"] = true, true
	opstest.Equal(t, h.Run("FractionalAvgPool", attrs, x)[0], dense.Of([]int32{6, 7, 10, 7, 7, 8}, 1, 2, 3, 1))
	for _, ratios := range [][]float32{{1, 6, 2, 1}, {1, 0.5, 2, 1}, {1, 2, 2, 1, 1}} {
		attrs["pooling_ratio"] = ratios
		h.Fails(status.InvalidArgument, "FractionalAvgPool", attrs, x)
	}
}
