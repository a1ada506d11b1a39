package conv_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tenon-ml/tenon/internal/pool"
	"github.com/tenon-ml/tenon/internal/simd"
	"github.com/tenon-ml/tenon/internal/simd/conv"
	"github.com/tenon-ml/tenon/internal/simd/gemm"
	"github.com/tenon-ml/tenon/internal/simd/gemm/gemmtest"
	"github.com/tenon-ml/tenon/internal/simd/vec"
)

// pointwise returns a convolution of single pixels, over images like a shape's results.
func pointwise(s conv.Shape, channels int) conv.Shape {
	s.H, s.W = axis(s.H.Out, 1, 1, 1, 0, 0), axis(s.W.Out, 1, 1, 1, 0, 0)
	s.InChannels, s.OutChannels, s.Groups = s.OutChannels, channels, 1
	return s
}

// alone computes a convolution by its own plan, with random operands, and returns them in the form that it took.
func alone(t *testing.T, r *rand.Rand, s conv.Shape, in []float32, last bool) ([]float32, conv.Operands) {
	t.Helper()
	out, team := make([]float32, s.OutPixels()*s.OutChannels), pool.NewTeam(1)
	o := conv.Operands{Filter: gemmtest.Random(t, r, s.FilterLen())}
	o.Epilogue = *gemmtest.Epilogue(t, r, len(out), s.OutChannels)
	if !last {
		o.Epilogue.Residual, o.Epilogue.Activation = nil, gemmtest.Pick(r, nil, vec.Swish, vec.HardSwish)
	}
	if s.Groups == 1 {
		conv.NewDirect(s).Run(team, out, in, o.Filter, &o.Epilogue) // Any numbers are a packed filter.
		return out, o
	}
	e := o.Epilogue
	e.Activation = nil
	if conv.NewDepthwise(s).Run(team, out, in, o.Filter, &e); o.Epilogue.Activation != nil {
		o.Epilogue.Activation(out, out)
	}
	return out, o
}

func TestBottleneck(t *testing.T) {
	gemmtest.EachISA(t, func(t *testing.T, isa simd.ISA, r *rand.Rand) {
		// These are large enough for several tasks on each thread, by rows, by groups and by both.
		for _, s := range slices.Repeat([][3]int{{1, 36, 128}, {1, 36, 144}, {2, 30, 144}, {1, 9, 2048}}, 3) {
			batch, side, channels := s[0], s[1], s[2]
			first := square(isa, batch, side, 1, 1, 64, channels, 1)
			checkBottleneck(t, r, &first, square(isa, batch, side, 3, 1, channels, channels, channels))
		}
		for trial := range 30 {
			first := square(isa, 1+r.IntN(3), 1, 1, 1, 1+r.IntN(5), 8*(1+r.IntN(19)), 1)
			middle := first
			middle.InChannels, middle.Groups = first.OutChannels, first.OutChannels
			middle.H, middle.W = randomAxis(r, 12+trial%10/9*50, 1, 3, 3, 5), randomAxis(r, 30, 2, 3, 3, 5)
			kernel, stride := gemmtest.Pick(r, 1, 1, 3), gemmtest.Pick(r, 1, 1, 1, 2)
			first.H = axis(middle.H.In*stride, kernel, stride, 1, kernel/2, kernel/2)
			first.W = axis(middle.W.In*stride, kernel, stride, 1, 0, kernel-1)
			checkBottleneck(t, r, gemmtest.Pick(r, &first, &first, nil), middle)
		}
	})
}

func checkBottleneck(t *testing.T, r *rand.Rand, expand *conv.Shape, middle conv.Shape) {
	t.Helper()
	var operands [3]conv.Operands
	var project *conv.Shape
	var means []float32
	in := gemmtest.Random(t, r, middle.InPixels()*middle.InChannels)
	want := in
	if expand != nil {
		in = gemmtest.Random(t, r, expand.InPixels()*expand.InChannels)
		want, operands[0] = alone(t, r, *expand, in, false)
	}
	want, operands[1] = alone(t, r, middle, want, false)
	size := len(want)
	switch channels, pixels := middle.OutChannels, middle.H.Out*middle.W.Out; r.IntN(4) {
	case 0, 1:
		project = new(pointwise(middle, 1+r.IntN(20)))
		want, operands[2] = alone(t, r, *project, want, true)
		size = len(want)
	case 2:
		means = make([]float32, middle.Batch*channels)
		for i, x := range want {
			means[i/channels/pixels*channels+i%channels] += x / float32(pixels)
		}
	}
	p := conv.NewBottleneck(expand, middle, project)
	agree(t, r, middle, slices.Concat(want, means), 3e-4, func(team *pool.Team, out []float32) {
		if means == nil {
			p.Run(team, out, nil, in, &operands)
		} else {
			p.Run(team, out[:size], out[size:], in, &operands)
		}
	})
}

func TestGated(t *testing.T) {
	gemmtest.EachISA(t, func(t *testing.T, isa simd.ISA, r *rand.Rand) {
		for _, sizes := range [][3]int{{3, 5, 70}, {9, 33, 7}, {24, 20, 67}, {7, 200, 130}, {15, 900, 30}} {
			s := square(isa, 2, sizes[0], 1, 1, sizes[1], sizes[2], 1)
			in, gates := gemmtest.Random(t, r, s.InPixels()*s.InChannels), gemmtest.Random(t, r, 2*s.InChannels)
			gated := make([]float32, len(in))
			for i, x := range in {
				gated[i] = x * gates[i/(len(in)/2)*s.InChannels+i%s.InChannels]
			}
			want, o := alone(t, r, s, gated, true)
			p := conv.NewGated(s)
			agree(t, r, s, want, gemmtest.Tolerance(s.InChannels), func(team *pool.Team, out []float32) {
				p.Run(team, out, in, gates, o.Filter, &o.Epilogue)
			})
		}
	})
}

func TestDepthwiseActivationsAtTheExtremes(t *testing.T) {
	gemmtest.EachISA(t, func(t *testing.T, isa simd.ISA, _ *rand.Rand) {
		in := []float32{-3e38, -1e10, -200, -88.5, -87, -20, -3, -1e-20, 0, 1e-20, 3, 20, 88.5, 200, 1e10, 3e38}
		for _, activation := range []func(dst, src []float32){vec.Swish, vec.HardSwish} {
			got, want := make([]float32, len(in)), make([]float32, len(in))
			activation(want, in)
			conv.NewDepthwise(square(isa, 1, 1, 1, 1, 16, 16, 16)).Run(pool.NewTeam(1), got, in,
				slices.Repeat([]float32{1}, 16), &gemm.Epilogue{Activation: activation})
			for i := range in {
				gemmtest.Compare(t, in[i], got[i:][:1], want[i:][:1], 1e-7+4e-7*float64(max(want[i], 0)))
			}
		}
	})
}
