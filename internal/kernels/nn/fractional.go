package nn

import (
	"math"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/philox"
	"github.com/tenon-ml/tenon/status"
)

// fractional is a pool whose windows are of two sizes, in a random order (Graham, 2014).
type fractional struct {
	average, overlapping, pseudoRandom bool
}

func fractionalPool(n *ops.Node) ops.Kernel {
	f := fractional{n.Op() == "FractionalAvgPool", n.Bool("overlapping"), n.Bool("pseudo_random")}
	ratios, repeats := n.Floats("pooling_ratio"), n.Bool("deterministic")
	switch {
	case len(ratios) != 4 || !(min(ratios[0], ratios[1], ratios[2], ratios[3]) >= 1):
		n.Invalidf("pooling_ratio must be 4 numbers of at least 1, and is %v", ratios)
	case ratios[0] != 1 || ratios[3] != 1:
		n.Fail(status.Errorf(status.Unimplemented, "pooling across the batch or the channels is not supported"))
	case !repeats && (n.Int("seed") != 0 || n.Int("seed2") != 0):
		n.Invalidf("seed and seed2 must be 0 unless deterministic is set")
	}
	pool := ops.Choose(n, n.In[0], []dense.DType{dense.Float32, dense.Float64, dense.Int32, dense.Int64},
		poolWindows[float32], poolWindows[float64], poolWindows[int32], poolWindows[int64])
	shared := philox.NewShared(uint64(n.Int("seed")), uint64(n.Int("seed2")))
	start := shared.Reserve(0)
	return ops.Kernel{
		State: ops.ReadOnly,
		Shape: func(s *ops.Shapes) error {
			in, err := s.Dims(0, 4)
			out := in.Clone()
			for axis := 1; axis <= 2 && err == nil; axis++ {
				if in[axis] != dense.Unknown {
					out[axis] = min(int(float32(in[axis])/ratios[axis]), in[axis])
				}
				if s.SetDims(axis, dense.AddSizes(out[axis], 1)); out[axis] == 0 {
					err = ops.Invalidf("pooling_ratio %v leaves nothing of the shape %v", ratios, in)
				}
			}
			s.Set(0, out)
			return err
		},
		Run: func(c *ops.Call) error {
			stream := start
			if !repeats {
				stream = shared.Reserve(uint64(c.Out[1].Len() + c.Out[2].Len()))
			}
			for axis := 1; axis <= 2; axis++ {
				f.cut(dense.Data[int64](c.Out[axis]), c.In[0].Shape()[axis], &stream)
			}
			pool(f, c)
			return nil
		},
	}
}

// cut fills in the bounds of the windows along an axis, and moves the stream on.
func (f fractional) cut(bounds []int64, length int, stream *philox.Stream) {
	windows := len(bounds) - 1
	least := length / windows
	if bounds[0] = 0; f.pseudoRandom {
		ratio, block := float64(length)/float64(windows), stream.Next()
		// The offset's limit keeps the first and the last window within the two sizes.
		limit := min(float64(least+2)/ratio-1, float64(length+1-least)/ratio-float64(windows-1))
		offset := float64(philox.Float64(block[0], block[1]) * limit)
		for i := 1; i < windows; i++ {
			bounds[i] = int64(math.Ceil(ratio*(float64(i)+offset))) - 1
		}
		bounds[windows] = int64(length)
		return
	}
	sizes, words := bounds[1:], philox.Words{Stream: *stream}
	*stream = stream.Skipped(uint64(windows+3) / 4)
	for i := range sizes {
		if sizes[i] = int64(least); i < length%windows {
			sizes[i]++
		}
	}
	for i := range sizes {
		picked := i + int(uint64(words.Next())%uint64(windows-i))
		sizes[i], sizes[picked] = sizes[picked], sizes[i]
		sizes[i] += bounds[i]
	}
}

func poolWindows[T dense.Real](f fractional, c *ops.Call) {
	in, shape := dense.Data[T](c.In[0]), c.In[0].Shape()
	height, width, channels := shape[1], shape[2], shape[3]
	rows, columns := c.Out[1].Len()-1, c.Out[2].Len()-1
	window := func(axis, i int) (from, to int) {
		bounds := dense.Data[int64](c.Out[axis])
		if from, to = int(bounds[i]), int(bounds[i+1]); f.overlapping {
			to++
		}
		return from, min(to, shape[axis])
	}
	for i, out := 0, dense.Data[T](c.Out[0]); len(out) > 0; i, out = i+1, out[channels:] {
		top, bottom := window(1, i/columns%rows)
		left, right := window(2, i%columns)
		image, pixel, count := in[i/columns/rows*height*width*channels:], out[:channels], 0
		for y := top; y < bottom; y++ {
			for x := left; x < right; x++ {
				for k, value := range image[(y*width+x)*channels:][:channels] {
					switch {
					case count == 0:
						pixel[k] = value
					case f.average:
						pixel[k] += value
					default:
						pixel[k] = max(pixel[k], value)
					}
				}
				count++
			}
		}
		for k := 0; k < channels && f.average; k++ {
			pixel[k] /= T(max(count, 1))
		}
	}
}
