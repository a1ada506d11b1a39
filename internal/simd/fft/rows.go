package fft

import (
	"unsafe"

	"github.com/tenon-ml/tenon/internal/simd/vec"
)

// load fills n elements of a lane from pairs that are step apart.
func (x signal[F]) load(lane, lanes, n int, src []F, step int) {
	for j := range n {
		x.re[j*lanes+lane], x.im[j*lanes+lane] = src[j*step], src[j*step+1]
	}
}

// store undoes load, and scales.
func (x signal[F]) store(lane, lanes, n int, dst []F, step int, scale F) {
	for j := range n {
		dst[j*step], dst[j*step+1] = x.re[j*lanes+lane]*scale, x.im[j*lanes+lane]*scale
	}
}

// tile is how many pairs of every lane go through one transpose.
const tile = 64

// words returns the memory of x for vec.Transpose32, or nil if that doesn't suit these lanes.
func words[F Float](x []F, lanes int) []uint32 {
	if unsafe.Sizeof(x[0]) != 4 || lanes != MaxLanes {
		return nil
	}
	return unsafe.Slice((*uint32)(unsafe.Pointer(&x[0])), len(x))
}

// loadRows fills the lanes from rows of n pairs, which begin stride numbers apart.
func loadRows[F Float](x signal[F], lanes, n int, src []F, stride int) {
	rows := words(src, lanes)
	if rows == nil {
		for l := range lanes {
			x.load(l, lanes, n, src[l*stride:], 2)
		}
		return
	}
	var turned [2 * tile * MaxLanes]uint32
	re, im := words(x.re, lanes), words(x.im, lanes)
	for at := 0; at < n; at += tile {
		pairs := min(tile, n-at)
		vec.Transpose32(turned[:], MaxLanes, rows[2*at:], stride, MaxLanes, 2*pairs)
		for j := range pairs {
			*element(re, at+j), *element(im, at+j) = *element(turned[:], 2*j), *element(turned[:], 2*j+1)
		}
	}
}

// storeRows undoes loadRows, and scales.
func storeRows[F Float](x signal[F], lanes, n int, dst []F, stride int, scale F) {
	rows := words(dst, lanes)
	if rows == nil {
		for l := range lanes {
			x.store(l, lanes, n, dst[l*stride:], 2, scale)
		}
		return
	}
	var turned [2 * tile * MaxLanes]uint32
	re, im := words(x.re, lanes), words(x.im, lanes)
	for at := 0; at < n; at += tile {
		pairs := min(tile, n-at)
		for j := range pairs {
			*element(turned[:], 2*j), *element(turned[:], 2*j+1) = *element(re, at+j), *element(im, at+j)
		}
		if scale != 1 {
			values := unsafe.Slice((*float32)(unsafe.Pointer(&turned)), 2*pairs*MaxLanes)
			vec.Mul.VectorScalar(values, values, float32(scale))
		}
		vec.Transpose32(rows[2*at:], stride, turned[:], MaxLanes, 2*pairs, MaxLanes)
	}
}

func element(x []uint32, j int) *[MaxLanes]uint32 { return (*[MaxLanes]uint32)(x[j*MaxLanes:]) }
