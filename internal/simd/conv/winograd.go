package conv

import (
	"github.com/tenon-ml/tenon/internal/pool"
	"github.com/tenon-ml/tenon/internal/simd"
	"github.com/tenon-ml/tenon/internal/simd/gemm"
)

const (
	minWinogradChannels = 16
	// maxWinogradFloats bounds a transformed filter, which is kept beside the plain one.
	maxWinogradFloats = 10 << 20
	// transformCost is how many multiplications take as long as transforming one element of a tile.
	transformCost = 20
)

// privateFilterFloats is the largest transformed filter that every task can afford to read whole.
const privateFilterFloats = 1 << 20

// A task aims to keep this many floats of tiles in its cache, and a team at most sharedFloats between phases.
const privateFloats, sharedFloats = 96 << 10, 2 << 20

func (s *Shape) suitsWinograd() bool {
	plain := func(a *Axis) bool { return a.Kernel == 3 && a.Stride == 1 && a.Dilation == 1 }
	return s.ISA != simd.Portable && s.D == Unit() && plain(&s.H) && plain(&s.W) && s.Groups == 1 &&
		min(s.InChannels, s.OutChannels) >= minWinogradChannels
}

// WinogradSize returns the size of the output tiles, 2 or 4, with which [Winograd] should clearly beat [Direct] on a
// shape, or 0 if there is none. The estimate takes the weights to come from main memory, as they do in a large model.
func (s *Shape) WinogradSize() int {
	if !s.suitsWinograd() {
		return 0
	}
	in, out := float64(s.InChannels), float64(s.OutChannels)
	fetch := float64(s.ISA.Traits().Lanes) // Fetching a weight takes as long as this many multiplications by it.
	best, least := 0, 0.8*9*(float64(s.OutPixels())+fetch)*in*out
	for _, size := range [...]int{2, 4} {
		positions, tiles := float64((size+2)*(size+2)), float64(s.Batch*ceilDiv(s.H.Out, size)*ceilDiv(s.W.Out, size))
		// Most of the fetching goes on during the multiplications.
		cost := positions * ((max(tiles, fetch)+fetch/4)*in*out + transformCost*tiles*(in+out))
		if cost < least && positions*in*out <= maxWinogradFloats {
			best, least = size, 0.9*cost // The larger tile must also pay for its memory.
		}
	}
	return best
}

// Winograd is a 3×3 convolution at stride 1 in fewer multiplications. It transforms tiles of the input, multiplies the
// channels at each position of a tile by a matrix of the transformed filter, and transforms the products back.
//
// Its rounding errors are a few times those of [Direct], and an infinite input turns its whole tile into NaN.
type Winograd struct {
	tiling
	form      WinogradForm
	positions int

	// With a small filter, each task takes a block of tiles through all three phases. Otherwise the team shares
	// a block, and cuts the products by position, so that each weight is fetched once.
	whole, inputs, products, outputs func(member, task int)
	tasks                            int
	shared                           block
}

// block is a run of tiles, with their transformed inputs and products as [position, tile, channel].
type block struct {
	tiles           gemm.Range
	in, out         []float32
	inStep, outStep int // Between positions.
}

// NewWinograd plans a convolution with tiles of size 2 or 4. It needs one group, and a vector's worth of channels.
func NewWinograd(s Shape, size int) *Winograd {
	if min(s.InChannels, s.OutChannels) < lanes(s.ISA) {
		panic("conv: too few channels for Winograd's method")
	}
	p := &Winograd{
		tiling: newTiling(s, size), form: WinogradForm{size, gemm.RowMajor(s.ISA, s.InChannels, s.OutChannels)},
		positions: (size + 2) * (size + 2),
	}
	p.whole = p.wholeBlock
	p.inputs = func(member, task int) { p.transformInputs(&p.shared, p.share(task), p.temporary(member)) }
	p.products = func(_, position int) { p.multiply(&p.shared, position) }
	p.outputs = func(member, task int) { p.transformOutputs(&p.shared, p.share(task), p.temporary(member)) }
	return p
}

// Form returns the form in which Run takes the filter.
func (p *Winograd) Form() WinogradForm { return p.form }

