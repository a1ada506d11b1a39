package conv

import (
	"github.com/tenon-ml/tenon/internal/pool"
	"github.com/tenon-ml/tenon/internal/simd/gemm"
	"github.com/tenon-ml/tenon/internal/simd/vec"
)

const (
	// stepPixels is about how many pixels are expanded at a time.
	stepPixels = 400
	// projectedFloats is about how much of the depthwise result is projected at a time.
	projectedFloats = 48 << 10
	// bandedWeights is the most weights that every band can afford to read.
	bandedWeights = 128 << 10
	// haloShare bounds the rows that are expanded twice, to one in so many.
	haloShare = 10
	// groupVectors is the width of a group of channels.
	groupVectors = 4
)

// Operands are what one convolution of a [Bottleneck] reads besides its input.
type Operands struct {
	Filter   []float32
	Epilogue gemm.Epilogue
}

// Bottleneck is a depthwise convolution with the convolution before it, which expands the channels, and the pointwise
// one after it, which projects them. Either may be missing. The expanded image never exists whole: a few rows of a
// group of channels are made at a time, in a ring.
//
// Large images are shared out by rows, and projected in bands. Small ones are shared out by groups, so that no row is
// expanded twice, and projected afterwards.
type Bottleneck struct {
	Expand, Project *Direct
	tables          lineTables
	group, groups   int // The channels in a group, and how many there are.
	step, band      int // Rows of the depthwise result.

	threads, tasks   int
	banded           bool
	byRows, byGroups func(member, task int)

	team                    *pool.Team
	out, in, middle, totals []float32
	operands                *[3]Operands
}

// CanBeBanded reports whether the shape can be the middle of a [Bottleneck], and is large enough to gain by it.
func (s *Shape) CanBeBanded() bool {
	return s.IsDepthwise() && s.InChannels == s.OutChannels && s.OutChannels%8 == 0 && s.H.In*s.W.In >= 36
}

// CanExpand reports whether the shape can be the start of a [Bottleneck]: it is pointwise, or a first layer.
func (s *Shape) CanExpand() bool {
	return s.Groups == 1 && s.D == Unit() && (s.IsPointwise() || s.InChannels < minWinogradChannels && s.IsCompact())
}

// NewBottleneck plans the three convolutions, of which expand and project may be nil.
func NewBottleneck(expand *Shape, depthwise Shape, project *Shape) *Bottleneck {
	p := &Bottleneck{group: depthwise.OutChannels, step: depthwise.H.Out}
	h, ringRows := &depthwise.H, depthwise.H.In
	if expand != nil {
		if p.Expand = NewDirect(*expand); expand.IsPointwise() {
			p.group = min(p.group, max(groupVectors*lanes(expand.ISA), gemm.PanelWidth(expand.ISA)))
		}
		p.step = ceilDiv(h.Out, ceilDiv(h.Out, ceilDiv(stepPixels, h.Stride*depthwise.W.In)))
		ringRows = min((p.step-1)*h.Stride+h.span(), h.In)
	}
	if project != nil {
		p.Project = NewDirect(*project)
		p.band = max(projectedFloats/(depthwise.W.Out*depthwise.OutChannels), ceilDiv(16*gemm.TileRows, depthwise.W.Out))
	}
	p.tables, p.groups = newLineTables(depthwise, ringRows), ceilDiv(depthwise.OutChannels, p.group)
	p.byRows, p.byGroups = p.rowsTask, p.groupsTask
	return p
}

