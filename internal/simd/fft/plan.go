// Package fft computes discrete Fourier transforms of any length.
//
// Several sequences are transformed together, one in each lane, with real and imaginary parts kept apart. Every
// butterfly is then a loop over neighbouring elements that share a twiddle factor. Lanes never mix, so a sequence's
// result doesn't depend on its neighbours.
package fft

//go:generate go run -C ../../../tools ./asmgen/fft

import (
	"math"
	"math/bits"
)

// Float is a precision.
type Float interface{ float32 | float64 }

// signal holds element j of lane l at j·lanes + l.
type signal[F Float] struct{ re, im []F }

func newSignal[F Float](n int) signal[F] { return signal[F]{make([]F, n), make([]F, n)} }

// swapped exchanges the parts. Doing so before and after a forward transform gives the unscaled inverse.
func (x signal[F]) swapped() signal[F] { return signal[F]{x.im, x.re} }

// twiddle is a complex number. Go's complex64 would multiply through float64.
type twiddle[F Float] struct{ re, im F }

// times rounds each product, as the assembly does.
//
//nolint:unconvert // The conversions keep Go from fusing the products.
func (w twiddle[F]) times(re, im F) (F, F) { return F(re*w.re) - F(im*w.im), F(re*w.im) + F(im*w.re) }

// root returns e^(-2πik/n), which is exact at the quarter turns.
func root[F Float](k, n int) twiddle[F] {
	k %= n
	if 4*k%n == 0 {
		return [4]twiddle[F]{{1, 0}, {0, -1}, {-1, 0}, {0, 1}}[4*k/n]
	}
	sin, cos := math.Sincos(2 * math.Pi * float64(k) / float64(n))
	return twiddle[F]{F(cos), F(-sin)}
}

// maxRadix is the largest prime that gets a butterfly. Lengths with a larger factor go through a convolution.
const maxRadix = 31

// stage is a pass of Stockham's algorithm, which splits sequences into radix of a shorter length.
type stage[F Float] struct {
	radix    int
	twiddles []twiddle[F] // radix-1 for each element of the shorter sequences.
	roots    []twiddle[F] // Of the radix.
}

// plan is the forward complex transform of one length. It is never modified.
type plan[F Float] struct {
	size   int // The elements that a lane needs in each buffer.
	stages []stage[F]
	// Bluestein's algorithm convolves at the length size. chirp is nil if that isn't needed.
	chirp, filter []twiddle[F]
}

func newPlan[F Float](n int) *plan[F] {
	p := &plan[F]{size: n}
	for rest := n; rest > 1; {
		radix := 4
		if rest%4 != 0 {
			for radix = 2; rest%radix != 0; radix++ {
				if radix == maxRadix {
					return newConvolution[F](n)
				}
			}
		}
		s := stage[F]{radix: radix}
		for k := range radix {
			s.roots = append(s.roots, root[F](k, radix))
		}
		for j := range rest / radix {
			for k := 1; k < radix; k++ {
				s.twiddles = append(s.twiddles, root[F](j*k, rest))
			}
		}
		p.stages, rest = append(p.stages, s), rest/radix
	}
	return p
}

func newConvolution[F Float](n int) *plan[F] {
	size := 1 << bits.Len(uint(2*n-2))
	p, filter := newPlan[F](size), newSignal[float64](size)
	for k, square := 0, 0; k < n; k, square = k+1, (square+2*k+1)%(2*n) {
		w := root[float64](square, 2*n)
		p.chirp = append(p.chirp, twiddle[F]{F(w.re), F(w.im)})
		for _, at := range [2]int{k, (size - k) % size} {
			filter.re[at], filter.im[at] = w.re/float64(size), -w.im/float64(size)
		}
	}
	filter, _ = newPlan[float64](size).passes(filter, newSignal[float64](size), 1)
	for k := range size {
		p.filter = append(p.filter, twiddle[F]{F(filter.re[k]), F(filter.im[k])})
	}
	return p
}

// forward transforms x, and returns whichever of the two buffers then holds the result.
func (p *plan[F]) forward(x, spare signal[F], lanes int) signal[F] {
	if p.chirp == nil {
		x, _ = p.passes(x, spare, lanes)
		return x
	}
	modulate(x, p.chirp, lanes)
	clear(x.re[len(p.chirp)*lanes : p.size*lanes])
	clear(x.im[len(p.chirp)*lanes : p.size*lanes])
	x, spare = p.passes(x, spare, lanes)
	modulate(x, p.filter, lanes)
	x, _ = p.passes(x.swapped(), spare, lanes)
	modulate(x.swapped(), p.chirp, lanes)
	return x.swapped()
}

func (p *plan[F]) passes(x, y signal[F], lanes int) (result, spare signal[F]) {
	run := lanes
	for i := range p.stages {
		s := &p.stages[i]
		if !tunedStage(y, x, s, run) {
			s.portable(y, x, run)
		}
		x, y, run = y, x, run*s.radix
	}
	return x, y
}

func modulate[F Float](x signal[F], factors []twiddle[F], lanes int) {
	for j, w := range factors {
		for i := j * lanes; i < (j+1)*lanes; i++ {
			x.re[i], x.im[i] = w.times(x.re[i], x.im[i])
		}
	}
}