// Run computes the whole output. It uses all of the team's scratch memory.
func (p *Winograd) Run(team *pool.Team, out, in, transformed []float32, e *gemm.Epilogue) {
	p.begin(team, out, in, transformed, e)
	tiles, threads, tileFloats := p.tiles(), team.Size(), p.positions*(p.InChannels+p.OutChannels)
	if len(transformed) <= privateFilterFloats && tiles >= 2*gemm.TileRows*threads {
		height := max(simd.FitCache(privateFloats)/tileFloats, 4*gemm.TileRows) + gemm.TileRows/2
		p.tasks = ceilDiv(tiles, height*threads) * threads
		team.For(p.tasks, p.whole)
	} else {
		blocks := ceilDiv(tiles, max(sharedFloats/tileFloats, 8*gemm.TileRows))
		for i := 0; i < blocks && !team.Stopped(); i++ {
			part := gemm.Part(tiles, gemm.TileRows, blocks, i)
			p.shared, p.tasks = p.newBlock(part, team.Shared(p.blockFloats(part))), min(part.Len(), 2*threads)
			team.For(p.tasks, p.inputs)
			team.For(p.positions, p.products)
			team.For(p.tasks, p.outputs)
		}
	}
	p.job, p.shared = job{}, block{}
}

// positionStep is an odd number of cache lines, so that the positions of a tile fall in different sets.
func positionStep(floats int) int { return (ceilDiv(floats, 16) | 1) * 16 }

func (p *Winograd) blockFloats(tiles gemm.Range) int {
	return p.positions * (positionStep(tiles.Len()*p.InChannels) + positionStep(tiles.Len()*p.OutChannels))
}

func (p *Winograd) newBlock(tiles gemm.Range, memory []float32) block {
	in, out := positionStep(tiles.Len()*p.InChannels), positionStep(tiles.Len()*p.OutChannels)
	return block{tiles, memory[:p.positions*in], memory[p.positions*in:][:p.positions*out], in, out}
}

func (p *Winograd) temporary(member int) *float32 { return &p.team.Scratch(member, temporaryFloats)[0] }

// share returns a task's tiles of the shared block.
func (p *Winograd) share(task int) gemm.Range {
	part, first := gemm.Part(p.shared.tiles.Len(), 1, p.tasks, task), p.shared.tiles.From
	return gemm.Range{From: first + part.From, To: first + part.To}
}

func (p *Winograd) wholeBlock(member, task int) {
	tiles := gemm.Part(p.tiles(), 1, p.tasks, task)
	memory := p.team.Scratch(member, temporaryFloats+p.blockFloats(tiles))
	b := p.newBlock(tiles, memory[temporaryFloats:])
	p.transformInputs(&b, tiles, &memory[0])
	for position := range p.positions {
		p.multiply(&b, position)
	}
	p.transformOutputs(&b, tiles, &memory[0])
}

func (p *Winograd) multiply(b *block, position int) {
	weights := p.form.layout.Matrix(p.filter, position)
	gemm.Block(p.ISA, &gemm.Output{Data: b.out[position*b.outStep:], Stride: p.OutChannels},
		&gemm.Left{Data: b.in[position*b.inStep:], Stride: p.InChannels}, &weights, &gemm.Epilogue{},
		gemm.Range{To: b.tiles.Len()}, gemm.Range{To: p.OutChannels})
}

func (p *Winograd) transformInputs(b *block, tiles gemm.Range, temporary *float32) {
	c := p.inputCall(gemm.Range{To: p.InChannels}, b.inStep, temporary)
	for tile := tiles.From; tile < tiles.To; tile++ {
		p.transformInput(&c, tile, &b.in[(tile-b.tiles.From)*p.InChannels])
	}
}

func (p *Winograd) transformOutputs(b *block, tiles gemm.Range, temporary *float32) {
	c := p.outputCall(gemm.Range{To: p.OutChannels}, b.outStep, temporary)
	for tile := tiles.From; tile < tiles.To; tile++ {
		p.transformOutput(&c, tile, &b.out[(tile-b.tiles.From)*p.OutChannels])
		if activation := p.epilogue.Activation; activation != nil {
			_, y, x := p.place(tile)
			for row := range min(c.size, p.H.Out-y) {
				done := p.out[(c.corner+row*c.rowStep)/4:][:min(c.size, p.W.Out-x)*p.OutChannels]
				activation(done, done)
			}
		}
	}
}
