package rowwise

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/kernels/matmul"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/simd"
	"github.com/tenon-ml/tenon/internal/simd/gemm"
	"github.com/tenon-ml/tenon/internal/simd/vec"
)

const (
	// mostRows is a whole number of tiles for every kernel, and enough to pay for reading the weights.
	mostRows = 60
	// leastSharedWork is how many multiplications pay for handing a block to another thread.
	leastSharedWork = 256 << 10
	// leastPairedRows is the height of a block from which paired products gain.
	leastPairedRows = 4
)

// runner is a program bound to its weights.
type runner struct {
	*Program
	isa           simd.ISA
	offsets       []int
	floats, depth int // Of the scratch matrices' rows, and the deepest product.
	weights       []weights
	mostBlocks    int
	blocks        int
	call          *ops.Call
	body          func(member, task int)
}

// weights are those of the step with the same index.
type weights struct {
	gemm.Right
	pairing *gemm.Pairing
}

func newRunner(s *ops.Shapes, p *Program, offsets []int, floats int) *runner {
	r := &runner{Program: p, isa: simd.Active(), offsets: offsets, floats: floats, weights: make([]weights, len(p.Steps))}
	work, leastRows := 0, 1
	for i, step := range p.Steps {
		if step.Product == nil {
			continue
		}
		depth, columns, order := p.Matrices[step.In[0]].Columns, p.Matrices[step.Out].Columns, gemm.RowMajor
		if step.Product.Transposed {
			order = gemm.Transposed
		}
		constant, layout, w := s.Constant(step.Product.Weights), order(r.isa, depth, columns), &r.weights[i]
		if w.Right = layout.Matrix(constant.Packed(layout), 0); step.Product.Pairs {
			w.pairing = matmul.Pairing(constant, layout, w.Data, p.Rows)
		}
		if step.Product.Skips {
			w.Finite = matmul.Finite(constant, w.Data)
		}
		if work, r.depth = work+depth*columns, max(r.depth, depth); w.pairing != nil {
			leastRows = leastPairedRows
		}
	}
	r.mostBlocks = max(min(p.Rows/leastRows, dense.MulSizes(work*p.Passes, p.Rows)/leastSharedWork), 1)
	r.body = r.task
	return r
}

func (r *runner) run(c *ops.Call) error {
	threads := c.Team.Size()
	each := (r.Rows + threads*mostRows - 1) / (threads * mostRows)
	r.call, r.blocks = c, max(min(threads*each, r.mostBlocks), (r.Rows+mostRows-1)/mostRows)
	c.Team.For(r.blocks, r.body)
	return nil
}

// block is some rows on their way through a program.
type block struct {
	*runner
	first, rows, pass int
	scratch, spare    []float32
}

func (r *runner) task(member, task int) {
	rows, team := gemm.Part(r.Rows, 1, r.blocks, task), r.call.Team
	b := block{runner: r, first: rows.From, rows: rows.Len()}
	b.scratch = team.Scratch(member, b.rows*r.floats+gemm.PairedFloats(b.rows, r.depth))
	b.spare = b.scratch[b.rows*r.floats:]
	for b.do(r.Start); ; b.pass++ {
		if b.do(r.Steps); b.pass == r.Passes-1 || team.Stopped() {
			return
		}
		b.do(r.Between)
	}
}

// data returns the block's part of a matrix.
func (b *block) data(matrix int) []float32 {
	m := &b.Matrices[matrix]
	tensors, row := b.call.In, b.first
	switch {
	case m.Home == Scratch:
		return b.scratch[b.rows*b.offsets[matrix]:][:b.rows*m.Columns]
	case m.Shared:
		return dense.Data[float32](tensors[m.Index])
	case m.Home == Output:
		tensors = b.call.Out
	}
	if m.PerPass {
		row += b.pass * b.Rows
	}
	return dense.Data[float32](tensors[m.Index])[row*m.Columns:][:b.rows*m.Columns]
}

func (b *block) do(steps []Step) {
	for i := range steps {
		step := &steps[i]
		switch dst, src := b.data(step.Out), b.data(step.In[0]); {
		case step.Product != nil:
			b.multiply(step, &b.weights[i], dst, src)
		case step.Unary != nil:
			step.Unary(dst, src)
		case step.Binary != nil:
			step.Binary(dst, src, b.data(step.In[1]))
		default:
			columns := b.Matrices[step.Out].Columns
			gemm.CopyRows(dst, columns, src[step.First:], b.Matrices[step.In[0]].Columns, b.rows, columns)
		}
	}
}

func (b *block) multiply(step *Step, w *weights, dst, src []float32) {
	p := step.Product
	e := gemm.Epilogue{Clamp: p.Clamp, Low: p.Low, High: p.High, Activation: p.Activation}
	scale, shift, residual := p.Operands(1)
	if scale >= 0 {
		e.Scale = b.data(step.In[scale])
	}
	if shift >= 0 {
		e.Shift = b.data(step.In[shift])
	}
	if residual >= 0 {
		e.Residual = b.data(step.In[residual])
	}
	out, left, rows := gemm.Output{Data: dst, Stride: w.Columns}, gemm.Left{Data: src, Stride: w.Depth}, gemm.Range{To: b.rows}
	switch {
	case w.pairing != nil:
		w.pairing.Block(b.spare, &out, &left, &w.Right, &e, rows)
	case w.Columns == 1: // It would fill one lane of a tile.
		vec.Mul.MatrixRow(b.spare[:len(src)], src, w.Data)
		vec.SumRows(dst, b.spare[:len(src)], w.Depth)
		gemm.Finish(b.isa, &out, &e, rows, gemm.Range{To: 1})
	default:
		gemm.Block(b.isa, &out, &left, &w.Right, &e, rows, gemm.Range{To: w.Columns})
	}
}
