package gemm

import (
	"unsafe"

	"github.com/tenon-ml/tenon/internal/simd"
)

const (
	// blockFloats is how much of the left operand and the output a block of rows aims to keep in the second-level
	// cache while the panels go by.
	blockFloats = 64 << 10
	// A block is tall enough to pay for fetching each panel, and short enough for a call of about 100 µs.
	minBlockRows = 24 * TileRows
	maxBlockRows = 48 * TileRows
)

// oneTap is the table of a row that is not gathered.
var oneTap = []int{0}

// Block computes some rows and columns of c = epilogue(a·b), serially and without allocating. The columns start at a
// multiple of the panel width, and end at one or with b. A packed b must have been packed for isa.
func Block(isa simd.ISA, c *Output, a *Left, b *Right, e *Epilogue, rows, columns Range) {
	if rows.Len() <= 0 || columns.Len() <= 0 {
		return
	}
	extent := (rows.To-1)*c.Stride + columns.To
	need(c.Data, extent)
	e.Check(extent, columns.To)
	if b.Depth > 0 {
		a.check(rows, b.Depth)
		b.check(columns, PanelWidth(isa))
	}
	w := walk{Traits: isa.Traits(), isa: isa, c: c, a: a, b: b, e: e}
	height := rows.Len()
	if height > minBlockRows {
		height = blockRows(height, b.Depth+columns.Len())
	}
	for from := rows.From; from < rows.To; from += height {
		block := Range{from, min(from+height, rows.To)}
		w.panels(block, w.skipZeros(block, columns))
		e.activate(c, block, columns)
	}
}

// Finish applies the epilogue to sums that c already holds.
func Finish(isa simd.ISA, c *Output, e *Epilogue, rows, columns Range) {
	sums := Output{Data: c.Data, Stride: c.Stride, Accumulate: true}
	Block(isa, &sums, &Left{}, &Right{Columns: columns.To}, e, rows, columns)
}

// blockRows cuts rows that each occupy some floats into blocks of about equal height.
func blockRows(rows, floatsPerRow int) int {
	limit := min(max(simd.FitCache(blockFloats)/floatsPerRow, minBlockRows), maxBlockRows)
	return roundUp(ceilDiv(rows, ceilDiv(rows, limit)), TileRows)
}

func (b *Right) check(columns Range, width int) {
	if columns.From&(width-1) != 0 || columns.To > b.Columns || columns.To&(width-1) != 0 && columns.To != b.Columns {
		panic("gemm: a range of columns is not made of whole panels")
	}
	if b.Packed {
		need(b.Data, b.Depth*columns.To)
	} else {
		need(b.Data, (b.Depth-1)*b.Stride+columns.To)
	}
}

func (e *Epilogue) activate(c *Output, rows, columns Range) {
	if e.Activation == nil {
		return
	}
	if columns.Len() == c.Stride {
		block := c.Data[rows.From*c.Stride+columns.From:][:rows.Len()*c.Stride]
		e.Activation(block, block)
		return
	}
	for row := rows.From; row < rows.To; row++ {
		line := c.Data[row*c.Stride:][columns.From:columns.To]
		e.Activation(line, line)
	}
}

// walk is the state of one Block.
type walk struct {
	*simd.Traits
	isa  simd.ISA
	c    *Output
	a    *Left
	b    *Right
	e    *Epilogue
	call call
}

// rowsCall begins a call for some rows.
func (w *walk) rowsCall(rows Range) (k call) {
	a := w.a
	k.rows, k.leftStep, k.outputStep = rows.Len(), 4*a.Stride, 4*w.c.Stride
	k.low, k.high = w.e.Low, w.e.High
	switch {
	case w.b.Depth == 0:
	case a.Starts != nil:
		k.left, k.offsets = &a.Data[0], &a.Starts[rows.From]
	default:
		k.left = &a.Data[rows.From*a.Stride]
	}
	return k
}

