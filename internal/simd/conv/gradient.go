package conv

import (
	"github.com/tenon-ml/tenon/internal/pool"
	"github.com/tenon-ml/tenon/internal/simd/gemm"
	"github.com/tenon-ml/tenon/internal/simd/vec"
)

// patchFloats is how many elements of windows [Transposed] aims to hold at once.
const patchFloats = 512 << 10

// Transposed is the gradient of a convolution with respect to its input. It works through the forward output some lines
// at a time, and holds the gradients of their windows in the team's shared memory, as a matrix
// [pixels, Groups, taps, InChannels/Groups]. A [Shape.Mirror] is faster, where there is one.
type Transposed struct {
	layout gemm.Layout
	Shape
	depth      int // Of a group's window.
	height     int // Lines at a time.
	full, rest *gemm.Plan
	body       func(member, task int)

	lines   gemm.Range // Those in progress.
	tasks   int
	windows []float32
	image   []float32 // The result.
}

func (p *Transposed) plan(s Shape, product func(pixels int) gemm.Problem) {
	p.Shape, p.depth = s, s.Taps()*s.InChannels/s.Groups
	total := s.OutPixels() / s.W.Out
	p.height = min(max(patchFloats/(s.Groups*p.depth*s.W.Out), ceilDiv(128, s.W.Out)), total)
	p.full, p.rest = gemm.NewPlan(product(p.height*s.W.Out)), gemm.NewPlan(product(total%p.height*s.W.Out))
}

// each calls step for every run of lines, with its first pixel and its product.
func (p *Transposed) each(team *pool.Team, image []float32, step func(pixel int, product *gemm.Plan)) {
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

// addRow adds a row of the windows of an output line to an input line.
func (p *Transposed) addRow(outLine, inLine, filterRow int) {
	w, channels := &p.W, p.InChannels/p.Groups
	line := p.image[inLine*w.In*p.InChannels:]
	for x := range w.Out {
		window := p.windows[((outLine-p.lines.From)*w.Out+x)*p.Groups*p.depth+filterRow*w.Kernel*channels:]
		from, to := w.Taps(x)
		if p.Groups == 1 && w.Dilation == 1 && from < to {
			vec.Axpy(line[w.Source(x, from)*channels:][:(to-from)*channels], 1, window[from*channels:])
			continue
		}
		for tap := from; tap < to; tap++ {
			for group := range p.Groups {
				vec.Axpy(line[w.Source(x, tap)*p.InChannels+group*channels:][:channels], 1,
					window[group*p.depth+tap*channels:])
			}
		}
	}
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
				p.addRow(line, inLine, filterRow)
			}
		})
	}
}
