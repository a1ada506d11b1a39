package plan

import (
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/ops/opstest"
	"github.com/tenon-ml/tenon/status"
)

func TestReadersSeeEveryWrite(t *testing.T) {
	b := newBench(t)
	x, value := b.Input("x", dense.Float32), b.Input("value", dense.Float32)
	handle := b.Op("VarHandleOp", ops.Attrs{"dtype": dense.Float32, "shape": dense.Shape{2, 2}})
	read := b.Op("ReadVariableOp", handle, ops.Attrs{"dtype": dense.Float32})
	assign := b.Op("AssignVariableOp", handle, value)
	multiply, write := b.compile([]ref{x}, b.Op("MatMul", x, read)), b.compile([]ref{value}, assign)
	if multiply.Writes() || !write.Writes() {
		t.Error("the wrong function counts as a writer")
	}
	ones := dense.Of([]float32{1, 1}, 1, 2)
	if _, err := b.try(multiply, ones); status.CodeOf(err) != status.FailedPrecondition {
		t.Errorf("an uninitialised variable gave %v", err)
	}
	for round := range 2 * volatileAfter {
		i := float32(round)
		weights := dense.Of([]float32{i, 1, 2, 3}, 2, 2)
		b.run(write, weights)
		weights.Zero() // The variable must have its own copy.
		opstest.Equal(t, b.run(multiply, ones)[0], dense.Of([]float32{i + 2, 4}, 1, 2))
	}
}

func TestPackedWeightsCanStillBeRead(t *testing.T) {
	b, rng := newBench(t), rand.New(rand.NewPCG(1, 1))
	x, value := b.Input("x", dense.Float32), b.Input("value", dense.Float32)
	handle := b.Op("VarHandleOp", ops.Attrs{"dtype": dense.Float32, "shape": dense.Shape{37, 70}})
	read := b.Op("ReadVariableOp", handle, ops.Attrs{"dtype": dense.Float32})
	weights, rows := normal(rng, 37, 70), normal(rng, 5, 37)
	b.run(b.compile([]ref{value}, b.Op("AssignVariableOp", handle, value)), weights)
	multiply := b.compile([]ref{x}, b.Op("MatMul", x, read))
	before := b.run(multiply, rows)[0]
	opstest.Equal(t, b.run(b.compile(nil, read))[0], weights)
	opstest.Equal(t, b.run(multiply, rows)[0], before)
}

func TestResultsAreTheCallersOwn(t *testing.T) {
	b := newBench(t)
	x := b.Input("x", dense.Float32)
	f := b.compile([]ref{x}, x, b.Const(dense.Vector[float32](7)), b.Op("Relu", x), b.Op("Reshape", x, []int{1, 1}))
	input := dense.Vector[float32](-2)
	first := b.run(f, input)
	for _, result := range b.run(f, input) {
		result.SetFloat(0, 99)
	}
	for _, results := range [][]*dense.Tensor{first, b.run(f, input)} {
		for i, want := range []float64{-2, 7, 0, -2} {
			if got := results[i].Float(0); got != want {
				t.Errorf("result %d is %v, want %v", i, got, want)
			}
		}
	}
}

func TestManyShapesFromManyGoroutines(t *testing.T) {
	b := newBench(t)
	x := b.Input("x", dense.Float32)
	f := b.compile([]ref{x}, b.Op("Sum", b.Op("Square", b.Op("AddV2", x, 1.0)), 0))
	var group sync.WaitGroup
	for worker := range 8 {
		group.Go(func() {
			for i := range 3 * maxPlans {
				n := (i*7 + worker) % (2 * maxPlans)
				ones := dense.Vector(make([]float32, n)...)
				ones.Fill(dense.Scalar[float32](1), 0)
				if got, err := b.try(f, ones); err != nil || got[0].Float(0) != float64(4*n) {
					t.Errorf("%d elements: got %v, %v", n, got, err)
				}
			}
		})
	}
	group.Wait()
	if n := len(f.current.Load().plans.items); n != maxPlans {
		t.Errorf("%d plans are kept, want %d", n, maxPlans)
	}
}

func TestChainReusesItsMemory(t *testing.T) {
	b := newBench(t)
	x := b.Input("x", dense.Float32)
	y := x
	for range 20 {
		y = b.Op("Tanh", b.Op("ReverseV2", y, []int{0}))
	}
	f := b.compile([]ref{x}, y)
	b.run(f, dense.Vector(make([]float32, 1024)...))
	if size := f.current.Load().plans.items[0].arenaSize; size != 2*4096 {
		t.Errorf("the arena has %d bytes, want two tensors'", size)
	}
}

// Views, sections, in-place steps and shapes that only a run can tell, in any mix, must give what the ops give singly.
func TestRandomGraphsMatchTheirOpsRunSingly(t *testing.T) {
	for seed := range uint64(150) {
		b, rng := newBench(t), rand.New(rand.NewPCG(seed, 2))
		x, sizes := b.Input("x", dense.Float32), b.Input("sizes", dense.Int32)
		inputs := []*dense.Tensor{normal(rng, 4, 4), dense.Vector[int32](4, 4)}
		values := []ref{x}
		pick := func() ref { return values[len(values)-1-rng.IntN(min(len(values), 4))] }
		for range 25 {
			var y ref
			switch rng.IntN(8) {
			case 0:
				y = b.Op("Tanh", pick())
			case 1:
				y = b.Op("Sub", pick(), pick())
			case 2:
				y = b.Op("Reshape", b.Op("Neg", b.Op("Reshape", pick(), []int{2, 8})), []int{4, 4})
			case 3:
				y = b.Op("Reshape", pick(), sizes)
			case 4:
				halves := b.Ops("Split", 0, pick(), ops.Attrs{"num_split": 2})
				y = b.Op("ConcatV2", b.Op("Abs", halves[1]), halves[0], 0)
			case 5:
				from := pick()
				y = b.Op("Maximum", from, b.Op("Slice", from, []int{rng.IntN(4), 0}, []int{1, 4}))
			case 6:
				y = b.Op("Transpose", pick(), []int{1, 0})
			default:
				y = b.Op("AddV2", pick(), b.Op("Fill", sizes, 0.5))
			}
			values = append(values, y)
		}
		last := values[len(values)-1]
		got := b.run(b.compile([]ref{x, sizes}, last), inputs...)[0]
		// With every value fed or fetched, no two share memory.
		known, feeds := inputs, []ref{x, sizes}
		for _, v := range values[1:] {
			known, feeds = append(known, b.run(b.compile(feeds, v), known...)[0]), append(feeds, v)
		}
		if err := opstest.Compare(got, known[len(known)-1], 0); err != nil {
			t.Errorf("seed %d: %v", seed, err)
		}
	}
}
