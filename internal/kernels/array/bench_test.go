package array

import (
	"testing"

	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/ops/opstest"
)

func BenchmarkMoves(b *testing.B) {
	image := count(1, 112, 112, 64)
	for _, bench := range []struct {
		name, op string
		attrs    ops.Attrs
		in       operands
	}{
		{"matrix", "Transpose", nil, operands{count(1024, 1024), ints(1, 0)}},
		{"heads", "Transpose", nil, operands{count(1, 128, 12, 64), ints(0, 2, 1, 3)}},
		{"planes", "Transpose", nil, operands{count(1, 224, 224, 3), ints(0, 3, 1, 2)}},
		{"pixels", "Transpose", nil, operands{count(1, 3, 224, 224), ints(0, 2, 3, 1)}},
		{"rotate", "Transpose", nil, operands{count(1, 224, 224, 3), ints(0, 2, 1, 3)}},
		{"channels", "ConcatV2", nil, operands{image, image, one(3)}},
		{"image", "Pad", nil, operands{image, pairs(0, 0, 1, 1, 1, 1, 0, 0)}},
		{"colours", "ReverseV2", nil, operands{count(1, 224, 224, 3), ints(3)}},
		{"nearest", "Tile", nil, operands{count(56, 1, 56, 1, 64), ints(1, 2, 1, 2, 1)}},
		{"gates", "Split", ops.Attrs{"num_split": 4}, operands{one(1), count(4, 256)}},
		{"step", "StridedSlice", column, operands{count(4, 50, 64), ints(0, 7), ints(0, 8), ints(1, 1)}},
		{"shape", "Pack", nil, operands{one(1), one(2), one(3)}},
	} {
		b.Run(bench.op+"/"+bench.name, func(b *testing.B) {
			opstest.New(b, Register).Bench(b, bench.op, bench.attrs, bench.in)
		})
	}
}
