package conv

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/simd/gemm"
)

// The points of F(4,3) are 0, ±pointA, ±pointB and infinity. These lose a few times less precision than ±1 and ±2,
// and their powers are exact. The points of F(2,3) are 0, ±1 and infinity.
const (
	pointA, pointB   = 0.625, 1.5
	squareA, squareB = pointA * pointA, pointB * pointB
	maxSide          = 6
)

// scheme is F(size,3): size outputs are collect·((filter·g) ⊙ (spread·d)), for three weights g and size+2 inputs d.
type scheme struct {
	spread, collect [maxSide][maxSide]float32
	filter          [maxSide][3]float64
}

const normA, normB = 2 * squareA * (squareA - squareB), 2 * squareB * (squareB - squareA)

var schemes = [...]scheme{
	2: {
		spread:  [maxSide][maxSide]float32{{-1, 0, 1}, {0, 1, 1}, {0, -1, 1}, {0, -1, 0, 1}},
		collect: [maxSide][maxSide]float32{{1, 1, 1}, {0, 1, -1, 1}},
		filter:  [maxSide][3]float64{{-1}, {0.5, 0.5, 0.5}, {0.5, -0.5, 0.5}, {0, 0, 1}},
	},
	4: {
		spread: [maxSide][maxSide]float32{
			{squareA * squareB, 0, -squareA - squareB, 0, 1},
			{0, -pointA * squareB, -squareB, pointA, 1},
			{0, pointA * squareB, -squareB, -pointA, 1},
			{0, -pointB * squareA, -squareA, pointB, 1},
			{0, pointB * squareA, -squareA, -pointB, 1},
			{0, squareA * squareB, 0, -squareA - squareB, 0, 1},
		},
		collect: [maxSide][maxSide]float32{
			{1, 1, 1, 1, 1},
			{0, pointA, -pointA, pointB, -pointB},
			{0, squareA, squareA, squareB, squareB},
			{0, pointA * squareA, -pointA * squareA, pointB * squareB, -pointB * squareB, 1},
		},
		filter: [maxSide][3]float64{
			{1 / (squareA * squareB)},
			{1 / normA, pointA / normA, squareA / normA},
			{1 / normA, -pointA / normA, squareA / normA},
			{1 / normB, pointB / normB, squareB / normB},
			{1 / normB, -pointB / normB, squareB / normB},
			{0, 0, 1},
		},
	},
}

// tileCall is the argument of the kernels that transform one tile. Steps are in bytes.
type tileCall struct {
	size               int
	image              *float32
	corner             int    // The tile's offset in the image, which may be in the padding.
	valid              uint64 // Bit 8·row + column is set for the pixels that are in the image.
	rowStep, pixelStep int
	lastVector         int // Where the last vector of channels starts.

	spectrum     *float32 // The channels of the first position.
	positionStep int
	temporary    *float32 // Room for a vector at each position.
	constants    [6]float32

	scale, shift, residual *float32 // Each may be nil. The residual is laid out like the image.
	clamp                  int
	low, high              float32
}

const temporaryFloats = maxSide * maxSide * 16

// validBits returns the field valid for a square of pixels whose corner is at (y, x).
func validBits(y, x, side, height, width int) uint64 {
	top, bottom := inside(y, 1, side, height)
	left, right := inside(x, 1, side, width)
	return (uint64(1)<<right - 1<<left) * ((1<<(8*bottom) - 1<<(8*top)) & 0x010101010101)
}

// sandwich sets the first rows and columns of tile to m·tile·mᵀ.
func sandwich(m, tile *[maxSide][maxSide]float32, rows, side int) {
	var half [maxSide][maxSide]float32
	for i := range rows {
		for k, factor := range m[i][:side] {
			for j := 0; factor != 0 && j < side; j++ {
				half[i][j] += factor * tile[k][j]
			}
		}
	}
	for i := range rows {
		for j := range rows {
			tile[i][j] = 0
			for k, factor := range m[j][:side] {
				tile[i][j] += factor * half[i][k]
			}
		}
	}
}

// inputPortable is the twin of the assembly.
func inputPortable(c *tileCall) {
	side := c.size + 2
	for channel := 0; channel <= c.lastVector; channel += 4 {
		var tile [maxSide][maxSide]float32
		for row := range side {
			for column := range side {
				if c.valid>>(8*row+column)&1 != 0 {
					tile[row][column] = floats(c.image, c.corner+row*c.rowStep+column*c.pixelStep+channel, 1)[0]
				}
			}
		}
		sandwich(&schemes[c.size].spread, &tile, side, side)
		for row := range side {
			for column := range side {
				floats(c.spectrum, (row*side+column)*c.positionStep+channel, 1)[0] = tile[row][column]
			}
		}
	}
}

// outputPortable is the twin of the assembly.
func outputPortable(c *tileCall) {
	side := c.size + 2
	epilogue := lineCall{scale: c.scale, shift: c.shift, residual: c.residual, clamp: c.clamp, low: c.low, high: c.high}
	eachPixel := func(visit func(row, column, place int)) {
		for row := range c.size {
			for column := range c.size {
				if c.valid>>(8*row+column)&1 != 0 {
					visit(row, column, c.corner+row*c.rowStep+column*c.pixelStep)
				}
			}
		}
	}
	for channel := 0; channel <= c.lastVector; channel += 4 {
		var tile [maxSide][maxSide]float32
		for row := range side {
			for column := range side {
				tile[row][column] = floats(c.spectrum, (row*side+column)*c.positionStep+channel, 1)[0]
			}
		}
		sandwich(&schemes[c.size].collect, &tile, c.size, side)
		eachPixel(func(row, column, place int) { floats(c.image, place+channel, 1)[0] = tile[row][column] })
	}
	eachPixel(func(_, _, place int) { epilogue.finish(floats(c.image, place, c.lastVector/4+1), place) })
}

// WinogradForm identifies a transformed filter. It is comparable, and doesn't depend on the size of the images.
type WinogradForm struct {
	size   int
	layout gemm.Layout
}

// Transform returns a plain 3×3 filter in this form: a packed matrix for each position of a tile.
func (f WinogradForm) Transform(filter []float32) []float32 { return f.Transformer()(filter) }

// Transformer is Transform for a filter that changes. It allocates nothing, and each result replaces the one before.
func (f WinogradForm) Transformer() func(filter []float32) []float32 {
	const taps = 9
	side, g := f.size+2, &schemes[f.size].filter
	factors := make([]float32, side*side*taps)
	for i := range factors {
		position, tap := i/taps, i%taps
		factors[i] = float32(g[position/side][tap/3] * g[position%side][tap%3])
	}
	isa, depth, columns := f.layout.ISA, f.layout.Depth, f.layout.Columns
	width := gemm.PanelWidth(isa)
	transformed, panel := dense.AlignedFloats(side*side*depth*columns), make([]float32, taps*depth*width)
	return func(filter []float32) []float32 {
		dense.PreferHugePages(transformed)
		for column := 0; column < columns; column += width {
			n := min(width, columns-column)
			gemm.CopyRows(panel, n, filter[column:], columns, taps*depth, n)
			gemm.Block(isa, &gemm.Output{Data: transformed[column*depth:], Stride: depth * columns},
				&gemm.Left{Data: factors, Stride: taps},
				&gemm.Right{Data: panel, Depth: taps, Columns: depth * n, Stride: depth * n},
				&gemm.Epilogue{}, gemm.Range{To: side * side}, gemm.Range{To: depth * n})
		}
		return transformed
	}
}
