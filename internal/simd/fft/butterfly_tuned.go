//go:build (amd64 || arm64) && !purego

package fft

import (
	"unsafe"

	"github.com/tenon-ml/tenon/internal/simd"
)

const (
	vectorSize = 32
	callSize   = 1 << 15 // The most butterflies in one call, which can't be preempted.
)

// vectorised returns the size of an F, and whether there is assembly for runs of that many.
func vectorised[F Float](run int) (int, bool) {
	size := int(unsafe.Sizeof(F(0)))
	return size, run*size%vectorSize == 0 && simd.Active() != simd.Portable
}

func address[T any](p *T) *byte { return (*byte)(unsafe.Pointer(p)) }

// tunedStage does a stage in assembly, or returns false.
func tunedStage[F Float](y, x signal[F], s *stage[F], run int) bool {
	size, ok := vectorised[F](run)
	if !ok || s.radix > 5 {
		return false
	}
	kernel := [2][4]func(yRe, yIm, xRe, xIm, twiddles, roots *byte, rows, width, run, part int){
		{radix2Float32, radix3Float32, radix4Float32, radix5Float32},
		{radix2Float64, radix3Float64, radix4Float64, radix5Float64},
	}[size/8][s.radix-2]
	m := len(s.twiddles) / (s.radix - 1)
	last := s.radix*m*run - 1
	_, _, _, _ = y.re[last], y.im[last], x.re[last], x.im[last]
	for j, rows := 0, max(callSize/run, 1); j < m; j += rows {
		for at := 0; at < run; at += callSize {
			from, to := j*run+at, s.radix*j*run+at
			kernel(address(&y.re[to]), address(&y.im[to]), address(&x.re[from]), address(&x.im[from]),
				address(&s.twiddles[j*(s.radix-1)]), address(&s.roots[0]),
				min(rows, m-j), min(callSize, run-at)*size, run*size, m*run*size)
		}
	}
	return true
}

// tunedMix does mixMirrored in assembly, or returns false. The slices have one length.
func tunedMix[F Float](aRe, aIm, bRe, bIm []F, w twiddle[F]) bool {
	size, ok := vectorised[F](len(aRe))
	factors, width := [2]twiddle[F]{w, {0.5, 0.5}}, len(aRe)*size
	switch {
	case !ok:
	case size == 4:
		mixFloat32(address(&aRe[0]), address(&aIm[0]), address(&bRe[0]), address(&bIm[0]), address(&factors), width)
	default:
		mixFloat64(address(&aRe[0]), address(&aIm[0]), address(&bRe[0]), address(&bIm[0]), address(&factors), width)
	}
	return ok
}

//go:noescape
func radix2Float32(yRe, yIm, xRe, xIm, twiddles, roots *byte, rows, width, run, part int)

//go:noescape
func radix3Float32(yRe, yIm, xRe, xIm, twiddles, roots *byte, rows, width, run, part int)

//go:noescape
func radix4Float32(yRe, yIm, xRe, xIm, twiddles, roots *byte, rows, width, run, part int)

//go:noescape
func radix5Float32(yRe, yIm, xRe, xIm, twiddles, roots *byte, rows, width, run, part int)

//go:noescape
func mixFloat32(aRe, aIm, bRe, bIm, factors *byte, width int)

//go:noescape
func radix2Float64(yRe, yIm, xRe, xIm, twiddles, roots *byte, rows, width, run, part int)

//go:noescape
func radix3Float64(yRe, yIm, xRe, xIm, twiddles, roots *byte, rows, width, run, part int)

//go:noescape
func radix4Float64(yRe, yIm, xRe, xIm, twiddles, roots *byte, rows, width, run, part int)

//go:noescape
func radix5Float64(yRe, yIm, xRe, xIm, twiddles, roots *byte, rows, width, run, part int)

//go:noescape
func mixFloat64(aRe, aIm, bRe, bIm, factors *byte, width int)
