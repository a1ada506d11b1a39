package conv

import (
	"github.com/tenon-ml/tenon/internal/pool"
	"github.com/tenon-ml/tenon/internal/simd"
	"github.com/tenon-ml/tenon/internal/simd/gemm"
)

// job holds the operands of the run in progress, where the tasks of a plan can reach them.
type job struct {
	team            *pool.Team
	out, in, filter []float32
	epilogue        gemm.Epilogue
}

// Direct is a convolution as a product whose left operand is read in place: a table gives the corner of each pixel's
// window, and another the taps. If there is padding, each task first copies its band of the input between zeros.
type Direct struct {
	Shape
	Finite func() bool // That of the filter, as in gemm.Right.

	layout gemm.Layout
	frame  [3]Axis // D, H and W, with Out as the size of the padded input.
	starts []int
	taps   []int
	window int     // The distance from a corner to the end of its window.
	band   int     // The most pixels to pad at once.
	narrow *narrow // Nil unless it computes the blocks.

	threads int
	split   gemm.Split
	body    func(member, task int)
	job
}

// bandFloats is the size of padded input that a task aims for.
const bandFloats = 48 << 10

// NewDirect plans a convolution of a shape that IsCompact.
func NewDirect(s Shape) *Direct {
	depth, columns := s.Taps()*s.InChannels/s.Groups, s.OutChannels/s.Groups
	p := &Direct{Shape: s, frame: [3]Axis{s.D, s.H, s.W}, layout: gemm.Layout{
		ISA: s.ISA, Depth: depth, Columns: columns, DepthStride: s.OutChannels, ColumnStride: 1, MatrixStride: columns,
	}}
	if s.Groups == 1 { // Equal layouts share their packed weights.
		p.layout = gemm.RowMajor(s.ISA, depth, columns)
	}
	p.body = p.task
	if s.IsPointwise() {
		return p
	}
	for i := range p.frame {
		axis := &p.frame[i]
		size := axis.In
		if s.padded() {
			size = axis.reach()
		}
		axis.Out = size
	}
	pixel := s.InChannels
	line := p.frame[2].Out * pixel
	plane := p.frame[1].Out * line
	p.starts = grid([]int{s.Batch, s.D.Out, s.H.Out, s.W.Out},
		[]int{p.frame[0].Out * plane, s.D.Stride * plane, s.H.Stride * line, s.W.Stride * pixel})
	across := s.W.Kernel
	if s.W.Dilation == 1 && s.Groups == 1 { // A row of the window is one run, which matters most with few channels.
		across = 1
	}
	p.taps = grid([]int{s.D.Kernel, s.H.Kernel, across},
		[]int{s.D.Dilation * plane, s.H.Dilation * line, s.W.Dilation * pixel})
	p.window = (s.D.span()-1)*plane + (s.H.span()-1)*line + s.W.span()*pixel
	advance := max(p.starts[len(p.starts)-1]/len(p.starts), 1)
	p.band = ceilDiv(max(max(simd.FitCache(bandFloats), 4*p.window)/advance, 256), gemm.TileRows) * gemm.TileRows
	p.narrow = newNarrow(&s, p.taps)
	return p
}

// grid lists the offsets of the points of a grid in row-major order.
func grid(sizes, strides []int) []int {
	total := 1
	for _, size := range sizes {
		total *= size
	}
	offsets := make([]int, total)
	filled := 1
	for axis := len(sizes) - 1; axis >= 0; axis-- {
		for i := 1; i < sizes[axis]; i++ {
			for j, offset := range offsets[:filled] {
				offsets[i*filled+j] = offset + i*strides[axis]
			}
		}
		filled *= sizes[axis]
	}
	return offsets
}

// Layout returns the form in which Run takes the filter.
func (p *Direct) Layout() gemm.Layout { return p.layout }

