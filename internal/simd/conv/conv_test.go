package conv_test

import (
	"math/rand/v2"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/pool"
	"github.com/tenon-ml/tenon/internal/simd"
	"github.com/tenon-ml/tenon/internal/simd/conv"
	"github.com/tenon-ml/tenon/internal/simd/gemm"
	"github.com/tenon-ml/tenon/internal/simd/gemm/gemmtest"
)

func axis(in, kernel, stride, dilation, before, after int) conv.Axis {
	out := (in+before+after-(kernel-1)*dilation-1)/stride + 1
	return conv.Axis{In: in, Out: out, Kernel: kernel, Stride: stride, Dilation: dilation, Pad: before}
}

func randomAxis(r *rand.Rand, size int, kernels ...int) conv.Axis {
	kernel, dilation := gemmtest.Pick(r, kernels...), gemmtest.Pick(r, 1, 1, 1, 2)
	before, after := r.IntN(2)*r.IntN(kernel+2), r.IntN(2)*r.IntN(kernel+2)
	in := max((kernel-1)*dilation+1-before-after, 1) + r.IntN(size)
	return axis(in, kernel, gemmtest.Pick(r, 1, 1, 2, 2, 3), dilation, before, after)
}

func randomShape(r *rand.Rand, isa simd.ISA) conv.Shape {
	groups := gemmtest.Pick(r, 1, 1, 1, 2, 3)
	s := conv.Shape{
		ISA: isa, Batch: 1 + r.IntN(2), D: conv.Unit(), H: randomAxis(r, 6, 1, 2, 3), W: randomAxis(r, 9, 1, 1, 3, 4),
		InChannels: groups * (1 + r.IntN(9)), OutChannels: groups * (1 + r.IntN(70/groups)), Groups: groups,
	}
	if r.IntN(5) == 0 {
		s.D = randomAxis(r, 3, 1, 2)
	}
	return s
}

// square returns a convolution of square images that is padded to keep their size at stride 1.
func square(isa simd.ISA, batch, size, kernel, stride, in, out, groups int) conv.Shape {
	side := axis(size, kernel, stride, 1, (kernel-1)/2, kernel/2)
	return conv.Shape{
		ISA: isa, Batch: batch, D: conv.Unit(), H: side, W: side, InChannels: in, OutChannels: out, Groups: groups,
	}
}

// shapes returns many small shapes, and some that are cut into bands, depth blocks and tasks.
func shapes(r *rand.Rand, isa simd.ISA) []conv.Shape {
	list := []conv.Shape{
		square(isa, 2, 45, 3, 1, 24, 5, 1), square(isa, 1, 4, 3, 1, 300, 130, 1), square(isa, 1, 150, 7, 2, 3, 8, 1),
		square(isa, 2, 20, 1, 1, 40, 40, 2), square(isa, 1, 40, 1, 2, 32, 32, 1), square(isa, 1, 33, 3, 1, 128, 2, 1),
		square(isa, 1, 21, 3, 1, 7, 1, 1), square(isa, 1, 21, 3, 1, 33, 2, 1),
	}
	for range 100 {
		list = append(list, randomShape(r, isa))
	}
	return list
}

// eachProduct is the definition: it calls visit with the three elements of every multiplication.
func eachProduct(s conv.Shape, visit func(in, weight, out int)) {
	depth, filters := s.InChannels/s.Groups, s.OutChannels/s.Groups
	for pixel := range s.OutPixels() {
		for tap := range s.Taps() {
			source, scale, place, offset, within := 0, 1, pixel, tap, true
			for _, a := range []conv.Axis{s.W, s.H, s.D} {
				i := place%a.Out*a.Stride + offset%a.Kernel*a.Dilation - a.Pad
				within = within && i >= 0 && i < a.In
				source, scale, place, offset = source+i*scale, scale*a.In, place/a.Out, offset/a.Kernel
			}
			for o := 0; within && o < s.OutChannels; o++ {
				first := (source+place*scale)*s.InChannels + o/filters*depth
				for i := range depth {
					visit(first+i, (tap*depth+i)*s.OutChannels+o, pixel*s.OutChannels+o)
				}
			}
		}
	}
}

// agree checks a result, and that it is the same on one thread.
func agree(t *testing.T, r *rand.Rand, s conv.Shape, want []float32, limit float64, run func(*pool.Team, []float32)) {
	t.Helper()
	got, alone := gemmtest.Random(t, r, len(want)), gemmtest.Random(t, r, len(want))
	run(pool.NewTeam(0), got)
	gemmtest.Compare(t, s, got, want, limit)
	run(pool.NewTeam(1), alone)
	gemmtest.Compare(t, s, alone, got, 0)
}

