package gemm

import (
	"math"

	"github.com/tenon-ml/tenon/internal/simd"
	"github.com/tenon-ml/tenon/internal/simd/vec"
)

// Pairing lets a product with constant weights use Winograd's inner product, which trades a multiplication for two
// additions:
//
//	a₀b₀ + a₁b₁ = (a₀+b₁)(a₁+b₀) - a₀a₁ - b₀b₁
//
// The last two terms, the excess, are summed once for each row and each column. A core whose adders are apart from its
// multipliers then does up to three steps of depth in the time of two: a pair, and a plain step.
//
// The sums round about as plain ones do if a and b are of one size. So each row is first scaled by a power of two, and
// only weights that are dense and even qualify. Pairs alternate in sign, so that the excess of rows that are all
// positive doesn't build up. A row that can't be scaled, being zero, extreme or not finite, is multiplied plainly.
type Pairing struct {
	energy float32   // Twice the mean sum of squares of a column, since the kernel rounds scales down.
	excess []float32 // For each column of the whole panels.
}

const (
	pairedRows = 5  // The height of a tile.
	pairGroup  = 16 // The steps of depth that the kernel takes at a time.
	pairWidth  = 64

	// Below these sizes, scaling the rows costs what pairing gains.
	leastPairedRows, leastPairedDepth, leastPairedColumns = 8, 64, 2 * pairWidth

	// The mean magnitude of all weights, and that of each row and column, must be this share of the root mean square.
	leastDensity, leastLineDensity = 1.0 / 2, 1.0 / 8
	// Weights and scales stay this near to 1, so that no square leaves float32's range.
	widestWeights, widestScale = 1 << 20, 1 << 30
)

// pairSigns has the sign of the pair that begins at each step of an even group. Odd groups have the opposite.
var pairSigns = [pairGroup]float32{0: 1, 3: -1, 6: 1, 9: -1, 12: 1}

// CanPair reports whether there is a paired kernel for a product, which is large enough for it.
func CanPair(isa simd.ISA, rows, depth, columns int) bool {
	return isa.Traits().Paired && depth%pairGroup == 0 &&
		rows >= leastPairedRows && depth >= leastPairedDepth && columns >= leastPairedColumns
}

// NewPairing examines the packed weights of a product that CanPair. It returns nil if pairing would cost accuracy.
func NewPairing(b Right) *Pairing {
	const band = 4 * pairGroup // Rows of a panel that stay in the first cache.
	columns := b.Columns / pairWidth * pairWidth
	p := &Pairing{excess: make([]float32, columns)}
	rowSums, squares, leastColumn := make([]float32, b.Depth), 0.0, float32(math.Inf(1))
	magnitudes, sums := make([]float32, band*pairWidth), make([]float32, max(band, pairWidth))
	columnSums, negative := make([]float32, pairWidth), make([]float32, pairWidth)
	for column := 0; column < columns; column += pairWidth {
		excess := p.excess[column:][:pairWidth]
		clear(columnSums)
		clear(negative)
		for row := 0; row < b.Depth; row += band {
			rows := min(band, b.Depth-row)
			part := b.Data[column*b.Depth+row*pairWidth:][:rows*pairWidth]
			squares += float64(vec.SumSquares(part))
			vec.Abs(magnitudes[:len(part)], part)
			vec.SumRows(sums[:rows], magnitudes[:len(part)], pairWidth)
			vec.Add.Vectors(rowSums[row:][:rows], rowSums[row:], sums)
			vec.SumColumns(sums[:pairWidth], magnitudes, rows, pairWidth)
			vec.Add.Vectors(columnSums, columnSums, sums)
			addExcess(excess, negative, part)
		}
		vec.Sub.Vectors(excess, excess, negative)
		leastColumn = min(leastColumn, vec.MinOf(columnSums))
	}
	count := float64(b.Depth * columns)
	size := math.Sqrt(squares / count)
	if size > 1.0/widestWeights && size < widestWeights && float64(vec.Sum(rowSums)) >= leastDensity*size*count &&
		float64(leastColumn) >= leastLineDensity*size*float64(b.Depth) &&
		float64(vec.MinOf(rowSums)) >= leastLineDensity*size*float64(columns) {
		p.energy = float32(2 * squares / float64(columns))
		return p
	}
	return nil
}

// addExcess adds the products of the pairs in a part of a panel, from an even group on, to the sums for their signs.
func addExcess(positive, negative, part []float32) {
	const step = 2 * pairGroup * pairWidth
	for k := range min(2*pairGroup, len(part)/pairWidth) {
		sign, sums := pairSigns[k%pairGroup], positive
		if sign < 0 != (k >= pairGroup) {
			sums = negative
		}
		if first := part[k*pairWidth:]; sign != 0 {
			vec.AddProducts(sums, first, first[pairWidth:], ceilDiv(len(first), step), pairWidth,
				vec.RowSteps{A: step, B: step})
		}
	}
}
