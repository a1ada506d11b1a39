package signal

import (
	"strings"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/fuzztest"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/ops/opstest"
	"github.com/tenon-ml/tenon/status"
)

func sawtooth(shape ...int) *dense.Tensor {
	values := make([]float32, dense.Shape(shape).Len())
	for i := range values {
		values[i] = float32(i*7%11-5) / 8
	}
	return dense.Of(values, shape...)
}

func TestRealTransformsCropAndComeBack(t *testing.T) {
	h, x := opstest.New(t, Register), sawtooth(9, 5, 12, 70)
	for op, lengths := range map[string][]int32{"RFFT": {64}, "RFFT2D": {11, 67}, "RFFT3D": {3, 12, 70}} {
		got := h.Run("I"+op, nil, h.Run(op, nil, x, dense.Vector(lengths...))[0], dense.Vector(lengths...))[0]
		opstest.Close(t, got, crop(nil, x, got.Shape()), 1e-5)
	}
	opstest.Equal(t, h.Run("IRFFT", nil, dense.Vector[complex64](1+1i, 2+1i, 3+5i, 9), dense.Vector[int32](4))[0],
		dense.Vector[float32](2, -1, 0, 0))
	opstest.Equal(t, h.Run("RFFT", nil, sawtooth(0), dense.Vector[int32](2))[0], dense.Vector[complex64](0, 0))
	h.Fails(status.InvalidArgument, "RFFT", nil, x, dense.Vector[int32](71))
	h.Fails(status.InvalidArgument, "RFFT", nil, x, dense.Vector[int32](-1))
}

// The expected values are those of TensorFlow 2.19.
func TestSpectrogramAndCepstrum(t *testing.T) {
	h := opstest.New(t, Register)
	power := h.Run("AudioSpectrogram", ops.Attrs{"window_size": 12, "stride": 8, "magnitude_squared": true},
		sawtooth(20, 2))
	want := dense.Vector[float32](0, 0.2517108, 0.4446745, 7.89e-05, 1.0337741, 2.079197, 1.4596527, 0.488765, 0)
	opstest.Close(t, dense.Vector(dense.Data[float32](power[0])[27:]...), want, 1e-6)
	spectrum := dense.Of([]float32{1, 4, 9, 2, 5, 0, 7, 3, 8}, 1, 1, 9)
	attrs := ops.Attrs{"filterbank_channel_count": 5, "dct_coefficient_count": 3}
	opstest.Close(t, h.Run("Mfcc", attrs, spectrum, dense.Scalar[int32](8000))[0],
		dense.Of([]float32{2.2268114, -0.96231294, -0.55299777}, 1, 1, 3), 1e-6)
	h.Fails(status.InvalidArgument, "Mfcc", attrs, spectrum, dense.Scalar[int32](4000))
}

const stereo = "RIFF,\x00\x00\x00WAVEfmt \x10\x00\x00\x00\x01\x00\x02\x00@\x1f\x00\x00\x00}\x00\x00\x04\x00\x10\x00" +
	"data\x08\x00\x00\x00\x00@\x00\x80\xff\x7f\x03\x00"

func TestWav(t *testing.T) {
	h, rate := opstest.New(t, Register), dense.Scalar[int32](8000)
	opstest.Equal(t, h.Run("EncodeWav", nil, dense.Of([]float32{0.5, -1, 2, 1e-4}, 2, 2), rate)[0],
		dense.Scalar(stereo))
	const top, low = 32767.0 / 32768, 3.0 / 32768
	const mono = "fmt \x10\x00\x00\x00\x01\x00\x01\x00\xa0\x0f\x00\x00@\x1f\x00\x00\x02\x00\x10\x00"
	for _, file := range []string{
		stereo, strings.Replace(stereo, "data", "LIST\x01\x00\x00\x00a\x00data", 1),
		strings.Replace(stereo, "data", mono+"data", 1), strings.Replace(stereo, "data\x08", "data\x0a", 1),
		stereo + "LIST\x09\x00\x00\x00cut",
	} {
		out := h.Run("DecodeWav", ops.Attrs{"desired_channels": 3, "desired_samples": 3}, dense.Scalar(file))
		opstest.Equal(t, out[0], dense.Of([]float32{0.5, -1, -1, top, low, low, 0, 0, 0}, 3, 3))
		opstest.Equal(t, out[1], rate)
	}
	h.Fails(status.InvalidArgument, "DecodeWav", nil, dense.Scalar(stereo+stereo[strings.Index(stereo, "data"):]))
	for n := range len(stereo) {
		h.Fails(status.InvalidArgument, "DecodeWav", nil, dense.Scalar(stereo[:n]))
	}
}

func FuzzWav(f *testing.F) {
	f.Add(stereo)
	f.Fuzz(func(t *testing.T, file string) {
		h, contents := opstest.New(t, Register), dense.Scalar(file)
		fuzztest.Check(t, fuzztest.Budget(len(file)), func() error {
			k, err := h.Build("DecodeWav", nil, contents)
			if err == nil {
				_, err = ops.Eval(k, h.Env, h.Team, contents)
			}
			return err
		})
	})
}

func BenchmarkAudio(b *testing.B) {
	b.Run("RFFT", func(b *testing.B) {
		opstest.New(b, Register).Bench(b, "RFFT", nil, []*dense.Tensor{sawtooth(96, 512), dense.Vector[int32](512)}, 1)
	})
	b.Run("AudioSpectrogram", func(b *testing.B) {
		attrs := ops.Attrs{"window_size": 480, "stride": 160}
		opstest.New(b, Register).Bench(b, "AudioSpectrogram", attrs, []*dense.Tensor{sawtooth(16000, 1)})
	})
}
