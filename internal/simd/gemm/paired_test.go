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

// bothPlans returns the plain and the paired plan of a product, and its weights packed.
func bothPlans(t testing.TB, p gemm.Problem, b []float32) (plain, paired *gemm.Plan, packed []float32) {
	t.Helper()
	layout := gemm.RowMajor(p.ISA, p.Depth, p.Columns)
	packed, p.Packed = dense.AlignedFloats(len(b)), true
	layout.Pack(packed, b)
	plain = gemm.NewPlan(p)
	if gemm.CanPair(p.ISA, p.Rows, p.Depth, p.Columns) {
		if p.Pairing = gemm.NewPairing(layout.Matrix(packed, 0)); p.Pairing == nil {
			t.Fatalf("%+v: even weights were refused", p)
		}
	}
	return plain, gemm.NewPlan(p), packed
}

func TestPairedAgreesWithPlain(t *testing.T) {
	sizes := [][3]int{{300, 64, 128}, {33, 1104, 200}, {170, 528, 130}, {100, 96, 700}}
	for rows := 8; rows < 24; rows++ {
		sizes = append(sizes, [3]int{rows, 64 + rows%3*16, 128 + rows%2*70})
	}
	odd := []float32{0, 1e-25, 1e25, float32(math.Inf(1)), float32(math.NaN())}
	gemmtest.EachISA(t, func(t *testing.T, isa simd.ISA, r *rand.Rand) {
		for _, s := range sizes {
			p := gemm.Dense(s[0], s[1], s[2])
			p.ISA, p.ARow, p.CRow = isa, p.ARow+r.IntN(3), p.CRow+r.IntN(3)
			if !gemm.CanPair(isa, p.Rows, p.Depth, p.Columns) {
				continue
			}
			plain, paired, b := bothPlans(t, p, gemmtest.Random(t, r, p.Depth*p.Columns))
			a := gemmtest.Random(t, r, extent(p.Rows, p.ARow, p.Depth, 1))
			for _, factor := range odd {
				row := a[r.IntN(p.Rows)*p.ARow:][:p.Depth]
				for k := range row {
					row[k] *= factor
				}
			}
			got := gemmtest.Random(t, r, extent(p.Rows, p.CRow, p.Columns, 1))
			want, alone, e := slices.Clone(got), slices.Clone(got), gemmtest.Epilogue(t, r, len(got), p.Columns)
			plain.Run(pool.NewTeam(1), want, a, b, e)
			paired.Run(pool.NewTeam(0), got, a, b, e)
			paired.Run(pool.NewTeam(1), alone, a, b, e)
			for i, x := range got {
				same := math.Float32bits(x) == math.Float32bits(want[i])
				if !same && !(math.Abs(float64(x-want[i])) <= gemmtest.Tolerance(p.Depth)) ||
					math.Float32bits(x) != math.Float32bits(alone[i]) {
					t.Fatalf("%v: element %d is %v, or on one thread %v; want %v", s, i, x, alone[i], want[i])
				}
			}
		}
	})
}

func TestPairedRoundsLikePlain(t *testing.T) {
	const rows, depth, columns = 10, 1536, 128
	r := rand.New(rand.NewPCG(5, 6))
	for name, draw := range map[string]func() float64{
		"normal":   r.NormFloat64,
		"positive": func() float64 { return 1e4 * max(r.NormFloat64(), 0) },
		"offset":   func() float64 { return 1e-3 * (10 + r.NormFloat64()) },
		"outliers": func() float64 { return r.NormFloat64() * math.Exp(2*r.NormFloat64()) },
	} {
		a, b := make([]float32, rows*depth), make([]float32, depth*columns)
		for i := range a {
			a[i] = float32(draw())
		}
		for i := range b {
			b[i] = float32(0.03 * r.NormFloat64())
		}
		plain, paired, packed := bothPlans(t, gemm.Dense(rows, depth, columns), b)
		var errors [2]float64
		for i, plan := range []*gemm.Plan{plain, paired} {
			out := make([]float32, rows*columns)
			plan.Run(pool.NewTeam(1), out, a, packed, &gemm.Epilogue{})
			for at, x := range out {
				miss := float64(x)
				for k := range depth {
					miss -= float64(a[at/columns*depth+k]) * float64(b[k*columns+at%columns])
				}
				errors[i] += miss * miss
			}
		}
		ratio := math.Sqrt(errors[1] / errors[0])
		if t.Logf("%s: %.2f times the plain error", name, ratio); !(ratio < 1.5) {
			t.Fail()
		}
	}
}

func TestUnevenWeightsAreNotPaired(t *testing.T) {
	const size = 128
	for name, factor := range map[string]func(row, column int) float32{
		"small row":    func(row, _ int) float32 { return min(float32(row)+0.01, 1) },
		"small column": func(_, column int) float32 { return min(float32(column)+0.01, 1) },
		"sparse":       func(row, column int) float32 { return float32(max(1-(row+column)%8, 0)) },
		"zero":         func(int, int) float32 { return 0 },
		"huge":         func(int, int) float32 { return 1e15 },
		"infinite":     func(row, column int) float32 { return 1 / float32(min(row+column, 1)) },
	} {
		b, packed := gemmtest.Random(t, rand.New(rand.NewPCG(7, 8)), size*size), make([]float32, size*size)
		for i := range b {
			b[i] *= factor(i/size, i%size)
		}
		layout := gemm.RowMajor(simd.AVX512, size, size)
		if layout.Pack(packed, b); gemm.NewPairing(layout.Matrix(packed, 0)) != nil {
			t.Errorf("%s weights were paired", name)
		}
	}
}

func BenchmarkPaired(b *testing.B) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, s := range [][3]int{
		{8, 128, 512}, {16, 128, 512}, {256, 64, 256}, {256, 256, 128}, {128, 256, 1024}, {128, 768, 3072},
		{128, 3072, 768}, {3136, 64, 256}, {196, 1024, 256},
	} {
		left, out := gemmtest.Random(b, r, s[0]*s[1]), dense.AlignedFloats(s[0]*s[2])
		plain, paired, right := bothPlans(b, gemm.Dense(s[0], s[1], s[2]), gemmtest.Random(b, r, s[1]*s[2]))
		for _, plan := range []*gemm.Plan{plain, paired} {
			b.Run(fmt.Sprintf("%dx%dx%d/paired=%t", s[0], s[1], s[2], plan.Pairing != nil), func(b *testing.B) {
				team := pool.NewTeam(1)
				gemmtest.Measure(b, s[0]*s[1]*s[2], func() { plan.Run(team, out, left, right, &gemm.Epilogue{}) })
			})
		}
	}
}
