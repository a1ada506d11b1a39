// Package conv convolves channels-last float32 images, of up to three spatial dimensions.
//
// Each kind of convolution has a plan, which is made once for a [Shape], runs without allocating, and is for one
// goroutine at a time. Results don't depend on the number of threads. The assembly is generated with that of gemm.
package conv

import "github.com/tenon-ml/tenon/internal/simd"

// Axis is a spatial dimension. Output o reads the inputs o·Stride + k·Dilation - Pad for k < Kernel, and takes those
// outside [0, In) to be zero.
type Axis struct{ In, Out, Kernel, Stride, Dilation, Pad int }

// Unit returns the axis that stands for a dimension which an image lacks.
func Unit() Axis { return Axis{In: 1, Out: 1, Kernel: 1, Stride: 1, Dilation: 1} }

// span is the distance that a window covers.
func (a *Axis) span() int { return (a.Kernel-1)*a.Dilation + 1 }

// reach is the length of the padded input that the windows cover.
func (a *Axis) reach() int { return (a.Out-1)*a.Stride + a.span() }

// PadAfter returns how far the last window reaches beyond the input.
func (a *Axis) PadAfter() int { return max(a.reach()-a.Pad-a.In, 0) }

func (a *Axis) padded() bool { return a.Pad > 0 || a.reach() > a.In }

// Source returns the input that a tap of an output reads, which may be out of range.
func (a *Axis) Source(out, tap int) int { return out*a.Stride + tap*a.Dilation - a.Pad }

// Taps returns the range of an output's taps that fall inside the input.
func (a *Axis) Taps(out int) (from, to int) {
	return inside(a.Source(out, 0), a.Dilation, a.Kernel, a.In)
}

// inside returns the range of i < n for which first + i·step is in [0, size).
func inside(first, step, n, size int) (from, to int) {
	if first >= 0 && first+(n-1)*step < size {
		return 0, n
	}
	from = min(ceilDiv(max(-first, 0), step), n)
	return from, max(min(ceilDiv(max(size-first, 0), step), n), from)
}

// Shape describes a convolution of an input [Batch, D, H, W, InChannels] with a filter
// [D, H, W, InChannels/Groups, OutChannels]. The plans need every size to be positive.
type Shape struct {
	ISA                     simd.ISA
	Batch                   int
	D, H, W                 Axis
	InChannels, OutChannels int
	Groups                  int
}

// Taps returns the number of places in the filter's window.
func (s *Shape) Taps() int { return s.D.Kernel * s.H.Kernel * s.W.Kernel }

// InPixels returns the number of places in the whole batch of inputs.
func (s *Shape) InPixels() int { return s.Batch * s.D.In * s.H.In * s.W.In }

// OutPixels returns the number of places in the whole batch of outputs.
func (s *Shape) OutPixels() int { return s.Batch * s.D.Out * s.H.Out * s.W.Out }

// FilterLen returns the number of weights.
func (s *Shape) FilterLen() int { return s.Taps() * s.InChannels / s.Groups * s.OutChannels }

// IsDepthwise reports whether [Depthwise] takes the shape.
func (s *Shape) IsDepthwise() bool {
	repeatsLittle := s.OutChannels == s.InChannels || s.InPixels() <= 16*s.OutPixels()
	return s.Groups == s.InChannels && s.D == Unit() && repeatsLittle && s.W.Out <= maxLineTable/s.W.Kernel
}

// maxLineTable bounds the elements that a plan keeps for the windows of one line, which no tensor's size does.
const maxLineTable = 1 << 27

// HasShortLines reports whether [Transposed] takes the shape.
func (s *Shape) HasShortLines() bool { return s.W.Out <= maxLineTable/s.Taps()/s.InChannels }

// IsPointwise reports whether the convolution is a plain product of matrices.
func (s *Shape) IsPointwise() bool {
	return s.Taps() == 1 && s.OutPixels() == s.InPixels() && !s.padded()
}

// IsPlain reports whether there are no strides, dilations or padding along the height and the width.
func (s *Shape) IsPlain() bool {
	return !s.padded() && max(s.H.Stride, s.H.Dilation, s.W.Stride, s.W.Dilation) == 1
}

// IsCompact reports whether [Direct] and [FilterGradient] take the shape: padding must not dwarf the data.
func (s *Shape) IsCompact() bool {
	reach := float64(s.Batch) * float64(s.D.reach()) * float64(s.H.reach()) * float64(s.W.reach())
	return !s.padded() || reach <= 64*float64(s.InPixels()+s.OutPixels()+s.Taps())
}

func (s *Shape) padded() bool { return s.D.padded() || s.H.padded() || s.W.padded() }

// Window calls visit for each row of the filter that meets the input in a line of outputs. Lines run along W, and are
// counted through the whole batch.
func (s *Shape) Window(outLine int, visit func(inLine, filterRow int)) {
	y, z, image := outLine%s.H.Out, outLine/s.H.Out%s.D.Out, outLine/s.H.Out/s.D.Out
	top, bottom := s.H.Taps(y)
	for plane, back := s.D.Taps(z); plane < back; plane++ {
		for row := top; row < bottom; row++ {
			visit((image*s.D.In+s.D.Source(z, plane))*s.H.In+s.H.Source(y, row), plane*s.H.Kernel+row)
		}
	}
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
