package variant

import (
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/status"
)

// version is a list with what it should hold: 0 for an unset item.
type version struct {
	list *List
	want []int32
}

func contents(l *List) []int32 {
	values := make([]int32, l.Len())
	for i := range values {
		if item, ok := l.Item(i); ok {
			values[i] = dense.Data[int32](&item)[0]
		}
	}
	return values
}

// changed sets, pushes or resizes, with an item in memory that is reused.
func (v version) changed(random *rand.Rand, item *dense.Tensor) (next version, err error) {
	value := random.Int32N(1000) + 1
	dense.Data[int32](item)[0] = value
	next.want = slices.Clone(v.want)
	switch choice := random.IntN(10); {
	case choice == 0:
		n := random.IntN(len(v.want) + 3)
		next.want = append(next.want, 0, 0)[:n]
		next.list, err = v.list.Resize(n)
	case choice < 3 || len(v.want) == 0:
		next.want = append(next.want, value)
		next.list, err = v.list.Push(item)
	default:
		i := random.IntN(len(v.want))
		next.want[i] = value
		next.list, err = v.list.Set(i, item)
	}
	return next, err
}

func borrowed(t *dense.Tensor) *dense.Tensor {
	lent := new(dense.Tensor)
	lent.Borrow(t)
	return lent
}

func TestEveryVersionStaysValidAcrossGoroutines(t *testing.T) {
	root, err := Unstack(dense.Vector[int32](1, 2, 3, 4), nil)
	if err == nil {
		root, err = root.Set(1, dense.Scalar[int32](7))
	}
	if err != nil {
		t.Fatal(err)
	}
	var group sync.WaitGroup
	for seed := range uint64(8) {
		group.Go(func() {
			random, item := rand.New(rand.NewPCG(seed, 0)), borrowed(dense.Scalar[int32](0))
			versions := []version{{root, []int32{1, 7, 3, 4}}}
			for range 2000 {
				from := len(versions) - 1
				if random.IntN(40) == 0 {
					from = random.IntN(len(versions))
				}
				next, err := versions[from].changed(random, item)
				if err != nil {
					t.Error(err)
					return
				}
				versions = append(versions, next)
			}
			for i, v := range versions {
				if got := contents(v.list); !slices.Equal(got, v.want) {
					t.Errorf("seed %d, version %d: got %v, want %v", seed, i, got, v.want)
					return
				}
			}
		})
	}
	group.Wait()
}

func TestLoopsAllocateRarely(t *testing.T) {
	const steps = 4000
	item := borrowed(dense.Of(make([]float32, 64), 64))
	empty := NewList(dense.Float32, dense.AnyShape(), -1)
	reserved, _ := empty.Resize(steps)
	for name, loop := range map[string]struct {
		start *List
		times int
		step  func(l *List, i int) (*List, error)
	}{
		"fill":      {reserved, steps, func(l *List, i int) (*List, error) { return l.Set(i, item) }},
		"overwrite": {reserved, 5 * steps, func(l *List, i int) (*List, error) { return l.Set(i%steps, item) }},
		"push":      {empty, steps, func(l *List, _ int) (*List, error) { return l.Push(item) }},
	} {
		allocations := testing.AllocsPerRun(2, func() {
			l := loop.start
			for i := range loop.times {
				l, _ = loop.step(l, i)
			}
		})
		if allocations > float64(loop.times/50) {
			t.Errorf("%s: %v allocations in %d steps", name, allocations, loop.times)
		}
	}
}

func TestReplacedItemsAreLetGo(t *testing.T) {
	l, _ := NewList(dense.Int32, nil, -1).Resize(1)
	for i := range int32(1000) {
		l, _ = l.Set(0, dense.Scalar(i))
	}
	if held := len(l.journal.entries); held > 2*batch {
		t.Errorf("a list of one item holds %d", held)
	}
}

func TestSumAndZeros(t *testing.T) {
	add := func(dst, src *dense.Tensor) error {
		dense.Data[int32](dst)[0] += dense.Data[int32](src)[0]
		return nil
	}
	boxed := func(n int, values ...int32) *dense.Tensor {
		l, _ := Unstack(dense.Vector(values...), nil)
		l, _ = l.Resize(n)
		return dense.Box(dense.Variant, &Optional{[]*dense.Tensor{dense.Box(dense.Variant, l)}})
	}
	inside := func(box *dense.Tensor, err error) []int32 {
		if err != nil {
			t.Fatal(err)
		}
		return contents(box.Boxed().(*Optional).Values[0].Boxed().(*List))
	}
	if got := inside(Sum(boxed(3, 1), boxed(3, 10, 20), add, free)); !slices.Equal(got, []int32{11, 20, 0}) {
		t.Errorf("the sum is %v", got)
	}
	if got := inside(Zeros(boxed(2, 5), free)); !slices.Equal(got, []int32{0, 0}) {
		t.Errorf("the zeros are %v", got)
	}
	if _, err := Sum(boxed(2), boxed(3), add, free); status.CodeOf(err) != status.InvalidArgument {
		t.Errorf("lists of different lengths gave %v", err)
	}
	deep := dense.Scalar[int32](1)
	for range maxDepth + 1 {
		deep = dense.Box(dense.Variant, &Optional{[]*dense.Tensor{deep}})
	}
	if _, err := Zeros(deep, free); status.CodeOf(err) != status.InvalidArgument {
		t.Errorf("deep nesting gave %v", err)
	}
}

func free(int) error { return nil }
