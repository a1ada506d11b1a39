package conv

import (
	"math"
	"reflect"

	"github.com/tenon-ml/tenon/internal/simd"
	"github.com/tenon-ml/tenon/internal/simd/gemm"
	"github.com/tenon-ml/tenon/internal/simd/vec"
)

const (
	stripPixels = 8
	// lineCallWork bounds the multiplications of one assembly call.
	lineCallWork = 1 << 20
)

// lineCall is the argument of a depthwise kernel, which computes lines in strips of adjacent outputs. Steps are in
// bytes.
type lineCall struct {
	input, filter        *float32
	inputRow, inputPixel int
	rowStep              int // Between the rows of a window.
	ring                 int // The size of the input, if its rows go round.
	pixelStep            int // In the output and the filter.
	lastVector           int // Where the last vector of channels starts.

	// A kernel of width 1 takes each tap of a row as a segment. Others have one segment.
	width, stride           int
	segments                int
	segmentStep, columnStep int

	lines     *line
	lineCount int
	// A strip is its first column in the input, its number of outputs, and for each segment the bits of the columns
	// to read.
	strips     *int
	stripCount int

	output                 *float32
	ahead                  int      // If not zero, how far beyond a strip to prefetch the output.
	scale, shift, residual *float32 // Each may be nil.
	clamp                  int
	low, high              float32
	swish, hardSwish       *float32 // The constants of the activation to apply, if any.
	totals                 *float32 // Nil, or a pixel for each line, to add its outputs to. No vectors may overlap.
}

// line is the part of the window that is not padding, for one row of outputs.
type line struct {
	row, rows int // The first in the input, and how many.
	weights   int // The offset of their weights, in bytes.
	wrap      int // The input goes round after the row that is this far from the window's end.
}

// The constants are in the order that the generator of the assembly gives.
var (
	swishConstants = [...]float32{
		-math.Log2E, 1, -127, 128, 0x1.8p23 + 127,
		0.99999993, 0.69315297, 0.24015453, 0.055823604, 0.008992584, 0.0018762329, // 2ᶠ on [0, 1].
	}
	hardSwishConstants = [...]float32{3, 0, 6, 1.0 / 6}
)

func sameFunction(f, g func(dst, src []float32)) bool {
	return reflect.ValueOf(f).Pointer() == reflect.ValueOf(g).Pointer()
}

// InRegisters reports whether the depthwise kernels apply an activation themselves. It may be nil.
func InRegisters(activation func(dst, src []float32)) bool {
	return activation == nil || sameFunction(activation, vec.Swish) || sameFunction(activation, vec.HardSwish)
}

// lineTables drive the depthwise kernels over the images of one shape. They are safe for concurrent use.
type lineTables struct {
	Shape
	ringRows int // Row y of the input is stored as row y mod ringRows.
	call     lineCall
	lines    []line
	strips   []int
}

func newLineTables(s Shape, ringRows int) lineTables {
	t := lineTables{Shape: s, ringRows: ringRows, lines: make([]line, s.H.Out)}
	w, c, step := &s.W, &t.call, 1
	*c = lineCall{pixelStep: 4 * s.OutChannels, width: w.Kernel, stride: w.Stride, segments: 1}
	if !slides(w) {
		c.width, c.stride, c.segments, step = 1, 1, w.Kernel, w.Stride
	}
	t.strips = make([]int, 0, ceilDiv(w.Out, stripPixels)*(2+c.segments))
	for x := 0; x < w.Out; x += stripPixels {
		count := min(stripPixels, w.Out-x)
		t.strips = append(t.strips, w.Source(x, 0), count)
		for segment := range c.segments {
			from, to := inside(w.Source(x, segment), step, (count-1)*c.stride+c.width, w.In)
			t.strips = append(t.strips, 1<<to-1<<from)
		}
	}
	for y := range t.lines {
		if top, bottom := s.H.Taps(y); top < bottom {
			row, rows := s.H.Source(y, top)%ringRows, bottom-top
			t.lines[y] = line{row, rows, top * w.Kernel * c.pixelStep, rows + 1 - ceilDiv(ringRows-row, s.H.Dilation)}
		}
	}
	return t
}

