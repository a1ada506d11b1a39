package dense

import (
	"math"
	"testing"
)

// checkRounding walks over the positive numbers of a half type, and the points halfway between them.
func checkRounding[H interface {
	~uint16
	Float32() float32
}](t *testing.T, round func(float32) H, one, infinity H) {
	if one.Float32() != 1 || !math.IsInf(float64(infinity.Float32()), 1) || round(math.MaxFloat32) != infinity {
		t.Errorf("one is %v, and infinity %v", one.Float32(), infinity.Float32())
	}
	if nan := round(math.Float32frombits(0x7f800001)).Float32(); !math.IsNaN(float64(nan)) {
		t.Errorf("NaN became %v", nan)
	}
	for h := range infinity - 1 {
		low, high := h.Float32(), (h + 1).Float32()
		tie := low + (high-low)/2
		for _, c := range []struct {
			x    float32
			want H
		}{
			{low, h}, {-low, h | 0x8000}, {tie, h + h&1},
			{math.Nextafter32(tie, low), h}, {math.Nextafter32(tie, high), h + 1},
		} {
			if got := round(c.x); got != c.want {
				t.Fatalf("%v rounds to %#x, want %#x", c.x, uint16(got), uint16(c.want))
			}
		}
	}
}

func TestHalfTypesRoundToNearestEven(t *testing.T) {
	checkRounding(t, ToF16, 0x3c00, 0x7c00)
	checkRounding(t, ToBF16, 0x3f80, 0x7f80)
}
