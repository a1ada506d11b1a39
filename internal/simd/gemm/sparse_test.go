package gemm_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/pool"
	"github.com/tenon-ml/tenon/internal/simd"
	"github.com/tenon-ml/tenon/internal/simd/gemm"
	"github.com/tenon-ml/tenon/internal/simd/gemm/gemmtest"
)

// withZeros returns random numbers of which a share is zero, of either sign.
func withZeros(t testing.TB, r *rand.Rand, n int, share float64) []float32 {
	values := gemmtest.Random(t, r, n)
	for i := range values {
		if r.Float64() < share {
			values[i] *= 0
		}
	}
	return values
}

// skipped multiplies with and without leave to pass over zeros, and reports whether the weights were asked about.
func skipped(t *testing.T, isa simd.ISA, r *rand.Rand, a gemm.Left, b gemm.Right, rows int, finite bool) (asked bool) {
	t.Helper()
	stride := b.Columns + r.IntN(3)
	want := gemm.Output{Data: gemmtest.Random(t, r, (rows-1)*stride+b.Columns), Stride: stride, Accumulate: r.IntN(3) == 0}
	got, e := want, gemmtest.Epilogue(t, r, len(want.Data), b.Columns)
	got.Data = gemmtest.Random(t, r, len(want.Data))
	copy(got.Data, want.Data)
	down, across := gemm.Range{From: r.IntN(min(rows, 2)), To: rows}, gemm.Range{To: b.Columns}
	if b.Columns > 2*64 {
		across.From = 64 * r.IntN(2)
	}
	gemm.Block(isa, &want, &a, &b, e, down, across)
	b.Finite = func() bool { asked = true; return finite }
	gemm.Block(isa, &got, &a, &b, e, down, across)
	same := func(x, y float32) bool { return math.Float32bits(x) == math.Float32bits(y) || x != x && y != y }
	if !slices.EqualFunc(got.Data, want.Data, same) {
		t.Fatalf("%d×%d×%d with taps %v: passing over zeros changed the result", rows, b.Depth, b.Columns, a.Taps)
	}
	return asked
}

func packedWeights(t *testing.T, r *rand.Rand, depth, columns int) gemm.Right {
	return gemm.Right{Data: gemmtest.Random(t, r, depth*columns), Depth: depth, Columns: columns, Packed: true}
}

func TestPassingOverZerosChangesNoBit(t *testing.T) {
	gemmtest.EachISA(t, func(t *testing.T, isa simd.ISA, r *rand.Rand) {
		if !isa.Traits().Sparse {
			t.Skip("this set has no sparse kernel")
		}
		for range 150 {
			rows, run := gemmtest.Pick(r, 1, 2, 4, 5, 20, 70, 150, 290), gemmtest.Pick(r, 48, 64, 72, 128, 184, 512, 600)
			a, depth := gemm.Left{Stride: run + r.IntN(3)}, run
			extent := (rows-1)*a.Stride + run
			if r.IntN(3) == 0 {
				a.Taps, a.Origin, depth = []int{2, 5, run + 9}, 7, 3*run
				for row := range rows {
					a.Starts = append(a.Starts, 5+row*row/8+3*row)
				}
				extent = a.Starts[rows-1] + 2*run + 9 - a.Origin
			}
			a.Data = withZeros(t, r, extent, gemmtest.Pick(r, 0.65, 0.9, 1))
			a.Data[r.IntN(extent)] = float32(gemmtest.Pick(r, math.NaN(), math.Inf(-1), 1e-40, 1))
			if !skipped(t, isa, r, a, packedWeights(t, r, depth, 64+r.IntN(150)), rows, true) {
				t.Fatalf("the zeros of %d×%d were not passed over", rows, depth)
			}
		}
	})
}

func TestZerosAreMultipliedWhenTheyMustBe(t *testing.T) {
	gemmtest.EachISA(t, func(t *testing.T, isa simd.ISA, r *rand.Rand) {
		const rows, depth, columns = 9, 128, 96
		b := packedWeights(t, r, depth, columns)
		if skipped(t, isa, r, gemm.Left{Data: withZeros(t, r, rows*depth, 0.1), Stride: depth}, b, rows, true) {
			t.Error("a few zeros were passed over")
		}
		b.Data[r.IntN(len(b.Data))] = float32(math.Inf(1))
		skipped(t, isa, r, gemm.Left{Data: withZeros(t, r, rows*depth, 0.9), Stride: depth}, b, rows, false)
	})
}

func BenchmarkZeros(b *testing.B) {
	for _, s := range [][3]int{{1, 256, 128}, {784, 128, 512}, {196, 1024, 256}, {49, 512, 2048}} {
		for _, percent := range []int{0, 35, 50, 75} {
			b.Run(fmt.Sprintf("%dx%dx%d/zeros=%d%%", s[0], s[1], s[2], percent), func(b *testing.B) {
				p := gemm.Dense(s[0], s[1], s[2])
				p.Packed, p.Finite = true, func() bool { return true }
				plan, team := gemm.NewPlan(p), pool.NewTeam(1)
				left := withZeros(b, rand.New(rand.NewPCG(1, 2)), s[0]*s[1], float64(percent)/100)
				right, out := gemmtest.Ones(s[1]*s[2]), dense.AlignedFloats(s[0]*s[2])
				gemmtest.Measure(b, s[0]*s[1]*s[2], func() { plan.Run(team, out, left, right, &gemm.Epilogue{}) })
			})
		}
	}
}
