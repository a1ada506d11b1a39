package conv

import (
	"github.com/tenon-ml/tenon/internal/pool"
	"github.com/tenon-ml/tenon/internal/simd/gemm"
	"github.com/tenon-ml/tenon/internal/simd/vec"
)

const (
	// sumPixels is how many pixels one product sums, which keeps their gradients in the nearest cache.
	sumPixels = 128
	// The pixels are cut into at most mostParts parts, with sums of their own that together have at most partFloats.
	mostParts, partFloats = 16, 512 << 10
	leastPartWork         = 1 << 20
)

// FilterGradient is the gradient of a convolution with respect to its filter. It reads the input in place as [Direct]
// does, with the tables swapped: a row of the product is an element of the window, and its depth runs over pixels.
type FilterGradient struct {
	forward  *Direct
	elements []int // Where each element of a group's window is, from the corner.
	corners  []int // Of each pixel's window.
	parts    int   // Depends on the shape alone, and so the results do too.

	rowBlocks int
	sums      []float32 // Of the parts after the first.
	body      func(member, task int)
	job
}

// NewFilterGradient plans the gradient of the convolution of a shape that IsCompact.
func NewFilterGradient(s Shape) *FilterGradient {
	p := &FilterGradient{forward: NewDirect(s)}
	taps := p.forward.taps
	if p.corners = p.forward.starts; s.IsPointwise() {
		taps, p.corners = []int{0}, grid([]int{s.OutPixels()}, []int{s.InChannels})
	}
	for _, tap := range taps {
		for i := range p.forward.layout.Depth / len(taps) {
			p.elements = append(p.elements, tap+i)
		}
	}
	p.parts = 1
	for 2*p.parts <= min(mostParts, partFloats/s.FilterLen(), s.OutPixels()*s.FilterLen()/leastPartWork,
		s.OutPixels()/sumPixels) {
		p.parts *= 2
	}
	p.body = p.task
	return p
}

// Run fills filter from the forward input and the gradient of the output. It uses all of the team's scratch memory.
func (p *FilterGradient) Run(team *pool.Team, filter, in, out []float32) {
	s, size := &p.forward.Shape, p.forward.FilterLen()
	p.job, p.forward.in, p.sums = job{team: team, out: out, filter: filter}, in, team.Shared((p.parts-1)*size)
	p.rowBlocks = min(ceilDiv(gemm.Shares(s.OutPixels()*size, team.Size()), p.parts*s.Groups),
		ceilDiv(len(p.elements), 16*gemm.TileRows), 4*team.Size())
	team.For(p.parts*s.Groups*p.rowBlocks, p.body)
	for part := range p.parts - 1 {
		vec.Add.Vectors(filter[:size], filter, p.sums[part*size:])
	}
	p.job, p.forward.in, p.sums = job{}, nil, nil
}

func (p *FilterGradient) task(member, task int) {
	s := &p.forward.Shape
	part, group := task/p.rowBlocks/s.Groups, task/p.rowBlocks%s.Groups
	rows := gemm.Part(len(p.elements), gemm.TileRows, p.rowBlocks, task%p.rowBlocks)
	sums := p.filter
	if part > 0 {
		sums = p.sums[(part-1)*s.FilterLen():]
	}
	pixels := gemm.Part(s.OutPixels(), 1, p.parts, part)
	for from := pixels.From; from < pixels.To && !p.team.Stopped(); from += sumPixels {
		band := gemm.Range{From: from, To: min(from+sumPixels, pixels.To)}
		p.addBand(member, gemm.Output{Data: sums, Stride: s.OutChannels, Accumulate: from > pixels.From}, group, rows, band)
	}
}

// addBand sums some rows of a group's gradient over a band of pixels.
func (p *FilterGradient) addBand(member int, sums gemm.Output, group int, rows, band gemm.Range) {
	s, width := &p.forward.Shape, gemm.PanelWidth(p.forward.ISA)
	left := gemm.Left{Data: p.forward.in, Starts: p.elements, Taps: p.corners[band.From:band.To]}
	panelFloats, paddedFloats := sumPixels*width, 0
	if s.padded() {
		left.Origin = p.corners[band.From]
		paddedFloats = p.corners[band.To-1] + p.forward.window - left.Origin
	}
	scratch := p.team.Scratch(member, panelFloats+paddedFloats)
	if paddedFloats > 0 {
		left.Data = scratch[panelFloats:]
		p.forward.pad(left.Data, p.forward.in, left.Origin)
	}
	left.Data = left.Data[group*(s.InChannels/s.Groups):]
	filters, all := s.OutChannels/s.Groups, sums.Data
	for column, end := group*filters, (group+1)*filters; column < end; column += width {
		n := min(width, end-column)
		right := gemm.Right{
			Data: p.out[band.From*s.OutChannels+column:], Depth: band.Len(), Columns: n, Stride: s.OutChannels,
		}
		if s.OutChannels > width && rows.Len() > 3*gemm.TileRows { // Strided rows crowd into a few sets of the cache.
			gemm.CopyRows(scratch, n, right.Data, right.Stride, right.Depth, n)
			right.Data, right.Stride = scratch, n
		}
		sums.Data = all[column:]
		gemm.Block(s.ISA, &sums, &left, &right, &gemm.Epilogue{}, rows, gemm.Range{To: n})
	}
}
