package vec

import (
	"slices"
	"testing"
)

func TestGate(t *testing.T) {
	eachISA(t, func(t *testing.T) {
		for _, n := range lengths() {
			dst, dy, x := output(t, n), random(t, n, -1, 1), random(t, n, -4, 9)
			copy(x, append(specials(), 6))
			copy(dy[n/2:], specials())
			for _, limit := range []float32{6, nan} {
				Gate(dst, dy, x, limit)
				expect(t, "Gate", dst, 0, 0, func(i int) float64 {
					if x[i] > 0 && (x[i] < 6 || limit != 6) {
						return float64(dy[i])
					}
					return float64(dy[i]) * 0
				})
			}
		}
	})
}

func TestUnpool(t *testing.T) {
	eachISA(t, func(t *testing.T) {
		for _, shape := range shapes() {
			outputs, channels := shape[0], shape[1]
			w := Window{Channels: channels, Rows: 2, Cols: 3, ColStride: channels, Step: 2 * channels}
			w.RowStride = outputs*w.Step + channels
			src, gradient := random(t, 2*w.RowStride, -2, 2), random(t, outputs*channels, 1, 3)
			Round(src, src) // Many are tied.
			copy(src, specials())
			credits, shares := random(t, len(src), 0, 1), random(t, len(src), 0, 1)
			wantCredits, wantShares := slices.Clone(credits), slices.Clone(shares)
			for i, g := range gradient {
				corner := i/channels*w.Step + i%channels
				best := corner
				for tap := range 6 {
					at := corner + tap/3*w.RowStride + tap%3*channels
					if wantShares[at] += g / 6; src[at] > src[best] {
						best = at
					}
				}
				wantCredits[best] += g
			}
			MaxUnpool(credits, gradient, src, w)
			expect(t, "MaxUnpool", credits, 0, 0, func(i int) float64 { return float64(wantCredits[i]) })
			AvgUnpool(shares, gradient, w)
			expect(t, "AvgUnpool", shares, 4, 0, func(i int) float64 { return float64(wantShares[i]) })
		}
	})
}

func TestAddProducts(t *testing.T) {
	eachISA(t, func(t *testing.T) {
		for _, shape := range shapes()[1:] {
			rows, cols := shape[0], shape[1]
			for _, steps := range []RowSteps{{0, cols + 1, cols}, {2 * cols, 0, cols}} {
				matrix := func(step int, high float64) []float32 { return random(t, (rows-1)*step+cols, 0, high) }
				dst, a, b := matrix(steps.Dst, 1), matrix(steps.A, 2), matrix(steps.B, 3)
				want := make([]float64, len(dst))
				for i := range dst {
					want[i] = float64(dst[i])
				}
				for i := range rows * cols {
					r, c := i/cols, i%cols
					want[r*steps.Dst+c] += float64(a[r*steps.A+c]) * float64(b[r*steps.B+c])
				}
				AddProducts(dst, a, b, rows, cols, steps)
				expect(t, "AddProducts", dst, 64, 0, func(i int) float64 { return want[i] })
			}
		}
	})
}