func (p *Bottleneck) share(threads int) {
	t := &p.tables
	lines, work, weights := t.Batch*t.H.Out, t.OutPixels()*t.FilterLen()*depthwiseCost, 0
	for _, stage := range [...]*Direct{p.Expand, p.Project} {
		if stage != nil {
			work, weights = work+stage.OutPixels()*stage.FilterLen(), weights+stage.FilterLen()
		}
	}
	halo := max(t.H.span()-t.H.Stride, 0)
	if p.Expand == nil {
		halo = 0
	}
	// Few tasks waste few rows. A task looks for a cancellation by itself.
	p.threads, p.tasks = threads, min(gemm.Shares(work, threads), threads)
	each := ceilDiv(lines, p.tasks)
	wasted := (each*p.tasks-lines)*t.H.Stride + halo*(p.tasks-1)
	if t.Batch%p.tasks == 0 {
		wasted = 0
	}
	p.banded = p.Project != nil && weights <= bandedWeights && (wasted*haloShare <= lines*t.H.Stride || p.groups == 1)
}

// Run computes the whole output, and if means is not nil, which needs there to be no projection, the mean of each of
// its images. Only the projection may have a residual, and the depthwise activation must be InRegisters. Run uses all
// of the team's scratch memory.
func (p *Bottleneck) Run(team *pool.Team, out, means, in []float32, operands *[3]Operands) {
	if p.threads != team.Size() {
		p.share(team.Size())
	}
	t := &p.tables
	p.team, p.out, p.in, p.middle, p.operands = team, out, in, out, operands
	switch {
	case p.banded:
		team.For(p.tasks, p.byRows)
	case p.Project != nil:
		p.middle = team.Shared(t.OutPixels() * t.OutChannels)
		team.For(p.tasks, p.byGroups)
		p.Project.Run(team, out, p.middle, operands[2].Filter, &operands[2].Epilogue)
	case means != nil:
		p.totals = team.Shared(t.Batch * t.H.Out * t.OutChannels)
		team.For(p.tasks, p.byGroups)
		for image := range t.Batch {
			vec.SumColumns(means[image*t.OutChannels:][:t.OutChannels], p.totals[image*t.H.Out*t.OutChannels:],
				t.H.Out, t.OutChannels)
		}
		vec.Div.VectorScalar(means, means, float32(t.H.Out*t.W.Out))
	default:
		team.For(p.tasks, p.byGroups)
	}
	p.team, p.out, p.in, p.middle, p.totals, p.operands = nil, nil, nil, nil, nil, nil
}

// sizes returns the floats of a ring, and of the padded input that fills it.
func (p *Bottleneck) sizes() (ring, padded int) {
	if p.Expand == nil {
		return 0, 0
	}
	ring = positionStep(p.tables.ringRows * p.tables.W.In * p.group)
	if p.Expand.padded() {
		padded = p.Expand.starts[p.tables.ringRows*p.tables.W.In-1] + p.Expand.window
	}
	return ring, padded
}

// rowsTask takes its rows through all three convolutions, a band at a time.
func (p *Bottleneck) rowsTask(member, task int) {
	t := &p.tables
	ring, padded := p.sizes()
	bandFloats := positionStep(min(p.band, t.H.Out) * t.W.Out * t.OutChannels)
	memory := p.team.Scratch(member, bandFloats+p.groups*ring+padded)
	middle, rings, spare := memory[:bandFloats], memory[bandFloats:], memory[bandFloats+p.groups*ring:]
	weights, columns := p.Project.layout.Matrix(p.operands[2].Filter, 0), p.Project.OutChannels
	for lines := gemm.Part(t.Batch*t.H.Out, 1, p.tasks, task); lines.Len() > 0; {
		image, rows := cut(&lines, t.H.Out)
		bands, expanded := ceilDiv(rows.Len(), p.band), 0
		for i := 0; i < bands && !p.team.Stopped(); i++ {
			band, before := gemm.Part(rows.Len(), 1, bands, i), expanded
			band.From, band.To = band.From+rows.From, band.To+rows.From
			for group := range p.groups {
				s := sweep{image: image, group: group, expanded: before, ring: rings[group*ring:][:ring], spare: spare}
				p.sweep(&s, middle, nil, band)
				expanded = s.expanded
			}
			start := (image*t.H.Out + band.From) * t.W.Out * columns
			e := p.operands[2].Epilogue.Skip(start, 0)
			gemm.Block(t.ISA, &gemm.Output{Data: p.out[start:], Stride: columns},
				&gemm.Left{Data: middle, Stride: t.OutChannels}, &weights, &e,
				gemm.Range{To: band.Len() * t.W.Out}, gemm.Range{To: columns})
		}
	}
}