// runs returns where the runs of a row begin, and their length.
func (w *walk) runs() (taps []int, run int) {
	if w.a.Taps == nil {
		return oneTap, w.b.Depth
	}
	return w.a.Taps, w.b.Depth / len(w.a.Taps)
}

// panels multiplies a block of rows by each panel in turn, so that packed weights are read in the order of memory.
func (w *walk) panels(rows, columns Range) {
	if columns.Len() == 0 {
		return
	}
	w.call = w.rowsCall(rows)
	k, b := &w.call, w.b
	for column := columns.From; column < columns.To; column += k.columns {
		k.setColumns(w.span(k.rows, columns.To-column), w.Lanes)
		first, stride := column, b.Stride
		k.panelStep = 4 * w.PanelWidth
		if b.Packed {
			first, stride = column*b.Depth, min(w.PanelWidth, k.columns)
			k.panelStep *= b.Depth
		}
		k.rightStep = 4 * stride
		w.depthBlocks(rows.From*w.c.Stride+column, column, first, stride)
	}
}

// span returns how many of the remaining columns one call takes. Few rows take several panels, to have enough sums.
func (w *walk) span(rows, remaining int) int {
	switch {
	case rows == 1 && remaining >= 4*w.PanelWidth:
		return 4 * w.PanelWidth
	case rows <= 3 && remaining >= 2*w.PanelWidth:
		return 2 * w.PanelWidth
	}
	return min(w.PanelWidth, remaining)
}

// depthBlocks runs a panel in pieces of its depth: several taps at a time, or a part of one.
func (w *walk) depthBlocks(output, column, first, stride int) {
	k, depth := &w.call, w.b.Depth
	k.output, k.accumulate = &w.c.Data[output], boolInt(w.c.Accumulate)
	k.scale, k.shift, k.residual, k.clamp = nil, nil, nil, 0
	if depth == 0 {
		k.left, k.right, k.leftStep, k.taps, k.tapCount = k.output, k.output, 0, &oneTap[0], 1
		w.runLast(output, column)
		return
	}
	taps, run := w.runs()
	limit := w.DepthBlock
	if k.rows <= TileRows { // Nothing is read twice.
		limit *= 4
	}
	tapsPerCall, piece := len(taps), run
	if run > limit {
		tapsPerCall, piece = 1, roundUp(ceilDiv(run, ceilDiv(run, limit)), 16)
	} else if depth > limit {
		tapsPerCall = ceilDiv(len(taps), ceilDiv(len(taps), limit/run))
	}
	for tap := 0; tap < len(taps); tap += tapsPerCall {
		k.tapCount = min(tapsPerCall, len(taps)-tap)
		for from := 0; from < run; from += piece {
			k.taps, k.skipped, k.depth = &taps[tap], from-w.a.Origin, min(piece, run-from)
			done := tap*run + from
			k.right = &w.b.Data[first+done*stride]
			w.lookAhead()
			if done+k.tapCount*k.depth == depth {
				w.runLast(output, column)
				return
			}
			k.run(w.isa)
			k.accumulate = 1
		}
	}
}

// lookAhead spreads the prefetching of the packed weights that follow over the tiles of the coming call.
func (w *walk) lookAhead() {
	const line = 64
	k := &w.call
	k.ahead, k.aheadStep = uintptr(unsafe.Pointer(k.right)), 0
	if w.b.Packed && k.rows > 3 {
		k.ahead += uintptr(k.tapCount * k.depth * k.rightStep)
		k.aheadStep = min(max(line, 2*w.PanelWidth), ceilDiv(4*w.PanelWidth*w.AheadRatio, ceilDiv(k.rows, TileRows)))
	}
}

// runLast makes the call that completes the sums, and so applies the epilogue.
func (w *walk) runLast(output, column int) {
	w.call.setEpilogue(w.e, output, column)
	w.call.run(w.isa)
}

func boolInt(b bool) int {
	if b {
		return 1
	}
	return 0
}
