package nn

import (
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/ops/opstest"
	"github.com/tenon-ml/tenon/status"
)

func TestDataFormats(t *testing.T) {
	h, ints := opstest.New(t, Register), dense.Vector[int32]
	opstest.Equal(t, h.Run("DataFormatDimMap", nil, ints(0, 1, 2, -1))[0], ints(0, 2, 3, 1))
	opstest.Equal(t, h.Run("DataFormatVecPermute", nil, ints(5, 6, 7, 8))[0], ints(5, 8, 6, 7))
	pairs := h.Run("DataFormatVecPermute", ops.Attrs{"dst_format": "NCWH"}, dense.Of([]int64{1, 2, 3, 4}, 2, 2))[0]
	opstest.Equal(t, pairs, dense.Of([]int64{3, 4, 1, 2}, 2, 2))
	h.Fails(status.InvalidArgument, "DataFormatDimMap", nil, ints(4))
	h.Fails(status.InvalidArgument, "DataFormatVecPermute", nil, ints(1, 2, 3))
	h.Fails(status.InvalidArgument, "DataFormatVecPermute", ops.Attrs{"dst_format": "NHHC"}, ints(1, 2, 3, 4))
}
