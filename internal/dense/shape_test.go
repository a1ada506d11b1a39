package dense

import (
	"math"
	"slices"
	"testing"
)

func TestCombiningShapes(t *testing.T) {
	text := func(s Shape, ok bool) string {
		if !ok {
			return "none"
		}
		return s.String()
	}
	for _, c := range []struct {
		a, b                       Shape
		merged, relaxed, broadcast string
	}{
		{nil, nil, "[]", "[]", "[]"},
		{Shape{2, Unknown}, Shape{Unknown, 3}, "[2,3]", "[?,?]", "[2,3]"},
		{Shape{1, 3}, Shape{Unknown, 3}, "[1,3]", "[?,3]", "[?,3]"},
		{Shape{2, 1}, Shape{2, 0}, "none", "[2,?]", "[2,0]"},
		{Shape{2}, Shape{3}, "none", "[?]", "none"},
		{Shape{4, 2}, Shape{2}, "none", "[...]", "[4,2]"},
		{AnyShape(), Shape{2}, "[2]", "[...]", "[...]"},
	} {
		for _, pair := range [][2]Shape{{c.a, c.b}, {c.b, c.a}} {
			a, b := pair[0], pair[1]
			got := []string{text(a.Merge(b)), a.Relax(b).String(), text(Broadcast(a, b))}
			if want := []string{c.merged, c.relaxed, c.broadcast}; !slices.Equal(got, want) {
				t.Errorf("%v and %v give %v, want %v", a, b, got, want)
			}
			if a.Compatible(b) != (c.merged != "none") {
				t.Errorf("%v is compatible with %v: %v", a, b, a.Compatible(b))
			}
		}
	}
}

func TestSizesSaturate(t *testing.T) {
	const huge = math.MaxInt/2 + 1
	got := []int{
		Shape(nil).Len(), Shape{2, 3}.Len(), Shape{2, Unknown}.Len(), AnyShape().Len(), Shape{huge, 4}.Len(),
		Shape{huge, 4, 0}.Len(), AddSizes(huge, huge), AddSizes(1, Unknown), MulSizes(huge, 2),
	}
	want := []int{1, 6, Unknown, Unknown, math.MaxInt, 0, math.MaxInt, Unknown, math.MaxInt}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestStrides(t *testing.T) {
	if got := (Shape{2, 3, 4}).Strides(); !slices.Equal(got, []int{12, 4, 1}) {
		t.Errorf("got %v", got)
	}
}