// slides reports whether there is a kernel for the width and stride of a window.
func slides(w *Axis) bool {
	return w.Dilation == 1 && ((w.Kernel == 3 || w.Kernel == 5) && w.Stride <= 2 || w.Kernel == 7 && w.Stride == 1)
}

// lanes returns the channels in a vector of the depthwise and Winograd kernels.
func lanes(isa simd.ISA) int { return isa.Traits().Channels }

// lineJob is the work on some channels of one image. All but in begin with channel 0, and have every channel.
type lineJob struct {
	channels   gemm.Range
	in         []float32 // Begins with the first of the channels, and has inChannels for each pixel.
	inChannels int
	filter     []float32
	epilogue   *gemm.Epilogue // An activation that is not InRegisters needs all the channels.
	shared     bool           // The output may be in another core's cache.
}

// compute writes some rows to the start of out, where the residual begins too. totals is nil, or has a pixel for each
// of the rows, and gets their sums.
func (t *lineTables) compute(j *lineJob, out, totals []float32, rows gemm.Range) {
	e, w, first, channels := j.epilogue, &t.W, j.channels.From, j.channels.Len()
	length := w.Out * t.OutChannels
	_, _ = &out[rows.Len()*length-1], j.filter[t.Taps()*t.OutChannels-1] // Another task may be writing that output.
	_ = j.in[(t.ringRows*w.In-1)*j.inChannels+channels-1]
	e.Check(rows.Len()*length, t.OutChannels)
	isa := t.ISA
	for channels < lanes(isa) || totals != nil && channels&(lanes(isa)-1) != 0 {
		isa = isa.Traits().Narrower
	}
	c := t.call
	c.input, c.filter, c.lastVector = &j.in[0], &j.filter[first], 4*(channels-lanes(isa))
	c.inputPixel, c.inputRow = 4*j.inChannels, 4*j.inChannels*w.In
	c.rowStep, c.ring, c.columnStep = t.H.Dilation*c.inputRow, t.ringRows*c.inputRow, c.inputPixel
	if !slides(w) {
		c.segmentStep, c.columnStep = w.Dilation*c.inputPixel, w.Stride*c.inputPixel
	}
	if j.shared {
		c.ahead = stripPixels * c.pixelStep
	}
	activation := c.setEpilogue(e, first)
	for y := 0; totals != nil && y < rows.Len(); y++ {
		clear(totals[y*t.OutChannels:][first:j.channels.To])
	}
	strips, stripsPerCall := ceilDiv(w.Out, stripPixels), max(lineCallWork/(stripPixels*t.Taps()*channels), 1)
	linesPerCall := max(stripsPerCall/strips, 1)
	if activation != nil { // It should find the line in the nearest cache.
		linesPerCall = 1
	}
	for y := 0; y < rows.Len(); y += linesPerCall {
		c.lines, c.lineCount = &t.lines[rows.From+y], min(linesPerCall, rows.Len()-y)
		c.totals = optional(totals, y*t.OutChannels+first)
		for strip := 0; strip < strips; strip += stripsPerCall {
			start := y*length + strip*stripPixels*t.OutChannels + first
			c.strips, c.stripCount = &t.strips[strip*(2+c.segments)], min(stripsPerCall, strips-strip)
			c.output, c.residual = &out[start], optional(e.Residual, start)
			c.run(isa)
		}
		if activation != nil {
			activation(out[y*length:][:length], out[y*length:][:length])
		}
	}
}

// setEpilogue returns the activation if it is left to the caller.
func (c *lineCall) setEpilogue(e *gemm.Epilogue, channel int) func(dst, src []float32) {
	c.scale, c.shift, c.low, c.high = optional(e.Scale, channel), optional(e.Shift, channel), e.Low, e.High
	if e.Clamp {
		c.clamp = 1
	}
	switch {
	case e.Activation == nil:
	case sameFunction(e.Activation, vec.Swish):
		c.swish = &swishConstants[0]
	case sameFunction(e.Activation, vec.HardSwish):
		c.hardSwish = &hardSwishConstants[0]
	default:
		return e.Activation
	}
	return nil
}

func optional(s []float32, i int) *float32 {
	if len(s) == 0 {
		return nil
	}
	return &s[i]
}
