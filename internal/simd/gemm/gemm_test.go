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

func extent(rows, rowStride, columns, columnStride int) int {
	if rows == 0 || columns == 0 {
		return 0
	}
	return (rows-1)*rowStride + (columns-1)*columnStride + 1
}

func randomStrides(r *rand.Rand, rows, columns int) (int, int) {
	switch r.IntN(6) {
	case 0:
		return 1, rows + r.IntN(3)
	case 1:
		return 2*columns + 1, 2
	}
	return columns + r.IntN(3), 1
}

// checkProduct compares a product with random strides, batch and epilogue to the definition.
func checkProduct(t *testing.T, isa simd.ISA, r *rand.Rand, rows, depth, columns int) {
	t.Helper()
	p := gemm.Problem{ISA: isa, Rows: rows, Depth: depth, Columns: columns, CRow: columns + r.IntN(2)*3}
	p.ARow, p.ADepth = randomStrides(r, rows, depth)
	p.BDepth, p.BColumn = randomStrides(r, depth, columns)
	layout := gemmtest.Pick(r, gemm.RowMajor, gemm.Transposed)(isa, depth, columns)
	if p.Packed = r.IntN(2) == 0; p.Packed {
		p.BDepth, p.BColumn = layout.DepthStride, layout.ColumnStride
	}
	sizes := gemm.Axis{
		Size: 1 + r.IntN(2), A: extent(rows, p.ARow, depth, p.ADepth),
		B: extent(depth, p.BDepth, columns, p.BColumn), C: extent(rows, p.CRow, columns, 1),
	}
	p.Batch = []gemm.Axis{sizes}
	a, b := gemmtest.Random(t, r, sizes.Size*sizes.A), gemmtest.Random(t, r, sizes.Size*sizes.B)
	got := gemmtest.Random(t, r, sizes.Size*sizes.C)
	e := gemmtest.Epilogue(t, r, len(got), columns)
	want, alone := slices.Clone(got), slices.Clone(got)
	for item := range sizes.Size {
		for i := range rows * columns {
			row, column, sum := i/columns, i%columns, 0.0
			for k := range depth {
				sum += float64(a[item*sizes.A+row*p.ARow+k*p.ADepth] * b[item*sizes.B+k*p.BDepth+column*p.BColumn])
			}
			place := item*sizes.C + row*p.CRow + column
			want[place] = gemmtest.Finish(e, sum, place, column)
		}
	}
	if p.Packed {
		packed, back := gemmtest.Random(t, r, len(b)), make([]float32, len(b))
		layout.Pack(packed, b)
		layout.Unpack(back, packed)
		gemmtest.Compare(t, layout, back, b, 0)
		b = packed
	}
	plan := gemm.NewPlan(p)
	plan.Run(pool.NewTeam(0), got, a, b, e)
	gemmtest.Compare(t, p, got, want, gemmtest.Tolerance(depth))
	plan.Run(pool.NewTeam(1), alone, a, b, e)
	gemmtest.Compare(t, p, alone, got, 0)
}

func TestEveryTile(t *testing.T) {
	gemmtest.EachISA(t, func(t *testing.T, isa simd.ISA, r *rand.Rand) {
		for rows := range 15 {
			for columns := 0; columns <= 4*gemm.PanelWidth(isa)+9; columns += 1 + columns/70*6 {
				checkProduct(t, isa, r, rows, r.IntN(11), columns)
			}
		}
	})
}

func TestBlockedAndThreadedSizes(t *testing.T) {
	sizes := [][3]int{{1, 3500, 300}, {3, 900, 130}, {20, 1700, 70}, {700, 30, 40}, {310, 200, 150}, {49, 64, 520}}
	sizes = append(sizes, slices.Repeat([][3]int{{50, 70, 1}, {2, 900, 140}, {1, 40, 1}}, 8)...)
	gemmtest.EachISA(t, func(t *testing.T, isa simd.ISA, r *rand.Rand) {
		for _, s := range slices.Repeat(sizes, 3) {
			checkProduct(t, isa, r, s[0], s[1], s[2])
		}
	})
}

func TestSplitCoversEachElementOnce(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 300 {
		batch, rows, depth, columns := 1+r.IntN(3), 1+r.IntN(500), 1+r.IntN(3000), 1+r.IntN(500)
		split := gemm.NewSplit(batch, rows, depth, depth, columns, 16, 1+r.IntN(12))
		visits := make([]int, batch*rows*columns)
		for task := range split.Tasks {
			item, down, across := split.Task(task)
			for i := range down.Len() * across.Len() {
				visits[(item*rows+down.From+i/across.Len())*columns+across.From+i%across.Len()]++
			}
		}
		if slices.Min(visits) != 1 || slices.Max(visits) != 1 {
			t.Fatalf("%+v misses or repeats an element", split)
		}
	}
}

