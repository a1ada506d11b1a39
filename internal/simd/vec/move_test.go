package vec

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/tenon-ml/tenon/internal/simd/simdtest"
)

func TestTranspose(t *testing.T) {
	sizes := []int{1, 2, 3, 7, 8, 9, 15, 16, 17, 32, 70, 530}
	eachISA(t, func(t *testing.T) {
		for _, rows := range sizes {
			for _, cols := range sizes {
				srcStride, dstStride := cols+rows%3, rows+cols%2
				src := simdtest.Guarded[uint32](t, (rows-1)*srcStride+cols)
				dst := simdtest.Guarded[uint32](t, (cols-1)*dstStride+rows)
				want := make([]uint32, len(dst))
				for i := range rows * cols {
					r, c := i/cols, i%cols
					src[r*srcStride+c], want[c*dstStride+r] = uint32(i+1), uint32(i+1)
				}
				if Transpose32(dst, dstStride, src, srcStride, rows, cols); !slices.Equal(dst, want) {
					t.Fatalf("%d×%d is transposed wrongly", rows, cols)
				}
			}
		}
	})
}

// TestHalves converts every 16-bit pattern, and the numbers at and around the midpoint to the next.
func TestHalves(t *testing.T) {
	formats := []struct {
		widen              func([]float32, []uint16)
		narrow             func([]uint16, []float32)
		one, infinity, nan uint16
	}{{FromFloat16, ToFloat16, 0x3c00, 0x7c00, 0x7e00}, {FromBfloat16, ToBfloat16, 0x3f80, 0x7f80, 0x7fc0}}
	patterns := simdtest.Guarded[uint16](t, 1<<16+5)
	for i := range patterns {
		patterns[i] = uint16(i)
	}
	eachISA(t, func(t *testing.T) {
		for format, f := range formats {
			wide, twin := output(t, len(patterns)), make([]float32, len(patterns))
			f.widen(wide, patterns)
			widenPortable(halfFormat(format), twin, patterns)
			expect(t, "widening", wide, 0, 0, func(i int) float64 { return float64(twin[i]) })
			if wide[f.one] != 1 || wide[f.infinity] != inf {
				t.Fatalf("one and infinity widen to %g and %g", wide[f.one], wide[f.infinity])
			}
			x, want := []float32{inf, math.MaxFloat32, nan}, []uint16{f.infinity, f.infinity, f.nan}
			for h := range f.infinity - 1 {
				middle := float32((float64(wide[h]) + float64(wide[h+1])) / 2)
				x = append(x, -wide[h], math.Nextafter32(middle, 0), middle, math.Nextafter32(middle, inf))
				want = append(want, h|0x8000, h, h+h&1, h+1)
			}
			got := simdtest.Guarded[uint16](t, len(x))
			f.narrow(got, simdtest.Clone(t, x))
			for i := range got {
				if got[i] != want[i] {
					t.Fatalf("format %d: %g narrows to %#x, want %#x", format, x[i], got[i], want[i])
				}
			}
		}
	})
}

func BenchmarkTranspose(b *testing.B) {
	for _, shape := range [][2]int{{64, 64}, {512, 512}, {4096, 3}, {3, 4096}} {
		rows, cols := shape[0], shape[1]
		src, dst := make([]uint32, rows*cols), make([]uint32, rows*cols)
		b.Run(fmt.Sprint(rows, "x", cols), func(b *testing.B) {
			measure(b, len(dst), func([]float32) { Transpose32(dst, rows, src, cols, rows, cols) })
		})
	}
}
