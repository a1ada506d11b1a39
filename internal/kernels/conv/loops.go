package conv

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/simd/conv"
	"github.com/tenon-ml/tenon/internal/simd/vec"
)

// loops are the plain loops of a dtype.
type loops struct {
	// row adds to the wanted tensor what one row of the filter contributes between two lines.
	row func(s *conv.Shape, wanted role, t *tensors, inLine, filterRow, outLine int)
	// transpose flips each of a run of matrices.
	transpose func(dst, src *dense.Tensor, rows, columns int)
}

func loopsFor(n *ops.Node) loops {
	return ops.Choose(n, n.Out[0], []dense.DType{dense.Float32, dense.Float64, dense.Int32},
		loops{addRowFloat32, transpose32}, loops{addRow[float64], transpose64}, loops{addRow[int32], transpose32})
}

// plainLoops computes by the definition. Its tasks are the parts of the wanted tensor that no other writes: lines of
// the output, whole images of the input, or rows of the filter.
func (k *convolution) plainLoops(s conv.Shape) computation {
	lines := s.OutPixels() / s.W.Out
	parts := [...]int{input: s.Batch, filter: s.D.Kernel * s.H.Kernel, output: lines}[k.wanted]
	var current *tensors
	body := func(c *ops.Call, lo, hi int) {
		from, to := lo*(lines/parts), hi*(lines/parts)
		if k.wanted == filter {
			from, to = 0, lines
		}
		for line := from; line < to && !c.Team.Stopped(); line++ {
			s.Window(line, func(inLine, filterRow int) {
				if k.wanted != filter || filterRow >= lo && filterRow < hi {
					k.loops.row(&s, k.wanted, current, inLine, filterRow, line)
				}
			})
		}
	}
	return func(c *ops.Call, t *tensors) {
		current = t
		t[k.wanted].Zero()
		c.For(parts, dense.MulSizes(s.OutPixels(), 4*s.FilterLen())/parts, body)
	}
}

// addRowFloat32 takes a depthwise filter one tap at a time, along the whole line.
func addRowFloat32(s *conv.Shape, wanted role, t *tensors, inLine, filterRow, outLine int) {
	channels := s.Groups
	if s.InChannels != channels || s.OutChannels != channels {
		addRow[float32](s, wanted, t, inLine, filterRow, outLine)
		return
	}
	a, b, steps := (wanted+1)%3, (wanted+2)%3, [3]int{input: s.W.Stride * channels, output: channels}
	for tap := range s.W.Kernel {
		if from, to := s.W.Outputs(tap); from < to {
			pixels := [3]int{inLine*s.W.In + s.W.Source(from, tap), filterRow*s.W.Kernel + tap, outLine*s.W.Out + from}
			start := func(r role) []float32 { return t.floats(r)[pixels[r]*channels:] }
			vec.AddProducts(start(wanted), start(a), start(b), to-from, channels,
				vec.RowSteps{Dst: steps[wanted], A: steps[a], B: steps[b]})
		}
	}
}

func addRow[T float32 | float64 | int32](s *conv.Shape, wanted role, t *tensors, inLine, filterRow, outLine int) {
	depth := s.InChannels / s.Groups
	ins, filters, outs := dense.Data[T](t[input]), dense.Data[T](t[filter]), dense.Data[T](t[output])
	for x := range s.W.Out {
		out := outs[(outLine*s.W.Out+x)*s.OutChannels:][:s.OutChannels]
		for tap, end := s.W.Taps(x); tap < end; tap++ {
			in := ins[(inLine*s.W.In+s.W.Source(x, tap))*s.InChannels:][:s.InChannels]
			weights := filters[(filterRow*s.W.Kernel+tap)*depth*s.OutChannels:][:depth*s.OutChannels]
			if s.Groups == s.InChannels && s.Groups == s.OutChannels {
				addElementwise([3][]T{in, weights, out}, wanted)
			} else {
				addPixel(in, weights, out, depth, wanted)
			}
		}
	}
}

// addElementwise adds to the wanted vector the product of the other two.
func addElementwise[T dense.Real](vectors [3][]T, wanted role) {
	sums := vectors[wanted]
	a, b := vectors[(wanted+1)%3][:len(sums)], vectors[(wanted+2)%3][:len(sums)]
	for i := range sums {
		sums[i] += a[i] * b[i]
	}
}

// addPixel does the work of one tap between two pixels.
func addPixel[T dense.Real](in, weights, out []T, depth int, wanted role) {
	filters := len(out) / (len(in) / depth)
	for channel, value := range in {
		first := channel / depth * filters
		w, o := weights[channel%depth*len(out)+first:][:filters], out[first:][:filters]
		switch wanted {
		case output:
			for i := range o {
				o[i] += value * w[i]
			}
		case filter:
			for i := range w {
				w[i] += value * o[i]
			}
		case input:
			for i := range w {
				value += w[i] * o[i]
			}
			in[channel] = value
		}
	}
}

func transpose32(dst, src *dense.Tensor, rows, columns int) {
	to, from := dense.Data[uint32](dst), dense.Data[uint32](src)
	for start := 0; start < len(to); start += rows * columns {
		vec.Transpose32(to[start:], rows, from[start:], columns, rows, columns)
	}
}

func transpose64(dst, src *dense.Tensor, rows, columns int) {
	to, from := dense.Data[uint64](dst), dense.Data[uint64](src)
	for start := 0; start < len(to); start += rows * columns {
		for row := range rows {
			for column, value := range from[start+row*columns:][:columns] {
				to[start+column*rows+row] = value
			}
		}
	}
}
