package gemm

import (
	"unsafe"

	"github.com/tenon-ml/tenon/internal/simd"
	"github.com/tenon-ml/tenon/internal/simd/vec"
)

const (
	// pairedDepthBlock is the most depth in one call.
	pairedDepthBlock = 512
	// A block of scaled rows aims for pairedFloats, within bounds like those of a plain block.
	pairedFloats                     = 64 << 10
	minPairedHeight, maxPairedHeight = 32 * pairedRows, 52 * pairedRows
)

// balancing is the argument of the kernel that scales rows. Steps are in bytes.
type balancing struct {
	dst, src         *float32
	dstStep, srcStep int
	rows, rowBytes   int
	balances         *float32           // Receives each row's excess, and the inverse of its scale.
	signs            [pairGroup]float32 // Those of the last group.
	energy           float32
}

// scaledRows is a block of a left operand, made ready for paired products.
type scaledRows struct {
	rows           Range
	data, balances []float32
	stride         int
	unfit          bool // Some row could not be scaled.
}

// scaledStride keeps rows from crowding into a few sets of the cache.
func scaledStride(depth int) int { return depth | pairGroup }

// PairedFloats returns the scratch memory that a paired product of some rows needs.
func PairedFloats(rows, depth int) int { return rows * (scaledStride(depth) + 2) }

// scale copies some rows of a, which is not gathered, into PairedFloats of scratch memory.
func (p *Pairing) scale(scratch []float32, a *Left, rows Range, depth int) scaledRows {
	const floatsPerCall = 128 << 10
	a.check(rows, depth)
	need(scratch, PairedFloats(rows.Len(), depth))
	s := scaledRows{rows: rows, stride: scaledStride(depth)}
	s.data, s.balances = scratch[:rows.Len()*s.stride], scratch[rows.Len()*s.stride:][:2*rows.Len()]
	signs := pairSigns
	if depth/pairGroup%2 == 0 {
		vec.Neg(signs[:], signs[:])
	}
	k := balancing{dstStep: 4 * s.stride, srcStep: 4 * a.Stride, rowBytes: 4 * depth, signs: signs, energy: p.energy}
	for row := 0; row < rows.Len(); row += k.rows {
		k.rows = min(ceilDiv(floatsPerCall, depth), rows.Len()-row)
		k.dst, k.src, k.balances = &s.data[row*s.stride], &a.Data[(rows.From+row)*a.Stride], &s.balances[2*row]
		k.run()
	}
	for row := 0; row < rows.Len() && !s.unfit; row++ {
		s.unfit = !s.fits(row)
	}
	return s
}

func (s *scaledRows) fits(row int) bool {
	inverse := s.balances[2*row+1]
	return inverse > 1.0/widestScale && inverse < widestScale
}

// Block is the package's Block for all the columns, and a block of rows that are not gathered. c must not accumulate.
func (p *Pairing) Block(scratch []float32, c *Output, a *Left, b *Right, e *Epilogue, rows Range) {
	scaled := p.scale(scratch, a, rows, b.Depth)
	p.block(c, a, &scaled, b, e, Range{To: b.Columns})
}

// block is Block for the rows of a that s holds.
func (p *Pairing) block(c *Output, a *Left, s *scaledRows, b *Right, e *Epilogue, columns Range) {
	extent := (s.rows.To-1)*c.Stride + columns.To
	need(c.Data, extent)
	e.Check(extent, columns.To)
	b.check(columns, pairWidth)
	whole := Range{columns.From, min(columns.To, len(p.excess))}
	for column := whole.From; column < whole.To; column += pairWidth {
		p.panel(c, s, b, e, column)
	}
	e.activate(c, s.rows, whole)
	Block(simd.AVX512, c, a, b, e, s.rows, Range{whole.To, columns.To})
	for row := 0; s.unfit && row < s.rows.Len(); row++ {
		first := row
		for row < s.rows.Len() && !s.fits(row) {
			row++
		}
		Block(simd.AVX512, c, a, b, e, Range{s.rows.From + first, s.rows.From + row}, whole)
	}
}

func (p *Pairing) panel(c *Output, s *scaledRows, b *Right, e *Epilogue, column int) {
	const line, fetchesPerGroup = 64, 6
	output := s.rows.From*c.Stride + column
	k := call{
		rows: s.rows.Len(), leftStep: 4 * s.stride, output: &c.Data[output], outputStep: 4 * c.Stride,
		low: e.Low, high: e.High, balances: &s.balances[0],
		aheadStep: min(line, ceilDiv(4*pairWidth*pairGroup, fetchesPerGroup*ceilDiv(s.rows.Len(), pairedRows))),
	}
	piece := roundUp(ceilDiv(b.Depth, ceilDiv(b.Depth, pairedDepthBlock)), 2*pairGroup)
	for from := 0; from < b.Depth; from += piece {
		k.left, k.right, k.depth = &s.data[from], &b.Data[column*b.Depth+from*pairWidth], min(piece, b.Depth-from)
		k.ahead = uintptr(unsafe.Pointer(k.right)) + uintptr(4*k.depth*pairWidth)
		if from+k.depth == b.Depth {
			k.columnExcess = &p.excess[column]
			k.setEpilogue(e, output, column)
		}
		k.runPaired()
		k.accumulate = 1
	}
}

// pairedSplit plans the tasks of a paired product. Neighbouring tasks have the same rows, which a member scales once.
func pairedSplit(rows, depth, columns, threads int) Split {
	s := Split{rows: rows, columns: columns, rowUnit: 1, panelWidth: pairWidth}
	s.rowBlocks = ceilDiv(rows, min(max(pairedFloats/depth, minPairedHeight), maxPairedHeight))
	if s.rowBlocks >= threads || depth*columns <= 4*blockFloats && rows >= threads*keptRows {
		s.rowBlocks = roundUp(s.rowBlocks, threads)
	}
	s.columnBlocks = min(ceilDiv(Shares(rows*depth*columns, threads), s.rowBlocks), ceilDiv(columns, pairWidth))
	s.Tasks = s.rowBlocks * s.columnBlocks
	return s
}

func (p *Plan) pairedTask(member, task int) {
	_, rows, columns := p.split.Task(task)
	left, scaled := Left{Data: p.a, Stride: p.ARow}, &p.scaled[member]
	if scaled.rows != rows {
		*scaled = p.Pairing.scale(p.team.Scratch(member, PairedFloats(rows.Len(), p.Depth)), &left, rows, p.Depth)
	}
	right := Right{Data: p.b, Depth: p.Depth, Columns: p.Columns, Packed: true}
	p.Pairing.block(&Output{Data: p.c, Stride: p.CRow}, &left, scaled, &right, &p.epilogue, columns)
}
