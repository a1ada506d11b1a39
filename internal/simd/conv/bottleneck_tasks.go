package conv

import "github.com/tenon-ml/tenon/internal/simd/gemm"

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
	weights.Finite = p.Project.Finite
	for lines := gemm.Part(t.Batch*t.H.Out, 1, p.tasks, task); lines.Len() > 0; {
		image, rows := cut(&lines, t.H.Out)
		bands, expanded := ceilDiv(rows.Len(), p.band), p.reached[member].resume(lines.From-rows.Len(), rows)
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
		p.reached[member] = progress{lines.From, expanded}
	}
}

// groupsTask computes an equal part of the depthwise result.
func (p *Bottleneck) groupsTask(member, task int) {
	if p.stripes == 0 {
		p.sweepLines(member, gemm.Range{From: p.groupLine(task), To: p.groupLine(task + 1)})
		return
	}
	height := p.tables.H.Out
	for stripe := gemm.Part(p.tables.Batch*height, 1, p.stripes, task/p.groups); stripe.Len() > 0; {
		image, rows := cut(&stripe, height)
		top := (image*p.groups + task%p.groups) * height
		p.sweepLines(member, gemm.Range{From: top + rows.From, To: top + rows.To})
	}
}

// sweepLines computes some rows of the depthwise result, which are counted through groups and then images.
func (p *Bottleneck) sweepLines(member int, lines gemm.Range) {
	t := &p.tables
	ring, padded := p.sizes()
	memory := p.team.Scratch(member, ring+padded)
	for lines.Len() > 0 {
		plane, rows := cut(&lines, t.H.Out)
		s := sweep{image: plane / p.groups, group: plane % p.groups, ring: memory[:ring], spare: memory[ring:]}
		s.expanded = p.reached[member].resume(lines.From-rows.Len(), rows)
		line, totals := s.image*t.H.Out+rows.From, p.totals
		if totals != nil {
			totals = totals[line*t.OutChannels:]
		}
		if p.sweep(&s, p.middle[line*t.W.Out*t.OutChannels:], totals, rows); p.team.Stopped() {
			return
		}
		p.reached[member] = progress{lines.From, s.expanded}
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
	j := lineJob{channels, s.ring, channels.Len(), p.operands[1].Filter, &p.operands[1].Epilogue, !p.banded}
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
