package gemm_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tenon-ml/tenon/internal/pool"
	"github.com/tenon-ml/tenon/internal/simd"
	"github.com/tenon-ml/tenon/internal/simd/gemm"
	"github.com/tenon-ml/tenon/internal/simd/gemm/gemmtest"
	"github.com/tenon-ml/tenon/internal/simd/simdtest"
)

// integers returns numbers whose sums of products are exact in float64, and not in float32.
func integers(t *testing.T, r *rand.Rand, n int) []float64 {
	values := simdtest.Guarded[float64](t, n)
	for i := range values {
		values[i] = float64(r.IntN(1<<20) - 1<<19)
	}
	return values
}

func TestDoublePlan(t *testing.T) {
	gemmtest.EachISA(t, func(t *testing.T, isa simd.ISA, r *rand.Rand) {
		for range 150 {
			rows, columns := gemmtest.Pick(r, 1+r.IntN(20), 1+r.IntN(8), 151), gemmtest.Pick(r, 1+r.IntN(40), 16)
			depth, items := gemmtest.Pick(r, 1, 2, 7, 33, 200), 1+r.IntN(2)
			p := gemm.Dense(rows, depth, columns)
			p.ISA, p.Batch = isa, []gemm.Axis{{Size: items, A: rows * depth, C: rows * columns}}
			if r.IntN(2) == 0 {
				p.ARow, p.ADepth = 1, rows
			}
			if r.IntN(2) == 0 {
				p.BDepth, p.BColumn = 1, depth
			}
			a, b, c := integers(t, r, items*rows*depth), integers(t, r, depth*columns), integers(t, r, items*rows*columns)
			gemm.NewDoublePlan(p).Run(pool.NewTeam(0), c, a, b)
			for i, got := range c {
				item, row, column, want := i/(rows*columns), i/columns%rows, i%columns, 0.0
				for k := range depth {
					want += a[item*rows*depth+row*p.ARow+k*p.ADepth] * b[k*p.BDepth+column*p.BColumn]
				}
				if got != want {
					t.Fatalf("%+v: element %d is %v, want %v", p, i, got, want)
				}
			}
		}
	})
}

func BenchmarkDoublePlan(b *testing.B) {
	const size = 512
	for _, isa := range simd.Available() {
		b.Run(isa.String(), func(b *testing.B) {
			p := gemm.Dense(size, size, size)
			p.ISA = isa
			plan, team := gemm.NewDoublePlan(p), pool.NewTeam(1)
			ones, c := slices.Repeat([]float64{1}, size*size), make([]float64, size*size)
			for b.Loop() {
				plan.Run(team, c, ones, ones)
			}
			b.ReportMetric(2*size*size*size*float64(b.N)/float64(b.Elapsed().Nanoseconds()), "GFLOP/s")
		})
	}
}