func multiplyOne(isa simd.ISA, out gemm.Output, a, b float32, e *gemm.Epilogue) float32 {
	right := gemm.Right{Data: []float32{b}, Depth: 1, Columns: 1}
	gemm.Block(isa, &out, &gemm.Left{Data: []float32{a}}, &right, e, gemm.Range{To: 1}, gemm.Range{To: 1})
	return out.Data[0]
}

func TestSpecialValues(t *testing.T) {
	gemmtest.EachISA(t, func(t *testing.T, isa simd.ISA, _ *rand.Rand) {
		out := gemm.Output{Data: []float32{0}}
		relu6 := &gemm.Epilogue{Clamp: true, High: 6}
		if got := multiplyOne(isa, out, float32(math.NaN()), 1, relu6); !math.IsNaN(float64(got)) {
			t.Errorf("the clamp turned NaN into %v", got)
		}
		tiny := []float32{1e-20}
		if got := multiplyOne(isa, out, tiny[0], tiny[0], &gemm.Epilogue{}); isa != simd.Portable && got != 0 {
			t.Errorf("a denormal product is %v, want 0", got)
		}
		if tiny[0]*tiny[0] == 0 {
			t.Error("the kernel left denormals flushed")
		}
		if got := multiplyOne(isa, gemm.Output{Data: []float32{-1}, Accumulate: true}, 2, 3, relu6); got != 5 {
			t.Errorf("-1 + 2·3 is %v", got)
		}
	})
}

func TestShortOperandsPanic(t *testing.T) {
	for short := range 4 {
		operands := [4][]float32{make([]float32, 4), make([]float32, 4), make([]float32, 4), make([]float32, 4)}
		operands[short] = operands[short][:3]
		func() {
			defer func() {
				if recover() == nil {
					t.Errorf("operand %d is short, and was accepted", short)
				}
			}()
			e := &gemm.Epilogue{Residual: operands[3]}
			gemm.NewPlan(gemm.Dense(2, 2, 2)).Run(pool.NewTeam(1), operands[0], operands[1], operands[2], e)
		}()
	}
}

func TestRunDoesNotAllocate(t *testing.T) {
	plan, team, data := gemm.NewPlan(gemm.Dense(40, 200, 200)), pool.NewTeam(1), make([]float32, 200*200)
	out := make([]float32, 40*200)
	if n := testing.AllocsPerRun(3, func() { plan.Run(team, out, data, data, &gemm.Epilogue{}) }); n != 0 {
		t.Errorf("a run makes %v allocations", n)
	}
}

func BenchmarkPacked(b *testing.B) {
	sizes := [][3]int{
		{1, 784, 128}, {1, 128, 512}, {16, 128, 512}, {256, 784, 128}, {128, 256, 1024}, {128, 768, 3072},
		{128, 3072, 768}, {12544, 16, 96}, {12544, 32, 16}, {3136, 144, 24}, {3136, 64, 256}, {784, 512, 128},
		{196, 1024, 256}, {49, 512, 2048}, {49, 960, 160},
	}
	for _, s := range sizes {
		for threads := 1; threads <= 2; threads++ {
			b.Run(fmt.Sprintf("%dx%dx%d/threads=%d", s[0], s[1], s[2], threads), func(b *testing.B) {
				p := gemm.Dense(s[0], s[1], s[2])
				p.Packed = true
				plan, team := gemm.NewPlan(p), pool.NewTeam(threads)
				left, right, out := gemmtest.Ones(s[0]*s[1]), gemmtest.Ones(s[1]*s[2]), dense.AlignedFloats(s[0]*s[2])
				e := &gemm.Epilogue{Scale: gemmtest.Ones(s[2]), Shift: gemmtest.Ones(s[2]), Clamp: true, High: 6}
				gemmtest.Measure(b, s[0]*s[1]*s[2], func() { plan.Run(team, out, left, right, e) })
			})
		}
	}
}

func BenchmarkPack(b *testing.B) {
	const depth, columns = 768, 3072
	for name, layout := range map[string]gemm.Layout{
		"plain":      gemm.RowMajor(simd.Active(), depth, columns),
		"transposed": gemm.Transposed(simd.Active(), depth, columns),
	} {
		b.Run(name, func(b *testing.B) {
			dst, src := gemmtest.Ones(depth*columns), gemmtest.Ones(depth*columns)
			gemmtest.Measure(b, depth*columns, func() { layout.Pack(dst, src) })
		})
	}
}
