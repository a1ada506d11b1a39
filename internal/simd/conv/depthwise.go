package conv

import (
	"github.com/tenon-ml/tenon/internal/pool"
	"github.com/tenon-ml/tenon/internal/simd"
	"github.com/tenon-ml/tenon/internal/simd/gemm"
)

const (
	stripPixels = 8
	// lineCallWork bounds the multiplications of one assembly call.
	lineCallWork = 1 << 20
	// depthwiseCost is how many multiplications of a GEMM take as long as one here.
	depthwiseCost = 4
)

// lineCall is the argument of a depthwise kernel, which computes strips of adjacent outputs. Steps are in bytes.
type lineCall struct {
	input, filter *float32 // At the first row of the window that is not padding.
	filterRows    int
	rowStep       int
	pixelStep     int
	lastVector    int // Where the last vector of channels starts.

	// A kernel of width 1 takes each tap of a row as a segment. Others have one segment.
	width, stride           int
	segments                int
	segmentStep, columnStep int

	// A strip is its offset in the input, its number of outputs, and for each segment the bits of the columns to read.
	strips     *int
	stripCount int

	output                 *float32
	scale, shift, residual *float32 // Each may be nil.
	clamp                  int
	low, high              float32
}

// Depthwise is a convolution that filters each channel on its own. It reads the filter in its plain form.
type Depthwise struct {
	Shape
	call          lineCall
	strips        []int
	stripsPerCall int

	tasks        int
	body, expand func(member, task int)
	expanded     []float32
	job
}

// NewDepthwise plans a convolution of a shape that IsDepthwise.
func NewDepthwise(s Shape) *Depthwise {
	p := &Depthwise{Shape: s}
	p.body, p.expand = p.task, p.repeatChannels
	for p.ISA != simd.Portable && s.OutChannels < lanes(p.ISA) {
		p.ISA = narrower(p.ISA)
	}
	w, pixel := &s.W, 4*s.OutChannels
	p.call = lineCall{
		rowStep: s.H.Dilation * w.In * pixel, pixelStep: pixel, lastVector: pixel - 4*lanes(p.ISA),
		width: w.Kernel, stride: w.Stride, segments: 1, columnStep: pixel,
	}
	step := 1
	if !slides(w) {
		c := &p.call
		c.width, c.stride, c.segments, c.segmentStep, c.columnStep = 1, 1, w.Kernel, w.Dilation*pixel, w.Stride*pixel
		step = w.Stride
	}
	p.strips = make([]int, 0, ceilDiv(w.Out, stripPixels)*(2+p.call.segments))
	for x := 0; x < w.Out; x += stripPixels {
		count := min(stripPixels, w.Out-x)
		p.strips = append(p.strips, w.Source(x, 0)*pixel, count)
		for segment := range p.call.segments {
			from, to := inside(w.Source(x, segment), step, (count-1)*p.call.stride+p.call.width, w.In)
			p.strips = append(p.strips, 1<<to-1<<from)
		}
	}
	p.stripsPerCall = max(lineCallWork/(stripPixels*s.FilterLen()), 1)
	return p
}

// slides reports whether there is a kernel for the width and stride of a window.
func slides(w *Axis) bool {
	return w.Dilation == 1 && ((w.Kernel == 3 || w.Kernel == 5) && w.Stride <= 2 || w.Kernel == 7 && w.Stride == 1)
}

func lanes(isa simd.ISA) int { return [...]int{simd.Portable: 1, simd.AVX2: 8, simd.AVX512: 16}[isa] }

func narrower(isa simd.ISA) simd.ISA {
	if isa == simd.AVX512 {
		return simd.AVX2
	}
	return simd.Portable
}

// Run computes the whole output. With more output channels than input channels, it uses the team's shared memory.
func (p *Depthwise) Run(team *pool.Team, out, in, filter []float32, e *gemm.Epilogue) {
	p.job = job{team, out, in, filter, *e}
	p.tasks = min(gemm.Shares(p.OutPixels()*p.FilterLen()*depthwiseCost, team.Size()), p.Batch*p.H.Out)
	if p.OutChannels > p.InChannels {
		p.expanded = team.Shared(p.InPixels() * p.OutChannels)
		team.For(p.tasks, p.expand)
		p.in, p.expanded = p.expanded, nil
	}
	team.For(p.tasks, p.body)
	p.job = job{}
}

// repeatChannels gives each output channel an input channel of its own.
func (p *Depthwise) repeatChannels(_, task int) {
	multiplier := p.OutChannels / p.InChannels
	part := gemm.Part(p.InPixels()*p.InChannels, 16, p.tasks, task)
	dst := p.expanded[part.From*multiplier:]
	for i, value := range p.in[part.From:part.To] {
		for j := range multiplier {
			dst[i*multiplier+j] = value
		}
	}
}

func (p *Depthwise) task(_, task int) {
	lines := gemm.Part(p.Batch*p.H.Out, 1, p.tasks, task)
	length, image := p.W.Out*p.OutChannels, p.H.In*p.W.In*p.OutChannels
	for line := lines.From; line < lines.To; line++ {
		e := p.epilogue.Skip(line*length, 0)
		p.Line(p.out[line*length:], p.in[line/p.H.Out*image:], 0, line%p.H.Out, p.filter, &e)
	}
}

// Line computes row y of one image into the start of out. in holds the image's rows from firstRow on, with as many
// channels as the output. It is serial, and safe for concurrent use.
func (p *Depthwise) Line(out, in []float32, firstRow, y int, filter []float32, e *gemm.Epilogue) {
	channels := p.OutChannels
	length, inLength := p.W.Out*channels, p.W.In*channels
	_, _ = out[length-1], filter[p.H.Kernel*p.W.Kernel*channels-1]
	e.Check(length, channels)
	c := p.call
	if top, bottom := p.H.Taps(y); top < bottom {
		_ = in[(p.H.Source(y, bottom-1)-firstRow+1)*inLength-1]
		c.input, c.filter = &in[(p.H.Source(y, top)-firstRow)*inLength], &filter[top*p.W.Kernel*channels]
		c.filterRows = bottom - top
	}
	c.scale, c.shift, c.low, c.high = optional(e.Scale, 0), optional(e.Shift, 0), e.Low, e.High
	if e.Clamp {
		c.clamp = 1
	}
	total := ceilDiv(p.W.Out, stripPixels)
	for strip := 0; strip < total; strip += p.stripsPerCall {
		start := strip * stripPixels * channels
		c.strips, c.stripCount = &p.strips[strip*(2+c.segments)], min(p.stripsPerCall, total-strip)
		c.output, c.residual = &out[start], optional(e.Residual, start)
		c.run(p.ISA)
		if e.Activation != nil {
			done := out[start:min(start+c.stripCount*stripPixels*channels, length)]
			e.Activation(done, done)
		}
	}
}

func optional(s []float32, i int) *float32 {
	if len(s) == 0 {
		return nil
	}
	return &s[i]
}
