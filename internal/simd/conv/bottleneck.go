package conv

import (
	"github.com/tenon-ml/tenon/internal/pool"
	"github.com/tenon-ml/tenon/internal/simd"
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
	fine          = 1
	// leastTaskPixels keeps the products of a task tall.
	leastTaskPixels = 190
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
// Large images are shared out by rows, so that each core reads what it wrote, and are projected in bands. Small ones
// are shared out by groups, so that no row is expanded twice, and projected afterwards.
type Bottleneck struct {
	Expand, Project *Direct
	tables          lineTables
	group, groups   int // The channels in a group, and how many there are.
	step, band      int // Rows of the depthwise result.

	threads, tasks   int
	banded           bool
	stripes          int        // If not zero, each task takes one group through one of so many parts of the rows.
	reached          []progress // By member.
	byRows, byGroups func(member, task int)

	team                    *pool.Team
	out, in, middle, totals []float32
	operands                *[3]Operands
}

// progress is where a member's last task ended. If its next one begins there, the rings still hold the rows above.
type progress struct{ line, expanded int }

// resume returns the first row that has not been in the rings, for a task that begins at a line.
func (r *progress) resume(line int, rows gemm.Range) int {
	if line != r.line || rows.From == 0 {
		return 0
	}
	return r.expanded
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
		p.band = ceilDiv(max(simd.FitCache(projectedFloats)/depthwise.OutChannels, 16*gemm.TileRows), depthwise.W.Out)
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
	shares := gemm.Shares(work, threads)
	p.threads, p.tasks, p.reached = threads, min(shares, threads), make([]progress, threads)
	each := ceilDiv(lines, p.tasks)
	wasted := (each*p.tasks-lines)*t.H.Stride + halo*(p.tasks-1)
	if t.Batch%p.tasks == 0 {
		wasted = 0
	}
	tall := wasted*haloShare <= lines*t.H.Stride
	p.banded = p.Project != nil && weights <= simd.FitCache(bandedWeights) && (tall || p.groups == 1)
	p.stripes = 0
	// Smaller tasks let a faster core take over from a slower one. A task looks for a cancellation by itself.
	switch planes := t.Batch * p.groups; {
	case threads == 1 || shares <= threads:
	case p.Project == nil && p.groups > 1 && t.Batch < threads && tall:
		p.stripes, p.tasks = threads, threads*p.groups
	case !p.banded && planes%threads == 0 && t.OutChannels%p.group == 0:
		p.tasks = planes
	default:
		p.tasks = threads * max(min(shares, t.OutPixels()*p.passes()/leastTaskPixels)/threads, 1)
	}
}

// passes returns how many times the tasks go over each image.
func (p *Bottleneck) passes() int {
	if p.banded {
		return 1
	}
	return p.groups
}

// Run computes the whole output, and if means is not nil, which needs there to be no projection, the mean of each of
// its images. Only the projection may have a residual, and the depthwise activation must be InRegisters. Run uses all
// of the team's scratch memory.
func (p *Bottleneck) Run(team *pool.Team, out, means, in []float32, operands *[3]Operands) {
	if p.threads != team.Size() {
		p.share(team.Size())
	}
	t := &p.tables
	clear(p.reached)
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
