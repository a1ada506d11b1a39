package conv

import (
	"github.com/tenon-ml/tenon/internal/pool"
	"github.com/tenon-ml/tenon/internal/simd/gemm"
)

// depthwiseCost is how many multiplications of a GEMM take as long as one here.
const depthwiseCost = 4

// Depthwise is a convolution that filters each channel on its own. It reads the filter in its plain form.
type Depthwise struct {
	lineTables
	tasks        int
	body, expand func(member, task int)
	expanded     []float32
	job
}

// NewDepthwise plans a convolution of a shape that IsDepthwise.
func NewDepthwise(s Shape) *Depthwise {
	p := &Depthwise{lineTables: newLineTables(s, s.H.In)}
	p.body, p.expand = p.task, p.repeatChannels
	return p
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
	length, inLength := p.W.Out*p.OutChannels, p.H.In*p.W.In*p.OutChannels
	for lines.Len() > 0 {
		start := lines.From * length
		image, rows := cut(&lines, p.H.Out)
		e := p.epilogue.Skip(start, 0)
		j := lineJob{gemm.Range{To: p.OutChannels}, p.in[image*inLength:], p.OutChannels, p.filter, &e, false}
		p.compute(&j, p.out[start:], nil, rows)
	}
}

// cut takes from lines, which are counted through several images of some height, those of the first image.
func cut(lines *gemm.Range, height int) (image int, rows gemm.Range) {
	image, rows.From = lines.From/height, lines.From%height
	rows.To = min(rows.From+lines.Len(), height)
	lines.From += rows.Len()
	return image, rows
}
