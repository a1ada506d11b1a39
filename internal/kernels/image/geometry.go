package image

import (
	"math"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// sampling says where a resize takes its samples.
type sampling struct{ alignCorners, halfPixel bool }

func samplingOf(n *ops.Node) sampling {
	m := sampling{n.Bool("align_corners"), n.Has("half_pixel_centers") && n.Bool("half_pixel_centers")}
	if m.alignCorners && m.halfPixel {
		n.Invalidf("align_corners and half_pixel_centers can't both be true")
	}
	return m
}

// step is the distance in the source between neighbouring samples.
func (m sampling) step(in, out int) float32 {
	if m.alignCorners && in > 1 && out > 1 {
		return float32(in-1) / float32(out-1)
	}
	return float32(in) / float32(out)
}

// fused is a·b+c with the product unrounded. Positions are rounded in the very steps of TensorFlow's build, because
// the last bit can decide which pixel is read, or whether a sample lies inside the picture at all.
func fused(a, b, c float32) float32 { return float32(float64(a)*float64(b) + float64(c)) }

// position is where sample i lies in the source.
func (m sampling) position(i int, step float32) float32 {
	if m.halfPixel {
		return fused(float32(i)+0.5, step, -0.5)
	}
	return float32(float32(i) * step)
}

// nearest lists the source pixel of each of out samples.
func (m sampling) nearest(in, out int) []int {
	step, picks := m.step(in, out), make([]int, out)
	for i := range picks {
		at := float32(i)
		if m.halfPixel {
			at += 0.5
		}
		position := float64(at * step)
		if m.alignCorners {
			position = math.Round(position)
		}
		picks[i] = min(int(position), in-1)
	}
	return picks
}

// between is a sample that lies a fraction of the way from one source pixel to the next.
type between struct {
	low, high int
	fraction  float32
}

func betweenAt(position float32, size int) between {
	floor, ceil := math.Floor(float64(position)), math.Ceil(float64(position))
	return between{min(max(int(floor), 0), size-1), min(max(int(ceil), 0), size-1), position - float32(floor)}
}

// linear lists out samples of a bilinear resize.
func (m sampling) linear(in, out int) []between {
	step, samples := m.step(in, out), make([]between, out)
	for i := range samples {
		samples[i] = betweenAt(m.position(i, step), in)
	}
	return samples
}

// geometry is the sizes of a batch of pictures before and after a resize.
type geometry struct{ batch, inRows, inCols, outRows, outCols, channels int }

func geometryOf(in, out dense.Shape) geometry {
	return geometry{in[0], in[1], in[2], out[1], out[2], in[3]}
}

// pictures returns the shape of input i, a batch of pictures with at least one pixel.
func pictures(s *ops.Shapes, i int) (dense.Shape, error) {
	shape, err := s.Dims(i, 4)
	if err == nil && (shape[1] == 0 || shape[2] == 0) {
		err = ops.Invalidf("%s must have at least one row and one column, and has the shape %v", s.Name(i), shape)
	}
	return shape, err
}

// extent returns the positive height and width that input i holds, or Unknown.
func extent(s *ops.Shapes, i int) (rows, cols int, err error) {
	if !s.In(i).Compatible(dense.Shape{2}) {
		return 0, 0, ops.Invalidf("%s must hold a height and a width, and has the shape %v", s.Name(i), s.In(i))
	}
	size, ok := s.Ints(i)
	if !ok {
		return dense.Unknown, dense.Unknown, nil
	}
	if size[0] <= 0 || size[1] <= 0 {
		return 0, 0, ops.Invalidf("%s must be positive, and is %v", s.Name(i), size)
	}
	return size[0], size[1], nil
}

// resizing returns the kernel of an op that brings input 0 to the size in input 1. plan is called for a result that
// has elements and can be allocated.
func resizing(n *ops.Node, plan func(s *ops.Shapes, g geometry) (ops.Runner, error)) ops.Kernel {
	dtype := n.Out[0]
	return ops.Kernel{AnyRank: true, Shape: func(s *ops.Shapes) error {
		in, err := pictures(s, 0)
		if err != nil {
			return err
		}
		if in[3] == 0 {
			return ops.Invalidf("%s must have at least one channel, and has the shape %v", s.Name(0), in)
		}
		rows, cols, err := extent(s, 1)
		if err != nil {
			return err
		}
		out := dense.Shape{in[0], rows, cols, in[3]}
		s.Set(0, out)
		if !s.Binding() || in[0] == 0 {
			return nil
		}
		if err := checkTables(dtype, out); err != nil {
			return err
		}
		run, err := plan(s, geometryOf(in, out))
		s.Bind(run)
		return err
	}}
}

// checkTables returns an error unless there is room for a batch of pictures, and for tables of its rows and columns.
func checkTables(dtype dense.DType, shape dense.Shape) error {
	const bytesPerSample = 64
	if err := dense.CheckSize(dtype, shape); err != nil {
		return err
	}
	return dense.CheckSize(dense.Uint8, dense.Shape{shape[1] + shape[2], bytesPerSample})
}
