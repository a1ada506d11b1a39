package jpeg

import (
	"math"
	"sync"
)

// fastScales are the factors that the transform of Arai, Agui and Nakajima leaves to quantisation, times 2¹⁴.
var fastScales = sync.OnceValue(func() *[64]int64 {
	factor := func(k int) float64 {
		if k == 0 {
			return 1
		}
		return math.Sqrt2 * math.Cos(float64(k)*math.Pi/16)
	}
	var scales [64]int64
	for i := range scales {
		scales[i] = int64(math.Round(factor(i/8) * factor(i%8) * (1 << 14)))
	}
	return &scales
})

// fastStep returns the multiplier of coefficient i, with two bits of fraction.
func fastStep(step uint16, i int) int16 { return int16((int64(step)*fastScales()[i] + 1<<11) >> 12) }

// inverseFast is the transform of Arai, Agui and Nakajima in 16 bits. Very sharp blocks overflow, just as
// they do in libjpeg-turbo's vector code.
func inverseFast(dst []byte, stride int, b, steps *block) {
	var work, turned block
	for i := range work {
		work[i] = b[i] * steps[i]
	}
	fastPass(&turned, &work)
	fastPass(&work, &turned)
	for y := range 8 {
		row := dst[y*stride:][:8]
		for x := range row {
			row[x] = clampByte(int32(work[8*y+x]>>5) + 128)
		}
	}
}

func clampByte(x int32) byte { return byte(min(max(x, 0), 255)) }

// times multiplies by factor/256, after dropping the top two bits of x.
func times(x int16, factor int32) int16 { return int16(int32(x<<2) * factor >> 10) }

// fastPass transforms each column of src into a row of dst.
func fastPass(dst, src *block) {
	for i := range 8 {
		sum04, gap04, sum26 := src[i]+src[32+i], src[i]-src[32+i], src[16+i]+src[48+i]
		turn26 := times(src[16+i]-src[48+i], 362) - sum26
		even0, even1, even2, even3 := sum04+sum26, gap04+turn26, gap04-turn26, sum04-sum26

		sum53, gap53, sum17, gap17 := src[40+i]+src[24+i], src[40+i]-src[24+i], src[8+i]+src[56+i], src[8+i]-src[56+i]
		shared := times(gap53+gap17, 473)
		odd0 := sum17 + sum53
		odd1 := times(gap53, -413) - gap53 + shared - odd0
		odd2 := times(sum17-sum53, 362) - odd1
		odd3 := shared - times(gap17, 277) - odd2

		row := (*[8]int16)(dst[8*i:])
		row[0], row[1], row[2], row[3] = even0+odd0, even1+odd1, even2+odd2, even3+odd3
		row[7], row[6], row[5], row[4] = even0-odd0, even1-odd1, even2-odd2, even3-odd3
	}
}