// Run computes the whole output. It uses the scratch memory of the team's members, but not their shared memory.
func (p *Direct) Run(team *pool.Team, out, in, packed []float32, e *gemm.Epilogue) {
	if p.threads != team.Size() {
		p.threads = team.Size()
		p.split = gemm.NewSplit(p.Groups, p.OutPixels(), p.layout.Depth, p.InChannels/p.Groups, p.layout.Columns,
			gemm.PanelWidth(p.ISA), p.threads)
	}
	if p.narrow != nil {
		p.narrow.arrange(packed) // One panel is row-major.
	}
	p.job = job{team, out, in, packed, *e}
	team.For(p.split.Tasks, p.body)
	p.job = job{}
}

func (p *Direct) task(member, task int) {
	group, pixels, columns := p.split.Task(task)
	first := group * p.layout.Columns
	out := gemm.Output{Data: p.out[first:], Stride: p.OutChannels}
	weights, e := p.layout.Matrix(p.filter, group), p.epilogue.Skip(first, first)
	weights.Finite = p.Finite
	channel := group * (p.InChannels / p.Groups)
	left := gemm.Left{Data: p.in[channel:], Stride: p.InChannels, Starts: p.starts, Taps: p.taps}
	if !p.padded() {
		p.block(&out, &left, &weights, &e, pixels, columns)
		return
	}
	bands := ceilDiv(pixels.Len(), p.band)
	for i := range bands {
		band := gemm.Part(pixels.Len(), gemm.TileRows, bands, i)
		band.From, band.To = band.From+pixels.From, band.To+pixels.From
		left.Origin = p.starts[band.From]
		padded := p.team.Scratch(member, p.starts[band.To-1]+p.window-left.Origin)
		p.pad(padded, p.in, left.Origin)
		left.Data = padded[channel:]
		p.block(&out, &left, &weights, &e, band, columns)
	}
}

func (p *Direct) block(c *gemm.Output, a *gemm.Left, b *gemm.Right, e *gemm.Epilogue, pixels, columns gemm.Range) {
	if p.narrow != nil {
		p.narrow.block(c, a, e, pixels)
	} else {
		gemm.Block(p.ISA, c, a, b, e, pixels, columns)
	}
}

// pad fills dst with the part of the padded input that begins at a position.
func (p *Direct) pad(dst, in []float32, position int) {
	d, h, w := &p.frame[0], &p.frame[1], &p.frame[2]
	length, margin, data := w.Out*p.InChannels, w.Pad*p.InChannels, w.In*p.InChannels
	line, x := position/length, position%length
	image, z, y := line/h.Out/d.Out, line/h.Out%d.Out-d.Pad, line%h.Out-h.Pad
	for len(dst) > 0 {
		part := dst[:min(len(dst), length-x)]
		from, to := min(max(margin-x, 0), len(part)), min(max(margin+data-x, 0), len(part))
		if z < 0 || z >= d.In || y < 0 || y >= h.In || from == to {
			clear(part)
		} else {
			clear(part[:from])
			copy(part[from:to], in[((image*d.In+z)*h.In+y)*data+x+from-margin:][:to-from])
			clear(part[to:])
		}
		dst, x = dst[len(part):], 0
		if y++; y == h.Out-h.Pad {
			if y, z = -h.Pad, z+1; z == d.Out-d.Pad {
				z, image = -d.Pad, image+1
			}
		}
	}
}

// pixels returns the left operand whose rows are the windows of some pixels. If they are padded, it lies in spare.
func (p *Direct) pixels(in, spare []float32, pixels gemm.Range) gemm.Left {
	if p.starts == nil {
		return gemm.Left{Data: in[pixels.From*p.InChannels:], Stride: p.InChannels}
	}
	left := gemm.Left{Data: in, Starts: p.starts[pixels.From:], Taps: p.taps}
	if p.padded() {
		left.Origin = p.starts[pixels.From]
		left.Data = spare[:p.starts[pixels.To-1]+p.window-left.Origin]
		p.pad(left.Data, in, left.Origin)
	}
	return left
}
