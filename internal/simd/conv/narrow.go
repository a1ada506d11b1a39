package conv

import (
	"github.com/tenon-ml/tenon/internal/simd"
	"github.com/tenon-ml/tenon/internal/simd/gemm"
)

const (
	narrowPixels = 4 // The height of a tile.
	// Adding up the lanes of a result takes about as long as this many multiplications of vectors.
	addUpCost = 10
	// leastNarrowPixels pay for rearranging the filter, which each run does.
	leastNarrowPixels = 256
	narrowCallWork    = 128 << 10 // The most multiplications of vectors in one call.
)

// narrow takes the place of [gemm.Block] where a few output channels would leave most lanes of a vector empty. Its
// vectors run along the taps of a window instead.
type narrow struct {
	isa          simd.ISA
	columns, run int
	taps         []int
	// weights holds a few columns at a time, as [tap, vector, column, lane]. Zeros fill a tap's last vector.
	weights []float32
}

// newNarrow returns nil unless it would be the faster way for a convolution with these taps.
func newNarrow(s *Shape, taps []int) *narrow {
	depth, width := s.Taps()*s.InChannels, s.ISA.Traits().Lanes
	run := depth / len(taps)
	vectors := len(taps) * ceilDiv(run, width)
	if s.ISA == simd.Portable || s.Groups > 1 || s.OutPixels() < leastNarrowPixels ||
		4*(vectors+addUpCost)*s.OutChannels > 3*depth {
		return nil
	}
	return &narrow{s.ISA, s.OutChannels, run, taps, make([]float32, vectors*width*s.OutChannels)}
}

// tileWidth returns how many columns are taken together, from one on.
func (n *narrow) tileWidth(column int) int {
	width := gemm.PanelWidth(n.isa) / n.isa.Traits().Lanes
	for width > n.columns-column {
		width /= 2
	}
	return width
}

// arrange takes the weights from a row-major filter.
func (n *narrow) arrange(filter []float32) {
	lanes, to := n.isa.Traits().Lanes, n.weights
	for first := 0; first < n.columns; first += n.tileWidth(first) {
		for tap := range n.taps {
			for at := 0; at < n.run; at += lanes {
				for column := range n.tileWidth(first) {
					from := filter[(tap*n.run+at)*n.columns+first+column:]
					for lane := range min(lanes, n.run-at) {
						to[lane] = from[lane*n.columns]
					}
					to = to[lanes:]
				}
			}
		}
	}
}

// block computes some rows of c = e(a·weights), where a is gathered through n's taps.
func (n *narrow) block(c *gemm.Output, a *gemm.Left, e *gemm.Epilogue, rows gemm.Range) {
	step := max(narrowCallWork*n.isa.Traits().Lanes/len(n.weights)/narrowPixels, 1) * narrowPixels
	for from := rows.From; from < rows.To; from += step {
		to := min(from+step, rows.To)
		whole := to - (to-from)%narrowPixels
		if whole > from {
			n.tiles(c.Data[from*n.columns:], a, a.Starts[from:whole])
		}
		if whole < to { // The last pixel is repeated to fill a tile.
			var starts [narrowPixels]int
			var sums [narrowPixels * maxLanes]float32
			for i := range starts {
				starts[i] = a.Starts[min(whole+i, to-1)]
			}
			n.tiles(sums[:], a, starts[:])
			copy(c.Data[whole*n.columns:to*n.columns], sums[:])
		}
		gemm.Finish(n.isa, c, e, gemm.Range{From: from, To: to}, gemm.Range{To: n.columns})
	}
}

// tiles writes the sums of the windows at some starts, which ascend, and fill whole tiles.
func (n *narrow) tiles(out []float32, a *gemm.Left, starts []int) {
	_, _ = a.Data[starts[0]-a.Origin], a.Data[starts[len(starts)-1]+n.taps[len(n.taps)-1]+n.run-1-a.Origin]
	_ = out[len(starts)*n.columns-1]
	lanes := n.isa.Traits().Lanes
	rest := n.run % lanes
	c := narrowCall{
		tiles: len(starts) / narrowPixels, left: &a.Data[0], starts: &starts[0], origin: a.Origin, taps: &n.taps[0],
		tapCount: len(n.taps), wholeVectors: n.run / lanes, laneBits: 1<<rest - 1, laneMask: gemm.LaneMask(rest),
		outputStep: 4 * n.columns,
	}
	for column := 0; column < n.columns; column += c.columns {
		c.columns, c.output, c.weights = n.tileWidth(column), &out[column], &n.weights[len(n.weights)/n.columns*column]
		c.run(n.isa)
	}
}

const maxLanes = 16

const noPortableNarrow = "conv: the portable twin of the narrow kernel is gemm's"

// narrowCall is the argument of the kernel. Tables count elements.
type narrowCall struct {
	tiles, columns int

	left         *float32
	starts, taps *int
	origin       int // The position that left stands for.
	tapCount     int
	wholeVectors int    // In a tap.
	laneBits     int    // The lanes of a tap's partial vector, or zero.
	laneMask     *int32 // The same as a vector.

	weights, output *float32
	outputStep      int // In bytes.
}
