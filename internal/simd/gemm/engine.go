package gemm

import (
	"unsafe"

	"github.com/tenon-ml/tenon/internal/simd"
)

// TileRows is the height of a register tile. Row ranges are fastest in multiples of it.
const TileRows = 6

// PanelWidth returns the number of columns in a panel. Column ranges start at multiples of it.
func PanelWidth(isa simd.ISA) int { return isa.Traits().PanelWidth }

// call is the argument of a panel kernel, which multiplies rows of the left operand by one panel of the right: or by
// two if there are at most three rows, or by four if there is one. Steps are in bytes, and tables count elements.
type call struct {
	rows, columns int
	vectors       int    // Vectors that the columns take.
	laneBits      int    // The lanes of the last vector, or zero if it is whole.
	laneMask      *int32 // The same as a vector.

	left     *float32
	leftStep int
	offsets  *int // Where each row starts. If nil, they are leftStep apart.
	taps     *int // Where each run of depth elements starts within a row.
	tapCount int
	skipped  int // Added to every tap.
	depth    int

	right     *float32
	rightStep int
	panelStep int
	ahead     uintptr // Memory to prefetch meanwhile. It need not be valid.
	aheadStep int

	output     *float32
	outputStep int
	accumulate int // If not zero, sums start from the output.

	scale, shift, residual *float32 // Each may be nil.
	clamp                  int
	low, high              float32

	// These are the paired kernel's. It corrects the sums if columnExcess is not nil.
	balances, columnExcess *float32

	// marks is the sparse kernel's: for each chunk of the depth, a word for each row, with a bit for each element that is
	// not zero. That kernel has no taps, and its aheadStep counts lines of each panel.
	marks *uint64
}

// setEpilogue is for the call that completes the sums, which begin at an element of the output, in a column.
func (c *call) setEpilogue(e *Epilogue, output, column int) {
	c.scale, c.shift, c.residual = optional(e.Scale, column), optional(e.Shift, column), optional(e.Residual, output)
	c.clamp = boolInt(e.Clamp)
}

var laneMasks = [16]int32{-1, -1, -1, -1, -1, -1, -1, -1}

// LaneMask returns an AVX2 mask of the first lanes of a vector, for fewer than eight.
func LaneMask(lanes int) *int32 { return &laneMasks[(8-lanes)&7] }

func (c *call) setColumns(columns, lanes int) {
	rest := columns & (lanes - 1)
	c.columns, c.vectors, c.laneBits = columns, ceilDiv(columns, lanes), 1<<rest-1
	c.laneMask = LaneMask(rest)
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

func roundUp(a, b int) int { return ceilDiv(a, b) * b }

// need panics unless s has n elements. Reslicing would check only its capacity.
func need(s []float32, n int) {
	if uint(len(s)) < uint(n) {
		panic("gemm: a slice is shorter than the extent asked for")
	}
}

func bitsOf(s []float32) []uint32 {
	return unsafe.Slice((*uint32)(unsafe.Pointer(unsafe.SliceData(s))), len(s))
}
