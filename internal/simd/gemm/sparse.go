package gemm

import (
	"math/bits"
	"unsafe"
)

// The sparse kernel passes over the zeros of the left operand, of which a ReLU leaves about half. It takes one row at
// a time, and a chunk of the depth whose weights stay in the first cache. Its terms come in the panel kernel's order,
// so with finite weights the sums are the same, and each block may take whichever is faster. Only a sum that has
// underflowed to -0 can differ: it keeps the sign that adding a zero would have cleared.
const (
	chunkDepth                          = 64 // Elements in a word of marks.
	mostChunks                          = 8  // In a call.
	leastSparsePanels, mostSparsePanels = 4, 6
	leastSparseRun                      = 48

	// A sample of so many rows and chunks tells whether a block has enough zeros.
	sampleRows, sampleChunks = 4, 4
	// The percentage of other elements up to which skipping gains. Few rows wait on their weights, and gain sooner.
	mostFilled, mostFilledOfFew = 68, 85
)

// skipZeros computes the first columns of a block with the sparse kernel, if that gains, and returns the others.
func (w *walk) skipZeros(rows, columns Range) Range {
	if !w.Sparse || w.b.Finite == nil || columns.Len() < leastSparsePanels*w.PanelWidth {
		return columns
	}
	if _, run := w.runs(); run < leastSparseRun || run%w.Lanes != 0 || !w.hasZeros(rows) || !w.b.Finite() {
		return columns
	}
	panels := columns.Len() / w.PanelWidth
	if panels == mostSparsePanels+1 { // No two tiles make that.
		panels--
	}
	taken := Range{columns.From, columns.From + panels*w.PanelWidth}
	if rows.Len() <= sampleRows { // Clearing more marks would take longer than marking.
		var marks [sampleRows * mostChunks]uint64
		w.sparse(marks[:], rows, taken)
	} else {
		var marks [minBlockRows * mostChunks]uint64
		w.sparse(marks[:], rows, taken)
	}
	return Range{taken.To, columns.To}
}

func (w *walk) hasZeros(rows Range) bool {
	var marks [sampleRows * sampleChunks]uint64
	taps, run := w.runs()
	first, most := rows.From+max(rows.Len()-sampleRows, 0)/2, mostFilled
	if rows.Len() < streamRows {
		most = mostFilledOfFew
	}
	k := w.rowsCall(Range{first, min(first+sampleRows, rows.To)})
	k.skipped, k.depth, k.marks = taps[len(taps)/2]-w.a.Origin, min(run, sampleChunks*chunkDepth), &marks[0]
	k.mark()
	filled := 0
	for _, word := range marks {
		filled += bits.OnesCount64(word)
	}
	return 100*filled <= most*k.rows*k.depth
}

// sparse marks a piece of the depth, takes it through all the columns, and goes on to the next.
func (w *walk) sparse(marks []uint64, rows, columns Range) {
	k, b := w.rowsCall(rows), w.b
	taps, run := w.runs()
	piece := min(len(marks)/k.rows, mostChunks) * chunkDepth
	tiles := ceilDiv(columns.Len(), mostSparsePanels*w.PanelWidth)
	k.marks, k.panelStep = &marks[0], 4*w.PanelWidth*b.Depth
	if k.rows >= streamRows {
		k.aheadStep = ceilDiv(chunkDepth, k.rows)
	}
	for done := 0; done < b.Depth; done += k.depth {
		k.skipped, k.depth = taps[done/run]+done%run-w.a.Origin, min(piece, run-done%run)
		k.mark()
		k.scale, k.shift, k.residual, k.clamp = nil, nil, nil, 0
		for tile := range tiles {
			part := Part(columns.Len(), w.PanelWidth, tiles, tile)
			column := columns.From + part.From
			output := rows.From*w.c.Stride + column
			k.vectors, k.right = part.Len()/w.Lanes, &b.Data[column*b.Depth+done*w.PanelWidth]
			k.output, k.accumulate = &w.c.Data[output], boolInt(w.c.Accumulate || done > 0)
			k.ahead = uintptr(unsafe.Pointer(k.right)) + uintptr(4*part.Len()*b.Depth)
			if tile == tiles-1 {
				k.ahead += uintptr(4 * (k.depth*w.PanelWidth - columns.Len()*b.Depth))
			}
			if done+k.depth == b.Depth {
				k.setEpilogue(w.e, output, column)
			}
			k.runSparse()
		}
	}
}
