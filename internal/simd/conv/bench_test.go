package conv_test

import (
	"fmt"
	"testing"

	"github.com/tenon-ml/tenon/internal/pool"
	"github.com/tenon-ml/tenon/internal/simd"
	"github.com/tenon-ml/tenon/internal/simd/conv"
	"github.com/tenon-ml/tenon/internal/simd/gemm"
	"github.com/tenon-ml/tenon/internal/simd/gemm/gemmtest"
)

// measure times a plan, which reads so many floats of filter, on one thread and on two.
func measure(b *testing.B, s conv.Shape, filterLen int, run forward) {
	b.Helper()
	for threads := 1; threads <= 2; threads++ {
		name := fmt.Sprintf("%dx%dx%d-k%ds%d-%d/threads=%d",
			s.Batch, s.H.In, s.InChannels, s.H.Kernel, s.H.Stride, s.OutChannels, threads)
		b.Run(name, func(b *testing.B) {
			in, out := gemmtest.Ones(s.InPixels()*s.InChannels), gemmtest.Ones(s.OutPixels()*s.OutChannels)
			filter, team := gemmtest.Ones(filterLen), pool.NewTeam(threads)
			e := &gemm.Epilogue{Scale: gemmtest.Ones(s.OutChannels), Shift: gemmtest.Ones(s.OutChannels), Clamp: true}
			gemmtest.Measure(b, s.OutPixels()*s.FilterLen(), func() { run(team, out, in, filter, e) })
		})
	}
}

func BenchmarkDirect(b *testing.B) {
	for _, n := range [][5]int{
		{224, 7, 2, 3, 64}, {224, 3, 2, 3, 32}, {28, 3, 1, 1, 16}, {13, 3, 1, 16, 32}, {56, 3, 1, 64, 64},
		{28, 3, 1, 128, 128}, {14, 3, 1, 256, 256}, {7, 3, 1, 512, 512}, {56, 1, 2, 256, 512},
	} {
		s := square(simd.Active(), 1, n[0], n[1], n[2], n[3], n[4], 1)
		measure(b, s, s.FilterLen(), conv.NewDirect(s).Run)
	}
}

func BenchmarkDepthwise(b *testing.B) {
	for _, n := range [][4]int{
		{112, 3, 1, 32}, {112, 3, 2, 96}, {56, 3, 1, 144}, {28, 3, 1, 192}, {14, 3, 1, 384}, {7, 3, 1, 960},
		{56, 5, 2, 144}, {28, 5, 1, 240}, {14, 5, 1, 672}, {7, 5, 1, 1152},
	} {
		s := square(simd.Active(), 1, n[0], n[1], n[2], n[3], n[3], n[3])
		measure(b, s, s.FilterLen(), conv.NewDepthwise(s).Run)
	}
}

func BenchmarkWinograd(b *testing.B) {
	for _, size := range []int{2, 4} {
		b.Run(fmt.Sprint("size=", size), func(b *testing.B) {
			for _, n := range [][3]int{{1, 56, 64}, {1, 28, 128}, {1, 14, 256}, {8, 14, 256}, {1, 7, 512}} {
				s := square(simd.Active(), n[0], n[1], 3, 1, n[2], n[2], 1)
				measure(b, s, (size+2)*(size+2)*n[2]*n[2], conv.NewWinograd(s, size).Run)
			}
		})
	}
}

func BenchmarkTransform(b *testing.B) {
	s := square(simd.Active(), 1, 14, 3, 1, 256, 256, 1)
	form, filter := conv.NewWinograd(s, 2).Form(), gemmtest.Ones(s.FilterLen())
	gemmtest.Measure(b, 16*s.FilterLen(), func() { form.Transform(filter) })
}