type forward func(team *pool.Team, out, in, filter []float32, e *gemm.Epilogue)

type preparation func(filter []float32) []float32

// checkForward checks a plan, which takes the filter in the form that prepare gives.
func checkForward(t *testing.T, r *rand.Rand, s conv.Shape, slack float64, run forward, prepare preparation) {
	t.Helper()
	in, filter := gemmtest.Random(t, r, s.InPixels()*s.InChannels), gemmtest.Random(t, r, s.FilterLen())
	sums := make([]float64, s.OutPixels()*s.OutChannels)
	eachProduct(s, func(i, w, o int) { sums[o] += float64(in[i] * filter[w]) })
	e, want := gemmtest.Epilogue(t, r, len(sums), s.OutChannels), make([]float32, len(sums))
	for i, sum := range sums {
		want[i] = gemmtest.Finish(e, sum, i, i%s.OutChannels)
	}
	prepared := prepare(filter)
	agree(t, r, s, want, slack*gemmtest.Tolerance(s.FilterLen()/s.OutChannels), func(team *pool.Team, out []float32) {
		run(team, out, in, prepared, e)
	})
}

func packer(t *testing.T, r *rand.Rand, layout dense.Layout) preparation {
	t.Helper()
	return func(filter []float32) []float32 {
		packed, back := gemmtest.Random(t, r, len(filter)), make([]float32, len(filter))
		layout.Pack(packed, filter)
		layout.Unpack(back, packed)
		gemmtest.Compare(t, layout, back, filter, 0)
		return packed
	}
}

func TestDirect(t *testing.T) {
	gemmtest.EachISA(t, func(t *testing.T, isa simd.ISA, r *rand.Rand) {
		for _, s := range shapes(r, isa) {
			p := conv.NewDirect(s)
			checkForward(t, r, s, 1, p.Run, packer(t, r, p.Layout()))
		}
	})
}

func TestDirectWithFewOutputChannels(t *testing.T) {
	gemmtest.EachISA(t, func(t *testing.T, isa simd.ISA, r *rand.Rand) {
		for i := range 24 {
			s := square(isa, 1+r.IntN(2), 17, 1, 1, 8+r.IntN(40), 1+i%8, 1)
			s.W = axis(40+r.IntN(4), 3+r.IntN(9), 1+r.IntN(2), gemmtest.Pick(r, 1, 1, 2), r.IntN(2)*3, r.IntN(2))
			s.H = axis(26+r.IntN(4), 1+r.IntN(3), 1, 1, r.IntN(2), 0)
			p := conv.NewDirect(s)
			checkForward(t, r, s, 1, p.Run, packer(t, r, p.Layout()))
		}
	})
}

func TestDepthwise(t *testing.T) {
	gemmtest.EachISA(t, func(t *testing.T, isa simd.ISA, r *rand.Rand) {
		list := []conv.Shape{square(isa, 2, 30, 3, 1, 40, 80, 40), square(isa, 1, 9, 7, 1, 1400, 1400, 1400)}
		for range 400 {
			channels := 1 + r.IntN(40)
			s := square(isa, 1+r.IntN(2), 1, 1, 1, channels, channels*gemmtest.Pick(r, 1, 1, 1, 2, 3), channels)
			s.H, s.W = randomAxis(r, 4, 1, 3, 4), randomAxis(r, 40, 1, 2, 3, 3, 5, 7, 9)
			list = append(list, s)
		}
		for _, s := range list {
			checkForward(t, r, s, 1, conv.NewDepthwise(s).Run, func(filter []float32) []float32 { return filter })
		}
	})
}

func TestWinograd(t *testing.T) {
	gemmtest.EachISA(t, func(t *testing.T, isa simd.ISA, r *rand.Rand) {
		list := []conv.Shape{square(isa, 2, 30, 3, 1, 16, 24, 1), square(isa, 1, 3, 3, 1, 300, 250, 1)}
		for range 15 {
			s := square(isa, 1+r.IntN(2), 3, 3, 1, 16+r.IntN(20), 16+r.IntN(60), 1)
			s.H = axis(3+r.IntN(9), 3, 1, 1, r.IntN(9), r.IntN(3))
			s.W = axis(3+r.IntN(9), 3, 1, 1, r.IntN(3), r.IntN(9))
			list = append(list, s)
		}
		for _, s := range list {
			for _, size := range []int{2, 4} {
				p := conv.NewWinograd(s, size)
				checkForward(t, r, s, 2, p.Run, p.Form().Transform)
			}
		}
	})
}

