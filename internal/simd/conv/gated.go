package conv

import (
	"github.com/tenon-ml/tenon/internal/pool"
	"github.com/tenon-ml/tenon/internal/simd"
	"github.com/tenon-ml/tenon/internal/simd/gemm"
	"github.com/tenon-ml/tenon/internal/simd/vec"
)

// Gated is a pointwise convolution of images whose channels are first multiplied by a gate for each image. A task
// multiplies its own copy of whichever is much the smaller: the weights or the pixels.
type Gated struct {
	Shape
	layout gemm.Layout
	pixels int // In an image.

	threads int
	split   gemm.Split
	body    func(member, task int)
	gates   []float32
	job
}

// NewGated plans a convolution of one group, whose shape IsPointwise.
func NewGated(s Shape) *Gated {
	p := &Gated{Shape: s, layout: gemm.RowMajor(s.ISA, s.InChannels, s.OutChannels), pixels: s.OutPixels() / s.Batch}
	if p.body = p.gatePixels; p.pixels >= 8*s.OutChannels {
		p.body = p.gateWeights
	}
	return p
}

// Layout returns the form in which Run takes the filter.
func (p *Gated) Layout() gemm.Layout { return p.layout }

// Run computes the whole output. It uses the scratch memory of the team's members, but not their shared memory.
func (p *Gated) Run(team *pool.Team, out, in, gates, packed []float32, e *gemm.Epilogue) {
	if p.threads != team.Size() {
		p.threads = team.Size()
		p.split = gemm.NewSplit(p.Batch, p.pixels, p.InChannels, p.InChannels, p.OutChannels,
			gemm.PanelWidth(p.ISA), p.threads)
	}
	p.job, p.gates = job{team, out, in, packed, *e}, gates
	team.For(p.split.Tasks, p.body)
	p.job, p.gates = job{}, nil
}

func (p *Gated) gateWeights(member, task int) {
	image, rows, columns := p.split.Task(task)
	depth, width := p.InChannels, gemm.PanelWidth(p.ISA)
	gated := p.team.Scratch(member, depth*p.OutChannels)
	for column := columns.From; column < columns.To; column += width {
		from, to := column*depth, min(column+width, columns.To)*depth
		vec.Mul.MatrixColumn(gated[from:to], p.filter[from:to], p.gates[image*depth:][:depth])
	}
	first := image*p.pixels + rows.From
	p.multiply(p.in[first*depth:], gated, first, rows.Len(), columns)
}

func (p *Gated) gatePixels(member, task int) {
	image, rows, columns := p.split.Task(task)
	depth := p.InChannels
	bands := ceilDiv(rows.Len(), max(simd.FitCache(2*bandFloats)/depth, 16*gemm.TileRows))
	for i := range bands {
		band := gemm.Part(rows.Len(), gemm.TileRows, bands, i)
		first, gated := image*p.pixels+rows.From+band.From, p.team.Scratch(member, band.Len()*depth)
		vec.Mul.MatrixRow(gated, p.in[first*depth:][:len(gated)], p.gates[image*depth:][:depth])
		p.multiply(gated, p.filter, first, band.Len(), columns)
	}
}

// multiply computes some pixels from the first on, whose inputs begin left.
func (p *Gated) multiply(left, packed []float32, first, pixels int, columns gemm.Range) {
	start := first * p.OutChannels
	weights, e := p.layout.Matrix(packed, 0), p.epilogue.Skip(start, 0)
	gemm.Block(p.ISA, &gemm.Output{Data: p.out[start:], Stride: p.OutChannels},
		&gemm.Left{Data: left, Stride: p.InChannels}, &weights, &e, gemm.Range{To: pixels}, columns)
}
