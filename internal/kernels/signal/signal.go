// Package signal holds the Fourier transforms and the audio ops.
package signal

import (
	"unsafe"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/simd/fft"
)

// Register adds the family's ops.
func Register(r *ops.Registry) {
	r.Add("FFT FFT2D FFT3D IFFT IFFT2D IFFT3D RFFT RFFT2D RFFT3D IRFFT IRFFT2D IRFFT3D", fourier)
	r.Add("AudioSpectrogram", spectrogram)
	r.Add("Mfcc", mfcc)
	r.Add("DecodeWav", decodeWav)
	r.Add("EncodeWav", encodeWav)
}

// parts returns the elements of a real tensor, or the real and imaginary parts of a complex one in turn.
func parts[F dense.Float](t *dense.Tensor) []F {
	memory := t.Bytes()
	return unsafe.Slice((*F)(unsafe.Pointer(unsafe.SliceData(memory))), len(memory)/int(unsafe.Sizeof(F(0))))
}

// batched returns a runner that shares sequences of n elements among threads, each with its own transform. It makes
// the tables at its first run, when the size of the output has vouched for n.
func batched[F dense.Float](
	newTransform func(n int) *fft.Transform[F], n, sequences int,
	body func(c *ops.Call, t *fft.Transform[F], lo, hi int),
) func(c *ops.Call) {
	var transforms []*fft.Transform[F]
	groups := func(c *ops.Call, lo, hi int) {
		body(c, transforms[c.Member], lo*fft.MaxLanes, min(hi*fft.MaxLanes, sequences))
	}
	return func(c *ops.Call) {
		if transforms == nil {
			transforms = append(transforms, newTransform(n))
		}
		for len(transforms) < c.Team.Size() {
			transforms = append(transforms, transforms[0].Clone())
		}
		c.For((sequences+fft.MaxLanes-1)/fft.MaxLanes, 16*n*fft.MaxLanes, groups)
	}
}
