package strided

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pool"
)

// randomView lays a box out in any order of axes, with gaps, flips and maybe repeats, and returns the room it takes.
func randomView(r *rand.Rand, box []int, repeats bool) (View, int) {
	view, room, order := View{Strides: make([]int, len(box))}, 1, r.Perm(len(box))
	if r.IntN(2) == 0 {
		slices.Sort(order)
	}
	for _, d := range slices.Backward(order) {
		if repeats && r.IntN(8) == 0 {
			continue
		}
		if r.IntN(8) == 0 {
			room++
		}
		view.Strides[d], room = room, room*box[d]
		if r.IntN(8) == 0 {
			view = view.Flipped(d, box[d]-1)
		}
	}
	return view, room
}

func checkRandomCopies[T comparable](t *testing.T, element func(int) T) {
	t.Helper()
	r, c := rand.New(rand.NewPCG(1, 2)), &ops.Call{Team: pool.NewTeam(0)}
	for range 300 {
		var box []int
		for range r.IntN(6) {
			if size := []int{1, 2, 3, 5, 17, 70, 300, 9000}[r.IntN(8)]; size*dense.Shape(box).Len() < 100_000 {
				box = append(box, size)
			}
		}
		to, dstRoom := randomView(r, box, false)
		from, srcRoom := randomView(r, box, true)
		src, got, want := make([]T, srcRoom), make([]T, dstRoom), make([]T, dstRoom)
		for i := range src {
			src[i] = element(i + 1)
		}
		for cell := range dense.Shape(box).Len() {
			i, j := to.Offset, from.Offset
			for d, size := range box {
				i, j, cell = i+cell%size*to.Strides[d], j+cell%size*from.Strides[d], cell/size
			}
			want[i] = src[j]
		}
		Plan(dense.TypeOf[T](), box, to, from).Run(c, dense.Vector(got...), dense.Vector(src...))
		if !slices.Equal(got, want) {
			t.Fatalf("the copy of %v from %v to %v is wrong", box, from, to)
		}
	}
}

func TestCopyMatchesCellByCell(t *testing.T) {
	checkRandomCopies(t, func(i int) uint8 { return uint8(i % 251) })
	checkRandomCopies(t, func(i int) float32 { return float32(i) })
	checkRandomCopies(t, strconv.Itoa)
}
