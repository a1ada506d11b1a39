package indexed

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops/opstest"
)

func BenchmarkGather(b *testing.B) {
	const rows = 20_000
	indices := make([]int64, 4096)
	for i := range indices {
		indices[i] = rand.Int64N(rows)
	}
	for _, width := range []int{1, 4, 16, 128} {
		table := dense.Of(make([]float32, rows*width), rows, width)
		table.Fill(dense.Scalar[float32](1), 0)
		b.Run(fmt.Sprint("width=", width), func(b *testing.B) {
			b.SetBytes(int64(4 * width * len(indices)))
			opstest.New(b, Register).Bench(b, "Gather", nil, []*dense.Tensor{table, dense.Vector(indices...)}, 0)
		})
	}
}
