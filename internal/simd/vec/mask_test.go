package vec

import (
	"math"
	"testing"

	"github.com/tenon-ml/tenon/internal/simd/simdtest"
)

func TestIntegerConversions(t *testing.T) {
	eachISA(t, func(t *testing.T) {
		for _, n := range lengths() {
			x, back := random(t, n, -1000, 1000), output(t, n)
			words, bytes := simdtest.Guarded[int32](t, n), simdtest.Guarded[uint8](t, n)
			ToInt32(words, x)
			FromInt32(back, words)
			expect(t, "through int32", back, 0, 0, func(i int) float64 { return math.Trunc(float64(x[i])) })
			ToUint8(bytes, x)
			FromUint8(back, bytes)
			expect(t, "through uint8", back, 0, 0, func(i int) float64 { return float64(int(x[i]) & 0xff) })
		}
	})
}

func TestCompareAndSelect(t *testing.T) {
	eachISA(t, func(t *testing.T) {
		values := specials()
		for _, n := range lengths() {
			a, b, got, mask := output(t, n), output(t, n), output(t, n), simdtest.Guarded[uint8](t, n)
			for i := range n {
				a[i], b[i] = values[i%len(values)], values[(i+i/len(values))%len(values)]
			}
			for op := Less; op <= NotEqual; op++ {
				op.Vectors(mask, a, b)
				Select(got, mask, a, b)
				for i, x := range a {
					want, bit := b[i], uint8(0)
					if [...]bool{x < b[i], x <= b[i], x == b[i], x != b[i]}[op] {
						want, bit = x, 1
					}
					if mask[i] != bit || math.Float32bits(got[i]) != math.Float32bits(want) {
						t.Fatalf("comparison %d of %g and %g, at %d of %d: got %d and %g", op, x, b[i], i, n,
							mask[i], got[i])
					}
				}
			}
		}
	})
}