func TestSpectral(t *testing.T) {
	gemmtest.EachISA(t, func(t *testing.T, isa simd.ISA, r *rand.Rand) {
		list := []conv.Shape{square(isa, 3, 5, 3, 1, 576, 16, 1), square(isa, 1, 3, 3, 1, 2112, 16, 1)}
		for range 6 {
			s := square(isa, 1+r.IntN(2), 3, 3, 1, 32*(1+r.IntN(3)), 16*(1+r.IntN(3)), 1)
			s.H = axis(3+r.IntN(9), 3, 1, 1, r.IntN(5), r.IntN(3))
			s.W = axis(3+r.IntN(9), 3, 1, 1, r.IntN(3), r.IntN(5))
			list = append(list, s)
		}
		for _, s := range list {
			p := conv.NewSpectral(s)
			checkForward(t, r, s, 2, p.Run, packer(t, r, p.Layout()))
		}
	})
}

func TestGradients(t *testing.T) {
	gemmtest.EachISA(t, func(t *testing.T, isa simd.ISA, r *rand.Rand) {
		for _, s := range shapes(r, isa) {
			in, filter := gemmtest.Random(t, r, s.InPixels()*s.InChannels), gemmtest.Random(t, r, s.FilterLen())
			out := gemmtest.Random(t, r, s.OutPixels()*s.OutChannels)
			wantIn, wantFilter := make([]float32, len(in)), make([]float32, len(filter))
			eachProduct(s, func(i, w, o int) {
				wantIn[i] += filter[w] * out[o]
				wantFilter[w] += in[i] * out[o]
			})
			transposed, gradient := conv.NewTransposed(s), conv.NewFilterGradient(s)
			packed := packer(t, r, transposed.Layout())(filter)
			agree(t, r, s, wantIn, gemmtest.Tolerance(s.Taps()*s.OutChannels), func(team *pool.Team, got []float32) {
				transposed.Run(team, got, out, packed)
			})
			if mirror, ok := s.Mirror(); ok {
				direct, mirrored := conv.NewDirect(mirror), make([]float32, len(filter))
				s.MirrorFilter(mirrored, filter)
				mirrored = packer(t, r, direct.Layout())(mirrored)
				agree(t, r, s, wantIn, gemmtest.Tolerance(s.Taps()*s.OutChannels), func(team *pool.Team, got []float32) {
					direct.Run(team, got, out, mirrored, &gemm.Epilogue{})
				})
			}
			agree(t, r, s, wantFilter, gemmtest.Tolerance(s.OutPixels()), func(team *pool.Team, got []float32) {
				gradient.Run(team, got, in, out)
			})
		}
	})
}

func TestPlansRefuseOutsizeScratch(t *testing.T) {
	usual := square(simd.Portable, 1, 56, 3, 1, 8, 16, 8)
	if !usual.IsDepthwise() || !usual.HasShortLines() || !usual.IsCompact() {
		t.Errorf("%+v is refused", usual)
	}
	long, strided, padded := usual, square(simd.Portable, 1, 1000, 1, 1000, 2, 1e6, 2), usual
	long.W, padded.W = axis(2e5, 1e5, 1, 1, 0, 0), axis(56, 3, 1e9, 1, 1e9, 0)
	if long.IsDepthwise() || long.HasShortLines() || strided.IsDepthwise() || padded.IsCompact() {
		t.Error("a shape whose scratch memory would dwarf its tensors is accepted")
	}
}

func TestPlansDoNotAllocate(t *testing.T) {
	s, e := square(simd.Active(), 1, 12, 3, 1, 16, 16, 1), &gemm.Epilogue{}
	in, out, filter := make([]float32, 12*12*16), make([]float32, 12*12*16), make([]float32, 36*16*16)
	team := pool.NewTeam(1)
	direct, winograd, transposed := conv.NewDirect(s), conv.NewWinograd(s, 4), conv.NewTransposed(s)
	gradient := conv.NewFilterGradient(s)
	s.Groups = 16
	depthwise := conv.NewDepthwise(s)
	if n := testing.AllocsPerRun(3, func() {
		direct.Run(team, out, in, filter, e)
		winograd.Run(team, out, in, filter, e)
		depthwise.Run(team, out, in, filter, e)
		transposed.Run(team, in, out, filter)
		gradient.Run(team, filter, in, out)
	}); n != 0 {
		t.Errorf("the runs make %v allocations", n)
	}
}
