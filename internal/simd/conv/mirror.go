package conv

import (
	"unsafe"

	"github.com/tenon-ml/tenon/internal/simd/vec"
)

// Mirror returns the convolution that takes the output's gradient to the input's, with the filter that
// [Shape.MirrorFilter] makes. There is one only if no axis has a stride, or padding beyond its window.
func (s *Shape) Mirror() (Shape, bool) {
	mirror := *s
	mirror.InChannels, mirror.OutChannels = s.OutChannels, s.InChannels
	for _, a := range [...]*Axis{&mirror.D, &mirror.H, &mirror.W} {
		if a.In, a.Out, a.Pad = a.Out, a.In, a.span()-1-a.Pad; a.Stride != 1 || a.Pad < 0 {
			return Shape{}, false
		}
	}
	return mirror, true
}

// MirrorFilter reverses the window of a filter, and swaps the input and output channels of each group.
func (s *Shape) MirrorFilter(dst, filter []float32) {
	ins, outs, taps := s.InChannels/s.Groups, s.OutChannels/s.Groups, s.Taps()
	size := ins * s.OutChannels
	for tap := range taps {
		to, from := bitsOf(dst[tap*size:][:size]), bitsOf(filter[(taps-1-tap)*size:][:size])
		if ins == 1 && outs == 1 {
			copy(to, from)
			continue
		}
		for group := range s.Groups {
			vec.Transpose32(to[group*ins:], s.InChannels, from[group*outs:], s.OutChannels, ins, outs)
		}
	}
}

func bitsOf(s []float32) []uint32 {
	return unsafe.Slice((*uint32)(unsafe.Pointer(unsafe.SliceData(s))), len(s))
}

// Outputs returns the range of the outputs for which a tap falls inside the input.
func (a *Axis) Outputs(tap int) (from, to int) {
	return inside(a.Source(0, tap), a.Stride, a.Out, a.In)
}