// groupsTask computes an equal part of the depthwise result, whose rows are counted through groups and then images.
func (p *Bottleneck) groupsTask(member, task int) {
	t := &p.tables
	ring, padded := p.sizes()
	memory := p.team.Scratch(member, ring+padded)
	for lines := (gemm.Range{From: p.groupLine(task), To: p.groupLine(task + 1)}); lines.Len() > 0; {
		plane, rows := cut(&lines, t.H.Out)
		s := sweep{image: plane / p.groups, group: plane % p.groups, ring: memory[:ring], spare: memory[ring:]}
		line, totals := s.image*t.H.Out+rows.From, p.totals
		if totals != nil {
			totals = totals[line*t.OutChannels:]
		}
		if p.sweep(&s, p.middle[line*t.W.Out*t.OutChannels:], totals, rows); p.team.Stopped() {
			return
		}
	}
}

// groupLine returns the first line of a task. The last group's lines may be lighter than the others.
func (p *Bottleneck) groupLine(task int) int {
	t := &p.tables
	perImage, perGroup := t.H.Out*t.OutChannels, t.H.Out*p.group
	done := t.Batch * perImage * task / p.tasks
	image, group, rest := done/perImage, done%perImage/perGroup, done%perImage%perGroup
	return (image*p.groups+group)*t.H.Out + rest/min(p.group, t.OutChannels-group*p.group)
}

// sweep is the progress down one group of channels of an image.
type sweep struct {
	image, group int
	expanded     int // The first row that has not been in the ring.
	ring, spare  []float32
}

// sweep writes some rows of the depthwise result to the start of out, and their sums to totals unless that is nil.
func (p *Bottleneck) sweep(s *sweep, out, totals []float32, rows gemm.Range) {
	t := &p.tables
	channels := gemm.Range{From: s.group * p.group, To: min((s.group+1)*p.group, t.OutChannels)}
	j := lineJob{channels, s.ring, channels.Len(), p.operands[1].Filter, &p.operands[1].Epilogue}
	if p.Expand == nil {
		j.in = p.in[s.image*t.H.In*t.W.In*t.InChannels:]
	}
	for y := rows.From; y < rows.To; y += p.step {
		part := gemm.Range{From: y, To: min(y+p.step, rows.To)}
		if p.Expand != nil {
			s.expanded = max(s.expanded, t.H.Source(y, 0))
			p.expand(s, channels, min(t.H.Source(part.To-1, t.H.Kernel-1)+1, t.H.In))
		}
		t.compute(&j, out, totals, part)
		if out = out[part.Len()*t.W.Out*t.OutChannels:]; totals != nil {
			totals = totals[part.Len()*t.OutChannels:]
		}
	}
}

// expand fills the ring up to a row.
func (p *Bottleneck) expand(s *sweep, channels gemm.Range, end int) {
	t, depth, n := &p.tables, p.Expand.layout.Depth, channels.Len()
	weights := gemm.Right{Data: p.operands[0].Filter[channels.From*depth:], Depth: depth, Columns: n, Packed: true}
	e := p.operands[0].Epilogue.Skip(0, channels.From)
	for s.expanded < end {
		place := s.expanded % t.ringRows
		rows := min(end-s.expanded, t.ringRows-place)
		first := (s.image*t.H.In + s.expanded) * t.W.In
		left := p.Expand.pixels(p.in, s.spare, gemm.Range{From: first, To: first + rows*t.W.In})
		gemm.Block(t.ISA, &gemm.Output{Data: s.ring[place*t.W.In*n:], Stride: n}, &left, &weights, &e,
			gemm.Range{To: rows * t.W.In}, gemm.Range{To: n})
		s.expanded += rows
	}
}
