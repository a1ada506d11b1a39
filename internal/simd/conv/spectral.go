package conv

import (
	"github.com/tenon-ml/tenon/internal/pool"
	"github.com/tenon-ml/tenon/internal/simd/gemm"
	"github.com/tenon-ml/tenon/internal/simd/vec"
)

const (
	// spectralFloats is about how much of the transformed input a team keeps at a time.
	spectralFloats = 160 << 10
	// leastSpectral is the number of 3×3 filters from which their transforms no longer stay in a core's cache.
	leastSpectral = 16 << 10
	// spectralGroups is the most groups of tiles for which transforming the filter beats fetching its transform.
	spectralGroups = 2
)

// Spectral is [Winograd] with tiles of size 4, for filters too large to keep or to fetch in their transformed form,
// which is four times their size. It transforms the weights in registers as it multiplies, once for every four tiles.
type Spectral struct {
	tiling
	norms [maxSide * maxSide]float32 // What the kernel leaves out of each position's weights.

	// A block of tiles is transformed as [chunk, group, position, tile, channel].
	block                      gemm.Range
	spectrum                   []float32
	inputs, columns, activates func(member, task int)
}

// NewSpectral plans a convolution of one group, whose channels come in whole chunks and vectors.
func NewSpectral(s Shape) *Spectral {
	if !s.inWholeChunks() {
		panic("conv: the channels don't suit the spectral kernel")
	}
	p := &Spectral{tiling: newTiling(s, 4)}
	for i := range p.norms {
		p.norms[i] = float32(pointNorms[i/maxSide] * pointNorms[i%maxSide])
	}
	p.inputs, p.columns, p.activates = p.transformChunk, p.multiplyColumns, p.activate
	return p
}

func (s *Shape) inWholeChunks() bool {
	return s.InChannels%chunkChannels == 0 && s.OutChannels%spectralColumns == 0
}

// PrefersSpectral reports whether [Spectral] should be the fastest plan for a shape.
func (s *Shape) PrefersSpectral() bool {
	if !s.ISA.Traits().Spectral || !s.suitsWinograd() || !s.inWholeChunks() || s.InChannels*s.OutChannels < leastSpectral {
		return false
	}
	// A group of tiles takes as long as groupCost multiplications by each filter.
	const groupCost = 250
	groups := ceilDiv(s.Batch*ceilDiv(s.H.Out, 4)*ceilDiv(s.W.Out, 4), groupTiles)
	return groups*groupCost < 9*s.OutPixels() && (groups <= spectralGroups || s.WinogradSize() != 4)
}

// Layout returns the form in which Run takes the filter.
func (p *Spectral) Layout() SpectralLayout { return SpectralLayout{p.InChannels, p.OutChannels} }

// Run computes the whole output. It uses all of the team's scratch memory.
func (p *Spectral) Run(team *pool.Team, out, in, packed []float32, e *gemm.Epilogue) {
	_ = packed[p.FilterLen()-1]
	p.begin(team, out, in, packed, e)
	groups := min(max(spectralFloats/(groupFloats*p.InChannels), 1), chunksPerCall)
	blocks := ceilDiv(p.tiles(), groups*groupTiles)
	for i := 0; i < blocks && !team.Stopped(); i++ {
		p.block = gemm.Part(p.tiles(), groupTiles, blocks, i)
		p.spectrum = team.Shared(p.groups() * groupFloats * p.InChannels)
		team.For(p.InChannels/chunkChannels, p.inputs)
		team.For(p.OutChannels/spectralColumns, p.columns)
	}
	if e.Activation != nil {
		team.For(p.Batch*p.H.Out, p.activates)
	}
	p.job, p.spectrum = job{}, nil
}

func (p *Spectral) groups() int { return ceilDiv(p.block.Len(), groupTiles) }

// tileOffset returns where the first position of one of the block's tiles is, in units of its channels.
func (p *Spectral) tileOffset(tile int) int {
	tile -= p.block.From
	return tile/groupTiles*groupFloats + tile%groupTiles
}

func (p *Spectral) transformChunk(member, chunk int) {
	channels := gemm.Range{From: chunk * chunkChannels, To: (chunk + 1) * chunkChannels}
	c := p.inputCall(channels, groupTiles*chunkChannels, &p.team.Scratch(member, temporaryFloats)[0])
	for tile := p.block.From; tile < p.block.To; tile++ {
		p.transformInput(&c, tile, &p.spectrum[(chunk*p.groups()*groupFloats+p.tileOffset(tile))*chunkChannels])
	}
}

// multiplyColumns computes one vector of the block's output channels.
func (p *Spectral) multiplyColumns(member, vector int) {
	const groupSums, chunkWeights = groupFloats * spectralColumns, chunkChannels * 9 * spectralColumns
	groups, chunks := p.groups(), p.InChannels/chunkChannels
	memory := p.team.Scratch(member, temporaryFloats+groups*groupSums)
	sums := memory[temporaryFloats:]
	clear(sums)
	c := newSpectralCall(sums, groups)
	for chunk := 0; chunk < chunks; chunk += c.chunks {
		c.chunks = min(chunksPerCall/groups, chunks-chunk)
		c.weights = &p.filter[(vector*chunks+chunk)*chunkWeights]
		c.tiles = &p.spectrum[chunk*groups*groupFloats*chunkChannels]
		c.run(p.ISA)
	}
	for group := range groups {
		part := sums[group*groupSums:][:groupSums]
		vec.Mul.MatrixColumn(part, part, p.norms[:])
	}
	channels := gemm.Range{From: vector * spectralColumns, To: (vector + 1) * spectralColumns}
	output := p.outputCall(channels, groupTiles*spectralColumns, &memory[0])
	for tile := p.block.From; tile < p.block.To; tile++ {
		p.transformOutput(&output, tile, &sums[p.tileOffset(tile)*spectralColumns])
	}
}

func (p *Spectral) activate(_, line int) {
	length := p.W.Out * p.OutChannels
	p.epilogue.Activation(p.out[line*length:][:length], p.out[line*length:][:length])
}
