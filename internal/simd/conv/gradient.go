package conv

import (
	"github.com/tenon-ml/tenon/internal/pool"
	"github.com/tenon-ml/tenon/internal/simd/gemm"
	"github.com/tenon-ml/tenon/internal/simd/vec"
)

// patchFloats is how many elements of windows a gradient aims to hold at once.
const patchFloats = 512 << 10

// patches is what both gradients share. They work through the forward output some lines at a time, and hold the
// windows of those lines in the team's shared memory, as a matrix [pixels, Groups, taps, InChannels/Groups].
type patches struct {
	Shape
	depth      int // Of a group's window.
	height     int // Lines at a time.
	full, rest *gemm.Plan
	body       func(member, task int)

	lines   gemm.Range // Those in progress.
	tasks   int
	windows []float32
	image   []float32 // The forward input, or its gradient.
}

func (p *patches) plan(s Shape, product func(pixels int) gemm.Problem) {
	p.Shape, p.depth = s, s.Taps()*s.InChannels/s.Groups
	total := s.OutPixels() / s.W.Out
	p.height = min(max(patchFloats/(s.Groups*p.depth*s.W.Out), ceilDiv(128, s.W.Out)), total)
	p.full, p.rest = gemm.NewPlan(product(p.height*s.W.Out)), gemm.NewPlan(product(total%p.height*s.W.Out))
}

// each calls step for every run of lines, with its first pixel and its product.
func (p *patches) each(team *pool.Team, image []float32, step func(pixel int, product *gemm.Plan)) {
	p.image = image
	for line, total := 0, p.OutPixels()/p.W.Out; line < total && !team.Stopped(); line += p.height {
		p.lines = gemm.Range{From: line, To: min(line+p.height, total)}
		p.windows = team.Shared(p.lines.Len() * p.W.Out * p.Groups * p.depth)
		p.tasks = gemm.Shares(16*len(p.windows), team.Size())
		product := p.full
		if p.lines.Len() < p.height {
			product = p.rest
		}
		step(line*p.W.Out, product)
	}
	p.image, p.windows = nil, nil
}

// pair calls move on each run of elements that a row of the windows of an output line shares with an input line.
func (p *patches) pair(outLine, inLine, filterRow int, move func(window, image []float32)) {
	w, channels := &p.W, p.InChannels/p.Groups
	line := p.image[inLine*w.In*p.InChannels:]
	for x := range w.Out {
		window := p.windows[((outLine-p.lines.From)*w.Out+x)*p.Groups*p.depth+filterRow*w.Kernel*channels:]
		from, to := w.Taps(x)
		if p.Groups == 1 && w.Dilation == 1 && from < to {
			move(window[from*channels:to*channels], line[w.Source(x, from)*channels:][:(to-from)*channels])
			continue
		}
		for tap := from; tap < to; tap++ {
			for group := range p.Groups {
				move(window[group*p.depth+tap*channels:][:channels],
					line[w.Source(x, tap)*p.InChannels+group*channels:][:channels])
			}
		}
	}
}

// Transposed is the gradient of a convolution with respect to its input.
type Transposed struct {
	patches
	layout gemm.Layout
}

// NewTransposed plans the transpose of the convolution of a shape that HasShortLines.
func NewTransposed(s Shape) *Transposed {
	p := new(Transposed)
	filters := s.OutChannels / s.Groups
	p.plan(s, func(pixels int) gemm.Problem {
		return gemm.Problem{
			ISA: s.ISA, Rows: pixels, Depth: filters, Columns: p.depth, ARow: s.OutChannels, ADepth: 1, Packed: true,
			CRow:  s.Groups * p.depth,
			Batch: []gemm.Axis{{Size: s.Groups, A: filters, B: filters * p.depth, C: p.depth}},
		}
	})
	p.layout = gemm.Layout{
		ISA: s.ISA, Depth: filters, Columns: p.depth,
		DepthStride: 1, ColumnStride: s.OutChannels, MatrixStride: filters,
	}
	p.body = p.scatter
	return p
}

// Layout returns the form in which Run takes the filter.
func (p *Transposed) Layout() gemm.Layout { return p.layout }

// Run fills in, which has the shape of the forward input, from out. It uses all of the team's scratch memory.
func (p *Transposed) Run(team *pool.Team, in, out, packed []float32) {
	clear(in)
	p.each(team, in, func(pixel int, product *gemm.Plan) {
		product.Run(team, p.windows, out[pixel*p.OutChannels:], packed, &gemm.Epilogue{})
		team.For(p.tasks, p.body)
	})
}

// scatter adds windows to the input lines that belong to a task, so each is summed by one task and in one order.
func (p *Transposed) scatter(_, task int) {
	for line := p.lines.From; line < p.lines.To; line++ {
		p.Window(line, func(inLine, filterRow int) {
			if inLine%p.tasks == task {
				p.pair(line, inLine, filterRow, func(window, image []float32) { vec.Axpy(image, 1, window) })
			}
		})
	}
}

// FilterGradient is the gradient of a convolution with respect to its filter.
type FilterGradient struct{ patches }

// NewFilterGradient plans the gradient of the convolution of a shape that HasShortLines.
func NewFilterGradient(s Shape) *FilterGradient {
	p := new(FilterGradient)
	filters := s.OutChannels / s.Groups
	p.plan(s, func(pixels int) gemm.Problem {
		return gemm.Problem{
			ISA: s.ISA, Rows: p.depth, Depth: pixels, Columns: filters, ARow: 1, ADepth: s.Groups * p.depth,
			BDepth: s.OutChannels, BColumn: 1, CRow: s.OutChannels, Accumulate: true,
			Batch: []gemm.Axis{{Size: s.Groups, A: p.depth, B: filters, C: filters}},
		}
	})
	p.body = p.gather
	return p
}

// Run fills filter from the forward input and the gradient of the output. It uses all of the team's scratch memory.
func (p *FilterGradient) Run(team *pool.Team, filter, in, out []float32) {
	clear(filter)
	p.each(team, in, func(pixel int, product *gemm.Plan) {
		team.For(p.tasks, p.body)
		product.Run(team, filter, p.windows, out[pixel*p.OutChannels:], &gemm.Epilogue{})
	})
}

func (p *FilterGradient) gather(_, task int) {
	part, length := gemm.Part(p.lines.Len(), 1, p.tasks, task), p.W.Out*p.Groups*p.depth
	if p.padded() {
		clear(p.windows[part.From*length : part.To*length])
	}
	for line := p.lines.From + part.From; line < p.lines.From+part.To; line++ {
		p.Window(line, func(inLine, filterRow int) {
			p.pair(line, inLine, filterRow, func(window, image []float32) { copy(window, image) })
		})
	}
}
