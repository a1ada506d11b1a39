package indexed

import (
	"strings"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/ops/opstest"
	"github.com/tenon-ml/tenon/status"
)

func ints(values ...int32) *dense.Tensor { return dense.Vector(values...) }

func matrix(cols int, values ...int32) *dense.Tensor { return dense.Of(values, len(values)/cols, cols) }

func TestGathers(t *testing.T) {
	h, x, last := opstest.New(t, Register), matrix(3, 1, 2, 3, 4, 5, 6), dense.Scalar[int32](-1)
	opstest.Equal(t, h.Run("Gather", nil, x, ints(1, 1))[0], matrix(3, 4, 5, 6, 4, 5, 6))
	opstest.Equal(t, h.Run("GatherV2", nil, x, ints(2, 0), last)[0], matrix(2, 3, 1, 6, 4))
	opstest.Equal(t, h.Run("GatherV2", ops.Attrs{"batch_dims": -1}, x, matrix(1, 2, 0), last)[0], matrix(1, 3, 4))
	opstest.Equal(t, h.Run("GatherNd", nil, x, matrix(2, 1, 0, 0, 2))[0], ints(4, 3))
	opstest.Equal(t, h.Run("GatherNd", nil, x, ints())[0], x)
	opstest.Equal(t, h.Run("GatherNd", ops.Attrs{"bad_indices_policy": "IGNORE"}, x, ints(2))[0], ints(0, 0, 0))
	h.Fails(status.InvalidArgument, "GatherNd", nil, x, ints(0, -1))

	k, err := h.Build("Gather", nil, x, x)
	if err == nil {
		_, err = ops.Eval(k, h.Env, h.Team, x, matrix(2, 0, 1, 7, 0))
	}
	if want := "indices[1,0] = 7 is not in [0, 2)"; err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestLargeBatchedGather(t *testing.T) {
	const batches, tables, size, picks, width = 3, 5, 40, 333, 7
	params, indices := make([]int32, batches*tables*size*width), make([]int64, batches*picks)
	for i := range params {
		params[i] = int32(i)
	}
	for i := range indices {
		indices[i] = int64(i * 13 % size)
	}
	var want []int32
	for table := range batches * tables {
		for _, index := range indices[table/tables*picks:][:picks] {
			want = append(want, params[(table*size+int(index))*width:][:width]...)
		}
	}
	got := opstest.New(t, Register).Run("GatherV2", ops.Attrs{"batch_dims": 1},
		dense.Of(params, batches, tables, size, width), dense.Of(indices, batches, picks), dense.Scalar[int32](2))
	opstest.Equal(t, got[0], dense.Of(want, batches, tables, picks, width))
}

func TestScatters(t *testing.T) {
	h, x, at, updates := opstest.New(t, Register), ints(5, 5, 5), matrix(1, 2, 0, 2), ints(1, 7, -3)
	for op, want := range map[string]*dense.Tensor{
		"TensorScatterUpdate": ints(7, 5, -3), "TensorScatterAdd": ints(12, 5, 3), "TensorScatterSub": ints(-2, 5, 7),
		"TensorScatterMin": ints(5, 5, -3), "TensorScatterMax": ints(7, 5, 5),
	} {
		opstest.Equal(t, h.Run(op, nil, x, at, updates)[0], want)
		h.Fails(status.InvalidArgument, op, nil, ints(5, 5), at, updates)
		h.Fails(status.InvalidArgument, op, nil, x, at, ints(1))
		h.Fails(status.InvalidArgument, op, nil, x, ints(0), ints(1))
	}
	opstest.Equal(t, h.Run("ScatterNd", nil, at, updates, ints(3))[0], ints(7, 0, -2))
	opstest.Equal(t, h.Run("ScatterNd", nil, at, dense.Vector("a", "b", "c"), ints(3))[0], dense.Vector("b", "", "ac"))
	opstest.Equal(t, h.Run("ScatterNd", ops.Attrs{"bad_indices_policy": "IGNORE"}, at, updates, ints(2))[0], ints(7, 0))
}

func TestOneHotLeavesStrayIndicesOff(t *testing.T) {
	got := opstest.New(t, Register).Run("OneHot", ops.Attrs{"axis": 0},
		ints(1, -1, 2), dense.Scalar[int32](2), dense.Scalar("on"), dense.Scalar("-"))
	opstest.Equal(t, got[0], dense.Of([]string{"-", "-", "-", "on", "-", "-"}, 2, 3))
}

func TestPartitionAndStitch(t *testing.T) {
	h, x, three := opstest.New(t, Register), matrix(2, 1, 2, 3, 4, 5, 6), ops.Attrs{"num_partitions": 3}
	parts := h.Run("DynamicPartition", three, x, ints(2, 0, 2))
	for i, want := range []*dense.Tensor{matrix(2, 3, 4), matrix(2), matrix(2, 1, 2, 5, 6)} {
		opstest.Equal(t, parts[i], want)
	}
	opstest.Equal(t, h.Run("DynamicStitch", nil, ints(1), ints(0, 2), parts[0], parts[2])[0], x)
	opstest.Equal(t, h.Run("DynamicStitch", nil, ints(2), ints(2), ints(7), ints(8))[0], ints(0, 0, 8))
	h.Fails(status.InvalidArgument, "DynamicPartition", three, x, ints(0, 3, 0))
	h.Fails(status.InvalidArgument, "DynamicStitch", nil, ints(-1), ints(7))
}

func TestInplaceWrapsItsIndices(t *testing.T) {
	got := opstest.New(t, Register).Run("InplaceAdd", nil, ints(1, 2, 3), ints(-1, 3), ints(10, 20))
	opstest.Equal(t, got[0], ints(21, 2, 13))
}

func TestUnravelIndex(t *testing.T) {
	h := opstest.New(t, Register)
	opstest.Equal(t, h.Run("UnravelIndex", nil, ints(5, 1), ints(2, 3))[0], matrix(2, 1, 0, 2, 1))
	h.Fails(status.InvalidArgument, "UnravelIndex", nil, ints(6), ints(2, 3))
	h.Fails(status.InvalidArgument, "UnravelIndex", nil, ints(0), ints(2, 0))
}
