package dense

import (
	"math"
	"slices"
	"testing"
	"unsafe"

	"github.com/tenon-ml/tenon/status"
)

func TestImpossibleTensorsAreRefused(t *testing.T) {
	for _, c := range []struct {
		dtype DType
		shape Shape
		code  status.Code
	}{
		{Invalid, nil, status.Unimplemented},
		{Float32, Shape{Unknown}, status.InvalidArgument},
		{Float32, make(Shape, MaxRank+1), status.InvalidArgument},
		{Float32, Shape{math.MaxInt / 2, 4}, status.InvalidArgument},
		{String, Shape{math.MaxInt / 4}, status.ResourceExhausted},
		{Float32, Shape{math.MaxInt / 2, 4, 0}, status.OK},
	} {
		if _, err := New(c.dtype, c.shape); status.CodeOf(err) != c.code {
			t.Errorf("%v %v: got %v, want %v", c.dtype, c.shape, err, c.code)
		}
	}
}

func TestBuffersAreAligned(t *testing.T) {
	for n := Alignment; n < 5000; n += 7 {
		if b := AlignedBytes(n); len(b) != n || uintptr(unsafe.Pointer(&b[0]))%Alignment != 0 {
			t.Fatalf("%d bytes are at %p", len(b), &b[0])
		}
	}
}

func TestKeepSharesOnlyHeapMemory(t *testing.T) {
	heap := Vector[int32](1, 2)
	var arena, borrowed Tensor
	if err := arena.Allocate(Int32, Shape{2}, new(Buffer)); err != nil {
		t.Fatal(err)
	}
	arena.CopyFrom(heap)
	borrowed.Borrow(heap)
	foreign := NewForeign(Int32, Shape{2}, unsafe.Pointer(&[2]int32{1, 2}), func() {})
	for owner, x := range map[Owner]*Tensor{Heap: heap, Arena: &arena, Borrowed: &borrowed, Foreign: foreign} {
		kept := x.Keep()
		if x.Owner() != owner || kept.Owner() != Heap || !Identical(kept, heap) ||
			kept.SameBuffer(x) != (owner == Heap) {
			t.Errorf("owner %d: kept %v, sharing %v", owner, kept.Ints(), kept.SameBuffer(x))
		}
	}
}

func TestTheLastReleaseFrees(t *testing.T) {
	freed := 0
	x := NewForeign(Uint8, nil, unsafe.Pointer(new(byte)), func() { freed++ })
	x.Retain()
	for want := range 2 {
		if x.Release(); freed != want {
			t.Errorf("release %d has freed it %d times", want+1, freed)
		}
	}
}

func TestMovingElements(t *testing.T) {
	words := Vector("a", "b", "c", "d", "e")
	Copy(words, 1, words, 0, 3)
	tail := words.Section(3, Shape{2})
	tail.Fill(Vector("x", "y"), 1)
	if got := Data[string](words); !slices.Equal(got, []string{"a", "a", "b", "y", "y"}) {
		t.Errorf("got %q", got)
	}
	if words.Zero(); !Identical(words, Like(words)) {
		t.Errorf("zeroed, it holds %q", Data[string](words))
	}
}

func TestIdenticalComparesBits(t *testing.T) {
	if !Identical(Vector(math.NaN()), Vector(math.NaN())) {
		t.Error("NaN differs from itself")
	}
	for _, other := range []*Tensor{Vector(math.Copysign(0, -1)), Scalar(0.0), Vector[int64](0)} {
		if Identical(Vector(0.0), other) {
			t.Errorf("%v is identical to a vector of one zero", other)
		}
	}
}

// rotation is a layout that moves the first elements to the end.
type rotation int

func (r rotation) Pack(dst, src []float32)   { copy(dst[copy(dst, src[r:]):], src) }
func (r rotation) Unpack(dst, src []float32) { rotation(len(src)-int(r)).Pack(dst, src) }

func TestAConstantKeepsItsValueThroughPacking(t *testing.T) {
	value := Vector[float32](0, 1, 2, 3, 4, 5, 6, 7)
	shared := value.Clone()
	for _, c := range []*Constant{Adopt(value.Clone()), Share(shared)} {
		first := c.Packed(rotation(1))
		for r := 2; r < 3+maxForms; r++ {
			if got := c.Packed(rotation(r)); got[0] != float32(r) || &got[0] != &c.Packed(rotation(r))[0] {
				t.Errorf("rotated by %d, it is %v, or isn't cached", r, got)
			}
		}
		if first[0] != 1 || !Identical(c.Tensor(), value) || !Identical(shared, value) {
			t.Errorf("after packing, its forms are %v and %v", first, Data[float32](c.Tensor()))
		}
	}
}

func TestDerivedFormsAreCachedByKey(t *testing.T) {
	c, builds := Share(Scalar[int32](7)), 0
	for _, factor := range []int{2, 3, 2} {
		if got := Derived(c, factor, func(x *Tensor) int { builds++; return factor * x.Int(0) }); got != 7*factor {
			t.Errorf("got %d, want %d", got, 7*factor)
		}
	}
	if builds != 2 {
		t.Errorf("it was built %d times", builds)
	}
}
