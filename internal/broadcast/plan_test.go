package broadcast_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tenon-ml/tenon/internal/broadcast"
	"github.com/tenon-ml/tenon/internal/dense"
)

// source is the element of an operand that lands on element i of the result.
func source(result, operand dense.Shape, i int) int {
	at, stride := 0, 1
	for back := 1; back <= len(operand); back++ {
		size := operand[len(operand)-back]
		at += i % result[len(result)-back] % size * stride
		i, stride = i/result[len(result)-back], stride*size
	}
	return at
}

func randomShapes(r *rand.Rand) (result dense.Shape, operands []dense.Shape) {
	for range r.IntN(6) {
		result = append(result, []int{1, 2, 3, 4, 37}[r.IntN(5-min(len(result)/2, 1))])
	}
	for range broadcast.MaxOperands {
		shape := result[r.IntN(len(result)+1)/2:].Clone()
		for i := range shape {
			if r.IntN(3) == 0 {
				shape[i] = 1
			}
		}
		operands = append(operands, shape)
	}
	return result, operands
}

func TestBlocksCoverAnyRange(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		result, operands := randomShapes(r)
		plan := broadcast.New(result, operands...)
		lo := r.IntN(result.Len())
		hi := lo + 1 + r.IntN(result.Len()-lo)
		var b broadcast.Block
		for ; lo < hi; lo += b.Len() {
			plan.Block(&b, lo, hi)
			for i := range b.Len() {
				for k, shape := range operands {
					got := b.At[k] + i/b.Cols*b.RowStep[k] + i%b.Cols*b.ColStep[k]
					if want := source(result, shape, lo+i); got != want {
						t.Fatalf("%v in %v: element %d comes from %d, want %d", shape, result, lo+i, got, want)
					}
				}
			}
		}
		if lo != hi {
			t.Fatalf("%v in %v: the blocks end at %d, want %d", operands, result, lo, hi)
		}
	}
}

func TestDimensionsMerge(t *testing.T) {
	image := dense.Shape{2, 5, 1, 7, 8}
	var b broadcast.Block
	broadcast.New(image, image, dense.Shape{8}).Block(&b, 0, image.Len())
	if b.Rows != 70 || b.Cols != 8 {
		t.Errorf("the block is %d×%d, want 70×8", b.Rows, b.Cols)
	}
}

func TestExpand(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 500 {
		result, operands := randomShapes(r)
		positions := make([]int32, operands[0].Len())
		for i := range positions {
			positions[i] = int32(i)
		}
		lo := r.IntN(result.Len())
		want := []int32{0}
		for i := lo; i < result.Len(); i++ {
			want = append(want, int32(source(result, operands[0], i)))
		}
		got := make([]int32, len(want))
		broadcast.New(result, operands[0]).Expand(dense.Vector(got...), 1, dense.Vector(positions...), lo, result.Len())
		if !slices.Equal(got, want) {
			t.Fatalf("%v in %v from %d: got %v, want %v", operands[0], result, lo, got, want)
		}
	}
}
