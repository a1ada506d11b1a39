package signal

import (
	"math"
	"math/bits"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/simd/fft"
	"github.com/tenon-ml/tenon/internal/simd/vec"
)

// spectrogram works in float64, as TensorFlow does: models take the logarithm of bins far below the loudest.
func spectrogram(n *ops.Node) ops.Kernel {
	size, stride, squared := n.Int("window_size"), n.Int("stride"), n.Bool("magnitude_squared")
	if size < 2 || size > 1<<30 || stride < 1 {
		n.Invalidf("window_size must be in [2, 2^30] and stride positive, and they are %d and %d", size, stride)
		return ops.Kernel{}
	}
	length := 1 << bits.Len(uint(size-1))
	bins := length/2 + 1
	return ops.Kernel{Shape: func(s *ops.Shapes) error {
		in, err := s.Dims(0, 2)
		frames := min(in[0], 0)
		if in[0] >= size {
			frames = 1 + (in[0]-size)/stride
		}
		channels := in[1]
		if s.SetDims(0, channels, frames, bins); err != nil || !s.Binding() || frames*channels == 0 {
			return err
		}
		window := make([]float64, size)
		for i := range window {
			window[i] = 0.5 - 0.5*math.Cos(2*math.Pi*float64(i)/float64(size))
		}
		var scratch [][]float64 // For each thread.
		body := func(c *ops.Call, f *fft.Transform[float64], lo, hi int) {
			audio, lanes := dense.Data[float32](c.In[0]), min(channels*frames, fft.MaxLanes)
			if scratch[c.Member] == nil {
				scratch[c.Member] = make([]float64, lanes*(length+2*bins))
			}
			for ; lo < hi; lo += lanes {
				rows := min(lanes, hi-lo)
				windowed, spectra := scratch[c.Member], scratch[c.Member][lanes*length:][:rows*2*bins]
				for r := range rows {
					samples := audio[(lo+r)%frames*stride*channels+(lo+r)/frames:]
					for i, w := range window {
						windowed[r*length+i] = w * float64(samples[i*channels])
					}
				}
				f.Spectra(spectra, windowed, length)
				magnitudes(dense.Data[float32](c.Out[0])[lo*bins:][:rows*bins], spectra, squared)
			}
		}
		run := batched(fft.NewReal[float64], length, channels*frames, body)
		s.Bind(func(c *ops.Call) error {
			for len(scratch) < c.Team.Size() {
				scratch = append(scratch, nil)
			}
			run(c)
			return nil
		})
		return nil
	}}
}

func magnitudes(dst []float32, spectra []float64, squared bool) {
	for i := range dst {
		dst[i] = float32(spectra[2*i]*spectra[2*i] + spectra[2*i+1]*spectra[2*i+1])
	}
	if !squared {
		vec.Sqrt(dst, dst)
	}
}

// cepstrum turns power spectra into mel-frequency cepstral coefficients.
type cepstrum struct {
	low, high              float64 // In Hz.
	channels, coefficients int
}

func mfcc(n *ops.Node) ops.Kernel {
	m := cepstrum{
		low: float64(n.Float("lower_frequency_limit")), high: float64(n.Float("upper_frequency_limit")),
		channels: n.Int("filterbank_channel_count"), coefficients: n.Int("dct_coefficient_count"),
	}
	if !(0 <= m.low && m.low < m.high) {
		n.Invalidf("the frequency limits must ascend from 0 or more, and are %v and %v", m.low, m.high)
	}
	if m.coefficients < 1 || m.coefficients > m.channels {
		n.Invalidf("dct_coefficient_count must be from 1 to the %d channels, and is %d", m.channels, m.coefficients)
	}
	return ops.Kernel{Shape: func(s *ops.Shapes) error {
		if err := s.Ranks(3, 0); err != nil {
			return err
		}
		in := s.In(0)
		if s.SetDims(0, in[0], in[1], m.coefficients); !s.Binding() {
			return nil
		}
		rate, _ := s.Int(1)
		if rate < 1 || in[2] < 2 {
			return ops.Invalidf("there must be 2 bins or more and a positive sample rate, and are %d and %d",
				in[2], rate)
		}
		if in.Len() == 0 {
			return nil
		}
		run, err := m.plan(in[2], float64(rate))
		s.Bind(run)
		return err
	}}
}

func mel(hertz float64) float64 { return 1127 * math.Log1p(hertz/700) }

// share says that a bin lies on the falling side of one triangular filter, and the rising side of the next.
type share struct {
	bin, falling int // Filters count from 1, so that the first and the last bins need no special case.
	weight       float64
}

func (m cepstrum) plan(bins int, rate float64) (ops.Runner, error) {
	width := rate / 2 / float64(bins-1)
	if m.high/width >= float64(bins) {
		return nil, ops.Invalidf("upper_frequency_limit %v is beyond what the sample rate %v holds", m.high, rate)
	}
	table, err := dense.New(dense.Float64, dense.Shape{m.coefficients, m.channels})
	if err != nil {
		return nil, err
	}
	cosines, count := dense.Data[float64](table), float64(m.channels)
	for i := range cosines {
		cosines[i] = math.Sqrt(2/count) * math.Cos(math.Pi/count*float64(i/m.channels)*(float64(i%m.channels)+0.5))
	}
	var shares []share
	for bin := int(1.5 + m.low/width); bin <= int(m.high/width); bin++ {
		place := (mel(float64(bin)*width) - mel(m.low)) / (mel(m.high) - mel(m.low)) * (count + 1)
		falling := min(max(int(place), 0), m.channels)
		shares = append(shares, share{bin, falling, float64(falling+1) - place})
	}
	energies := make([]float64, m.channels+2)
	return func(c *ops.Call) error {
		power, out := dense.Data[float32](c.In[0]), dense.Data[float32](c.Out[0])
		for ; len(out) > 0; power, out = power[bins:], out[m.coefficients:] {
			clear(energies)
			for _, s := range shares {
				magnitude := math.Sqrt(float64(power[s.bin]))
				energies[s.falling] += magnitude * s.weight
				energies[s.falling+1] += magnitude * (1 - s.weight)
			}
			logs := energies[1 : m.channels+1]
			for i, energy := range logs {
				logs[i] = math.Log(max(energy, 1e-12))
			}
			for k := range m.coefficients {
				sum := 0.0
				for i, cosine := range cosines[k*m.channels:][:len(logs)] {
					sum += cosine * logs[i]
				}
				out[k] = float32(sum)
			}
		}
		return nil
	}, nil
}
